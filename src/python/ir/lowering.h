// From Python's module to one that compiles.
//
// The outline (structs, variables, prototypes and metadata) is printed and parsed. Each body is
// copied, and the types, constants and globals that it names are interned.
#pragma once

#include <optional>

#include "ir/module.h"
#include "python/ir/objects.h"

namespace dropforge::python::front {

/// Nothing if the text has to decide: where the module holds raw text, a user's subclass, an
/// instruction with attributes or metadata, or something that the parser would reject.
std::optional<ir::Module> lower(nb::handle module);

}  // namespace dropforge::python::front
