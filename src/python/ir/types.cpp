#include "python/ir/types.h"

#include "python/ir/code.h"

namespace dropforge::python::front {
namespace {

constexpr std::string_view kKindNames[] = {"custom",
                                           "integer",
                                           "half",
                                           "bfloat",
                                           "float",
                                           "double",
                                           "fp128",
                                           "opaque pointer",
                                           "typed pointer",
                                           "void",
                                           "label",
                                           "metadata",
                                           "function",
                                           "vector",
                                           "array",
                                           "struct",
                                           "identified struct"};

// Goes up when a type that has been printed is edited. Its text may be part of any other type's.
uint64_t edition = 1;

Ref new_type(PyTypeObject* type_class, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  const Ref kind = attribute(object_of(type_class), "_kind"_str);
  const auto* const found = std::ranges::find(kKindNames, view_of(kind));
  if (found == std::end(kKindNames)) fail(PyExc_ValueError, "unknown kind %R", kind.ptr());
  Ref made = owned(type_class->tp_alloc(type_class, 0));
  as<Type>(made).kind = static_cast<Kind>(found - kKindNames);
  as<Type>(made).is_stock = PyDict_GetItem(type_class->tp_dict, "_kind"_str) != nullptr;
  return made;
}

int set_type_attribute(PyObject* self, PyObject* name, PyObject* value) {
  if (as<Type>(self).text != nullptr) ++edition;
  return PyObject_GenericSetAttr(self, name, value);
}

Ref type_text(PyObject* self) {
  Type& type = as<Type>(self);
  if (type.text == nullptr || type.text_edition != edition) {
    const Ref text = call_method(self, "_to_string"_str);
    view_of(text);
    assign(type.text, text);
    type.text_edition = edition;
    return text;
  }
  return nb::borrow(type.text);
}

bool same_structure(const Type& left, const Type& right) {
  const auto same = [&](PyObject* Type::* field) {
    return are_equal(or_none(left.*field), or_none(right.*field));
  };
  if (left.kind != right.kind) {
    return is_pointer(left.kind) && is_pointer(right.kind) && same(&Type::count);
  }
  switch (left.kind) {
    case Kind::Custom:
    case Kind::Label: return false;
    case Kind::IdentifiedStruct: return same(&Type::element) && same(&Type::flag);
    default:
      return same(&Type::count) && same(&Type::element) && same(&Type::members) &&
             same(&Type::flag);
  }
}

Ref compare_types(PyObject* self, PyObject* other, int operation) {
  // A subclass that defines only __eq__ gets its opposite.
  if (operation == Py_NE)
    return nb::bool_(!is_true(owned(PyObject_RichCompare(self, other, Py_EQ))));
  if (operation != Py_EQ) return nb::not_implemented();
  const Type* const right = try_as<Type>(other);
  return nb::bool_(self == other || (right != nullptr && same_structure(as<Type>(self), *right)));
}

// Only what no edit changes. Typed and opaque pointers may be equal.
Py_hash_t hash_type(PyObject* self) {
  const Type& type = as<Type>(self);
  if (type.kind == Kind::Integer && type.count && PyLong_CheckExact(type.count))
    return PyObject_Hash(type.count);
  if (type.kind == Kind::Custom) return PyBaseObject_Type.tp_hash(self);
  return static_cast<Py_hash_t>(is_pointer(type.kind) ? Kind::OpaquePointer : type.kind);
}

Ref call_type(PyObject* self, PyObject* arguments, PyObject* keywords) {
  if (keywords == nullptr && PyTuple_GET_SIZE(arguments) == 1) {
    return make_constant(self, PyTuple_GET_ITEM(arguments, 0));
  }
  static const char* names[] = {"value", nullptr};
  PyObject* value = nullptr;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "O", const_cast<char**>(names), &value) ==
      0) {
    throw_pending_error();
  }
  return make_constant(self, value);
}

Ref default_pointer(nb::handle self) {
  Type& type = as<Type>(self);
  const nb::int_ zero(0);
  if (type.pointer != nullptr) {
    const Type& known = as<Type>(type.pointer);
    const bool is_unedited = known.kind == Kind::OpaquePointer || known.element == self.ptr();
    if (is_unedited && known.count == zero.ptr()) return nb::borrow(type.pointer);
  }
  Ref made = object_of(public_class<"PointerType">())(self);
  if (try_as<Type>(made) != nullptr) assign(type.pointer, made);
  return made;
}

Ref as_pointer(const Call& call) {
  if (call[0] == nullptr || nb::int_(0).is(call[0])) return default_pointer(call.self);
  return object_of(public_class<"PointerType">())(nb::handle(call.self), nb::handle(call[0]));
}

Ref step_into(nb::handle self, nb::handle index) {
  const Ref index_type = type_of(index);
  if (kind_of(index_type) != Kind::Integer) {
    PyErr_SetObject(PyExc_TypeError, nb::make_tuple(index_type).ptr());
    throw_pending_error();
  }
  const Type& type = as<Type>(self);
  if (!is_struct(type.kind)) return or_none(type.element);
  const Ref position = attribute(index, "constant"_str);
  return owned(PyObject_GetItem(or_none(type.members).ptr(), position.ptr()));
}

constexpr Method kTypeMethods[] = {
    {"as_pointer", "addrspace=0", as_pointer},
    {"_gep", "i", [](const Call& call) { return step_into(call.self, call[0]); }},
};

void fill_constant(nb::handle self, nb::handle type, nb::handle value) {
  require(try_as<Type>(type) != nullptr, "a constant needs a type");
  require(as<Type>(type).kind != Kind::Void, "a constant cannot be void");
  assign(as<Constant>(self).type, type);
  const Kind kind = stock_kind_of(type);
  if (kind >= Kind::Integer && kind <= Kind::TypedPointer && !value.is_none()) {
    assign(as<Constant>(self).value, value);
  } else {
    assign(as<Constant>(self).value, call_method(type, "wrap_constant_value"_str, value));
  }
}

void init_constant(PyObject* self, PyObject* arguments, PyObject* keywords) {
  static const char* names[] = {"typ", "constant", nullptr};
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "OO:Constant", const_cast<char**>(names),
                                  &type, &value) == 0) {
    throw_pending_error();
  }
  fill_constant(self, type, value);
}

// What calling a class does without a shortcut.
Ref construct_slowly(PyObject* type_class, PyObject* const* arguments, size_t count,
                     PyObject* keywords) {
  nb::list positional;
  nb::dict named;
  for (PyObject* argument : std::span(arguments, count)) positional.append(nb::handle(argument));
  for (Py_ssize_t index = 0; keywords != nullptr && index < PyTuple_GET_SIZE(keywords); ++index) {
    named[nb::handle(PyTuple_GET_ITEM(keywords, index))] = nb::handle(arguments[count + index]);
  }
  return owned(PyType_Type.tp_call(type_class, tuple_of(positional).ptr(), named.ptr()));
}

Ref construct_constant(PyObject* type_class, PyObject* const* arguments, size_t flagged_count,
                       PyObject* keywords) {
  const size_t count = PyVectorcall_NARGS(flagged_count);
  if (count == 2 && keywords == nullptr) return make_constant(arguments[0], arguments[1]);
  return construct_slowly(type_class, arguments, count, keywords);
}

constexpr long kWidestShared = 128;

Ref construct_integer(PyObject* type_class, PyObject* const* arguments, size_t flagged_count,
                      PyObject* keywords) {
  const size_t count = PyVectorcall_NARGS(flagged_count);
  if (count == 1 && keywords == nullptr && PyLong_CheckExact(arguments[0])) {
    int overflow = 0;
    const long width = PyLong_AsLongAndOverflow(arguments[0], &overflow);
    if (width >= 0 && width <= kWidestShared) return integer_type(width);
  }
  return construct_slowly(type_class, arguments, count, keywords);
}

// Subclasses do not inherit these shortcuts.
Ref install_shortcuts(const Call& /*call*/) {
  public_class<"Constant">(Constant::python_class)->tp_vectorcall = kGuarded<construct_constant>;
  public_class<"IntType">()->tp_vectorcall = kGuarded<construct_integer>;
  return nb::none();
}

constexpr Method kFunctions[] = {{"install_shortcuts", "", install_shortcuts}};

}  // namespace

Ref integer_type(long width) {
  static std::array<PyObject*, kWidestShared + 1> shared;
  if (shared.at(width) == nullptr) {
    const nb::int_ bits(width);
    PyObject* const arguments[] = {bits.ptr()};
    PyObject* const type_class = object_of(public_class<"IntType">()).ptr();
    assign(shared[width], construct_slowly(type_class, arguments, 1, nullptr));
  }
  return nb::borrow(shared[width]);
}

Ref void_type() {
  static PyObject* shared = nullptr;
  if (shared == nullptr) assign(shared, object_of(public_class<"VoidType">())());
  return nb::borrow(shared);
}

Ref pointer_to(nb::handle type) {
  const Kind kind = stock_kind_of(type);
  if (kind == Kind::Custom || kind == Kind::Metadata) return call_method(type, "as_pointer"_str);
  return default_pointer(type);
}

Ref indexed_type(nb::handle type, nb::handle index) {
  const Kind kind = stock_kind_of(type);
  if (kind == Kind::TypedPointer || kind >= Kind::Array) return step_into(type, index);
  return call_method(type, "gep"_str, index);
}

Ref make_constant(nb::handle type, nb::handle value) {
  PyTypeObject* const constant_class = public_class<"Constant">(Constant::python_class);
  Ref made = owned(constant_class->tp_alloc(constant_class, 0));
  fill_constant(made, type, value);
  // A number is in no cycle, and a large function holds so many that collecting would be slow.
  if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) {
    PyObject_GC_UnTrack(made.ptr());
  }
  return made;
}

void add_types(const nb::module_& module) {
  add_class<Type>(
      module, "Type",
      {slot(Py_tp_new, kGuarded<new_type>), slot(Py_tp_setattro, set_type_attribute),
       slot(Py_tp_str, kGuarded<type_text>), slot(Py_tp_richcompare, kGuarded<compare_types>),
       slot(Py_tp_hash, hash_type), slot(Py_tp_call, kGuarded<call_type>),
       slot(Py_tp_methods, MethodTable<kTypeMethods>::definitions())},
      {{"_element", T_OBJECT, offsetof(Type, element)},
       {"_members", T_OBJECT, offsetof(Type, members)},
       {"_count", T_OBJECT, offsetof(Type, count)},
       {"_flag", T_OBJECT, offsetof(Type, flag)}});

  // An attribute may close a cycle, so the collector must then see the constant after all.
  constexpr auto kSetAttribute = +[](PyObject* self, PyObject* name, PyObject* value) {
    if (PyObject_GC_IsTracked(self) == 0) PyObject_GC_Track(self);
    return PyObject_GenericSetAttr(self, name, value);
  };
  add_class<Constant>(module, "Constant",
                      {slot(Py_tp_new, PyType_GenericNew), slot(Py_tp_setattro, kSetAttribute),
                       slot(Py_tp_init, kGuarded<init_constant>)},
                      {{"type", T_OBJECT_EX, offsetof(Constant, type)},
                       {"constant", T_OBJECT_EX, offsetof(Constant, value)}});
  checked(PyModule_AddFunctions(module.ptr(), MethodTable<kFunctions>::definitions()));
}

}  // namespace dropforge::python::front
