// Turns the digits of a number into bits. Nothing here knows about the cursor or the module.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/types.h"

namespace dropforge::format {

/// Converting decimal digits is quadratic, so longer integers must be written as `u0x...`.
inline constexpr size_t kMaxDecimalDigits = 20'000;

/// `12`, `-12`, `u0xC` or `s0xC`, truncated or extended to `bits`, lowest word first.
std::optional<std::vector<uint64_t>> integer_literal(std::string_view text, uint32_t bits);

struct FloatLiteral {
  ir::TypeId type;  ///< kDouble unless a letter follows the `0x`.
  uint64_t words[2] = {};
};

/// `1.5e3`, `0x3FF0000000000000`, or `0x` with H, R, K, L or M for another format.
std::optional<FloatLiteral> float_literal(std::string_view text);

/// A double's bits as half, bfloat or float, if nothing is lost.
std::optional<uint64_t> narrow_exactly(uint64_t bits, ir::TypeId type);

}  // namespace dropforge::format
