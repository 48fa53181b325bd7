#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Finds an interval for each integer, through loops and branches, and removes the tests for
/// negative indices and for overflow, and the signed divisions, that the intervals make needless.
/// Does nothing in a function that has none of those. True if it changed anything.
bool apply_ranges(Function& function);

}  // namespace dropforge::opt
