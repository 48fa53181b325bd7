// Python's objects as Viper's values, and back. Unlike the IR, Viper's types say whether an integer
// has a sign and what a pointer points to, so both directions are checked against them.
#pragma once

#include <nanobind/nanobind.h>

#include <list>

#include "viper/check/types.h"

namespace dropforge::python {

/// Keeps what the values of one call point to.
class ViperArguments {
 public:
  ViperArguments() = default;
  ViperArguments(const ViperArguments&) = delete;
  ViperArguments& operator=(const ViperArguments&) = delete;
  ~ViperArguments();

  /// Throws a TypeError, OverflowError or ValueError for an object that does not suit the type.
  void write(nanobind::handle object, viper::TypeRef type, std::byte* out);

 private:
  const void* address_for(nanobind::handle object, viper::TypeRef type);

  std::list<Py_buffer> views_;
  std::list<std::string> copies_;
};

/// Whether `write` and `read_viper_value` know the type.
bool crosses_to_python(viper::TypeRef type);
/// A struct, tuple or array becomes a tuple, a `str` a copy, and any other pointer its address.
nanobind::object read_viper_value(const std::byte* value, viper::TypeRef type);

}  // namespace dropforge::python
