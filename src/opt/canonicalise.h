#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Brings a function into the optimiser's form (function.h). It also splits loads and stores of
/// small aggregates, turns branch weights into likelihoods, and drops markers and debug
/// information.
void canonicalise(Function& function);

}  // namespace dropforge::opt
