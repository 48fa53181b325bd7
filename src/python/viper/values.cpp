#include "python/viper/values.h"

#include <algorithm>
#include <cstring>

#include "support/bits.h"
#include "support/text.h"
#include "viper/check/tree.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;
using viper::Kind;
using viper::TypeRef;

[[noreturn]] void refuse(PyObject* error, const std::string& message) {
  PyErr_SetString(error, message.c_str());
  throw nb::python_error();
}

[[noreturn]] void mismatch(nb::handle object, TypeRef type) {
  refuse(PyExc_TypeError,
         concat("expected '", spell(type), "', found ", Py_TYPE(object.ptr())->tp_name));
}

uint64_t integer_for(nb::handle object, TypeRef type) {
  if (type->is_character && PyUnicode_Check(object.ptr()) && nb::len(object) == 1) {
    return integer_for(nb::int_(PyUnicode_ReadChar(object.ptr(), 0)), type);
  }
  if (PyIndex_Check(object.ptr()) == 0) mismatch(object, type);
  const nb::object number = nb::steal(PyNumber_Index(object.ptr()));
  if (!number.is_valid()) throw nb::python_error();
  const uint64_t bits =
      type->is_signed ? PyLong_AsLongLong(number.ptr()) : PyLong_AsUnsignedLongLong(number.ptr());
  const unsigned width = type->is(Kind::Bool) ? 1 : type->bytes * 8;
  if (PyErr_Occurred() != nullptr ||
      (type->is_signed ? !fits_signed(static_cast<int64_t>(bits), width)
                       : bits > low_mask(width))) {
    PyErr_Clear();
    refuse(PyExc_OverflowError,
           concat(nb::repr(number).c_str(), " does not fit in '", spell(type), "'"));
  }
  return bits;
}

/// As in C, a pointer to bytes takes any buffer. A struct is checked only for its size.
bool holds(const Py_buffer& view, TypeRef element) {
  if (element->bytes == 1 || element->is(Kind::Void)) return true;
  if (!element->is_number())
    return static_cast<uint64_t>(view.len) % std::max<uint64_t>(size_of(element), 1) == 0;
  const std::string_view format = view.format != nullptr ? view.format : "B";
  const bool is_big_endian = (element->qualifiers & viper::kBigEndian) != 0;
  return view.itemsize == element->bytes && (format.find_first_of(">!") == 0) == is_big_endian &&
         format.find_first_of(element->is(Kind::Float) ? "fd" : "hHiIlLqQnN") == format.size() - 1;
}

/// Calls `visit(type, offset)` for each element or field.
template <typename Visit>
void for_each_part(TypeRef aggregate, Visit visit) {
  if (aggregate->is(Kind::Class)) {
    for (const viper::Field& field : aggregate->record->fields) visit(field.type, field.offset);
    return;
  }
  for (uint64_t index = 0; index < aggregate->length; ++index) {
    visit(aggregate->element, index * size_of(aggregate->element));
  }
}

}  // namespace

bool crosses_to_python(TypeRef type) {
  if (type->is(Kind::Array)) return crosses_to_python(type->element);
  if (type->bit_width != 0 || (type->qualifiers & viper::kBigEndian) != 0) return false;
  if (!type->is(Kind::Class)) return true;
  const viper::Class& record = *type->record;
  return !record.is_virtual && (record.marks & (viper::kUnion | viper::kTagged)) == 0 &&
         std::ranges::all_of(record.fields, crosses_to_python, &viper::Field::type);
}

ViperArguments::~ViperArguments() {
  for (Py_buffer& view : views_) PyBuffer_Release(&view);
}

const void* ViperArguments::address_for(nb::handle object, TypeRef type) {
  if (object.is_none()) return nullptr;
  if (PyLong_Check(object.ptr())) return std::bit_cast<const void*>(integer_for(object, type));
  if (type->is_text() && PyUnicode_Check(object.ptr())) {
    // A copy, since the function may write to it.
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (text == nullptr) throw nb::python_error();
    if (std::memchr(text, 0, size) != nullptr) refuse(PyExc_ValueError, "the string holds a NUL");
    return copies_.emplace_back(text, size).c_str();
  }
  if (!type->is(Kind::Pointer) || PyObject_CheckBuffer(object.ptr()) == 0) mismatch(object, type);
  Py_buffer taken;
  if (PyObject_GetBuffer(object.ptr(), &taken, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
    throw nb::python_error();
  const Py_buffer& view = views_.emplace_back(taken);
  if (!holds(view, type->element)) {
    refuse(PyExc_TypeError, concat("the buffer does not hold '", spell(type->element), "'"));
  }
  if (view.readonly == 0 || (type->element->qualifiers & viper::kConst) != 0) return view.buf;
  if (!PyBytes_Check(object.ptr()))
    refuse(PyExc_ValueError, "the buffer is read-only, but the pointer is not to 'const'");
  return copies_.emplace_back(static_cast<const char*>(view.buf), view.len).c_str();
}

void ViperArguments::write(nb::handle object, TypeRef type, std::byte* out) {
  if (type->is_aggregate()) {
    if (!PyTuple_Check(object.ptr()) && !PyList_Check(object.ptr())) mismatch(object, type);
    const size_t count = type->is(Kind::Class) ? type->record->fields.size() : type->length;
    if (nb::len(object) != count) {
      refuse(PyExc_TypeError,
             concat("'", spell(type), "' has ", count, " parts, not ", nb::len(object)));
    }
    size_t index = 0;
    return for_each_part(type, [&](TypeRef part, uint64_t offset) {
      write(nb::object(object[index++]), part, out + offset);
    });
  }
  uint64_t bits = 0;
  if (type->is(Kind::Float)) {
    const double number = PyFloat_AsDouble(object.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    bits = type->bytes == 4 ? std::bit_cast<uint32_t>(static_cast<float>(number))
                            : std::bit_cast<uint64_t>(number);
  } else {
    bits = type->is_integer() ? integer_for(object, type)
                              : std::bit_cast<uint64_t>(address_for(object, type));
  }
  std::memcpy(out, &bits, type->bytes);
}

nb::object read_viper_value(const std::byte* value, TypeRef type) {
  if (type->is_aggregate()) {
    nb::list parts;
    for_each_part(type, [&](TypeRef part, uint64_t offset) {
      parts.append(read_viper_value(value + offset, part));
    });
    return nb::tuple(parts);
  }
  uint64_t bits = 0;
  std::memcpy(&bits, value, type->bytes);
  if (type->is(Kind::Bool)) return nb::bool_(bits != 0);
  if (type->is(Kind::Float)) {
    return nb::float_(type->bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                       : std::bit_cast<double>(bits));
  }
  if (type->is_signed) return nb::int_(sign_extend(bits, type->bytes * 8));
  if (bits == 0 && !type->is_integer()) return nb::none();
  if (!type->is_text()) return nb::int_(bits);
  const auto* text = std::bit_cast<const char*>(bits);
  return nb::steal(
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "surrogateescape"));
}

}  // namespace dropforge::python
