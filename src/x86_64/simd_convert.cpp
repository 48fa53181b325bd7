// Changing the type of lanes, and moving scalars in and out of them.
#include "x86_64/simd.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.
using target::Feature;

namespace {

constexpr uint32_t kHalf = 16;
constexpr int32_t kCurrentRounding = 4;

}  // namespace

Value Simd::extend(Opcode opcode, Type to, Type from, Value source) {
  if (has(Feature::Sse41)) {
    constexpr unsigned kFirstFrom[] = {0, 3, 5};
    const unsigned form = kFirstFrom[width_of(from)] + width_of(to) - width_of(from) - 1;
    return put_unary(variant(opcode == G_SEXT ? PMOVSXBW : PMOVZXBW, form), to.bytes(), source);
  }
  const Value zero = constant(kHalf, {});
  for (unsigned width = width_of(from); width < width_of(to); ++width) {
    const Value upper = opcode == G_SEXT ? put(variant(PCMPGTB, width), kHalf, zero, source) : zero;
    source = put(variant(PUNPCKLBW, width), kHalf, source, upper);
  }
  return source;
}

Value Simd::convert(Opcode opcode, Type to, Type from, Value source) {
  if (opcode == G_SEXT || opcode == G_ZEXT) return extend(opcode, to, from, source);
  struct Conversion {
    Opcode opcode;
    Type from;
    Type to;
    Opcode row;
  };
  constexpr Conversion kConversions[] = {
      {G_SITOFP, kI32, kF32, CVTDQ2PS},  {G_SITOFP, kI32, kF64, CVTDQ2PD},
      {G_FPTOSI, kF32, kI32, CVTTPS2DQ}, {G_FPTOSI, kF64, kI32, CVTTPD2DQ},
      {G_FPEXT, kF32, kF64, CVTPS2PD},   {G_FPTRUNC, kF64, kF32, CVTPD2PS},
      {G_FPEXT, kF16, kF32, VCVTPH2PS},  {G_FPTRUNC, kF32, kF16, VCVTPS2PH}};
  for (const Conversion& each : kConversions) {
    if (each.opcode != opcode || each.from != from.scalar() || each.to != to.scalar()) continue;
    if (encoding_of(each.row).has(kVex) && !has(Feature::F16c)) break;
    const unsigned size = size_for(std::max(to.bytes(), from.bytes()));
    return put_giving(
        register_type(to.bytes()),
        make(each.row, size, {}, {}, source, each.row == VCVTPS2PH ? kCurrentRounding : 0));
  }
  return {};
}

// The packing instructions saturate, so a truncation first brings each lane into range.
Value Simd::narrow(Opcode opcode, Type from, Value low, Value high) {
  const uint32_t bytes = from.bytes() / 2;
  const unsigned width = width_of(from);
  const bool has_unsigned = width == 1 || has(Feature::Sse41);
  if (opcode == G_TRUNC_USAT_U || (opcode == G_TRUNC_SSAT_U && !has_unsigned) ||
      (width == 3 && opcode != G_TRUNC))
    return {};
  const uint32_t each = std::min(from.bytes(), register_bytes);
  const auto in_range = [&](Value source) {
    if (opcode != G_TRUNC || width == 3 || !source) return source;
    if (!has_unsigned) return put(PSRAD_IMM, each, put(PSLLD_IMM, each, source, {}, 16), {}, 16);
    const Type share = Type::vector(from.scalar(), each >> width);
    return put(PAND, each, source, repeated(share, low_mask(from.bits() / 2)));
  };
  low = in_range(low);
  high = in_range(high);
  if (!high) high = from.bytes() > kHalf ? in_low_half({low, true}) : low;

  const bool is_signed = opcode == G_TRUNC_SSAT_S || !has_unsigned;
  const Value packed =
      width == 3 ? put(SHUFPS, bytes, low, high, 0x88)
                 : put(variant(is_signed ? PACKSSWB : PACKUSWB, width - 1), bytes, low, high);
  // Each half has packed its own lanes of both sources.
  return bytes > kHalf ? put_unary(VPERMQ, bytes, packed, 0xd8) : packed;
}

Value Simd::splat(Type type, Value scalar) {
  if (type.scalar().is_integer()) {
    const Type word = type.bits() == 64 ? kI64 : kI32;
    scalar =
        builder().bitcast(builder().resize(scalar, word, Extend::Any), register_type(word.bytes()));
  }
  const auto width = static_cast<int>(type.scalar().bytes());
  if (has(Feature::Avx2))
    return put_unary(variant(VPBROADCASTB, width_of(type)), type.bytes(), scalar);
  return shuffle(Pattern::of(type.bytes(), [&](int at) { return at % width; }), scalar);
}

Value Simd::extract(Type type, Value source, uint32_t lane) {
  const Type scalar = type.scalar();
  const uint32_t width = scalar.bytes();
  source = in_low_half({source, lane * width >= kHalf});
  lane %= kHalf / width;
  if (scalar.is_integer() && (lane != 0 || width < 4)) {
    if (width == 2 || has(Feature::Sse41)) {
      return put_giving(scalar, make(variant(PEXTRB, width_of(type) * 2), kXmm, {}, {}, source,
                                     static_cast<int32_t>(lane)));
    }
    if (width == 1) {
      Value pair = extract(Type::vector(kI16, 8), source, lane / 2);
      if (lane % 2 != 0) pair = builder().op(G_LSHR, builder().resize(pair, kI32, Extend::Any), 8);
      return builder().resize(pair, kI8, Extend::Any);
    }
  }
  const Pattern down = Pattern::of(width, [&](int at) { return lane * width + at; });
  return builder().bitcast(retyped(shuffle(down, source), register_type(width)), scalar);
}

Value Simd::insert(Type type, Value source, Value scalar, uint32_t lane) {
  const uint32_t width = type.scalar().bytes();
  const uint32_t per_half = kHalf / width;
  if (type.bytes() > kHalf) {
    std::array halves{Half{source, false}, Half{source, true}};
    Half& changed = halves[lane / per_half];
    changed = {insert(Type::vector(type.scalar(), per_half), in_low_half(changed), scalar,
                      lane % per_half)};
    return join(halves[0], halves[1]);
  }
  const uint32_t bytes = type.bytes();
  const auto index = static_cast<int32_t>(lane);
  if (type.scalar().is_integer()) {
    if (lane == 0 && known_words(source) == Words{}) {
      const Value word = builder().resize(scalar, width == 8 ? kI64 : kI32, Extend::Zero);
      return put_giving(register_type(bytes),
                        make(width == 8 ? MOVQ_TO_VECTOR : MOVD_TO_VECTOR, 0, {}, {}, word));
    }
    if (width == 2 || has(Feature::Sse41))
      return put(variant(PINSRB, width_of(type) * 2), bytes, source, scalar, index);
    if (width == 1) {
      const Type words = Type::vector(kI16, divide_up(bytes, 2));
      const int64_t shift = int64_t{lane % 2} * 8;
      const Value kept = builder().op(G_AND, extract(words, source, lane / 2), 0xff00 >> shift);
      const Value byte = builder().op(G_SHL, builder().resize(scalar, kI16, Extend::Zero), shift);
      return insert(words, source, builder().op(G_OR, kept, byte), lane / 2);
    }
    scalar = builder().bitcast(scalar, register_type(width));
  }
  if (width == 4 && has(Feature::Sse41)) return put(INSERTPS, bytes, source, scalar, index << 4);
  const Pattern replaced = Pattern::of(
      bytes, [&](int at) { return at / width == lane ? Pattern::kSecond + at % width : at; });
  return shuffle(replaced, source, scalar);
}

}  // namespace dropforge::x86_64
