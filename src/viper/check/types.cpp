#include "viper/check/types.h"

#include <bit>

#include "support/text.h"
#include "viper/check/tree.h"

namespace dropforge::viper {
namespace {

auto key_of(const Type& type) {
  return std::tie(type.kind, type.bytes, type.is_signed, type.is_character, type.is_variadic,
                  type.qualifiers, type.bit_width, type.bit_offset, type.unit_bytes, type.element,
                  type.length, type.record, type.parameters);
}

std::string spell_plain(TypeRef type) {
  switch (type->kind) {
    case Kind::Void:
    case Kind::Null: return "None";
    case Kind::Bool: return "bool";
    case Kind::Integer:
      if (type->is_character) return "char";
      if (type->bytes == 4) return type->is_signed ? "int" : "uint";
      return concat(type->is_signed ? "int" : "uint", type->bytes * 8);
    case Kind::Float: return type->bytes == 4 ? "float" : "double";
    case Kind::Enum:
    case Kind::Class: return type->record->name;
    case Kind::Array:
      return concat("[", type->length == kUnknownLength ? "" : concat(type->length), "]",
                    spell(type->element));
    case Kind::Pointer:
      if (type->element->is(Kind::Void)) return "rawptr";
      if (type->is_text() && type->element->qualifiers == 0) return "str";
      if (type->element->is(Kind::Array) || type->element->qualifiers >= kBigEndian) {
        return concat("rawptr[", spell(type->element), "]");
      }
      return spell(type->element) + "*";
    case Kind::Callable: break;
  }
  std::string list;
  for (const TypeRef each : type->parameters) append(list, list.empty() ? "" : ", ", spell(each));
  return concat("callable[[", list, type->is_variadic ? ", ..." : "", "], ", spell(type->element),
                "]");
}

}  // namespace

Types::Types() {
  none = intern({});
  boolean = intern({.kind = Kind::Bool, .bytes = 1});
  character = intern({.kind = Kind::Integer, .bytes = 1, .is_signed = true, .is_character = true});
  uint8_t bytes = 1;
  for (const auto& [with_sign, without] :
       {std::pair(&int8, &uint8), std::pair(&int16, &uint16), std::pair(&int32, &uint32),
        std::pair(&int64, &uint64)}) {
    *with_sign = intern({.kind = Kind::Integer, .bytes = bytes, .is_signed = true});
    *without = intern({.kind = Kind::Integer, .bytes = bytes});
    bytes *= 2;
  }
  float32 = intern({.kind = Kind::Float, .bytes = 4});
  float64 = intern({.kind = Kind::Float, .bytes = 8});
  null = intern({.kind = Kind::Null, .bytes = kPointerSize});
  raw_pointer = pointer_to(none);
  text = pointer_to(character);
}

TypeRef Types::intern(Type type) {
  const auto bits = [](const void* address) { return std::bit_cast<uintptr_t>(address); };
  uint64_t hash = hash_mix(bits(type.element) + type.length, bits(type.record) + type.bytes);
  hash = hash_mix(hash, type.qualifiers | type.bit_offset << 8 | type.bit_width << 16);
  type.depth = type.element != nullptr ? type.element->depth + 1 : 0;
  for (const TypeRef parameter : type.parameters) {
    hash = hash_mix(hash, bits(parameter));
    type.depth += parameter->depth + 1;
  }
  type.pointer = type.plain = nullptr;
  if (type.qualifiers != 0 || type.bit_width != 0) {
    Type plain = type;
    plain.qualifiers = plain.bit_width = plain.bit_offset = plain.unit_bytes = 0;
    type.plain = intern(std::move(plain));
  }
  const auto matches = [&](Id<Type> id) { return key_of(types_[id.index]) == key_of(type); };
  const auto create = [&] {
    Type& added = types_.emplace_back(std::move(type));
    if (added.plain == nullptr) added.plain = &added;
    return added.id = Id<Type>(types_.size() - 1);
  };
  return &types_[index_.intern(hash, matches, create).index];
}

TypeRef Types::pointer_to(TypeRef type) {
  if (type->pointer == nullptr) {
    type->pointer = intern({.kind = Kind::Pointer, .bytes = kPointerSize, .element = type});
  }
  return type->pointer;
}

TypeRef Types::array_of(TypeRef element, uint64_t length) {
  return intern({.kind = Kind::Array, .element = element, .length = length});
}

TypeRef Types::qualified(TypeRef type, uint8_t qualifiers) {
  if ((type->qualifiers | qualifiers) == type->qualifiers) return type;
  if (type->is(Kind::Array)) return array_of(qualified(type->element, qualifiers), type->length);
  Type copy = *type;
  if (copy.qualifiers >= kBigEndian) qualifiers &= kConst | kVolatile;  // The nearest order wins.
  copy.qualifiers |= qualifiers;
  return intern(std::move(copy));
}

uint64_t size_of(TypeRef type) {
  if (type->is(Kind::Array)) return size_of(type->element) * type->length;
  return type->is(Kind::Class) ? type->record->size : type->bytes;
}

uint32_t alignment_of(TypeRef type) {
  if (type->is(Kind::Array)) return alignment_of(type->element);
  return type->is(Kind::Class) ? type->record->alignment : std::max<uint32_t>(type->bytes, 1);
}

bool holds_vtable(TypeRef type) {
  if (type->is(Kind::Array)) return type->length > 0 && holds_vtable(type->element);
  return type->is(Kind::Class) && type->record->holds_vtable;
}

std::string spell(TypeRef type) {
  const auto word = [&](uint8_t bit, const char* text) {
    return (type->qualifiers & bit) != 0 ? text : "";
  };
  return concat(word(kConst, "const "), word(kVolatile, "volatile "), spell_plain(type),
                word(kBigEndian, " | t.BigEndian"), word(kLittleEndian, " | t.LittleEndian"));
}

}  // namespace dropforge::viper
