// What the branches on the way to a block say about values there.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

class Conditions {
 public:
  explicit Conditions(Function& function) : function_(function) {}

  void start();
  /// `block` is reached only when the truth value `flag` is `holds`.
  void assume(Value flag, bool holds, BlockId block) { assume(flag, holds, block, 0); }
  void assume_comparison(Predicate predicate, Value left, Value right, BlockId block);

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
  const DominatorTree<BlockId>* dominators_ = nullptr;
  SideTable<InstId, uint32_t> newest_;
  std::vector<Fact> facts_;
};

}  // namespace dropforge::opt
