// Reads machine IR's text a line at a time: words, numbers, types and punctuation. Blanks and
// comments are skipped after each of them, so the scanner always stands at a token or a line's end.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dropforge/error.h"
#include "mir/type.h"

namespace dropforge::mir {

class Scanner {
 public:
  struct Position {
    uint32_t line = 0;
    uint32_t column = 0;
    std::string_view rest;  ///< Of the line.
  };

  /// Stands before the first line, whose number is `line`.
  Scanner(std::string_view text, const std::string& file, uint32_t line)
      : unread_(text), file_(&file), line_number_(line - 1) {}

  /// The current line must be used up. Skips empty ones, and returns false at the end of the text.
  bool next_line();
  void skip_line() { advance(rest_.size()); }
  /// The lines after the current one.
  std::string_view unread() const { return unread_; }

  Position position() const {
    return {line_number_, static_cast<uint32_t>(line_size_ - rest_.size() + 1), rest_};
  }
  Place place(const Position& at) const { return {*file_, at.line, at.column}; }
  [[noreturn]] void fail(const Position& at, const char* kind, const std::string& message) const;
  [[noreturn]] void expected(std::string_view what) const;

  bool is_at(char mark) const { return rest_.starts_with(mark); }
  bool accept(char mark);
  void expect(char mark);

  /// Letters, digits, `_` and `.`; empty if there are none.
  std::string_view peek_word() const;
  std::string_view word(std::string_view what);
  bool accept(std::string_view keyword);
  void expect(std::string_view keyword);
  /// The index of the name that stands here.
  std::optional<uint8_t> accept_one_of(std::span<const std::string_view> names);
  /// What follows the prefix of a word such as `bb.loop`.
  std::string_view name_after(std::string_view prefix);
  /// `@name` or `@"name"`.
  std::string symbol_name();
  /// In quotes, with the escapes of IR.
  std::string quoted_text();

  /// The text of an integer or float.
  std::string_view numeral();
  int64_t integer(int64_t lowest, int64_t highest);
  /// Returns its log2.
  uint8_t power_of_two(uint32_t highest);
  bool is_at_type() const;
  Type type();

 private:
  void advance(size_t count);
  Type scalar_type();

  std::string_view unread_;
  std::string_view rest_;
  const std::string* file_;
  uint32_t line_number_;
  size_t line_size_ = 0;
};

/// Nothing unless all of `text` is a number within the range of the type.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace dropforge::mir
