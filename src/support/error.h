// Out-of-line throws, so that a check costs a hot path one compare and one cold call.
#pragma once

#include <string_view>

#include "dropforge/error.h"
#include "support/text.h"

namespace dropforge {

[[noreturn, gnu::cold]] void internal_error(std::string_view message);

/// Throws without a place; the stage that knows the function adds it.
[[noreturn, gnu::cold]] void unsupported(std::string_view construct);

/// An assertion that stays on in release builds and throws instead of aborting.
inline void expect(bool holds, const char* broken_invariant) {
  if (!holds) [[unlikely]] {
    internal_error(broken_invariant);
  }
}

}  // namespace dropforge
