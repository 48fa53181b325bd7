#include "support/error.h"

#include <utility>

namespace dropforge {
namespace {

std::string describe(const Place& place, const std::string& kind, const std::string& message) {
  std::string text = place.file;
  if (place.line != 0) {
    text += concat(text.empty() ? "" : ":", place.line);
    if (place.column != 0) text += concat(":", place.column);
  }
  return concat(text, text.empty() ? "" : ": ", kind, ": ", message);
}

}  // namespace

Error::Error(Place place, std::string kind, std::string message)
    : std::runtime_error(describe(place, kind, message)),
      place_(std::move(place)),
      kind_(std::move(kind)),
      message_(std::move(message)) {}

InvalidInput::InvalidInput(Place place, std::string kind, std::string message)
    : Error(std::move(place), std::move(kind), std::move(message)) {}

Unsupported::Unsupported(Place place, const std::string& construct)
    : Error(std::move(place), "Unsupported", construct) {}

InternalError::InternalError(Place place, std::string message)
    : Error(std::move(place), "InternalError", std::move(message)) {}

void internal_error(std::string_view message) { throw InternalError({}, std::string(message)); }

void unsupported(std::string_view construct) { throw Unsupported({}, std::string(construct)); }

}  // namespace dropforge
