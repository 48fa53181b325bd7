// What loop passes share: the usual shape of a loop, and its counters.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// A loop with one way in, from a block that just jumps there, and one way back.
struct LoopShape {
  LoopId id;
  BlockId header;
  BlockId preheader;
  BlockId latch;
};

/// Gives every loop that it can that shape.
void shape_loops(Function& function);

/// The loops that have it, inner ones first.
std::vector<LoopShape> shaped_loops(Function& function);

inline bool is_invariant(const Function& function, const Loops& loops, LoopId loop, Value value) {
  const BlockId home = function.block_of(value);
  return !home || !loops.contains(loop, home);
}

/// The branch just before it seldom leads there, so it is not worth making larger.
bool is_cold_loop(const Function& function, const ir::Cfg& cfg, const LoopShape& loop);

/// A phi of the header that goes up by the same amount in every iteration.
struct Counter {
  InstId phi;
  InstId next;
  Value start;
  Value step;
};

std::optional<Counter> as_counter(const Function& function, const Loops& loops,
                                  const LoopShape& loop, InstId phi);

}  // namespace dropforge::opt
