// Everything in an object but its functions: variables, aliases, constructors and destructors.
#pragma once

#include "codegen/sections.h"
#include "codegen/target.h"

namespace dropforge::codegen {

/// Runs after the functions are in the object, because data may hold distances between blocks.
void emit_data(const Context& context, const DataRelocations& relocations, Sections& sections,
               object::Object& object);

}  // namespace dropforge::codegen
