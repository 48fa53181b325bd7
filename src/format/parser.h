// Reads LLVM's textual IR. docs/ir.md says what is read, upgraded and refused.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace dropforge::format {

/// How deeply types, constants and inline metadata nodes may nest.
inline constexpr unsigned kMaxNesting = 256;
/// In one set, from which removing duplicates is quadratic.
inline constexpr size_t kMaxAttributes = 1024;

/// `text` needs no terminator or padding, and the module keeps no view of it. `file` names it in
/// errors: InvalidInput (SyntaxError, TypeError) or Unsupported. The result is not yet verified.
ir::Module parse_module(std::string_view text, const std::string& file);

}  // namespace dropforge::format
