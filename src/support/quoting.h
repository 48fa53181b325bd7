// How names and strings are spelled in IR and machine IR: `plain.name`, or `"any\0Abytes"`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dropforge {

inline constexpr auto kNameCharacters = [] {
  std::array<bool, 256> table{};
  for (const char letter : std::string_view("-$._0123456789")) table[letter] = true;
  for (char letter = 'a'; letter <= 'z'; ++letter) table[letter] = table[letter - 'a' + 'A'] = true;
  return table;
}();

/// May stand in a name that has no quotes.
constexpr bool is_name_character(char letter) {
  return kNameCharacters[static_cast<uint8_t>(letter)];
}
constexpr bool is_digit(char letter) { return static_cast<uint8_t>(letter - '0') < 10; }

/// -1 if `letter` is no hexadecimal digit.
constexpr int hex_digit_value(char letter) {
  if (is_digit(letter)) return letter - '0';
  const int lower = letter | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/// The low `digits` hexadecimal digits of `number`, in upper case.
void append_hex(std::string& out, uint64_t number, unsigned digits);
/// In double quotes, with `\XX` for quotes and unprintable bytes.
void append_quoted(std::string& out, std::string_view bytes);
/// Bare if it can be, else quoted. The caller writes the sigil.
void append_name(std::string& out, std::string_view name);

/// Appends the bytes that `escaped`, the text between two quotes, stands for.
void append_unescaped(std::string& out, std::string_view escaped);
/// Removes a bare or quoted name from the front of `text`. Nothing if no whole name is there.
std::optional<std::string> take_name(std::string_view& text);

}  // namespace dropforge
