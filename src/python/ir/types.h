// Types and constants, which belong to no module. They are interned when a module is compiled.
#pragma once

#include "python/ir/objects.h"

namespace dropforge::python::front {

/// A class names its kind in `_kind`.
enum class Kind : uint8_t {
  Custom,
  Integer,
  Half,
  BFloat,
  Float,
  Double,
  Fp128,
  OpaquePointer,
  TypedPointer,
  Void,
  Label,
  Metadata,
  Function,
  Vector,
  Array,
  LiteralStruct,
  IdentifiedStruct,
};

/// Python may store anything in the fields, or nothing.
struct Type {
  Header header;
  PyObject* element;  ///< Or the pointee, the result, or an identified struct's name.
  PyObject* members;  ///< A struct's fields, a function's parameters.
  PyObject* count;    ///< Or the width, or the address space.
  PyObject* flag;     ///< Packed, or variadic.
  PyObject* pointer;  ///< What `as_pointer()` last gave.
  PyObject* text;     ///< What `str` gave, as of `text_edition`.
  uint64_t text_edition;
  Kind kind;
  bool is_stock;  ///< Not of a user's subclass, so no method is overridden.

  static inline PyTypeObject* python_class;
  auto references() {
    return std::array{&header.dict, &element, &members, &count, &flag, &pointer, &text};
  }
};

struct Constant {
  Header header;
  PyObject* type;
  PyObject* value;

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict, &type, &value}; }
};

void add_types(const nb::module_& module);
void add_constants(const nb::module_& module);
void install_type_shortcuts();
void install_constant_shortcuts();

/// Custom for what is not a type at all.
inline Kind kind_of(nb::handle type) {
  const Type* const record = try_as<Type>(type);
  return record != nullptr ? record->kind : Kind::Custom;
}
/// Custom for a user's subclass too.
inline Kind stock_kind_of(nb::handle type) {
  const Type* const record = try_as<Type>(type);
  return record != nullptr && record->is_stock ? record->kind : Kind::Custom;
}
constexpr bool is_pointer(Kind kind) {
  return kind == Kind::OpaquePointer || kind == Kind::TypedPointer;
}
constexpr bool is_struct(Kind kind) { return kind >= Kind::LiteralStruct; }

/// Its text is made of other types' texts, or could be.
constexpr bool is_composite(Kind kind) {
  return is_pointer(kind) || (kind >= Kind::Function && kind <= Kind::LiteralStruct);
}

inline bool are_equal(nb::handle left, nb::handle right) {
  return left.is(right) || checked(PyObject_RichCompareBool(left.ptr(), right.ptr(), Py_EQ)) != 0;
}

/// Null unless `value` is of the class Constant itself.
inline Constant* stock_constant(nb::handle value) {
  const bool is_stock = Py_IS_TYPE(value.ptr(), public_class<"Constant">(Constant::python_class));
  return is_stock ? &as<Constant>(value) : nullptr;
}

inline bool is_undefined(nb::handle content) {
  return Py_IS_TYPE(content.ptr(), public_class<"_Undefined">());
}
inline bool is_poison(nb::handle content) {
  return Py_IS_TYPE(content.ptr(), public_class<"_Poison">());
}

/// `type.args`, as a tuple, and `type.return_type`.
inline Ref parameters_of(nb::handle type) {
  const bool is_stock = stock_kind_of(type) == Kind::Function;
  return tuple_of(is_stock ? or_none(as<Type>(type).members) : attribute(type, "args"_str));
}
inline Ref result_of(nb::handle type) {
  const bool is_stock = stock_kind_of(type) == Kind::Function;
  return is_stock ? or_none(as<Type>(type).element) : attribute(type, "return_type"_str);
}

Ref integer_type(long width);
Ref void_type();
/// `type.as_pointer()`.
Ref pointer_to(nb::handle type);
/// `type.gep(index)`.
Ref indexed_type(nb::handle type, nb::handle index);
/// A list or a tuple as a list of the members of `type`. Anything else is given back.
Ref wrap_members(nb::handle type, nb::handle values);
Ref make_constant(nb::handle type, nb::handle value);

}  // namespace dropforge::python::front
