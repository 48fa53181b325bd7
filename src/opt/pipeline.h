#pragma once

#include <optional>

#include "ir/module.h"
#include "opt/refcount_pruning.h"
#include "support/pass_trace.h"
#include "target/cpu.h"
#include "target/data_layout.h"

namespace dropforge::opt {

struct Settings {
  unsigned threads = 1;
  Timings* timings = nullptr;
  const PassTrace* trace = nullptr;
  bool keeps_places = false;  ///< For a line table. Inlining leaves their scopes as they were.
  unsigned level = 2;         ///< At 3, more is inlined and larger loops get several versions.
  target::Arch arch = target::Arch::X86_64;
  target::Features features{};
  bool vectorises = true;
  /// If set, Numba's reference counts are pruned once calls are inlined.
  std::optional<RefcountOptions> refcounts{};
  /// Marks each function as optimised. One that later becomes `linkonce_odr`, as a copy that is
  /// linked into another module does, is then left as it is.
  bool marks_functions = false;
  /// The result may be printed. Arguments keep their names, and inlined code takes the place of its
  /// call, so that scopes stay valid.
  bool is_for_reading = false;
};

/// The module is verified, little-endian and has 64-bit pointers. The result is the same on any
/// number of threads. Debug information in the functions that are optimised is dropped.
RefcountStatistics optimise(ir::Module& module, const target::DataLayout& data_layout,
                            const Settings& settings);

/// The part of the pipeline that keeps to one function and leaves its loops and calls alone. It
/// runs on `only`, or without that on every function. The module is as `optimise` needs it.
void tidy(ir::Module& module, const target::DataLayout& data_layout, ir::GlobalId only,
          const Settings& settings);

}  // namespace dropforge::opt
