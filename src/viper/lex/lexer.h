// Turns text into tokens, one logical line at a time, so that tokens never leave the cache.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "support/interner.h"
#include "viper/diagnostics.h"
#include "viper/short_list.h"

namespace dropforge::viper {

// clang-format off
enum class Token : uint8_t {
  // Reserved words, in the order of their ids in the name table.
  And, As, Assert, Async, Await, Break, Class, Const, Continue, Def, Define, Del, Elif, Else,
  Except, False, Finally, For, From, Global, If, Import, In, Is, Lambda, None, Nonlocal, Not, Or,
  Pass, Raise, Return, True, Try, Volatile, While, With, Yield,
  // Operators that have a form with `=`.
  Plus, Minus, Star, Slash, SlashSlash, Percent, StarStar, Ampersand, Bar, Caret, ShiftLeft,
  ShiftRight, At,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  Tilde, Assign, Arrow, Dot, Ellipsis, Comma, Colon, Semicolon, Walrus,
  OpenParen, CloseParen, OpenBracket, CloseBracket, OpenBrace, CloseBrace,
  Update, Name, Integer, Float, String, FormatString, Newline, Indent, Dedent, End, Invalid,
  IsNot, NotIn,
};
// clang-format on

std::string_view spelling(Token token);
/// Bytes beyond ASCII count as letters.
inline constexpr auto kWordLetters = [] {
  std::array<bool, 256> table{};
  for (int code = 0; code < 256; ++code) {
    const int lower = code | ' ';
    table[code] = code >= 128 || code == '_' || (lower >= 'a' && lower <= 'z') ||
                  (code >= '0' && code <= '9');
  }
  return table;
}();
inline bool is_word_letter(char letter) { return kWordLetters[static_cast<uint8_t>(letter)]; }
inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool is_quote(char letter) { return letter == '"' || letter == '\''; }
bool is_utf8(std::string_view text);

/// The table of names and strings. The lexer keeps the short words that it last met beside it, so
/// that most are found without being hashed into the table.
class Names : public StringTable {
 public:
  Names();

 private:
  friend class Lexer;
  struct Word {
    std::array<uint64_t, 2> letters{};  ///< Filled up with zeros.
    uint32_t id = 0;
    Token token = Token::And;
  };
  std::array<Word, 1024> recent_;
};

struct Lexeme {
  Token token = Token::End;
  bool is_raw = false;
  bool is_single_quoted = false;
  Span span;
  /// A StringId's index, a number's bits, Update's operator, or the size of a FormatString's quote.
  uint64_t value = 0;
};

class Lexer {
 public:
  Lexer(const SourceFile& file, Span range, Names& names, std::vector<Diagnostic>& errors);

  /// The next changes of indentation and the tokens up to Newline or End, until the next call.
  /// A line with a lexical error is reported, and given as one Invalid token.
  std::span<Lexeme> read_line();
  /// Passes over the lines that are indented under the one just read, and gives the offset at which
  /// their code ends. Stays put if there are none, or if a bracket or string in them is not closed.
  std::optional<uint32_t> skip_block();
  /// Reads as if inside brackets, for the fields of an f-string.
  void ignore_layout() { is_field_ = true; }
  /// Appends the meaning of the escape at `at`, and returns what follows it.
  const char* unescape(const char* at, std::string& out);

 private:
  Lexeme& add(Token token, Span span = {}) {
    if (count_ == line_.size()) [[unlikely]] {
      grow_line();
    }
    return line_[count_++] = {.token = token, .span = span};
  }
  void grow_line();
  uint32_t skip_indentation();
  const char* skip_line();
  void read_indentation();
  void read_tokens();
  const char* read_word(const char* start, Lexeme& lexeme);
  void read_new_word(Lexeme& lexeme);
  void read_other(Lexeme& lexeme);
  Token read_punctuation();
  void match_bracket(const Lexeme& bracket);

  // literals.cpp
  void read_number(Lexeme& lexeme);
  void read_string(const char* start, Lexeme& lexeme);
  const char* end_of_string(const char* start, const char* quote) const;

  Span span_from(const char* start) const { return {offset(start), offset(at_)}; }
  uint32_t offset(const char* at) const { return file_.base + (at - file_.text.data()); }
  [[noreturn]] void fail(Span span, std::string message, std::string help = {});

  const SourceFile& file_;
  Names& names_;
  std::vector<Diagnostic>& errors_;
  const char* at_;
  const char* end_;
  std::vector<Lexeme> line_;
  size_t count_ = 0;  ///< Of the lexemes in `line_`.
  ShortList<uint32_t, 16> indents_{0};
  ShortList<uint32_t, 16> brackets_;  ///< Where in `line_` the open ones are.
  std::string buffer_;
  bool is_field_ = false;
};

}  // namespace dropforge::viper
