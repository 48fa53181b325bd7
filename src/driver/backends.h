#pragma once

#include "aarch64/backend.h"
#include "x86_64/backend.h"

namespace dropforge::driver {

/// The back end for the context's object, for one thread.
inline std::unique_ptr<codegen::Target> make_backend(const codegen::Context& context) {
  return context.object.arch == target::Arch::AArch64 ? aarch64::make_backend(context)
                                                      : x86_64::make_backend(context);
}

}  // namespace dropforge::driver
