#pragma once

#include <string_view>

#include "ir/module.h"

namespace dropforge::ir {

/// The value that `!llvm.module.flags` gives the name, or null.
const MetadataField* find_module_flag(const Module& module, std::string_view name);

}  // namespace dropforge::ir
