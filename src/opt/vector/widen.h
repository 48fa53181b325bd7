// One vector loop: a single block that does what the scalar loop does for several iterations.
// Branches become masks.
#pragma once

#include "opt/vector/plan.h"

namespace dropforge::opt {

/// Where a loop has got to.
struct Progress {
  Value iterations;            ///< An i64.
  std::vector<Value> results;  ///< Of each reduction.
};

/// A counter's value after some iterations.
Value insert_counter_value(Function& function, InstId position, const Counter& counter,
                           Value iterations);

struct VectorLoop {
  BlockId before;  ///< These three are empty, and each jumps to the next.
  BlockId body;
  BlockId after;
  uint32_t lanes;
};

/// Runs the iterations from `start` up to `end`, which is a positive multiple of the lanes further.
Progress widen(Function& function, const VectorPlan& plan, const VectorLoop& loop,
               const Progress& start, Value end);

}  // namespace dropforge::opt
