#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Turns `llvm.expect` into the likelihood of the branch that it decides, and removes it. Run it
/// once stack slots are promoted, so that the way from one to the other can be seen.
void apply_expectations(Function& function);

}  // namespace dropforge::opt
