#include "viper/source.h"

#include <algorithm>

namespace dropforge::viper {

uint32_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

const SourceFile& Sources::add(std::string path, std::string_view text) {
  const uint64_t base = files_.empty() ? 0 : files_.back().base + files_.back().text.size() + 1;
  if (base + text.size() >= INT32_MAX) throw Unsupported({path}, "more than 2 GiB of source");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InvalidInput({path, 1, 1}, "SyntaxError", "the file is UTF-16; save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string clean;
  clean.reserve(text.size() + 1);
  while (!text.empty()) {
    const size_t end = std::min(text.find('\r'), text.size());
    clean += text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
    if (!text.empty() && text.front() != '\n') clean += '\n';
  }
  if (!clean.ends_with('\n')) clean += '\n';
  files_.push_back({std::move(path), std::move(clean), static_cast<uint32_t>(base)});
  return files_.back();
}

const SourceFile& Sources::file_at(uint32_t offset) const {
  return *(std::ranges::upper_bound(files_, offset, {}, &SourceFile::base) - 1);
}

std::string_view Sources::text(Span span) const {
  const SourceFile& file = file_at(span.begin);
  const uint32_t size = std::max(span.begin, span.end) - span.begin;
  return std::string_view(file.text).substr(span.begin - file.base, size);
}

uint32_t Sources::line_number(uint32_t offset) const {
  const SourceFile& file = file_at(offset);
  if (file.line_starts.empty()) {
    for (size_t at = 0; at < file.text.size(); at = file.text.find('\n', at) + 1) {
      file.line_starts.push_back(file.base + at);
    }
  }
  return std::ranges::upper_bound(file.line_starts, offset) - file.line_starts.begin();
}

Span Sources::line(uint32_t offset) const {
  const SourceFile& file = file_at(offset);
  const uint32_t number = line_number(offset);
  const uint32_t begin = file.line_starts[number - 1];
  return {begin, static_cast<uint32_t>(file.base + file.text.find('\n', begin - file.base))};
}

Place Sources::place(uint32_t offset) const {
  return {file_at(offset).path, line_number(offset),
          count_characters(text({line(offset).begin, offset})) + 1};
}

}  // namespace dropforge::viper
