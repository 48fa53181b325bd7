// Conversions done on the bits: to bfloat, in a given direction, and of integers above 128 bits.
//
// Rounding twice is harmless if the first step keeps two spare bits and rounds to odd, which is to
// truncate and set the lowest bit if anything was lost.
#include <algorithm>

#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

// As llvm.get.rounding numbers them.
enum class Direction : uint8_t { TowardZero, NearestEven, Upward, Downward, NearestAway };

constexpr uint32_t kWidestInLibrary = 128;

int64_t exponent_bias(Type type) {
  return static_cast<int64_t>(low_mask(type.bits() - 2 - fraction_bits(type)));
}

// The narrow floats on either side of a wide one, as their bits.
struct Neighbours {
  Value nearest;
  Value inner;  // Toward zero.
  Value is_inexact;
};

Neighbours find_neighbours(Builder& builder, Value wide, Type narrow) {
  const Type bits = narrow.as_integer();
  const Value rounded = builder.convert(G_FPTRUNC, narrow, wide);
  const Value back = builder.convert(G_FPEXT, builder.type_of(wide), rounded);
  const Value magnitude = builder.op(G_FABS, wide);
  const Value grew = builder.compare(Predicate::Ogt, builder.op(G_FABS, back), magnitude);
  const Value nearest = builder.bitcast(rounded, bits);
  const Value inner = builder.op(G_SUB, nearest, builder.resize(grew, bits, Extend::Zero));
  return {nearest, inner, builder.compare(Predicate::One, back, wide)};
}

Value round_to_bfloat(Builder& builder, Value wide) {
  constexpr int64_t kQuietBit = 0x400000, kAlmostHalf = 0x7fff;
  Value bits;
  if (builder.type_of(wide) == kF32) {
    bits = builder.bitcast(wide, kI32);
  } else {
    const Neighbours around = find_neighbours(builder, wide, kF32);
    bits = builder.op(G_OR, around.inner, builder.resize(around.is_inexact, kI32, Extend::Zero));
  }
  const Value is_odd = builder.op(G_AND, builder.op(G_LSHR, bits, 16), 1);
  const Value rounded = builder.op(G_ADD, builder.op(G_ADD, bits, kAlmostHalf), is_odd);
  const Value quiet = builder.op(G_OR, bits, kQuietBit);
  const Value chosen = builder.select(builder.compare(Predicate::Uno, wide, wide), quiet, rounded);
  return builder.bitcast(builder.resize(builder.op(G_LSHR, chosen, 16), kI16, Extend::Any), kBF16);
}

Value round_in_direction(Builder& builder, const Operation& cast) {
  const auto direction = static_cast<Direction>(immediate_within(cast, 0, 4));
  const Type wide = builder.type_of(cast.a);
  const auto [nearest, inner, is_inexact] = find_neighbours(builder, cast.a, cast.type);
  const Type bits = cast.type.as_integer();
  const Value outer = builder.op(G_ADD, inner, builder.resize(is_inexact, bits, Extend::Zero));
  const auto widen = [&](Value narrow) {
    return builder.convert(G_FPEXT, wide, builder.bitcast(narrow, cast.type));
  };
  const auto by_sign = [&](Value if_negative, Value if_positive) {
    return builder.select(builder.compare(Predicate::Slt, nearest, 0), if_negative, if_positive);
  };
  switch (direction) {
    case Direction::TowardZero: return inner;
    case Direction::Upward: return by_sign(inner, outer);
    case Direction::Downward: return by_sign(outer, inner);
    case Direction::NearestAway: {
      const Value below = builder.op(G_FSUB, cast.a, widen(inner));
      const Value above = builder.op(G_FSUB, widen(outer), cast.a);
      return builder.select(builder.compare(Predicate::Oeq, below, above), outer, nearest);
    }
    default: return nearest;
  }
}

Value negate_if(Builder& builder, Value condition, Value number) {
  const Value negated = builder.op(G_SUB, builder.zero(builder.type_of(number)), number);
  return builder.select(condition, negated, number);
}

// Converts the top `kept` bits, rounded to odd, and scales the result.
Value convert_top_bits(Builder& builder, const Operation& cast, Type real, uint32_t kept) {
  const bool is_signed = cast.opcode == G_SITOFP;
  const Type type = builder.type_of(cast.a);
  const Value magnitude = is_signed ? builder.op(G_ABS, cast.a) : cast.a;
  const Value zeros = builder.resize(builder.op(G_CTLZ, magnitude), kI32, Extend::Zero);
  const Value excess = builder.op(G_SUB, builder.integer(kI32, type.bits() - kept), zeros);
  const Value dropped = builder.op(G_SMAX, excess, 0);
  const Value distance = builder.resize(dropped, type, Extend::Zero);
  const Value top = builder.op(G_LSHR, magnitude, distance);
  const Value is_inexact =
      builder.compare(Predicate::Ne, builder.op(G_SHL, top, distance), magnitude);

  const Type word = kept < 32 ? kI32 : kI128;
  const Value odd_bit = builder.resize(is_inexact, word, Extend::Zero);
  Value short_form = builder.op(G_OR, builder.resize(top, word, Extend::Zero), odd_bit);
  if (is_signed)
    short_form = negate_if(builder, builder.compare(Predicate::Slt, cast.a, 0), short_form);
  const Value converted = builder.convert(G_SITOFP, real, short_form);
  // A finite scale lets the product overflow as the rounding mode asks.
  const Value exponent = builder.op(G_SMIN, dropped, exponent_bias(real));
  return builder.op(G_FMUL, converted, power_of_two(builder, real, exponent));
}

Rewrite integer_to_float(Builder& builder, const Operation& cast) {
  const uint32_t bits = builder.type_of(cast.a).bits();
  if (cast.type == kBF16) {
    const uint32_t exact_bits = fraction_bits(kF32) + 1;
    return round_to_bfloat(builder, bits <= exact_bits
                                        ? builder.convert(cast.opcode, kF32, cast.a)
                                        : convert_top_bits(builder, cast, kF32, exact_bits));
  }
  if (bits <= kWidestInLibrary || cast.type == kF16) return std::nullopt;
  return convert_top_bits(builder, cast, cast.type, kWidestInLibrary - 2);
}

Rewrite float_to_integer(Builder& builder, const Operation& cast) {
  if (cast.type.bits() <= kWidestInLibrary) return std::nullopt;
  const Type from = builder.type_of(cast.a);
  const uint32_t fraction_width = fraction_bits(from);
  const uint32_t point = from == kF80 ? fraction_width - 1 : fraction_width;
  const Value bits = builder.bitcast(cast.a, from.as_integer());
  const Value field = builder.resize(builder.op(G_LSHR, bits, fraction_width), kI32, Extend::Zero);
  const int64_t bias = exponent_bias(from);
  const Value exponent = builder.op(G_SUB, builder.op(G_AND, field, bias * 2 + 1), bias + point);

  const Value fraction = builder.op(G_AND, builder.resize(bits, cast.type, Extend::Zero),
                                    builder.bit_range(cast.type, 0, point));
  Value magnitude = builder.op(G_OR, fraction, builder.bit_range(cast.type, point, point + 1));
  const auto shift = [&](Opcode opcode, Value wanted, int64_t most) {
    const Value distance = builder.op(G_SMIN, builder.op(G_SMAX, wanted, 0), most);
    magnitude = builder.op(opcode, magnitude, builder.resize(distance, cast.type, Extend::Zero));
  };
  shift(G_LSHR, builder.op(G_SUB, builder.zero(kI32), exponent), point + 1);
  shift(G_SHL, exponent, cast.type.bits() - 1);
  if (cast.opcode == G_FPTOUI) return magnitude;
  return negate_if(builder, builder.compare(Predicate::Slt, bits, 0), magnitude);
}

}  // namespace

Value power_of_two(Builder& builder, Type type, Value exponent) {
  const Type bits = type.as_integer();
  const Value limited = builder.op(G_SMIN, exponent, exponent_bias(type) + 1);
  const Value step =
      builder.op(G_SHL, builder.resize(limited, bits, Extend::Zero), fraction_bits(type));
  const Value one = builder.bitcast(builder.real(type, 1), bits);
  return builder.bitcast(builder.op(G_ADD, one, step), type);
}

Rewrite expand_rounding(Builder& builder, const Operation& operation) {
  switch (operation.opcode) {
    case G_FPTRUNC:
      if (operation.type != kBF16) return std::nullopt;
      return round_to_bfloat(builder, operation.a);
    case G_INTRINSIC_FPTRUNC_ROUND:
      // The explicit integer bit of f80 keeps neighbours from being consecutive integers.
      if (operation.type == kF80 || operation.type.bits() >= builder.type_of(operation.a).bits())
        return std::nullopt;
      return builder.bitcast(round_in_direction(builder, operation), operation.type);
    case G_SITOFP:
    case G_UITOFP: return integer_to_float(builder, operation);
    case G_FPTOSI:
    case G_FPTOUI: return float_to_integer(builder, operation);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
