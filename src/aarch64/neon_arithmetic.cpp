// Operations that keep the type of their lanes, comparisons, and reductions.
#include "aarch64/neon.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

// The row that does just what the opcode does.
Opcode row_for(Opcode opcode) {
  switch (opcode) {
    case G_ADD: return VADD;
    case G_SUB: return VSUB;
    case G_MUL: return VMUL;
    case G_SHL: return VUSHL;
    case G_SMIN: return VSMIN;
    case G_SMAX: return VSMAX;
    case G_UMIN: return VUMIN;
    case G_UMAX: return VUMAX;
    case G_ABS: return VABS;
    case G_ABDS: return VSABD;
    case G_ABDU: return VUABD;
    case G_SAVGFLOOR: return VSHADD;
    case G_UAVGFLOOR: return VUHADD;
    case G_SAVGCEIL: return VSRHADD;
    case G_UAVGCEIL: return VURHADD;
    case G_SADDSAT: return VSQADD;
    case G_UADDSAT: return VUQADD;
    case G_SSUBSAT: return VSQSUB;
    case G_USUBSAT: return VUQSUB;
    case G_SSHLSAT: return VSQSHL;
    case G_USHLSAT: return VUQSHL;
    case G_CTLZ:
    case G_CTLZ_ZERO_POISON: return VCLZ;
    case G_CTLS: return VCLS;
    case G_FADD: return VFADD;
    case G_FSUB: return VFSUB;
    case G_FMUL: return VFMUL;
    case G_FDIV: return VFDIV;
    case G_FMINNUM: return VFMINNM;
    case G_FMAXNUM: return VFMAXNM;
    case G_FMINIMUM: return VFMIN;
    case G_FMAXIMUM: return VFMAX;
    case G_FABS: return VFABS;
    case G_FNEG: return VFNEG;
    case G_FSQRT: return VFSQRT;
    case G_FCEIL: return VFRINTP;
    case G_FFLOOR: return VFRINTM;
    case G_FRINT: return VFRINTX;
    case G_FNEARBYINT: return VFRINTI;
    case G_INTRINSIC_TRUNC: return VFRINTZ;
    case G_INTRINSIC_ROUND: return VFRINTA;
    case G_INTRINSIC_ROUNDEVEN: return VFRINTN;
    default: return ERASED;
  }
}

}  // namespace

Value Neon::put_giving(Type result, Opcode row, unsigned size, Sources sources, int32_t immediate) {
  const Encoding& encoding = encoding_of(row);
  if (!encoding.takes_size(size)) return {};
  if (all_constraints()[row].has(kTied)) sources[0] = retyped(sources[0], result);
  for (Value& source : sources) source = in_register(source);
  const Value defined = builder().define(result, row);
  builder().append(with_third(
      make(row, encoding.sizing.sizes != 0 ? size : 0, defined, sources[0], sources[1], immediate),
      sources[2]));
  return defined;
}

std::optional<Inst> Neon::made_by(Value value, Opcode row) const {
  value = without_copies(value);
  const std::optional<Inst> in_half = defined_by(value, row);
  return in_half ? in_half : defined_by(value, variant(row, 1));
}

bool Neon::is_filled_with(Value value, Type type, uint8_t byte) const {
  const std::optional<Words> words = known_words(value);
  for (uint32_t at = 0; words && at < type.bytes(); ++at) {
    if (static_cast<uint8_t>((*words)[at / 8] >> at % 8 * 8) != byte) return false;
  }
  return words.has_value();
}

Value Neon::logic(const Operation& operation) {
  const Type type = operation.type;
  for (const auto& [one, other] :
       {std::pair{operation.a, operation.b}, std::pair{operation.b, operation.a}}) {
    const std::optional<Inst> inverted = made_by(other, VNOT);
    if (operation.opcode == G_XOR) {
      if (is_filled_with(one, type, 0xff))
        return inverted ? inverted->operands[1] : put(VNOT, type, {other});
    } else if (inverted) {
      return put(operation.opcode == G_AND ? VBIC : VORN, type, {one, inverted->operands[1]});
    }
  }
  const Opcode row = operation.opcode == G_AND ? VAND : operation.opcode == G_OR ? VORR : VEOR;
  return put(row, type, {operation.a, operation.b});
}

// An addition, subtraction or product of lanes that were just extended.
Value Neon::widening(const Operation& operation) {
  const Type type = operation.type;
  const Opcode opcode = operation.opcode;
  std::optional<Extended> a = as_extended(operation.a, type);
  std::optional<Extended> b = as_extended(operation.b, type);
  if (a && b && a->is_signed == b->is_signed) {
    const Opcode row = opcode == G_ADD ? VSADDL : opcode == G_SUB ? VSSUBL : VSMULL;
    return put_long(variant(row, a->is_signed ? 0 : 2), halved(type), a->half, b->half);
  }
  const bool swaps = opcode == G_ADD && !b;
  if (swaps) b = a;
  if (!b || opcode == G_MUL) return {};
  const Opcode row = variant(opcode == G_ADD ? VSADDW : VSSUBW, b->is_signed ? 0 : 2);
  return put_giving(register_type(type.bytes()), variant(row, b->half.is_high), size_of(type) - 1,
                    {swaps ? operation.b : operation.a, b->half.reg});
}

Value Neon::high_product(const Operation& operation) {
  const Type type = operation.type;
  if (type.bits() == 64) return {};
  const auto product = [&](bool is_high) {
    return put_long(operation.opcode == G_SMULH ? VSMULL : VUMULL, filling(8, type.scalar()),
                    {operation.a, is_high}, {operation.b, is_high});
  };
  const Value low = product(false);
  return put(VUZP2, filling(16, type.scalar()), {low, is_whole(type) ? product(true) : low});
}

Value Neon::reverse_bits(Type type, Value source) {
  const Value by_byte = put(VRBIT, type, {source});
  const uint32_t last = type.scalar().bytes() - 1;
  return shuffle(Pattern::of(type.bytes(), [&](int at) { return at ^ last; }), by_byte);
}

Value Neon::count_ones(Type type, Value source) {
  Value sums = put(VCNT, type, {source});
  for (unsigned size = 0; size < size_of(type); ++size)
    sums = put_giving(register_type(type.bytes()), variant(VUADDLP, is_whole(type)), size, {sums});
  return sums;
}

Value Neon::apply(const Operation& operation) {
  const Type type = operation.type;
  const Value a = operation.a;
  const Value b = operation.b;
  switch (operation.opcode) {
    case G_AND:
    case G_OR:
    case G_XOR: return logic(operation);
    case G_SUB:
      if (is_filled_with(a, type, 0)) return put(VNEG, type, {b});
      [[fallthrough]];
    case G_ADD:
    case G_MUL:
      if (const Value from_narrow = widening(operation)) return from_narrow;
      break;
    case G_UMULH:
    case G_SMULH: return high_product(operation);
    case G_LSHR: return put(VUSHL, type, {a, put(VNEG, type, {b})});
    case G_ASHR: return put(VSSHL, type, {a, put(VNEG, type, {b})});
    case G_BITREVERSE: return reverse_bits(type, a);
    case G_CTPOP: return count_ones(type, a);
    case G_CTTZ:
    case G_CTTZ_ZERO_POISON:
      return type.bits() == 64 ? Value() : put(VCLZ, type, {reverse_bits(type, a)});
    case G_FMA:
      for (const auto& [factor, other] : {std::pair{a, b}, std::pair{b, a}}) {
        if (const auto negated = made_by(factor, VFNEG); negated && negated->size == size_of(type))
          return put(VFMLS, type, {operation.c, negated->operands[1], other});
      }
      return put(VFMLA, type, {operation.c, a, b});
    default: break;
  }
  const Opcode row = row_for(operation.opcode);
  return row == ERASED ? Value() : put(row, type, {a, b});
}

Value Neon::shift(Opcode opcode, Type type, Value source, Value count) {
  if (const std::optional<int64_t> known = builder().integer_value(count)) {
    const Opcode row = opcode == G_SHL ? VSHL : opcode == G_LSHR ? VUSHR : VSSHR;
    return put(row, type, {source}, static_cast<int32_t>(*known));
  }
  if (opcode != G_SHL) count = builder().op(G_SUB, builder().zero(type.scalar()), count);
  return put(opcode == G_ASHR ? VSSHL : VUSHL, type, {source, splat(type, count)});
}

Value Neon::compare_floats(Predicate predicate, Type type, Value a, Value b) {
  using enum Predicate;
  switch (predicate) {
    case Oeq: return put(VFCMEQ, type, {a, b});
    case Ogt: return put(VFCMGT, type, {a, b});
    case Oge: return put(VFCMGE, type, {a, b});
    case Olt: return put(VFCMGT, type, {b, a});
    case Ole: return put(VFCMGE, type, {b, a});
    case One:
    case Ord:
      return put(
          VORR, type,
          {put(predicate == One ? VFCMGT : VFCMGE, type, {a, b}), put(VFCMGT, type, {b, a})});
    default: return put(VNOT, type, {compare_floats(inverse(predicate), type, a, b)});
  }
}

Value Neon::compare(Predicate predicate, Type type, Value a, Value b) {
  using enum Predicate;
  if (predicate == False || predicate == True) return repeated(type, predicate == True ? -1 : 0);
  if (is_float_predicate(predicate))
    return type.bits() == 16 ? Value() : compare_floats(predicate, type, a, b);
  const bool is_with_zero = is_filled_with(b, type, 0);
  const auto either = [&](Opcode with_zero, Opcode row, Sources sources) {
    return is_with_zero ? put(with_zero, type, {a}) : put(row, type, sources);
  };
  switch (predicate) {
    case Eq: return either(VCMEQ_ZERO, VCMEQ, {a, b});
    case Sgt: return either(VCMGT_ZERO, VCMGT, {a, b});
    case Sge: return either(VCMGE_ZERO, VCMGE, {a, b});
    case Slt: return either(VCMLT_ZERO, VCMGT, {b, a});
    case Sle: return either(VCMLE_ZERO, VCMGE, {b, a});
    case Ugt: return put(VCMHI, type, {a, b});
    case Uge: return put(VCMHS, type, {a, b});
    case Ult: return put(VCMHI, type, {b, a});
    case Ule: return put(VCMHS, type, {b, a});
    default: break;
  }
  if (!is_with_zero) return put(VNOT, type, {put(VCMEQ, type, {a, b})});
  const std::optional<Inst> both = made_by(a, VAND);
  return put(VCMTST, type, both ? Sources{both->operands[1], both->operands[2]} : Sources{a, a});
}

Value Neon::blend(Type type, Value mask, Value if_true, Value if_false) {
  if (const std::optional<Inst> inverted = made_by(mask, VNOT)) {
    mask = inverted->operands[1];
    std::swap(if_true, if_false);
  }
  if (is_filled_with(if_false, type, 0)) return put(VAND, type, {if_true, mask});
  if (is_filled_with(if_true, type, 0)) return put(VBIC, type, {if_false, mask});
  return put(VBSL, type, {mask, if_true, if_false});
}

Value Neon::across(Opcode row, Opcode by_pairs, Type type, Value source) {
  if (const Value reduced = row != ERASED ? put(row, type, {source}) : Value()) return reduced;
  for (uint32_t lanes = type.lanes(); lanes > 1 && source; lanes /= 2)
    source = put(by_pairs, type, {source, source});
  return source;
}

Value Neon::reduce(Opcode opcode, Type type, Value source) {
  struct Reduction {
    Opcode opcode;
    Opcode row;
    Opcode by_pairs;
  };
  constexpr Reduction kReductions[] = {
      {G_VECREDUCE_ADD, VADDV, VADDP},        {G_VECREDUCE_SMAX, VSMAXV, VSMAXP},
      {G_VECREDUCE_SMIN, VSMINV, VSMINP},     {G_VECREDUCE_UMAX, VUMAXV, VUMAXP},
      {G_VECREDUCE_UMIN, VUMINV, VUMINP},     {G_VECREDUCE_FADD, ERASED, VFADDP},
      {G_VECREDUCE_FMAX, ERASED, VFMAXNMP},   {G_VECREDUCE_FMIN, ERASED, VFMINNMP},
      {G_VECREDUCE_FMAXIMUM, ERASED, VFMAXP}, {G_VECREDUCE_FMINIMUM, ERASED, VFMINP}};
  const auto* found = std::ranges::find(kReductions, opcode, &Reduction::opcode);
  if (found == std::end(kReductions) || type.bytes() % 8 != 0) return {};
  const Value reduced = across(found->row, found->by_pairs, type, source);
  return reduced ? extract(type, reduced, 0) : Value();
}

// Each lane keeps its own bit, and they are added up.
Value Neon::mask_bits(Type type, Value mask) {
  Words weights{};
  for (uint32_t lane = 0; lane < type.lanes(); ++lane) {
    const uint32_t at = lane * type.bits();
    weights[at / 64] |= uint64_t{1} << (lane % 8 + at % 64);
  }
  Type filled = filling(is_whole(type) ? 16 : 8, type.scalar());
  Value bits = put(VAND, filled, {mask, constant(filled.bytes(), weights)});
  if (filled.lanes() == 16) {
    bits = put(VZIP1, filled, {bits, put(VEXT, filled, {bits, bits}, 8)});
    filled = filling(16, kI16);
  }
  return reduce(G_VECREDUCE_ADD, filled, bits);
}

}  // namespace dropforge::aarch64
