// Passes on loops that run a countable number of times. Each returns whether it changed anything.
// They expect use counts, with no use added since.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Leaves a loop one counter where it has several that move together, or one that only counts its
/// trips beside an index.
bool merge_counters(Function& function);

/// Replaces a loop that only fills memory by `memset`, and one that only counts by a formula.
bool replace_loop_idioms(Function& function);

}  // namespace dropforge::opt
