// Which way a branch goes. The back end lays out blocks and allocates registers by it.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Turns calls of `llvm.expect` into the likelihoods of the branches that they decide.
void apply_expectations(Function& function);

/// For branches that have no likelihood: values are seldom null, zero, negative or equal.
void guess_branches(Function& function);

/// Gives each of two tests its own branch, where the branch on both nearly always goes one way. It
/// expects exact use counts.
void split_rare_branches(Function& function);

}  // namespace dropforge::opt
