#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Leaves valid IR again, renumbered in reverse postorder with no unused records.
void finish(Function& function);

/// Renumbers a function that stays in the optimiser's form.
void compact(Function& function);

}  // namespace dropforge::opt
