// Conversions of packed vectors. When lanes change their width, the number of registers changes.
#include <bit>
#include <cmath>

#include "mir/packed.h"
#include "support/error.h"

namespace dropforge::mir {

std::optional<Packed> Packer::convert_registers(Opcode opcode, Type lane, const Packed& source) {
  const Type wider = lane.bits() > source.type.bits() ? source.type.with_scalar(lane) : source.type;
  std::vector<Packed> pieces;
  uint32_t first = 0;
  for (const Type share : shares(wider)) {
    const Packed piece = slice(source, first, share.lanes());
    const Type type = share.with_scalar(lane);
    const Value converted = unit_.convert(opcode, type, piece.type, piece.registers[0]);
    if (!converted) return std::nullopt;
    pieces.push_back({type, {converted}});
    first += share.lanes();
  }
  return concatenate(pieces);
}

std::optional<Packed> Packer::halve(Opcode opcode, const Packed& source) {
  Packed result{source.type.with_scalar(Type::integer(source.type.bits() / 2))};
  for (const Type share : shares(result.type)) {
    const size_t index = result.registers.size() * 2;
    const Value high = index + 1 < source.registers.size() ? source.registers[index + 1] : Value();
    const Value narrowed = unit_.narrow(opcode, share.with_scalar(source.type.scalar()),
                                        source.registers[index], high);
    if (!narrowed) return std::nullopt;
    result.registers.push_back(narrowed);
  }
  return result;
}

Packed Packer::resize(Packed source, uint32_t bits, Extend extension) {
  while (source.type.bits() != bits) {
    const Opcode widen = extension == Extend::Sign ? G_SEXT : G_ZEXT;
    const std::optional<Packed> step = source.type.bits() > bits
                                           ? halve(G_TRUNC, source)
                                           : convert_registers(widen, Type::integer(bits), source);
    if (!step) internal_error("the vector unit cannot resize integers");
    source = *step;
  }
  return source;
}

Value Packer::resize_integers(const Operation& cast) {
  const Type from = builder_.type_of(cast.a);
  if (is_constant(cast.a) || uniform(cast.a)) {
    const Extend extension = cast.opcode == G_SEXT ? Extend::Sign : Extend::Zero;
    if (const Value scalar = uniform(cast.a))
      return builder_.splat(cast.type, builder_.resize(scalar, cast.type.scalar(), extension));
    std::vector<Value> scalars = builder_.parts(cast.a);
    for (Value& scalar : scalars) scalar = builder_.resize(scalar, cast.type.scalar(), extension);
    return builder_.join(cast.type, scalars);
  }
  if (cast.type.scalar() == kI1)
    return builder_.compare(Predicate::Eq, builder_.op(G_AND, cast.a, 1), 1);
  if (from.scalar() == kI1) {
    const Value signs = close(mask_of_width(cast.a, cast.type.bits()));
    return cast.opcode == G_ZEXT ? builder_.op(G_AND, signs, 1) : signs;
  }
  return close(
      resize(open(cast.a), cast.type.bits(), cast.opcode == G_SEXT ? Extend::Sign : Extend::Zero));
}

// Where the CPU lacks the conversion, the two halves of each integer become floats exactly, and
// their sum rounds once.
Value Packer::integer_to_float(const Operation& cast) {
  const Type from = builder_.type_of(cast.a);
  const bool is_signed = cast.opcode == G_SITOFP;
  if (cast.type.bits() == 16) return {};
  if (from.bits() >= 32) {
    if (const auto direct = convert_registers(cast.opcode, cast.type.scalar(), open(cast.a)))
      return close(*direct);
  }
  if (from.bits() < cast.type.bits()) {
    const Type wider = from.with_scalar(from.bits() < 32 ? kI32 : kI64);
    return builder_.convert(
        G_SITOFP, cast.type,
        builder_.resize(cast.a, wider, is_signed ? Extend::Sign : Extend::Zero));
  }
  if (from.bits() != cast.type.bits()) return {};

  const int half = static_cast<int>(from.bits() / 2);
  const int fraction = static_cast<int>(fraction_bits(cast.type));
  const auto as_fraction_of = [&](Value bits, double power) {
    const Value exponent = builder_.bitcast(builder_.real(cast.type, power), from);
    return builder_.bitcast(builder_.op(G_OR, bits, exponent), cast.type);
  };
  const double low_unit = std::ldexp(1, fraction);
  const double high_unit = std::ldexp(1, fraction + half);
  const double bias = is_signed ? std::ldexp(1, half * 2 - 1) : 0;
  Value high = builder_.op(G_LSHR, cast.a, half);
  if (is_signed) high = builder_.op(G_XOR, high, int64_t{1} << (half - 1));
  high = builder_.op(G_FSUB, as_fraction_of(high, high_unit),
                     builder_.real(cast.type, high_unit + bias + low_unit));
  const Value low = builder_.op(G_AND, cast.a, static_cast<int64_t>(low_mask(half)));
  return builder_.op(G_FADD, high, as_fraction_of(low, low_unit));
}

Value Packer::float_to_integer(const Operation& cast) {
  const Type from = builder_.type_of(cast.a);
  const Type words = from.with_scalar(kI32);
  if (from.bits() == 16) return {};
  if (cast.type.bits() < 32)
    return builder_.resize(builder_.convert(G_FPTOSI, words, cast.a), cast.type, Extend::Any);
  if (const auto direct = convert_registers(cast.opcode, cast.type.scalar(), open(cast.a)))
    return close(*direct);
  if (cast.type.bits() < from.bits()) {
    if (const auto wide = convert_registers(cast.opcode, kI64, open(cast.a)))
      return close(resize(*wide, cast.type.bits(), Extend::Any));
  }
  if (cast.opcode != G_FPTOUI || cast.type != words) return {};
  const Value half_range = builder_.real(from, 0x1p31);
  const Value is_large = builder_.compare(Predicate::Oge, cast.a, half_range);
  const Value reduced =
      builder_.op(G_FSUB, cast.a, builder_.select(is_large, half_range, builder_.zero(from)));
  const Value top_bit = builder_.op(G_SHL, builder_.resize(is_large, words, Extend::Sign), 31);
  return builder_.op(G_XOR, builder_.convert(G_FPTOSI, words, reduced), top_bit);
}

Value Packer::convert(const Operation& cast) {
  const Type from = builder_.type_of(cast.a);
  std::optional<Packed> converted;
  switch (cast.opcode) {
    case G_TRUNC:
    case G_ANYEXT:
    case G_SEXT:
    case G_ZEXT: return resize_integers(cast);
    case G_SITOFP:
    case G_UITOFP: return integer_to_float(cast);
    case G_FPTOSI:
    case G_FPTOUI: return float_to_integer(cast);
    case G_FPEXT:
      if (from.scalar() == kBF16 && cast.type.scalar() == kF32) {
        const Value bits = builder_.bitcast(cast.a, from.as_integer());
        const Value wide = builder_.resize(bits, cast.type.as_integer(), Extend::Any);
        return builder_.bitcast(builder_.op(G_SHL, wide, 16), cast.type);
      }
      [[fallthrough]];
    case G_FPTRUNC:
      converted = convert_registers(cast.opcode, cast.type.scalar(), open(cast.a));
      break;
    case G_FPTOSI_SAT:
    case G_FPTOUI_SAT:
      if (cast.type.bits() >= from.bits())
        converted = convert_registers(cast.opcode, cast.type.scalar(), open(cast.a));
      break;
    case G_TRUNC_SSAT_S:
    case G_TRUNC_SSAT_U:
    case G_TRUNC_USAT_U:
      if (cast.type.bits() * 2 == from.bits()) converted = halve(cast.opcode, open(cast.a));
      break;
    default: break;
  }
  return converted ? close(*converted) : Value();
}

Value Packer::mask_to_bits(Value mask) {
  Packed packed = open(mask);
  // Packing two registers into one is cheaper than reading and joining their bits.
  while (packed.registers.size() > 1 && packed.type.bits() > 8)
    packed = mask_of_width(close_mask(packed), packed.type.bits() / 2);
  const Type whole = Type::integer(packed.type.lanes());
  const std::vector<Type> types = shares(packed.type);
  Value all;
  for (uint32_t index = 0; index < types.size(); ++index) {
    Value bits = unit_.mask_bits(types[index], packed.registers[index]);
    bits = builder_.resize(bits, Type::integer(types[index].lanes()), Extend::Any);
    bits = builder_.resize(bits, whole, Extend::Zero);
    const int64_t first = int64_t{index} * types[0].lanes();
    all = all ? builder_.op(G_OR, all, builder_.op(G_SHL, bits, first)) : bits;
  }
  return all;
}

// Each lane gets the byte that has its bit, and tests that bit.
Value Packer::mask_from_bits(Value bits, Type type) {
  const auto count = static_cast<uint32_t>(align_up(divide_up(type.lanes(), 8), 2));
  const Value bytes = builder_.bitcast(builder_.resize(bits, Type::integer(count * 8), Extend::Any),
                                       Type::vector(kI8, count));
  std::vector<int32_t> indices(type.lanes());
  std::vector<Value> wanted(type.lanes());
  for (uint32_t lane = 0; lane < type.lanes(); ++lane) {
    indices[lane] = static_cast<int32_t>(lane / 8);
    wanted[lane] = builder_.integer(kI8, 1 << lane % 8);
  }
  const Value spread = close(pick({{open(bytes)}}, indices));
  const Value each = builder_.join(type.with_scalar(kI8), wanted);
  return builder_.compare(Predicate::Eq, builder_.op(G_AND, spread, each), each);
}

Value Packer::bitcast(Value source, Type type) {
  const Type from = builder_.type_of(source);
  const Type whole = Type::integer(type.total_bits());
  const auto by_way_of = [&](Type between) {
    return builder_.bitcast(builder_.bitcast(source, between), type);
  };
  const bool is_from_packed = builder_.is_packed(from);
  const Type vector = is_from_packed ? from : type;
  const Type other = is_from_packed ? type : from;
  if (vector.scalar() == kI1 || other.scalar() == kI1) {
    if (other != whole) return by_way_of(whole);
    return is_from_packed ? mask_to_bits(source) : mask_from_bits(source, type);
  }
  if (builder_.is_packed(other)) return close({type, open(source).registers});
  if (other.is_vector()) return by_way_of(whole);

  const Type container = VectorUnit::register_type(vector.bytes());
  if (other == container)
    return is_from_packed ? bytes_of(source, 0, other) : from_bytes(type, {{source}});
  if (other != whole) return by_way_of(whole);
  if (whole.bits() <= 64) {
    const Type word = container.as_integer();
    if (is_from_packed) {
      const Value bits = builder_.bitcast(bytes_of(source, 0, container), word);
      return builder_.resize(bits, whole, Extend::Any);
    }
    const Value bits = builder_.resize(source, word, Extend::Any);
    return from_bytes(type, {{builder_.bitcast(bits, container)}});
  }
  if (whole.bits() % 64 != 0) return {};
  const Type limbs = Type::vector(kI64, whole.bits() / 64);
  if (is_from_packed) return builder_.join(whole, builder_.parts(builder_.bitcast(source, limbs)));
  return builder_.bitcast(builder_.join(limbs, builder_.parts(source)), type);
}

}  // namespace dropforge::mir
