// Compiled functions as Python callables.
//
// No code is generated for a call. The conventions of x86-64 and AArch64 assign integer and
// floating-point registers independently, and a callee ignores those that it does not need, so a
// C++ function type that fills them all can call any function of scalars.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <structmember.h>

#include <algorithm>
#include <array>
#include <bit>

#include "python/binding/handles.h"
#include "python/binding/interface.h"
#include "python/binding/signatures.h"
#include "support/text.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;

struct Function {
  PyObject header;
  vectorcallfunc call;
  uint64_t address;
  PyObject* owner;  ///< Keeps the code alive.
  Signature* signature;
  bool releases_gil;
};

PyObject* call_function(PyObject* self, PyObject* const* arguments, size_t count_and_flag,
                        PyObject* keywords);

/// Whether a buffer's items, in the notation of Python's `struct`, are of the type.
bool holds(const Py_buffer& view, Scalar type) {
  std::string_view format = view.format != nullptr ? view.format : "B";
  if (format.starts_with('@') || format.starts_with('=') || format.starts_with('<')) {
    format.remove_prefix(1);
  }
  const std::string_view letters = type.kind == Kind::Integer ? "hHiIlLqQnN" : "fd";
  return format.size() == 1 && letters.find(format[0]) != std::string_view::npos &&
         view.itemsize * 8 == type.bits;
}

/// A ctypes pointer offers the memory that holds it, and the callee wants what it points at.
bool is_ctypes_pointer(const Py_buffer& view) {
  const std::string_view format = view.format != nullptr ? view.format : "";
  return view.ndim == 0 && view.len == sizeof(void*) &&
         (format.starts_with('&') || format == "<P" || format == "<z" || format == "<Z" ||
          format == "X{}");
}

/// The arguments of one call. Methods that return false have set a Python error.
class Frame {
 public:
  explicit Frame(const Signature& signature) : signature_(signature) {}
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() {
    while (view_count_ > 0) PyBuffer_Release(&views_[--view_count_]);
  }

  bool convert(size_t index, PyObject* argument) {
    const Parameter& parameter = signature_.parameters[index];
    uint64_t& word = words_[parameter.word];
    switch (parameter.type.kind) {
      case Kind::Integer: return convert_integer(index, argument, word);
      case Kind::Pointer: return convert_pointer(index, argument, word);
      default:
        const double number =
            PyFloat_CheckExact(argument) ? PyFloat_AS_DOUBLE(argument) : PyFloat_AsDouble(argument);
        word = parameter.type.kind == Kind::Double
                   ? std::bit_cast<uint64_t>(number)
                   : std::bit_cast<uint32_t>(static_cast<float>(number));
        return number != -1 || PyErr_Occurred() == nullptr;
    }
  }

  /// The bits of the register that holds the result.
  uint64_t call(uint64_t address) const {
    const Kind result = signature_.result.type.kind;
    if (result != Kind::Float && result != Kind::Double) return call_for<uint64_t>(address);
    return std::bit_cast<uint64_t>(call_for<double>(address));
  }

 private:
  template <typename Result>
  Result call_for(uint64_t address) const {
    return signature_.uses_stack
               ? call_with<Result>(address, std::make_index_sequence<kFrameWords>())
               : call_with<Result>(address, std::make_index_sequence<kFirstStackWord>());
  }

  template <size_t kIndex>
  using Word = std::conditional_t<kIndex >= kIntegerRegisters && (kIndex < kFirstStackWord), double,
                                  uint64_t>;

  template <typename Result, size_t... kIndices>
  Result call_with(uint64_t address, std::index_sequence<kIndices...> /*indices*/) const {
    return reinterpret_cast<Result (*)(Word<kIndices>...)>(address)(
        std::bit_cast<Word<kIndices>>(words_[kIndices])...);
  }

  [[gnu::cold]] bool refuse(PyObject* error, size_t index, std::string_view problem) const {
    PyErr_SetString(error,
                    concat(signature_.name, "(): argument ", index + 1, ' ', problem).c_str());
    return false;
  }

  /// An IR integer has no sign, so a value may fit either reading of its bits.
  bool convert_integer(size_t index, PyObject* argument, uint64_t& word) const {
    const Parameter& parameter = signature_.parameters[index];
    const unsigned bits = parameter.type.bits;
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(argument, &overflow);
    if (number == -1 && PyErr_Occurred() != nullptr) return false;
    if (overflow > 0 && bits == 64) {
      const nb::object exact = nb::steal(PyNumber_Index(argument));
      word = exact.is_valid() ? PyLong_AsUnsignedLongLong(exact.ptr()) : 0;
      return PyErr_Occurred() == nullptr;
    }
    const uint64_t unsigned_form = number & low_mask(bits);
    const int64_t signed_form = sign_extend(unsigned_form, bits);
    if (overflow != 0 ||
        (signed_form != number && unsigned_form != static_cast<uint64_t>(number))) {
      return refuse(PyExc_OverflowError, index, concat("does not fit i", bits));
    }
    word = parameter.is_unsigned ? unsigned_form : signed_form;
    return true;
  }

  bool convert_pointer(size_t index, PyObject* argument, uint64_t& word) {
    if (argument == Py_None) {
      word = 0;
      return true;
    }
    if (PyLong_Check(argument)) return convert_integer(index, argument, word);
    if (PyVectorcall_Function(argument) == call_function) {
      word = reinterpret_cast<Function*>(argument)->address;
      return true;
    }
    if (PyObject_CheckBuffer(argument) == 0) {
      return refuse(PyExc_TypeError, index, "must be a buffer, an address or None");
    }

    Py_buffer& view = views_[view_count_];
    if (PyObject_GetBuffer(argument, &view, PyBUF_RECORDS_RO) != 0) return false;
    ++view_count_;
    if (is_ctypes_pointer(view)) {
      word = load_unaligned<uint64_t>(static_cast<const uint8_t*>(view.buf));
      return true;
    }
    const Parameter& parameter = signature_.parameters[index];
    if (PyBuffer_IsContiguous(&view, 'C') == 0) {
      return refuse(PyExc_ValueError, index, "must be contiguous, in C's order");
    }
    if (view.readonly != 0 && !parameter.is_read_only && !PyBytes_Check(argument)) {
      return refuse(PyExc_ValueError, index, "is read-only, but the parameter is not `readonly`");
    }
    if (const Scalar pointee = parameter.pointee;
        pointee.kind != Kind::Void && !holds(view, pointee)) {
      const char* items = pointee.kind == Kind::Integer ? "-bit integers" : "-bit floats";
      return refuse(PyExc_TypeError, index, concat("must hold ", unsigned{pointee.bits}, items));
    }
    word = reinterpret_cast<uint64_t>(view.buf);
    return true;
  }

  const Signature& signature_;
  // Clearing these would cost as much as the rest of a call.
  std::array<uint64_t, kFrameWords> words_;
  std::array<Py_buffer, kIntegerRegisters + kStackWords> views_;
  size_t view_count_ = 0;
};

PyObject* to_python(uint64_t returned, const Parameter& result) {
  switch (result.type.kind) {
    case Kind::Void: Py_RETURN_NONE;
    case Kind::Double: return PyFloat_FromDouble(std::bit_cast<double>(returned));
    case Kind::Float:
      return PyFloat_FromDouble(std::bit_cast<float>(static_cast<uint32_t>(returned)));
    default:
      const uint64_t bits = returned & low_mask(result.type.bits);
      if (result.type.bits == 1) return PyBool_FromLong(static_cast<long>(bits));
      if (result.is_unsigned || result.type.kind == Kind::Pointer) {
        return PyLong_FromUnsignedLongLong(bits);
      }
      return PyLong_FromLongLong(sign_extend(bits, result.type.bits));
  }
}

PyObject* call_function(PyObject* self, PyObject* const* arguments, size_t count_and_flag,
                        PyObject* keywords) {
  const Function& function = *reinterpret_cast<Function*>(self);
  const Signature& signature = *function.signature;
  const size_t count = PyVectorcall_NARGS(count_and_flag);
  if (!signature.problem.empty()) [[unlikely]] {
    return PyErr_Format(PyExc_TypeError, "Python cannot call %s(): %s", signature.name.c_str(),
                        signature.problem.c_str());
  }
  if (count != signature.parameters.size() ||
      (keywords != nullptr && PyTuple_GET_SIZE(keywords) != 0)) [[unlikely]] {
    return PyErr_Format(PyExc_TypeError, "%s() takes %zu positional arguments",
                        signature.name.c_str(), signature.parameters.size());
  }
  Frame frame(signature);
  for (size_t index = 0; index < count; ++index) {
    if (!frame.convert(index, arguments[index])) return nullptr;
  }
  const uint64_t returned = [&] {
    if (!function.releases_gil) return frame.call(function.address);
    const WithoutGil released;
    return frame.call(function.address);
  }();
  return to_python(returned, signature.result);
}

// A callback that the code imports may lead back to the function.
int traverse_function(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(reinterpret_cast<Function*>(self)->owner);
  return 0;
}

void free_function(PyObject* self) {
  PyObject_GC_UnTrack(self);
  auto* function = reinterpret_cast<Function*>(self);
  PyTypeObject* type = Py_TYPE(self);
  delete function->signature;
  Py_XDECREF(function->owner);
  type->tp_free(self);
  Py_DECREF(type);
}

template <std::string Signature::* Field>
PyObject* get_text(PyObject* self, void* /*closure*/) {
  const std::string& text = reinterpret_cast<Function*>(self)->signature->*Field;
  return PyUnicode_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
}

PyObject* represent(PyObject* self) {
  const Signature& signature = *reinterpret_cast<Function*>(self)->signature;
  return PyUnicode_FromFormat("<compiled function %s: %s>", signature.name.c_str(),
                              signature.text.c_str());
}

nb::object make_function_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, call), READONLY, nullptr},
      {"address", T_ULONGLONG, offsetof(Function, address), READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__name__", get_text<&Signature::name>}, {"signature", get_text<&Signature::text>}, {}};
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(free_function)},
                         {Py_tp_traverse, reinterpret_cast<void*>(traverse_function)},
                         {Py_tp_repr, reinterpret_cast<void*>(represent)},
                         {Py_tp_members, members},
                         {Py_tp_getset, properties},
                         {}};
  PyType_Spec spec{"dropforge.CompiledFunction", sizeof(Function), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                       Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

}  // namespace

void init_calls(nb::module_& module) {
  // The reference is kept for good, so that no change to the module's attributes can free the type.
  auto* type = reinterpret_cast<PyTypeObject*>(make_function_type().release().ptr());
  module.attr("CompiledFunction") = nb::handle(reinterpret_cast<PyObject*>(type));

  nb::class_<Signature>(module, "Signature")
      .def_ro("name", &Signature::name)
      .def("takes_pointers", takes_pointers)
      .def("set_pointees", set_pointees)
      .def("bind", [type](const Signature& signature, uint64_t address, nb::object owner,
                          bool releases_gil) {
        nb::object made = nb::steal(type->tp_alloc(type, 0));
        if (!made.is_valid()) throw nb::python_error();
        auto* function = reinterpret_cast<Function*>(made.ptr());
        function->call = call_function;
        function->address = address;
        function->owner = owner.release().ptr();
        function->signature = new Signature(signature);
        function->releases_gil = releases_gil;
        return made;
      });
  module.def("signatures", list_signatures);
}

}  // namespace dropforge::python
