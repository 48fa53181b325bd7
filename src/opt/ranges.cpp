// Intervals start empty, and grow in sweeps over the function until none changes. One that grows at
// the top of a loop jumps to the next of a few thresholds, so there are few sweeps; the branches on
// the way to each use then narrow it again.
#include "opt/ranges.h"

#include <algorithm>
#include <bit>

#include "opt/conditions.h"
#include "opt/trip_count.h"

namespace dropforge::opt {
namespace {

constexpr int kMostSweeps = 12, kMostFactsTried = 24;

bool has_checks(Function& function) {
  const Loops& loops = function.loops();
  for (const BlockId block : loops.order()) {
    if (!loops.loop_of(block)) continue;
    for (const InstId id : function.body->insts(block)) {
      const Inst& inst = function[id];
      if (inst.opcode == Opcode::SDiv || inst.opcode == Opcode::SRem) return true;
      if (inst.opcode != Opcode::Select && inst.opcode != Opcode::ExtractValue) continue;
      const Value first = function.operand(id, 0);
      if (function.constant_operand(first, Opcode::ICmp) == 0
              ? is_signed(function[first.inst()].predicate())
              : checked_operation(function, first) != Opcode::Erased)
        return true;
    }
  }
  return false;
}

class Ranges {
 public:
  explicit Ranges(Function& function)
      : function_(function),
        cfg_(function.cfg()),
        conditions_(function),
        intervals_(function.body->inst_limit()) {
    conditions_.start();
    for (const BlockId block : cfg_.order()) conditions_.enter(block);
    find_followers();
  }

  /// False if they did not settle.
  bool solve() {
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      bool has_changed = false;
      for (const BlockId block : cfg_.order()) {
        for (const InstId id : function_.body->insts(block)) {
          if (bits_of(id) < 2) continue;
          const Interval grown = intervals_[id] | evaluate(id);
          has_changed |= std::exchange(intervals_[id], grown) != grown;
        }
      }
      if (!has_changed) return true;
    }
    return false;
  }

  bool rewrite() {
    for (const BlockId block : cfg_.order()) {
      for (const InstId id : function_.body->insts(block)) rewrite(id);
    }
    for (const auto& [id, value] : replacements_) function_.body->replace(id, value);
    return has_divided_ || !replacements_.empty();
  }

 private:
  /// A counter takes no more steps than the one that ends its loop has values.
  struct Follower {
    InstId leader{};
    Value start;
    Value step;
  };

  uint32_t bits_of(Value value) const { return function_.width(function_.type_of(value)); }

  void find_followers() {
    const Loops& loops = function_.loops();
    for_each_counted_loop(function_, [&](const LoopShape& loop, const ExitTest& test) {
      function_.for_each_phi(loop.header, [&](InstId phi) {
        const std::optional<Counter> counter = as_counter(function_, loops, loop, phi);
        if (counter && phi != test.counter.phi)
          followers_.set(phi, {test.counter.phi, counter->start, counter->step});
      });
    });
  }

  Interval anywhere(Value value) const {
    if (const std::optional<int64_t> number = function_.number(value))
      return Interval::only(*number);
    const uint32_t bits = bits_of(value);
    const bool is_followed =
        bits > 1 && function_.block_of(value) && intervals_.contains(value.inst());
    return is_followed ? intervals_[value.inst()] : Interval::all(bits);
  }

  Interval at(Value value, BlockId block) const {
    Interval interval = anywhere(value);
    // A count of trips is max(n, 0), and the guard of its loop tests n.
    if (function_.is(value, Opcode::Select) && function_.block_of(value) != block) {
      if (const Value arm = chosen_arm(value, block))
        interval = with_facts(anywhere(arm), arm, block);
    }
    return with_facts(interval, value, block);
  }

  Value chosen_arm(Value select, BlockId block) const {
    const std::optional<Comparison> test =
        as_comparison(function_, function_.operand(select, 0), true);
    const std::optional<bool> holds =
        test ? conditions_.decide(test->predicate, test->left, test->right, block) : std::nullopt;
    return holds ? function_.operand(select, *holds ? 1 : 2) : Value();
  }

  Interval with_facts(Interval interval, Value value, BlockId block) const {
    conditions_.for_each_fact(value, block, kMostFactsTried, [&](Predicate predicate, Value right) {
      interval.restrict(predicate, anywhere(right), bits_of(value));
    });
    return interval;
  }

  Interval operand(InstId id, size_t index) const {
    return at(function_.operand(id, index), function_[id].block);
  }

  // In `block`, given that `flag` is `holds`.
  Interval given(Value value, BlockId block, Value flag, bool holds) const {
    Interval interval = at(value, block);
    const std::optional<Comparison> known = as_comparison(function_, flag, holds);
    if (known && known->left == value)
      interval.restrict(known->predicate, at(known->right, block), bits_of(value));
    if (known && known->right == value)
      interval.restrict(swapped(known->predicate), at(known->left, block), bits_of(value));
    return interval;
  }

  std::optional<Interval> follow(const Follower& follower, InstId phi) const {
    const BlockId header = function_[phi].block;
    const Interval leader = intervals_[follower.leader];
    const Interval start = at(follower.start, header);
    const Interval step = at(follower.step, header);
    if (leader.is_empty() || start.is_empty() || step.is_empty()) return start;
    const Arithmetic steps(Opcode::Sub, leader, leader, bits_of(follower.leader));
    const Arithmetic distance(Opcode::Mul, {0, steps.fitting.high}, step, bits_of(phi));
    const Arithmetic reached(Opcode::Add, start, distance.fitting, bits_of(phi));
    if (steps.may_overflow || distance.may_overflow || reached.may_overflow) return std::nullopt;
    return reached.fitting;
  }

  static Interval widen(const Interval& old, Interval grown, uint32_t bits) {
    if (old.is_empty() || grown.is_empty()) return grown;
    const Interval all = Interval::all(bits);
    if (grown.low < old.low) grown.low = grown.low > 0 ? 1 : grown.low >= -1 ? grown.low : all.low;
    // A counter that stays below some limit can take one more step.
    if (grown.high > old.high) grown.high = std::max(grown.high, all.high - 1);
    return grown;
  }

  Interval evaluate_phi(InstId phi) const {
    if (const Follower follower = followers_.get(phi); follower.leader) {
      if (const std::optional<Interval> bounded = follow(follower, phi)) return *bounded;
    }
    const BlockId block = function_[phi].block;
    Interval joined;
    bool closes_cycle = false;
    for (size_t index = 0; index < function_.body->operands(phi).size(); index += 2) {
      const Value input = function_.operand(phi, index);
      const BlockId from = function_.body->operands(phi)[index + 1].block();
      const InstId last = function_.terminator(from);
      const Inst& branch = function_[last];
      closes_cycle |= cfg_.position(from) >= cfg_.position(block);
      joined = joined | (branch.opcode == Opcode::CondBr && branch.words[1] != branch.words[2]
                             ? given(input, from, function_.operand(last, 0),
                                     branch.words[1] == Value(block))
                             : at(input, from));
    }
    return closes_cycle ? widen(intervals_[phi], joined, bits_of(phi)) : joined;
  }

  Interval evaluate_cast(InstId id) const {
    const Interval all = Interval::all(bits_of(id));
    const uint32_t source_bits = bits_of(function_.operand(id, 0));
    if (source_bits == 0) return all;
    const Interval source = operand(id, 0);
    if (source.is_empty()) return source;
    if (function_.is(id, Opcode::ZExt) && source.low < 0)
      return {0, static_cast<int64_t>(low_mask(source_bits))};
    return source.low >= all.low && source.high <= all.high ? source : all;
  }

  Interval evaluate_binary(InstId id) const {
    const uint32_t bits = bits_of(id);
    const Interval all = Interval::all(bits);
    const Interval left = operand(id, 0);
    const Interval right = operand(id, 1);
    if (left.is_empty() || right.is_empty()) return {};
    const auto arithmetic = [&](Opcode opcode, const Interval& second) {
      const Arithmetic result(opcode, left, second, bits);
      return result.may_overflow && !function_.has_flag(id, ir::kNoSignedWrap) ? all
                                                                               : result.fitting;
    };
    const bool is_count = right.low >= 0 && right.high < bits;
    const bool are_natural = left.low >= 0 && right.low >= 0;
    switch (const Opcode opcode = function_[id].opcode) {
      case Opcode::Add:
      case Opcode::Sub:
      case Opcode::Mul: return arithmetic(opcode, right);
      case Opcode::Shl:
        if (right.low < 0 || right.high >= bits - 1) return all;
        return arithmetic(Opcode::Mul, {int64_t{1} << right.low, int64_t{1} << right.high});
      case Opcode::LShr:
        if (left.low < 0) return is_count && right.low > 0 ? Interval{0, all.high} : all;
        [[fallthrough]];
      case Opcode::AShr:
        if (!is_count) return left | Interval{left.low < 0 ? -1 : 0, 0};
        return {std::min(left.low >> right.low, left.low >> right.high),
                std::max(left.high >> right.low, left.high >> right.high)};
      case Opcode::And:
        if (left.low < 0 && right.low < 0) return all;
        return {0, std::min(left.low < 0 ? all.high : left.high,
                            right.low < 0 ? all.high : right.high)};
      case Opcode::Or:
      case Opcode::Xor: {
        const auto highest = static_cast<uint64_t>(left.high | right.high);
        return are_natural ? Interval{0, static_cast<int64_t>(low_mask(std::bit_width(highest)))}
                           : all;
      }
      case Opcode::UDiv: return left.low >= 0 ? Interval{0, left.high} : all;
      case Opcode::SDiv: return right.low >= 0 ? left | Interval::only(0) : all;
      case Opcode::URem:
      case Opcode::SRem: {
        if (right.low < 0) return left.low >= 0 ? Interval{0, left.high} : all;
        const int64_t most = std::max<int64_t>(right.high - 1, 0);
        return {opcode == Opcode::SRem && left.low < 0 ? -most : 0, most};
      }
      default: return all;
    }
  }

  // Of the operation whose result or overflow bit this extracts, if it is that kind.
  std::optional<Arithmetic> checked_arithmetic(InstId extract) const {
    const Value call = function_.operand(extract, 0);
    const Opcode opcode = checked_operation(function_, call);
    const uint32_t bits = opcode != Opcode::Erased ? bits_of(function_.operand(call, 1)) : 0;
    if (bits < 2) return std::nullopt;
    const Interval left = operand(call.inst(), 1);
    const Interval right = operand(call.inst(), 2);
    if (left.is_empty() || right.is_empty()) return std::nullopt;
    return Arithmetic(opcode, left, right, bits);
  }

  Interval evaluate(InstId id) const {
    const Inst& inst = function_[id];
    switch (inst.opcode) {
      case Opcode::Phi: return evaluate_phi(id);
      case Opcode::Trunc:
      case Opcode::ZExt:
      case Opcode::SExt: return evaluate_cast(id);
      case Opcode::Select: {
        const Value flag = function_.operand(id, 0);
        return given(function_.operand(id, 1), inst.block, flag, true) |
               given(function_.operand(id, 2), inst.block, flag, false);
      }
      case Opcode::ExtractValue: {
        const std::optional<Arithmetic> result = checked_arithmetic(id);
        return result && !result->may_overflow ? result->fitting : Interval::all(bits_of(id));
      }
      default:
        return info(inst.opcode).shape == ir::Shape::IntBinary ? evaluate_binary(id)
                                                               : Interval::all(bits_of(id));
    }
  }

  Value decide(Value flag, BlockId block) const {
    const std::optional<Comparison> test = as_comparison(function_, flag, true);
    if (!test || bits_of(test->left) < 2) return {};
    const std::optional<bool> answer =
        at(test->left, block).decide(test->predicate, at(test->right, block));
    return answer ? function_.module.integer(ir::kI1, *answer ? 1 : 0) : Value();
  }

  void rewrite_checked(InstId extract) {
    const std::optional<Arithmetic> result = checked_arithmetic(extract);
    if (!result || result->may_overflow) return;
    const Value call = function_.operand(extract, 0);
    const TypeId type = function_[extract].type;
    const Inst plain{
        .opcode = checked_operation(function_, call), .flags = ir::kNoSignedWrap, .type = type};
    replacements_.emplace_back(
        extract, type == ir::kI1
                     ? function_.module.zero(type)
                     : function_.insert(extract, plain,
                                        {function_.operand(call, 1), function_.operand(call, 2)}));
  }

  // Replacements wait until the end, as later queries still need the facts about what they replace.
  void rewrite(InstId id) {
    const BlockId block = function_[id].block;
    switch (const Opcode opcode = function_[id].opcode) {
      case Opcode::ICmp:
        if (const Value answer = decide(id, block)) replacements_.emplace_back(id, answer);
        return;
      case Opcode::Select:
        // More may be known here than where the comparison stands.
        if (const Value answer = decide(function_.operand(id, 0), block)) {
          replacements_.emplace_back(id,
                                     function_.operand(id, function_.number(answer) != 0 ? 1 : 2));
        }
        return;
      case Opcode::ExtractValue: return rewrite_checked(id);
      case Opcode::SDiv:
      case Opcode::SRem:
        if (bits_of(id) < 2 || operand(id, 0).low < 0 || operand(id, 1).low < 0) return;
        function_[id].opcode = opcode == Opcode::SDiv ? Opcode::UDiv : Opcode::URem;
        has_divided_ = true;
        return;
      default: return;
    }
  }

  Function& function_;
  const ir::Cfg& cfg_;
  Conditions conditions_;
  SideTable<InstId, Interval> intervals_;
  SideTable<InstId, Follower> followers_;
  std::vector<std::pair<InstId, Value>> replacements_;
  bool has_divided_ = false;
};

}  // namespace

bool apply_ranges(Function& function) {
  if (!has_checks(function)) return false;
  Ranges ranges(function);
  return ranges.solve() && ranges.rewrite();
}

}  // namespace dropforge::opt
