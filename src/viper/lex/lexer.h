// Turns text into tokens, one logical line at a time, so that tokens never leave the cache.
#pragma once

#include <vector>

#include "support/interner.h"
#include "viper/source.h"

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
/// Must be the first use of the table.
void intern_reserved_words(StringTable& names);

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
  Lexer(const SourceFile& file, Span range, StringTable& names, std::vector<Diagnostic>& errors);

  /// Replaces `line` with the next changes of indentation and the tokens up to Newline or End.
  /// A line with a lexical error is reported, and given as one Invalid token.
  void read_line(std::vector<Lexeme>& line);
  /// Reads as if inside brackets, for the fields of an f-string.
  void ignore_layout() { is_field_ = true; }
  /// Appends the meaning of the escape at `at`, and returns what follows it.
  const char* unescape(const char* at, std::string& out);

 private:
  void read_indentation(std::vector<Lexeme>& line);
  void read_token(Lexeme& lexeme);
  void read_word(Lexeme& lexeme);
  Lexeme read_number();
  Lexeme read_string(const char* start);
  Token read_punctuation();
  void match_bracket(const Lexeme& bracket);
  Span span_from(const char* start) const { return {offset(start), offset(at_)}; }
  uint32_t offset(const char* at) const { return file_.base + (at - file_.text.data()); }
  [[noreturn]] void fail(Span span, std::string message, std::string help = {});

  const SourceFile& file_;
  StringTable& names_;
  std::vector<Diagnostic>& errors_;
  const char* at_;
  const char* end_;
  std::vector<uint32_t> indents_{0};
  std::vector<Lexeme> brackets_;
  std::string buffer_;
  bool is_field_ = false;
};

}  // namespace dropforge::viper
