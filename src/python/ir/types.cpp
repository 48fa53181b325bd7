#include "python/ir/types.h"

#include "python/ir/printer.h"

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

void fill(nb::handle self, PyObject* Type::* field, nb::handle value) {
  if (as<Type>(self).text != nullptr) ++edition;
  assign(as<Type>(self).*field, value);
}

Ref type_text(PyObject* self) {
  Type& type = as<Type>(self);
  if (type.text == nullptr || type.text_edition != edition) {
    const Ref text = type.is_stock && is_composite(type.kind) ? text_of<write_composite>(self)
                                                              : call_method(self, "_to_string"_str);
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
  if (operation == Py_NE) return are_unequal(self, other);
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

void init_pointer(nb::handle self, nb::handle pointee, nb::handle space) {
  if (as<Type>(self).kind == Kind::TypedPointer) {
    require(!pointee.is_none() && kind_of(pointee) != Kind::Void, "nothing points to void");
    fill(self, &Type::element, pointee);
  } else {
    require(pointee.is_none() ||
                Py_IS_TYPE(pointee.ptr(), public_class<"PointerType">(Type::python_class)),
            "this pointer is opaque");
  }
  fill(self, &Type::count, space);
}

// `PointerType(pointee)` is opaque unless the pointee is other than an opaque pointer.
Ref new_pointer_to(PyTypeObject* asked, PyObject* pointee) {
  const bool is_typed = asked == public_class<"PointerType">(Type::python_class) &&
                        pointee != nullptr && pointee != Py_None && !Py_IS_TYPE(pointee, asked);
  return new_type(is_typed ? public_class<"_TypedPointerType">(Type::python_class) : asked, nullptr,
                  nullptr);
}

Ref new_pointer(PyTypeObject* asked, PyObject* arguments, PyObject* keywords) {
  if (PyTuple_GET_SIZE(arguments) != 0)
    return new_pointer_to(asked, PyTuple_GET_ITEM(arguments, 0));
  const Ref pointee = or_none(keywords ? PyDict_GetItem(keywords, "pointee"_str) : nullptr);
  return new_pointer_to(asked, pointee.ptr());
}

Ref make_pointer(nb::handle pointee, nb::handle space) {
  Ref made = new_pointer_to(public_class<"PointerType">(Type::python_class), pointee.ptr());
  init_pointer(made, pointee, space);
  return made;
}

Ref default_pointer(nb::handle self) {
  Type& type = as<Type>(self);
  const nb::int_ zero(0);
  if (type.pointer != nullptr) {
    const Type& known = as<Type>(type.pointer);
    const bool is_unedited = known.kind == Kind::OpaquePointer || known.element == self.ptr();
    if (is_unedited && known.count == zero.ptr()) return nb::borrow(type.pointer);
  }
  Ref made = make_pointer(self, zero);
  assign(type.pointer, made);
  return made;
}

Ref as_pointer(const Call& call) {
  if (call[0] == nullptr || nb::int_(0).is(call[0])) return default_pointer(call.self);
  return make_pointer(call.self, call[0]);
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

// An identified struct may be in a cycle, so it cannot be made from its parts.
Ref reduce(const Call& call) {
  const Type& type = as<Type>(call.self);
  if (!type.is_stock || has_own_attributes(type.header)) return reduce_by_state(call.self);
  const auto from = [&](auto... parts) -> Ref {
    return nb::make_tuple(object_of(Py_TYPE(call.self)), nb::make_tuple(or_none(parts)...));
  };
  switch (type.kind) {
    case Kind::Custom:
    case Kind::IdentifiedStruct: return reduce_by_state(call.self);
    case Kind::Integer: return from(type.count);
    case Kind::OpaquePointer:
    case Kind::TypedPointer:
    case Kind::Vector:
    case Kind::Array: return from(type.element, type.count);
    case Kind::Function: return from(type.element, type.members, type.flag);
    case Kind::LiteralStruct: return from(type.members, type.flag);
    default: return from();
  }
}

constexpr Method kTypeMethods[] = {
    {"__reduce_ex__", "protocol", reduce},
    {"as_pointer", "addrspace=0", as_pointer},
    {"_composite_text", "", [](const Call& call) { return text_of<write_composite>(call.self); }},
    {"_members_text", "", [](const Call& call) { return text_of<write_fields>(call.self); }},
    {"_format_members", "value",
     [](const Call& call) {
       Text out;
       write_members(out, call.self, call[0]);
       return str_from(out.view());
     }},
    {"_wrap_members", "values", [](const Call& call) { return wrap_members(call.self, call[0]); }},
    {"_gep", "i", [](const Call& call) { return step_into(call.self, call[0]); }},
};

constexpr Method kPointerMethods[] = {
    {"__init__", "pointee=None, addrspace=0", [](const Call& call) -> Ref {
       init_pointer(call.self, call.or_else(0, Py_None), call.or_else(1, nb::int_(0)));
       return nb::none();
     }}};

constexpr Method kFunctionMethods[] = {
    {"__init__", "return_type, args, var_arg=False", [](const Call& call) -> Ref {
       fill(call.self, &Type::element, call[0]);
       fill(call.self, &Type::members, tuple_of(call[1]));
       fill(call.self, &Type::flag, call.or_else(2, Py_False));
       return nb::none();
     }}};

constexpr Method kSequenceMethods[] = {{"__init__", "element, count", [](const Call& call) -> Ref {
                                          fill(call.self, &Type::element, call[0]);
                                          fill(call.self, &Type::count, call[1]);
                                          return nb::none();
                                        }}};

constexpr Method kStructMethods[] = {
    {"__init__", "elems, packed=False", [](const Call& call) -> Ref {
       fill(call.self, &Type::members, tuple_of(call[0]));
       fill(call.self, &Type::flag, nb::bool_(is_true(call[1])));
       return nb::none();
     }}};

Ref construct_pointer(PyObject* type_class, PyObject* const* arguments, size_t flagged_count,
                      PyObject* keywords) {
  const size_t count = PyVectorcall_NARGS(flagged_count);
  if (count > 1 || keywords != nullptr) {
    return construct_slowly(type_class, arguments, count, keywords);
  }
  return make_pointer(count == 0 ? Py_None : arguments[0], nb::int_(0));
}

constexpr long kWidestShared = 128;

Ref construct_integer(PyObject* type_class, PyObject* const* arguments, size_t count,
                      PyObject* keywords) {
  if (PyVectorcall_NARGS(count) == 1 && keywords == nullptr && PyLong_CheckExact(arguments[0])) {
    int overflow = 0;
    const long width = PyLong_AsLongAndOverflow(arguments[0], &overflow);
    if (width >= 0 && width <= kWidestShared) return integer_type(width);
  }
  return construct_slowly(type_class, arguments, count, keywords);
}

// For a class whose `__new__` always gives the same instance.
template <Kind kKind>
Ref construct_once(PyObject* type_class, PyObject* const* arguments, size_t count,
                   PyObject* keywords) {
  static PyObject* shared = nullptr;
  if (shared == nullptr || PyVectorcall_NARGS(count) != 0 || keywords != nullptr) {
    assign(shared, construct_slowly(type_class, arguments, count, keywords));
  }
  return nb::borrow(shared);
}

}  // namespace

void install_type_shortcuts() {
  PyTypeObject* const base = Type::python_class;
  public_class<"IntType">(base)->tp_vectorcall = kGuarded<construct_integer>;
  public_class<"PointerType">(base)->tp_vectorcall = kGuarded<construct_pointer>;
  public_class<"FunctionType">(base)->tp_vectorcall = kGuarded<construct<kFunctionMethods>>;
  public_class<"ArrayType">(base)->tp_vectorcall = kGuarded<construct<kSequenceMethods>>;
  public_class<"VectorType">(base)->tp_vectorcall = kGuarded<construct<kSequenceMethods>>;
  public_class<"LiteralStructType">(base)->tp_vectorcall = kGuarded<construct<kStructMethods>>;
  public_class<"FloatType">(base)->tp_vectorcall = kGuarded<construct_once<Kind::Float>>;
  public_class<"DoubleType">(base)->tp_vectorcall = kGuarded<construct_once<Kind::Double>>;
}

Ref integer_type(long width) {
  static std::array<PyObject*, kWidestShared + 1> shared;
  if (shared.at(width) == nullptr) {
    const nb::int_ bits(width);
    PyObject* const arguments[] = {bits.ptr()};
    PyObject* const type_class = object_of(public_class<"IntType">(Type::python_class)).ptr();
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
  const auto derive = [&](const char* name, PyMethodDef* methods) {
    add_subclass(module, name, Type::python_class, {slot(Py_tp_methods, methods)});
  };
  derive("FunctionType", MethodTable<kFunctionMethods>::definitions());
  derive("SequenceType", MethodTable<kSequenceMethods>::definitions());
  derive("LiteralStructType", MethodTable<kStructMethods>::definitions());
  add_subclass(module, "PointerType", Type::python_class,
               {slot(Py_tp_new, kGuarded<new_pointer>),
                slot(Py_tp_methods, MethodTable<kPointerMethods>::definitions())});
}

}  // namespace dropforge::python::front
