#pragma once

#include <memory>

#include "codegen/target.h"

namespace dropforge::x86_64 {

/// The x86-64 System V back end, for one thread.
std::unique_ptr<codegen::Target> make_backend(const codegen::Context& context);

}  // namespace dropforge::x86_64
