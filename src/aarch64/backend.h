#pragma once

#include <memory>

#include "codegen/target.h"

namespace dropforge::aarch64 {

/// The back end for Armv8.0-A and AAPCS64, for one thread.
std::unique_ptr<codegen::Target> make_backend(const codegen::Context& context);

}  // namespace dropforge::aarch64
