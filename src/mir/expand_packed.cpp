// Operations that the vector unit lacks, as other operations on whole vectors. Most expansions
// serve scalars too; here are those that would need odd widths there, or that only pay in vectors.
#include <bit>

#include "mir/legalise.h"
#include "mir/packed.h"

namespace dropforge::mir {
namespace {

Value count_ones(Builder& builder, Value source) {
  const Type type = builder.type_of(source);
  if (type.bits() == 8) return count_ones_by_byte(builder, source);
  const Value bytes = builder.bitcast(source, Type::vector(kI8, type.bytes()));
  Value sum = builder.bitcast(builder.op(G_CTPOP, bytes), type);
  for (uint32_t distance = 8; distance < type.bits(); distance *= 2)
    sum = builder.op(G_ADD, sum, builder.op(G_LSHR, sum, distance));
  return builder.op(G_AND, sum, 0xff);
}

Value count_leading_zeros(Builder& builder, Value source) {
  for (uint32_t distance = 1; distance < builder.type_of(source).bits(); distance *= 2)
    source = builder.op(G_OR, source, builder.op(G_LSHR, source, distance));
  return builder.op(G_CTPOP, builder.op(G_XOR, source, -1));
}

Value swap_bytes(Builder& builder, Value source) {
  const Type type = builder.type_of(source);
  Packer packer(builder);
  const Packed bytes{Type::vector(kI8, type.bytes()), packer.open(source).registers};
  std::vector<int32_t> indices(type.bytes());
  for (uint32_t at = 0; at < indices.size(); ++at)
    indices[at] = static_cast<int32_t>(at ^ (type.scalar().bytes() - 1));
  return packer.close({type, packer.pick({&bytes, 1}, indices).registers});
}

Results add_with_overflow(Builder& builder, const Operation& operation) {
  const bool adds = operation.opcode == G_UADDO || operation.opcode == G_SADDO;
  const Value result = builder.op(adds ? G_ADD : G_SUB, operation.a, operation.b);
  if (operation.opcode == G_UADDO || operation.opcode == G_USUBO)
    return {result, builder.compare(adds ? Predicate::Ult : Predicate::Ugt, result, operation.a)};
  const Value fell = builder.compare(Predicate::Slt, result, operation.a);
  const Value should_fall = builder.compare(adds ? Predicate::Slt : Predicate::Sgt, operation.b, 0);
  return {result, builder.op(G_XOR, fell, should_fall)};
}

// Flipping the shifted sign bit and subtracting it extends it.
Value shift_signed(Builder& builder, const Operation& shift) {
  const Type type = shift.type;
  const Value top = builder.bit_range(type.scalar(), type.bits() - 1, type.bits());
  const std::optional<int64_t> count = builder.integer_value(Packer(builder).uniform(shift.b));
  const Value sign = count ? builder.integer(type, int64_t{1} << (type.bits() - 1 - *count))
                           : builder.op(G_LSHR, builder.splat(type, top), shift.b);
  return builder.op(G_SUB, builder.op(G_XOR, builder.op(G_LSHR, shift.a, shift.b), sign), sign);
}

Value at_double_width(Builder& builder, const Operation& operation, Extend extension) {
  const Type wider = operation.type.with_scalar(Type::integer(operation.type.bits() * 2));
  const Value a = builder.resize(operation.a, wider, extension);
  const Value result =
      builder.op(operation.opcode, a, builder.resize(operation.b, wider, extension));
  return builder.resize(result, operation.type, Extend::Any);
}

Rewrite funnel_shift(Builder& builder, const Operation& operation) {
  const bool rotates = operation.opcode == G_ROTL || operation.opcode == G_ROTR;
  const Value amount = Packer(builder).uniform(rotates ? operation.b : operation.c);
  const std::optional<int64_t> known = builder.integer_value(amount);
  if (!known) return expand_bits(builder, operation);
  const int64_t bits = operation.type.bits();
  const bool is_left = operation.opcode == G_ROTL || operation.opcode == G_FSHL;
  const Value low = rotates ? operation.a : operation.b;
  const int64_t left = (is_left ? *known : bits - (*known & (bits - 1))) & (bits - 1);
  if (left == 0) return is_left ? operation.a : low;
  const Value upper = builder.op(G_SHL, operation.a, left);
  return builder.op(G_OR, upper, builder.op(G_LSHR, low, bits - left));
}

}  // namespace

Rewrite expand_packed(Builder& builder, const Operation& operation) {
  const Type source = builder.type_of(operation.a);
  const uint32_t bits = source.bits();
  if (bits == 1 || source.bytes() > Type::kMaxLanes) return std::nullopt;
  const Value a = operation.a;
  switch (operation.opcode) {
    case G_CTPOP: return count_ones(builder, a);
    case G_CTLZ: return count_leading_zeros(builder, a);
    case G_CTLZ_ZERO_POISON: return builder.op(G_CTLZ, a);
    case G_CTTZ:
    case G_CTTZ_ZERO_POISON: {
      const Value below = builder.op(G_ADD, a, -1);
      return builder.op(G_CTPOP, builder.op(G_AND, builder.op(G_XOR, a, -1), below));
    }
    case G_BSWAP: return swap_bytes(builder, a);
    case G_UADDO:
    case G_SADDO:
    case G_USUBO:
    case G_SSUBO: return add_with_overflow(builder, operation);
    case G_ASHR:
      if (bits == 8 || bits == 64) return shift_signed(builder, operation);
      [[fallthrough]];
    case G_SHL:
    case G_LSHR:
    case G_MUL:
      if (bits >= 32) return std::nullopt;
      return at_double_width(builder, operation, describe(operation.opcode).constraints.widening);
    case G_ROTL:
    case G_ROTR:
    case G_FSHL:
    case G_FSHR: return funnel_shift(builder, operation);
    case G_CTLS: return expand_bits(builder, operation);
    case G_UMULH:
    case G_SMULH:
      if (bits == 64) return std::nullopt;
      [[fallthrough]];
    case G_SMIN:
    case G_SMAX:
    case G_UMIN:
    case G_UMAX:
    case G_ABS:
    case G_ABDS:
    case G_ABDU:
    case G_UAVGFLOOR:
    case G_UAVGCEIL:
    case G_SAVGFLOOR:
    case G_SAVGCEIL:
    case G_TRUNC_SSAT_S:
    case G_TRUNC_SSAT_U:
    case G_TRUNC_USAT_U:
    case G_SCMP:
    case G_UCMP:
    case G_UADDSAT:
    case G_USUBSAT:
    case G_SADDSAT:
    case G_SSUBSAT: return expand_integer(builder, operation);
    case G_FPTOSI_SAT:
    case G_FPTOUI_SAT: return bits == 16 ? std::nullopt : expand_conversion(builder, operation);
    case G_FMAD:
    case G_FNEG:
    case G_FABS:
    case G_FCOPYSIGN:
    case G_FCANONICALIZE:
    case G_FMINIMUM:
    case G_FMAXIMUM:
    case G_FMINIMUMNUM:
    case G_FMAXIMUMNUM:
    // These six are expanded only for 16-bit floats.
    case G_FADD:
    case G_FSUB:
    case G_FMUL:
    case G_FDIV:
    case G_FSQRT:
    case G_FCMP: return expand_float(builder, operation);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
