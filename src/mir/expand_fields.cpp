// Parts of values: bit fields, subregisters and subvectors. A subregister is named by the number of
// its lowest bit, and lane 0 of a vector takes the lowest bits.
#include <numeric>

#include "mir/legalise.h"
#include "mir/list_operations.h"
#include "support/error.h"

namespace dropforge::mir {
namespace {

Value as_bits(Builder& builder, Value value) {
  return builder.bitcast(value, Type::integer(builder.type_of(value).total_bits()));
}

uint32_t field_start(const Operation& operation, Type whole, Type field) {
  return immediate_within(operation, 0, int64_t{whole.total_bits()} - field.total_bits());
}

Value extract_bits(Builder& builder, const Operation& extract) {
  const uint32_t start = field_start(extract, builder.type_of(extract.a), extract.type);
  const Value shifted = builder.op(G_LSHR, as_bits(builder, extract.a), start);
  return with_same_low_bits(builder, shifted, extract.type);
}

Value insert_bits(Builder& builder, const Operation& insert, Value whole, Value field) {
  const Type field_type = builder.type_of(field);
  const uint32_t start = field_start(insert, insert.type, field_type);
  const Type bits = Type::integer(insert.type.total_bits());
  const Value mask = builder.bit_range(bits, start, start + field_type.total_bits());
  const Value kept = builder.op(G_AND, as_bits(builder, whole), builder.op(G_XOR, mask, -1));
  const Value widened = with_same_low_bits(builder, field, bits);
  return builder.bitcast(builder.op(G_OR, kept, builder.op(G_SHL, widened, start)), insert.type);
}

// The field goes up to the top, and comes down with the extension that is wanted.
Value extract_field(Builder& builder, const Operation& extract, Opcode shift_down) {
  const Value width = builder.integer(extract.type, extract.type.bits());
  const Value spare = builder.op(G_SUB, width, extract.c);
  const Value at_top = builder.op(G_SHL, extract.a, builder.op(G_SUB, spare, extract.b));
  return builder.op(shift_down, at_top, spare);
}

Value extend_in_place(Builder& builder, const Operation& extend) {
  const Type field = Type::integer(immediate_within(extend, 1, extend.type.bits()));
  const Value low = builder.resize(extend.a, extend.type.with_scalar(field), Extend::Any);
  return builder.resize(low, extend.type, Extend::Sign);
}

uint32_t first_lane(const Operation& operation, Type whole, Type part) {
  return immediate_within(operation, 0, int64_t{whole.lanes()} - part.lanes());
}

Rewrite extract_lanes(Builder& builder, const Operation& extract) {
  const Type whole = builder.type_of(extract.a);
  if (!whole.is_vector() || whole.scalar() != extract.type.scalar()) return std::nullopt;
  const uint32_t first = first_lane(extract, whole, extract.type);
  return take_lanes(builder, {{extract.a}}, first, extract.type.lanes());
}

Rewrite insert_lanes(Builder& builder, const Operation& insert) {
  const Type part = builder.type_of(insert.b);
  if (!part.is_vector() || part.scalar() != insert.type.scalar()) return std::nullopt;
  std::vector<int32_t> indices(insert.type.lanes());
  std::iota(indices.begin(), indices.end(), 0);
  const auto replaced = indices.begin() + first_lane(insert, insert.type, part);
  std::iota(replaced, replaced + part.lanes(), static_cast<int32_t>(indices.size()));
  return shuffle(builder, {{insert.a, insert.b}}, indices);
}

}  // namespace

uint32_t immediate_within(const Operation& operation, int64_t lowest, int64_t highest) {
  if (operation.immediate < lowest || operation.immediate > highest) {
    unsupported(concat(describe(operation.opcode).name.view(), " with the immediate ",
                       operation.immediate, ", which is out of range for its types"));
  }
  return static_cast<uint32_t>(operation.immediate);
}

Rewrite expand_fields(Builder& builder, const Operation& operation) {
  switch (operation.opcode) {
    case EXTRACT_SUBREG:
    case G_EXTRACT: return extract_bits(builder, operation);
    case INSERT_SUBREG:
    case G_INSERT: return insert_bits(builder, operation, operation.a, operation.b);
    case SUBREG_TO_REG:
      return insert_bits(builder, operation, builder.zero(operation.type), operation.a);
    case G_SBFX: return extract_field(builder, operation, G_ASHR);
    case G_UBFX: return extract_field(builder, operation, G_LSHR);
    case G_SEXT_INREG: return extend_in_place(builder, operation);
    case G_EXTRACT_SUBVECTOR: return extract_lanes(builder, operation);
    case G_INSERT_SUBVECTOR: return insert_lanes(builder, operation);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
