#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// What callers need to know of a function that is optimised and compacted. If it has no landing
/// pad left, it also loses its personality, which could keep it from being inlined.
Summary summarise(Function& function);

}  // namespace dropforge::opt
