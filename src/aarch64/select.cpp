#include "aarch64/immediates.h"
#include "aarch64/selector.h"
#include "support/error.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

namespace {

// The row that does just what the opcode does, on floats of one type.
Opcode float_row(Opcode opcode) {
  switch (opcode) {
    case G_FADD: return FADD;
    case G_FSUB: return FSUB;
    case G_FMUL: return FMUL;
    case G_FDIV: return FDIV;
    case G_FMINNUM: return FMINNM;
    case G_FMAXNUM: return FMAXNM;
    case G_FMINIMUM: return FMIN;
    case G_FMAXIMUM: return FMAX;
    case G_FABS: return FABS;
    case G_FNEG: return FNEG;
    case G_FSQRT: return FSQRT;
    case G_FCEIL: return FRINTP;
    case G_FFLOOR: return FRINTM;
    case G_FRINT: return FRINTX;
    case G_FNEARBYINT: return FRINTI;
    case G_INTRINSIC_TRUNC: return FRINTZ;
    case G_INTRINSIC_ROUND: return FRINTA;
    case G_INTRINSIC_ROUNDEVEN: return FRINTN;
    case G_FPEXT: return FCVT_TO_DOUBLE;
    case G_FPTRUNC: return FCVT_TO_SINGLE;
    default: internal_error(concat(describe(opcode).name.view(), " is legal but has no selection"));
  }
}

}  // namespace

// Loads, cset and 32-bit operations clear the rest of their register, and spills keep it whole.
bool Selector::only_renames(Value value) const {
  const Opcode opcode = opcode_of(value);
  if (opcode != G_ZEXT) [[likely]] {
    return opcode == G_TRUNC || opcode == G_ANYEXT;
  }
  const Value narrow = definition(value).operands[1];
  const Opcode origin = opcode_of(narrow);
  if (origin == G_LOAD || origin == G_ICMP || origin == G_FCMP || origin == G_ZEXT) return true;
  const bool computes = (origin >= G_ADD && origin <= G_XOR) ||
                        (origin >= G_SHL && origin <= G_ROTL) || origin == G_SELECT;
  return computes && type_of(narrow) == kI32;
}

void Selector::emit_plain(Opcode row, unsigned size, const Inst& inst) {
  Inst selected = make(row, size, inst.result());
  for (size_t index = 1; index <= 3 && inst.operands[index]; ++index)
    selected.operands[index] = in_register(inst.operands[index]);
  emit(selected);
}

void Selector::match_index(Value index, unsigned size, Address& address) {
  if (opcode_of(index) == G_SHL && is_in_this_block(index) &&
      number(definition(index).operands[2]) == size) {
    index = fold(index).operands[1];
    address.scale = static_cast<uint8_t>(size);
  }
  if (const auto form = extension_form(index); form == Form::Uxtw || form == Form::Sxtw) {
    index = fold(index).operands[1];
    address.form = form == Form::Uxtw ? IndexForm::Uxtw : IndexForm::Sxtw;
  }
  address.index = in_register(index);
}

Address Selector::address(Value pointer, int32_t offset, unsigned size) {
  Address address{pointer, offset};
  if (pointer.is_slot() && is_safe_offset(offset)) [[likely]] {
    return address;
  }
  constexpr int kMostSteps = 4;
  for (int step = 0; step < kMostSteps && !address.index; ++step) {
    if (opcode_of(address.base) != G_PTR_ADD && !is_private(address.base, G_ADD)) break;
    const Value addend = definition(address.base).operands[2];
    if (const auto known = number(addend)) {
      if (!is_safe_offset(*known) || !is_offset(*known + address.offset, size)) break;
      address.offset += static_cast<int32_t>(*known);
      address.base = fold(address.base).operands[1];
    } else {
      if (address.offset != 0 || !is_in_this_block(address.base)) break;
      address.base = fold(address.base).operands[1];
      match_index(addend, size, address);
    }
  }

  // The fields of one variable then share its address.
  if (address.base.is_constant() && !address.index) {
    const Constant& constant = function_->constant(address.base);
    const auto total = static_cast<int64_t>(constant.low + address.offset);
    if (constant.base && (constant.base.is_slot() ? is_safe_offset(total) : is_offset(total, size)))
      address = {constant.base, static_cast<int32_t>(total)};
  }
  if (!address.base.is_slot() || address.index || !is_safe_offset(address.offset))
    address.base = in_register(address.base);
  return address;
}

Value Selector::address_in_register(Value pointer, int32_t offset) {
  const Value base = in_register(pointer);
  return offset == 0 ? base : compute(kI64, make_access(ADDRESS, kDouble, {}, {}, {base, offset}));
}

void Selector::select_load(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = exact_size(type);
  if (!acquires(inst.ordering())) [[likely]] {
    emit(make_access(type.is_float() ? LOAD_FLOAT : LOAD, size, inst.result(), {},
                     address(inst.operands[1], inst.offset, size)));
    return;
  }
  const Inst load =
      make(LDAR, size, inst.result(), address_in_register(inst.operands[1], inst.offset));
  emit(type.is_float() ? make(FMOV_TO_VECTOR, size, inst.result(), compute(kI64, load)) : load);
}

void Selector::select_store(const Inst& inst) {
  Value stored = inst.operands[1];
  const unsigned size = exact_size(type_of(stored));
  // A float constant is made sooner in a general register than loaded into its own.
  if (stored.is_constant() && type_of(stored).is_float() && size <= kDouble) {
    if (const uint64_t bits = function_->constant(stored).low; size == kWord || bits << 16 == 0)
      stored = function_->integer(Type::integer(8 << size), static_cast<int64_t>(bits));
  }
  const bool is_float = type_of(stored).is_float();
  if (releases(inst.ordering())) [[unlikely]] {
    stored = in_register(stored);
    if (is_float) stored = compute(kI64, make(FMOV_FROM_VECTOR, size, {}, stored));
    emit(make(STLR, size, {}, stored, address_in_register(inst.operands[2], inst.offset)));
    return;
  }
  const Value operand = number(stored) == 0 ? Value() : in_register(without_narrowing(stored));
  const Opcode row = is_float ? STORE_FLOAT : operand ? STORE : STORE_ZERO;
  emit(make_access(row, size, {}, operand, address(inst.operands[2], inst.offset, size)));
}

// By the Large System Extensions, in place of `loop`.
void Selector::select_single_atomic(Opcode loop, const Inst& inst, Value place) {
  const Type type = type_of(inst.result());
  const unsigned size = exact_size(type);
  const unsigned order = (acquires(inst.ordering()) ? 1 : 0) + (releases(inst.ordering()) ? 2 : 0);
  Value operand = in_register(inst.operands[2]);
  if (loop == COMPARE_AND_SWAP) {
    const Value wanted = in_register(inst.operands[3]);
    emit(with_third(make(variant(CAS, order), size, inst.result(), operand, wanted), place));
    if (!is_used(inst.operands[kSecond])) return;
    emit(make(size < kWord ? variant(CMP_UXTB, size) : CMP, word_size(type), {}, inst.result(),
              operand));
    return emit_set(inst.operands[kSecond], Condition::Eq);
  }
  if (loop == ATOMIC_SUB || loop == ATOMIC_AND)
    operand = compute(type, make(loop == ATOMIC_SUB ? NEG : MVN, word_size(type), {}, {}, operand));
  constexpr Opcode kRows[] = {SWP, LDADD, LDADD, LDCLR, LDSET, LDEOR};
  emit(make(variant(kRows[loop - ATOMIC_SWAP], order), size, inst.result(), place, operand));
}

void Selector::select_atomic(Opcode row, const Inst& inst) {
  const Value place = address_in_register(inst.operands[1], inst.offset);
  if (features_.has(target::Feature::Lse)) return select_single_atomic(row, inst, place);
  Inst loop = make(row, exact_size(type_of(inst.result())), inst.result(), place,
                   in_register(inst.operands[2]), static_cast<int32_t>(inst.ordering()));
  if (row == COMPARE_AND_SWAP) loop.operands[3] = in_register(inst.operands[3]);
  emit(loop);
  if (row == COMPARE_AND_SWAP && is_used(inst.operands[kSecond]))
    emit_set(inst.operands[kSecond], Condition::Eq);
}

void Selector::select_computed_jump(const Inst& inst) {
  Inst jump = inst;
  jump.opcode = inst.opcode == G_BRJT ? TABLE_JUMP : COMPUTED_JUMP;
  Value& target = jump.operands[1];
  target = in_register(target);
  if (inst.opcode == G_BRJT) {
    const Value table = compute(kI64, {TABLE_ADDRESS});
    const Value distance =
        compute(kI64, make_access(LOAD_SIGNED, kWord, {}, {}, {table, 0, target, kWord}));
    target = compute(kI64, make(ADD, kDouble, {}, table, distance));
  }
  emit(jump);
}

void Selector::select_fused_multiply(const Inst& inst) {
  Inst fused = inst;
  const auto absorb_negation = [&](size_t index) {
    if (!is_private(fused.operands[index], G_FNEG)) return false;
    fused.operands[index] = fold(fused.operands[index]).operands[1];
    return true;
  };
  constexpr Opcode kRows[2][2] = {{FMADD, FNMSUB}, {FMSUB, FNMADD}};
  const bool negates_product = absorb_negation(1) || absorb_negation(2);
  const Opcode row = kRows[negates_product][absorb_negation(3)];
  emit_plain(row, exact_size(type_of(inst.result())), fused);
}

void Selector::select_bitcast(const Inst& inst) {
  const Type type = type_of(inst.result());
  if (type.is_float() == type_of(inst.operands[1]).is_float()) {
    emit(make(COPY, 0, inst.result(), inst.operands[1]));
  } else {
    emit_plain(type.is_float() ? FMOV_TO_VECTOR : FMOV_FROM_VECTOR, exact_size(type), inst);
  }
}

void Selector::select_float(const Inst& inst) {
  const Type type = type_of(inst.result());
  const Type from = type_of(inst.operands[1]);
  switch (inst.opcode) {
    case G_FMA: return select_fused_multiply(inst);
    case G_BITCAST: return select_bitcast(inst);
    case G_SITOFP: return emit_plain(variant(SCVTF_S, type == kF64), word_size(from), inst);
    case G_UITOFP: return emit_plain(variant(UCVTF_S, type == kF64), word_size(from), inst);
    case G_FPTOSI_SAT:
    case G_FPTOSI: return emit_plain(variant(FCVTZS_S, from == kF64), word_size(type), inst);
    case G_FPTOUI_SAT:
    case G_FPTOUI: return emit_plain(variant(FCVTZU_S, from == kF64), word_size(type), inst);
    default: return emit_plain(float_row(inst.opcode), exact_size(type), inst);
  }
}

inline void Selector::select_other(const Inst& inst) {
  const Value first = inst.operands[1];
  switch (inst.opcode) {
    case G_BRCOND:
      emit(with_condition(make(BRANCH, 0, {}, inst.operands[2], inst.operands[3], inst.detail),
                          condition(first)));
      return;
    case G_BRJT:
    case G_BRINDIRECT: return select_computed_jump(inst);
    case G_ZEXT:
    case G_SEXT: return select_extension(inst);
    case G_PTR_ADD:
    case G_ADD:
    case G_SUB: return select_add(inst);
    case G_UMULH:
    case G_SMULH: return select_high_multiply(inst);
    case G_SDIV: return emit_plain(SDIV, word_size(type_of(first)), inst);
    case G_UDIV: return emit_plain(UDIV, word_size(type_of(first)), inst);
    case G_SREM:
    case G_UREM: return select_remainder(inst);
    case G_SHL:
    case G_LSHR:
    case G_ASHR: return select_shift(inst);
    case G_ROTL:
    case G_ROTR:
    case G_FSHL:
    case G_FSHR: return select_rotation(inst);
    case G_BSWAP: return emit_plain(REV, word_size(type_of(first)), inst);
    case G_BITREVERSE: return emit_plain(RBIT, word_size(type_of(first)), inst);
    case G_CTLZ:
    case G_CTLZ_ZERO_POISON: return emit_plain(CLZ, word_size(type_of(first)), inst);
    case G_CTTZ:
    case G_CTTZ_ZERO_POISON:
    case G_CTPOP: return select_bit_count(inst);
    case G_ATOMICRMW_XCHG: return select_atomic(ATOMIC_SWAP, inst);
    case G_ATOMICRMW_ADD: return select_atomic(ATOMIC_ADD, inst);
    case G_ATOMICRMW_SUB: return select_atomic(ATOMIC_SUB, inst);
    case G_ATOMICRMW_AND: return select_atomic(ATOMIC_AND, inst);
    case G_ATOMICRMW_OR: return select_atomic(ATOMIC_OR, inst);
    case G_ATOMICRMW_XOR: return select_atomic(ATOMIC_XOR, inst);
    case G_ATOMIC_CMPXCHG_WITH_SUCCESS: return select_atomic(COMPARE_AND_SWAP, inst);
    case G_FENCE:
      if ((inst.detail & kSingleThread) == 0) emit({releases(inst.ordering()) ? DMB : DMB_LOADS});
      return;
    case G_PREFETCH: {
      // By locality: streaming, or to keep in the third, second or first cache.
      constexpr int32_t kHints[] = {1, 4, 2, 0};
      emit(make(PRFM, 0, {}, in_register(first), {}, kHints[inst.immediate & 3]));
      return;
    }
    case G_TRAP: emit({TRAP}); return;
    case G_DEBUGTRAP: emit({BREAKPOINT}); return;
    default: return select_float(inst);
  }
}

void Selector::select_function(Function& function, const target::Features& features) {
  features_ = features;
  run(function, all_constraints());
}

}  // namespace dropforge::aarch64
