// Settles what to compile for, from the options, the module and the host.
#pragma once

#include "driver/compile.h"
#include "target/cpu.h"
#include "target/data_layout.h"

namespace dropforge::driver {

struct TargetChoice {
  target::Arch arch;
  target::DataLayout data_layout;
  target::Features features;
};

/// Throws Unsupported for a target that there is no back end for.
TargetChoice choose_target(const ir::Module& module, const Options& options);

/// The options' triple, or else the module's, or else the host's.
target::Triple choose_triple(const ir::Module& module, const Options& options);

/// Whether Dropforge's own back end generates code for it.
bool is_generated(const target::Triple& triple);

}  // namespace dropforge::driver
