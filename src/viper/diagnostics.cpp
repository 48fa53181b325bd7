#include "viper/diagnostics.h"

#include <algorithm>

#include "support/text.h"

namespace dropforge::viper {
namespace {

constexpr size_t kMaxShown = 100;
constexpr uint32_t kMaxExcerpt = 160;

std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') out += '\\';
    if (static_cast<uint8_t>(byte) >= ' ') {
      out += byte;
    } else {
      append(out, "\\u00", "01"[byte >> 4], "0123456789abcdef"[byte & 15]);
    }
  }
  return out + '"';
}

std::string json_fields(const Sources& sources, Span span, std::string_view message) {
  const Place begin = sources.place(span.begin);
  const Place end = sources.place(span.end);
  return concat("\"file\":", json_string(begin.file), ",\"line\":", begin.line,
                ",\"column\":", begin.column, ",\"end_line\":", end.line,
                ",\"end_column\":", end.column, ",\"message\":", json_string(message));
}

void append_json(std::string& out, const Sources& sources, const Diagnostic& diagnostic) {
  append(out, "{\"kind\":", json_string(name_of(diagnostic.problem)), ",",
         json_fields(sources, diagnostic.span, diagnostic.message),
         ",\"help\":", json_string(diagnostic.help), ",\"notes\":[");
  for (const Note& note : diagnostic.notes) {
    append(out, out.back() == '[' ? "{" : ",{", json_fields(sources, note.span, note.message), "}");
  }
  out += "]}\n";
}

struct Palette {
  std::string_view accent;
  std::string_view margin;
  std::string_view reset;
};

void append_excerpt(std::string& out, const Sources& sources, Span span, std::string_view kind,
                    std::string_view message, const Palette& palette) {
  const Place place = sources.place(span.begin);
  append(out, place.file, ":", place.line, ":", place.column, ": ", palette.accent, kind, ":",
         palette.reset, " ", message, "\n");
  Span line = sources.line(span.begin);
  if (span.begin - line.begin > kMaxExcerpt) line.begin = span.begin - kMaxExcerpt / 2;
  line.end = std::min(line.end, span.begin + kMaxExcerpt);
  std::string number = concat(place.line);
  number.insert(0, 4 - std::min<size_t>(4, number.size()), ' ');
  append(out, palette.margin, number, " | ", palette.reset, sources.text(line), "\n",
         palette.margin, std::string(number.size(), ' '), " | ", palette.reset);
  for (const char byte : sources.text({line.begin, span.begin})) {
    if ((byte & 0xC0) != 0x80) out += byte == '\t' ? '\t' : ' ';
  }
  const uint32_t width = count_characters(sources.text({span.begin, std::min(span.end, line.end)}));
  append(out, palette.accent, std::string(std::max(width, 1U), '^'), palette.reset, "\n");
}

}  // namespace

std::string_view name_of(Problem problem) {
  constexpr std::string_view kNames[] = {"SyntaxError",   "NameError",   "TypeError", "ImportError",
                                         "LifetimeError", "Unsupported", "Warning"};
  return kNames[static_cast<size_t>(problem)];
}

bool has_errors(const std::vector<Diagnostic>& diagnostics) {
  return std::ranges::any_of(
      diagnostics, [](const Diagnostic& each) { return each.problem != Problem::Warning; });
}

std::string render(const Sources& sources, std::vector<Diagnostic> diagnostics,
                   DiagnosticStyle style) {
  std::ranges::stable_sort(diagnostics, {}, [](const Diagnostic& each) { return each.span.begin; });
  const auto repeats = std::ranges::unique(diagnostics, [](const auto& left, const auto& right) {
    return left.span.begin == right.span.begin && left.message == right.message;
  });
  diagnostics.erase(repeats.begin(), repeats.end());
  const auto palette = [&](std::string_view accent) {
    return style == DiagnosticStyle::Colour ? Palette{accent, "\33[34m", "\33[0m"} : Palette{};
  };
  std::string out;
  size_t shown = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (style == DiagnosticStyle::Json) {
      append_json(out, sources, diagnostic);
      continue;
    }
    if (++shown > kMaxShown) return concat(out, "and ", diagnostics.size() - kMaxShown, " more\n");
    append_excerpt(out, sources, diagnostic.span, name_of(diagnostic.problem), diagnostic.message,
                   palette(diagnostic.problem == Problem::Warning ? "\33[1;33m" : "\33[1;31m"));
    if (!diagnostic.help.empty()) append(out, "     = help: ", diagnostic.help, "\n");
    for (const Note& note : diagnostic.notes) {
      append_excerpt(out, sources, note.span, "note", note.message, palette("\33[1;36m"));
    }
  }
  return out;
}

void NearMiss::consider(std::string_view candidate) {
  constexpr size_t kLongest = 48;
  if (candidate.size() >= kLongest || wanted_.size() >= kLongest || candidate == wanted_) return;
  // Edit distance, where case is free and swapping neighbours is one edit.
  uint8_t cost[kLongest][kLongest];
  for (size_t row = 0; row <= wanted_.size(); ++row) {
    for (size_t column = 0; column <= candidate.size(); ++column) {
      if (row == 0 || column == 0) {
        cost[row][column] = row + column;
        continue;
      }
      const int differs = (wanted_[row - 1] | ' ') != (candidate[column - 1] | ' ') ? 1 : 0;
      int best = std::min({cost[row - 1][column] + 1, cost[row][column - 1] + 1,
                           cost[row - 1][column - 1] + differs});
      if (row > 1 && column > 1 && wanted_[row - 1] == candidate[column - 2] &&
          wanted_[row - 2] == candidate[column - 1]) {
        best = std::min(best, cost[row - 2][column - 2] + 1);
      }
      cost[row][column] = best;
    }
  }
  if (cost[wanted_.size()][candidate.size()] < limit_) {
    limit_ = cost[wanted_.size()][candidate.size()];
    best_ = candidate;
  }
}

std::string NearMiss::help() const {
  return best_.empty() ? "" : concat("did you mean '", best_, "'?");
}

}  // namespace dropforge::viper
