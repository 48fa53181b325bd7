// When LLVM's tools generate the code instead of Dropforge: on request, and for objects and
// assembly of other targets. Code for the targets that we generate never falls back to them.
#pragma once

#include <string>

#include "driver/compile.h"
#include "llvm_tools/tools.h"

namespace dropforge::driver {

/// Whether the options ask for LLVM, or leave it to DROPFORGE_BACKEND and that does.
bool requests_llvm(const Options& options);

/// Whether `emit_object`, and `emit_text` for assembly, leave this module to LLVM.
bool uses_llvm(const ir::Module& module, const Options& options);

/// Verifies, runs `opt` unless the level is 0, and then `llc`.
std::string compile_with_llvm(const Program& program, const Options& options,
                              llvm_tools::Product product);

/// The bytes of an object file in the target's format, from whichever back end applies.
std::string emit_object(Program program, const Options& options);

}  // namespace dropforge::driver
