// Every failure of the library is one of three exceptions. It never aborts, exits or prints.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace dropforge {

/// Where in the input a failure lies. An empty file or a zero line or column is unknown.
struct Place {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
};

/// `what()` reads `file:line:column: Kind: message`, without the unknown parts of the place.
class Error : public std::runtime_error {
 public:
  const Place& place() const { return place_; }
  const std::string& kind() const { return kind_; }
  const std::string& message() const { return message_; }

 protected:
  Error(Place place, std::string kind, std::string message);

 private:
  Place place_;
  std::string kind_;
  std::string message_;
};

/// The input is wrong. `kind` is SyntaxError, TypeError, VerifyError, LinkError, FileError, ...
class InvalidInput : public Error {
 public:
  InvalidInput(Place place, std::string kind, std::string message);
};

/// The input is valid, but uses a construct that Dropforge does not compile. The message names it.
class Unsupported : public Error {
 public:
  Unsupported(Place place, const std::string& construct);
};

/// A bug in Dropforge.
class InternalError : public Error {
 public:
  InternalError(Place place, std::string message);
};

}  // namespace dropforge
