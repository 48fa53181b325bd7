#pragma once

#include <string>

#include "object/object.h"

namespace dropforge::object {

/// Where each section lies in memory; zero if it is not loaded.
using Addresses = SideTable<SectionId, uint64_t>;

/// The bytes of a relocatable ELF64 file, marked as needing no executable stack.
std::string write_elf(const Object& object, const Addresses& addresses = {});

}  // namespace dropforge::object
