// A position in IR text. There are no token objects: the cursor always rests on the first byte of
// the next token, and the parser looks at the bytes.
//
// Scanning checks no bounds, although the text has no terminator. `limit_` is a blank at least
// kMargin bytes before the end, so a word that starts before it also ends before it, with room
// for wide loads. On reaching it the cursor copies the few bytes that are left into a padded
// buffer and carries on there. Only strings and comments can span blanks; they check bounds.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/scan.h"
#include "support/error.h"

namespace dropforge::format {

class Cursor {
 public:
  Cursor(std::string_view text, const std::string& file);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() = default;

  const char* here() const { return at_; }
  /// Zero at the end of the text.
  char peek(size_t ahead = 0) const { return at_[ahead]; }
  bool at_end() const { return at_ == end_; }
  uint32_t line() const { return line_; }

  /// The name characters at the cursor, which stays where it is.
  std::string_view word() const { return {at_, end_of_word(at_)}; }

  /// Moves to the first token at or after `next`.
  [[gnu::always_inline]] void move_to(const char* next) {
    // Branches, unlike arithmetic, let the processor run ahead to the next token.
    if (next < limit_) [[likely]] {
      if (!starts_blank(next[0])) {
        at_ = next;
        return;
      }
      if (next[0] == ' ' && !starts_blank(next[1])) {
        at_ = next + 1;
        return;
      }
    }
    skip_blanks(next);
  }
  [[gnu::always_inline]] void skip(size_t length) { move_to(at_ + length); }
  [[gnu::always_inline]] void skip(std::string_view word) { move_to(word.data() + word.size()); }

  template <size_t kSize>
  [[gnu::always_inline]] bool starts_with(const char (&text)[kSize]) const {
    static_assert(kSize < kMargin);
    return std::memcmp(at_, text, kSize - 1) == 0;
  }
  template <size_t kSize>
  [[gnu::always_inline]] bool is_at(const char (&keyword)[kSize]) const {
    return starts_with(keyword) && !is_name_character(at_[kSize - 1]);
  }

  // `accept` moves past a token if it is there; `require` fails if it is not.

  [[gnu::always_inline]] bool accept(char punctuation) {
    if (*at_ != punctuation) return false;
    skip(1);
    return true;
  }
  template <size_t kSize>
  [[gnu::always_inline]] bool accept(const char (&keyword)[kSize]) {
    if (!is_at(keyword)) return false;
    skip(kSize - 1);
    return true;
  }
  /// Several tokens at once, if they are spaced as LLVM prints them. The last is a space or a sign.
  template <size_t kSize>
  [[gnu::always_inline]] bool accept_phrase(const char (&phrase)[kSize]) {
    if (!starts_with(phrase)) return false;
    skip(kSize - 1);
    return true;
  }
  [[gnu::always_inline]] void require(char punctuation) {
    const char phrase[] = {punctuation, ' ', '\0'};
    if (!accept_phrase(phrase)) require_unspaced(punctuation);
  }
  template <size_t kSize>
  void require(const char (&keyword)[kSize]) {
    if (!accept(keyword)) [[unlikely]] {
      fail_expecting_token(keyword);
    }
  }

  /// The index of the word that was accepted. Empty words never match.
  std::optional<size_t> accept_one_of(std::span<const std::string_view> words);
  /// The first of the enum's values if there is no such word.
  template <typename Enum>
  Enum accept_enum(std::span<const std::string_view> words) {
    return static_cast<Enum>(accept_one_of(words).value_or(0));
  }
  template <typename Enum>
  Enum require_enum(std::span<const std::string_view> words, std::string_view description) {
    const std::optional<size_t> index = accept_one_of(words);
    if (!index) fail_expecting(description);
    return static_cast<Enum>(*index);
  }

  /// A decimal number of at most `largest`, which starts `skipped` bytes ahead.
  [[gnu::always_inline]] uint64_t parse_number(uint64_t largest = UINT64_MAX, size_t skipped = 0) {
    const Digits digits = scan_digits(at_ + skipped);
    if (digits.count - 1 >= 7 || digits.value > largest) [[unlikely]] {
      return parse_long_number(largest, skipped);
    }
    skip(skipped + digits.count);
    return digits.value;
  }
  uint32_t parse_uint32(size_t skipped = 0) {
    return static_cast<uint32_t>(parse_number(UINT32_MAX, skipped));
  }
  /// The bytes of a quoted string that starts `skipped` bytes ahead. Valid until the next string.
  std::string_view parse_string(size_t skipped = 0);

  /// Reads `item, item, ...` and then `close`.
  template <typename ParseItem>
  void parse_list(char close, ParseItem parse_item) {
    if (accept(close)) return;
    do {
      parse_item();
    } while (accept_phrase(", ") || accept(','));
    if (!accept(close)) fail_expecting(concat("',' or '", close, "'"));
  }

  // `where` is a value that `here` once had.
  [[noreturn, gnu::cold]] void fail_syntax(const char* where, std::string_view message) const;
  [[noreturn, gnu::cold]] void fail_type(const char* where, std::string_view message) const;
  [[noreturn, gnu::cold]] void refuse(const char* where, std::string_view construct) const;
  [[noreturn, gnu::cold]] void fail_expecting(std::string_view description) const;

 private:
  static constexpr size_t kMargin = 64;
  static constexpr auto kStartsBlank = [] {
    std::array<bool, 256> table{};
    for (const char blank : std::string_view(" \t\r\n;/")) table[blank] = true;
    return table;
  }();

  static bool starts_blank(char letter) { return kStartsBlank[static_cast<uint8_t>(letter)]; }
  void require_unspaced(char punctuation);
  void skip_blanks(const char* next);
  void skip_to_next_line(const char* next);
  void skip_unusual_blanks(const char* next);
  const char* skip_block_comment(const char* start);
  const char* enter_tail(const char* next);
  uint64_t parse_long_number(uint64_t largest, size_t skipped);
  Place place_of(const char* where) const;

  [[noreturn, gnu::cold]] void fail_expecting_token(const char* keyword) const;

  const char* at_ = nullptr;
  const char* limit_;
  const char* end_;
  uint32_t line_ = 1;
  std::string_view text_;
  const std::string& file_;
  std::string tail_;  ///< The end of `text_` and kMargin zeros, once the cursor is there.
  std::string unescaped_;
};

}  // namespace dropforge::format
