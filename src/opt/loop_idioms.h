#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Replaces a loop that only fills memory by `memset`, and one that only counts by a formula. It
/// expects use counts, with no use added since, and returns whether it changed anything.
bool replace_loop_idioms(Function& function);

}  // namespace dropforge::opt
