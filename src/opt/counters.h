// Passes on the counters of loops.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Counts in 64 bits where a narrower counter that cannot overflow is extended, as an index is.
/// True if it changed anything.
bool widen_counters(Function& function);

/// Leaves a loop one counter where it has several that move together, or one that only counts its
/// trips beside an index. True if it changed anything.
bool merge_counters(Function& function);

/// Moves the step of a counter to the end of its loop, so that the old and the new value can share
/// a register. It expects exact use counts.
void delay_counter_steps(Function& function);

}  // namespace dropforge::opt
