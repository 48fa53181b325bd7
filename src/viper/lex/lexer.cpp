#include "viper/lex/lexer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <utility>

#include "support/text.h"

namespace dropforge::viper {
namespace {

// clang-format off
constexpr std::string_view kSpellings[] = {
    "and", "as", "assert", "async", "await", "break", "class", "const", "continue", "def", "define",
    "del", "elif", "else", "except", "False", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "None", "nonlocal", "not", "or", "pass", "raise", "return", "True", "try",
    "volatile", "while", "with", "yield",
    "+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", "@",
    "==", "!=", "<", "<=", ">", ">=",
    "~", "=", "->", ".", "...", ",", ":", ";", ":=", "(", ")", "[", "]", "{", "}",
    "an assignment", "a name", "a number", "a number", "a string", "an f-string",
    "the end of the line", "an indented block", "the end of the block", "the end of the file", "",
    "is not", "not in"};
// clang-format on
static_assert(std::size(kSpellings) == static_cast<size_t>(Token::NotIn) + 1);

constexpr size_t kReservedCount = static_cast<size_t>(Token::Plus);

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

constexpr auto kWordLetters = [] {
  std::array<bool, 256> table{};
  for (int code = 0; code < 256; ++code) {
    const int lower = code | ' ';
    table[code] = code >= 128 || code == '_' || (lower >= 'a' && lower <= 'z') ||
                  is_digit(static_cast<char>(code));
  }
  return table;
}();
bool is_word_letter(char letter) { return kWordLetters[static_cast<uint8_t>(letter)]; }

void append_utf8(std::string& out, uint32_t code) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr uint8_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLeads[tail] | code >> (6 * tail));
  for (int shift = 6 * (tail - 1); shift >= 0; shift -= 6) {
    out += static_cast<char>(0x80 | (code >> shift & 0x3F));
  }
}

bool is_utf8(std::string_view text) {
  int owed = 0;
  for (const char byte : text) {
    const int ones = std::countl_one(static_cast<uint8_t>(byte));
    if ((owed > 0) != (ones == 1) || ones > 4) return false;
    owed = ones == 1 ? owed - 1 : std::max(ones - 1, 0);
  }
  return owed == 0;
}

/// Spaces and punctuation that word processors put in, and that would otherwise pass as letters.
bool has_typographic_mark(std::string_view word) {
  return std::ranges::any_of(
      std::array{"\xC2\xA0", "\xE2\x80", "\xE2\x88\x92", "\xE3\x80", "\xEF\xBB\xBF", "\xEF\xBC"},
      [&](const char* mark) { return word.find(mark) != std::string_view::npos; });
}

/// How much to skip from a brace in an f-string, so that the field may hold the string's own quote.
size_t field_length(std::string_view text) {
  constexpr size_t kLongestField = 400;
  if (text.starts_with("{{")) return 2;
  text = text.substr(0, kLongestField);
  for (size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '}' || text[at] == ':') return at;
    if (text[at] != '"' && text[at] != '\'') continue;
    at = text.find_first_of(std::string{text[at], '\n'}, at + 1);
    if (at == std::string_view::npos || text[at] == '\n') break;
  }
  return 1;
}

}  // namespace

std::string_view spelling(Token token) { return kSpellings[static_cast<size_t>(token)]; }

void intern_reserved_words(StringTable& names) {
  for (const std::string_view word : std::span(kSpellings, kReservedCount)) names.intern(word);
}

Lexer::Lexer(const SourceFile& file, Span range, StringTable& names,
             std::vector<Diagnostic>& errors)
    : file_(file),
      names_(names),
      errors_(errors),
      at_(file.text.data() + (range.begin - file.base)),
      end_(file.text.data() + (range.end - file.base)) {}

void Lexer::fail(Span span, std::string message, std::string help) {
  errors_.push_back({Problem::Syntax, span, std::move(message), std::move(help)});
  throw Abandoned();
}

void Lexer::read_indentation(std::vector<Lexeme>& line) {
  uint32_t width = 0;
  for (; end_ - at_ > 4 && std::string_view(at_, 4) == "    "; at_ += 4) width += 4;
  for (; at_ < end_; ++at_) {
    if (*at_ == '#') at_ = std::find(at_, end_, '\n');
    if (*at_ == ' ') {
      ++width;
    } else if (*at_ == '\t') {
      width = (width / 8 + 1) * 8;
    } else if (*at_ == '\n' || *at_ == '\f') {
      width = 0;
    } else {
      break;
    }
  }
  if (width > indents_.back()) {
    indents_.push_back(width);
    line.push_back({.token = Token::Indent, .span = span_from(at_)});
  }
  while (width < indents_.back()) {
    if (width > indents_[indents_.size() - 2]) {
      fail(span_from(at_), "this indentation matches no enclosing block");
    }
    indents_.pop_back();
    line.push_back({.token = Token::Dedent, .span = span_from(at_)});
  }
}

void Lexer::read_line(std::vector<Lexeme>& line) {
  line.clear();
  try {
    if (!is_field_) read_indentation(line);
    while (at_ < end_) {
      if (*at_ == ' ' || *at_ == '\t' || *at_ == '\f') {
        ++at_;
      } else if (*at_ == '\n') {
        ++at_;
        if (!brackets_.empty() || is_field_) continue;
        line.push_back({.token = Token::Newline, .span = {offset(at_ - 1), offset(at_ - 1)}});
        return;
      } else if (*at_ == '#') {
        at_ = std::find(at_, end_, '\n');
      } else if (*at_ == '\\' && at_[1] == '\n') {
        at_ += 2;
      } else {
        read_token(line.emplace_back());
      }
    }
    if (!brackets_.empty()) {
      fail(brackets_.back().span,
           concat("'", spelling(brackets_.back().token), "' is never closed"));
    }
    line.push_back({.token = Token::End, .span = {offset(end_ - 1), offset(end_ - 1)}});
  } catch (const Abandoned&) {
    std::erase_if(line, [](const Lexeme& each) {
      return each.token != Token::Indent && each.token != Token::Dedent;
    });
    brackets_.clear();
    at_ = std::find(std::min(at_, end_), end_, '\n');
    line.push_back({.token = Token::Invalid, .span = span_from(at_)});
    line.push_back({.token = Token::Newline, .span = span_from(at_)});
  }
}

// Filled in place: copying a record that was just written field by field stalls the processor.
inline void Lexer::read_token(Lexeme& lexeme) {
  const char* start = at_;
  if (is_digit(*at_) || (*at_ == '.' && is_digit(at_[1]))) {
    lexeme = read_number();
  } else if (is_word_letter(*at_)) {
    read_word(lexeme);
  } else if (*at_ == '"' || *at_ == '\'') {
    lexeme = read_string(start);
  } else {
    lexeme.token = read_punctuation();
    if (lexeme.token <= Token::At && *at_ == '=') {
      ++at_;
      lexeme.value = static_cast<uint64_t>(std::exchange(lexeme.token, Token::Update));
    }
    lexeme.span = span_from(start);
    if (lexeme.token >= Token::OpenParen && lexeme.token <= Token::CloseBrace)
      match_bracket(lexeme);
  }
}

void Lexer::match_bracket(const Lexeme& bracket) {
  const int code = static_cast<int>(bracket.token);
  if ((code - static_cast<int>(Token::OpenParen)) % 2 == 0) {
    brackets_.push_back(bracket);
  } else if (brackets_.empty() || static_cast<int>(brackets_.back().token) != code - 1) {
    fail(bracket.span, concat("'", spelling(bracket.token), "' closes nothing"));
  } else {
    brackets_.pop_back();
  }
}

Token Lexer::read_punctuation() {
  using enum Token;
  const auto then = [&](char next) {
    const bool matches = *at_ == next;
    if (matches) ++at_;
    return matches;
  };
  switch (*at_++) {
    case '+': return Plus;
    case '-': return then('>') ? Arrow : Minus;
    case '*': return then('*') ? StarStar : Star;
    case '/': return then('/') ? SlashSlash : Slash;
    case '%': return Percent;
    case '&': return Ampersand;
    case '|': return Bar;
    case '^': return Caret;
    case '@': return At;
    case '~': return Tilde;
    case '<': return then('<') ? ShiftLeft : then('=') ? LessEqual : Less;
    case '>': return then('>') ? ShiftRight : then('=') ? GreaterEqual : Greater;
    case '=': return then('=') ? Equal : Assign;
    case '.': return at_[0] == '.' && at_[1] == '.' ? (at_ += 2, Ellipsis) : Dot;
    case ',': return Comma;
    case ':': return then('=') ? Walrus : Colon;
    case ';': return Semicolon;
    case '(': return OpenParen;
    case ')': return CloseParen;
    case '[': return OpenBracket;
    case ']': return CloseBracket;
    case '{': return OpenBrace;
    case '}': return CloseBrace;
    case '!':
      if (then('=')) return NotEqual;
      fail(span_from(at_ - 1), "unexpected character", "negation is spelled 'not'");
    default: fail(span_from(at_ - 1), "unexpected character");
  }
}

inline void Lexer::read_word(Lexeme& lexeme) {
  const char* start = at_;
  char high_bits = 0;
  const char* end = start;
  while (is_word_letter(*end)) high_bits |= *end++;
  at_ = end;
  const std::string_view word(start, at_);
  if ((*at_ == '"' || *at_ == '\'') && word.size() <= 2 &&
      word.find_first_not_of("rRbBfFuU") == std::string_view::npos) {
    lexeme = read_string(start);
    return;
  }
  if ((high_bits & 0x80) != 0 && (!is_utf8(word) || has_typographic_mark(word))) {
    fail(span_from(start), "unexpected character",
         "write plain quotes, dashes and spaces, in UTF-8");
  }
  const uint32_t id = names_.intern(word).index;
  lexeme.token = id < kReservedCount ? static_cast<Token>(id) : Token::Name;
  if (word == "true") lexeme.token = Token::True;
  if (word == "false") lexeme.token = Token::False;
  lexeme.span = span_from(start);
  lexeme.value = id;
}

Lexeme Lexer::read_number() {
  const char* start = at_;
  const char marker = *at_ == '0' ? static_cast<char>(at_[1] | ' ') : '\0';
  const int base = marker == 'x' ? 16 : marker == 'o' ? 8 : marker == 'b' ? 2 : 10;
  if (base != 10) at_ += 2;
  bool is_float = false;
  buffer_.clear();
  for (;; ++at_) {
    const bool is_mark = base == 10 && (*at_ | ' ') == 'e';
    if (*at_ == '.' && base == 10 && !is_float) {
      is_float = true;
    } else if (!is_word_letter(*at_)) {
      break;
    }
    if (*at_ != '_') buffer_ += *at_;
    if (is_mark && (at_[1] == '+' || at_[1] == '-')) buffer_ += *++at_;
    is_float |= is_mark;
  }
  const char* last = buffer_.data() + buffer_.size();
  uint64_t bits = 0;
  double real = 0;
  const auto result = is_float ? std::from_chars(buffer_.data(), last, real)
                               : std::from_chars(buffer_.data(), last, bits, base);
  if (result.ec == std::errc::result_out_of_range) {
    fail(span_from(start), "this number does not fit in 64 bits");
  }
  if (result.ec != std::errc() || result.ptr != last) fail(span_from(start), "malformed number");
  if (!is_float && base == 10 && *start == '0' && bits != 0) {
    fail(span_from(start), "malformed number", "octal numbers start with '0o'");
  }
  return {.token = is_float ? Token::Float : Token::Integer,
          .span = span_from(start),
          .value = is_float ? std::bit_cast<uint64_t>(real) : bits};
}

const char* Lexer::unescape(const char* at, std::string& out) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  const char letter = at[1];
  if (letter == '\n') return at + 2;
  if (const size_t index = kLetters.find(letter); index != std::string_view::npos) {
    out += kMeanings[index];
    return at + 2;
  }
  uint32_t code = 0;
  if (letter >= '0' && letter <= '7') {
    at = std::from_chars(at + 1, std::min(at + 4, end_), code, 8).ptr;
    out += static_cast<char>(code);
    return at;
  }
  const int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (digits == 0 && letter != 'N') {
    out += '\\';
    return at + 1;
  }
  const char* next = std::from_chars(at + 2, std::min(at + 2 + digits, end_), code, 16).ptr;
  if (digits == 0 || next != at + 2 + digits || code > 0x10FFFF) {
    fail({offset(at), offset(next)}, "malformed escape");
  }
  if (letter == 'x') {
    out += static_cast<char>(code);
  } else {
    append_utf8(out, code);
  }
  return next;
}

Lexeme Lexer::read_string(const char* start) {
  const std::string_view prefix(start, at_);
  const bool is_format = prefix.find_first_of("fF") != std::string_view::npos;
  const bool is_raw = prefix.find_first_of("rR") != std::string_view::npos;
  const std::string_view quote(at_, at_[1] == at_[0] && at_[2] == at_[0] ? 3 : 1);
  at_ += quote.size();
  buffer_.clear();
  while (at_ >= end_ || !std::string_view(at_, end_).starts_with(quote)) {
    if (is_format && at_ < end_ && *at_ == '{') {
      at_ += field_length({at_, end_});
      continue;
    }
    if (at_ >= end_ || (*at_ == '\n' && quote.size() == 1)) {
      fail({offset(start), offset(quote.end())}, "this string is never closed");
    }
    if (*at_ == '\\' && !is_raw && !is_format) {
      at_ = unescape(at_, buffer_);
      continue;
    }
    if (*at_ == '\\') buffer_ += *at_++;
    buffer_ += *at_++;
  }
  at_ += quote.size();
  if (!is_utf8({start, at_})) fail(span_from(start), "this string is not UTF-8");
  return {.token = is_format ? Token::FormatString : Token::String,
          .is_raw = is_raw,
          .is_single_quoted = quote == "'",
          .span = span_from(start),
          .value = is_format ? quote.size() : names_.intern(buffer_).index};
}

}  // namespace dropforge::viper
