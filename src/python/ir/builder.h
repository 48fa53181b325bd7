// The base of IRBuilder. builder.cpp has the instructions that programs make most, and
// positions.cpp what moves the builder about.
#pragma once

#include "python/ir/code.h"

namespace dropforge::python::front {

struct Builder {
  Header header;
  PyObject* block;
  PyObject* debug_metadata;
  Py_ssize_t anchor;  ///< An index into the block's instructions.
  bool overrides_insert;

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict, &block, &debug_metadata}; }
};

inline Builder& builder_of(const Call& call) { return as<Builder>(call.self); }

inline Ref current_block(const Builder& builder) {
  require(builder.block != nullptr && builder.block != Py_None, "the builder has no block");
  block_from(builder.block);
  return nb::borrow(builder.block);
}

/// The methods that make instructions.
PyMethodDef* instruction_methods();
/// The typing rules, which the instructions' constructors share.
void add_typing_rules(const nb::module_& module);

void add_builder(const nb::module_& module);
void install_builder_shortcuts();

}  // namespace dropforge::python::front
