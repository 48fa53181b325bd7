// Finds where words, numbers and strings end, many bytes at a step and without a branch per byte.
// Each function may read up to 16 bytes past what it accepts; Cursor makes that safe.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "support/bits.h"
#include "support/hash.h"
#include "support/quoting.h"

namespace dropforge::format {

static_assert(std::endian::native == std::endian::little);

inline constexpr unsigned kLanes = 16;
using Bytes = uint8_t __attribute__((vector_size(kLanes)));
using Matches = decltype(Bytes() == Bytes());

/// The first lane that matched, or kLanes.
inline unsigned first_match(Matches matches) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(kLanes)));
  const unsigned mask = __builtin_ia32_pmovmskb128(reinterpret_cast<Chars>(matches));
  return std::countr_zero(mask | 1U << kLanes);
#else
  const auto halves = std::bit_cast<std::array<uint64_t, 2> >(matches);
  return (halves[0] != 0 ? std::countr_zero(halves[0]) : 64 + std::countr_zero(halves[1])) / 8;
#endif
}

/// The end of the run of name characters at `at`.
[[gnu::always_inline]] inline const char* end_of_word(const char* at) {
  for (;; at += kLanes) {
    const auto bytes = load_unaligned<Bytes>(at);
    const Matches is_letter = (bytes | 0x20) - 'a' <= 'z' - 'a';
    const Matches is_numeric = (bytes - '-' <= '9' - '-') & (bytes != '/');  // Digits, '-' and '.'.
    const unsigned length =
        first_match(~(is_letter | is_numeric | (bytes == '_') | (bytes == '$')));
    if (length != kLanes) [[likely]] {
      return at + length;
    }
  }
}

/// The first of `kStops` from `at` on, or a place at or after `end` if there is none.
template <char... kStops>
[[gnu::always_inline]] inline const char* find_any(const char* at, const char* end) {
  for (; end - at >= kLanes; at += kLanes) {
    const auto bytes = load_unaligned<Bytes>(at);
    const unsigned length = first_match(((bytes == kStops) | ...));
    if (length != kLanes) return at + length;
  }
  while (at < end && ((*at != kStops) && ...)) ++at;
  return at;
}

/// A run of digits, of which only the first eight are seen.
struct Digits {
  uint32_t value;  ///< Meaningless if there are none.
  uint32_t count;
};

inline Digits scan_eight_digits(const char* at) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t digits = load_unaligned<uint64_t>(at) ^ ('0' * kEachByte);
  const uint64_t others = ((digits + 0x76 * kEachByte) | digits) & (0x80 * kEachByte);
  const unsigned count = std::countr_zero(others) / 8;
  // Shifting in leading zeros, then joining neighbours: pairs, fours, all eight.
  digits <<= (64 - 8 * count) & 63;
  digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  return {static_cast<uint32_t>((digits * (uint64_t{10000} << 32 | 1)) >> 32), count};
}

/// Most numbers have at most four digits, and 32-bit constants fit in the instructions.
[[gnu::always_inline]] inline Digits scan_digits(const char* at) {
  uint32_t digits = load_unaligned<uint32_t>(at) ^ 0x30303030;
  const uint32_t others = ((digits + 0x76767676) | digits) & 0x80808080;
  unsigned count = 4;
  if (others != 0) [[likely]] {
    count = std::countr_zero(others) / 8;
    digits <<= (32 - 8 * count) & 31;
  } else if (is_digit(at[4])) {
    return scan_eight_digits(at);
  }
  digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff;
  return {(digits * (100 << 16 | 1)) >> 16, count};
}

/// A hash table of words, built at compile time. A word of up to eight bytes compares as a number.
template <size_t kCount>
class KeywordTable {
 public:
  static constexpr unsigned kAbsent = 255;
  static_assert(kCount < kAbsent);

  /// `word_at(index)` gives each word. Of two equal words, the first is found.
  template <typename WordAt>
  constexpr explicit KeywordTable(WordAt word_at) {
    slots_.fill(kAbsent);
    for (size_t index = 0; index < kCount; ++index) {
      const std::string_view word = word_at(index);
      Entry& entry = entries_[index];
      entry.length = static_cast<uint8_t>(word.size());
      for (size_t at = 0; at < word.size(); ++at) {
        if (at < 8) {
          entry.head |= uint64_t{static_cast<uint8_t>(word[at])} << (8 * at);
        } else {
          entry.rest.at(at - 8) = word[at];
        }
      }
      size_t slot = first_slot(entry.head, word.size());
      while (slots_[slot] != kAbsent) slot = (slot + 1) % kSlots;
      slots_[slot] = static_cast<uint8_t>(index);
    }
  }

  /// The word's index, or kAbsent. Eight bytes must be readable at `word.data()`.
  unsigned find(std::string_view word) const {
    const size_t length = word.size();
    const uint64_t head =
        load_unaligned<uint64_t>(word.data()) & kHeadMasks[length < 8 ? length : 8];
    for (size_t slot = first_slot(head, length);; slot = (slot + 1) % kSlots) {
      const unsigned index = slots_[slot];
      if (index == kAbsent) return kAbsent;
      const Entry& entry = entries_[index];
      if (entry.head == head && entry.length == length &&
          (length <= 8 || std::memcmp(entry.rest.data(), word.data() + 8, length - 8) == 0)) {
        return index;
      }
    }
  }

 private:
  static constexpr size_t kSlots = std::bit_ceil(kCount * 8);
  static constexpr uint64_t kHeadMasks[] = {low_mask(0),  low_mask(8),  low_mask(16),
                                            low_mask(24), low_mask(32), low_mask(40),
                                            low_mask(48), low_mask(56), low_mask(64)};

  // The text is held in place, so the table needs no relocations at start-up.
  struct Entry {
    uint64_t head = 0;
    uint8_t length = 0;
    std::array<char, 31> rest{};
  };

  static constexpr size_t first_slot(uint64_t head, size_t length) {
    return ((head + length) * 0x9e3779b97f4a7c15ULL) >> (64 - std::countr_zero(kSlots));
  }

  std::array<uint8_t, kSlots> slots_{};
  std::array<Entry, kCount> entries_{};
};

template <size_t kCount>
constexpr KeywordTable<kCount> make_keywords(const std::string_view (&words)[kCount]) {
  return KeywordTable<kCount>([&](size_t index) { return words[index]; });
}

template <typename Row, size_t kCount>
constexpr KeywordTable<kCount> make_keywords(const Row (&rows)[kCount],
                                             std::string_view Row::* word) {
  return KeywordTable<kCount>([&](size_t index) { return rows[index].*word; });
}

inline constexpr unsigned kNoKeyword = KeywordTable<1>::kAbsent;

}  // namespace dropforge::format
