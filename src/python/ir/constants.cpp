// Constant. Two are equal if they have the same text.
#include "python/ir/printer.h"

namespace dropforge::python::front {
namespace {

constexpr bool is_scalar(Kind kind) { return kind >= Kind::Integer && kind <= Kind::TypedPointer; }
bool is_number(nb::handle value) {
  return PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr());
}

void fill_constant(nb::handle self, nb::handle type, nb::handle value) {
  require(try_as<Type>(type) != nullptr, "a constant needs a type");
  require(as<Type>(type).kind != Kind::Void, "a constant cannot be void");
  assign(as<Constant>(self).type, type);
  const Kind kind = stock_kind_of(type);
  PyObject*& content = as<Constant>(self).value;
  if (kind == Kind::Integer && value.is_none()) return assign(content, nb::int_(0));
  if (is_scalar(kind)) return assign(content, value);
  assign(content, kind >= Kind::Array ? wrap_members(type, value)
                                      : call_method(type, "wrap_constant_value"_str, value));
}

// A function holds many numbers, and a call of the class is the shortest way to say one.
Ref reduce(const Call& call) {
  const Constant* const constant = stock_constant(call.self);
  if (constant == nullptr || has_own_attributes(constant->header) ||
      !is_number(or_none(constant->value)) || !is_scalar(stock_kind_of(or_none(constant->type)))) {
    return reduce_by_state(call.self);
  }
  return nb::make_tuple(object_of(Py_TYPE(call.self)),
                        nb::make_tuple(or_none(constant->type), or_none(constant->value)));
}

constexpr Method kMethods[] = {
    {"__init__", "typ, constant",
     [](const Call& call) -> Ref {
       fill_constant(call.self, call[0], call[1]);
       return nb::none();
     }},
    {"__reduce_ex__", "protocol", reduce},
    {"_get_reference", "", [](const Call& call) { return text_of<write_content>(call.self); }},
    {"_to_string", "", [](const Call& call) { return text_of<write_typed>(call.self); }},
};

Ref constant_text(PyObject* self) {
  return stock_constant(self) ? text_of<write_typed>(self) : call_method(self, "_to_string"_str);
}

Py_hash_t hash_constant(PyObject* self) {
  const Ref text = nb::steal(PyObject_Str(self));
  return text.is_valid() ? PyObject_Hash(text.ptr()) : -1;
}

Ref compare_constants(PyObject* self, PyObject* other, int operation) {
  if (operation == Py_NE) return are_unequal(self, other);
  if (operation != Py_EQ) return nb::not_implemented();
  return nb::bool_(try_as<Constant>(other) != nullptr &&
                   are_equal(owned(PyObject_Str(self)), owned(PyObject_Str(other))));
}

Ref construct_constant(PyObject* type, PyObject* const* arguments, size_t count,
                       PyObject* keywords) {
  if (PyVectorcall_NARGS(count) == 2 && keywords == nullptr) {
    return make_constant(arguments[0], arguments[1]);
  }
  return construct<kMethods>(type, arguments, count, keywords);
}

}  // namespace

Ref wrap_members(nb::handle type, nb::handle values) {
  if (!is_list_or_tuple(values.ptr())) return nb::borrow(values);
  const Descent descent;
  const Ref given = tuple_of(values);
  const size_t count = items(given).size();
  const Kind kind = stock_kind_of(type);
  const bool repeats = kind == Kind::Array || kind == Kind::Vector;
  const Ref types = repeats ? or_none(as<Type>(type).element) : attribute(type, "elements"_str);
  require(!types.is_none(), "an opaque struct has no members");
  if (repeats ? !are_equal(or_none(as<Type>(type).count), nb::int_(count))
              : nb::len(types) != count) {
    fail(PyExc_ValueError, "wrong constant size for %S: got %zu elements", type.ptr(), count);
  }
  nb::list members;
  for (size_t index = 0; index < count; ++index) {
    const nb::handle member = items(given)[index];
    const bool is_value = PyObject_TypeCheck(member.ptr(), public_class<"Value">());
    const Ref expected = repeats ? types : Ref(types[index]);
    members.append(is_value ? nb::borrow(member) : make_constant(expected, member));
  }
  return members;
}

Ref make_constant(nb::handle type, nb::handle value) {
  PyTypeObject* const constant_class = public_class<"Constant">(Constant::python_class);
  Ref made = owned(constant_class->tp_alloc(constant_class, 0));
  fill_constant(made, type, value);
  // A number is in no cycle, and a large function holds so many that collecting would be slow.
  if (is_number(value)) PyObject_GC_UnTrack(made.ptr());
  return made;
}

void install_constant_shortcuts() {
  public_class<"Constant">(Constant::python_class)->tp_vectorcall = kGuarded<construct_constant>;
}

void add_constants(const nb::module_& module) {
  add_class<Constant>(module, "Constant",
                      {slot(Py_tp_new, PyType_GenericNew), slot(Py_tp_setattro, track_and_set),
                       slot(Py_tp_str, kGuarded<constant_text>), slot(Py_tp_hash, hash_constant),
                       slot(Py_tp_richcompare, kGuarded<compare_constants>),
                       slot(Py_tp_methods, MethodTable<kMethods>::definitions())},
                      {{"type", T_OBJECT_EX, offsetof(Constant, type)},
                       {"constant", T_OBJECT_EX, offsetof(Constant, value)}});
}

}  // namespace dropforge::python::front
