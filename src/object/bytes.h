#pragma once

#include <cstdint>
#include <vector>

namespace dropforge::object {

/// Appends the low `size` bytes of a number, lowest first.
inline void put(std::vector<uint8_t>& out, uint64_t value, size_t size) {
  for (size_t index = 0; index < size; ++index)
    out.push_back(static_cast<uint8_t>(value >> 8 * index));
}

}  // namespace dropforge::object
