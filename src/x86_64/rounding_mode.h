// The rounding mode, which x86-64 keeps twice: in the x87's control word, and in SSE's MXCSR.
// Modes are numbered as for llvm.get.rounding.
#pragma once

#include "mir/builder.h"

namespace dropforge::x86_64 {

mir::Value read_rounding_mode(mir::Builder& builder, mir::Type type);
void write_rounding_mode(mir::Builder& builder, mir::Value mode);

}  // namespace dropforge::x86_64
