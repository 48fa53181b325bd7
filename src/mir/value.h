// A machine operand in one word.
//
// Constants and the addresses of symbols and stack slots are operands in their own right, called
// leaves. They need no defining instruction, so they cost no pass any time and never occupy a
// register across their uses.
#pragma once

#include <cstdint>

#include "mir/type.h"
#include "support/bits.h"
#include "support/id.h"

namespace dropforge::mir {

using BlockId = Id<struct MachineBlockTag>;
using SlotId = Id<struct SlotTag>;
using SymbolId = Id<struct MachineSymbolTag>;

/// Physical registers are numbered by the target, below this; virtual registers start here.
inline constexpr uint32_t kPhysicalLimit = 64;
using Physical = uint8_t;
using RegisterSet = uint64_t;
inline constexpr Physical kNoRegister = 255;

constexpr RegisterSet register_bit(Physical reg) { return RegisterSet{1} << reg; }

class Value {
 public:
  enum class Kind : uint8_t {
    Register,
    Block,
    Immediate,  ///< A small integer, with its type.
    Constant,   ///< An index into Function::constants.
    Slot,       ///< The address of a stack slot.
    Symbol,     ///< The address of a symbol.
    Parts,      ///< A value that no register holds. It never leaves the Builder.
    None,
  };

  static constexpr unsigned kImmediateBits = 26;

  constexpr Value() = default;
  constexpr Value(Kind kind, uint32_t index) : bits_(static_cast<uint32_t>(kind) << 29 | index) {}
  // NOLINTBEGIN(google-explicit-constructor): an id is a value.
  constexpr Value(BlockId id) : Value(Kind::Block, id.index) {}
  constexpr Value(SlotId id) : Value(Kind::Slot, id.index) {}
  constexpr Value(SymbolId id) : Value(Kind::Symbol, id.index) {}
  // NOLINTEND(google-explicit-constructor)

  static constexpr Value reg(uint32_t number) { return {Kind::Register, number}; }
  /// The class is I1 to I64, and the number fits kImmediateBits.
  static constexpr Value immediate(TypeClass type, int64_t number) {
    return {Kind::Immediate, static_cast<uint32_t>(type) << kImmediateBits |
                                 static_cast<uint32_t>(number & low_mask(kImmediateBits))};
  }

  constexpr Kind kind() const { return static_cast<Kind>(bits_ >> 29); }
  constexpr uint32_t index() const { return bits_ & low_mask(29); }
  constexpr uint32_t bits() const { return bits_; }
  constexpr explicit operator bool() const { return bits_ != UINT32_MAX; }
  friend constexpr bool operator==(Value, Value) = default;

  constexpr bool is_register() const { return kind() == Kind::Register; }
  constexpr bool is_physical() const { return bits_ < kPhysicalLimit; }
  constexpr bool is_virtual() const { return bits_ - kPhysicalLimit < (1U << 29) - kPhysicalLimit; }
  constexpr bool is_block() const { return kind() == Kind::Block; }
  constexpr bool is_immediate() const { return kind() == Kind::Immediate; }
  constexpr bool is_constant() const { return kind() == Kind::Constant; }
  constexpr bool is_slot() const { return kind() == Kind::Slot; }
  constexpr bool is_symbol() const { return kind() == Kind::Symbol; }
  constexpr bool is_parts() const { return kind() == Kind::Parts; }
  constexpr bool is_leaf() const { return kind() >= Kind::Immediate && kind() <= Kind::Symbol; }

  constexpr Physical physical() const { return static_cast<Physical>(bits_); }
  /// Counted from zero.
  constexpr uint32_t virtual_index() const { return bits_ - kPhysicalLimit; }
  constexpr BlockId block() const { return BlockId(index()); }
  constexpr SlotId slot() const { return SlotId(index()); }
  constexpr SymbolId symbol() const { return SymbolId(index()); }
  /// Sign-extended from its type.
  constexpr int64_t immediate_value() const { return sign_extend(bits_, kImmediateBits); }
  constexpr Type immediate_type() const {
    const uint32_t code = index() >> kImmediateBits;
    return {static_cast<TypeClass>(code), code == 1 ? 1 : 2U << code};
  }

 private:
  uint32_t bits_ = UINT32_MAX;
};

}  // namespace dropforge::mir
