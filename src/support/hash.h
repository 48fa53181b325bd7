// Fast hashing for the interning tables. Results never reach the output.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace dropforge {

inline uint64_t hash_mix(uint64_t seed, uint64_t word) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{seed ^ word ^ 0x2545f4914f6cdd1dULL} * 0x9e3779b97f4a7c15ULL;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

template <typename Word>
Word load_unaligned(const void* address) {
  Word word;
  std::memcpy(&word, address, sizeof word);
  return word;
}

inline uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0) {
  const char* data = bytes.data();
  const size_t size = bytes.size();
  uint64_t hash = seed + size * 0x9e3779b97f4a7c15ULL;
  // The last word overlaps the one before it, so no loop runs over single bytes.
  if (size >= 8) {
    for (size_t at = 0; at + 8 < size; at += 8) {
      hash = hash_mix(hash, load_unaligned<uint64_t>(data + at));
    }
    return hash_mix(hash, load_unaligned<uint64_t>(data + size - 8));
  }
  if (size >= 4) {
    const uint64_t first = load_unaligned<uint32_t>(data);
    return hash_mix(hash, first << 32 | load_unaligned<uint32_t>(data + size - 4));
  }
  if (size == 0) return hash;
  const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(data[at])}; };
  return hash_mix(hash, byte(0) << 16 | byte(size / 2) << 8 | byte(size - 1));
}

/// For the short keys of hash tables, where calling memcmp costs more than comparing.
inline bool equal_bytes(std::string_view left, std::string_view right) {
  const size_t size = left.size();
  if (size != right.size()) return false;
  const auto same = [&]<typename Word>(size_t at, Word) {
    return load_unaligned<Word>(left.data() + at) == load_unaligned<Word>(right.data() + at);
  };
  if (size < 4) {
    return size == 0 || (left[0] == right[0] && left[size / 2] == right[size / 2] &&
                         left.back() == right.back());
  }
  if (size < 8) return same(0, uint32_t()) && same(size - 4, uint32_t());
  for (size_t at = 0; at + 8 < size; at += 8) {
    if (!same(at, uint64_t())) return false;
  }
  return same(size - 8, uint64_t());
}

/// The bytes of records that have no padding.
template <typename T>
std::string_view bytes_of(std::span<const T> items) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace dropforge
