// What is wrong in a program, and how that is shown to a person or an editor.
#pragma once

#include "viper/source.h"

namespace dropforge::viper {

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
