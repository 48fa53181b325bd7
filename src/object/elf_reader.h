#pragma once

#include <string_view>

#include "object/object.h"

namespace dropforge::object {

/// Reads a relocatable ELF64 file for x86-64 or AArch64. Section symbols become temporaries.
/// Throws InvalidInput ("ObjectError") on a damaged file, and Unsupported on what Object lacks.
Object read_elf(std::string_view file);

}  // namespace dropforge::object
