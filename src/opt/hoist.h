// Moves what does not change in a loop to before it, and keeps a place in memory that the loop both
// reads and writes in a register until it ends.
#pragma once

#include "opt/alias.h"
#include "opt/loop_shape.h"
#include "opt/ssa.h"

namespace dropforge::opt {

class Hoister {
 public:
  Hoister(Function& function, Aliases& aliases, SsaBuilder& ssa)
      : function_(function), aliases_(aliases), ssa_(ssa) {}

  void run();

 private:
  bool is_invariant(Value value) const {
    return opt::is_invariant(function_, *loops_, loop_.id, value);
  }
  bool survey();
  bool always_runs(InstId id) const;
  bool is_safe_to_load(InstId access, const Location& location) const;
  bool can_hoist(InstId id) const;
  void regroup(InstId id);
  void forget_earlier_choice(InstId select);
  void hoist_reciprocal(InstId division);
  void hoist();
  void keep_in_register(InstId store);
  void dedicate_exits();

  Function& function_;
  Aliases& aliases_;
  SsaBuilder& ssa_;
  const ir::Cfg* cfg_ = nullptr;
  const DominatorTree<BlockId>* dominators_ = nullptr;
  const Loops* loops_ = nullptr;

  LoopShape loop_;
  bool knows_memory_ = false;    ///< The lists below are whole.
  bool may_not_return_ = false;  ///< Something in the loop may.
  std::vector<InstId> writers_;
  std::vector<InstId> accesses_;  ///< Whatever reads or writes.
  std::vector<BlockId> exits_;
  BlockId last_certain_;  ///< It and its dominators run in every iteration that starts.
  std::vector<InstId> members_;
};

}  // namespace dropforge::opt
