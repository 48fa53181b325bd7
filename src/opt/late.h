// Steps that suit the back end, and would get in the way of inlining and the passes that follow it.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Moves a value that only one arm of a branch needs into that arm.
void sink_values(Function& function);

/// Moves the step of a counter to the end of its loop, so that the old and the new value can share
/// a register. It expects exact use counts, as does the next.
void delay_counter_steps(Function& function);

/// Gives each of two tests its own branch, where the branch on both nearly always goes one way.
void split_rare_branches(Function& function);

/// Gives a call whose result is returned a return of its own, and marks it `tail`, if no callee can
/// need the frame.
void mark_tail_calls(Function& function);

/// For branches that have no likelihood: values are seldom null, zero, negative or equal.
void guess_branches(Function& function);

}  // namespace dropforge::opt
