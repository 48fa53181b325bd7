// The base of IRBuilder: its position, and the instructions that make up most of any program.
#pragma once

#include "python/ir/objects.h"

namespace dropforge::python::front {

void add_builder(const nb::module_& module);

}  // namespace dropforge::python::front
