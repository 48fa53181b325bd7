#include "mir/packed.h"

#include <bit>

namespace dropforge::mir {

std::vector<Type> Packer::shares(Type type) const {
  const uint32_t most = unit_.register_bytes * 8 / type.bits();
  std::vector<Type> each;
  for (uint32_t first = 0; first < type.lanes(); first += most)
    each.push_back(Type::vector(type.scalar(), std::min(most, type.lanes() - first)));
  return each;
}

// What a phi holds: a comparison of whole registers needs no conversion to get there.
Type Packer::usual_mask_type(Type type) const {
  const uint32_t bits = unit_.register_bytes * 8 / std::bit_ceil(type.lanes());
  return type.with_scalar(Type::integer(std::clamp(bits, 8U, 64U)));
}

Packed Packer::open(Value vector) const {
  const Value registers = builder_.group_of(vector).as_made;
  return {builder_.type_of(registers), builder_.parts(registers)};
}

Value Packer::group(Packed packed) {
  const std::vector<Type> types = shares(packed.type);
  for (size_t index = 0; index < types.size(); ++index) {
    packed.registers[index] =
        unit_.retyped(packed.registers[index], VectorUnit::register_type(types[index].bytes()));
  }
  return builder_.add_group(packed.type, packed.registers);
}

Value Packer::close(Packed packed) {
  const Value vector = builder_.add_group(packed.type, {});
  const Value registers = group(std::move(packed));
  builder_.group_of(vector).as_made = builder_.group_of(vector).for_phis = registers;
  return vector;
}

// No code can be added where a phi takes its input, so the usual form is made here.
Value Packer::close_mask(Packed packed) {
  const Type type = packed.type.with_scalar(kI1);
  packed.type = packed.type.as_integer();
  const Value as_made = group(packed);
  const Value mask = builder_.add_group(type, {});
  builder_.group_of(mask).as_made = as_made;
  const Type usual = usual_mask_type(type);
  const Value for_phis = usual == packed.type ? as_made : group(mask_of_width(mask, usual.bits()));
  builder_.group_of(mask).for_phis = for_phis;
  return mask;
}

Value Packer::phi(Type type) {
  const bool is_mask = type.scalar() == kI1;
  Packed phis{is_mask ? usual_mask_type(type) : type};
  for (const Type share : shares(phis.type))
    phis.registers.push_back(builder_.phi(VectorUnit::register_type(share.bytes())));
  return is_mask ? close_mask(std::move(phis)) : close(std::move(phis));
}

void Packer::pack(Value vector) {
  const Type type = builder_.type_of(vector);
  const Value registers = group(
      pack_scalars(type.scalar() == kI1 ? usual_mask_type(type) : type, builder_.parts(vector)));
  builder_.group_of(vector).as_made = builder_.group_of(vector).for_phis = registers;
}

Value Packer::as_plain_lane(Value scalar) {
  const Type type = builder_.type_of(scalar);
  return type.is_float() && type.bits() == 16 ? builder_.bitcast(scalar, kI16) : scalar;
}

Packed Packer::pack_scalars(Type type, std::span<const Value> scalars) {
  std::vector<Value> plain(scalars.size());
  for (size_t lane = 0; lane < plain.size(); ++lane) {
    const Value scalar = scalars[lane];
    plain[lane] = lane > 0 && scalar == scalars[lane - 1] ? plain[lane - 1]
                  : builder_.type_of(scalar) == kI1
                      ? builder_.resize(scalar, type.scalar(), Extend::Sign)
                      : as_plain_lane(scalar);
  }
  Packed packed{type};
  std::span<const Value> rest = plain;
  const bool is_splat = std::ranges::count(plain, plain[0]) == std::ssize(plain);
  for (const Type share : shares(type.with_scalar(builder_.type_of(plain[0])))) {
    packed.registers.push_back(is_splat && !packed.registers.empty()
                                   ? packed.registers[0]
                                   : pack_register(share, rest.first(share.lanes())));
    rest = rest.subspan(share.lanes());
  }
  return packed;
}

Value Packer::pack_register(Type type, std::span<const Value> scalars) {
  Words words{};
  std::vector<uint32_t> unknown;
  for (uint32_t lane = 0; lane < scalars.size(); ++lane) {
    const Value scalar = scalars[lane];
    const std::optional<int64_t> bits = builder_.integer_value(
        scalar.is_leaf() ? builder_.bitcast(scalar, Type::integer(type.bits())) : Value());
    if (!bits) unknown.push_back(lane);
    const uint32_t at = lane * type.bits();
    words[at / 64] |= (static_cast<uint64_t>(bits.value_or(0)) & low_mask(type.bits())) << at % 64;
  }
  if (unknown.empty()) return unit_.constant(type.bytes(), words);
  if (type.scalar().is_float() && scalars.size() == 1) return scalars[0];
  if (std::ranges::count(scalars, scalars[0]) == std::ssize(scalars))
    return unit_.splat(type, scalars[0]);

  // Floats are in vector registers already, so halves are joined; integers go in one by one.
  if (type.scalar().is_float() && unknown.size() * 2 > scalars.size()) {
    const uint32_t half = std::bit_ceil(type.lanes()) / 2;
    std::vector<Packed> halves;
    for (const std::span<const Value> each : {scalars.first(half), scalars.subspan(half)}) {
      const Type half_type = Type::vector(type.scalar(), each.size());
      halves.push_back({half_type, {pack_register(half_type, each)}});
    }
    return concatenate(halves).registers[0];
  }
  Value packed = unit_.constant(type.bytes(), words);
  for (const uint32_t lane : unknown) packed = unit_.insert(type, packed, scalars[lane], lane);
  return packed;
}

Packed Packer::mask_of_width(Value mask, uint32_t bits) {
  Packed packed = open(mask);
  if (packed.type.bits() == bits) return packed;
  if (is_constant(mask) || uniform(mask))
    return pack_scalars(packed.type.with_scalar(Type::integer(bits)), builder_.parts(mask));
  while (packed.type.bits() > bits) {
    const std::optional<Packed> saturated = halve(G_TRUNC_SSAT_S, packed);
    packed = saturated ? *saturated : resize(packed, packed.type.bits() / 2, Extend::Any);
  }
  return resize(packed, bits, Extend::Sign);
}

Value Packer::uniform(Value vector) const {
  if (!has_scalars(vector)) return {};
  const std::vector<Value> scalars = builder_.parts(vector);
  const std::optional<int64_t> number = builder_.integer_value(scalars[0]);
  const auto is_the_same = [&](Value other) {
    return other == scalars[0] || (number && builder_.integer_value(other) == number);
  };
  return std::ranges::all_of(scalars, is_the_same) ? scalars[0] : Value();
}

bool Packer::is_constant(Value vector) const {
  return has_scalars(vector) && std::ranges::all_of(open(vector).registers, &Value::is_constant);
}

}  // namespace dropforge::mir
