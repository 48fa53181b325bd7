// A module's types. All but identified structs are interned, so equal types have equal ids.
#pragma once

#include <span>

#include "ir/value.h"
#include "support/interner.h"

namespace dropforge::ir {

enum class TypeKind : uint8_t {
  Integer,
  Half,
  BFloat,
  Float,
  Double,
  X86Fp80,
  Fp128,
  PpcFp128,
  Pointer,
  Void,
  Label,
  Metadata,
  Token,
  X86Amx,
  Vector,
  ScalableVector,
  Array,
  Struct,
  Function,
  TargetExtension,
  RawText,  ///< Printed as its name; it means something only once the text is parsed.
};

// Every module starts with these.
inline constexpr TypeId kI1{0}, kI8{1}, kI16{2}, kI32{3}, kI64{4}, kI128{5}, kHalf{6}, kBFloat{7},
    kFloat{8}, kDouble{9}, kX86Fp80{10}, kFp128{11}, kPpcFp128{12}, kPtr{13}, kVoid{14}, kLabel{15},
    kMetadata{16}, kToken{17}, kX86Amx{18};

inline constexpr uint32_t kMaxIntegerBits = 1U << 23;

struct Type {
  TypeKind kind = TypeKind::Void;
  bool is_packed = false;
  bool is_vararg = false;
  bool is_identified = false;  ///< A struct that is its own type, whatever its members.
  bool is_opaque = false;      ///< An identified struct that has no body yet.
  /// Integers and floats: the width. Pointers: the address space.
  uint32_t bits = 0;
  /// Arrays and vectors: the element. Functions: the result. Pointers: the pointee, if spelled.
  TypeId element{};
  /// The same type without pointees. Only canonical ids go into instructions and constants.
  TypeId canonical{};
  /// Identified structs (none if numbered), target extensions and raw text.
  StringId name{};
  uint64_t count = 0;  ///< Of an array's or vector's elements.
  /// A struct's fields, a function's parameters, a target extension's type parameters.
  std::span<const TypeId> members{};
  std::span<const uint32_t> numbers{};  ///< A target extension's integer parameters.

  bool is_integer() const { return kind == TypeKind::Integer; }
  bool is_float() const { return kind >= TypeKind::Half && kind <= TypeKind::PpcFp128; }
  bool is_pointer() const { return kind == TypeKind::Pointer; }
  bool is_vector() const { return kind == TypeKind::Vector || kind == TypeKind::ScalableVector; }
  bool is_aggregate() const { return kind == TypeKind::Array || kind == TypeKind::Struct; }
  uint32_t address_space() const { return bits; }

  /// For aggregates and vectors.
  uint64_t member_count() const { return kind == TypeKind::Struct ? members.size() : count; }
  TypeId member(uint64_t index) const {
    return kind == TypeKind::Struct ? members[index] : element;
  }
};

struct FunctionShape {
  bool is_vararg = false;
};
struct StructShape {
  bool is_packed = false;
};

/// Adding a type invalidates references to Type records, but not the spans in them.
class TypeTable {
 public:
  TypeTable();

  const Type& operator[](TypeId id) const { return types_[id]; }
  size_t size() const { return types_.size(); }
  IdRange<TypeId> ids() const { return types_.ids(); }

  TypeId integer(uint32_t bits);
  TypeId pointer(uint32_t address_space);
  /// A spelling of `pointer(address_space)`.
  TypeId pointer_to(TypeId pointee, uint32_t address_space);
  TypeId array(TypeId element, uint64_t count);
  TypeId vector(TypeId element, uint64_t count);
  TypeId scalable_vector(TypeId element, uint64_t count);
  TypeId literal_struct(std::span<const TypeId> fields, StructShape shape = {});
  TypeId function(TypeId result, std::span<const TypeId> parameters, FunctionShape shape = {});
  /// Any type but an identified struct, from its record; `canonical` is worked out here.
  TypeId intern(Type type);

  /// A new opaque struct. The name is none, or one that no other struct has.
  TypeId identified_struct(StringId name);
  TypeId find_struct(StringId name) const;
  /// Stores the canonical form of each field.
  void set_body(TypeId identified, std::span<const TypeId> fields, StructShape shape = {});

  /// A vector's element, or the type itself.
  TypeId scalar_of(TypeId id) const { return types_[id].is_vector() ? types_[id].element : id; }
  /// `scalar` in the shape of `shape`: a vector of it if `shape` is a vector.
  TypeId shaped_like(TypeId shape, TypeId scalar);

  void trim() { types_.shrink_to_fit(); }
  size_t bytes_used() const;

 private:
  TypeId canonical_form(Type type);

  SideTable<TypeId, Type> types_;
  HashIndex<TypeId> structural_;
  HashIndex<TypeId> by_name_;
  Arena arena_;
};

}  // namespace dropforge::ir
