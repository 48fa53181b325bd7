#include "python/errors.h"

#include <unistd.h>

namespace dropforge::python {
namespace {

namespace nb = nanobind;

/// Messages quote the input, which need not be UTF-8.
nb::object decoded(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

const char* class_name(const Error& error) {
  if (dynamic_cast<const InvalidInput*>(&error) != nullptr) return "InvalidInput";
  return dynamic_cast<const Unsupported*>(&error) != nullptr ? "Unsupported" : "InternalError";
}

nb::object add_class(nb::module_& module, const std::string& name, nb::handle base,
                     const char* doc) {
  nb::object made =
      nb::steal(PyErr_NewExceptionWithDoc(("dropforge." + name).c_str(), doc, base.ptr(), nullptr));
  if (!made.is_valid()) throw nb::python_error();
  module.attr(name.c_str()) = made;
  return made;
}

}  // namespace

void set_python_error(const Error& error) {
  try {
    const nb::object type = nb::module_::import_("dropforge._native").attr(class_name(error));
    const nb::object raised = type(decoded(error.what()));
    raised.attr("kind") = decoded(error.kind());
    raised.attr("message") = decoded(error.message());
    raised.attr("file") = decoded(error.place().file);
    raised.attr("line") = error.place().line;
    raised.attr("column") = error.place().column;
    PyErr_SetObject(type.ptr(), raised.ptr());
  } catch (nb::python_error& failure) {
    failure.restore();
  }
}

void init_errors(nb::module_& module) {
  const nb::object base =
      add_class(module, "Error", PyExc_RuntimeError, "Has kind, message, file, line and column.");
  add_class(module, "InvalidInput", base, "The input is wrong.");
  add_class(module, "Unsupported", base, "The input is valid, but Dropforge cannot compile it.");
  add_class(module, "InternalError", base, "A bug in Dropforge.");
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    // At exit, Python ends a daemon thread by unwinding its stack. That is no C++ exception and
    // cannot pass nanobind, so the thread sleeps instead.
    while (!thrown) pause();
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_python_error(error);
    }
  });
}

}  // namespace dropforge::python
