#include "mir/scanner.h"

#include <algorithm>
#include <bit>

#include "support/error.h"
#include "support/quoting.h"

namespace dropforge::mir {
namespace {

constexpr Type kFloatTypes[] = {kF16, kBF16, kF32, kF64, kF80, kF128};

bool is_word_character(char letter) {
  return is_name_character(letter) && letter != '-' && letter != '$';
}

}  // namespace

void Scanner::advance(size_t count) {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r", count), rest_.size()));
  if (is_at(';')) {
    line_size_ -= rest_.size();
    rest_ = {};
  }
}

bool Scanner::next_line() {
  if (!rest_.empty()) expected("the end of the line");
  while (rest_.empty() && !unread_.empty()) {
    rest_ = take_until(unread_, '\n');
    line_size_ = rest_.size();
    ++line_number_;
    advance(0);
  }
  return !rest_.empty();
}

void Scanner::fail(const Position& at, const char* kind, const std::string& message) const {
  throw InvalidInput(place(at), kind, message);
}

void Scanner::expected(std::string_view what) const {
  fail(position(), "SyntaxError", concat("expected ", what));
}

bool Scanner::accept(char mark) {
  if (!is_at(mark)) return false;
  advance(1);
  return true;
}

void Scanner::expect(char mark) {
  if (!accept(mark)) expected(concat('`', mark, '`'));
}

std::string_view Scanner::peek_word() const {
  return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_character)};
}

std::string_view Scanner::word(std::string_view what) {
  const std::string_view found = peek_word();
  if (found.empty()) expected(what);
  advance(found.size());
  return found;
}

bool Scanner::accept(std::string_view keyword) {
  if (keyword.empty() || peek_word() != keyword) return false;
  advance(keyword.size());
  return true;
}

void Scanner::expect(std::string_view keyword) {
  if (!accept(keyword)) expected(concat('`', keyword, '`'));
}

std::optional<uint8_t> Scanner::accept_one_of(std::span<const std::string_view> names) {
  for (size_t index = 0; index < names.size(); ++index) {
    if (accept(names[index])) return static_cast<uint8_t>(index);
  }
  return std::nullopt;
}

std::string_view Scanner::name_after(std::string_view prefix) {
  const std::string_view found = peek_word();
  if (!found.starts_with(prefix) || found == prefix) expected(concat('`', prefix, "NAME`"));
  advance(found.size());
  return found.substr(prefix.size());
}

std::string Scanner::symbol_name() {
  if (!is_at('@')) expected("a symbol");
  std::string_view after = rest_.substr(1);
  std::optional<std::string> name = take_name(after);
  if (!name || name->empty() || name->find('\0') != std::string::npos) expected("a symbol");
  advance(rest_.size() - after.size());
  return std::move(*name);
}

std::string Scanner::quoted_text() {
  std::string_view after = rest_;
  std::optional<std::string> text = is_at('"') ? take_name(after) : std::nullopt;
  if (!text) expected("a text in quotes");
  advance(rest_.size() - after.size());
  return std::move(*text);
}

std::string_view Scanner::numeral() {
  const auto* end = std::ranges::find_if_not(
      rest_, [](char letter) { return is_name_character(letter) || letter == '+'; });
  const std::string_view found(rest_.begin(), end);
  if (found.empty()) expected("a number");
  advance(found.size());
  return found;
}

int64_t Scanner::integer(int64_t lowest, int64_t highest) {
  const Position at = position();
  const std::optional<int64_t> number = parse_number<int64_t>(numeral());
  if (!number || *number < lowest || *number > highest) {
    fail(at, "SyntaxError", concat("expected a number from ", lowest, " to ", highest));
  }
  return *number;
}

uint8_t Scanner::power_of_two(uint32_t highest) {
  const Position at = position();
  const auto number = static_cast<uint32_t>(integer(1, highest));
  if (!std::has_single_bit(number)) fail(at, "SyntaxError", "expected a power of two");
  return static_cast<uint8_t>(std::countr_zero(number));
}

bool Scanner::is_at_type() const {
  const std::string_view found = peek_word();
  const bool is_sized = found.size() > 1 && (is_at('i') || is_at('f')) && is_digit(found[1]);
  return is_sized || found == "bf16" || found == "v256" || is_at('<');
}

Type Scanner::type() {
  if (accept(kV256.text())) return kV256;
  if (!accept('<')) return scalar_type();
  const int64_t lanes = integer(1, Type::kMaxLanes);
  expect("x");
  const Type element = scalar_type();
  expect('>');
  return Type::vector(element, lanes);
}

Type Scanner::scalar_type() {
  if (is_at('i')) {
    const std::optional<uint32_t> bits = parse_number<uint32_t>(peek_word().substr(1));
    if (!bits || *bits == 0) expected("a type");
    const Type integer = Type::integer(*bits);
    word("a type");
    return integer;
  }
  for (const Type known : kFloatTypes) {
    if (accept(known.text())) return known;
  }
  expected("a type");
}

}  // namespace dropforge::mir
