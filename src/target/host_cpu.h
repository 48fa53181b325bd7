#pragma once

#include <string_view>

namespace dropforge::target {

/// Whether this processor has the feature of that LLVM name, and the kernel lets us use it.
bool host_has_feature(std::string_view name);

}  // namespace dropforge::target
