// Source files. All files share one range of 32-bit offsets, so a span
// needs no file id, and lines are counted only when a message needs one.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "dropforge/error.h"

namespace dropforge::viper {

struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct SourceFile {
  std::string path;
  std::string text;  ///< Without a byte order mark; every line ends in a lone line feed.
  uint32_t base = 0;
  mutable std::vector<uint32_t> line_starts;

  Span span() const { return {base, static_cast<uint32_t>(base + text.size())}; }
};

/// Of UTF-8 text.
uint32_t count_characters(std::string_view text);

class Sources {
 public:
  const SourceFile& add(std::string path, std::string_view text);
  const SourceFile& file_at(uint32_t offset) const;
  std::string_view text(Span span) const;
  /// Columns count characters, from 1.
  Place place(uint32_t offset) const;
  uint32_t line_number(uint32_t offset) const;
  /// The whole line that holds `offset`, without its end.
  Span line(uint32_t offset) const;

 private:
  std::deque<SourceFile> files_;
};

}  // namespace dropforge::viper
