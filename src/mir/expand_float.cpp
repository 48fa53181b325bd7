// Float operations that are really about bits or comparisons, and arithmetic on 16-bit floats.
#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

// A float seen as its sign and the rest.
class FloatBits {
 public:
  FloatBits(Builder& builder, Value value)
      : builder_(builder),
        type_(builder.type_of(value).as_integer()),
        bits_(builder.bitcast(value, type_)) {}

  Value magnitude() const { return builder_.op(G_AND, bits_, range(0, type_.bits() - 1)); }
  Value sign() const { return builder_.op(G_AND, bits_, sign_bit()); }
  Value negated() const { return builder_.op(G_XOR, bits_, sign_bit()); }
  Value is_negative() const { return builder_.compare(Predicate::Slt, bits_, 0); }
  Value range(uint32_t from, uint32_t to) const { return builder_.bit_range(type_, from, to); }

 private:
  Value sign_bit() const { return range(type_.bits() - 1, type_.bits()); }

  Builder& builder_;
  Type type_;
  Value bits_;
};

// Magnitudes ascend through zero, subnormal, normal, infinity, signalling NaN and quiet NaN.
Value classify(Builder& builder, const Operation& test) {
  const Type type = builder.type_of(test.a);
  const FloatBits bits(builder, test.a);
  const Value magnitude = bits.magnitude();
  const uint32_t exponent_end = type.bits() - 1;
  const uint32_t fraction_end = type == kF80 ? 63 : fraction_bits(type);
  const Value one = bits.range(0, 1);
  const Value infinity = bits.range(fraction_end, exponent_end);
  const Value starts[] = {bits.range(0, 0),
                          one,
                          bits.range(fraction_bits(type), fraction_bits(type) + 1),
                          infinity,
                          builder.op(G_OR, infinity, one),
                          bits.range(fraction_end - 1, exponent_end),
                          bits.range(exponent_end, exponent_end + 1)};
  // The bits of the mask that ask for each class, when negative and when positive.
  constexpr std::pair<int, int> kMaskBits[] = {{5, 6}, {4, 7}, {3, 8}, {2, 9}, {0, 0}, {1, 1}};

  Value result = builder.zero(kI1);
  for (size_t index = 0; index < std::size(kMaskBits); ++index) {
    const bool wants_negative = (test.immediate >> kMaskBits[index].first & 1) != 0;
    const bool wants_positive = (test.immediate >> kMaskBits[index].second & 1) != 0;
    if (!wants_negative && !wants_positive) continue;
    const Value from_start = builder.compare(Predicate::Uge, magnitude, starts[index]);
    Value matches = builder.op(G_AND, from_start,
                               builder.compare(Predicate::Ult, magnitude, starts[index + 1]));
    if (wants_negative != wants_positive) {
      matches =
          builder.op(G_AND, matches, builder.op(G_XOR, bits.is_negative(), wants_positive ? 1 : 0));
    }
    result = builder.op(G_OR, result, matches);
  }
  return result;
}

enum class OnNaN : bool { Propagate, PreferNumber };

// These order -0 below +0.
Value extremum(Builder& builder, const Operation& operation, Predicate wins, OnNaN on_nan) {
  const Value a = operation.a;
  const Value b = operation.b;
  const Value is_negative = FloatBits(builder, a).is_negative();
  const Value on_tie = wins == Predicate::Olt ? builder.select(is_negative, a, b)
                                              : builder.select(is_negative, b, a);
  Value result = builder.select(builder.compare(wins, a, b), a, b);
  result = builder.select(builder.compare(Predicate::Oeq, a, b), on_tie, result);
  if (on_nan == OnNaN::PreferNumber)
    result = builder.select(builder.compare(Predicate::Uno, b, b), a, result);
  // The sum is a quiet NaN.
  const Value sum = builder.op(G_FADD, a, b);
  const Value gives_nan = on_nan == OnNaN::Propagate
                              ? builder.compare(Predicate::Uno, a, b)
                              : builder.compare(Predicate::Uno, result, result);
  return builder.select(gives_nan, sum, result);
}

// As in IEEE 754-2008, a signalling NaN gives a quiet one.
Value signalling_extremum(Builder& builder, const Operation& operation, Opcode quiet_form) {
  const auto signals = [&](Value value) {
    return classify(builder, {.opcode = G_IS_FPCLASS, .type = kI1, .a = value, .immediate = 1});
  };
  const Value first_signals = signals(operation.a);
  const Value either_signals = builder.op(G_OR, first_signals, signals(operation.b));
  const Value quiet_nan = builder.op(G_FADD, operation.a, operation.b);
  return builder.select(either_signals, quiet_nan,
                        builder.op(quiet_form, operation.a, operation.b));
}

// The product of two bfloats is exact in f64, but the sum need not be. Rounded to odd, it can be
// rounded again. Knuth's two-sum finds what the addition lost.
Value multiply_add_to_odd(Builder& builder, const Operation& operation) {
  const Value product = builder.op(G_FMUL, operation.a, operation.b);
  const Value sum = builder.op(G_FADD, product, operation.c);
  const Value added = builder.op(G_FSUB, sum, product);
  const Value lost_of_product = builder.op(G_FSUB, product, builder.op(G_FSUB, sum, added));
  const Value lost = builder.op(G_FADD, lost_of_product, builder.op(G_FSUB, operation.c, added));
  const Value bits = builder.bitcast(sum, kI64);
  const Value inward = builder.op(G_ASHR, builder.op(G_XOR, bits, builder.bitcast(lost, kI64)), 63);
  const Value odd = builder.bitcast(builder.op(G_OR, builder.op(G_ADD, bits, inward), 1), kF64);
  return builder.select(builder.compare(Predicate::One, lost, builder.zero(kF64)), odd, sum);
}

// f32 has more than twice the precision of a 16-bit float, so rounding twice does no harm, except
// after a fused operation, which for f16 is exact in f64.
Rewrite promote_small_float(Builder& builder, const Operation& operation) {
  const Type small = builder.type_of(operation.a);
  if (!small.scalar().is_float() || small.bits() != 16 || operation.opcode == G_FPEXT ||
      operation.opcode == G_INTRINSIC_FPTRUNC_ROUND)
    return std::nullopt;
  const Type wider = small.with_scalar(operation.opcode == G_FMA ? kF64 : kF32);
  Operation promoted = operation;
  for (Value* source : {&promoted.a, &promoted.b, &promoted.c}) {
    if (builder.type_of(*source) == small) *source = builder.convert(G_FPEXT, wider, *source);
  }
  if (operation.type == small) promoted.type = wider;
  if (operation.second_type == small) promoted.second_type = wider;
  Results results = small == kBF16 && operation.opcode == G_FMA
                        ? multiply_add_to_odd(builder, promoted)
                        : builder.build(promoted);
  if (operation.type == small) results.first = builder.convert(G_FPTRUNC, small, results.first);
  if (operation.second_type == small)
    results.second = builder.convert(G_FPTRUNC, small, results.second);
  return results;
}

}  // namespace

Rewrite expand_float(Builder& builder, const Operation& operation) {
  const auto as_float = [&](Value bits) { return builder.bitcast(bits, operation.type); };
  switch (operation.opcode) {
    case G_FNEG: return as_float(FloatBits(builder, operation.a).negated());
    case G_FABS: return as_float(FloatBits(builder, operation.a).magnitude());
    case G_FCOPYSIGN: {
      const Value magnitude = FloatBits(builder, operation.a).magnitude();
      return as_float(builder.op(G_OR, magnitude, FloatBits(builder, operation.b).sign()));
    }
    case G_IS_FPCLASS: return classify(builder, operation);
    case G_FMINIMUM: return extremum(builder, operation, Predicate::Olt, OnNaN::Propagate);
    case G_FMAXIMUM: return extremum(builder, operation, Predicate::Ogt, OnNaN::Propagate);
    case G_FMINIMUMNUM: return extremum(builder, operation, Predicate::Olt, OnNaN::PreferNumber);
    case G_FMAXIMUMNUM: return extremum(builder, operation, Predicate::Ogt, OnNaN::PreferNumber);
    case G_FMINNUM_IEEE: return signalling_extremum(builder, operation, G_FMINIMUMNUM);
    case G_FMAXNUM_IEEE: return signalling_extremum(builder, operation, G_FMAXIMUMNUM);
    case G_FMAD:
      return builder.op(G_FADD, builder.op(G_FMUL, operation.a, operation.b), operation.c);
    case G_FCANONICALIZE: return builder.op(G_FMUL, operation.a, builder.real(operation.type, 1));
    case G_FSINCOS: {
      const Value sine = builder.op(G_FSIN, operation.a);
      return Results(sine, builder.op(G_FCOS, operation.a));
    }
    default: return promote_small_float(builder, operation);
  }
}

}  // namespace dropforge::mir
