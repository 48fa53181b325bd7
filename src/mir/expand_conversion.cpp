// Conversions that a target has only between signed words and its own floats.
#include <cmath>

#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

constexpr double kTwoTo63 = 9223372036854775808.0;

bool is_small_float(Type type) { return type.bits() == 16; }

Rewrite reinterpret(Builder& builder, const Operation& cast) {
  const Type from = builder.type_of(cast.a);
  if (from == cast.type) return cast.a;
  const auto is_in_limbs = [&](Type type) {
    return type.is_integer() || !builder.fits_register(type);
  };
  if (is_in_limbs(from) && is_in_limbs(cast.type)) {
    return from_limbs(builder, cast.type, limbs_of(builder, cast.a, Extend::Any));
  }
  const Value slot = builder.function().add_slot(from.bytes(), 16);
  builder.store(cast.a, slot);
  return builder.load(cast.type, slot);
}

Rewrite float_to_integer(Builder& builder, const Operation& cast) {
  const Type from = builder.type_of(cast.a);
  const uint32_t bits = cast.type.bits();
  const auto by_way_of = [&](Opcode opcode, Type wider) {
    return builder.resize(builder.convert(opcode, wider, cast.a), cast.type, Extend::Any);
  };
  if (is_small_float(from))
    return builder.convert(cast.opcode, cast.type, builder.convert(G_FPEXT, kF32, cast.a));
  if (bits < 32) return by_way_of(G_FPTOSI, kI32);
  if (bits < 64) return by_way_of(G_FPTOSI, kI64);
  if (bits > 64 && bits < 128) return by_way_of(cast.opcode, kI128);
  if (bits != 64 || cast.opcode == G_FPTOSI || from == kF128) return std::nullopt;

  const Value half_range = builder.real(from, kTwoTo63);
  const Value is_large = builder.compare(Predicate::Oge, cast.a, half_range);
  const Value reduced =
      builder.op(G_FSUB, cast.a, builder.select(is_large, half_range, builder.zero(from)));
  const Value top_bit = builder.op(G_SHL, builder.resize(is_large, kI64, Extend::Any), 63);
  return builder.op(G_XOR, builder.convert(G_FPTOSI, kI64, reduced), top_bit);
}

Rewrite integer_to_float(Builder& builder, const Operation& cast) {
  const uint32_t bits = builder.type_of(cast.a).bits();
  const Extend extension = cast.opcode == G_SITOFP ? Extend::Sign : Extend::Zero;
  const auto by_way_of = [&](Opcode opcode, Type wider) {
    return builder.convert(opcode, cast.type, builder.resize(cast.a, wider, extension));
  };
  // An integer that f32 rounds is beyond the range of f16 anyway, so it is not rounded twice.
  if (cast.type == kF16)
    return builder.convert(G_FPTRUNC, kF16, builder.convert(cast.opcode, kF32, cast.a));
  if (bits < 32) return by_way_of(G_SITOFP, kI32);
  if (bits < 64) return by_way_of(G_SITOFP, kI64);
  if (bits > 64 && bits < 128) return by_way_of(cast.opcode, kI128);
  if (bits != 64 || cast.opcode == G_SITOFP || cast.type == kF128) return std::nullopt;

  const Value is_large = builder.compare(Predicate::Slt, cast.a, 0);
  if (cast.type == kF80) {
    const Value correction =
        builder.select(is_large, builder.real(kF80, kTwoTo63 * 2), builder.zero(kF80));
    return builder.op(G_FADD, builder.convert(G_SITOFP, kF80, cast.a), correction);
  }
  // Halving keeps the lowest bit, so that the one rounding goes the right way.
  const Value lowest_bit = builder.op(G_AND, cast.a, 1);
  const Value halved = builder.op(G_OR, builder.op(G_LSHR, cast.a, 1), lowest_bit);
  const Value converted =
      builder.convert(G_SITOFP, cast.type, builder.select(is_large, halved, cast.a));
  return builder.select(is_large, builder.op(G_FADD, converted, converted), converted);
}

Value saturate(Builder& builder, const Operation& cast) {
  Value source = cast.a;
  if (is_small_float(builder.type_of(source))) source = builder.convert(G_FPEXT, kF32, source);
  const Type from = builder.type_of(source);
  const bool is_signed = cast.opcode == G_FPTOSI_SAT;
  const uint32_t bits = cast.type.bits();
  const uint32_t value_bits = is_signed ? bits - 1 : bits;
  // Every format here holds the small limits, which can then be constants.
  const Value limit = value_bits < 128
                          ? builder.real(from, std::ldexp(1.0, static_cast<int>(value_bits)))
                          : power_of_two(builder, from, builder.integer(kI32, value_bits));
  const Value zero = builder.zero(from);

  Value result = builder.convert(is_signed ? G_FPTOSI : G_FPTOUI, cast.type, source);
  const auto replace_if = [&](Predicate predicate, Value bound, Value replacement) {
    result = builder.select(builder.compare(predicate, source, bound), replacement, result);
  };
  replace_if(Predicate::Oge, limit, builder.bit_range(cast.type, 0, value_bits));
  replace_if(Predicate::Ole, is_signed ? builder.op(G_FNEG, limit) : zero,
             builder.bit_range(cast.type, value_bits, bits));
  replace_if(Predicate::Uno, zero, builder.zero(cast.type));
  return result;
}

Rewrite extend_small_float(Builder& builder, const Operation& cast) {
  const Type from = builder.type_of(cast.a);
  if (!is_small_float(from)) return std::nullopt;
  if (cast.type != kF32)
    return builder.convert(G_FPEXT, cast.type, builder.convert(G_FPEXT, kF32, cast.a));
  if (from == kF16) return std::nullopt;
  const Value bits = builder.resize(builder.bitcast(cast.a, kI16), kI32, Extend::Any);
  return builder.bitcast(builder.op(G_SHL, bits, 16), kF32);
}

}  // namespace

Rewrite expand_conversion(Builder& builder, const Operation& operation) {
  switch (operation.opcode) {
    case G_BITCAST: return reinterpret(builder, operation);
    case G_FPTOSI:
    case G_FPTOUI: return float_to_integer(builder, operation);
    case G_SITOFP:
    case G_UITOFP: return integer_to_float(builder, operation);
    case G_FPTOSI_SAT:
    case G_FPTOUI_SAT: return saturate(builder, operation);
    case G_FPEXT: return extend_small_float(builder, operation);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
