// Changing the type of lanes, and moving scalars in and out of them.
#include "aarch64/immediates.h"
#include "aarch64/neon.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

// A copy changes only how many bytes matter.
Value Neon::without_copies(Value value) const {
  for (auto copy = defined_by(value, COPY); copy && copy->operands[1].is_virtual();
       copy = defined_by(value, COPY))
    value = copy->operands[1];
  return value;
}

Neon::Half Neon::locate(Value narrow) const {
  const std::optional<Inst> move = made_by(narrow, VDUP_LANE);
  if (move && move->size == kDouble && move->immediate == 1) return {move->operands[1], true};
  return {narrow};
}

Value Neon::in_low_half(Half half) {
  return half.is_high ? put_giving(kF64, VDUP_LANE_Q, kDouble, {half.reg}, 1) : half.reg;
}

std::optional<Neon::Extended> Neon::as_extended(Value value, Type type) const {
  for (const Opcode row : {VSSHLL, VUSHLL}) {
    const std::optional<Inst> inst = made_by(value, row);
    if (inst && inst->immediate == 0 && inst->size + 1U == size_of(type))
      return Extended{{inst->operands[1], inst->opcode != row}, row == VSSHLL};
  }
  return std::nullopt;
}

Value Neon::put_long(Opcode row, Type narrow, Half a, Half b) {
  const bool are_high = a.is_high && b.is_high;
  return put_giving(register_type(narrow.bytes() * 2), variant(row, are_high), size_of(narrow),
                    are_high ? Sources{a.reg, b.reg} : Sources{in_low_half(a), in_low_half(b)});
}

Value Neon::extend(Opcode opcode, Type to, Type from, Value source) {
  for (; from.bits() < to.bits(); from = widened(from)) {
    const Half half = locate(source);
    source = put_giving(register_type(from.bytes() * 2),
                        variant(opcode == G_SEXT ? VSSHLL : VUSHLL, half.is_high), size_of(from),
                        {half.reg});
  }
  return source;
}

// Conversions to integers saturate.
Value Neon::convert(Opcode opcode, Type to, Type from, Value source) {
  const auto resize_floats = [&](Opcode row) {
    return put_giving(register_type(to.bytes()), row, 0, {source});
  };
  switch (opcode) {
    case G_SEXT:
    case G_ZEXT: return extend(opcode, to, from, source);
    case G_FPEXT:
      if (from.scalar() == kF16 && to.scalar() == kF32) return resize_floats(VFCVT_FROM_HALF);
      return from.scalar() == kF32 ? resize_floats(VFCVT_TO_DOUBLE) : Value();
    case G_FPTRUNC:
      if (from.scalar() == kF32 && to.scalar() == kF16) return resize_floats(VFCVT_TO_HALF);
      return to.scalar() == kF32 ? resize_floats(VFCVT_TO_SINGLE) : Value();
    case G_SITOFP:
    case G_UITOFP:
      if (to.bits() != from.bits()) return {};
      return put(opcode == G_SITOFP ? VSCVTF : VUCVTF, to, {source});
    default:
      if (from.scalar() == kF32 && to.bits() == 64) {
        source = resize_floats(VFCVT_TO_DOUBLE);
      } else if (to.bits() != from.bits()) {
        return {};
      }
      return put(opcode == G_FPTOSI || opcode == G_FPTOSI_SAT ? VFCVTZS : VFCVTZU, to, {source});
  }
}

Value Neon::narrow_one(Opcode opcode, Type from, Value source) {
  const Type result = register_type(std::min(from.bytes() / 2, 8U));
  const unsigned size = size_of(from) - 1;
  for (const Opcode row : {VUSHR, VSSHR}) {
    const std::optional<Inst> shifted = opcode == G_TRUNC ? made_by(source, row) : std::nullopt;
    if (shifted && shifted->size == size + 1 && shifted->immediate <= 8 << size)
      return put_giving(result, VSHRN, size, {shifted->operands[1]}, shifted->immediate);
  }
  const Opcode row = opcode == G_TRUNC          ? VXTN
                     : opcode == G_TRUNC_SSAT_S ? VSQXTN
                     : opcode == G_TRUNC_SSAT_U ? VSQXTUN
                                                : VUQXTN;
  return put_giving(result, row, size, {source});
}

Value Neon::narrow(Opcode opcode, Type from, Value low, Value high) {
  if (!high) return narrow_one(opcode, from, low);
  if (opcode == G_TRUNC) return put(VUZP1, halved(from), {low, high});
  return put(VZIP1, filling(16, kI64),
             {narrow_one(opcode, from, low), narrow_one(opcode, from, high)});
}

Value Neon::splat(Type type, Value scalar) {
  return put(type.scalar().is_integer() ? VDUP : VDUP_LANE, type, {scalar});
}

Value Neon::extract(Type type, Value source, uint32_t lane) {
  const Type scalar = type.scalar();
  const auto index = static_cast<int32_t>(lane);
  if (scalar.is_integer()) return put_giving(scalar, VUMOV, size_of(type), {source}, index);
  if (lane == 0) return retyped(source, scalar);
  return put_giving(scalar, variant(VDUP_LANE, scalar == kF64), size_of(type), {source}, index);
}

Value Neon::insert(Type type, Value source, Value scalar, uint32_t lane) {
  const Type result = register_type(type.bytes());
  const unsigned size = size_of(type);
  const auto index = static_cast<int32_t>(lane);
  const bool is_integer = type.scalar().is_integer();
  // What was a lane goes straight from there.
  const std::optional<Inst> taken =
      is_integer ? defined_by(scalar, VUMOV) : made_by(scalar, VDUP_LANE);
  if (taken && taken->size == size) {
    return put_giving(result, VINS_LANE, size, {source, taken->operands[1]},
                      lane_pair(index, taken->immediate));
  }
  return is_integer ? put_giving(result, VINS, size, {source, scalar}, index)
                    : put_giving(result, VINS_LANE, size, {source, scalar}, lane_pair(index, 0));
}

}  // namespace dropforge::aarch64
