// Which numbers fit in which instructions. `size` is log2 of the operation's bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "support/bits.h"

namespace dropforge::aarch64 {

constexpr bool is_addend(int64_t number) {
  return (number & ~int64_t{0xfff}) == 0 || (number & ~int64_t{0xfff000}) == 0;
}

constexpr bool is_scaled_offset(int64_t offset, unsigned size) {
  return (offset & ~(int64_t{0xfff} << size)) == 0;
}
constexpr bool is_offset(int64_t offset, unsigned size) {
  return is_scaled_offset(offset, size) || fits_signed(offset, 9);
}

constexpr int32_t bit_field(uint32_t lowest, uint32_t width) {
  return static_cast<int32_t>(lowest << 8 | width);
}

constexpr int32_t lane_pair(int32_t to, int32_t from) { return to << 4 | from; }

/// A logical immediate is a rotated run of ones, repeated every 2, 4, ... or 64 bits. This gives
/// its fields N, immr and imms.
constexpr std::optional<int32_t> encode_mask(uint64_t mask, unsigned size) {
  if (size == 2) mask = (mask & UINT32_MAX) * 0x1'0000'0001;
  if (mask == 0 || mask == UINT64_MAX) return std::nullopt;
  // Turn a run to the bottom, with zeros at the top: the two make one period.
  const int rotation = std::countr_zero(mask & (mask + 1)) & 63;
  const uint64_t turned = std::rotr(mask, rotation);
  const int ones = std::countr_one(turned);
  const int period = ones + std::countl_zero(turned);
  if (std::rotr(mask, period) != mask) return std::nullopt;
  return (period & 64) << 6 | (-rotation & (period - 1)) << 6 | ((-period * 2 | (ones - 1)) & 63);
}

/// Zero if the fields stand for no mask.
constexpr uint64_t decode_mask(int32_t fields, unsigned size) {
  const unsigned period = std::bit_floor((fields >> 6 & 64U) | (~fields & 63U));
  if (period < 2 || period > 8U << size) return 0;
  uint64_t mask = low_mask((fields & (period - 1)) + 1);
  for (unsigned filled = period; filled < 64; filled *= 2) mask |= mask << filled;
  return std::rotr(mask, fields >> 6 & 63) & low_mask(8U << size);
}

/// fmov has a sign, three bits of exponent and four of fraction.
constexpr std::optional<int32_t> encode_float(uint64_t bits, unsigned size) {
  const unsigned dropped = size == 2 ? 19 : 48;
  const unsigned high_bits = size == 2 ? 6 : 9;
  const uint64_t high = bits >> (dropped + 6) & low_mask(high_bits);
  if ((bits & low_mask(dropped)) != 0 ||
      (high != low_mask(high_bits - 1) && high != low_mask(high_bits - 1) + 1))
    return std::nullopt;
  return static_cast<int32_t>((bits >> ((8U << size) - 1) & 1) << 7 | (bits >> dropped & 0x7f));
}

}  // namespace dropforge::aarch64
