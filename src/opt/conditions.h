// What the branches on the way to a block say about values there.
#pragma once

#include "opt/interval.h"

namespace dropforge::opt {

struct Comparison {
  Predicate predicate;
  Value left;
  Value right;
};

/// What it means for the flag to be `holds`, if it compares scalar integers or pointers.
std::optional<Comparison> as_comparison(const Function& function, Value flag, bool holds);

/// The answer to `asked`, if it follows from `known` alone.
std::optional<bool> implies(const Function& function, const Comparison& known,
                            const Comparison& asked);

class Conditions {
 public:
  explicit Conditions(Function& function) : function_(function) {}

  void start();
  /// Notes what the branch into `block` says, if there is just one.
  void enter(BlockId block);

  /// Calls `visit(predicate, right)` for what holds of `left` in `block`, among the newest facts.
  template <typename Visit>
  void for_each_fact(Value left, BlockId block, int most_tried, Visit visit) const {
    uint32_t at = left.is_local() && newest_.contains(left.inst()) ? newest_[left.inst()] : kNone;
    for (int tried = 0; at != kNone && tried < most_tried; ++tried, at = facts_[at].older) {
      if (dominators_->dominates(facts_[at].block, block))
        visit(facts_[at].predicate, facts_[at].right);
    }
  }

  /// Of scalar integers or pointers, by the branches and by the bits that `left` can have.
  std::optional<bool> decide(Predicate predicate, Value left, Value right, BlockId block) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Fact {
    Predicate predicate;
    Value right;
    BlockId block;
    uint32_t older;
  };

  void assume(Value flag, bool holds, BlockId block, int depth);
  void add(Predicate predicate, Value left, Value right, BlockId block);

  Function& function_;
  const ir::Cfg* cfg_ = nullptr;
  const DominatorTree<BlockId>* dominators_ = nullptr;
  SideTable<InstId, uint32_t> newest_;
  std::vector<Fact> facts_;
};

}  // namespace dropforge::opt
