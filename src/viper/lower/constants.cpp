// Constants, as operands and as the data that a variable starts with.
#include "viper/lower/lowerer.h"

namespace dropforge::viper {
namespace {

/// Of an Integer or a Float, as a scalar of this type holds them.
uint64_t bits_of(Tree number, TypeRef type) {
  if (!number->is(Op::Float) || type->bytes != 4) return number->payload;
  return std::bit_cast<uint32_t>(static_cast<float>(number->real()));
}

}  // namespace

ir::GlobalId Lowerer::private_constant(Value content, uint32_t alignment) {
  return module_.add_global({.linkage = ir::Linkage::Private,
                             .unnamed_address = ir::UnnamedAddress::Global,
                             .is_constant = true,
                             .align = ir::Align::of(alignment),
                             .value_type = module_.type_of(content),
                             .initializer = content});
}

Value Lowerer::string(std::string_view text) {
  const Value bytes = module_.bytes(concat(text, '\0'));
  if (!strings_.get(bytes.constant())) strings_.set(bytes.constant(), private_constant(bytes, 1));
  return strings_[bytes.constant()];
}

Value Lowerer::constant(Tree node) {
  const TypeRef type = node->type;
  switch (node->op) {
    case Op::Integer: {
      if (!type->is_address()) return module_.integer(scalar(type), node->integer());
      if (node->payload == 0) return module_.zero(ir::kPtr);
      const Value number = integer(node->integer());
      return module_.constants.intern({.kind = ir::ConstantKind::Expression,
                                       .opcode = ir::Opcode::IntToPtr,
                                       .type = ir::kPtr,
                                       .payload = bytes_of(std::span(&number, 1))});
    }
    case Op::Float: return module_.from_bits(scalar(type), bits_of(node, type));
    case Op::String: return string(names_[StringId(node->payload)]);
    case Op::Function:
      return node->has(kForC) ? c_entry(node->function()) : function(node->function());
    case Op::Vtable: return vtable(node->record());
    default: return private_constant(initial_value(node, type), alignment_of(type));
  }
}

/// A constant as it lies in a place of this type.
Value Lowerer::initial_value(Tree node, TypeRef type) {
  if (!type->is(Kind::Array)) {
    if ((type->qualifiers & kBigEndian) == 0) return constant(node);
    return module_.from_bits(scalar(type),
                             __builtin_bswap64(bits_of(node, type)) >> (64 - type->bytes * 8));
  }
  std::vector<Value> members;
  std::vector<ir::TypeId> layout;
  for (const Tree each : node->children()) members.push_back(initial_value(each, type->element));
  if (node->count < type->length) {
    members.push_back(module_.zero(
        module_.types.array(ir::kI8, (type->length - node->count) * size_of(type->element))));
  }
  layout.reserve(members.size());
  for (const Value each : members) layout.push_back(module_.type_of(each));
  return module_.aggregate(module_.types.literal_struct(layout, {.is_packed = true}), members);
}

}  // namespace dropforge::viper
