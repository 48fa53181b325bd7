// What the rest of the extension may ask of dropforge.ir. Every function needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include "ir/module.h"

namespace dropforge::python {

void init_ir(const nanobind::module_& module);

/// Whether `object` is a dropforge.ir.Module.
bool is_ir_module(nanobind::handle object);

/// The program that parsing `str(object)` would give, but for the default names of values. It is
/// unverified and shares nothing with `object`, so it may be compiled without the GIL. Throws
/// nanobind::python_error or dropforge::Error.
ir::Module compilable_module(nanobind::handle object);

}  // namespace dropforge::python
