#pragma once

#include "ir/module.h"
#include "support/timings.h"
#include "target/data_layout.h"

namespace dropforge::opt {

struct Settings {
  unsigned threads = 1;
  Timings* timings = nullptr;
  bool keeps_places = false;  ///< For a line table. Inlining leaves their scopes as they were.
};

/// The module is verified, little-endian and has 64-bit pointers. The result is the same on any
/// number of threads. Debug information in the functions that are optimised is dropped.
void optimise(ir::Module& module, const target::DataLayout& data_layout, const Settings& settings);

/// The part of the pipeline that keeps to one function and leaves its loops and calls alone. It
/// runs on `only`, or without that on every function. The module is as `optimise` needs it.
void tidy(ir::Module& module, const target::DataLayout& data_layout, ir::GlobalId only,
          Timings* timings);

}  // namespace dropforge::opt
