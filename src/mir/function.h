// A machine function. It is in SSA form, with each definition laid out before its uses (phis
// aside), until registers are allocated. Every stage rewrites the one array of instructions.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mir/descriptor.h"
#include "mir/exceptions.h"
#include "mir/symbols.h"
#include "support/buffer.h"
#include "support/flow_graph.h"
#include "support/hash.h"
#include "target/operations.h"

namespace dropforge::mir {

// Inst::detail of a memory operation: an Ordering in the low bits, and these. An atomic access
// that is misaligned or wider than a word is kInLibrary.
inline constexpr uint8_t kOrderingMask = 7, kVolatile = 8, kSingleThread = 16, kInLibrary = 32;

/// In G_BRCOND's detail, and in the immediate of the branch that is selected for it.
using dropforge::Likelihood;

// Positions in Inst::operands.
inline constexpr size_t kResult = 0, kBase = 3, kIndex = 4, kSecond = 4;

struct Inst {
  Opcode opcode = ERASED;
  uint8_t size : 4 = 0;   ///< Of a target instruction's operation: log2 of its bytes.
  uint8_t scale : 4 = 0;  ///< Of a memory operand's index: log2. With a symbol: how it is reached.
  uint8_t detail = 0;     ///< A predicate, condition or memory flags.
  std::array<Value, kOperandCount> operands{};
  int32_t offset = 0;     ///< Of a memory operand; or where the list starts.
  int32_t immediate = 0;  ///< Or the list's length.

  Value result() const { return operands[kResult]; }
  Predicate predicate() const { return static_cast<Predicate>(detail); }
  Ordering ordering() const { return static_cast<Ordering>(detail & kOrderingMask); }
};
static_assert(sizeof(Inst) == 32);

/// One entry of a list: a phi's input, a branch target, a value in a fixed register, or an item of
/// a stack map. A fixed register without a value is just overwritten.
struct ListEntry {
  Value value{};    ///< None as a phi's input means undefined.
  BlockId block{};  ///< Where a phi's input comes from.
  Physical fixed = kNoRegister;
  bool is_result = false;
  bool is_stored = false;  ///< In a stack map, the item is what the slot `value` holds.
};

/// The bytes of a vector register.
using Words = std::array<uint64_t, 4>;

inline uint64_t hash_of(const Words& words, uint64_t seed) {
  for (const uint64_t word : words) seed = hash_mix(seed, word);
  return seed;
}

/// A number of up to 128 bits, or the address of a slot or symbol plus `low`. The upper half of a
/// v256 is the next constant.
struct Constant {
  Type type{};
  Value base{};
  uint64_t low = 0;
  uint64_t high = 0;
};

struct Register {
  Type type{};
  /// These three are kept up to the end of selection.
  uint32_t definition = 0;  ///< An index into the code.
  uint32_t use_count = 0;
  Opcode defined_by = ERASED;
};

struct Block {
  uint32_t begin = 0;  ///< Its range of the code.
  uint32_t end = 0;
  uint8_t alignment = 0;  ///< log2
};

struct Slot {
  uint32_t size = 0;
  uint32_t alignment = 1;
};

/// The caller's stack arguments; ours for a callee; and the lowest byte above the latter.
inline constexpr SlotId kIncomingArguments{0}, kOutgoingArguments{1}, kStackTop{2};
inline constexpr uint32_t kFirstLocalSlot = 3;

/// What the prologue has to provide for.
struct FrameNeeds {
  uint32_t outgoing_bytes = 0;
  uint32_t outgoing_alignment = 16;
  bool has_calls = false;
  bool is_dynamic = false;  ///< The stack pointer moves after the prologue.
  bool keeps_frame_pointer = false;
  bool calls_returns_twice = false;
  bool saves_all_registers = false;  ///< Of those that are callee-saved.
  bool is_naked = false;             ///< There is no prologue.
  uint16_t prefix_nops = 0;          ///< To be patched: before the function's symbol,
  uint16_t entry_nops = 0;           ///< and before its prologue.
  SymbolId entry_hook{};             ///< Called before the prologue. It keeps every register.
  SlotId guard{};                    ///< The stack protector's, which goes above all others.
  RegisterSet written_registers = 0;
};

/// A symbol that names a block, for `blockaddress`.
struct Label {
  SymbolId symbol;
  BlockId block;
};

struct Function {
  /// Empties the function but keeps its storage.
  void reset(const SymbolTable& module_symbols, SymbolId own_symbol);

  Value add_register(Type type) {
    registers.push_back({.type = type});
    return Value::reg(registers.size() - 1 + kPhysicalLimit);
  }
  Register& operator[](Value reg) { return registers[reg.virtual_index()]; }
  const Register& operator[](Value reg) const { return registers[reg.virtual_index()]; }

  Value add_constant(const Constant& constant) {
    constants.push_back(constant);
    return {Value::Kind::Constant, constants.size() - 1};
  }
  Value add_constant(Type type, const Words& words) {
    const Value first = add_constant({type, {}, words[0], words[1]});
    if (type == kV256) add_constant({kF128, {}, words[2], words[3]});
    return first;
  }
  Words words_of(Value value) const {
    const Constant* first = &constant(value);
    if (first->type != kV256) return {first->low, first->high};
    return {first->low, first->high, first[1].low, first[1].high};
  }
  const Constant& constant(Value value) const { return constants[value.index()]; }

  /// An integer of at most 64 bits; `number` is truncated to it.
  Value integer(Type type, int64_t number) {
    number = sign_extend(static_cast<uint64_t>(number), type.bits());
    if (type.type_class() <= TypeClass::I64 && fits_signed(number, Value::kImmediateBits)) {
      return Value::immediate(type.type_class(), number);
    }
    return add_constant({.type = type, .low = static_cast<uint64_t>(number)});
  }
  /// The sign-extended value of an integer constant.
  std::optional<int64_t> integer_value(Value value) const {
    if (value.is_immediate()) return value.immediate_value();
    if (!value.is_constant()) return std::nullopt;
    const Constant& record = constant(value);
    if (record.base || !record.type.is_integer()) return std::nullopt;
    return static_cast<int64_t>(record.low);
  }

  /// Of a virtual register or a leaf.
  Type type_of(Value value) const {
    if (value.is_virtual()) return (*this)[value].type;
    if (value.is_immediate()) return value.immediate_type();
    return value.is_constant() ? constant(value).type : kPointer;
  }

  /// Throws Unsupported if the frame could not hold it.
  SlotId add_slot(uint64_t size, uint64_t alignment);

  /// The symbol of a run-time routine, which the module need not declare.
  SymbolId routine(std::string_view name);
  Symbol symbol_info(SymbolId id) const;

  std::span<Inst> insts(BlockId block) {
    return {code.begin() + blocks[block].begin, code.begin() + blocks[block].end};
  }
  std::span<const Inst> insts(BlockId block) const {
    return {code.begin() + blocks[block].begin, code.begin() + blocks[block].end};
  }
  std::span<ListEntry> list(const Inst& inst) {
    return {lists.begin() + inst.offset, static_cast<size_t>(inst.immediate)};
  }
  std::span<const ListEntry> list(const Inst& inst) const {
    return {lists.begin() + inst.offset, static_cast<size_t>(inst.immediate)};
  }
  /// `entries` is not part of `lists`.
  void set_list(Inst& inst, std::span<const ListEntry> entries);

  /// Calls `visit(BlockId)` for each target of the block's terminator, repeats included.
  template <typename Visit>
  void for_each_successor(BlockId block, const Constraints* constraints, Visit visit) const {
    if (blocks[block].begin == blocks[block].end) return;
    const Inst& last = code[blocks[block].end - 1];
    for (const Value operand : last.operands) {
      if (operand.is_block()) visit(operand.block());
    }
    if (!constraints[last.opcode].has(kHasList)) return;
    for (const ListEntry& entry : list(last)) {
      if (entry.value.is_block()) visit(entry.value.block());
    }
  }

  void build_graph(const Constraints* constraints, FlowGraph<BlockId>& graph) const {
    graph.build(blocks.size(), layout.front(),
                [&](BlockId block, auto add) { for_each_successor(block, constraints, add); });
    graph.find_predecessors();
  }

  /// Takes such blocks out of the layout and out of phis. `graph` is scratch.
  void remove_unreachable(const Constraints* constraints, FlowGraph<BlockId>& graph);

  /// Takes over code that was written back to front, with block ranges counted from its end.
  void adopt_prepended(Buffer<Inst>& new_code);

  const SymbolTable* symbols = nullptr;
  SymbolId symbol;
  Buffer<Inst> code;
  Buffer<ListEntry> lists;
  Buffer<Register> registers;
  Buffer<Constant> constants;
  SideTable<BlockId, Block> blocks;
  std::vector<BlockId> layout;  ///< The entry comes first.
  SideTable<SlotId, Slot> slots;
  std::vector<Label> labels;
  /// Their ids continue after the module's symbols.
  std::vector<std::string> routines;
  FrameNeeds frame;
  Handlers handlers;
  /// INLINEASM's operand is an index. `{@name}` stands for a symbol, and `{label 1}` for a target.
  std::vector<std::string> assembly_texts;
};

}  // namespace dropforge::mir
