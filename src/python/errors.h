// The library's exceptions as Python's: dropforge.Error, a RuntimeError as llvmlite's failures are,
// with InvalidInput, Unsupported and InternalError below it.
#pragma once

#include <nanobind/nanobind.h>

#include "dropforge/error.h"

namespace dropforge::python {

/// Makes the classes, and has nanobind translate to them.
void init_errors(nanobind::module_& module);

/// Sets Python's error indicator, for code that nanobind does not wrap.
void set_python_error(const Error& error);

}  // namespace dropforge::python
