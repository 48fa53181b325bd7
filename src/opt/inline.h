// Inlines callees that are optimised already. Their own calls were weighed when they were, so the
// calls that arrive with them stay.
#pragma once

#include "opt/splice.h"

namespace dropforge::opt {

class Inliner {
 public:
  explicit Inliner(Function& function)
      : function_(function), callee_(function.facts), splicer_(function) {}

  /// Turns an invoke of what cannot unwind into a call.
  void drop_needless_unwinding();

  /// It calls some function that could be inlined.
  bool has_candidates() const;
  /// Of the functions that the last run inlined.
  bool has_indirect_calls() const { return has_indirect_calls_; }
  /// True if it inlined anything.
  bool run();

  /// For the function's Summary. Counting then starts again, for the next function.
  uint32_t take_inlined_depth() { return std::exchange(inlined_depth_, 0); }

 private:
  // inline_cost.cpp
  bool is_worthwhile(InstId call, ir::GlobalId callee, const Summary& summary);
  uint32_t size_given_arguments(InstId call, uint32_t limit);

  // inline.cpp
  const Summary* inlinable_summary(const Inst& call) const;

  Function& function_;
  Function callee_;  ///< Only read: other threads may be reading it too.
  Splicer splicer_;
  bool has_indirect_calls_ = false;
  uint64_t size_ = 0;
  uint64_t size_limit_ = 0;
  uint64_t stack_bytes_ = 0;
  uint32_t inlined_depth_ = 0;
  std::vector<InstId> calls_;
  SideTable<InstId, Value> values_;
  SideTable<BlockId, BlockId> blocks_;
};

/// As far as the attributes of the call and of both functions go, `callee` may be inlined.
bool is_compatible(const Function& caller, const Inst& call, ir::GlobalId callee);

}  // namespace dropforge::opt
