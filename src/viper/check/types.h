// Viper's types. They are interned by structure, so equal types are the same address. Everything
// that changes how memory is read or written is part of the type: const, volatile, byte order and
// a bit-field's position.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "support/hash_index.h"
#include "support/id.h"

namespace dropforge::viper {

struct Class;
struct Type;
using TypeRef = const Type*;

enum class Kind : uint8_t {
  Void,
  Bool,
  Integer,
  Enum,
  Float,
  Pointer,
  Null,
  Callable,
  Array,
  Class
};

inline constexpr uint8_t kConst = 1, kVolatile = 2, kBigEndian = 4, kLittleEndian = 8;
inline constexpr uint64_t kUnknownLength = UINT64_MAX;
inline constexpr uint8_t kPointerSize = 8;

struct Type {
  Kind kind = Kind::Void;
  uint8_t bytes = 0;  ///< Of a scalar.
  bool is_signed = false;
  bool is_character = false;
  bool is_variadic = false;
  uint8_t qualifiers = 0;  ///< An array's are on its elements.
  uint8_t bit_width = 0;
  uint8_t bit_offset = 0;     ///< In the order of allocation, which follows the byte order.
  uint8_t unit_bytes = 0;     ///< How much memory an access to a bit-field touches.
  TypeRef element = nullptr;  ///< Or the pointee, or the result.
  uint64_t length = 0;
  Class* record = nullptr;  ///< Of a class or enum.
  std::vector<TypeRef> parameters;

  // These follow from the above.
  TypeRef plain = nullptr;  ///< The type of a value loaded from such a place.
  mutable TypeRef pointer = nullptr;
  uint32_t depth = 0;
  Id<Type> id;

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_integer() const { return kind >= Kind::Bool && kind <= Kind::Enum; }
  bool is_number() const { return kind >= Kind::Bool && kind <= Kind::Float; }
  bool is_address() const { return kind >= Kind::Pointer && kind <= Kind::Callable; }
  bool is_aggregate() const { return kind >= Kind::Array; }
  bool points_to(Kind wanted) const { return kind == Kind::Pointer && element->kind == wanted; }
  bool is_text() const { return kind == Kind::Pointer && element->is_character; }
  /// The class of a value, or of what a pointer points to; else null.
  Class* object_class() const {
    return is(Kind::Class) ? record : points_to(Kind::Class) ? element->record : nullptr;
  }
  /// The same, or an enum: what has the members of such a value.
  Class* member_class() const { return is(Kind::Enum) ? record : object_class(); }
};

class Types {
 public:
  Types();
  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;
  ~Types() = default;

  TypeRef intern(Type type);
  TypeRef pointer_to(TypeRef type);
  TypeRef array_of(TypeRef element, uint64_t length);
  TypeRef qualified(TypeRef type, uint8_t qualifiers);

  TypeRef none, boolean, character, int8, uint8, int16, uint16, int32, uint32, int64, uint64;
  TypeRef float32, float64, null, raw_pointer, text;

 private:
  std::deque<Type> types_;
  HashIndex<Id<Type>> index_;
};

/// The qualifiers of a place of this type, which for an array are those of its elements.
inline uint8_t qualifiers_of(TypeRef type) {
  while (type->is(Kind::Array)) type = type->element;
  return type->qualifiers;
}

// A class must have been laid out.
uint64_t size_of(TypeRef type);
uint32_t alignment_of(TypeRef type);
bool holds_vtable(TypeRef type);

std::string spell(TypeRef type);

}  // namespace dropforge::viper
