#include "format/literals.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "support/quoting.h"

namespace dropforge::format {
namespace {

bool is_hexadecimal(std::string_view digits) {
  return !digits.empty() &&
         std::ranges::all_of(digits, [](char digit) { return hex_digit_value(digit) >= 0; });
}

uint64_t value_of(std::string_view digits, int base) {
  uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return value;
}

void read_decimal(std::string_view digits, std::span<uint64_t> words) {
  __extension__ using Wide = unsigned __int128;
  constexpr size_t kChunkDigits = 19;
  size_t used = 0;
  while (!digits.empty()) {
    const std::string_view chunk = digits.substr(0, kChunkDigits);
    digits.remove_prefix(chunk.size());
    uint64_t scale = 1;
    for (size_t digit = 0; digit < chunk.size(); ++digit) scale *= 10;
    uint64_t carry = value_of(chunk, 10);
    used = std::min(used + 1, words.size());
    for (uint64_t& word : words.first(used)) {
      const Wide sum = Wide{word} * scale + carry;
      word = static_cast<uint64_t>(sum);
      carry = static_cast<uint64_t>(sum >> 64);
    }
  }
}

void read_hexadecimal(std::string_view digits, std::span<uint64_t> words) {
  for (uint64_t& word : words) {
    const size_t count = std::min<size_t>(16, digits.size());
    word = value_of(digits.substr(digits.size() - count), 16);
    digits.remove_suffix(count);
  }
}

// As in LLVM, the highest bit that `s0x...` sets is its sign.
void extend_highest_bit(std::string_view digits, std::span<uint64_t> words) {
  const size_t first = digits.find_first_not_of('0');
  if (first == std::string_view::npos) return;
  const size_t width = (digits.size() - first - 1) * 4 +
                       std::bit_width(static_cast<unsigned>(hex_digit_value(digits[first])));
  for (size_t index = width / 64; index < words.size(); ++index) {
    words[index] |= ~low_mask(index == width / 64 ? width % 64 : 0);
  }
}

// For a decimal number beyond a double's range: whether it is too large rather than too small.
bool overflows(std::string_view text) {
  const size_t mark = std::min(text.find_first_of("eE"), text.size());
  std::string_view written = text.substr(std::min(mark + 1, text.size()));
  if (written.starts_with('+')) written.remove_prefix(1);
  int32_t exponent = 0;
  if (std::from_chars(written.data(), written.data() + written.size(), exponent).ec ==
      std::errc::result_out_of_range) {
    return !written.starts_with('-');
  }
  const auto point = static_cast<int64_t>(text.find('.'));
  return exponent + point > static_cast<int64_t>(text.find_first_of("123456789"));
}

std::optional<FloatLiteral> decimal_float(std::string_view text) {
  const uint64_t sign = text.starts_with('-') ? uint64_t{1} << 63 : 0;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const size_t point = text.find_first_not_of("0123456789");
  if (point == 0 || point == std::string_view::npos || text[point] != '.') return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (end != text.data() + text.size()) return std::nullopt;
  if (error != std::errc()) number = overflows(text) ? std::numeric_limits<double>::infinity() : 0;
  return FloatLiteral{ir::kDouble, {sign | std::bit_cast<uint64_t>(number)}};
}

}  // namespace

std::optional<std::vector<uint64_t>> integer_literal(std::string_view text, uint32_t bits) {
  std::vector<uint64_t> words(divide_up(bits, 64));
  if (text.starts_with("u0x") || text.starts_with("s0x")) {
    const std::string_view digits = text.substr(3);
    if (!is_hexadecimal(digits)) return std::nullopt;
    read_hexadecimal(digits, words);
    if (text[0] == 's') extend_highest_bit(digits, words);
    return words;
  }
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  read_decimal(text, words);
  if (is_negative) negate_words(words);
  return words;
}

std::optional<FloatLiteral> float_literal(std::string_view text) {
  if (!text.starts_with("0x")) return decimal_float(text);
  std::string_view digits = text.substr(2);
  constexpr ir::TypeId kFormats[] = {ir::kHalf, ir::kBFloat, ir::kX86Fp80, ir::kFp128,
                                     ir::kPpcFp128};
  const size_t format =
      digits.empty() ? std::string_view::npos : std::string_view("HRKLM").find(digits[0]);
  FloatLiteral literal{ir::kDouble};
  if (format != std::string_view::npos) {
    literal.type = kFormats[format];
    digits.remove_prefix(1);
  }
  if (!is_hexadecimal(digits)) return std::nullopt;

  // The wide formats are two groups of digits: x86_fp80 has the high word first, the others the
  // low.
  size_t last_word = 0;
  if (literal.type == ir::kX86Fp80) {
    literal.words[1] = value_of(digits.substr(0, 4), 16);
    digits.remove_prefix(std::min<size_t>(4, digits.size()));
  } else if (literal.type == ir::kFp128 || literal.type == ir::kPpcFp128) {
    last_word = 1;
    if (digits.size() >= 16) {
      literal.words[0] = value_of(digits.substr(0, 16), 16);
      digits.remove_prefix(16);
    }
  }
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  const bool is_short = literal.type == ir::kHalf || literal.type == ir::kBFloat;
  if (digits.size() > (is_short ? 4 : 16)) return std::nullopt;
  literal.words[last_word] = value_of(digits, 16);
  return literal;
}

std::optional<uint64_t> narrow_exactly(uint64_t bits, ir::TypeId type) {
  constexpr int kDoubleFraction = 52, kDoubleBias = 1023;
  const int exponent_bits = type == ir::kHalf ? 5 : 8;
  const int fraction_bits = type == ir::kHalf ? 10 : type == ir::kBFloat ? 7 : 23;
  const int bias = (1 << (exponent_bits - 1)) - 1;

  const uint64_t sign = (bits >> 63) << (exponent_bits + fraction_bits);
  if (bits << 1 == 0) return sign;
  uint64_t fraction = bits & low_mask(kDoubleFraction);
  int exponent = static_cast<int>(bits >> kDoubleFraction & 0x7ff) - kDoubleBias;
  int dropped = kDoubleFraction - fraction_bits;
  if (exponent == kDoubleBias + 1) {  // An infinity or a NaN.
    exponent = bias + 1;
  } else if (exponent > bias || exponent < 1 - bias - fraction_bits) {
    return std::nullopt;
  } else if (exponent <= -bias) {  // Subnormal in the narrow format.
    fraction |= uint64_t{1} << kDoubleFraction;
    dropped += 1 - bias - exponent;
    exponent = -bias;
  }
  if ((fraction & low_mask(dropped)) != 0) return std::nullopt;
  return sign | static_cast<uint64_t>(exponent + bias) << fraction_bits | fraction >> dropped;
}

}  // namespace dropforge::format
