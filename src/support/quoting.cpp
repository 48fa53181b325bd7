#include "support/quoting.h"

#include <algorithm>

namespace dropforge {

void append_hex(std::string& out, uint64_t number, unsigned digits) {
  while (digits-- != 0) out += "0123456789ABCDEF"[number >> (digits * 4) & 15];
}

void append_quoted(std::string& out, std::string_view bytes) {
  out += '"';
  for (const char letter : bytes) {
    if (letter == '\\') {
      out += "\\\\";
    } else if (letter >= ' ' && letter <= '~' && letter != '"') {
      out += letter;
    } else {
      out += '\\';
      append_hex(out, static_cast<uint8_t>(letter), 2);
    }
  }
  out += '"';
}

void append_name(std::string& out, std::string_view name) {
  const auto is_plain = [](char letter) { return is_name_character(letter) && letter != '$'; };
  if (!name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_plain)) {
    out += name;
  } else {
    append_quoted(out, name);
  }
}

void append_unescaped(std::string& out, std::string_view escaped) {
  const size_t start = out.size();
  out.resize(start + escaped.size());
  char* next = out.data() + start;
  for (size_t at = 0; at < escaped.size(); ++at) {
    char letter = escaped[at];
    if (letter == '\\' && at + 1 < escaped.size()) {
      const int high = hex_digit_value(escaped[at + 1]);
      const int low = at + 2 < escaped.size() ? hex_digit_value(escaped[at + 2]) : -1;
      if (high >= 0 && low >= 0) {
        letter = static_cast<char>(high << 4 | low);
        at += 2;
      } else if (escaped[at + 1] == '\\') {
        ++at;
      }
    }
    *next++ = letter;
  }
  out.resize(next - out.data());
}

std::optional<std::string> take_name(std::string_view& text) {
  std::string name;
  if (text.starts_with('"')) {
    const size_t close = text.find('"', 1);
    if (close == std::string_view::npos) return std::nullopt;
    append_unescaped(name, text.substr(1, close - 1));
    text.remove_prefix(close + 1);
    return name;
  }
  name.assign(text.begin(), std::ranges::find_if_not(text, is_name_character));
  if (name.empty()) return std::nullopt;
  text.remove_prefix(name.size());
  return name;
}

}  // namespace dropforge
