// Steps that suit the back end, and would get in the way of inlining and the passes that follow it.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Moves a value that only one arm of a branch needs into that arm.
void sink_values(Function& function);

/// Gives a call whose result is returned a return of its own, and marks it `tail`, if no callee can
/// need the frame.
void mark_tail_calls(Function& function);

}  // namespace dropforge::opt
