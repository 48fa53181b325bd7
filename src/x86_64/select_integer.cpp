#include "x86_64/selector.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.
using target::Feature;

// For an operation that commutes. The first operand is overwritten, so it should be the one that
// dies here, or that the result replaces in a loop; the second may be an immediate or memory.
void Selector::order_for_tie(Value& first, Value& second, unsigned size) const {
  const auto rank = [&](Value value) {
    if (!value.is_virtual()) return 0;
    if (is_foldable_load(value, size)) return 1;
    if (opcode_of(value) == G_PHI && is_in_this_block(value)) return has_one_use(value) ? 5 : 3;
    return has_one_use(value) && is_in_this_block(value) ? 4 : 2;
  };
  if (rank(second) > rank(first)) std::swap(first, second);
}

// `row` is the first of an operation's four forms.
void Selector::emit_arithmetic(Opcode row, Value result, Value first, Value second, unsigned size) {
  if (row != SUB && row != SBB) order_for_tie(first, second, size);
  const Value tied = in_register(first);
  if (const auto number = immediate(second)) {
    emit(make(variant(row, 1), size, result, tied, {}, *number));
  } else {
    emit(make(row, size, result, tied, source(second, size)));
  }
}

// lea overwrites neither source, and can scale one and add a constant as well.
void Selector::select_add(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  const auto is_scaled = [&](Value value) {
    if (!is_private(value, G_SHL)) return false;
    const std::optional<int32_t> count = immediate(definition(value).operands[2]);
    return count && *count >= 1 && *count <= 3;
  };
  if (is_scaled(first) && !immediate(second)) {
    std::swap(first, second);
  } else if (!is_scaled(second) && inst.opcode == G_ADD) {
    order_for_tie(first, second, size);
  }

  const std::optional<int32_t> number = immediate(second);
  const bool first_dies = first.is_virtual() && has_one_use(first) && is_in_this_block(first);
  const bool first_is_sum = is_private(first, G_PTR_ADD) || is_private(first, G_ADD);
  if (is_foldable_load(second, size) ||
      (first_dies && !is_scaled(second) && !(number && first_is_sum))) {
    return emit_arithmetic(ADD, inst.result(), first, second, size);
  }
  Address sum;
  if (number) {
    sum = address(first, *number);
  } else {
    sum.base = first.is_slot() ? first : in_register(first);
    match_index(second, sum);
  }
  emit(make(LEA, size, inst.result(), {}, sum));
}

void Selector::select_subtract(const Inst& inst) {
  const unsigned size = word_size(type_of(inst.result()));
  const Value first = inst.operands[1];
  const Value second = inst.operands[2];
  if (immediate(first) == 0) {
    emit(make(NEG, size, inst.result(), in_register(second)));
  } else if (const auto number = immediate(second);
             number && *number != INT32_MIN && first.is_virtual() && !has_one_use(first)) {
    emit(make(LEA, size, inst.result(), {}, Address{in_register(first), -*number}));
  } else {
    emit_arithmetic(SUB, inst.result(), first, second, size);
  }
}

void Selector::select_logic(const Inst& inst) {
  unsigned size = word_size(type_of(inst.result()));
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  const std::optional<int64_t> number = function_->integer_value(second);
  if (inst.opcode == G_XOR && number == -1) {
    emit(make(NOT, size, inst.result(), in_register(first)));
    return;
  }
  if (inst.opcode != G_AND)
    return emit_arithmetic(inst.opcode == G_OR ? OR : XOR, inst.result(), first, second, size);

  if (number == 0xff || number == 0xffff || number == 0xffffffff) {
    const unsigned kept = number == 0xff ? 0 : number == 0xffff ? 1 : kDword;
    emit(make(kept == kDword ? MOV : variant(MOVZX8, kept), kDword, inst.result(), {},
              source(first, kept)));
    return;
  }
  const auto is_complement = [&](Value value) {
    return is_private(value, G_XOR) && immediate(definition(value).operands[2]) == -1;
  };
  if (has(Feature::Bmi) && !number && (is_complement(first) || is_complement(second))) {
    if (!is_complement(first)) std::swap(first, second);
    const Value complemented = in_register(fold(first).operands[1]);
    emit(make(ANDN, size, inst.result(), complemented, source(second, size)));
    return;
  }
  // A 32-bit mask clears the high half anyway.
  if (number && *number >> 32 == 0 && size == kQword) {
    size = kDword;
    second = function_->integer(kI32, *number);
  }
  emit_arithmetic(AND, inst.result(), first, second, size);
}

void Selector::select_multiply(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  order_for_tie(first, second, size);
  const std::optional<int32_t> number = immediate(second);
  if (!number) {
    const Value tied = in_register(first);
    emit(make(IMUL, size, inst.result(), tied, source(second, size)));
    return;
  }
  // Three, five or nine times a power of two takes two cycles in place of three.
  const int shift = *number > 0 ? std::countr_zero(static_cast<uint32_t>(*number)) : 0;
  if (const int32_t odd = *number >> shift; odd == 3 || odd == 5 || odd == 9) {
    const Value factor = in_register(first);
    const Value product = shift == 0 ? inst.result() : temporary(type);
    emit(make(LEA, size, product, {},
              Address{factor, 0, factor, static_cast<uint8_t>(std::countr_zero(odd - 1U))}));
    if (shift != 0) emit(make(SHL_IMM, size, inst.result(), product, {}, shift));
    return;
  }
  emit(make(IMUL_IMM, size, inst.result(), {}, source(first, size), *number));
}

void Selector::emit_wide_multiply(Opcode row, const Inst& inst, Value low, Value high) {
  const unsigned size = word_size(type_of(inst.result()));
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  if (second.is_leaf()) std::swap(first, second);  // A constant can go straight to rax.
  const Value other = in_register(second);
  Inst multiply = make(row, size, low, strip(first), other);
  multiply.operands[kSecond] = high;
  emit(multiply);
}

void Selector::select_divide(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  const bool is_signed = inst.opcode == G_SDIV || inst.opcode == G_SREM;
  const bool wants_quotient = inst.opcode == G_SDIV || inst.opcode == G_UDIV;
  const Value divisor = in_register(inst.operands[2]);
  const Value dividend = in_register(inst.operands[1]);
  const Value high = is_signed ? compute(type, size == kQword ? CQO : CDQ, size, dividend)
                               : function_->integer(kI32, 0);
  const Value unwanted = temporary(type);
  emit({.opcode = is_signed ? IDIV : DIV,
        .size = static_cast<uint8_t>(size & 15),
        .operands = {wants_quotient ? inst.result() : unwanted, dividend, divisor, high,
                     wants_quotient ? unwanted : inst.result()}});
}

void Selector::select_shift(const Inst& inst) {
  const Type type = type_of(inst.result());
  const bool rotates = inst.opcode == G_ROTL || inst.opcode == G_ROTR;
  const unsigned size = rotates ? exact_size(type) : word_size(type);
  const Opcode row = inst.opcode == G_SHL    ? SHL_IMM
                     : inst.opcode == G_LSHR ? SHR_IMM
                     : inst.opcode == G_ASHR ? SAR_IMM
                     : inst.opcode == G_ROTL ? ROL_IMM
                                             : ROR_IMM;
  const Value shifted = inst.operands[1];
  const std::optional<int64_t> known = function_->integer_value(inst.operands[2]);
  if (!known) {
    const Value count = shift_count(inst.operands[2], size);
    if (!rotates && has(Feature::Bmi2)) {
      emit(make(row == SHL_IMM   ? SHLX
                : row == SHR_IMM ? SHRX
                                 : SARX,
                size, inst.result(), count, source(shifted, size)));
    } else {
      emit(make(variant(row, 1), size, inst.result(), in_register(shifted), count));
    }
    return;
  }
  const int32_t bits = 8 << size;
  const auto count = static_cast<int32_t>(*known & (bits - 1));
  const bool survives =
      shifted.is_virtual() && !(has_one_use(shifted) && is_in_this_block(shifted));
  if (rotates && size >= kDword && has(Feature::Bmi2)) {
    emit(make(RORX, size, inst.result(), {}, source(shifted, size),
              row == ROR_IMM ? count : -count & (bits - 1)));
  } else if (row == SHL_IMM && count >= 1 && count <= 3 && (survives || count == 1)) {
    const Value index = in_register(shifted);
    emit(make(LEA, size, inst.result(), {},
              count == 1 ? Address{index, 0, index}
                         : Address{{}, 0, index, static_cast<uint8_t>(count)}));
  } else {
    emit(make(row, size, inst.result(), in_register(shifted), {}, count));
  }
}

void Selector::select_funnel_shift(const Inst& inst) {
  const unsigned size = word_size(type_of(inst.result()));
  const bool is_left = inst.opcode == G_FSHL;
  const Value kept = in_register(inst.operands[is_left ? 1 : 2]);
  const Value filler = in_register(inst.operands[is_left ? 2 : 1]);
  Inst shift = make(is_left ? SHLD_IMM : SHRD_IMM, size, inst.result(), kept, filler);
  if (const auto known = function_->integer_value(inst.operands[3])) {
    shift.immediate = static_cast<int32_t>(*known & ((8 << size) - 1));
  } else {
    shift.opcode = variant(shift.opcode, 1);
    shift.operands[3] = shift_count(inst.operands[3], size);
  }
  emit(shift);
}

void Selector::select_bit_count(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  const bool is_leading = inst.opcode == G_CTLZ || inst.opcode == G_CTLZ_ZERO_POISON;
  if (inst.opcode == G_BSWAP) {
    emit(make(BSWAP, size, inst.result(), in_register(inst.operands[1])));
  } else if (is_leading && !has(Feature::Lzcnt)) {
    const Value highest = compute(type, BSR, size, {}, source(inst.operands[1], size));
    emit(make(XOR_IMM, kDword, inst.result(), highest, {}, static_cast<int32_t>(type.bits() - 1)));
  } else {
    emit(make(is_leading               ? LZCNT
              : inst.opcode == G_CTPOP ? POPCNT
                                       : TZCNT,
              size, inst.result(), {}, source(inst.operands[1], size)));
  }
}

// Always clears the whole of the register above the source.
void Selector::select_zero_extend(const Inst& inst) {
  const Value narrow = inst.operands[1];
  const Type from = type_of(narrow);
  const uint32_t bits = from.bits();
  const bool is_compare = opcode_of(narrow) == G_ICMP || opcode_of(narrow) == G_FCMP;
  if (from.is_in(class_set(TypeClass::I8, TypeClass::I16, TypeClass::I32)) || is_compare) {
    const unsigned size = exact_size(from);
    if (!is_foldable_load(narrow, size) && only_renames(inst.result())) {
      emit(make(COPY, 0, inst.result(), narrow));
    } else {
      emit(make(size == kDword ? MOV : variant(MOVZX8, size), kDword, inst.result(), {},
                source(narrow, size)));
    }
  } else if (bits < 32) {
    emit(make(AND_IMM, kDword, inst.result(), in_register(narrow), {},
              static_cast<int32_t>(low_mask(bits))));
  } else {
    const auto spare = static_cast<int32_t>(64 - bits);
    emit(make(SHR_IMM, kQword, inst.result(),
              compute(kI64, SHL_IMM, kQword, in_register(narrow), {}, spare), {}, spare));
  }
}

void Selector::select_sign_extend(const Inst& inst) {
  const Value narrow = inst.operands[1];
  const Type from = type_of(narrow);
  const unsigned size = word_size(type_of(inst.result()));
  if (from.is_in(class_set(TypeClass::I8, TypeClass::I16, TypeClass::I32))) {
    emit(make(variant(MOVSX8, exact_size(from)), size, inst.result(), {},
              source(narrow, exact_size(from))));
    return;
  }
  const auto spare = static_cast<int32_t>((8U << size) - from.bits());
  emit(make(SAR_IMM, size, inst.result(),
            compute(kI64, SHL_IMM, size, in_register(narrow), {}, spare), {}, spare));
}

}  // namespace dropforge::x86_64
