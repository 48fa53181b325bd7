#include "mir/verifier.h"

#include <algorithm>

#include "mir/printer.h"
#include "mir/stack_map.h"
#include "mir/syntax.h"
#include "mir/typing.h"
#include "support/dominators.h"
#include "support/error.h"

namespace dropforge::mir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, const Machine& machine)
      : function_(function),
        machine_(machine),
        definitions_(function.registers.size()),
        marks_(function.blocks.size()) {}

  std::optional<Fault> run();

 private:
  struct Definition {
    BlockId block;
    uint32_t position = 0;
  };

  // Keeps the first fault. Later checks still run, so none may rely on an earlier one of its pass.
  void require(bool holds, std::string_view problem) {
    if (!holds && !fault_) fault_ = {position_, std::string(problem)};
  }

  template <typename Check>
  void for_each_instruction(Check check) {
    for (const BlockId block : function_.layout) {
      block_ = block;
      const Block& range = function_.blocks[block];
      for (position_ = range.begin; position_ < range.end && !fault_; ++position_) {
        check(function_.code[position_]);
      }
    }
  }

  void check_place(const Inst& inst);
  void define_results(const Inst& inst);
  void define(Value result);

  void check_arrival(const Inst& inst);
  void check_items(const Inst& inst);
  void check_generic(const Inst& inst);
  void check_target(const Inst& inst);
  void check_memory(const Inst& inst);
  void check_register(Value value, char letter);
  void check_fixed_registers(const Inst& inst);
  void check_phi(const Inst& phi);
  void check_target_block(Value target);
  void check_value(Value value) { check_value_at(value, block_, position_); }
  void check_value_at(Value value, BlockId block, uint32_t position);

  Type type_of(Value value) const {
    return value.is_virtual() || value.is_leaf() ? function_.type_of(value) : Type();
  }
  bool is_thread_local(Value value) const {
    if (value.is_constant()) value = function_.constant(value).base;
    return value.is_symbol() && function_.symbol_info(value.symbol()).is_thread_local();
  }
  bool is_reserved(Physical reg) const {
    return (machine_.reserved_registers & register_bit(reg)) != 0;
  }

  const Function& function_;
  const Machine& machine_;
  FlowGraph<BlockId> graph_;
  DominatorTree<BlockId> dominators_;
  std::vector<Definition> definitions_;
  SideTable<BlockId, uint32_t> marks_;
  uint32_t last_mark_ = 0;
  BlockId block_;
  uint32_t position_ = 0;
  std::optional<Fault> fault_;
};

std::optional<Fault> Verifier::run() {
  require(!function_.layout.empty(), "the function has no blocks");
  for (const BlockId block : function_.layout) {
    position_ = function_.blocks[block].begin;
    require(!function_.insts(block).empty(), "a block is empty");
  }
  for_each_instruction([&](const Inst& inst) {
    check_place(inst);
    define_results(inst);
  });
  if (fault_) return fault_;

  function_.build_graph(machine_.constraints, graph_);
  for_each_instruction(
      [&](const Inst&) { require(graph_.is_reachable(block_), "the block is unreachable"); });
  if (fault_) return fault_;

  dominators_.build(graph_);
  for_each_instruction([&](const Inst& inst) {
    if (inst.opcode < kFirstTargetOpcode) {
      check_generic(inst);
    } else {
      check_target(inst);
    }
    switch (list_kind(inst.opcode, machine_.descriptor(inst.opcode))) {
      case ListKind::None: return;
      case ListKind::Inputs: return check_phi(inst);
      case ListKind::Registers: return check_fixed_registers(inst);
      case ListKind::Targets:
        for (const ListEntry& entry : function_.list(inst)) check_target_block(entry.value);
    }
  });
  return fault_;
}

void Verifier::check_place(const Inst& inst) {
  const Block& range = function_.blocks[block_];
  const bool is_terminator = machine_.constraints[inst.opcode].has(kTerminator);
  require(is_terminator == (position_ + 1 == range.end),
          is_terminator ? "a terminator must end its block" : "the block lacks a terminator");
  if (inst.opcode == G_PHI) {
    require(block_ != function_.layout.front(), "the entry block cannot have phis");
    require(position_ == range.begin || function_.code[position_ - 1].opcode == G_PHI,
            "phis must open their block");
  }
  require(inst.opcode != RECEIVE || position_ == range.begin, "RECEIVE must open its block");
  if (inst.opcode == ARGUMENTS) {
    require(block_ == function_.layout.front() && position_ == range.begin,
            "ARGUMENTS must open the function");
  }
}

void Verifier::define_results(const Inst& inst) {
  const Descriptor& descriptor = machine_.descriptor(inst.opcode);
  for (size_t at = 0; at < descriptor.results().size(); ++at) {
    define(inst.operands[result_position(at)]);
  }
  if (!descriptor.constraints.has(kHasList)) return;
  for (const ListEntry& entry : function_.list(inst)) {
    if (!entry.is_result) continue;
    require(!descriptor.constraints.has(kTerminator) && inst.opcode != STACKMAP,
            "the instruction has no results in its list");
    define(entry.value);
  }
}

void Verifier::define(Value result) {
  if (!result.is_virtual()) return require(false, "a result must be a virtual register");
  Definition& definition = definitions_[result.virtual_index()];
  require(!definition.block, "a register is defined twice");
  require(type_of(result).is_in(machine_.register_classes), "no register holds the result's type");
  definition = {block_, position_};
}

void Verifier::check_value_at(Value value, BlockId block, uint32_t position) {
  if (value.is_leaf()) {
    return require(!is_thread_local(value), "a thread-local address must come from G_GLOBAL_VALUE");
  }
  if (!value.is_virtual()) {
    return require(false, "an operand must be one virtual register, constant or address");
  }
  const Definition& definition = definitions_[value.virtual_index()];
  if (!definition.block) return require(false, "a register is used but never defined");
  require(dominators_.dominates(definition.block, block), "a definition does not dominate its use");
  require(definition.position < position, "a definition is laid out after its use");
}

void Verifier::check_target_block(Value target) {
  require(target.is_block() && !function_.insts(target.block()).empty(),
          "a branch target must be a block of the function");
  require(target != function_.layout.front(), "nothing may branch to the entry block");
}

// No move may come between an instruction and the RECEIVE of its results.
void Verifier::check_arrival(const Inst& inst) {
  const auto has_one_way_in = [&](BlockId block) { return graph_.predecessors(block).size() == 1; };
  if (inst.opcode == RECEIVE) {
    const Opcode last = has_one_way_in(block_)
                            ? function_.insts(graph_.predecessors(block_)[0]).back().opcode
                            : ERASED;
    return require(last == INVOKE || last == INLINEASM_BR,
                   "only one INVOKE or INLINEASM_BR may lead to RECEIVE");
  }
  for (const Value target : {inst.operands[2], inst.operands[3]}) {
    check_target_block(target);
    if (fault_) return;
    require(function_.insts(target.block()).front().opcode == RECEIVE,
            "both blocks of an INVOKE must open with RECEIVE");
  }
}

// The entries of a list that have no register.
void Verifier::check_items(const Inst& inst) {
  size_t count = 0;
  for (const ListEntry& entry : function_.list(inst)) {
    if (entry.fixed != kNoRegister) continue;
    const std::optional<int64_t> number = function_.integer_value(entry.value);
    if (inst.opcode == INLINEASM_BR) {
      check_target_block(entry.value);
    } else if (count < 2) {
      require(number && (count == 0 || (*number >= 0 && *number <= kLargestPatch)),
              "a stack map starts with its number, and the bytes to patch");
    } else {
      require(number || is_frame_address(function_, entry.value), "no map can state the item");
    }
    ++count;
  }
  require(count >= (inst.opcode == INLINEASM_BR ? 1 : 2), "the list is too short");
}

void Verifier::check_generic(const Inst& inst) {
  if (inst.opcode == INVOKE || inst.opcode == RECEIVE) check_arrival(inst);
  const Value callee = inst.operands[1];
  if (inst.opcode == CALL && !callee) return;
  if (inst.opcode == TAIL_CALL || inst.opcode == INVOKE) {
    return require(!callee || (callee.is_symbol() && !is_thread_local(callee)),
                   inst.opcode == INVOKE ? "an indirect INVOKE passes its callee in the list"
                                         : "an indirect tail call passes its callee in the list");
  }
  if (inst.opcode == PATCHPOINT) {
    return require(!callee || function_.integer_value(callee) == 0,
                   "PATCHPOINT passes its callee in the list, or has 0 for none");
  }
  const Descriptor& descriptor = describe(inst.opcode);
  size_t position = 0;
  for (const char letter : descriptor.sources()) {
    const Value source = inst.operands[++position];
    if (letter == 'L') {
      check_target_block(source);
    } else {
      check_value(source);
    }
  }
  OperandTypes types;
  std::ranges::transform(inst.operands, types.begin(), [&](Value value) { return type_of(value); });
  const std::string problem = find_type_fault(inst.opcode, types);
  require(problem.empty(), problem);
}

void Verifier::check_target(const Inst& inst) {
  const Descriptor& descriptor = machine_.descriptor(inst.opcode);
  for (size_t at = 0; at < descriptor.results().size(); ++at) {
    const Type type = type_of(inst.operands[result_position(at)]);
    require(needs_vector_register(type) == (descriptor.results()[at] == 'x'),
            "a result is in the wrong register bank");
  }
  size_t position = 0;
  for (const char letter : descriptor.sources()) {
    const Value source = inst.operands[++position];
    if (letter == '_') {
      require(!source, "an unused operand is filled");
    } else if (letter == 'L') {
      check_target_block(source);
    } else if (is_memory_operand(letter, source)) {
      check_memory(inst);
    } else if (source.is_leaf() && descriptor.constraints.fixed[position] != kNoRegister) {
      check_value(source);  // It is loaded straight into the fixed register.
      require(needs_vector_register(type_of(source)) == (letter == 'x'),
              "an operand is in the wrong register bank");
    } else if (letter != 'p') {  // What a `p` may be is the target's business.
      check_register(source, letter);
    }
  }
  const std::string_view problem = machine_.find_fault(function_, inst);
  require(problem.empty(), problem);
}

void Verifier::check_register(Value value, char letter) {
  if (!value.is_register()) return require(false, "the instruction needs a register");
  bool is_vector = false;
  if (value.is_physical()) {
    require(is_reserved(value.physical()), "only a reserved register may be named as an operand");
    is_vector = machine_.is_vector_register(value.physical());
  } else {
    check_value(value);
    is_vector = needs_vector_register(type_of(value));
  }
  require(is_vector == (letter == 'x' || letter == 'X'),
          "an operand is in the wrong register bank");
}

void Verifier::check_memory(const Inst& inst) {
  const Value base = inst.operands[kBase];
  if (base.is_register()) {
    check_register(base, 'q');
  } else if (base && !base.is_slot() && !base.is_symbol()) {
    require(type_of(base).is_float(), "a base must be a register, slot, symbol or float constant");
  }
  if (const Value index = inst.operands[kIndex]) {
    require(!base.is_symbol() && !base.is_constant(), "a symbol or constant takes no index");
    check_register(index, 'q');
  }
}

void Verifier::check_fixed_registers(const Inst& inst) {
  RegisterSet sources = 0;
  RegisterSet results = 0;
  const bool has_items = has_stack_map(inst.opcode) || inst.opcode == INLINEASM_BR;
  if (has_items) check_items(inst);
  for (const ListEntry& entry : function_.list(inst)) {
    if (has_items && entry.fixed == kNoRegister) continue;
    if (entry.fixed >= machine_.register_names.size()) {
      return require(false, "a list entry lacks its register");
    }
    require(entry.is_result || inst.opcode != ARGUMENTS, "ARGUMENTS has only results");
    require(entry.is_result || inst.opcode != RECEIVE, "RECEIVE has only results");
    if (!entry.value && inst.opcode == INLINEASM_BR) continue;
    if (!entry.is_result) check_value(entry.value);
    RegisterSet& taken = entry.is_result ? results : sources;
    require((taken & register_bit(entry.fixed)) == 0, "the list names a register twice");
    taken |= register_bit(entry.fixed);
    // Once the frame is known, the target judges the registers of assembly.
    const bool is_for_assembly =
        is_assembly(inst.opcode) || (inst.opcode == RECEIVE && !function_.assembly_texts.empty());
    require(is_for_assembly || !is_reserved(entry.fixed), "the list names a reserved register");
    require(machine_.is_vector_register(entry.fixed) == needs_vector_register(type_of(entry.value)),
            "a list entry is in the wrong register bank");
  }
}

// A predecessor has one input, however many edges it has.
void Verifier::check_phi(const Inst& phi) {
  const uint32_t awaited = ++last_mark_;
  const uint32_t given = ++last_mark_;
  for (const BlockId predecessor : graph_.predecessors(block_)) marks_[predecessor] = awaited;
  for (const ListEntry& input : function_.list(phi)) {
    const uint32_t mark = marks_.get(input.block);
    require(mark != given, "the phi has two inputs from one block");
    if (mark != awaited) return require(false, "an input's block is not a predecessor");
    marks_[input.block] = given;
    if (!input.value) continue;
    check_value_at(input.value, input.block, function_.blocks[input.block].end - 1);
    require(type_of(input.value) == type_of(phi.result()), "an input's type is not the phi's");
  }
  for (const BlockId predecessor : graph_.predecessors(block_)) {
    require(marks_[predecessor] == given, "the phi lacks an input from a predecessor");
  }
}

}  // namespace

std::optional<Fault> find_fault(const Function& function, const Machine& machine) {
  return Verifier(function, machine).run();
}

void verify(const Function& function, const Machine& machine) {
  const std::optional<Fault> fault = find_fault(function, machine);
  if (!fault) return;
  if (fault->position >= function.code.size()) internal_error(fault->problem);
  internal_error(concat(fault->problem, ": `",
                        print_instruction(function, machine, function.code[fault->position]), "`"));
}

bool is_selected(const Function& function) {
  return std::ranges::none_of(function.code, [](const Inst& inst) {
    return is_generic(inst.opcode) && inst.opcode != G_PHI && inst.opcode != G_BR;
  });
}

}  // namespace dropforge::mir
