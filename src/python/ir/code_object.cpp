// The Python object that owns a function's Code.
#include "python/ir/code.h"

namespace dropforge::python::front {
namespace {

Ref new_code(PyTypeObject* /*code_class*/, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* scope = nullptr;
  unsigned argument_count = 0;
  if (PyArg_ParseTuple(arguments, "O!I", Scope::python_class, &scope, &argument_count) == 0) {
    throw_pending_error();
  }
  return make_code(nb::borrow(scope), argument_count);
}

constexpr Method kMethods[] = {
    {"__reduce__", "",
     [](const Call& call) -> Ref {
       Code& code = code_from(call.self);
       const Ref arguments = nb::make_tuple(code.scope(), code.body.argument_count());
       return nb::make_tuple(object_of(CodeObject::python_class), arguments, save_code(code));
     }},
    {"__setstate__", "state",
     [](const Call& call) -> Ref {
       restore_code(code_from(call.self), call[0]);
       return nb::none();
     }},
};

int traverse_code(PyObject* self, visitproc visit, void* arg) {
  const int status = Collected<CodeObject>::traverse(self, visit, arg);
  const Code* const code = as<CodeObject>(self).code;
  return status != 0 || code == nullptr ? status : code->traverse(visit, arg);
}

int clear_code(PyObject* self) {
  if (Code* code = as<CodeObject>(self).code) code->clear();
  return Collected<CodeObject>::clear(self);
}

// A pinned handle owns its code, so none is left by now.
void delete_code(PyObject* self) {
  const Code* const code = as<CodeObject>(self).code;
  Collected<CodeObject>::deallocate(self);
  delete code;
}

}  // namespace

Ref make_code(Ref scope, size_t argument_count) {
  PyTypeObject* const code_class = CodeObject::python_class;
  Ref made = owned(code_class->tp_alloc(code_class, 0));
  as<CodeObject>(made).code = new Code(made.ptr(), std::move(scope), argument_count);
  return made;
}

void add_code(const nb::module_& module) {
  add_class<CodeObject>(module, "Code",
                        {slot(Py_tp_new, kGuarded<new_code>), slot(Py_tp_traverse, traverse_code),
                         slot(Py_tp_clear, clear_code), slot(Py_tp_dealloc, delete_code),
                         slot(Py_tp_methods, MethodTable<kMethods>::definitions())});
}

}  // namespace dropforge::python::front
