#include "opt/conditions.h"

#include <algorithm>

#include "opt/fold.h"
#include "opt/known_bits.h"

namespace dropforge::opt {
namespace {

constexpr int kMostFactsTried = 10, kDeepest = 3;
constexpr unsigned kLess = 1, kEqual = 2, kGreater = 4;

// The outcomes that satisfy it, in its own order.
unsigned outcomes(Predicate predicate) {
  constexpr unsigned kOutcomes[] = {kEqual, kLess | kGreater, kGreater, kGreater | kEqual,
                                    kLess,  kLess | kEqual};
  return kOutcomes[static_cast<size_t>(as_unsigned(predicate)) -
                   static_cast<size_t>(Predicate::Eq)];
}

std::optional<bool> implies(Predicate known, Predicate asked) {
  if (!is_equality(known) && !is_equality(asked) && is_signed(known) != is_signed(asked))
    return std::nullopt;
  if ((outcomes(known) & ~outcomes(asked)) == 0) return true;
  if ((outcomes(known) & outcomes(asked)) == 0) return false;
  return std::nullopt;
}

// The least and greatest that a value can be, as sign-extended numbers.
struct Bounds {
  void restrict(Predicate predicate, int64_t limit, uint32_t bits) {
    const int64_t most = static_cast<int64_t>(low_mask(bits - 1));
    if (!is_signed(predicate) && !is_equality(predicate)) {
      // Unsigned order is signed order among the numbers that are not negative.
      if (limit < 0 || (low < 0 && (outcomes(predicate) & kGreater) != 0)) return;
      low = std::max<int64_t>(low, 0);
    }
    const unsigned allowed = outcomes(predicate);
    const int64_t step = (allowed & kEqual) != 0 ? 0 : 1;
    if (predicate == Predicate::Ne && low == high) return;
    if (((allowed & kLess) == 0 || low == limit) && (step == 0 || limit < most))
      low = std::max(low, limit + step);
    if (((allowed & kGreater) == 0 || high == limit) && (step == 0 || limit > -most - 1))
      high = std::min(high, limit - step);
  }

  std::optional<bool> decide(Predicate predicate, int64_t limit) const {
    if (low > high) return std::nullopt;
    if (is_equality(predicate) && low <= limit && limit <= high && low != high) return std::nullopt;
    if (!is_signed(predicate) && !is_equality(predicate) && low < 0 && high >= 0)
      return std::nullopt;
    const bool at_low = compare_integers(predicate, low, limit);
    return at_low == compare_integers(predicate, high, limit) ? std::optional(at_low)
                                                              : std::nullopt;
  }

  int64_t low;
  int64_t high;
};

}  // namespace

void Conditions::start() {
  dominators_ = &function_.dominators();
  newest_.assign(function_.body->inst_limit(), kNone);
  facts_.clear();
}

void Conditions::add(Predicate predicate, Value left, Value right, BlockId block) {
  if (!left.is_local()) return;
  if (!newest_.contains(left.inst())) newest_.resize(function_.body->inst_limit(), kNone);
  facts_.push_back({predicate, right, block, newest_[left.inst()]});
  newest_[left.inst()] = static_cast<uint32_t>(facts_.size() - 1);
}

void Conditions::assume_comparison(Predicate predicate, Value left, Value right, BlockId block) {
  add(predicate, left, right, block);
  add(swapped(predicate), right, left, block);
}

void Conditions::assume(Value flag, bool holds, BlockId block, int depth) {
  add(holds ? Predicate::Ne : Predicate::Eq, flag, Value::small_int(ir::kI1, 0), block);
  if (function_.is(flag, Opcode::ICmp)) {
    const Predicate predicate = function_[flag.inst()].predicate();
    assume_comparison(holds ? predicate : inverse(predicate), function_.operand(flag, 0),
                      function_.operand(flag, 1), block);
  } else if (function_.is(flag, holds ? Opcode::And : Opcode::Or) && depth < kDeepest) {
    for (const size_t index : {0, 1})
      assume(function_.operand(flag, index), holds, block, depth + 1);
  }
}

std::optional<bool> Conditions::decide(Predicate predicate, Value left, Value right,
                                       BlockId block) const {
  if (!left.is_local()) return std::nullopt;
  const std::optional<int64_t> limit = function_.number(right);
  const uint32_t bits = function_.width(function_.type_of(left));
  Bounds bounds{};
  if (limit) {
    const uint64_t possible = bits == 1 ? 1 : possible_bits(function_, left);
    if (is_equality(predicate) && (static_cast<uint64_t>(*limit) & low_mask(bits) & ~possible) != 0)
      return predicate == Predicate::Ne;
    bounds = {possible >> (bits - 1) != 0 ? sign_extend(uint64_t{1} << (bits - 1), bits) : 0,
              static_cast<int64_t>(possible & low_mask(bits - 1))};
  }
  uint32_t at = newest_.contains(left.inst()) ? newest_[left.inst()] : kNone;
  for (int tried = 0; at != kNone && tried < kMostFactsTried; ++tried, at = facts_[at].older) {
    const Fact& fact = facts_[at];
    if (!dominators_->dominates(fact.block, block)) continue;
    if (fact.right == right) {
      if (const std::optional<bool> answer = implies(fact.predicate, predicate)) return answer;
    }
    if (const std::optional<int64_t> known = function_.number(fact.right); known && limit)
      bounds.restrict(fact.predicate, *known, bits);
  }
  return limit ? bounds.decide(predicate, *limit) : std::nullopt;
}

}  // namespace dropforge::opt
