#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Replaces what grows in step with a counter, and takes a multiplication or several additions to
/// compute from it, by a cheaper form or by a counter of its own. True if it changed anything.
bool reduce_strength(Function& function);

}  // namespace dropforge::opt
