// Integers of up to 64 bits. A constant operand of a commuting operation is the second.
#include <bit>

#include "opt/fold.h"
#include "opt/known_bits.h"
#include "opt/simplify.h"

namespace dropforge::opt {
namespace {

int64_t wrapped(Opcode opcode, uint32_t bits, int64_t left, int64_t right) {
  return *fold_integers(opcode, bits, left, right);
}

std::optional<int64_t> exact_log2(std::optional<int64_t> number, uint32_t bits) {
  const uint64_t value = static_cast<uint64_t>(number.value_or(0)) & low_mask(bits);
  return std::has_single_bit(value) ? std::optional<int64_t>(std::countr_zero(value))
                                    : std::nullopt;
}

}  // namespace

Value Simplifier::simplify_add(const Expression& add) {
  const auto [inst, a, b, unused] = add;
  const uint32_t bits = width(a);
  if (const auto step = function_.number(b)) {
    if (const auto earlier = with_constant(a, Opcode::Add)) {
      // Steps in one direction cannot overflow together unless they do apart.
      const int64_t total = wrapped(Opcode::Add, bits, *earlier, *step);
      const bool keeps_promise = (*earlier < 0) == (*step < 0) ? (total < 0) == (*step < 0) : true;
      return make(Opcode::Add, first(a), total,
                  keeps_promise ? inst.flags & function_[a.inst()].flags & ir::kNoSignedWrap : 0);
    }
    if (is(a, Opcode::Sub) && function_.number(first(a)))
      return make(Opcode::Sub, make(Opcode::Add, first(a), b), second(a));
    if (with_constant(a, Opcode::Xor) == -1)
      return make(Opcode::Sub, make(Opcode::Add, b, -1), first(a));
    return {};
  }
  if (a == b && bits > 1) return make(Opcode::Shl, a, 1, inst.flags);
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (!is(one, Opcode::Sub)) continue;
    if (second(one) == other) return first(one);
    if (function_.number(first(one)) == 0) return make(Opcode::Sub, other, second(one));
  }
  return {};
}

Value Simplifier::simplify_subtract(const Expression& subtract) {
  const auto [inst, a, b, unused] = subtract;
  if (a == b) return constant(inst.type, 0);
  if (const auto number = function_.number(b)) {
    const int64_t negated = wrapped(Opcode::Sub, width(a), 0, *number);
    return make(Opcode::Add, a, negated, negated != *number ? inst.flags & ir::kNoSignedWrap : 0);
  }
  if (is(a, Opcode::Add) && (first(a) == b || second(a) == b))
    return first(a) == b ? second(a) : first(a);
  if (is(b, Opcode::Add) && (first(b) == a || second(b) == a))
    return make(Opcode::Sub, constant(inst.type, 0), first(b) == a ? second(b) : first(b));
  if (is(b, Opcode::Sub) && first(b) == a) return second(b);
  if (is(b, Opcode::Sub) && function_.number(first(b)) == 0) return make(Opcode::Add, a, second(b));
  if (function_.number(a) && with_constant(b, Opcode::Add))
    return make(Opcode::Sub, make(Opcode::Sub, a, second(b)), first(b));
  if (is(a, Opcode::PtrToInt) && is(b, Opcode::PtrToInt) && inst.type == ir::kI64 &&
      function_.is_offset(first(a)) && first(first(a)) == first(b)) {
    return second(first(a));
  }
  return {};
}

Value Simplifier::simplify_multiply(const Expression& multiply) {
  const auto [inst, a, b, unused] = multiply;
  const uint32_t bits = width(a);
  const std::optional<int64_t> factor = function_.number(b);
  if (!factor) return {};
  if (*factor == 0) return b;
  if (const auto count = exact_log2(factor, bits))
    return make(Opcode::Shl, a, *count, *count + 1 < bits ? inst.flags : 0);
  if (*factor == -1) return make(Opcode::Sub, constant(inst.type, 0), a);
  if (with_constant(a, Opcode::Mul))
    return make(Opcode::Mul, first(a), make(Opcode::Mul, second(a), b));
  if (const auto count = with_constant(a, Opcode::Shl);
      count >= 0 && count < bits && function_.has_one_use(a)) {
    return make(Opcode::Mul, first(a), make(Opcode::Shl, b, second(a)));
  }
  return {};
}

Value Simplifier::simplify_divide(const Expression& divide) {
  const auto [inst, a, b, unused] = divide;
  const bool is_signed = inst.opcode == Opcode::SDiv || inst.opcode == Opcode::SRem;
  const bool wants_quotient = inst.opcode == Opcode::SDiv || inst.opcode == Opcode::UDiv;
  const std::optional<int64_t> divisor = function_.number(b);
  const std::optional<int64_t> count = exact_log2(divisor, width(a));
  if (divisor == 1) return wants_quotient ? a : constant(inst.type, 0);
  if (is_signed) {
    if (wants_quotient && (inst.flags & ir::kExact) != 0 && count && divisor > 0)
      return make(Opcode::AShr, a, *count, ir::kExact);
    const auto is_natural = [&](Value value) {
      return is_non_negative(function_, value) ||
             conditions_.decide(Predicate::Slt, value, constant(inst.type, 0), block_) == false;
    };
    return is_natural(b) && is_natural(a) ? make(wants_quotient ? Opcode::UDiv : Opcode::URem, a, b)
                                          : Value();
  }
  if (count && wants_quotient) return make(Opcode::LShr, a, *count);
  const bool is_power_of_two = count || (is(b, Opcode::Shl) && function_.number(first(b)) == 1);
  return is_power_of_two && !wants_quotient ? make(Opcode::And, a, make(Opcode::Add, b, -1))
                                            : Value();
}

Value Simplifier::simplify_shift(const Expression& shift) {
  const auto [inst, a, b, unused] = shift;
  const uint32_t bits = width(a);
  if (function_.number(a) == 0) return a;
  if (inst.opcode == Opcode::AShr && is_non_negative(function_, a))
    return make(Opcode::LShr, a, b, inst.flags);
  const std::optional<int64_t> count = function_.number(b);
  if (!count || *count < 0 || *count >= bits) return {};
  if (inst.opcode == Opcode::LShr && possible_bits(function_, a) >> *count == 0)
    return constant(inst.type, 0);

  const Opcode inner = function_.opcode(a);
  const std::optional<int64_t> earlier =
      info(inner).shape == ir::Shape::IntBinary ? function_.number(second(a)) : std::nullopt;
  const bool follows_shift =
      (inner == Opcode::Shl || inner == Opcode::LShr || inner == Opcode::AShr) && earlier >= 0 &&
      earlier < bits;
  if (follows_shift && inner == inst.opcode) {
    if (*earlier + *count < bits) return make(inner, first(a), *earlier + *count);
    return inner == Opcode::AShr ? make(inner, first(a), bits - 1) : constant(inst.type, 0);
  }
  if (follows_shift && *earlier == *count) {
    if (inst.opcode == Opcode::Shl)
      return function_.has_flag(a, ir::kExact)
                 ? first(a)
                 : make(Opcode::And, first(a), static_cast<int64_t>(~low_mask(*count)));
    if (inner == Opcode::Shl && inst.opcode == Opcode::LShr)
      return make(Opcode::And, first(a), static_cast<int64_t>(low_mask(bits - *count)));
    if (inner == Opcode::Shl && function_.has_flag(a, ir::kNoSignedWrap)) return first(a);
  }
  if (inst.opcode == Opcode::Shl && inner == Opcode::Mul && earlier && function_.has_one_use(a)) {
    return make(Opcode::Mul, first(a), make(Opcode::Shl, second(a), b));
  }
  // Taking a field back out of the word that it was just put in.
  if (inst.opcode == Opcode::LShr && inner == Opcode::Or) {
    if (possible_bits(function_, first(a)) >> *count == 0) return make(Opcode::LShr, second(a), b);
    if (possible_bits(function_, second(a)) >> *count == 0) return make(Opcode::LShr, first(a), b);
  }
  return {};
}

Value Simplifier::simplify_and(const Expression& both) {
  const auto [inst, a, b, unused] = both;
  if (a == b) return a;
  const std::optional<int64_t> number = function_.number(b);
  if (!number) return inst.type == ir::kI1 ? simplify_logic(both) : Value();
  const uint64_t mask = static_cast<uint64_t>(*number) & low_mask(width(a));
  const uint64_t possible = possible_bits(function_, a);
  if ((possible & mask) == 0) return constant(inst.type, 0);
  if ((possible & ~mask) == 0) return a;
  if (with_constant(a, Opcode::And))
    return make(Opcode::And, first(a), make(Opcode::And, second(a), b));
  if (is(a, Opcode::Or) || is(a, Opcode::Xor)) {
    if ((possible_bits(function_, second(a)) & mask) == 0) return make(Opcode::And, first(a), b);
    if ((possible_bits(function_, first(a)) & mask) == 0) return make(Opcode::And, second(a), b);
  }
  if (is(a, Opcode::SExt) && (mask & ~low_mask(width(first(a)))) == 0)
    return make(Opcode::And, make_cast(Opcode::ZExt, first(a), inst.type), b);
  return {};
}

Value Simplifier::simplify_or(const Expression& either) {
  const auto [inst, a, b, unused] = either;
  if (a == b) return a;
  if (const auto number = function_.number(b)) {
    if (*number == -1) return b;
    return with_constant(a, Opcode::Or) ? make(Opcode::Or, first(a), make(Opcode::Or, second(a), b))
                                        : Value();
  }
  if (with_constant(a, Opcode::And) && with_constant(b, Opcode::And) && first(a) == first(b)) {
    return make(Opcode::And, first(a), make(Opcode::Or, second(a), second(b)));
  }
  return inst.type == ir::kI1 ? simplify_logic(either) : Value();
}

Value Simplifier::simplify_xor(const Expression& different) {
  const auto [inst, a, b, unused] = different;
  if (a == b) return constant(inst.type, 0);
  if (function_.number(b)) {
    if (with_constant(a, Opcode::Xor))
      return make(Opcode::Xor, first(a), make(Opcode::Xor, second(a), b));
    if (is(a, Opcode::ICmp) || is(a, Opcode::FCmp))
      return make_compare(inverse(function_[a.inst()].predicate()), first(a), second(a));
    if (is(a, Opcode::ZExt) && type_of(first(a)) == ir::kI1 && function_.number(b) == 1)
      return make_cast(Opcode::ZExt, make_not(first(a)), inst.type);
  }
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (is(one, Opcode::Xor) && (first(one) == other || second(one) == other))
      return first(one) == other ? second(one) : first(one);
  }
  return {};
}

// Of two truth values, the second counts only where the first has not settled the matter.
Value Simplifier::simplify_logic(const Expression& logic) {
  const bool is_and = logic.inst.opcode == Opcode::And;
  for (const auto& [one, other] : {std::pair(logic.a, logic.b), std::pair(logic.b, logic.a)}) {
    const std::optional<Comparison> known = as_comparison(function_, one, is_and);
    const std::optional<Comparison> asked = as_comparison(function_, other, true);
    if (!known || !asked) return {};
    if (const std::optional<bool> answer = implies(function_, *known, *asked))
      return *answer == is_and ? one : truth(*answer);
  }
  return simplify_range_test(logic);
}

// `low < x && x < high` is one unsigned comparison, and so is its negation.
Value Simplifier::simplify_range_test(const Expression& logic) {
  Value lower = logic.a;
  Value upper = logic.b;
  if (!with_constant(lower, Opcode::ICmp) || !with_constant(upper, Opcode::ICmp) ||
      first(lower) != first(upper))
    return {};
  const bool is_negated = logic.inst.opcode == Opcode::Or;
  const auto predicate = [&](Value test) {
    return is_negated ? inverse(function_[test.inst()].predicate())
                      : function_[test.inst()].predicate();
  };
  const auto bounds_below = [&](Value test) {
    return as_unsigned(predicate(test)) == Predicate::Ugt ||
           as_unsigned(predicate(test)) == Predicate::Uge;
  };
  if (!bounds_below(lower)) std::swap(lower, upper);
  if (is_equality(predicate(upper)) || !bounds_below(lower) || bounds_below(upper) ||
      is_signed(predicate(lower)) != is_signed(predicate(upper)))
    return {};

  const uint32_t bits = width(first(lower));
  const int64_t low = *with_constant(lower, Opcode::ICmp);
  const int64_t high = *with_constant(upper, Opcode::ICmp);
  const int64_t least =
      wrapped(Opcode::Add, bits, low, as_unsigned(predicate(lower)) == Predicate::Ugt ? 1 : 0);
  const int64_t most =
      wrapped(Opcode::Sub, bits, high, as_unsigned(predicate(upper)) == Predicate::Ult ? 1 : 0);
  const auto satisfies_both = [&](int64_t end) {
    return compare_integers(predicate(lower), end, low) &&
           compare_integers(predicate(upper), end, high);
  };
  if (!satisfies_both(least) || !satisfies_both(most)) return {};
  return make_compare(is_negated ? Predicate::Ugt : Predicate::Ule,
                      make(Opcode::Sub, first(lower), least),
                      wrapped(Opcode::Sub, bits, most, least));
}

Value Simplifier::simplify_integer(const Expression& expression) {
  const Opcode opcode = expression.inst.opcode;
  if (function_.number(expression.b) == 0 && opcode != Opcode::Mul && opcode != Opcode::And &&
      !has_trait(opcode, ir::kMayTrap))
    return expression.a;
  // Some value will do for an undefined operand, and zero makes the least code.
  if (!has_trait(opcode, ir::kMayTrap) && module_.is_undef_or_poison(expression.b))
    return make(opcode, expression.a, 0);
  if (module_.is_undef_or_poison(expression.a))
    return make(opcode, constant(expression.inst.type, 0), expression.b);
  switch (opcode) {
    case Opcode::Add: return simplify_add(expression);
    case Opcode::Sub: return simplify_subtract(expression);
    case Opcode::Mul: return simplify_multiply(expression);
    case Opcode::Shl:
    case Opcode::LShr:
    case Opcode::AShr: return simplify_shift(expression);
    case Opcode::And: return simplify_and(expression);
    case Opcode::Or: return simplify_or(expression);
    case Opcode::Xor: return simplify_xor(expression);
    default: return simplify_divide(expression);
  }
}

}  // namespace dropforge::opt
