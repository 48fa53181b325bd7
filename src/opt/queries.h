// `llvm.is.constant` and `llvm.objectsize` ask what the compiler knows. C headers hide code behind
// them that could not be compiled or linked, so a branch on the answer must go.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

bool declares_queries(const ir::Module& module);

/// Once inlining can tell no more. True if the function had any.
bool answer_queries(Function& function);

}  // namespace dropforge::opt
