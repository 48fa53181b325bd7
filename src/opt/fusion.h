#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Lets two operations of a block share their work: a division and its remainder, a sine and its
/// cosine, and a multiplication and an addition that may be contracted. It expects exact use
/// counts, and returns whether it changed anything.
bool fuse_operations(Function& function);

}  // namespace dropforge::opt
