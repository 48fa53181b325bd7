// An object as text for the GNU assembler.
#pragma once

#include <string>

#include "object/object.h"

namespace dropforge::object {

/// Prints every symbol's binding, type and visibility, and every section. A section with a listing
/// is printed as that listing, which defines its own labels; any other as data directives, with
/// labels, sizes and relocations in place. Throws Unsupported for a name that the assembler cannot
/// spell.
std::string write_assembly(const Object& object);

/// Appends the symbol as a label or an operand: its name, or `.Lsym...` for a temporary and for
/// a name that needs quotes. A label must start its line.
void append_symbol(std::string& listing, const Object& object, SymbolId symbol);

}  // namespace dropforge::object
