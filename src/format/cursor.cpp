#include "format/cursor.h"

#include <algorithm>
#include <functional>

namespace dropforge::format {

Cursor::Cursor(std::string_view text, const std::string& file)
    : limit_(text.data()), end_(text.data() + text.size()), text_(text), file_(file) {
  if (text.size() > kMargin) {
    const size_t blank = text.find_last_of(" \t\n", text.size() - kMargin);
    if (blank != std::string_view::npos) limit_ += blank;
  }
  skip_blanks(text.data());
}

// Nearly always a line break and an indentation.
void Cursor::skip_blanks(const char* next) {
  // The processor's own prefetching stops at the end of each page.
  constexpr ptrdiff_t kPrefetchDistance = 1024;
  if (limit_ - next > kPrefetchDistance) [[likely]] {
    __builtin_prefetch(next + kPrefetchDistance);
    if (std::memcmp(next, "\n ", 2) == 0 && next[2] == ' ' && !starts_blank(next[3])) [[likely]] {
      ++line_;
      at_ = next + 3;
      return;
    }
  }
  skip_to_next_line(next);
}

// Often the comment after a label, or one or two bare line breaks.
[[gnu::noinline]] void Cursor::skip_to_next_line(const char* next) {
  while (limit_ - next > kLanes && *next == ' ') {
    const unsigned spaces = first_match(load_unaligned<Bytes>(next) != ' ');
    if (spaces == kLanes) {
      next += kLanes;
      continue;
    }
    next += spaces;
    if (*next == ';') next = find_any<'\n', '\r'>(next, end_);
    break;
  }
  if (limit_ - next > 4 && *next == '\n') [[likely]] {
    const unsigned breaks = next[1] == '\n' ? 2 : 1;
    const char* const token = next + (next[1] == ' ' && next[2] == ' ' ? 3 : breaks);
    if (!starts_blank(*token)) [[likely]] {
      line_ += breaks;
      at_ = token;
      return;
    }
  }
  skip_unusual_blanks(next);
}

[[gnu::noinline]] void Cursor::skip_unusual_blanks(const char* next) {
  for (;;) {
    if (next >= limit_) [[unlikely]] {
      if (tail_.empty()) next = enter_tail(next);
      if (next >= end_) {
        at_ = end_;
        return;
      }
    }
    const char letter = *next;
    if (!starts_blank(letter)) break;
    if (letter == '\n') {
      ++line_;
      ++next;
    } else if (letter == ' ') {
      next += first_match(load_unaligned<Bytes>(next) != ' ');
    } else if (letter == ';') {
      next = find_any<'\n', '\r'>(next, end_);
    } else if (letter == '\t' || letter == '\r') {
      ++next;
    } else if (letter == '/' && next[1] == '*') {
      next = skip_block_comment(next);
    } else {
      break;
    }
  }
  at_ = next;
}

const char* Cursor::skip_block_comment(const char* start) {
  const size_t close = std::string_view(start, end_).find("*/", 2);
  if (close == std::string_view::npos) fail_syntax(start, "this comment never ends");
  line_ += std::count(start, start + close, '\n');
  return start + close + 2;
}

const char* Cursor::enter_tail(const char* next) {
  const size_t size = end_ - next;
  tail_.assign(size + kMargin, '\0');
  std::copy_n(next, size, tail_.data());
  limit_ = end_ = tail_.data() + size;
  return tail_.data();
}

std::optional<size_t> Cursor::accept_one_of(std::span<const std::string_view> words) {
  const std::string_view next = word();
  const auto found = std::ranges::find(words, next);
  if (next.empty() || found == words.end()) return std::nullopt;
  skip(next);
  return found - words.begin();
}

uint64_t Cursor::parse_long_number(uint64_t largest, size_t skipped) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(at_ + skipped, end_, number);
  if (error == std::errc::invalid_argument) fail_expecting("a number");
  if (error != std::errc() || number > largest) {
    fail_syntax(at_, concat("this number is larger than ", largest));
  }
  move_to(end);
  return number;
}

std::string_view Cursor::parse_string(size_t skipped) {
  if (peek(skipped) != '"') fail_expecting("a string");
  const char* const start = at_ + skipped + 1;
  const char* close = find_any<'"', '\\', '\n'>(start, end_);
  std::string_view content(start, close);
  if (close == end_ || *close != '"') {
    close = find_any<'"'>(close, end_);
    if (close == end_) fail_syntax(at_, "this string never ends");
    line_ += std::count(start, close, '\n');
    unescaped_.clear();
    append_unescaped(unescaped_, {start, close});
    content = unescaped_;
  }
  move_to(close + 1);
  return content;
}

Place Cursor::place_of(const char* where) const {
  const bool is_in_tail = !tail_.empty() && std::less_equal<>()(tail_.data(), where) &&
                          std::less_equal<>()(where, end_);
  const size_t offset = is_in_tail ? text_.size() - (end_ - where) : where - text_.data();
  const std::string_view before = text_.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;  // Zero if there is no line break.
  return {file_, static_cast<uint32_t>(std::ranges::count(before, '\n') + 1),
          static_cast<uint32_t>(offset - line_start + 1)};
}

void Cursor::fail_syntax(const char* where, std::string_view message) const {
  throw InvalidInput(place_of(where), "SyntaxError", std::string(message));
}

void Cursor::fail_type(const char* where, std::string_view message) const {
  throw InvalidInput(place_of(where), "TypeError", std::string(message));
}

void Cursor::refuse(const char* where, std::string_view construct) const {
  throw Unsupported(place_of(where), std::string(construct));
}

void Cursor::fail_expecting(std::string_view description) const {
  constexpr size_t kLongestQuote = 40;
  std::string message = concat("expected ", description, ", found ");
  if (at_end()) {
    message += "the end of the file";
  } else if (*at_ < ' ' || *at_ > '~') {
    message += "the byte 0x";
    append_hex(message, static_cast<uint8_t>(*at_), 2);
  } else {
    const bool has_more = is_name_character(*at_) || std::strchr("%@!#", *at_) != nullptr;
    const std::string_view token(at_, has_more ? end_of_word(at_ + 1) : at_ + 1);
    append(message, '\'', token.substr(0, kLongestQuote), '\'');
  }
  fail_syntax(at_, message);
}

void Cursor::require_unspaced(char punctuation) {
  if (!accept(punctuation)) fail_expecting(concat('\'', punctuation, '\''));
}

void Cursor::fail_expecting_token(const char* keyword) const {
  fail_expecting(concat('\'', keyword, '\''));
}

}  // namespace dropforge::format
