// The test before the loop reads values that the loop itself might never have reached, and that may
// be poison; so it freezes them.
#include "opt/versioning.h"

#include <algorithm>
#include <bit>

#include "opt/conditions.h"
#include "opt/loop_copies.h"
#include "opt/recurrences.h"
#include "opt/trip_count.h"

namespace dropforge::opt {
namespace {

constexpr size_t kMostAssumptions = 32;
// A loop with more choices of index than this has too many versions to make them all.
constexpr size_t kMostChoices = 3;
// An index that steps by less than this, fewer times than that, moves by less than 2^62.
constexpr int64_t kStepLimit = int64_t{1} << 30, kRepeatLimit = int64_t{1} << 32;

struct Assumption {
  Value flag;
  bool holds;
};

class Versioner {
 public:
  Versioner(Function& function, Cloner& cloner, const Loops& loops, const LoopShape& loop)
      : function_(function),
        cloner_(cloner),
        loops_(loops),
        loop_(loop),
        recurrences_(function, loops, loop) {}

  bool speculate(const std::optional<ExitTest>& test) {
    if (test && function_[test->counter.phi].type == ir::kI64) test_ = test;
    std::vector<Assumption> choices;
    for_each_choice([&](InstId id, Value flag) {
      if (assumptions_.size() >= kMostAssumptions) return;
      if (!function_.is(id, Opcode::Select)) return assume_no_failure(id, flag);
      if (!is_invariant(flag)) return assume_not_negative(id, flag);
      if (const size_t side = index_side(id); side != 0 && !find(choices, flag))
        choices.push_back({flag, side == 1});
    });
    if (choices.size() > kMostChoices) std::ranges::for_each(choices, [&](auto it) { assume(it); });
    for_each_instruction([&](InstId id) { assume_not_clamped(id); });
    if (assumptions_.empty() && equals_.empty()) return false;

    if (signs_) require(Predicate::Sge, signs_, number(0));
    if (repeats_) require(Predicate::Ult, repeats_, number(kRepeatLimit));
    split(Likelihood::Likely);
    return true;
  }

  bool unswitch() {
    for_each_choice([&](InstId id, Value flag) {
      if (assumptions_.empty() && is_invariant(flag) &&
          (!function_.is(id, Opcode::Select) || index_side(id) != 0))
        assume({flag, true});
    });
    if (assumptions_.empty()) return false;
    split(Likelihood::Unknown);
    for (const BlockId block : loops_.nodes(loop_.id))
      apply({{{assumptions_[0].flag, false}}}, cloner_.copy_of(block));
    return true;
  }

  bool assume_unit_strides() {
    bool has_calls = false;
    for_each_instruction([&](InstId id) {
      const Inst inst = function_[id];
      has_calls |= inst.opcode == Opcode::Call && !function_.is_speculatable(inst);
      if (!Function::is_access(inst)) return;
      const Value address = function_.address_of(inst);
      const TypeId type = function_.accessed_type(inst);
      if (type.index <= ir::kDouble.index && recurrences_.has(address))
        assume_stride(recurrences_.of(address).step,
                      static_cast<int64_t>(function_.layout.size(type)));
    });
    if (has_calls || equals_.empty()) return false;
    for (const auto& [stride, size] : equals_) require(Predicate::Eq, frozen(stride), size);
    split(Likelihood::Unknown);
    return true;
  }

 private:
  // Only a stride that is given from outside, in bytes or in elements, and not one that the
  // function has computed.
  void assume_stride(Value step, int64_t size) {
    const auto equate = [&](Value value, int64_t wanted) {
      if (equals_.size() < kMostAssumptions &&
          std::ranges::count(equals_, value, &std::pair<Value, Value>::first) == 0)
        equals_.emplace_back(value, number(wanted));
    };
    const Opcode opcode = function_.opcode(step);
    if (opcode == Opcode::Argument || opcode == Opcode::Load || opcode == Opcode::Phi)
      return equate(step, size);
    if (function_.constant_operand(step, Opcode::Shl) !=
        std::countr_zero(static_cast<uint64_t>(size)))
      return;
    const Value elements = function_.operand(step, 0);
    const bool is_extended = function_.is(elements, Opcode::SExt);
    if (!function_.is(is_extended ? function_.operand(elements, 0) : elements, Opcode::Argument))
      return;
    equate(step, size);
    equate(elements, 1);
  }

  static const Assumption* find(std::span<const Assumption> assumptions, Value flag) {
    const auto found = std::ranges::find(assumptions, flag, &Assumption::flag);
    return found != assumptions.end() ? &*found : nullptr;
  }
  bool is_invariant(Value value) const {
    return opt::is_invariant(function_, loops_, loop_.id, value);
  }
  bool is_choice(InstId id) const {
    return function_.is(id, Opcode::Select) || function_.is(id, Opcode::CondBr);
  }
  Value number(int64_t number) const { return function_.module.integer(ir::kI64, number); }
  InstId way_in() const { return function_.terminator(loop_.preheader); }
  Value frozen(Value value) {
    return function_.number(value)
               ? value
               : function_.insert(way_in(), Opcode::Freeze, function_.type_of(value), {value});
  }

  template <typename Visit>
  void for_each_instruction(Visit visit) {
    for (const BlockId block : loops_.nodes(loop_.id)) {
      for (const InstId id : function_.body->insts(block)) visit(id);
    }
  }

  template <typename Visit>
  void for_each_choice(Visit visit) {
    for_each_instruction([&](InstId id) {
      const Value flag = is_choice(id) ? function_.operand(id, 0) : Value();
      if (flag.is_local() && function_.type_of(flag) == ir::kI1) visit(id, flag);
    });
  }

  // The operand of a select that steps with the loop, or zero.
  size_t index_side(InstId select) const {
    return recurrences_.has(function_.operand(select, 1))   ? 1
           : recurrences_.has(function_.operand(select, 2)) ? 2
                                                            : 0;
  }

  void require(Value flag) {
    guard_ = guard_ ? function_.insert(way_in(), Opcode::And, ir::kI1, {guard_, flag}) : flag;
  }
  void require(Predicate predicate, Value left, Value right) {
    require(function_.insert_compare(way_in(), predicate, left, right));
  }

  // The flag is the same in every iteration.
  void assume(const Assumption& assumption) {
    if (find(assumptions_, assumption.flag) != nullptr) return;
    assumptions_.push_back(assumption);
    require(assumption.holds ? Predicate::Ne : Predicate::Eq, frozen(assumption.flag),
            function_.module.zero(ir::kI1));
  }

  // Requires the index to be at least zero at both ends, and so to run straight between them.
  // Returns those ends.
  std::array<Value, 2> require_not_negative(Value index) {
    if (!repeats_) repeats_ = frozen(insert_repeat_count(function_, loop_, *test_));
    const Recurrence recurrence = recurrences_.of(index);
    const Value first = frozen(recurrence.start);
    const Value step = frozen(recurrence.step);
    require(Predicate::Ult, recurrences_.insert(Opcode::Add, step, number(kStepLimit)),
            number(2 * kStepLimit));
    const Value last =
        recurrences_.insert(Opcode::Add, first, recurrences_.insert(Opcode::Mul, step, repeats_));
    const Value both = recurrences_.insert(Opcode::Or, first, last);
    signs_ = signs_ ? recurrences_.insert(Opcode::Or, signs_, both) : both;
    return {first, last};
  }

  // Assumes the comparison, if it is of an index with a bound.
  bool assume_in_bounds(Value flag, bool holds) {
    if (const Assumption* earlier = find(assumptions_, flag)) return earlier->holds == holds;
    std::optional<Comparison> wanted = as_comparison(function_, flag, holds);
    if (!test_ || !wanted || is_equality(wanted->predicate)) return false;
    if (is_invariant(wanted->left))
      *wanted = {swapped(wanted->predicate), wanted->right, wanted->left};
    if (function_.type_of(wanted->left) != ir::kI64 || !recurrences_.has(wanted->left) ||
        !is_invariant(wanted->right))
      return false;
    const std::array<Value, 2> ends = require_not_negative(wanted->left);
    if (wanted->predicate != Predicate::Sge || wanted->right != number(0)) {
      const Value bound = frozen(wanted->right);
      for (const Value end : ends) require(wanted->predicate, end, bound);
    }
    assumptions_.push_back({flag, holds});
    return true;
  }

  // index < 0 ? index + length : index
  void assume_not_negative(InstId select, Value flag) {
    const Value index = function_.operand(select, 2);
    if (function_.constant_operand(flag, Opcode::ICmp) == 0 &&
        function_[flag.inst()].predicate() == Predicate::Slt &&
        function_.operand(flag, 0) == index && assume_in_bounds(flag, false))
      recurrences_.equate(select, index);
  }

  // Broadcasting reads element min(index, length - 1).
  void assume_not_clamped(InstId id) {
    if (!test_ || function_.intrinsic(function_[id]) != ir::Intrinsic::UMin ||
        equals_.size() == kMostAssumptions)
      return;
    Value index = function_.operand(id, 1);
    Value bound = function_.operand(id, 2);
    if (is_invariant(index)) std::swap(index, bound);
    if (!recurrences_.has(index) || !is_invariant(bound)) return;
    bound = frozen(bound);
    for (const Value end : require_not_negative(index)) require(Predicate::Ule, end, bound);
    equals_.emplace_back(id, index);
  }

  void assume_no_failure(InstId branch, Value flag) {
    const BlockId block = function_[branch].block;
    const size_t side = exit_side(function_, loops_, loop_.id, block);
    if (side == 0 || (test_ && block == test_->block)) return;
    const Inst& last = function_[branch];
    const bool is_failure =
        static_cast<Likelihood>(last.detail) ==
            (side == 1 ? Likelihood::Unlikely : Likelihood::Likely) ||
        function_.is(function_.terminator(last.words[side].block()), Opcode::Unreachable);
    if (!is_failure) return;
    if (is_invariant(flag)) {
      assume({flag, side == 2});
    } else {
      assume_in_bounds(flag, side == 2);
    }
  }

  // Only the choices change: a flag may have uses after the loop, which both versions reach.
  void apply(std::span<const Assumption> assumptions, BlockId block) {
    for (const InstId id : function_.body->insts(block)) {
      const Assumption* known =
          is_choice(id) ? find(assumptions, function_.operand(id, 0)) : nullptr;
      if (known != nullptr)
        function_[id].words[0] = function_.module.integer(ir::kI1, known->holds ? 1 : 0);
    }
  }

  // The loop itself becomes the version that runs if the guard holds.
  void split(Likelihood likelihood) {
    cloner_.clone(loops_.nodes(loop_.id));
    const BlockId other_header = cloner_.copy_of(loop_.header);
    const BlockId other_latch = cloner_.copy_of(loop_.latch);
    const BlockId preheader = function_.add_block(loop_.header);
    const BlockId other_preheader = function_.add_block(other_header);
    function_.retarget(other_latch, loop_.header, other_header);
    function_.for_each_phi(loop_.header, [&](InstId phi) {
      const Value start = function_.incoming(phi, loop_.preheader);
      const InstId other = cloner_.copy_of(phi).inst();
      function_.add_incoming(other, start, other_preheader);
      function_.add_incoming(other, cloner_.copy_of(function_.incoming(phi, loop_.latch)),
                             other_latch);
      function_.add_incoming(phi, start, preheader);
    });
    function_.set_branch(loop_.preheader, guard_, preheader, other_preheader, likelihood);
    for (const BlockId block : loops_.nodes(loop_.id)) apply(assumptions_, block);
    for (const auto& [old, replacement] : equals_) {
      for_each_instruction([&, old = old, replacement = replacement](InstId id) {
        for (Value& operand : function_.body->operands(id)) {
          if (function_.body->resolve(operand) == old) operand = replacement;
        }
      });
    }
  }

  Function& function_;
  Cloner& cloner_;
  const Loops& loops_;
  LoopShape loop_;
  Recurrences recurrences_;
  std::optional<ExitTest> test_;
  std::vector<Assumption> assumptions_;
  std::vector<std::pair<Value, Value>> equals_;  ///< A value, and what the guard shows it to be.
  Value guard_;
  Value repeats_;
  Value signs_;  ///< Negative if any index is, at either end.
};

template <typename Version>
bool version_loops(Function& function, Cloner& cloner, uint32_t largest_loop, Version version) {
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  const DominatorTree<BlockId>& dominators = function.dominators();
  std::vector<std::pair<LoopShape, std::optional<ExitTest>>> candidates;
  for (const LoopShape& loop : shaped_loops(function)) {
    if (loops[loop.id].is_innermost && !is_cold_loop(function, cfg, loop) &&
        copying_cost(function, cfg, loops.nodes(loop.id), largest_loop))
      candidates.emplace_back(loop, find_exit_test(function, loops, dominators, loop));
  }
  bool has_changed = false;
  for (const auto& [loop, test] : candidates) {
    Versioner versioner(function, cloner, loops, loop);
    has_changed |= version(versioner, test);
  }
  cloner.repair();
  return has_changed;
}

}  // namespace

bool speculate_in_loops(Function& function, Cloner& cloner, uint32_t largest_loop) {
  return version_loops(function, cloner, largest_loop,
                       [](Versioner& loop, const auto& test) { return loop.speculate(test); });
}

bool unswitch_loops(Function& function, Cloner& cloner, uint32_t largest_loop) {
  return version_loops(function, cloner, largest_loop,
                       [](Versioner& loop, const auto&) { return loop.unswitch(); });
}

bool version_for_unit_strides(Function& function, Cloner& cloner, uint32_t largest_loop) {
  return version_loops(function, cloner, largest_loop,
                       [](Versioner& loop, const auto&) { return loop.assume_unit_strides(); });
}

}  // namespace dropforge::opt
