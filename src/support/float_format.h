// A double in the bits of another binary floating-point format.
#pragma once

#include <array>
#include <cstdint>

namespace dropforge {

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool stores_leading_bit = false;
};

inline constexpr FloatFormat kHalfFormat{5, 10}, kBFloatFormat{8, 7}, kSingleFormat{8, 23},
    kDoubleFormat{11, 52}, kExtendedFormat{15, 63, true}, kQuadFormat{15, 112};

/// Rounds to nearest, ties to even. The lowest word comes first.
std::array<uint64_t, 2> encode(double number, FloatFormat format);

}  // namespace dropforge
