#pragma once

#include <string>

#include "object/object.h"

namespace dropforge::object {

/// The bytes of a relocatable ELF64 file, marked as needing no executable stack.
std::string write_elf(const Object& object);

}  // namespace dropforge::object
