// Vectors in NEON registers. The jobs are spread over neon_arithmetic.cpp, neon_convert.cpp,
// neon_shuffle.cpp and neon_intrinsics.cpp. They append the rows of neon.def, which the selector
// only joins into accumulating forms.
#pragma once

#include <bit>

#include "aarch64/forms.h"
#include "mir/list_operations.h"
#include "mir/vector_unit.h"

namespace dropforge::aarch64 {

class Neon final : public mir::VectorUnit {
 public:
  using Opcode = mir::Opcode;
  using Type = mir::Type;
  using Value = mir::Value;

  Value apply(const mir::Operation& operation) override;
  Value shift(Opcode opcode, Type type, Value source, Value count) override;
  Value compare(Predicate predicate, Type type, Value a, Value b) override;
  Value blend(Type type, Value mask, Value if_true, Value if_false) override;
  Value mask_bits(Type type, Value mask) override;
  Value convert(Opcode opcode, Type to, Type from, Value source) override;
  Value narrow(Opcode opcode, Type from, Value low, Value high) override;
  Value reduce(Opcode opcode, Type type, Value source) override;
  Value splat(Type type, Value scalar) override;
  Value extract(Type type, Value source, uint32_t lane) override;
  Value insert(Type type, Value source, Value scalar, uint32_t lane) override;

  /// `name` follows "llvm.aarch64.neon." or the like.
  mir::ListResults lower_intrinsic(const mir::ListOperation& call, std::string_view name);

 private:
  using Pattern = mir::BytePattern;
  using Sources = std::array<Value, 3>;
  class Intrinsic;

  /// Narrow lanes that fill half of a register.
  struct Half {
    Value reg{};
    bool is_high = false;
  };
  /// Such lanes, which were made twice as wide.
  struct Extended {
    Half half{};
    bool is_signed = false;
  };

  /// 0 for bytes, up to 3 for 64 bits.
  static unsigned size_of(Type type) { return std::countr_zero(type.bits() / 8); }
  static bool is_whole(Type type) { return type.bytes() > 8 || type.bits() == 64; }
  static Type widened(Type type) { return type.with_scalar(Type::integer(type.bits() * 2)); }
  static Type halved(Type type) { return type.with_scalar(Type::integer(type.bits() / 2)); }
  static Type filling(uint32_t bytes, Type lane) {
    return Type::vector(lane, bytes / lane.bytes());
  }

  // neon_arithmetic.cpp
  /// Appends the one of a row's two forms that suits `type`. None if it has no such lanes.
  Value put(Opcode row, Type type, Sources sources, int32_t immediate = 0) {
    return put_giving(register_type(type.bytes()), variant(row, is_whole(type)), size_of(type),
                      sources, immediate);
  }
  Value put_giving(Type result, Opcode row, unsigned size, Sources sources, int32_t immediate = 0);
  /// The instruction that made `value`, if it is either form of the row.
  std::optional<mir::Inst> made_by(Value value, Opcode row) const;
  bool is_filled_with(Value value, Type type, uint8_t byte) const;
  Value logic(const mir::Operation& operation);
  Value widening(const mir::Operation& operation);
  Value high_product(const mir::Operation& operation);
  Value reverse_bits(Type type, Value source);
  Value count_ones(Type type, Value source);
  Value compare_floats(Predicate predicate, Type type, Value a, Value b);
  /// The result is in the first lane. The lanes fill 8 or 16 bytes.
  Value across(Opcode row, Opcode by_pairs, Type type, Value source);

  // neon_convert.cpp
  Value without_copies(Value value) const;
  Half locate(Value narrow) const;
  Value in_low_half(Half half);
  std::optional<Extended> as_extended(Value value, Type type) const;
  Value put_long(Opcode row, Type narrow, Half a, Half b);
  Value extend(Opcode opcode, Type to, Type from, Value source);
  Value narrow_one(Opcode opcode, Type from, Value source);

  // neon_shuffle.cpp
  Value permute(const Pattern& pattern, Value first, Value second) override;
  Value permute_one(const Pattern& pattern, Value source);
  Value permute_two(const Pattern& pattern, uint32_t span, Value first, Value second);
  Value replace_lane(const Pattern& pattern, Value first, Value second);
  Value look_up(const Pattern& pattern, Value first, Value second);
};

}  // namespace dropforge::aarch64
