#include "python/ir/interner.h"

#include <cmath>

#include "format/fragments.h"
#include "format/parser.h"
#include "ir/keywords.h"
#include "python/ir/globals.h"
#include "python/ir/printer.h"
#include "support/quoting.h"

namespace dropforge::python::front {

using ir::TypeId;
using ir::Value;

long long number_from(PyObject* number, long long least, long long most) {
  expect(number != nullptr && PyLong_CheckExact(number));
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
  expect(overflow == 0 && value >= least && value <= most);
  return value;
}

size_t word_index(std::span<const std::string_view> names, nb::handle word) {
  if (!is_true(word)) return 0;
  const auto found = std::ranges::find(names, view_of(word));
  expect(found != names.end());
  return found - names.begin();
}

ir::Align alignment_from(nb::handle bytes) {
  if (!bytes.is_valid() || bytes.is_none()) return {};
  const auto count = static_cast<uint64_t>(number_from(bytes.ptr(), 1, UINT32_MAX));
  expect(std::has_single_bit(count));
  return ir::Align::of(count);
}

ir::CallingConvention convention_from(nb::handle word) {
  if (!is_true(word)) return ir::CallingConvention::C;
  const auto* const found =
      std::ranges::find(ir::kConventionNames, view_of(word), &ir::ConventionName::text);
  expect(found != std::end(ir::kConventionNames));
  return static_cast<ir::CallingConvention>(found->number);
}

std::string_view unescaped_view(nb::handle text) {
  const std::string_view view = view_of(text);
  expect(std::ranges::none_of(view, [](char letter) { return letter == '"' || letter == '\\'; }));
  return view;
}

// Types.

TypeId Interner::type(nb::handle object, unsigned depth) {
  const Kind kind = stock_kind_of(object);
  expect(kind != Kind::Custom && depth < format::kMaxNesting);
  const Type& given = as<Type>(object);
  ir::TypeTable& types = module_.types;
  switch (kind) {
    case Kind::Integer: return types.integer(number_from(given.count, 1, ir::kMaxIntegerBits));
    case Kind::Half: return ir::kHalf;
    case Kind::BFloat: return ir::kBFloat;
    case Kind::Float: return ir::kFloat;
    case Kind::Double: return ir::kDouble;
    case Kind::Fp128: return ir::kFp128;
    case Kind::Void: return ir::kVoid;
    case Kind::OpaquePointer:
    case Kind::TypedPointer: number_from(given.count, 0, 0); return ir::kPtr;
    case Kind::Vector: {
      const TypeId element = member(or_none(given.element), depth);
      expect(element <= ir::kPtr);
      return types.vector(element, number_from(given.count, 1, UINT16_MAX));
    }
    case Kind::Array: {
      const TypeId element = member(or_none(given.element), depth);
      return types.array(element, number_from(given.count, 0, INT64_MAX));
    }
    case Kind::LiteralStruct: {
      const ir::StructShape shape{.is_packed = is_true(or_none(given.flag))};
      return types.literal_struct(members(or_none(given.members), depth), shape);
    }
    case Kind::Function: {
      const TypeId result = type(or_none(given.element), depth + 1);
      expect(types[result].kind != ir::TypeKind::Function);
      const ir::FunctionShape shape{.is_vararg = is_true(or_none(given.flag))};
      return types.function(result, members(or_none(given.members), depth), shape);
    }
    case Kind::IdentifiedStruct: {
      const StringId name = module_.strings.find(view_of(or_none(given.element)));
      expect(name && types.find_struct(name));
      return types.find_struct(name);
    }
    default: throw NeedsText();
  }
}

TypeId Interner::member(nb::handle object, unsigned depth) {
  const TypeId id = type(object, depth + 1);
  expect(id != ir::kVoid && module_.types[id].kind != ir::TypeKind::Function);
  return id;
}

std::vector<TypeId> Interner::members(nb::handle objects, unsigned depth) {
  const Ref given = tuple_of(objects);
  std::vector<TypeId> ids;
  ids.reserve(items(given).size());
  for (PyObject* each : items(given)) ids.push_back(member(each, depth));
  return ids;
}

// Constants.

Value Interner::value(nb::handle object, unsigned depth) {
  expect(depth < format::kMaxNesting);
  const bool is_function = stock_function(object) != nullptr;
  const TypeId id = is_function && !as<Global>(object).type ? ir::kPtr : member(type_of(object));
  if (is_function || stock_variable(object) != nullptr) {
    const ir::GlobalId global = module_.find_global(view_of(or_none(as<Global>(object).name)));
    expect(global && id == ir::kPtr);
    return global;
  }
  if (const Constant* constant = stock_constant(object); constant && constant->value) {
    if (const Value known = content(id, nb::borrow(constant->value), depth)) return known;
  }
  // A FormattedConstant, such as a constant expression, or an object of a user's class.
  Text text;
  write_reference(text, object);
  return format::parse_constant(text.view(), id, module_);
}

// None if the constant's text has to decide.
Value Interner::content(TypeId type, nb::handle held, unsigned depth) {
  const ir::Type whole = module_.types[type];
  PyObject* const object = held.ptr();
  if (whole.is_integer() && PyLong_CheckExact(object)) return integer(type, held);
  if (type == ir::kI1 && PyBool_Check(object)) return module_.integer(type, object == Py_True);
  if (PyLong_CheckExact(object) || PyFloat_CheckExact(object)) return real(type, held);
  if (held.is_none()) return whole.is_opaque ? Value() : module_.zero(type);
  if (is_undefined(held)) return module_.undef(type);
  if (is_poison(held)) return module_.poison(type);
  if (PyByteArray_Check(object)) {
    const Value bytes = module_.bytes(bytes_from(held));
    expect(module_.type_of(bytes) == type);
    return bytes;
  }
  const bool has_members = (whole.is_aggregate() && !whole.is_opaque) || whole.is_vector();
  return has_members && is_list_or_tuple(object) ? aggregate(type, held, depth) : Value();
}

// As in text, a number that does not fit is truncated.
Value Interner::integer(TypeId type, nb::handle number) {
  constexpr uint32_t kWordBits = 64;
  const uint32_t bits = module_.types[type].bits;
  const auto low_word = [](nb::handle rest) { return PyLong_AsUnsignedLongLongMask(rest.ptr()); };
  if (bits <= kWordBits) return module_.integer(type, static_cast<int64_t>(low_word(number)));
  // Shifting is quadratic.
  constexpr uint32_t kWidestShifted = 4096;
  if (bits > kWidestShifted) return {};
  std::vector<uint64_t> words;
  for (Ref rest = nb::borrow(number); words.size() * kWordBits < bits;
       rest >>= nb::int_(kWordBits)) {
    words.push_back(low_word(rest));
  }
  return module_.from_words(type, words);
}

Value Interner::real(TypeId type, nb::handle number) {
  const double exact = PyFloat_AsDouble(number.ptr());
  if (PyErr_Occurred() != nullptr) throw_pending_error();
  if (type == ir::kDouble) return module_.from_bits(type, std::bit_cast<uint64_t>(exact));
  if (type == ir::kFloat &&
      (std::isinf(exact) || std::abs(exact) <= std::numeric_limits<float>::max())) {
    return module_.from_bits(type, std::bit_cast<uint32_t>(static_cast<float>(exact)));
  }
  if (type != ir::kHalf) return {};
  std::array<char, 2> bytes{};
  checked(PyFloat_Pack2(exact, bytes.data(), PY_LITTLE_ENDIAN));
  return module_.from_bits(type, std::bit_cast<uint16_t>(bytes));
}

Value Interner::aggregate(TypeId type, nb::handle held, unsigned depth) {
  const ir::Type whole = module_.types[type];
  const Ref given = tuple_of(held);
  expect(items(given).size() == whole.member_count());
  std::vector<Value> values;
  values.reserve(whole.member_count());
  for (PyObject* each : items(given)) {
    values.push_back(value(each, depth + 1));
    expect(module_.type_of(values.back()) == whole.member(values.size() - 1));
  }
  return module_.aggregate(type, values);
}

// Python holds attributes as LLVM's words, some of them with arguments.
ir::AttributeSetId Interner::attributes(nb::handle set, nb::handle type, uint8_t position) {
  if (!set.is_valid() || set.is_none()) return {};
  Text text;
  for (const nb::handle word : call_method(set, "_to_list"_str, type)) text.write(word, " ");
  return text.size() == 0 ? ir::AttributeSetId()
                          : format::parse_attributes(text.view(), position, module_);
}

// Metadata.

ir::MetadataId Interner::node(nb::handle object) {
  expect(Py_IS_TYPE(object.ptr(), public_class<"MDValue">()));
  const Ref name = attribute(object, "_name"_str);
  const std::string_view digits = view_of(name);
  size_t position = SIZE_MAX;
  const char* const end = std::from_chars(digits.begin(), digits.end(), position).ptr;
  expect(end == digits.end() && position < items(nodes_).size() &&
         object.is(items(nodes_)[position]));
  return ir::MetadataId(position);
}

ir::MetadataField Interner::field(nb::handle element) {
  if (kind_of(type_of(element)) != Kind::Metadata) return ir::MetadataField::of(value(element));
  if (Py_IS_TYPE(element.ptr(), public_class<"MetaDataString">())) {
    return ir::MetadataField::of(
        module_.strings.intern(bytes_from(attribute(element, "string"_str))));
  }
  const Constant* const constant = stock_constant(element);
  if (constant != nullptr && constant->value == Py_None) return {};
  return ir::MetadataField::of(node(element));
}

StringId Interner::metadata_name(nb::handle name) {
  const std::string_view text = view_of(name);
  expect(!text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_character));
  return module_.strings.intern(text);
}

ir::AttachmentsId Interner::attachments(nb::handle attached) {
  if (!is_true(attached)) return {};
  std::vector<ir::Attachment> list;
  for (const nb::handle kind : tuple_of(attached)) {
    expect(view_of(kind) != "dbg");
    list.push_back(
        {metadata_name(kind), node(owned(PyObject_GetItem(attached.ptr(), kind.ptr())))});
  }
  return module_.metadata.attachments.intern(list);
}

}  // namespace dropforge::python::front
