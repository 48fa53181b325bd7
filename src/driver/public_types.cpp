// The Type handle, and the constants that it makes.
#include "driver/public_access.h"
#include "ir/builder.h"
#include "ir/printer.h"
#include "support/error.h"
#include "support/float_format.h"

namespace dropforge {
namespace {

using detail::Access;

struct ResolvedType : detail::Scope {
  explicit ResolvedType(const Type& handle)
      : Scope(Access::scope(handle)), id(Access::id(*this, handle)), record(module.types[id]) {}

  void require(bool holds, std::string_view needed) const {
    if (!holds) ir::type_error(concat(ir::print_type(module, id), " is not ", needed));
  }
  void require_constants() const {
    require(ir::is_value_type(record) && !record.is_opaque, "a type that has constants");
  }
  ir::TypeId scalar() const { return module.types.scalar_of(id); }
  /// In every lane, if this is a vector.
  Value splat(ir::Value element) const {
    return Access::wrap(*this, record.is_vector() ? module.splat(id, element) : element);
  }

  ir::TypeId id;
  ir::Type record;
};

}  // namespace

std::string Type::str() const {
  const ResolvedType self(*this);
  return ir::print_type(self.module, self.id);
}

bool Type::is_void() const { return ResolvedType(*this).id == ir::kVoid; }
bool Type::is_integer() const { return ResolvedType(*this).record.is_integer(); }
bool Type::is_float() const { return ResolvedType(*this).record.is_float(); }
bool Type::is_pointer() const { return ResolvedType(*this).record.is_pointer(); }
bool Type::is_vector() const { return ResolvedType(*this).record.is_vector(); }
bool Type::is_array() const { return ResolvedType(*this).record.kind == ir::TypeKind::Array; }
bool Type::is_struct() const { return ResolvedType(*this).record.kind == ir::TypeKind::Struct; }
bool Type::is_function() const { return ResolvedType(*this).record.kind == ir::TypeKind::Function; }

unsigned Type::width() const {
  const ResolvedType self(*this);
  self.require(is_integer() || is_float(), "an integer or a float");
  return self.record.bits;
}

uint64_t Type::count() const {
  const ResolvedType self(*this);
  if (is_function()) return self.record.members.size();
  self.require(self.record.is_aggregate() || is_vector(), "a type with members");
  return self.record.member_count();
}

Type Type::member(uint64_t index) const {
  const ResolvedType self(*this);
  if (is_array() || is_vector()) return Access::wrap(self, self.record.element);
  if (index >= count()) detail::usage_error(concat(str(), " has no member ", index));
  return Access::wrap(self, self.record.members[index]);
}

Type Type::return_type() const {
  const ResolvedType self(*this);
  self.require(is_function(), "a function type");
  return Access::wrap(self, self.record.element);
}

void Type::set_body(List<Type> fields, Packed packed) const {
  const ResolvedType self(*this);
  self.require(self.record.is_opaque, "a struct that lacks a body");
  const std::vector<ir::TypeId> members = Access::ids(self, fields);
  detail::require_valid(self, {.kind = ir::TypeKind::Struct, .members = members});
  self.module.types.set_body(self.id, members, {.is_packed = packed == Packed::Yes});
}

Value Type::signed_constant(int64_t number) const {
  const ResolvedType self(*this);
  if (!self.rules().is_integer_like(self.id)) return constant(static_cast<double>(number));
  return self.splat(self.module.integer(self.scalar(), number));
}

Value Type::unsigned_constant(uint64_t number) const {
  const ResolvedType self(*this);
  if (!self.rules().is_integer_like(self.id)) return constant(static_cast<double>(number));
  return self.splat(self.module.from_bits(self.scalar(), number));
}

Value Type::constant(double number) const {
  const ResolvedType self(*this);
  self.require(self.rules().is_float_like(self.id), "a type that can hold this number");
  const ir::TypeId scalar = self.scalar();
  // In the order of kHalf to kPpcFp128, which is a pair of doubles.
  constexpr FloatFormat kFormats[] = {kHalfFormat,     kBFloatFormat, kSingleFormat, kDoubleFormat,
                                      kExtendedFormat, kQuadFormat,   kDoubleFormat};
  return self.splat(
      self.module.from_words(scalar, encode(number, kFormats[scalar.index - ir::kHalf.index])));
}

Value Type::aggregate(List<Value> members) const {
  const ResolvedType self(*this);
  self.require_constants();
  self.require(self.record.is_aggregate() || self.record.kind == ir::TypeKind::Vector,
               "an array, struct or vector");
  if (members.size() != count()) {
    ir::type_error(concat(str(), " has ", count(), " members; got ", members.size()));
  }
  std::vector<ir::Value> values;
  for (const Value& given : members) {
    values.push_back(detail::constant_id(self, given));
    const size_t index = values.size() - 1;
    if (self.module.type_of(values[index]) != self.record.member(index)) {
      ir::type_error(concat("member ", index, " of ", str(), " is ", member(index).str(), "; got ",
                            given.type().str()));
    }
  }
  return Access::wrap(self, self.module.aggregate(self.id, values));
}

Value Type::from_bits(List<uint64_t> words) const {
  const ResolvedType self(*this);
  self.require(is_integer() || is_float(), "an integer or a float");
  return Access::wrap(self, self.module.from_words(self.id, words));
}

Value Type::null() const {
  const ResolvedType self(*this);
  self.require_constants();
  return Access::wrap(self, self.module.zero(self.id));
}

Value Type::undef() const {
  const ResolvedType self(*this);
  self.require_constants();
  return Access::wrap(self, self.module.undef(self.id));
}

Value Type::poison() const {
  const ResolvedType self(*this);
  self.require_constants();
  return Access::wrap(self, self.module.poison(self.id));
}

}  // namespace dropforge
