#include "python/ir/objects.h"

#include <map>

#include "python/errors.h"
#include "support/text.h"

namespace dropforge::python::front {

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
  const Ref dict = owned(PyObject_GenericGetDict(object.ptr(), nullptr));
  return nb::borrow(PyDict_GetItem(dict.ptr(), name));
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

Ref str_from(std::string_view text) {
  return owned(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

Py_ssize_t index_from(nb::handle number) {
  const Py_ssize_t index = PyNumber_AsSsize_t(number.ptr(), PyExc_IndexError);
  if (index == -1 && PyErr_Occurred() != nullptr) throw_pending_error();
  return index;
}

PyTypeObject* import_class(const char* name, PyTypeObject* base) {
  Ref found = nb::module_::import_("dropforge.ir").attr(name);
  auto* const type = reinterpret_cast<PyTypeObject*>(found.ptr());
  if (!PyType_Check(found.ptr()) || (base != nullptr && PyType_IsSubtype(type, base) == 0)) {
    fail(PyExc_TypeError, "dropforge.ir.%s has been replaced by %R", name, found.ptr());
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

  const std::string full_name = concat("dropforge._native.ir.", name);
  PyType_Spec specification{full_name.c_str(), static_cast<int>(size), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                            slots.data()};
  Ref type = owned(PyType_FromSpec(&specification));
  module.attr(name) = type;
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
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

void Signature::bind_keywords(Call& call, PyObject* const* values, PyObject* keywords) const {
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
    Call call;
    call.self = self;
    call.opcode = method_.opcode;
    for (size_t index = 0; index < call.arguments.size(); ++index) {
      call.arguments[index] = index < count ? arguments[index] : nullptr;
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
