// Source files and what is wrong in them. All files share one range of 32-bit offsets, so a span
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
};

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

enum class Problem : uint8_t { Syntax, Name, Type, Import, Lifetime, Unsupported, Warning };

struct Note {
  Span span;
  std::string message;
};

struct Diagnostic {
  Problem problem = Problem::Syntax;
  Span span;
  std::string message;
  std::string help;
  std::vector<Note> notes;
};

/// Unwinds to the enclosing statement, once the reason has been recorded as a Diagnostic.
struct Abandoned {};

enum class DiagnosticStyle : uint8_t { Plain, Colour, Json };

std::string_view name_of(Problem problem);
bool has_errors(const std::vector<Diagnostic>& diagnostics);
/// In source order, without repeats. JSON is one object a line.
std::string render(const Sources& sources, std::vector<Diagnostic> diagnostics,
                   DiagnosticStyle style);

/// Finds the likeliest meaning of a misspelt name.
class NearMiss {
 public:
  explicit NearMiss(std::string_view wanted) : wanted_(wanted), limit_(wanted.size() / 3 + 1) {}
  void consider(std::string_view candidate);
  /// "did you mean ...?", or empty.
  std::string help() const;

 private:
  std::string_view wanted_;
  std::string_view best_;
  size_t limit_;
};

}  // namespace dropforge::viper
