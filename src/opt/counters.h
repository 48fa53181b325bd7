// Passes on the counters of loops. Each returns whether it changed anything.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Counts in 64 bits where a narrower counter that cannot overflow is extended, as an index is.
bool widen_counters(Function& function);

/// Replaces what grows in step with a counter, and takes a multiplication or several additions to
/// compute from it, by a cheaper form or by a counter of its own.
bool reduce_strength(Function& function);

}  // namespace dropforge::opt
