#include "format/bitcode/words.h"

#include <charconv>
#include <optional>

#include "format/literals.h"
#include "ir/printer.h"
#include "support/error.h"
#include "support/quoting.h"

namespace dropforge::format::bitcode {
namespace {

std::optional<uint64_t> parse_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const bool is_hexadecimal = text.starts_with("0x");
  text.remove_prefix(is_hexadecimal ? 2 : is_negative ? 1 : 0);
  uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number, is_hexadecimal ? 16 : 10);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return is_negative ? -number : number;
}

/// Calls `visit(word, number)` for each entry, until it returns true.
template <typename Visit>
bool find_entry(const Vocabulary& vocabulary, Visit visit) {
  uint64_t number = 0;
  for (std::string_view rest = vocabulary.entries; !rest.empty();) {
    const std::string_view word = take_until(rest, ' ');
    if (is_digit(word[0])) {
      number = *parse_number(word);
    } else if (visit(word, number++)) {
      return true;
    }
  }
  return false;
}

uint64_t number_of_word(const Vocabulary& vocabulary, std::string_view text) {
  if (const std::optional<uint64_t> number = parse_number(text)) return *number;
  uint64_t found = 0;
  const auto matches = [&](std::string_view word, uint64_t number) {
    found = number;
    return text.substr(vocabulary.prefix.size()) == word;
  };
  if (!text.starts_with(vocabulary.prefix) || !find_entry(vocabulary, matches))
    unsupported(concat("the word '", text, "' in bitcode"));
  return found;
}

void check_width(uint64_t bits) {
  if (bits == 0 || bits > kMaxLiteralBits)
    unsupported(concat("a range or an enumerator of ", bits, " bits in bitcode"));
}

}  // namespace

std::string spell(const Vocabulary& vocabulary, uint64_t number) {
  std::string text;
  const auto add = [&](const auto&... pieces) {
    append(text, text.empty() ? "" : vocabulary.separator, pieces...);
  };
  const bool are_flags = !vocabulary.separator.empty();
  const bool is_spelled = find_entry(vocabulary, [&](std::string_view word, uint64_t worth) {
    if (worth != number && !(are_flags && worth != 0 && (number & worth) == worth)) return false;
    add(vocabulary.prefix, word);
    number -= worth;
    return number == 0;
  });
  if (!is_spelled) add(number);
  return text;
}

uint64_t number_of(const Vocabulary& vocabulary, std::string_view text) {
  uint64_t number = 0;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" ,|\""));
    if (!word.empty()) number |= number_of_word(vocabulary, word);
    text.remove_prefix(std::max<size_t>(word.size(), 1));
  }
  return number;
}

std::string spell_wide(std::span<const uint64_t> encoded, uint64_t bits, Sign sign) {
  check_width(bits);
  if (bits <= 64) {
    const uint64_t word = encoded.empty() ? 0 : decode_signed(encoded[0]) & low_mask(bits);
    return sign == Sign::Signed ? concat(sign_extend(word, bits)) : concat(word);
  }
  Words words;
  for (const uint64_t word : encoded) words.push_back(decode_signed(word));
  // The printer takes integers as signed, so an unsigned one gets a bit more.
  ir::Module scratch;
  const ir::TypeId type = scratch.types.integer(bits + (sign == Sign::Signed ? 0 : 1));
  return ir::print_operand(scratch, {}, scratch.from_words(type, words));
}

Words encode_wide(std::string_view decimal, uint64_t bits) {
  check_width(bits);
  std::optional<Words> words;
  if (decimal.size() <= kMaxLiteralBits) words = integer_literal(decimal, bits);
  if (!words) unsupported(concat("'", decimal, "' where bitcode needs an integer"));
  words->resize(divide_up(bits, 64));
  if (bits < 64) words->back() = sign_extend(words->back(), bits);
  for (uint64_t& word : *words) word = encode_signed(word);
  return std::move(*words);
}

// Above 64 bits, a word with the length of each bound comes first.
std::string take_range(Record& record, uint64_t bits) {
  const uint64_t lengths = bits > 64 ? record.take() : uint64_t{1} << 32 | 1;
  const std::string lower = spell_wide(record.take(lengths & UINT32_MAX), bits, Sign::Signed);
  return concat(lower, ", ", spell_wide(record.take(lengths >> 32), bits, Sign::Signed));
}

void append_range(Words& words, std::string_view text, uint64_t bits) {
  if (bits > 64) words.push_back(divide_up(bits, 64) << 32 | divide_up(bits, 64));
  const std::string_view lower = take_until(text, ',');
  if (text.starts_with(' ')) text.remove_prefix(1);
  for (const std::string_view bound : {lower, text}) {
    for (const uint64_t word : encode_wide(bound, bits)) words.push_back(word);
  }
}

}  // namespace dropforge::format::bitcode
