// Gives an innermost loop a second version, and a test before it that chooses between the two.
// Each pass returns whether it changed anything, and leaves the versions to be simplified.
#pragma once

#include "opt/cloner.h"
#include "opt/loop_shape.h"

namespace dropforge::opt {

/// Makes a version without the checks that hardly ever fire: for negative indices, for indices out
/// of bounds, and for failures that do not depend on the iteration. The other is marked as cold.
bool speculate_in_loops(Function& function, Cloner& cloner, uint32_t largest_loop);

/// Makes a version for each outcome of one choice that is the same in every iteration.
bool unswitch_loops(Function& function, Cloner& cloner, uint32_t largest_loop);

/// Makes a version for when the strides of a loop's arrays, which are not known until it runs, put
/// their elements side by side.
bool version_for_unit_strides(Function& function, Cloner& cloner, uint32_t largest_loop);

}  // namespace dropforge::opt
