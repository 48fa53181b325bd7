// The `llvm.*` functions that Dropforge knows, by the part of the name before the type suffixes.
#pragma once

#include <cstdint>
#include <string_view>

namespace dropforge::ir {

enum class Intrinsic : uint16_t {
  None,     ///< The name does not begin with "llvm.".
  Unknown,  ///< It does, but is not in the table: it parses and prints, and is refused if compiled.
#define INTRINSIC(name, ...) name,
#include "ir/intrinsics.def"
#undef INTRINSIC
};

enum class IntrinsicEffect : uint8_t {
  Pure,    ///< Depends on its operands alone, and never traps.
  Marker,  ///< Tells the compiler something, returns nothing and makes no code.
  Memory,  ///< Reads or writes only through its pointer operands.
  Unknown,
};

struct IntrinsicInfo {
  std::string_view name;  ///< Without "llvm.".
  std::string_view signature;
  IntrinsicEffect effect;
};

const IntrinsicInfo& info(Intrinsic intrinsic);
Intrinsic find_intrinsic(std::string_view function_name);

}  // namespace dropforge::ir
