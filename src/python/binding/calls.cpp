// Compiled functions as Python callables.
//
// No code is generated for a call. The System V convention assigns integer and floating-point
// registers independently, and a callee ignores those it does not need, so one C++ function type
// that fills them all can call any function of scalars.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <structmember.h>

#include <algorithm>
#include <array>
#include <bit>

#include "ir/printer.h"
#include "python/binding/handles.h"
#include "python/binding/interface.h"
#include "support/text.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;

constexpr size_t kIntegerRegisters = 6, kFloatRegisters = 8, kStackWords = 32;
constexpr size_t kFirstStackWord = kIntegerRegisters + kFloatRegisters;
constexpr size_t kFrameWords = kFirstStackWord + kStackWords;

enum class Kind : uint8_t { Void, Integer, Float, Double, Pointer };

struct Scalar {
  Kind kind = Kind::Void;
  uint8_t bits = 0;
};

struct Parameter {
  Scalar type;
  Scalar pointee;  ///< Void if any buffer will do.
  bool is_unsigned = false;
  bool is_read_only = false;
  uint8_t word = 0;  ///< Its place in the frame.
};

struct Signature {
  std::string name;
  std::string text;
  std::string problem;  ///< Why Python cannot call the function, if it cannot.
  Parameter result;
  std::vector<Parameter> parameters;
  bool uses_stack = false;
};

Scalar scalar_of(const ir::Type& type) {
  switch (type.kind) {
    case ir::TypeKind::Float: return {Kind::Float, 32};
    case ir::TypeKind::Double: return {Kind::Double, 64};
    case ir::TypeKind::Pointer: return {Kind::Pointer, 64};
    case ir::TypeKind::Integer:
      return type.bits <= 64 ? Scalar{Kind::Integer, static_cast<uint8_t>(type.bits)} : Scalar();
    default: return {};
  }
}

Parameter describe(const ir::Module& module, ir::TypeId id, ir::AttributeSetId attributes) {
  using ir::AttributeKind;
  const auto has = [&](AttributeKind kind) { return module.attributes.has(attributes, kind); };
  const ir::Type& type = module.types[id];
  Parameter parameter{.type = scalar_of(type),
                      .is_unsigned = has(AttributeKind::ZeroExt) || id == ir::kI1,
                      .is_read_only = has(AttributeKind::ReadOnly) || has(AttributeKind::ReadNone)};
  // These change where the argument goes.
  if (has(AttributeKind::ByVal) || has(AttributeKind::InAlloca) || has(AttributeKind::Nest) ||
      has(AttributeKind::SwiftSelf) || has(AttributeKind::SwiftError)) {
    parameter.type = {};
  }
  return parameter;
}

Signature signature_of(const ir::Module& module, ir::GlobalId id) {
  const ir::Global& function = module[id];
  const ir::Type& type = module.types[function.value_type];
  const auto attributes = [&](size_t slot) {
    return module.attributes.at(function.attributes, slot);
  };
  Signature signature{.name = std::string(module.name_of(id)),
                      .text = print_type(module, function.value_type),
                      .result = describe(module, type.element, attributes(ir::kResultSlot))};
  using Convention = ir::CallingConvention;
  if (function.convention != Convention::C && function.convention != Convention::Fast &&
      function.convention != Convention::X86_64SysV) {
    signature.problem = "its calling convention is not C's";
  } else if (type.is_vararg) {
    signature.problem = "it is variadic";
  } else if (signature.result.type.kind == Kind::Void && type.element != ir::kVoid) {
    signature.problem = concat("it returns ", print_type(module, type.element));
  }

  size_t next_integer = 0, next_float = kIntegerRegisters, next_stack = kFirstStackWord;
  signature.parameters.reserve(type.members.size());
  for (size_t index = 0; index < type.members.size(); ++index) {
    Parameter parameter =
        describe(module, type.members[index], attributes(ir::kFirstParameterSlot + index));
    if (parameter.type.kind == Kind::Void) {
      signature.problem = concat("parameter ", index + 1, " is not a plain number or pointer");
    }
    const bool is_float = parameter.type.kind == Kind::Float || parameter.type.kind == Kind::Double;
    size_t& next_register = is_float ? next_float : next_integer;
    const bool has_register = next_register < (is_float ? kFirstStackWord : kIntegerRegisters);
    parameter.word = has_register ? next_register++ : next_stack++;
    signature.parameters.push_back(parameter);
  }
  if (next_stack > kFrameWords) signature.problem = "it has too many parameters";
  signature.uses_stack = next_stack > kFirstStackWord;
  return signature;
}

bool takes_pointers(const Signature& signature) {
  return std::ranges::any_of(signature.parameters,
                             [](const Parameter& each) { return each.type.kind == Kind::Pointer; });
}

/// Takes each parameter's pointee as it is spelled. As in C, a pointer to bytes takes any buffer.
void set_pointees(Signature& signature, const std::vector<std::string>& pointees) {
  constexpr std::pair<std::string_view, Scalar> kChecked[] = {{"i16", {Kind::Integer, 16}},
                                                              {"i32", {Kind::Integer, 32}},
                                                              {"i64", {Kind::Integer, 64}},
                                                              {"float", {Kind::Float, 32}},
                                                              {"double", {Kind::Double, 64}}};
  for (size_t index = 0; index < std::min(pointees.size(), signature.parameters.size()); ++index) {
    for (const auto& [name, scalar] : kChecked) {
      if (pointees[index] == name) signature.parameters[index].pointee = scalar;
    }
  }
}

std::vector<Signature> list_signatures(const ModuleHandle& handle) {
  const auto lock = lock_with_gil(handle.shared->mutex);
  const ir::Module& module = handle.shared->ir;
  std::vector<Signature> signatures;
  for (const ir::GlobalId id : module.order) {
    if (module[id].has_code() && !ir::is_local(module[id].linkage)) {
      signatures.push_back(signature_of(module, id));
    }
  }
  return signatures;
}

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

  struct Returned {
    uint64_t integer;
    double real;
  };

  Returned call(uint64_t address) const {
    if (!signature_.uses_stack) return call_with(address);
    std::array<uint64_t, kStackWords> stack{};
    std::copy_n(words_.begin() + kFirstStackWord, kStackWords, stack.begin());
    return call_with(address, stack);
  }

 private:
  template <typename... Stack>
  Returned call_with(uint64_t address, Stack... stack) const {
    using Word = uint64_t;
    using Callee = Returned(Word, Word, Word, Word, Word, Word, double, double, double, double,
                            double, double, double, double, Stack...);
    const auto real = [this](size_t index) {
      return std::bit_cast<double>(words_[kIntegerRegisters + index]);
    };
    return reinterpret_cast<Callee*>(address)(words_[0], words_[1], words_[2], words_[3], words_[4],
                                              words_[5], real(0), real(1), real(2), real(3),
                                              real(4), real(5), real(6), real(7), stack...);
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

PyObject* to_python(Frame::Returned returned, const Parameter& result) {
  switch (result.type.kind) {
    case Kind::Void: Py_RETURN_NONE;
    case Kind::Double: return PyFloat_FromDouble(returned.real);
    case Kind::Float:
      return PyFloat_FromDouble(
          std::bit_cast<float>(static_cast<uint32_t>(std::bit_cast<uint64_t>(returned.real))));
    default:
      const uint64_t bits = returned.integer & low_mask(result.type.bits);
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
  const Frame::Returned returned = [&] {
    if (!function.releases_gil) return frame.call(function.address);
    const WithoutGil released;
    return frame.call(function.address);
  }();
  return to_python(returned, signature.result);
}

void free_function(PyObject* self) {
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
                         {Py_tp_repr, reinterpret_cast<void*>(represent)},
                         {Py_tp_members, members},
                         {Py_tp_getset, properties},
                         {}};
  PyType_Spec spec{"dropforge.CompiledFunction", sizeof(Function), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                       Py_TPFLAGS_DISALLOW_INSTANTIATION,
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
