// Vectors in SSE and AVX2 registers. The jobs are spread over simd_arithmetic.cpp,
// simd_convert.cpp, simd_shuffle.cpp and simd_intrinsics.cpp. They append the rows of packed.def,
// which the selector only folds loads and addresses into.
#pragma once

#include <bit>

#include "mir/builder.h"
#include "mir/list_operations.h"
#include "mir/vector_unit.h"
#include "target/cpu.h"
#include "x86_64/forms.h"

namespace dropforge::x86_64 {

class Simd final : public mir::VectorUnit {
 public:
  using Opcode = mir::Opcode;
  using Type = mir::Type;
  using Value = mir::Value;

  void configure(const target::Features& features) {
    features_ = features;
    register_bytes = has(target::Feature::Avx2) ? 32 : 16;
  }

  Value apply(const mir::Operation& operation) override;
  Value shift(Opcode opcode, Type type, Value source, Value count) override;
  Value compare(Predicate predicate, Type type, Value a, Value b) override;
  Value blend(Type type, Value mask, Value if_true, Value if_false) override;
  Value mask_bits(Type type, Value mask) override;
  Value convert(Opcode opcode, Type to, Type from, Value source) override;
  Value narrow(Opcode opcode, Type from, Value low, Value high) override;
  Value splat(Type type, Value scalar) override;
  Value extract(Type type, Value source, uint32_t lane) override;
  Value insert(Type type, Value source, Value scalar, uint32_t lane) override;
  bool has_masked_access(Type lane) const override {
    return lane.bits() >= 32 && has(target::Feature::Avx);
  }
  Value load_masked(Type type, Value address, Value mask) override;
  void store_masked(Type type, Value source, Value address, Value mask) override;

  mir::ListResults lower_intrinsic(const mir::ListOperation& call);

 private:
  using Pattern = mir::BytePattern;
  class Intrinsic;

  /// 128 bits of a register.
  struct Half {
    Value reg{};
    bool is_high = false;
  };

  bool has(target::Feature feature) const { return features_.has(feature); }
  /// 0 for bytes, up to 3 for quadwords.
  static unsigned width_of(Type type) { return std::countr_zero(type.bits() / 8); }
  static Opcode for_precision(Opcode single, Type type) {
    return variant(single, type.bits() == 64 ? 1 : 0);
  }
  static unsigned size_for(uint32_t bytes) { return bytes > 16 ? kYmm : kXmm; }

  /// Appends a row that works on this many bytes. Its operands are in the order of its signature.
  Value put(Opcode row, uint32_t bytes, Value first, Value second = {}, int32_t immediate = 0) {
    return put_giving(register_type(bytes),
                      make(row, size_for(bytes), {}, first, second, immediate));
  }
  Value put_unary(Opcode row, uint32_t bytes, Value source, int32_t immediate = 0) {
    return put(row, bytes, {}, source, immediate);
  }
  Value put_ternary(Opcode row, uint32_t bytes, Value first, Value second, Value third);
  Value put_giving(Type result, mir::Inst inst);

  // simd_arithmetic.cpp
  Opcode row_for(Opcode opcode, Type type) const;
  Value operand_of_xor(Value value, const mir::Words& constant) const;
  Value invert(uint32_t bytes, Value mask);
  Value conjoin(uint32_t bytes, Value a, Value b);
  Value fuse(const mir::Operation& operation);
  Value upper_dwords(uint32_t bytes, Value source);
  Value multiply_quadwords(uint32_t bytes, Value a, Value b);
  Value multiply_dwords(const mir::Operation& operation);
  Value count_ones_in_bytes(Type type, Value source);
  Value compare_floats(Predicate predicate, Type type, Value a, Value b);
  Value are_equal(Type type, Value a, Value b);
  Value is_greater(Type type, Value a, Value b);

  // simd_convert.cpp
  Value extend(Opcode opcode, Type to, Type from, Value source);

  // simd_shuffle.cpp
  Value permute(const Pattern& pattern, Value first, Value second) override;
  Half locate(Half half);
  Value in_low_half(Half half);
  Value join(Half low, Half high);
  Value permute_across(const Pattern& pattern, Value source);
  Value permute_by_halves(const Pattern& pattern, Value first, Value second);
  Value permute_within(const Pattern& pattern, Value first, Value second);
  Value permute_one(uint32_t bytes, const Pattern& repeated, Value source);
  Value permute_two(uint32_t bytes, const Pattern& repeated, Value first, Value second);
  Value permute_bytes(const Pattern& pattern, Value source);
  Value permute_slowly(const Pattern& pattern, Value first, Value second);
  Value blend_in_place(const Pattern& pattern, Value first, Value second);

  target::Features features_;
};

}  // namespace dropforge::x86_64
