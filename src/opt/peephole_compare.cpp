// Comparisons and choices.
#include <bit>
#include <cmath>

#include "opt/fold.h"
#include "opt/known_bits.h"
#include "opt/simplify.h"

namespace dropforge::opt {

bool Simplifier::is_never_null(Value pointer) const {
  if (type_of(pointer) != ir::kPtr) return false;
  if (!pointer.is_global()) return is(pointer, Opcode::Alloca);
  return module_[pointer.global()].kind <= ir::GlobalKind::Function &&
         module_[pointer.global()].linkage != ir::Linkage::ExternWeak;
}

std::optional<bool> Simplifier::known_flag(Value flag) const {
  if (const auto number = function_.number(flag)) return *number != 0;
  if (type_of(flag) != ir::kI1) return std::nullopt;
  if (is(flag, Opcode::ICmp) && function_.block_of(flag) != block_) {
    if (const auto known = conditions_.decide(function_[flag.inst()].predicate(), first(flag),
                                              second(flag), block_))
      return known;
  }
  return conditions_.decide(Predicate::Ne, flag, truth(false), block_);
}

Value Simplifier::simplify_equality(Predicate predicate, Value left, int64_t right) {
  const TypeId type = type_of(left);
  if (type == ir::kI1) return (right != 0) == (predicate == Predicate::Eq) ? left : make_not(left);
  // Otherwise both the sum and its operand would stay alive.
  if (function_.has_one_use(left)) {
    if (with_constant(left, Opcode::Add))
      return make_compare(predicate, first(left),
                          make(Opcode::Sub, constant(type, right), second(left)));
    if (with_constant(left, Opcode::Xor))
      return make_compare(predicate, first(left), make(Opcode::Xor, second(left), right));
    if (right == 0 && (is(left, Opcode::Sub) || is(left, Opcode::Xor)))
      return make_compare(predicate, first(left), second(left));
  }
  const std::optional<int64_t> mask = with_constant(left, Opcode::And);
  if (!mask) return {};
  const uint32_t bits = width(left);
  if (*mask == right && std::has_single_bit(static_cast<uint64_t>(right) & low_mask(bits)))
    return make_compare(inverse(predicate), left, 0);
  if (right != 0 || !function_.has_one_use(left)) return {};
  const Value masked = first(left);
  if (is(masked, Opcode::ZExt))
    return make_compare(predicate, make(Opcode::And, first(masked), *mask), 0);
  if (const auto count = with_constant(masked, Opcode::LShr); count >= 0 && count < bits) {
    return make_compare(
        predicate, make(Opcode::And, first(masked), make(Opcode::Shl, second(left), *count)), 0);
  }
  return {};
}

Value Simplifier::simplify_compare_of_choice(Predicate predicate, Value choice, int64_t right) {
  const Value flag = first(choice);
  const Value if_true = second(choice);
  const Value if_false = function_.operand(choice, 2);
  const std::optional<int64_t> one = function_.number(if_true);
  const std::optional<int64_t> other = function_.number(if_false);
  if (one && other) {
    return make_select(flag, truth(compare_integers(predicate, *one, right)),
                       truth(compare_integers(predicate, *other, right)));
  }
  if (!one && !other) return {};
  // As in max(n, 0) > 0: where the constant is chosen, the variable would give the same answer.
  const std::optional<Comparison> known = as_comparison(function_, flag, one.has_value());
  const Comparison asked{predicate, one ? if_false : if_true, constant(type_of(choice), right)};
  const bool answer = compare_integers(predicate, one ? *one : *other, right);
  return known && implies(function_, *known, asked) == answer
             ? make_compare(predicate, asked.left, asked.right)
             : Value();
}

Value Simplifier::simplify_compare_with_number(Predicate predicate, Value left, int64_t right) {
  if (right == 0 && (predicate == Predicate::Ugt || predicate == Predicate::Ule)) {
    return make_compare(predicate == Predicate::Ugt ? Predicate::Ne : Predicate::Eq, left, 0);
  }
  if (right == 0 && (predicate == Predicate::Uge || predicate == Predicate::Ult))
    return truth(predicate == Predicate::Uge);
  if (is(left, Opcode::ZExt) || is(left, Opcode::SExt)) {
    const Value narrow = first(left);
    const bool is_zero_extended = is(left, Opcode::ZExt);
    const bool fits = is_zero_extended
                          ? right >= 0 && static_cast<uint64_t>(right) <= low_mask(width(narrow))
                          : fits_signed(right, width(narrow));
    // A 16-bit immediate is slow to decode, and a load that is shared has been extended anyway.
    if (fits && (type_of(narrow) != ir::kI16 || fits_signed(right, 8))) {
      return make_compare(is_zero_extended ? as_unsigned(predicate) : predicate, narrow, right);
    }
  }
  if (is(left, Opcode::Select)) return simplify_compare_of_choice(predicate, left, right);
  if (const auto flipped = with_constant(left, Opcode::Xor);
      flipped && right == 0 && (predicate == Predicate::Slt || predicate == Predicate::Sge))
    return make_compare(*flipped < 0 ? inverse(predicate) : predicate, first(left), 0);
  return is_equality(predicate) ? simplify_equality(predicate, left, right) : Value();
}

// Numba compares an unsigned integer with a signed one as floats. Rounding keeps the order, and
// gives a small whole number only for that very integer.
Value Simplifier::compare_unconverted(const Expression& compare) {
  using enum Predicate;
  // By the outcomes that a float predicate allows: equal is 1, greater 2 and less 4.
  constexpr Predicate kSigned[] = {Eq, Sgt, Sge, Slt, Sle, Ne};
  constexpr double kExactLimit = 1 << 24;
  const unsigned outcomes = compare.inst.detail & 7U;
  const bool has_sign = is(compare.a, Opcode::SIToFP);
  const std::optional<double> number = real_value(module_, compare.b);
  if (!number || outcomes == 0 || outcomes == 7 || width(first(compare.a)) < 32 ||
      *number != std::floor(*number) || std::abs(*number) >= kExactLimit ||
      (*number < 0 && !has_sign))
    return {};
  const Predicate predicate = kSigned[outcomes - 1];
  return make_compare(has_sign ? predicate : as_unsigned(predicate), first(compare.a),
                      static_cast<int64_t>(*number));
}

Value Simplifier::simplify_compare(Expression& compare) {
  if (!compare.a.is_local() && (compare.b.is_local() || module_.is_zero(compare.a))) {
    std::swap(compare.a, compare.b);
    compare.inst.detail = static_cast<uint8_t>(swapped(compare.inst.predicate()));
  }
  const auto [inst, left, right, unused] = compare;
  const Predicate predicate = inst.predicate();
  if (inst.opcode == Opcode::FCmp) {
    if (is(left, Opcode::SIToFP) || is(left, Opcode::UIToFP)) return compare_unconverted(compare);
    if (!is(left, Opcode::FPExt) || type_of(first(left)) != ir::kFloat) return {};
    if (is(right, Opcode::FPExt) && type_of(first(right)) == ir::kFloat)
      return make_compare(predicate, first(left), first(right));
    const std::optional<double> number = real_value(module_, right);
    const bool is_exact_as_float = number && static_cast<float>(*number) == *number;
    return is_exact_as_float
               ? make_compare(predicate, first(left), make_real(module_, ir::kFloat, *number))
               : Value();
  }

  if (left == right) return truth(compare_integers(predicate, 0, 0));
  if (is_equality(predicate) && module_.is_zero(right) && is_never_null(left))
    return truth(predicate == Predicate::Ne);
  if (const std::optional<bool> known = conditions_.decide(predicate, left, right, block_))
    return truth(*known);
  if (const auto number = function_.number(right))
    return simplify_compare_with_number(predicate, left, *number);

  const Opcode cast = function_.opcode(left);
  if ((cast == Opcode::ZExt || cast == Opcode::SExt) && is(right, cast) &&
      type_of(first(left)) == type_of(first(right))) {
    return make_compare(cast == Opcode::ZExt ? as_unsigned(predicate) : predicate, first(left),
                        first(right));
  }
  return {};
}

// Python rounds a quotient down, by correcting it and the remainder when that is negative. For a
// power of two, that comes to a shift and a mask.
Value Simplifier::simplify_floored(const Expression& select) {
  const auto [inst, flag, corrected, plain] = select;
  if (with_constant(flag, Opcode::ICmp) != 0 ||
      function_[flag.inst()].predicate() != Predicate::Slt)
    return {};
  const Value remainder = first(flag);
  const std::optional<int64_t> divisor = with_constant(remainder, Opcode::SRem);
  const std::optional<int64_t> correction = with_constant(corrected, Opcode::Add);
  if (!(divisor > 0) || !std::has_single_bit(static_cast<uint64_t>(*divisor)) || !correction ||
      first(corrected) != plain)
    return {};
  const Value dividend = first(remainder);
  if (plain == remainder && correction == divisor) return make(Opcode::And, dividend, *divisor - 1);
  if (with_constant(plain, Opcode::SDiv) != divisor || first(plain) != dividend || correction != -1)
    return {};
  return make(Opcode::AShr, dividend, std::countr_zero(static_cast<uint64_t>(*divisor)));
}

Value Simplifier::simplify_select(const Expression& select) {
  const auto [inst, flag, if_true, if_false] = select;
  if (if_true == if_false || module_.is_undef_or_poison(if_false)) return if_true;
  if (module_.is_undef_or_poison(if_true)) return if_false;
  if (type_of(flag) != ir::kI1) return {};
  if (const std::optional<bool> known = known_flag(flag)) return *known ? if_true : if_false;
  if (with_constant(flag, Opcode::Xor) == -1) return make_select(first(flag), if_false, if_true);
  if (is(if_true, Opcode::Select) && first(if_true) == flag)
    return make_select(flag, second(if_true), if_false);
  if (is(if_false, Opcode::Select) && first(if_false) == flag)
    return make_select(flag, if_true, function_.operand(if_false, 2));

  const std::optional<int64_t> one = function_.number(if_true);
  const std::optional<int64_t> other = function_.number(if_false);
  if (inst.type == ir::kI1) {
    // The operand that a select would have ignored may be poison, which `and` and `or` would not.
    const auto frozen = [&](Value value) {
      const bool tests_same_value = is(value, Opcode::ICmp) && is(flag, Opcode::ICmp) &&
                                    first(value) == first(flag) && function_.number(second(value));
      return tests_same_value ? value : make({{.opcode = Opcode::Freeze, .type = ir::kI1}, value});
    };
    if (one)
      return *one != 0 ? make(Opcode::Or, flag, frozen(if_false))
                       : make(Opcode::And, make_not(flag), frozen(if_false));
    if (other)
      return *other == 0 ? make(Opcode::And, flag, frozen(if_true))
                         : make(Opcode::Or, make_not(flag), frozen(if_true));
    return {};
  }
  if (one && other) {
    const int64_t difference = *fold_integers(Opcode::Sub, width(if_true), *one, *other);
    if (difference == 1)
      return make(Opcode::Add, make_cast(Opcode::ZExt, flag, inst.type), if_false);
    if (difference == -1)
      return make(Opcode::Add, make_cast(Opcode::ZExt, make_not(flag), inst.type), if_true);
  }
  const auto is_one_more = [&](Value sum, Value term) {
    return with_constant(sum, Opcode::Add) == 1 && first(sum) == term && function_.has_one_use(sum);
  };
  if (is_one_more(if_true, if_false))
    return make(Opcode::Add, if_false, make_cast(Opcode::ZExt, flag, inst.type));
  if (is_one_more(if_false, if_true))
    return make(Opcode::Add, if_true, make_cast(Opcode::ZExt, make_not(flag), inst.type));
  return simplify_floored(select);
}

}  // namespace dropforge::opt
