// The ids of a module's tables, and Value, the 32-bit word that names any operand.
#pragma once

#include <cstdint>

#include "support/bits.h"
#include "support/id.h"

namespace dropforge::ir {

using TypeId = Id<struct TypeTag>;
using ConstantId = Id<struct ConstantTag>;
using GlobalId = Id<struct GlobalTag>;
using MetadataId = Id<struct MetadataTag>;
using InstId = Id<struct InstTag>;    ///< Within one function. Arguments come first.
using BlockId = Id<struct BlockTag>;  ///< Within one function.

/// Equal constants are equal Values, so operands compare without a table.
class Value {
 public:
  enum class Kind : uint8_t { Local, Block, Global, Constant, Metadata, SmallInt, None = 7 };

  static constexpr unsigned kIndexBits = 29;
  static constexpr unsigned kSmallIntBits = 26;
  static constexpr uint32_t kSmallIntTypes = 5;  ///< i1, i8, i16, i32 and i64 have ids 0 to 4.

  constexpr Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): an id is a value.
  constexpr Value(InstId id) : Value(Kind::Local, id.index) {}
  constexpr Value(BlockId id) : Value(Kind::Block, id.index) {}
  constexpr Value(GlobalId id) : Value(Kind::Global, id.index) {}
  constexpr Value(ConstantId id) : Value(Kind::Constant, id.index) {}
  constexpr Value(MetadataId id) : Value(Kind::Metadata, id.index) {}
  // NOLINTEND(google-explicit-constructor)

  /// Nearly every integer constant fits in the word itself. Module::integer chooses the form.
  static constexpr Value small_int(TypeId type, int64_t number) {
    const auto low_bits = static_cast<uint32_t>(number & low_mask(kSmallIntBits));
    return {Kind::SmallInt, type.index << kSmallIntBits | low_bits};
  }

  static constexpr Value from_bits(uint32_t bits) {
    Value value;
    value.bits_ = bits;
    return value;
  }

  constexpr uint32_t bits() const { return bits_; }
  constexpr Kind kind() const { return static_cast<Kind>(bits_ >> kIndexBits); }
  constexpr explicit operator bool() const { return bits_ != UINT32_MAX; }
  friend constexpr bool operator==(Value, Value) = default;

  constexpr bool is_local() const { return kind() == Kind::Local; }
  constexpr bool is_block() const { return kind() == Kind::Block; }
  constexpr bool is_global() const { return kind() == Kind::Global; }
  constexpr bool is_interned_constant() const { return kind() == Kind::Constant; }
  constexpr bool is_metadata() const { return kind() == Kind::Metadata; }
  constexpr bool is_small_int() const { return kind() == Kind::SmallInt; }
  constexpr bool is_constant() const {
    return is_small_int() || is_interned_constant() || is_global();
  }

  constexpr InstId inst() const { return InstId(bits_); }
  constexpr BlockId block() const { return BlockId(index()); }
  constexpr GlobalId global() const { return GlobalId(index()); }
  constexpr ConstantId constant() const { return ConstantId(index()); }
  constexpr MetadataId metadata() const { return MetadataId(index()); }
  constexpr TypeId small_int_type() const { return TypeId(index() >> kSmallIntBits); }
  /// Sign-extended, so `i1 true` is -1.
  constexpr int64_t small_int_value() const { return sign_extend(bits_, kSmallIntBits); }

 private:
  // An id of "none" is all ones, and so gives the Value "none".
  constexpr Value(Kind kind, uint32_t index)
      : bits_(static_cast<uint32_t>(kind) << kIndexBits | index) {}
  constexpr uint32_t index() const { return bits_ & low_mask(kIndexBits); }

  uint32_t bits_ = UINT32_MAX;
};

}  // namespace dropforge::ir
