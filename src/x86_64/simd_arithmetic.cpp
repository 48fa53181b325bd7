#include "x86_64/simd.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.
using target::Feature;

namespace {

constexpr Words kAllOnes{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};

// An operation that is one instruction. There is a letter for each width of lane, from bytes or
// from f32: 2 for SSE2, 3 for SSSE3, 4 for SSE4.1, A for AVX2, and - for no row.
struct Direct {
  Opcode opcode;
  Opcode first_row;
  InlineText<4> needs;
};

constexpr Direct kDirect[] = {
    {G_ADD, PADDB, "2222"},       {G_SUB, PSUBB, "2222"},       {G_MUL, PMULLW, "-24-"},
    {G_SMULH, PMULHW, "-2--"},    {G_UMULH, PMULHUW, "-2--"},   {G_SMIN, PMINSB, "424-"},
    {G_SMAX, PMAXSB, "424-"},     {G_UMIN, PMINUB, "244-"},     {G_UMAX, PMAXUB, "244-"},
    {G_SADDSAT, PADDSB, "22--"},  {G_UADDSAT, PADDUSB, "22--"}, {G_SSUBSAT, PSUBSB, "22--"},
    {G_USUBSAT, PSUBUSB, "22--"}, {G_UAVGCEIL, PAVGB, "22--"},  {G_ABS, PABSB, "333-"},
    {G_SHL, VPSLLVD, "--AA"},     {G_LSHR, VPSRLVD, "--AA"},    {G_ASHR, VPSRAVD, "--A-"},
    {G_FADD, ADDPS, "--22"},      {G_FSUB, SUBPS, "--22"},      {G_FMUL, MULPS, "--22"},
    {G_FDIV, DIVPS, "--22"},      {G_FSQRT, SQRTPS, "--22"},
};

}  // namespace

Value Simd::put_giving(Type result, Inst inst) {
  for (Value& source : std::span(inst.operands).subspan(1)) source = in_register(source);
  if (result) inst.operands[kResult] = builder().define(result, inst.opcode);
  builder().append(inst);
  return inst.result();
}

Value Simd::put_ternary(Opcode row, uint32_t bytes, Value first, Value second, Value third) {
  Inst inst = make(row, size_for(bytes), {}, first, second);
  inst.operands[3] = third;
  return put_giving(register_type(bytes), inst);
}

Opcode Simd::row_for(Opcode opcode, Type type) const {
  const Direct* found = std::ranges::find(kDirect, opcode, &Direct::opcode);
  if (found == std::end(kDirect)) return ERASED;
  const std::string_view needs = found->needs.view();
  const char letter = needs[width_of(type)];
  const bool exists = letter == '2' || (letter == '3' && has(Feature::Ssse3)) ||
                      (letter == '4' && has(Feature::Sse41)) ||
                      (letter == 'A' && has(Feature::Avx2));
  if (!exists) return ERASED;
  return variant(found->first_row,
                 width_of(type) - static_cast<unsigned>(needs.find_first_not_of('-')));
}

// The x of `x ^ constant`, or none.
Value Simd::operand_of_xor(Value value, const Words& constant) const {
  const std::optional<Inst> flip = defined_by(value, PXOR);
  const std::optional<Words> words = flip ? known_words(flip->operands[2]) : std::nullopt;
  if (!flip || !words) return {};
  const uint32_t bits = builder().type_of(value).bits();
  for (uint32_t index = 0; index * 64 < bits; ++index) {
    if ((((*words)[index] ^ constant[index]) & low_mask(bits)) != 0) return {};
  }
  return flip->operands[1];
}

Value Simd::invert(uint32_t bytes, Value mask) {
  const Value original = operand_of_xor(mask, kAllOnes);
  return original ? original : put(PXOR, bytes, mask, constant(bytes, kAllOnes));
}

Value Simd::conjoin(uint32_t bytes, Value a, Value b) {
  if (const Value inverted = operand_of_xor(a, kAllOnes)) return put(PANDN, bytes, inverted, b);
  if (const Value inverted = operand_of_xor(b, kAllOnes)) return put(PANDN, bytes, inverted, a);
  return put(PAND, bytes, a, b);
}

Value Simd::fuse(const Operation& operation) {
  const Type type = operation.type;
  const Words signs =
      builder().function().words_of(repeated(type, uint64_t{1} << (type.bits() - 1)));
  const auto drops_sign = [&](Value& value) {
    const Value original = operand_of_xor(value, signs);
    if (original) value = original;
    return static_cast<bool>(original);
  };
  Value a = operation.a;
  Value b = operation.b;
  Value c = operation.c;
  const bool negates = drops_sign(a) != drops_sign(b);
  const bool subtracts = drops_sign(c);
  const Opcode row = variant(VFMADDPS, (negates ? 4 : 0) + (subtracts ? 2 : 0));
  return put_ternary(for_precision(row, type), type.bytes(), c, a, b);
}

// Each quadword's upper half, moved down; none if they are known to be zero.
Value Simd::upper_dwords(uint32_t bytes, Value source) {
  const auto uppers = [&](Value value) -> std::optional<Words> {
    std::optional<Words> words = known_words(value);
    if (!words) return words;
    for (uint64_t& word : *words) word >>= 32;
    return words;
  };
  if (const std::optional<Words> words = uppers(source))
    return *words == Words{} ? Value() : constant(bytes, *words);
  const std::optional<Inst> masked = defined_by(source, PAND);
  const std::optional<Inst> shifted = defined_by(source, PSRLQ_IMM);
  if ((masked && uppers(masked->operands[2]) == Words{}) || (shifted && shifted->immediate >= 32) ||
      defined_by(source, PMOVZXBQ) || defined_by(source, PMOVZXWQ) || defined_by(source, PMOVZXDQ))
    return {};
  return put(PSRLQ_IMM, bytes, source, {}, 32);
}

Value Simd::multiply_quadwords(uint32_t bytes, Value a, Value b) {
  if (defined_by(a, PMOVSXDQ) && defined_by(b, PMOVSXDQ)) return put(PMULDQ, bytes, a, b);
  const auto lower_dwords = [&](Value value) {
    const std::optional<Inst> masked = defined_by(value, PAND);
    const std::optional<Words> mask = masked ? known_words(masked->operands[2]) : std::nullopt;
    const auto keeps_them = [](uint64_t word) { return static_cast<uint32_t>(word) == UINT32_MAX; };
    const bool is_needless =
        mask && std::ranges::all_of(std::span(*mask).first(divide_up(bytes, 8)), keeps_them);
    return masked && is_needless ? masked->operands[1] : value;
  };
  Value crossed;
  for (const auto& [one, other] : {std::pair{a, b}, std::pair{b, a}}) {
    const Value upper = upper_dwords(bytes, one);
    if (!upper) continue;
    const Value product = put(PMULUDQ, bytes, lower_dwords(other), upper);
    crossed = crossed ? put(PADDQ, bytes, crossed, product) : product;
  }
  const Value product = put(PMULUDQ, bytes, lower_dwords(a), lower_dwords(b));
  return crossed ? put(PADDQ, bytes, product, put(PSLLQ_IMM, bytes, crossed, {}, 32)) : product;
}

// The even and the odd lanes are multiplied apart, into quadwords.
Value Simd::multiply_dwords(const Operation& operation) {
  const bool is_signed = operation.opcode == G_SMULH;
  const uint32_t bytes = std::max(operation.type.bytes(), 16U);
  if (is_signed && !has(Feature::Sse41)) {
    Value high = multiply_dwords({G_UMULH, operation.type, operation.a, operation.b});
    for (const auto& [one, other] :
         {std::pair{operation.a, operation.b}, {operation.b, operation.a}})
      high = put(PSUBD, bytes, high, put(PAND, bytes, put(PSRAD_IMM, bytes, one, {}, 31), other));
    return high;
  }
  const auto odd_lanes = [&](Value source) {
    const Value upper = upper_dwords(bytes, source);
    return upper ? upper : constant(bytes, {});
  };
  const Opcode row = is_signed ? PMULDQ : PMULUDQ;
  const Value even = put(row, bytes, operation.a, operation.b);
  const Value odd_a = odd_lanes(operation.a);
  const Value odd = put(row, bytes, odd_a, odd_lanes(operation.b));
  const int wanted = operation.opcode == G_MUL ? 0 : 4;
  const auto source_of = [&](int at) { return (at & ~4) + wanted + at / 4 % 2 * Pattern::kSecond; };
  return shuffle(Pattern::of(operation.type.bytes(), source_of), even, odd);
}

Value Simd::count_ones_in_bytes(Type type, Value source) {
  constexpr uint64_t kLow = 0x0302020102010100, kHigh = 0x0403030203020201;
  const uint32_t bytes = std::max(type.bytes(), 16U);
  const auto look_up = [&](Value nibbles) {
    return put(PSHUFB, bytes, constant(bytes, {kLow, kHigh, kLow, kHigh}),
               put(PAND, bytes, nibbles, repeated(type, 15)));
  };
  const Value low = look_up(source);
  return put(PADDB, bytes, low, look_up(put(PSRLW_IMM, bytes, source, {}, 4)));
}

Value Simd::apply(const Operation& operation) {
  const Type type = operation.type;
  const uint32_t bytes = type.bytes();
  const Value a = operation.a;
  const Value b = operation.b;
  if (type.scalar().is_float() && type.bits() == 16) return {};
  if (const Opcode row = row_for(operation.opcode, type); row != ERASED)
    return b ? put(row, bytes, a, b) : put_unary(row, bytes, a);
  if (const std::optional<int32_t> mode = rounding_immediate(operation.opcode))
    return has(Feature::Sse41) ? put_unary(for_precision(ROUNDPS, type), bytes, a, *mode) : Value();
  switch (operation.opcode) {
    case G_AND: return conjoin(bytes, a, b);
    case G_OR: return put(POR, bytes, a, b);
    case G_XOR: return put(PXOR, bytes, a, b);
    case G_FMA: return has(Feature::Fma) ? fuse(operation) : Value();
    case G_MUL:
      if (type.bits() == 64) return multiply_quadwords(bytes, a, b);
      [[fallthrough]];
    case G_SMULH:
    case G_UMULH: return type.bits() == 32 ? multiply_dwords(operation) : Value();
    case G_CTPOP:
      return type.bits() == 8 && has(Feature::Ssse3) ? count_ones_in_bytes(type, a) : Value();
    case G_FMINNUM:
    case G_FMAXNUM: {
      // These keep their second operand if either is a NaN.
      const Opcode row = for_precision(operation.opcode == G_FMINNUM ? MINPS : MAXPS, type);
      const Value picked = put(row, bytes, b, a);
      return blend(type, compare_floats(Predicate::Uno, type, a, a), b, picked);
    }
    default: return {};
  }
}

Value Simd::shift(Opcode opcode, Type type, Value source, Value count) {
  if (opcode == G_ASHR && (type.bits() == 8 || type.bits() == 64)) return {};
  const Opcode words = opcode == G_SHL ? PSLLW_IMM : opcode == G_LSHR ? PSRLW_IMM : PSRAW_IMM;
  const Opcode row = variant(words, (std::max(width_of(type), 1U) - 1) * 2);
  const std::optional<int64_t> known = builder().integer_value(count);
  // Bytes shift as words, so the register must hold whole words.
  const auto bytes = static_cast<uint32_t>(align_up(type.bytes(), 2));
  Value shifted;
  if (known) {
    shifted = put(row, bytes, source, {}, static_cast<int32_t>(*known));
  } else {
    const Value word = builder().resize(count, kI64, Extend::Zero);
    shifted = put(variant(row, 1), bytes, source, builder().bitcast(word, kF64));
  }
  if (type.bits() != 8) return shifted;
  const Value kept = known ? repeated(type, opcode == G_SHL ? 0xff << *known : 0xff >> *known)
                           : splat(type, builder().op(opcode, builder().integer(kI8, -1), count));
  return put(PAND, bytes, shifted, kept);
}

Value Simd::compare_floats(Predicate predicate, Type type, Value a, Value b) {
  const uint32_t bytes = type.bytes();
  if (predicate == Predicate::Ueq) return invert(bytes, compare_floats(Predicate::One, type, a, b));
  if (predicate == Predicate::One) {
    const Value less = compare_floats(Predicate::Olt, type, a, b);
    return put(POR, bytes, less, compare_floats(Predicate::Olt, type, b, a));
  }
  const std::optional<int32_t> test = mask_test(predicate);
  if (!test) return compare_floats(swapped(predicate), type, b, a);
  return put(for_precision(CMPPS, type), bytes, a, b, *test);
}

Value Simd::are_equal(Type type, Value a, Value b) {
  const uint32_t bytes = type.bytes();
  if (type.bits() < 64 || has(Feature::Sse41))
    return put(variant(PCMPEQB, width_of(type)), bytes, a, b);
  const Value halves = put(PCMPEQD, bytes, a, b);
  return put(PAND, bytes, halves, put_unary(PSHUFD, bytes, halves, 0xb1));
}

// Without pcmpgtq, the answer is the sign of b - a, corrected for overflow.
Value Simd::is_greater(Type type, Value a, Value b) {
  const uint32_t bytes = type.bytes();
  if (type.bits() < 64 || has(Feature::Sse42))
    return put(variant(PCMPGTB, width_of(type)), bytes, a, b);
  const Value difference = put(PSUBQ, bytes, b, a);
  const Value signs_differ = put(PXOR, bytes, a, b);
  const Value overflow = put(PAND, bytes, signs_differ, put(PXOR, bytes, difference, b));
  const Value signs = put(PSRAD_IMM, bytes, put(PXOR, bytes, difference, overflow), {}, 31);
  return put_unary(PSHUFD, bytes, signs, 0xf5);
}

Value Simd::compare(Predicate predicate, Type type, Value a, Value b) {
  using enum Predicate;
  if (is_float_predicate(predicate))
    return type.bits() == 16 ? Value() : compare_floats(predicate, type, a, b);
  const uint32_t bytes = type.bytes();
  switch (predicate) {
    case Eq: return are_equal(type, a, b);
    case Sgt: return is_greater(type, a, b);
    case Slt:
    case Ult:
    case Uge: return compare(swapped(predicate), type, b, a);
    case Ugt:
    case Ule: break;
    default: return invert(bytes, compare(inverse(predicate), type, a, b));
  }
  if (const Opcode minimum = row_for(G_UMIN, type); minimum != ERASED) {
    const Value is_at_most = are_equal(type, a, put(minimum, bytes, a, b));
    return predicate == Ule ? is_at_most : invert(bytes, is_at_most);
  }
  const Value signs = repeated(type, uint64_t{1} << (type.bits() - 1));
  const auto flipped = [&](Value value) {
    std::optional<Words> words = known_words(value);
    if (!words) return put(PXOR, bytes, value, signs);
    for (uint64_t& word : *words) word ^= builder().function().constant(signs).low;
    return constant(bytes, *words);
  };
  const Value left = flipped(a);
  return compare(predicate == Ugt ? Sgt : Sle, type, left, flipped(b));
}

Value Simd::blend(Type type, Value mask, Value if_true, Value if_false) {
  const uint32_t bytes = type.bytes();
  if (const Value inverted = operand_of_xor(mask, kAllOnes))
    return blend(type, inverted, if_false, if_true);
  if (known_words(if_false) == Words{}) return put(PAND, bytes, mask, if_true);
  if (known_words(if_true) == Words{}) return put(PANDN, bytes, mask, if_false);
  if (has(Feature::Avx)) {
    const bool is_of_floats = type.scalar().is_float() && type.bits() >= 32;
    return put_ternary(is_of_floats ? for_precision(VBLENDVPS, type) : VPBLENDVB, bytes, if_false,
                       if_true, mask);
  }
  const Value kept = put(PAND, bytes, if_true, mask);
  return put(POR, bytes, put(PANDN, bytes, mask, if_false), kept);
}

Value Simd::mask_bits(Type type, Value mask) {
  if (type.bits() == 16)
    return mask_bits(type.with_scalar(kI8), narrow(G_TRUNC_SSAT_S, type, mask, {}));
  const Opcode row = type.bits() == 8 ? PMOVMSKB : for_precision(MOVMSKPS, type);
  return put_giving(kI32, make(row, size_for(type.bytes()), {}, {}, mask));
}

Value Simd::load_masked(Type type, Value address, Value mask) {
  return put_giving(
      register_type(type.bytes()),
      make(for_precision(VMASKLOADPS, type), size_for(type.bytes()), {}, mask, Address{address}));
}

void Simd::store_masked(Type type, Value source, Value address, Value mask) {
  Inst store =
      make(for_precision(VMASKSTOREPS, type), size_for(type.bytes()), {}, source, Address{address});
  store.operands[2] = mask;
  put_giving({}, store);
}

}  // namespace dropforge::x86_64
