// Overflow, saturation, minimum and maximum, in terms of plain arithmetic at any width.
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
    const Value product = widened(G_MUL, Type::integer(type_.bits() * 2), extension);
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

}  // namespace

Rewrite expand_integer(Builder& builder, const Operation& operation) {
  Expansion expand(builder, operation);
  switch (operation.opcode) {
    case G_SMIN: return expand.pick(Predicate::Slt);
    case G_SMAX: return expand.pick(Predicate::Sgt);
    case G_UMIN: return expand.pick(Predicate::Ult);
    case G_UMAX: return expand.pick(Predicate::Ugt);
    case G_ABS: return expand.absolute();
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
