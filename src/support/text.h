// Joining strings and numbers without iostreams, whose start-up and locale costs we avoid.
#pragma once

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

namespace dropforge {

inline void append_one(std::string& out, std::string_view text) { out += text; }
inline void append_one(std::string& out, char letter) { out += letter; }

template <std::integral Integer>
void append_one(std::string& out, Integer number) {
  char digits[24];
  out.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
}

template <typename... Pieces>
void append(std::string& out, const Pieces&... pieces) {
  (append_one(out, pieces), ...);
}

template <typename... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string out;
  append(out, pieces...);
  return out;
}

/// Removes and returns what precedes the first `separator`, or all of `text` if it has none.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(head.size() == text.size() ? head.size() : head.size() + 1);
  return head;
}

}  // namespace dropforge
