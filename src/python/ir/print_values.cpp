// The text of types and constants, and of any value where it is an operand.
#include "python/ir/globals.h"
#include "python/ir/printer.h"

namespace dropforge::python::front {
namespace {

// The bits in hexadecimal, padded on the left to sixteen columns.
void write_double(Text& out, nb::handle number) {
  constexpr std::string_view kPadding = "              ";
  const auto bits = std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(
      (PyFloat_CheckExact(number.ptr()) ? nb::borrow(number) : owned(PyNumber_Float(number.ptr())))
          .ptr()));
  char digits[16];
  const std::string_view hex(digits, std::to_chars(digits, std::end(digits), bits, 16).ptr);
  out.write(kPadding.substr(std::min(hex.size(), kPadding.size())), "0x", hex);
}

bool write_number(Text& out, const Constant& constant) {
  if (constant.type == nullptr || constant.value == nullptr) return false;
  const Kind kind = stock_kind_of(constant.type);
  if (kind == Kind::Integer && PyLong_CheckExact(constant.value)) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(constant.value, &overflow);
    if (overflow == 0) out.write(number);
    return overflow == 0;
  }
  if (kind != Kind::Double || !PyFloat_CheckExact(constant.value)) return false;
  write_double(out, constant.value);
  return true;
}

void write_escaped(Text& out, nb::handle text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char letter : bytes_from(text)) {
    const auto byte = static_cast<uint8_t>(letter);
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
      out.write("\\", kDigits.substr(byte / 16, 1), kDigits.substr(byte % 16, 1));
    } else {
      out.write(std::string_view(&letter, 1));
    }
  }
}

void write_typed_list(Text& out, nb::handle values) {
  std::string_view separator;
  for (const nb::handle value : values) {
    out.write(std::exchange(separator, ", "));
    write_typed(out, value);
  }
}

// Gives whether there was any.
bool write_types(Text& out, nb::handle types) {
  std::string_view separator;
  for (const nb::handle type : types) out.write(std::exchange(separator, ", "), type);
  return !separator.empty();
}

std::pair<std::string_view, std::string_view> brackets_of(const Type& type) {
  if (type.kind == Kind::Array) return {"[", "]"};
  if (type.kind == Kind::Vector) return {"<", ">"};
  if (is_true(or_none(type.flag))) return {"<{", "}>"};
  return {"{", "}"};
}

void write_pointer(Text& out, const Type& type) {
  static PyObject* settings = nullptr;
  if (settings == nullptr) assign(settings, nb::module_::import_("dropforge.ir.types"));
  const bool is_typed = type.kind == Kind::TypedPointer &&
                        is_true(attribute(settings, "ir_layer_typed_pointers_enabled"_str));
  is_typed ? out.write(or_none(type.element)) : out.write("ptr");
  if (const Ref space = or_none(type.count); is_true(space)) out.write(" addrspace(", space, ")");
  if (is_typed) out.write("*");
}

constexpr Method kFunctions[] = {
    {"quoted", "name", printed<write_quoted>},
    {"escaped", "text", printed<write_escaped>},
    {"double_text", "number", printed<write_double>},
    {"typed", "value", printed<write_typed>},
    {"typed_list", "values", printed<write_typed_list>},
    {"attachments_text", "attached, separator",
     [](const Call& call) {
       Text out;
       write_attachments(out, call[0], view_of(call[1]));
       return str_from(out.view());
     }},
};

}  // namespace

void write_composite(Text& out, nb::handle type) {
  const Type& parts = as<Type>(type);
  if (is_pointer(parts.kind)) return write_pointer(out, parts);
  if (is_struct(parts.kind)) return write_fields(out, type);
  if (parts.kind == Kind::Function) {
    out.write(or_none(parts.element), " (");
    const bool has_parameters = write_types(out, or_none(parts.members));
    if (is_true(or_none(parts.flag))) out.write(std::string_view(has_parameters ? ", ..." : "..."));
    return out.write(")");
  }
  const auto [opening, closing] = brackets_of(parts);
  const Ref count = owned(PyNumber_Long(or_none(parts.count).ptr()));
  out.write(opening, count, " x ", or_none(parts.element), closing);
}

void write_fields(Text& out, nb::handle type) {
  const auto [opening, closing] = brackets_of(as<Type>(type));
  out.write(opening);
  write_types(out, or_none(as<Type>(type).members));
  out.write(closing);
}

void write_members(Text& out, nb::handle type, nb::handle values) {
  const Descent descent;
  const auto [opening, closing] = brackets_of(as<Type>(type));
  out.write(opening);
  write_typed_list(out, values);
  out.write(closing);
}

void write_quoted(Text& out, nb::handle name) {
  out.write("\"");
  out.put_escaped(view_of(name));
  out.write("\"");
}

void write_content(Text& out, nb::handle constant) {
  if (write_number(out, as<Constant>(constant))) return;
  const Ref content = attribute(constant, "constant"_str);
  if (content.is_none()) return out.write(attribute(type_of(constant), "null"_str));
  if (is_undefined(content)) return out.write("undef");
  if (is_poison(content)) return out.write("poison");
  if (!PyByteArray_Check(content.ptr())) {
    return out.write(call_method(type_of(constant), "format_constant"_str, content));
  }
  out.write("c\"");
  write_escaped(out, content);
  out.write("\"");
}

void write_reference(Text& out, nb::handle value) {
  if (stock_constant(value) != nullptr) return write_content(out, value);
  if (stock_function(value) == nullptr && stock_variable(value) == nullptr) {
    return out.write(call_method(value, "get_reference"_str));
  }
  out.write("@");
  write_quoted(out, or_none(as<Global>(value).name));
}

void write_typed(Text& out, nb::handle value) {
  out.write(type_of(value), " ");
  write_reference(out, value);
}

void write_attachments(Text& out, nb::handle attached, std::string_view separator) {
  if (!is_true(attached)) return;
  for (const nb::handle kind : tuple_of(attached)) {
    out.write(separator, "!", kind, " ");
    write_reference(out, owned(PyObject_GetItem(attached.ptr(), kind.ptr())));
  }
}

void add_value_printers(const nb::module_& module) {
  checked(PyModule_AddFunctions(module.ptr(), MethodTable<kFunctions>::definitions()));
}

}  // namespace dropforge::python::front
