// Bit arithmetic that <bit> lacks.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace dropforge {

/// The low `bits` bits set, for 0 to 64 bits.
constexpr uint64_t low_mask(unsigned bits) {
  return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
}

/// The low `bits` bits of `value` as a signed number, for 1 to 64 bits.
constexpr int64_t sign_extend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr bool fits_signed(int64_t value, unsigned bits) {
  return sign_extend(static_cast<uint64_t>(value), bits) == value;
}

/// `alignment` is a power of two.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// Two's complement of a number held lowest word first.
constexpr void negate_words(std::span<uint64_t> words) {
  bool carries = true;
  for (uint64_t& word : words) {
    word = ~word + (carries ? 1 : 0);
    carries = carries && word == 0;
  }
}

}  // namespace dropforge
