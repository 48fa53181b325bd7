// Reads the table of types. Without typed pointers, each refers only to earlier ones.
#include "format/bitcode/reader.h"
#include "format/parser.h"
#include "ir/typing.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;

void Reader::read_types() {
  StringId name;
  stream_.read_block(record_, [&] {
    if (static_cast<TypeCode>(record_.code) == TypeCode::Count) return;
    if (static_cast<TypeCode>(record_.code) == TypeCode::Name) {
      name = take_string();
      return;
    }
    unsigned depth = 0;
    const TypeId type = read_type(name, depth);
    if (depth > kMaxNesting) unsupported(concat("nesting deeper than ", kMaxNesting, " levels"));
    types_.push_back(type);
    type_depths_.push_back(module_.types[type].is_identified ? 0 : depth);
  });
}

// Uses up `name` if the type has one.
TypeId Reader::read_type(StringId& name, unsigned& depth) {
  TypeTable& types = module_.types;
  const size_t plain = index_in(kPlainTypeCodes, record_.code);
  if (record_.code != 0 && plain < std::size(kPlainTypeCodes)) return TypeId(plain);

  const auto take_part = [&] {
    const uint64_t number = record_.take();
    depth = std::max(depth, item(type_depths_, number) + 1);
    return types_[number];
  };
  std::vector<TypeId> members;
  const auto take_members = [&](uint64_t count) {
    while (members.size() < count) members.push_back(take_part());
    return std::span<const TypeId>(members);
  };
  std::vector<uint32_t> numbers;

  Type type{.kind = TypeKind::Struct};
  const auto code = static_cast<TypeCode>(record_.code);
  switch (code) {
    case TypeCode::Integer: {
      const uint64_t bits = record_.take();
      require(bits != 0 && bits <= kMaxIntegerBits, "an integer's width is out of range");
      return types.integer(bits);
    }
    case TypeCode::Pointer: return pointer_type(record_.take());
    case TypeCode::Mmx: return types.vector(kI64, 1);
    case TypeCode::TypedPointer: unsupported("typed pointers in bitcode");
    case TypeCode::Array:
    case TypeCode::Vector:
      type.count = record_.take();
      type.element = take_part();
      type.kind = code == TypeCode::Array   ? TypeKind::Array
                  : record_.take_or(0) != 0 ? TypeKind::ScalableVector
                                            : TypeKind::Vector;
      require(!type.is_vector() || type.count <= UINT32_MAX, "a vector is too long");
      break;
    case TypeCode::Function:
      type.kind = TypeKind::Function;
      type.is_vararg = record_.take() != 0;
      type.element = take_part();
      type.members = take_members(record_.size());
      break;
    case TypeCode::TargetExtension:
      type.kind = TypeKind::TargetExtension;
      type.name = std::exchange(name, {});
      type.members = take_members(record_.take());
      while (!record_.empty()) numbers.push_back(static_cast<uint32_t>(record_.take()));
      type.numbers = numbers;
      break;
    case TypeCode::LiteralStruct:
    case TypeCode::IdentifiedStruct:
      type.is_packed = record_.take() != 0;
      type.members = take_members(record_.size());
      break;
    case TypeCode::Opaque: break;
    default: refuse_record("type");
  }
  if (const Problem problem = type_problem(types, type)) damaged(problem);
  if (code != TypeCode::IdentifiedStruct && code != TypeCode::Opaque) return types.intern(type);

  require(!name || !types.find_struct(name), "two structs have one name");
  const TypeId identified = types.identified_struct(std::exchange(name, {}));
  if (code != TypeCode::Opaque) types.set_body(identified, members, {type.is_packed});
  return identified;
}

}  // namespace dropforge::format::bitcode
