#pragma once

#include <span>
#include <vector>

#include "jit/image.h"
#include "jit/link_error.h"
#include "object/object.h"

namespace dropforge::jit {

/// An ifunc: calls to it jump through `slot`, which is to hold what `resolver` returns.
struct IndirectFunction {
  using Resolver = uint64_t (*)(uint64_t capabilities, const void* more);

  Resolver resolver;
  uint64_t* slot;
};

/// Adds the objects to the image, and runs none of their code. On failure, the image's symbols are
/// as they were.
std::vector<IndirectFunction> link_objects(Image& image, std::span<const object::Object> objects);

}  // namespace dropforge::jit
