#include "opt/conditions.h"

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

}  // namespace

std::optional<Comparison> as_comparison(const Function& function, Value flag, bool holds) {
  if (!function.is(flag, Opcode::ICmp) || function.type_of(flag) != ir::kI1) return std::nullopt;
  const Predicate predicate = function[flag.inst()].predicate();
  return Comparison{holds ? predicate : inverse(predicate), function.operand(flag, 0),
                    function.operand(flag, 1)};
}

std::optional<bool> implies(const Function& function, const Comparison& known,
                            const Comparison& asked) {
  if (known.left == asked.right && known.right == asked.left)
    return implies(swapped(known.predicate), asked.predicate);
  if (known.left != asked.left) return std::nullopt;
  if (known.right == asked.right) return implies(known.predicate, asked.predicate);
  const std::optional<int64_t> bound = function.number(known.right);
  const std::optional<int64_t> limit = function.number(asked.right);
  if (!bound || !limit) return std::nullopt;
  const uint32_t bits = function.width(function.type_of(known.right));
  Interval interval = Interval::all(bits);
  interval.restrict(known.predicate, Interval::only(*bound), bits);
  return interval.decide(asked.predicate, Interval::only(*limit));
}

void Conditions::start() {
  cfg_ = &function_.cfg();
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

void Conditions::enter(BlockId block) {
  const std::span<const BlockId> predecessors = cfg_->predecessors(block);
  if (predecessors.size() != 1) return;
  const InstId last = function_.terminator(predecessors[0]);
  if (function_.is(last, Opcode::CondBr))
    assume(function_.operand(last, 0), function_[last].words[1] == Value(block), block, 0);
}

void Conditions::assume(Value flag, bool holds, BlockId block, int depth) {
  add(holds ? Predicate::Ne : Predicate::Eq, flag, Value::small_int(ir::kI1, 0), block);
  if (const std::optional<Comparison> known = as_comparison(function_, flag, holds)) {
    add(known->predicate, known->left, known->right, block);
    add(swapped(known->predicate), known->right, known->left, block);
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
  Interval bounds;
  if (limit) {
    const uint64_t possible = bits == 1 ? 1 : possible_bits(function_, left);
    if (is_equality(predicate) && (static_cast<uint64_t>(*limit) & low_mask(bits) & ~possible) != 0)
      return predicate == Predicate::Ne;
    bounds = {possible >> (bits - 1) != 0 ? sign_extend(uint64_t{1} << (bits - 1), bits) : 0,
              static_cast<int64_t>(possible & low_mask(bits - 1))};
  }
  std::optional<bool> answer;
  for_each_fact(left, block, kMostFactsTried, [&](Predicate known, Value other) {
    if (!answer && other == right) answer = implies(known, predicate);
    if (const std::optional<int64_t> bound = limit ? function_.number(other) : std::nullopt)
      bounds.restrict(known, Interval::only(*bound), bits);
  });
  return answer || !limit ? answer : bounds.decide(predicate, Interval::only(*limit));
}

}  // namespace dropforge::opt
