// Division as multiplication by a rounded-up reciprocal, after Granlund and Montgomery.
#include "mir/division.h"

#include <bit>

#include "mir/packed.h"

namespace dropforge::mir {
namespace {

__extension__ using Wide = unsigned __int128;

struct Reciprocal {
  Wide multiplier;  ///< Of up to 65 bits.
  uint32_t shift;
};

// The least shift, from `least_shift` on, for which n * multiplier >> shift is n / divisor for
// every n below 2^bits. The divisor is below 2^63, and no power of two.
Reciprocal reciprocal_of(uint64_t divisor, uint32_t bits, uint32_t least_shift) {
  for (uint32_t shift = least_shift;; ++shift) {
    const Wide power = Wide{1} << shift;
    if (divisor - power % divisor <= power >> bits) return {power / divisor + 1, shift};
  }
}

Value shifted(Builder& builder, Opcode opcode, Value value, uint32_t count) {
  return count == 0 ? value : builder.op(opcode, value, count);
}

// The dividend is below 2^bits.
Value unsigned_quotient(Builder& builder, Value dividend, uint64_t divisor, uint32_t bits) {
  const Type type = builder.type_of(dividend);
  const uint32_t width = type.bits();
  if (std::has_single_bit(divisor))
    return shifted(builder, G_LSHR, dividend, std::countr_zero(divisor));
  if (divisor >> (width - 1) != 0) {
    return builder.resize(builder.compare(Predicate::Uge, dividend, static_cast<int64_t>(divisor)),
                          type, Extend::Zero);
  }
  if (const auto [multiplier, shift] = reciprocal_of(divisor, bits, bits);
      multiplier >> (width - bits) == 0 && shift < width) {
    return builder.op(G_LSHR, builder.op(G_MUL, dividend, static_cast<int64_t>(multiplier)), shift);
  }
  const auto [multiplier, shift] = reciprocal_of(divisor, bits, width);
  if (multiplier >> width != 0 && divisor % 2 == 0) {
    const uint32_t twos = std::countr_zero(divisor);
    return unsigned_quotient(builder, builder.op(G_LSHR, dividend, twos), divisor >> twos,
                             bits - twos);
  }
  const Value high = builder.op(G_UMULH, dividend, static_cast<int64_t>(multiplier));
  if (multiplier >> width == 0) return shifted(builder, G_LSHR, high, shift - width);
  // The multiplier's top bit adds the dividend once more; halving first keeps that from
  // overflowing.
  const Value half = builder.op(G_LSHR, builder.op(G_SUB, dividend, high), 1);
  return shifted(builder, G_LSHR, builder.op(G_ADD, half, high), shift - width - 1);
}

// The dividend fits `bits`, and `magnitude` is at least 2.
Value signed_quotient(Builder& builder, Value dividend, uint64_t magnitude, uint32_t bits) {
  const uint32_t width = builder.type_of(dividend).bits();
  const auto sign = [&] { return builder.op(G_ASHR, dividend, width - 1); };
  const bool has_room = bits * 2 <= width;
  if (std::has_single_bit(magnitude)) {
    const uint32_t count = std::countr_zero(magnitude);
    const Value bias = builder.op(G_LSHR, sign(), width - count);
    return builder.op(G_ASHR, builder.op(G_ADD, dividend, bias), count);
  }
  const auto [multiplier, shift] = reciprocal_of(magnitude, bits - 1, has_room ? bits : width);
  Value rounded_down;
  if (has_room) {
    rounded_down =
        builder.op(G_ASHR, builder.op(G_MUL, dividend, static_cast<int64_t>(multiplier)), shift);
  } else {
    Value high = builder.op(G_SMULH, dividend, static_cast<int64_t>(multiplier));
    if (multiplier >> (width - 1) != 0) high = builder.op(G_ADD, high, dividend);
    rounded_down = shifted(builder, G_ASHR, high, shift - width);
  }
  return builder.op(G_SUB, rounded_down, sign());
}

}  // namespace

Value build_division(Builder& builder, Opcode opcode, Value dividend, Value divisor) {
  const Type type = builder.type_of(dividend);
  const bool is_packed = builder.is_packed(type);
  const std::optional<int64_t> known =
      builder.integer_value(is_packed ? Packer(builder).uniform(divisor) : divisor);
  if (!known || (*known >= -1 && *known <= 1)) return builder.op(opcode, dividend, divisor);

  const auto bits = static_cast<uint64_t>(*known);
  const Type working = is_packed ? type : kI64;
  Value quotient;
  if (opcode == G_UDIV || opcode == G_UREM) {
    quotient = unsigned_quotient(builder, builder.resize(dividend, working, Extend::Zero),
                                 bits & low_mask(type.bits()), type.bits());
  } else {
    quotient = signed_quotient(builder, builder.resize(dividend, working, Extend::Sign),
                               *known < 0 ? -bits : bits, type.bits());
    if (*known < 0) quotient = builder.op(G_SUB, builder.zero(working), quotient);
  }
  quotient = builder.resize(quotient, type, Extend::Any);
  if (opcode == G_UDIV || opcode == G_SDIV) return quotient;
  return builder.op(G_SUB, dividend, builder.op(G_MUL, quotient, divisor));
}

}  // namespace dropforge::mir
