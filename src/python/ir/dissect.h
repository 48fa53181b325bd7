// The first half of `ir.parse`: a parsed module as plain tuples, from which _parser.py builds.
#pragma once

#include "python/ir/objects.h"

namespace dropforge::python::front {

void add_dissection(const nb::module_& module);

}  // namespace dropforge::python::front
