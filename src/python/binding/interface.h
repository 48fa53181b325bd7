// The native half of dropforge.binding and dropforge.jit. The classes that programs see are thin
// Python ones, which give llvmlite's names, signatures and exceptions to the handles made here.
#pragma once

#include <nanobind/nanobind.h>

namespace dropforge::python {

void init_modules(nanobind::module_& module);
void init_values(nanobind::module_& module);
void init_targets(nanobind::module_& module);
void init_passes(nanobind::module_& module);
void init_engines(nanobind::module_& module);
void init_calls(nanobind::module_& module);

inline void init_binding(nanobind::module_ module) {
  init_modules(module);
  init_values(module);
  init_targets(module);
  init_passes(module);
  init_engines(module);
  init_calls(module);
}

}  // namespace dropforge::python
