// Overflow, saturation, extremes, averages and fixed point, in plain arithmetic at any width.
#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

class Expansion {
 public:
  Expansion(Builder& builder, const Operation& operation)
      : builder_(builder),
        type_(operation.type),
        a_(operation.a),
        b_(operation.b),
        c_(operation.c) {}

  Value pick(Predicate predicate) {
    return builder_.select(builder_.compare(predicate, a_, b_), a_, b_);
  }

  Value absolute() {
    const Value negated = builder_.op(G_SUB, builder_.zero(type_), a_);
    return builder_.select(is_negative(a_), negated, a_);
  }

  Value three_way(Predicate greater) {
    const Value above = builder_.resize(builder_.compare(greater, a_, b_), type_, Extend::Zero);
    const Value below =
        builder_.resize(builder_.compare(swapped(greater), a_, b_), type_, Extend::Zero);
    return builder_.op(G_SUB, above, below);
  }

  // Two more bits hold the exact result of any sum or difference with a carry.
  Results exactly(Opcode arithmetic, Extend extension) {
    const Type exact = Type::integer(arithmetic == G_MUL ? type_.bits() * 2 : type_.bits() + 2);
    Value result = widened(arithmetic, exact, extension);
    if (c_) result = builder_.op(arithmetic, result, builder_.resize(c_, exact, Extend::Zero));
    const Value kept = builder_.resize(result, type_, Extend::Any);
    return {kept, builder_.compare(Predicate::Ne, builder_.resize(kept, exact, extension), result)};
  }

  Value high_product(Extend extension) {
    const Type wider = type_.with_scalar(Type::integer(type_.bits() * 2));
    const Value product = widened(G_MUL, wider, extension);
    return builder_.resize(builder_.op(G_LSHR, product, type_.bits()), type_, Extend::Any);
  }

  Value saturate(Opcode with_overflow, Value limit) {
    const auto [result, overflowed] = builder_.with_flag(with_overflow, a_, b_);
    return builder_.select(overflowed, limit, result);
  }

  Value saturating_shift(Opcode shift_back, Value limit) {
    const Value shifted = builder_.op(G_SHL, a_, b_);
    const Value lost_bits =
        builder_.compare(Predicate::Ne, builder_.op(shift_back, shifted, b_), a_);
    return builder_.select(lost_bits, limit, shifted);
  }

  // A signed sum, difference or shift can only overflow on the side of its first operand.
  Value signed_limit() {
    const Value sign = builder_.op(G_ASHR, a_, type_.bits() - 1);
    return builder_.op(G_XOR, sign, builder_.bit_range(type_, 0, type_.bits() - 1));
  }

  Value distance(Opcode larger, Opcode smaller) {
    const Value high = builder_.op(larger, a_, b_);
    return builder_.op(G_SUB, high, builder_.op(smaller, a_, b_));
  }

  // The bits in common and half of the others round down; all bits less that half round up.
  Value average(Opcode combine, Opcode halve) {
    const Value different = builder_.op(G_XOR, a_, b_);
    const Value half = type_.bits() > 1  ? builder_.op(halve, different, 1)
                       : halve == G_ASHR ? different
                                         : builder_.zero(type_);
    return builder_.op(combine == G_AND ? G_ADD : G_SUB, builder_.op(combine, a_, b_), half);
  }

  Value clamp(Opcode truncation) {
    const Type from = builder_.type_of(a_);
    const uint32_t value_bits = type_.bits() - (truncation == G_TRUNC_SSAT_S ? 1 : 0);
    Value value = builder_.op(truncation == G_TRUNC_USAT_U ? G_UMIN : G_SMIN, a_,
                              builder_.bit_range(from, 0, value_bits));
    if (truncation == G_TRUNC_SSAT_U) value = builder_.op(G_SMAX, value, 0);
    if (truncation == G_TRUNC_SSAT_S)
      value = builder_.op(G_SMAX, value, builder_.bit_range(from, value_bits, from.bits()));
    return builder_.resize(value, type_, Extend::Any);
  }

  // This and the quotient are wide enough to be exact, and round down.
  Value fixed_product(Extend extension, uint32_t scale) {
    const Value product = widened(G_MUL, Type::integer(type_.bits() * 2), extension);
    return builder_.op(extension == Extend::Sign ? G_ASHR : G_LSHR, product, scale);
  }

  Value fixed_quotient(Extend extension, uint32_t scale) {
    const Type exact = Type::integer(type_.bits() + scale + 1);
    const Value dividend = builder_.op(G_SHL, builder_.resize(a_, exact, extension), scale);
    const Value divisor = builder_.resize(b_, exact, extension);
    if (extension == Extend::Zero) return builder_.op(G_UDIV, dividend, divisor);
    const Value quotient = builder_.op(G_SDIV, dividend, divisor);
    const Value is_inexact =
        builder_.compare(Predicate::Ne, builder_.op(G_MUL, quotient, divisor), dividend);
    const Value rounded_up =
        builder_.op(G_AND, is_inexact, is_negative(builder_.op(G_XOR, a_, b_)));
    return builder_.op(G_SUB, quotient, builder_.resize(rounded_up, exact, Extend::Zero));
  }

 private:
  Value is_negative(Value value) { return builder_.compare(Predicate::Slt, value, 0); }

  Value widened(Opcode arithmetic, Type wider, Extend extension) {
    const Value left = builder_.resize(a_, wider, extension);
    return builder_.op(arithmetic, left, builder_.resize(b_, wider, extension));
  }

  Builder& builder_;
  Type type_;
  Value a_;
  Value b_;
  Value c_;
};

Results divide_with_remainder(Builder& builder, Opcode divide, const Operation& operation) {
  const Value quotient = builder.op(divide, operation.a, operation.b);
  return {quotient, builder.op(G_SUB, operation.a, builder.op(G_MUL, quotient, operation.b))};
}

Value fixed_point(Builder& builder, const Operation& operation) {
  // The opcodes come in the order of these three bits.
  const unsigned form = operation.opcode - G_SMULFIX;
  const bool is_signed = (form & 1) == 0;
  const bool saturates = (form & 2) != 0;
  const bool divides = (form & 4) != 0;
  const Extend extension = is_signed ? Extend::Sign : Extend::Zero;
  const uint32_t scale = immediate_within(operation, 0, operation.type.bits());
  Expansion expand(builder, operation);
  const Value exact =
      divides ? expand.fixed_quotient(extension, scale) : expand.fixed_product(extension, scale);
  const Opcode clamp = is_signed ? G_TRUNC_SSAT_S : G_TRUNC_USAT_U;
  return builder.convert(saturates ? clamp : G_TRUNC, operation.type, exact);
}

}  // namespace

Rewrite expand_integer(Builder& builder, const Operation& operation) {
  if (operation.opcode >= G_SMULFIX && operation.opcode <= G_UDIVFIXSAT)
    return fixed_point(builder, operation);
  Expansion expand(builder, operation);
  switch (operation.opcode) {
    case G_SMIN: return expand.pick(Predicate::Slt);
    case G_SMAX: return expand.pick(Predicate::Sgt);
    case G_UMIN: return expand.pick(Predicate::Ult);
    case G_UMAX: return expand.pick(Predicate::Ugt);
    case G_ABS: return expand.absolute();
    case G_ABDS: return expand.distance(G_SMAX, G_SMIN);
    case G_ABDU: return expand.distance(G_UMAX, G_UMIN);
    case G_UAVGFLOOR: return expand.average(G_AND, G_LSHR);
    case G_UAVGCEIL: return expand.average(G_OR, G_LSHR);
    case G_SAVGFLOOR: return expand.average(G_AND, G_ASHR);
    case G_SAVGCEIL: return expand.average(G_OR, G_ASHR);
    case G_TRUNC_SSAT_S:
    case G_TRUNC_SSAT_U:
    case G_TRUNC_USAT_U: return expand.clamp(operation.opcode);
    case G_SCMP: return expand.three_way(Predicate::Sgt);
    case G_UCMP: return expand.three_way(Predicate::Ugt);
    case G_UADDO:
    case G_UADDE: return expand.exactly(G_ADD, Extend::Zero);
    case G_SADDO:
    case G_SADDE: return expand.exactly(G_ADD, Extend::Sign);
    case G_USUBO:
    case G_USUBE: return expand.exactly(G_SUB, Extend::Zero);
    case G_SSUBO:
    case G_SSUBE: return expand.exactly(G_SUB, Extend::Sign);
    case G_UMULO: return expand.exactly(G_MUL, Extend::Zero);
    case G_SMULO: return expand.exactly(G_MUL, Extend::Sign);
    case G_UMULH: return expand.high_product(Extend::Zero);
    case G_SMULH: return expand.high_product(Extend::Sign);
    case G_UADDSAT: return expand.saturate(G_UADDO, builder.integer(operation.type, -1));
    case G_USUBSAT: return expand.saturate(G_USUBO, builder.zero(operation.type));
    case G_SADDSAT: return expand.saturate(G_SADDO, expand.signed_limit());
    case G_SSUBSAT: return expand.saturate(G_SSUBO, expand.signed_limit());
    case G_USHLSAT: return expand.saturating_shift(G_LSHR, builder.integer(operation.type, -1));
    case G_SSHLSAT: return expand.saturating_shift(G_ASHR, expand.signed_limit());
    case G_SDIVREM: return divide_with_remainder(builder, G_SDIV, operation);
    case G_UDIVREM: return divide_with_remainder(builder, G_UDIV, operation);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
