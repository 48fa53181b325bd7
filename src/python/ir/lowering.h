// From Python's module to one that compiles, with no trip through text.
//
// Structs and globals are declared first, so that anything may name them. Then each body is copied,
// and the types, constants and metadata that it names are interned. What Python itself holds as
// text (an attribute, a constant expression) is parsed where it stands.
#pragma once

#include <optional>

#include "ir/module.h"
#include "python/ir/objects.h"

namespace dropforge::python::front {

/// Nothing if the module's whole text has to decide: where it holds what docs/python.md lists, or
/// something that the parser would reject.
std::optional<ir::Module> lower(nb::handle module);

}  // namespace dropforge::python::front
