// Modules, functions and variables. What each of them has is a field here; a setting that most
// leave alone, such as `linkage`, is a Python attribute with a default in the class.
#pragma once

#include "python/ir/code.h"

namespace dropforge::python::front {

/// Python may store anything in the fields, or nothing.
struct Module {
  Header header;
  PyObject* name;
  PyObject* context;
  PyObject* scope;
  PyObject* globals;
  PyObject* metadata;  ///< This and the next are null until they are asked for.
  PyObject* named_metadata;

  static inline PyTypeObject* python_class;
  auto references() {
    return std::array{&header.dict, &name, &context, &scope, &globals, &metadata, &named_metadata};
  }
};

struct Global {
  Header header;
  PyObject* parent;
  PyObject* name;
  PyObject* type;        ///< A function's is null until it is asked for.
  PyObject* value_type;  ///< Or a function's type.
  PyObject* address_space;
  // Of a function.
  PyObject* code;
  PyObject* scope;
  PyObject* blocks;
  PyObject* arguments;
  PyObject* result;  ///< Null until it is asked for.

  static inline PyTypeObject* python_class;
  auto references() {
    return std::array{&header.dict, &parent, &name,   &type,      &value_type, &address_space,
                      &code,        &scope,  &blocks, &arguments, &result};
  }
};

/// Null unless `value` is of that class itself.
template <Literal kClass>
Global* stock_global(nb::handle value) {
  const bool is_stock = Py_IS_TYPE(value.ptr(), public_class<kClass>(Global::python_class));
  return is_stock ? &as<Global>(value) : nullptr;
}
inline Module* stock_module(nb::handle object) {
  const bool is_stock = Py_IS_TYPE(object.ptr(), public_class<"Module">(Module::python_class));
  return is_stock ? &as<Module>(object) : nullptr;
}
inline Global* stock_function(nb::handle value) { return stock_global<"Function">(value); }
inline Global* stock_variable(nb::handle value) { return stock_global<"GlobalVariable">(value); }

/// Raises TypeError for any other object.
Global& global_from(nb::handle object);

/// `callee.function_type`.
Ref function_type_of(nb::handle callee);

/// A variable's linkage and initialiser, with the defaults of each filled in.
struct Definition {
  Ref linkage;
  Ref content;  ///< None in a declaration.
};
Definition definition_of(nb::handle variable);

void add_globals(const nb::module_& module);
void install_global_shortcuts();

}  // namespace dropforge::python::front
