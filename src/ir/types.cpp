#include "ir/types.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace dropforge::ir {
namespace {

// In the order of kI1 to kX86Amx.
constexpr std::pair<TypeKind, uint32_t> kBuiltIn[] = {
    {TypeKind::Integer, 1},    {TypeKind::Integer, 8},  {TypeKind::Integer, 16},
    {TypeKind::Integer, 32},   {TypeKind::Integer, 64}, {TypeKind::Integer, 128},
    {TypeKind::Half, 16},      {TypeKind::BFloat, 16},  {TypeKind::Float, 32},
    {TypeKind::Double, 64},    {TypeKind::X86Fp80, 80}, {TypeKind::Fp128, 128},
    {TypeKind::PpcFp128, 128}, {TypeKind::Pointer, 0},  {TypeKind::Void, 0},
    {TypeKind::Label, 0},      {TypeKind::Metadata, 0}, {TypeKind::Token, 0},
    {TypeKind::X86Amx, 0},
};

uint64_t hash_of(const Type& type) {
  uint64_t hash = hash_mix(static_cast<uint64_t>(type.kind) << 32 | type.bits, type.count << 8);
  hash = hash_mix(hash, uint64_t{type.element.index} << 32 | type.name.index);
  return hash_bytes(bytes_of(type.members), hash);
}

bool same_structure(const Type& left, const Type& right) {
  return left.kind == right.kind && left.bits == right.bits && left.element == right.element &&
         left.count == right.count && left.name == right.name &&
         left.is_packed == right.is_packed && left.is_vararg == right.is_vararg &&
         std::ranges::equal(left.members, right.members) &&
         std::ranges::equal(left.numbers, right.numbers);
}

}  // namespace

TypeTable::TypeTable() {
  // Copying these takes a fifth of the time of interning them. They are never destroyed, as a
  // thread may still be compiling while the process exits.
  static const auto* const kStart = [this] {
    for (const auto& [kind, bits] : kBuiltIn) intern({.kind = kind, .bits = bits});
    return new std::pair(types_, structural_);
  }();
  types_.reserve(32);
  types_ = kStart->first;
  structural_ = kStart->second;
}

TypeId TypeTable::integer(uint32_t bits) {
  switch (bits) {
    case 1: return kI1;
    case 8: return kI8;
    case 16: return kI16;
    case 32: return kI32;
    case 64: return kI64;
    default: return intern({.kind = TypeKind::Integer, .bits = bits});
  }
}

TypeId TypeTable::pointer(uint32_t address_space) {
  return address_space == 0 ? kPtr : intern({.kind = TypeKind::Pointer, .bits = address_space});
}

TypeId TypeTable::pointer_to(TypeId pointee, uint32_t address_space) {
  return intern({.kind = TypeKind::Pointer, .bits = address_space, .element = pointee});
}

TypeId TypeTable::array(TypeId element, uint64_t count) {
  return intern({.kind = TypeKind::Array, .element = element, .count = count});
}

TypeId TypeTable::vector(TypeId element, uint64_t count) {
  return intern({.kind = TypeKind::Vector, .element = element, .count = count});
}

TypeId TypeTable::scalable_vector(TypeId element, uint64_t count) {
  return intern({.kind = TypeKind::ScalableVector, .element = element, .count = count});
}

TypeId TypeTable::literal_struct(std::span<const TypeId> fields, StructShape shape) {
  return intern({.kind = TypeKind::Struct, .is_packed = shape.is_packed, .members = fields});
}

TypeId TypeTable::function(TypeId result, std::span<const TypeId> parameters, FunctionShape shape) {
  return intern({.kind = TypeKind::Function,
                 .is_vararg = shape.is_vararg,
                 .element = result,
                 .members = parameters});
}

TypeId TypeTable::intern(Type type) {
  const uint64_t hash = hash_of(type);
  const auto matches = [&](TypeId id) { return same_structure(types_[id], type); };
  if (const TypeId known = structural_.find(hash, matches)) return known;

  const TypeId canonical = canonical_form(type);
  return structural_.intern(hash, matches, [&] {
    type.canonical = canonical ? canonical : TypeId(types_.size());
    type.members = arena_.store(type.members);
    type.numbers = arena_.store(type.numbers);
    return types_.add(type);
  });
}

// None if the type is canonical already.
TypeId TypeTable::canonical_form(Type type) {
  if (type.is_pointer()) return type.element ? pointer(type.address_space()) : TypeId();
  const auto is_spelled = [&](TypeId id) { return id && types_[id].canonical != id; };
  if (!is_spelled(type.element) && std::ranges::none_of(type.members, is_spelled)) return {};

  std::vector<TypeId> members(type.members.begin(), type.members.end());
  for (TypeId& member : members) member = types_[member].canonical;
  type.members = members;
  if (type.element) type.element = types_[type.element].canonical;
  return intern(type);
}

TypeId TypeTable::identified_struct(StringId name) {
  const TypeId id = types_.add({.kind = TypeKind::Struct,
                                .is_identified = true,
                                .is_opaque = true,
                                .canonical = TypeId(types_.size()),
                                .name = name});
  if (name)
    by_name_.intern(hash_mix(0, name.index), [](TypeId) { return false; }, [&] { return id; });
  return id;
}

TypeId TypeTable::find_struct(StringId name) const {
  return by_name_.find(hash_mix(0, name.index), [&](TypeId id) { return types_[id].name == name; });
}

void TypeTable::set_body(TypeId identified, std::span<const TypeId> fields, StructShape shape) {
  std::vector<TypeId> canonical(fields.begin(), fields.end());
  for (TypeId& field : canonical) field = types_[field].canonical;
  Type& type = types_[identified];
  type.members = arena_.store<TypeId>(canonical);
  type.is_packed = shape.is_packed;
  type.is_opaque = false;
}

TypeId TypeTable::shaped_like(TypeId shape, TypeId scalar) {
  const Type& model = types_[shape];
  if (!model.is_vector()) return scalar;
  return intern({.kind = model.kind, .element = scalar, .count = model.count});
}

size_t TypeTable::bytes_used() const {
  return types_.bytes_used() + structural_.bytes_used() + by_name_.bytes_used() +
         arena_.bytes_used();
}

}  // namespace dropforge::ir
