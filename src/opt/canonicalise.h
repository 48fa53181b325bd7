#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Brings a function into the optimiser's form (function.h). It also splits loads and stores of
/// small aggregates, turns expectations into likelihoods, and drops markers and debug information.
void canonicalise(Function& function);

/// Leaves valid IR again, renumbered in reverse postorder with no unused records.
void finish(Function& function);

/// Renumbers a function that stays in the optimiser's form.
void compact(Function& function);

}  // namespace dropforge::opt
