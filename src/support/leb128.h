// DWARF's numbers of variable length.
#pragma once

#include <cstdint>
#include <vector>

namespace dropforge {

inline void append_uleb128(std::vector<uint8_t>& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<uint8_t>(value | 0x80));
  out.push_back(static_cast<uint8_t>(value));
}

inline void append_sleb128(std::vector<uint8_t>& out, int64_t value) {
  for (; value < -0x40 || value >= 0x40; value >>= 7)
    out.push_back(static_cast<uint8_t>(value | 0x80));
  out.push_back(static_cast<uint8_t>(value & 0x7f));
}

}  // namespace dropforge
