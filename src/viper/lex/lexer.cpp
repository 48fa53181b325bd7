#include "viper/lex/lexer.h"

#include <algorithm>
#include <array>
#include <bit>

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

/// Spaces and punctuation that word processors put in, and that would otherwise pass as letters.
bool has_typographic_mark(std::string_view word) {
  return std::ranges::any_of(
      std::array{"\xC2\xA0", "\xE2\x80", "\xE2\x88\x92", "\xE3\x80", "\xEF\xBB\xBF", "\xEF\xBC"},
      [&](const char* mark) { return word.find(mark) != std::string_view::npos; });
}

constexpr uint8_t byte_of(char letter) { return static_cast<uint8_t>(letter); }

/// The tokens of one character, which most punctuation is.
constexpr auto kSingles = [] {
  std::array<Token, 256> table{};
  table.fill(Token::Invalid);
  for (size_t code = kReservedCount; code < static_cast<size_t>(Token::Update); ++code) {
    if (kSpellings[code].size() == 1)
      table[byte_of(kSpellings[code][0])] = static_cast<Token>(code);
  }
  return table;
}();

/// The characters that may continue an operator.
constexpr auto kContinues = [] {
  std::array<bool, 256> table{};
  for (const char letter : std::string_view("=<>*/.")) table[byte_of(letter)] = true;
  return table;
}();

/// What a character adds to the number of open brackets, unless it needs a closer look.
constexpr int8_t kCloserLook = INT8_MAX;
constexpr auto kNesting = [] {
  std::array<int8_t, 256> table{};
  for (const char letter : std::string_view("([{")) table[byte_of(letter)] = 1;
  for (const char letter : std::string_view(")]}")) table[byte_of(letter)] = -1;
  for (const char letter : std::string_view("\n#\\'\"")) table[byte_of(letter)] = kCloserLook;
  return table;
}();

bool is_bracket(Token token) { return token >= Token::OpenParen && token <= Token::CloseBrace; }

bool is_string_prefix(std::string_view word) {
  return word.size() <= 2 && word.find_first_not_of("rRbBfFuU") == std::string_view::npos;
}

constexpr ptrdiff_t kWindow = 16;

/// The size of the word at the start of `kWindow` readable bytes, found without a branch. `letters`
/// gets the word, filled up with zeros.
unsigned measure_word(const char* start, std::array<uint64_t, 2>& letters) {
  static_assert(std::endian::native == std::endian::little);
  using Bytes = uint8_t __attribute__((vector_size(kWindow)));
  const auto bytes = load_unaligned<Bytes>(start);
  const auto is_letter =
      ((bytes | ' ') - 'a' < 26) | (bytes - '0' < 10) | (bytes == '_') | (bytes >= 128);
  using Halves = uint64_t __attribute__((vector_size(kWindow)));
  const auto stops = std::bit_cast<Halves>(~is_letter);
  const uint64_t first = stops[0];
  const uint64_t second = stops[1];
  const uint64_t low = (first - 1) & ~first;
  const auto goes_on = static_cast<uint64_t>(static_cast<int64_t>(low) >> 63);
  const uint64_t high = (second - 1) & ~second & goes_on;
  letters = {load_unaligned<uint64_t>(start) & low, load_unaligned<uint64_t>(start + 8) & high};
  return (std::countr_zero(first) + (std::countr_zero(second) & goes_on)) / 8;
}

}  // namespace

std::string_view spelling(Token token) { return kSpellings[static_cast<size_t>(token)]; }

Names::Names() {
  for (const std::string_view word : std::span(kSpellings, kReservedCount)) intern(word);
}

Lexer::Lexer(const SourceFile& file, Span range, Names& names, std::vector<Diagnostic>& errors)
    : file_(file),
      names_(names),
      errors_(errors),
      at_(file.text.data() + (range.begin - file.base)),
      end_(file.text.data() + (range.end - file.base)) {}

void Lexer::grow_line() { line_.resize(std::max<size_t>(32, line_.size() * 2)); }

void Lexer::fail(Span span, std::string message, std::string help) {
  errors_.push_back({Problem::Syntax, span, std::move(message), std::move(help)});
  throw Abandoned();
}

/// Moves past blank lines and comments, and gives the indentation of the code that follows.
uint32_t Lexer::skip_indentation() {
  constexpr uint64_t kSpaces = 0x2020202020202020;
  const char* at = at_;
  for (int spaces = 8; spaces == 8 && end_ - at > 8; at += spaces)
    spaces = std::countr_zero(load_unaligned<uint64_t>(at) ^ kSpaces) / 8;
  uint32_t width = at - at_;
  for (; at < end_ && byte_of(*at) <= '#'; ++at) {
    if (*at == '#') at = std::find(at, end_, '\n');
    if (*at == ' ') {
      ++width;
    } else if (*at == '\t') {
      width = (width / 8 + 1) * 8;
    } else if (*at == '\n' || *at == '\f') {
      width = 0;
    } else {
      break;
    }
  }
  at_ = at;
  return width;
}

/// Moves past one logical line. Gives the end of its code, or null if it is not closed.
const char* Lexer::skip_line() {
  int open = 0;
  for (const char* at = at_; at != nullptr && at < end_;) {
    for (; kNesting[byte_of(*at)] != kCloserLook; ++at) open += kNesting[byte_of(*at)];
    if (*at == '\\') {
      at += 2;
    } else if (is_quote(*at)) {
      const char* word = at;
      while (word > at_ && is_word_letter(word[-1])) --word;
      at = end_of_string(is_string_prefix({word, at}) ? word : at, at);
    } else {
      const char* next = (*at == '#' ? std::find(at, end_, '\n') : at) + 1;
      if (open <= 0) {
        at_ = next;
        return open == 0 ? at : nullptr;
      }
      at = next;
    }
  }
  return nullptr;
}

std::optional<uint32_t> Lexer::skip_block() {
  const char* start = at_;
  const char* next_line = at_;
  const char* last = nullptr;
  while (skip_indentation() > indents_.back() && (last = skip_line()) != nullptr) next_line = at_;
  at_ = last != nullptr ? next_line : start;
  if (last == nullptr) return {};
  while (last[-1] == ' ') --last;
  return offset(last);
}

void Lexer::read_indentation() {
  const uint32_t width = skip_indentation();
  if (width > indents_.back()) {
    indents_.push_back(width);
    add(Token::Indent, span_from(at_));
  }
  while (width < indents_.back()) {
    if (width > indents_[indents_.size() - 2]) {
      fail(span_from(at_), "this indentation matches no enclosing block");
    }
    indents_.pop_back();
    add(Token::Dedent, span_from(at_));
  }
}

std::span<Lexeme> Lexer::read_line() {
  count_ = 0;
  try {
    if (!is_field_) read_indentation();
    read_tokens();
  } catch (const Abandoned&) {
    const auto is_layout = [](const Lexeme& each) {
      return each.token == Token::Indent || each.token == Token::Dedent;
    };
    count_ = std::ranges::count_if(std::span(line_).first(count_), is_layout);
    brackets_.resize(0);
    at_ = std::find(std::min(at_, end_), end_, '\n');
    add(Token::Invalid, span_from(at_));
    add(Token::Newline, span_from(at_));
  }
  return std::span(line_).first(count_);
}

/// Gives what follows the word.
inline const char* Lexer::read_word(const char* start, Lexeme& lexeme) {
  std::array<uint64_t, 2> letters{};
  const bool has_room = file_.text.data() + file_.text.size() - start >= kWindow;
  const char* end = start + (has_room ? measure_word(start, letters) : 0);
  const bool is_short_word = !is_word_letter(*end) && !is_quote(*end);
  Names::Word& recent = names_.recent_[hash_mix(letters[0], letters[1]) % names_.recent_.size()];
  if (is_short_word && recent.letters[0] == letters[0] && recent.letters[1] == letters[1]) {
    lexeme.token = recent.token;
    lexeme.value = recent.id;
    return end;
  }
  at_ = start;
  read_new_word(lexeme);
  if (is_short_word) recent = {letters, static_cast<uint32_t>(lexeme.value), lexeme.token};
  return at_;
}

// Lexemes are filled in place: copying one that was just written field by field stalls the
// processor. The position is in a local, and in `at_` only for what is out of line.
void Lexer::read_tokens() {
  const char* at = at_;
  while ((at += *at == ' ' ? 1 : 0) < end_) {
    const char* start = at;
    const Token single = kSingles[byte_of(*at)];
    if (is_word_letter(*at) && !is_digit(*at)) {
      Lexeme& lexeme = add(Token::Name);
      at = read_word(start, lexeme);
      lexeme.span = {offset(start), offset(at)};
    } else if (single != Token::Invalid && !kContinues[byte_of(at[1])] &&
               (single != Token::Dot || !is_digit(at[1]))) {
      at_ = ++at;
      const Lexeme& lexeme = add(single, span_from(start));
      if (is_bracket(single)) match_bracket(lexeme);
    } else if (*at == '\n' && brackets_.empty() && !is_field_) {
      at_ = at + 1;
      add(Token::Newline, {offset(at), offset(at)});
      return;
    } else if (*at == '\n' || *at == ' ' || *at == '\t' || *at == '\f') {
      ++at;
    } else if (*at == '#') {
      at = std::find(at, end_, '\n');
    } else if (*at == '\\' && at[1] == '\n') {
      at += 2;
    } else {
      at_ = start;
      read_other(add(Token::Invalid));
      at = at_;
    }
  }
  at_ = end_;
  if (!brackets_.empty()) {
    const Lexeme& open = line_[brackets_.back()];
    fail(open.span, concat("'", spelling(open.token), "' is never closed"));
  }
  add(Token::End, {offset(end_ - 1), offset(end_ - 1)});
}

/// A number, a string without a prefix, or punctuation that may be longer than one character.
void Lexer::read_other(Lexeme& lexeme) {
  const char* start = at_;
  if (is_digit(*at_) || (*at_ == '.' && is_digit(at_[1]))) {
    read_number(lexeme);
  } else if (is_quote(*at_)) {
    read_string(start, lexeme);
  } else {
    lexeme.token = read_punctuation();
    if (lexeme.token <= Token::At && *at_ == '=') {
      ++at_;
      lexeme.value = static_cast<uint64_t>(std::exchange(lexeme.token, Token::Update));
    }
  }
  lexeme.span = span_from(start);
  if (is_bracket(lexeme.token)) match_bracket(lexeme);
}

/// `bracket` is the last lexeme.
void Lexer::match_bracket(const Lexeme& bracket) {
  const int code = static_cast<int>(bracket.token);
  if ((code - static_cast<int>(Token::OpenParen)) % 2 == 0) {
    brackets_.push_back(count_ - 1);
  } else if (brackets_.empty() || static_cast<int>(line_[brackets_.back()].token) != code - 1) {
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
  const Token single = kSingles[byte_of(*at_++)];
  switch (single) {
    case Minus: return then('>') ? Arrow : Minus;
    case Star: return then('*') ? StarStar : Star;
    case Slash: return then('/') ? SlashSlash : Slash;
    case Less: return then('<') ? ShiftLeft : then('=') ? LessEqual : Less;
    case Greater: return then('>') ? ShiftRight : then('=') ? GreaterEqual : Greater;
    case Assign: return then('=') ? Equal : Assign;
    case Dot: return at_[0] == '.' && at_[1] == '.' ? (at_ += 2, Ellipsis) : Dot;
    case Colon: return then('=') ? Walrus : Colon;
    case Invalid: break;
    default: return single;
  }
  const bool is_negation = at_[-1] == '!';
  if (is_negation && then('=')) return NotEqual;
  fail(span_from(at_ - 1), "unexpected character", is_negation ? "negation is spelled 'not'" : "");
}

/// A word that was not met lately, or a string with a prefix.
void Lexer::read_new_word(Lexeme& lexeme) {
  const char* start = at_;
  char high_bits = 0;
  const char* end = start;
  while (is_word_letter(*end)) high_bits |= *end++;
  at_ = end;
  const std::string_view word(start, at_);
  if (is_quote(*at_) && is_string_prefix(word)) return read_string(start, lexeme);
  if ((high_bits & 0x80) != 0 && (!is_utf8(word) || has_typographic_mark(word))) {
    fail(span_from(start), "unexpected character",
         "write plain quotes, dashes and spaces, in UTF-8");
  }
  const uint32_t id = names_.intern(word).index;
  lexeme.token = id < kReservedCount ? static_cast<Token>(id) : Token::Name;
  if (word == "true") lexeme.token = Token::True;
  if (word == "false") lexeme.token = Token::False;
  lexeme.value = id;
}

}  // namespace dropforge::viper
