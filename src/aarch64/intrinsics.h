#pragma once

#include "aarch64/neon.h"

namespace dropforge::aarch64 {

/// Appends one of `llvm.aarch64.*`. To use one is to say that the CPU has its instruction.
mir::ListResults lower_intrinsic(mir::Builder& builder, Neon& neon, const mir::ListOperation& call);

}  // namespace dropforge::aarch64
