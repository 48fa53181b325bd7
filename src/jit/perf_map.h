// The file in which `perf` looks up the names of generated functions.
#pragma once

#include "object/elf_writer.h"

namespace dropforge::jit {

/// DROPFORGE_PERF_MAP is set, to anything but 0.
bool wants_perf_map();

/// Adds the object's functions to /tmp/perf-PID.map. Nothing depends on it, so failure is ignored.
void add_to_perf_map(const object::Object& object, const object::Addresses& addresses);

}  // namespace dropforge::jit
