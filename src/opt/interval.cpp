#include "opt/interval.h"

#include <algorithm>

#include "opt/fold.h"

namespace dropforge::opt {

Interval Interval::operator|(const Interval& other) const {
  if (is_empty() || other.is_empty()) return is_empty() ? other : *this;
  return {std::min(low, other.low), std::max(high, other.high)};
}

void Interval::restrict(Predicate predicate, const Interval& right, uint32_t bits) {
  if (right.is_empty()) *this = {};
  if (is_empty()) return;
  if (predicate == Predicate::Ne) {
    if (right.low != right.high || low == high) return;
    low += low == right.low ? 1 : 0;
    high -= high == right.low ? 1 : 0;
    return;
  }
  const Predicate order = as_unsigned(predicate);
  const bool bounds_above = order != Predicate::Ugt && order != Predicate::Uge;
  const bool bounds_below = order != Predicate::Ult && order != Predicate::Ule;
  if (!is_signed(predicate) && predicate != Predicate::Eq) {
    // Unsigned order is signed order among the numbers that are not negative.
    if (right.low < 0 || (low < 0 && bounds_below)) return;
    low = std::max<int64_t>(low, 0);
  }
  const int64_t step = order == Predicate::Ugt || order == Predicate::Ult ? 1 : 0;
  if (bounds_below && (step == 0 || right.low < all(bits).high))
    low = std::max(low, right.low + step);
  if (bounds_above && (step == 0 || right.high > all(bits).low))
    high = std::min(high, right.high - step);
}

std::optional<bool> Interval::decide(Predicate predicate, const Interval& right) const {
  if (is_empty() || right.is_empty()) return std::nullopt;
  if (is_equality(predicate)) {
    if (high < right.low || right.high < low) return predicate == Predicate::Ne;
    return low == high && *this == right ? std::optional(predicate == Predicate::Eq) : std::nullopt;
  }
  const auto crosses_zero = [](const Interval& each) { return each.low < 0 && each.high >= 0; };
  if (!is_signed(predicate) && (crosses_zero(*this) || crosses_zero(right))) return std::nullopt;
  const bool at_low = compare_integers(predicate, low, right.high);
  return at_low == compare_integers(predicate, high, right.low) ? std::optional(at_low)
                                                                : std::nullopt;
}

Opcode checked_operation(const Function& function, Value value) {
  switch (value.is_local() ? function.intrinsic(function[value.inst()]) : ir::Intrinsic::None) {
    case ir::Intrinsic::SaddWithOverflow: return Opcode::Add;
    case ir::Intrinsic::SsubWithOverflow: return Opcode::Sub;
    case ir::Intrinsic::SmulWithOverflow: return Opcode::Mul;
    default: return Opcode::Erased;
  }
}

Arithmetic::Arithmetic(Opcode opcode, const Interval& left, const Interval& right, uint32_t bits) {
  __extension__ using Wide = __int128;
  const auto apply = [&](Wide one, Wide other) {
    return opcode == Opcode::Add ? one + other : opcode == Opcode::Sub ? one - other : one * other;
  };
  const auto [least, most] =
      std::minmax({apply(left.low, right.low), apply(left.low, right.high),
                   apply(left.high, right.low), apply(left.high, right.high)});
  const Interval all = Interval::all(bits);
  const auto fitted = [&](Wide end) {
    return static_cast<int64_t>(std::clamp<Wide>(end, all.low, all.high));
  };
  fitting = {fitted(least), fitted(most)};
  may_overflow = least < all.low || most > all.high;
}

}  // namespace dropforge::opt
