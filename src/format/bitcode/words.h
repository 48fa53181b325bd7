// The IR keeps some operands of attributes and debug info as the text spells them, and bitcode
// keeps them as numbers. This converts both ways.
#pragma once

#include <string>
#include <string_view>

#include "format/bitcode/stream.h"

namespace dropforge::format::bitcode {

struct Vocabulary {
  std::string_view prefix;
  /// Words between spaces, each worth one more than the last, unless a number gives its worth.
  std::string_view entries;
  /// If not empty, the words are flags, and this joins them. Combinations are listed first.
  std::string_view separator{};
};

/// What has no word is spelled as a number.
std::string spell(const Vocabulary& vocabulary, uint64_t number);

/// Takes words and numbers, one or several. Throws Unsupported for an unknown word.
uint64_t number_of(const Vocabulary& vocabulary, std::string_view text);

/// Decimal text and binary convert in quadratic time.
inline constexpr uint64_t kMaxLiteralBits = 4096;

enum class Sign : bool { Unsigned, Signed };

/// An integer of `bits` bits, from words that are each encoded as signed, lowest first.
std::string spell_wide(std::span<const uint64_t> encoded, uint64_t bits, Sign sign);
Words encode_wide(std::string_view decimal, uint64_t bits);

/// A range reads "-4, 8".
std::string take_range(Record& record, uint64_t bits);
void append_range(Words& words, std::string_view text, uint64_t bits);

}  // namespace dropforge::format::bitcode
