#include "python/ir/objects.h"

#include <map>

#include "python/errors.h"
#include "support/text.h"

namespace dropforge::python::front {
namespace {

PyTypeObject* add_specified(const nb::module_& module, const char* name, size_t size,
                            unsigned flags, PyType_Slot* slots) {
  const std::string full_name = concat("dropforge._native.ir.", name);
  flags |= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE;
  PyType_Spec specification{full_name.c_str(), static_cast<int>(size), 0, flags, slots};
  Ref type = owned(PyType_FromSpec(&specification));
  module.attr(name) = type;
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

}  // namespace

void throw_pending_error() { throw nb::python_error(); }

void translate_exception() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    set_python_error(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  }
}

Ref own_attribute(nb::handle object, PyObject* name) {
  PyObject* const dict = as<Header>(object).dict;
  return dict != nullptr ? nb::borrow(PyDict_GetItem(dict, name)) : Ref();
}

std::string_view view_of(nb::handle text) {
  if (!PyUnicode_Check(text.ptr())) fail(PyExc_TypeError, "expected a str, got %R", text.ptr());
  if (PyUnicode_IS_COMPACT_ASCII(text.ptr())) {
    return {static_cast<const char*>(PyUnicode_DATA(text.ptr())),
            static_cast<size_t>(PyUnicode_GET_LENGTH(text.ptr()))};
  }
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw_pending_error();
  return {bytes, static_cast<size_t>(size)};
}

std::string_view bytes_from(nb::handle text) {
  PyObject* const given = text.ptr();
  if (PyUnicode_Check(given)) return view_of(text);
  require(PyBytes_Check(given) || PyByteArray_Check(given), "expected a string or bytes");
  return {PyBytes_Check(given) ? PyBytes_AS_STRING(given) : PyByteArray_AS_STRING(given),
          static_cast<size_t>(Py_SIZE(given))};
}

Ref str_from(std::string_view text) {
  return owned(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

Py_ssize_t index_from(nb::handle number) {
  const Py_ssize_t index = PyNumber_AsSsize_t(number.ptr(), PyExc_IndexError);
  if (index == -1 && PyErr_Occurred() != nullptr) throw_pending_error();
  return index;
}

int track_and_set(PyObject* self, PyObject* name, PyObject* value) {
  if (PyObject_GC_IsTracked(self) == 0) PyObject_GC_Track(self);
  return PyObject_GenericSetAttr(self, name, value);
}

Ref reduce_by_state(nb::handle self) {
  // Older protocols refuse a class with a C++ base, yet can write what this one gives.
  return call_method(object_of(&PyBaseObject_Type), "__reduce_ex__"_str, self, nb::int_(2));
}

PyTypeObject* import_class(const char* name, PyTypeObject* base) {
  Ref found = nb::module_::import_("dropforge.ir").attr(name);
  auto* const type = reinterpret_cast<PyTypeObject*>(found.ptr());
  if (!PyType_Check(found.ptr()) || (base != nullptr && PyType_IsSubtype(type, base) == 0)) {
    fail(PyExc_TypeError, "dropforge.ir.%s has been replaced by %R", name, found.ptr());
  }
  // Python's slots for a derived class search its bases for fields to visit, and it adds none.
  if (base != nullptr && type->tp_basicsize == base->tp_basicsize && type->tp_finalize == nullptr) {
    type->tp_traverse = base->tp_traverse;
    type->tp_clear = base->tp_clear;
    type->tp_dealloc = base->tp_dealloc;
  }
  found.release();
  return type;
}

PyTypeObject* add_class(const nb::module_& module, const char* name, size_t size,
                        std::vector<PyType_Slot> slots, std::vector<PyMemberDef> members) {
  members.push_back({"__dictoffset__", T_PYSSIZET, offsetof(Header, dict), READONLY});
  members.push_back(
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Header, weak_references), READONLY});
  members.push_back({});
  static PyGetSetDef dict_only[] = {{"__dict__", PyObject_GenericGetDict}, {}};
  std::map<int, void*> chosen{{Py_tp_members, members.data()}, {Py_tp_getset, dict_only}};
  for (const PyType_Slot& given : slots) chosen[given.slot] = given.pfunc;
  slots.clear();
  for (const auto& [id, pointer] : chosen) slots.push_back({id, pointer});
  slots.push_back({});

  return add_specified(module, name, size, Py_TPFLAGS_HAVE_GC, slots.data());
}

PyTypeObject* add_subclass(const nb::module_& module, const char* name, PyTypeObject* base,
                           std::vector<PyType_Slot> slots, std::vector<PyMemberDef> members) {
  members.push_back({});
  slots.insert(slots.end(), {slot(Py_tp_base, base), slot(Py_tp_members, members.data()), {}});
  return add_specified(module, name, base->tp_basicsize, 0, slots.data());
}

void add_methods(PyTypeObject* type, PyMethodDef* methods) {
  for (PyMethodDef* method = methods; method->ml_name != nullptr; ++method) {
    object_of(type).attr(method->ml_name) = owned(PyDescr_NewMethod(type, method));
  }
}

Ref construct_slowly(PyObject* type, PyObject* const* arguments, size_t count, PyObject* keywords) {
  count = PyVectorcall_NARGS(count);
  nb::list positional;
  nb::dict named;
  for (PyObject* argument : std::span(arguments, count)) positional.append(nb::handle(argument));
  for (Py_ssize_t index = 0; keywords != nullptr && index < PyTuple_GET_SIZE(keywords); ++index) {
    named[nb::handle(PyTuple_GET_ITEM(keywords, index))] = nb::handle(arguments[count + index]);
  }
  return owned(PyType_Type.tp_call(type, tuple_of(positional).ptr(), named.ptr()));
}

Ref construct_with(const Signature& initialiser, PyObject* type, PyObject* const* arguments,
                   size_t count, PyObject* keywords) {
  auto* const made_class = reinterpret_cast<PyTypeObject*>(type);
  const bool is_patched = PyDict_GetItemWithError(made_class->tp_dict, "__init__"_str) != nullptr;
  if (is_patched) return construct_slowly(type, arguments, count, keywords);
  // `object.__new__` would also make a `__dict__`, which most instances never need.
  Ref made = owned(made_class->tp_new == PyBaseObject_Type.tp_new
                       ? made_class->tp_alloc(made_class, 0)
                       : made_class->tp_new(made_class, nb::tuple().ptr(), nullptr));
  if (!Py_IS_TYPE(made.ptr(), made_class)) return made;
  owned(initialiser.invoke(made.ptr(), arguments, PyVectorcall_NARGS(count), keywords));
  return made;
}

void Signature::parse(const Method& method) {
  method_ = method;
  names_.clear();
  std::string_view rest = method.parameters;
  documentation_ = concat(method.name, "($self", rest.empty() ? "" : ", ", rest, ")\n--\n\n");
  while (!rest.empty()) {
    std::string_view parameter = take_until(rest, ',');
    if (parameter.starts_with(' ')) parameter.remove_prefix(1);
    const bool is_required = parameter.find('=') == std::string_view::npos;
    names_.push_back(PyUnicode_InternFromString(std::string(take_until(parameter, '=')).c_str()));
    if (is_required) required_ = names_.size();
  }
}

[[gnu::noinline]] void Signature::bind_keywords(Call& call, PyObject* const* values,
                                                PyObject* keywords) const {
  const Ref held = nb::borrow(keywords);
  for (PyObject* keyword : items(held)) {
    auto found = std::ranges::find(names_, keyword);
    if (found == names_.end()) {
      found = std::ranges::find(names_, view_of(keyword), view_of);
    }
    if (found == names_.end()) {
      fail(PyExc_TypeError, "%s() got an unexpected keyword argument %R", method_.name, keyword);
    }
    if (std::exchange(call.arguments[found - names_.begin()], *values++) != nullptr) {
      fail(PyExc_TypeError, "%s() got multiple values for argument %R", method_.name, keyword);
    }
  }
}

PyObject* Signature::invoke(PyObject* self, PyObject* const* arguments, size_t count,
                            PyObject* keywords) const noexcept {
  try {
    if (count > names_.size()) {
      fail(PyExc_TypeError, "%s() takes at most %zu arguments, but got %zu", method_.name,
           names_.size(), count);
    }
    Call call{self, {}, method_.opcode};
#pragma GCC unroll 9
    for (size_t index = 0; index < call.arguments.size() && index < count; ++index) {
      call.arguments[index] = arguments[index];
    }
    if (keywords != nullptr) bind_keywords(call, arguments + count, keywords);
    for (size_t index = count; index < required_; ++index) {
      if (call[index] != nullptr) continue;
      fail(PyExc_TypeError, "%s() missing required argument %R", method_.name, names_[index]);
    }
    return method_.run(call).release().ptr();
  } catch (...) {
    translate_exception();
    return nullptr;
  }
}

}  // namespace dropforge::python::front
