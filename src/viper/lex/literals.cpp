// Numbers and strings. An f-string is one token here; the parser takes it apart.
#include <algorithm>
#include <bit>
#include <charconv>

#include "viper/lex/lexer.h"

namespace dropforge::viper {
namespace {

void append_utf8(std::string& out, uint32_t code) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr uint8_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLeads[tail] | code >> (6 * tail));
  for (int shift = 6 * (tail - 1); shift >= 0; shift -= 6) {
    out += static_cast<char>(0x80 | (code >> shift & 0x3F));
  }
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

/// One character, or three.
std::string_view quote_at(const char* at) {
  return {at, at[1] == at[0] && at[2] == at[0] ? 3U : 1U};
}

/// Whether the prefix, from `start` to `quote`, has this letter in either case.
bool has_prefix(const char* start, const char* quote, char lower_case) {
  return std::any_of(start, quote, [&](char letter) { return (letter | ' ') == lower_case; });
}

}  // namespace

bool is_utf8(std::string_view text) {
  int owed = 0;
  for (const char byte : text) {
    const int ones = std::countl_one(static_cast<uint8_t>(byte));
    if ((owed > 0) != (ones == 1) || ones > 4) return false;
    owed = ones == 1 ? owed - 1 : std::max(ones - 1, 0);
  }
  return owed == 0;
}

void Lexer::read_number(Lexeme& lexeme) {
  const char* start = at_;
  // Most are a few decimal digits, which need no more than adding up.
  constexpr ptrdiff_t kSafeDigits = 18;
  const char* end = start;
  for (; is_digit(*end) && end - start < kSafeDigits; ++end)
    lexeme.value = lexeme.value * 10 + (*end - '0');
  if (!is_word_letter(*end) && *end != '.' && (*start != '0' || lexeme.value == 0)) {
    lexeme.token = Token::Integer;
    at_ = end;
    return;
  }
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
  lexeme.token = is_float ? Token::Float : Token::Integer;
  lexeme.value = is_float ? std::bit_cast<uint64_t>(real) : bits;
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

/// What follows the closing quote, or null if there is none.
const char* Lexer::end_of_string(const char* start, const char* quote) const {
  const std::string_view closing = quote_at(quote);
  const bool is_format = has_prefix(start, quote, 'f');
  for (const char* at = closing.end(); at < end_ && (*at != '\n' || closing.size() > 1);) {
    if (*at == *quote && std::string_view(at, end_).starts_with(closing))
      return at + closing.size();
    at += *at == '\\' ? 2 : *at == '{' && is_format ? field_length({at, end_}) : 1;
  }
  return nullptr;
}

/// The lexer stands at the quote, and the prefix begins at `start`.
void Lexer::read_string(const char* start, Lexeme& lexeme) {
  const std::string_view quote = quote_at(at_);
  lexeme.token = has_prefix(start, at_, 'f') ? Token::FormatString : Token::String;
  lexeme.is_raw = has_prefix(start, at_, 'r');
  lexeme.is_single_quoted = quote == "'";
  const char* end = end_of_string(start, at_);
  if (end == nullptr) {
    if (quote.size() > 1) at_ = end_;
    fail({offset(start), offset(quote.end())}, "this string is never closed");
  }
  at_ = end;
  if (!is_utf8({start, end})) fail(span_from(start), "this string is not UTF-8");
  if (lexeme.token == Token::FormatString) {
    lexeme.value = quote.size();
    return;
  }
  buffer_.clear();
  const char* last = end - quote.size();
  for (const char* at = quote.end(); at < last;) {
    const char* escape = lexeme.is_raw ? last : std::find(at, last, '\\');
    buffer_.append(at, escape);
    at = escape < last ? unescape(escape, buffer_) : last;
  }
  lexeme.value = names_.intern(buffer_).index;
}

}  // namespace dropforge::viper
