#pragma once

#include "ir/module.h"
#include "target/cpu.h"

namespace dropforge::ir {

struct FunctionFeatures {
  target::Features usable;  ///< Those that were asked for, with the function's own added.
  target::Features own;     ///< Those of its "target-cpu", if it names one.
};

/// `attributes` are the function's own, and `asked` is what the compile was told.
FunctionFeatures features_of(const Module& module, AttributeSetId attributes, target::Arch arch,
                             const target::Features& asked);

}  // namespace dropforge::ir
