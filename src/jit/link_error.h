#pragma once

#include <string>
#include <utility>

#include "support/error.h"

namespace dropforge::jit {

[[noreturn, gnu::cold]] inline void link_error(std::string message) {
  throw InvalidInput({}, "LinkError", std::move(message));
}

}  // namespace dropforge::jit
