// Reads and writes LLVM's bitcode. docs/ir.md says what is read and what is refused.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace dropforge::format {

/// Whether the bytes begin as bitcode does, bare or in its wrapper.
bool is_bitcode(std::string_view bytes);

/// The module keeps no view of `bytes`. `file` names them in errors: InvalidInput ("BitcodeError")
/// or Unsupported. The result is not yet verified.
ir::Module read_bitcode(std::string_view bytes, const std::string& file);

/// The module must be valid. Throws Unsupported for what bitcode has no code for.
std::string write_bitcode(const ir::Module& module);

}  // namespace dropforge::format
