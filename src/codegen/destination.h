#pragma once

#include <cstdint>

namespace dropforge::codegen {

/// Where the code will live, which decides how it reaches its globals.
enum class Destination : uint8_t { Object, Executable, SharedLibrary, Memory };

}  // namespace dropforge::codegen
