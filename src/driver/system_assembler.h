// A module with inline assembly is written out as text, and the system's assembler makes the
// object.
#pragma once

#include <string>

#include "driver/compile.h"
#include "object/object.h"

namespace dropforge::driver {

bool needs_assembler(const Program& program);

/// Throws InvalidInput ("AssemblyError") with the assembler's message, placed in `file`.
object::Object assemble(const std::string& text, const std::string& file, target::Arch arch);

}  // namespace dropforge::driver
