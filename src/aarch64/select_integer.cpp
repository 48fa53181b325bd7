#include "aarch64/immediates.h"
#include "aarch64/selector.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

namespace {

constexpr ClassSet kExtensible = class_set(TypeClass::I8, TypeClass::I16, TypeClass::I32);

// The row that gives the same result and flags with its immediate negated.
Opcode for_negated(Opcode row) {
  constexpr unsigned kForms = SUB - ADD;
  return variant(ADD, ((row - ADD) / kForms ^ 1) * kForms);
}

}  // namespace

// Of a shift by a constant that only this user needs.
std::optional<int32_t> Selector::shift_amount(Value value) const {
  const Opcode opcode = opcode_of(value);
  if (opcode < G_SHL || opcode > G_ASHR || !is_private(value, opcode)) return std::nullopt;
  const std::optional<int64_t> count = number(definition(value).operands[2]);
  if (!count || *count < 0 || *count >= type_of(value).bits()) return std::nullopt;
  return static_cast<int32_t>(*count);
}

// Of an extension that is not free already, and that a user can do as it reads.
std::optional<Form> Selector::extension_form(Value value) const {
  const Opcode opcode = opcode_of(value);
  if ((opcode != G_ZEXT && opcode != G_SEXT) || !is_in_this_block(value) || only_renames(value))
    return std::nullopt;
  const Type from = type_of(definition(value).operands[1]);
  if (!from.is_in(kExtensible)) return std::nullopt;
  return static_cast<Form>(static_cast<unsigned>(opcode == G_ZEXT ? Form::Uxtb : Form::Sxtb) +
                           exact_size(from));
}

// A narrow type's constant may be extended either way.
std::optional<int32_t> Selector::mask_of(Value value) const {
  const std::optional<int64_t> known = number(value);
  if (!known) return std::nullopt;
  const Type type = type_of(value);
  const auto mask = encode_mask(*known & low_mask(type.bits()), word_size(type));
  return mask ? mask : encode_mask(*known, word_size(type));
}

bool Selector::is_complement(Value value) const {
  return is_private(value, G_XOR) && number(definition(value).operands[2]) == -1;
}

// For an operation that commutes: only its last operand can be more than a register.
bool Selector::is_better_last(Value first, Value second) const {
  const auto rank = [&](Value value) {
    if (!value.is_virtual()) return number(value) ? 3 : 0;
    return shift_amount(value) ? 2 : extension_form(value) ? 1 : 0;
  };
  return rank(first) > rank(second);
}

Selector::Operand Selector::shifted_operand(Value value) {
  const std::optional<int32_t> amount = shift_amount(value);
  if (!amount) return {Form::Lsl, in_register(value)};
  const Inst shift = fold(value);
  return {static_cast<Form>(shift.opcode - G_SHL), in_register(shift.operands[1]), *amount};
}

Selector::Operand Selector::arithmetic_operand(Value value) {
  const std::optional<int32_t> amount = shift_amount(value);
  const bool is_scaled = amount && *amount <= 4 && opcode_of(value) == G_SHL;
  const Value extended = is_scaled ? definition(value).operands[1] : value;
  const std::optional<Form> form = extension_form(extended);
  if (!form) return shifted_operand(value);
  if (is_scaled) fold(value);
  return {*form, in_register(fold(extended).operands[1]), amount.value_or(0)};
}

void Selector::emit_with(Opcode row, unsigned size, Value result, Value first,
                         const Operand& last) {
  emit(make(variant(row, last.form), size, result, first, last.reg, last.immediate));
}

// `row` is the first of an operation's forms. A comparison has no result.
void Selector::emit_arithmetic(Opcode row, Value result, Value first, Value second) {
  const unsigned size = word_size(type_of(second));
  first = in_register(first);
  if (const auto known = number(second);
      known && fits_signed(*known, 26) && is_addend(std::abs(*known))) {
    return emit_with(*known < 0 ? for_negated(row) : row, size, result, first,
                     {Form::Immediate, {}, static_cast<int32_t>(std::abs(*known))});
  }
  emit_with(row, size, result, first, arithmetic_operand(second));
}

void Selector::emit_logic(Opcode row, Value result, Value first, Value second) {
  if (is_better_last(first, second)) std::swap(first, second);
  const unsigned size = word_size(type_of(first));
  first = in_register(first);
  const std::optional<int32_t> mask = mask_of(second);
  emit_with(row, size, result, first,
            mask ? Operand{Form::Immediate, {}, *mask} : shifted_operand(second));
}

// `row` is MUL, MADD or MSUB.
void Selector::emit_product(Opcode row, Value result, const Inst& product, Value addend) {
  Inst multiply = product;
  multiply.operands = {result, product.operands[1], product.operands[2], addend};
  const std::optional<Form> form = extension_form(product.operands[1]);
  if (form == Form::Sxtw || form == Form::Uxtw) {
    const std::optional<int64_t> factor = number(product.operands[2]);
    const bool is_small = factor && *factor >= 0 && *factor <= INT32_MAX;
    if (is_small || extension_form(product.operands[2]) == form) {
      multiply.operands[1] = fold(product.operands[1]).operands[1];
      if (!is_small) multiply.operands[2] = fold(product.operands[2]).operands[1];
      row = variant(form == Form::Sxtw ? SMULL : UMULL, row - MUL);
    }
  }
  emit_plain(row, word_size(type_of(result)), multiply);
}

// Or a subtraction.
void Selector::select_add(const Inst& inst) {
  const bool adds = inst.opcode != G_SUB;
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  if (!adds && number(first) == 0)
    return emit_with(NEG, word_size(type_of(first)), inst.result(), {}, shifted_operand(second));
  if (adds && (is_better_last(first, second) || (is_private(first, G_MUL) && second.is_virtual())))
    std::swap(first, second);
  if (is_private(second, G_MUL))
    return emit_product(adds ? MADD : MSUB, inst.result(), fold(second), first);
  emit_arithmetic(adds ? ADD : SUB, inst.result(), first, second);
}

void Selector::select_logic(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  const std::optional<int64_t> known = number(second);
  if (inst.opcode == G_XOR && known == -1)
    return emit_with(MVN, size, inst.result(), {}, shifted_operand(first));

  if (inst.opcode == G_AND && known && *known > 0 && std::has_single_bit(*known + uint64_t{1}) &&
      opcode_of(first) == G_LSHR) {
    if (const std::optional<int32_t> lowest = shift_amount(first)) {
      const uint32_t width =
          std::min<uint32_t>(std::bit_width<uint64_t>(*known), type.bits() - *lowest);
      emit(make(UBFX, size, inst.result(), in_register(fold(first).operands[1]), {},
                bit_field(*lowest, width)));
      return;
    }
  }
  if (!known && is_complement(first)) std::swap(first, second);
  if (is_complement(second)) {
    const Opcode row = inst.opcode == G_AND ? BIC : inst.opcode == G_OR ? ORN : EON;
    first = in_register(first);
    return emit_with(row, size, inst.result(), first, shifted_operand(fold(second).operands[1]));
  }
  emit_logic(inst.opcode == G_AND  ? AND
             : inst.opcode == G_OR ? ORR
                                   : EOR,
             inst.result(), first, second);
}

void Selector::select_multiply(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  const int64_t factor = number(inst.operands[2]).value_or(0);
  const int shift = std::countr_zero(static_cast<uint64_t>(factor)) & 63;
  const auto rest = static_cast<uint64_t>(factor >> shift) - 1;
  if (factor <= 0 || (rest != 0 && !std::has_single_bit(rest)))
    return emit_product(MUL, inst.result(), inst, {});

  // One more than a power of two, times another, takes at most two quick steps.
  Value value = in_register(inst.operands[1]);
  if (rest != 0) {
    const Value sum = shift == 0 ? inst.result() : temporary(type);
    emit(make(ADD, size, sum, value, value, std::countr_zero(rest)));
    if (shift == 0) return;
    value = sum;
  }
  emit(make(LSL_IMM, size, inst.result(), value, {}, shift));
}

void Selector::select_high_multiply(const Inst& inst) {
  const bool is_signed = inst.opcode == G_SMULH;
  if (type_of(inst.result()) == kI64) return emit_plain(is_signed ? SMULH : UMULH, kDouble, inst);
  Inst whole = inst;
  whole.operands[kResult] = temporary(kI64);
  emit_plain(is_signed ? SMULL : UMULL, kDouble, whole);
  emit(make(LSR_IMM, kDouble, inst.result(), whole.result(), {}, 32));
}

void Selector::select_remainder(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  const Value dividend = in_register(inst.operands[1]);
  const Value divisor = in_register(inst.operands[2]);
  const Value quotient =
      compute(type, make(inst.opcode == G_SREM ? SDIV : UDIV, size, {}, dividend, divisor));
  emit(with_third(make(MSUB, size, inst.result(), quotient, divisor), dividend));
}

void Selector::select_shift(const Inst& inst) {
  const unsigned size = word_size(type_of(inst.result()));
  const int32_t bits = 8 << size;
  const Opcode row = inst.opcode == G_SHL ? LSL : inst.opcode == G_LSHR ? LSR : ASR;
  const Value shifted = inst.operands[1];
  const std::optional<int64_t> known = number(inst.operands[2]);
  if (!known) {
    const Value count = shift_count(inst.operands[2], size);
    emit(make(row, size, inst.result(), in_register(shifted), count));
    return;
  }
  const auto count = static_cast<int32_t>(*known & (bits - 1));
  const auto emit_field = [&](Opcode field_row, int32_t lowest, int32_t width) {
    emit(make(field_row, size, inst.result(), in_register(fold(shifted).operands[1]), {},
              bit_field(lowest, width)));
  };
  if (row == LSL && extension_form(shifted)) {
    const auto width = static_cast<int32_t>(type_of(definition(shifted).operands[1]).bits());
    return emit_field(opcode_of(shifted) == G_ZEXT ? UBFIZ : SBFIZ, count,
                      std::min(width, bits - count));
  }
  if (const auto left = shift_amount(shifted);
      row != LSL && left && *left <= count && opcode_of(shifted) == G_SHL) {
    return emit_field(row == LSR ? UBFX : SBFX, count - *left, bits - count);
  }
  emit(make(variant(row, 1), size, inst.result(), in_register(shifted), {}, count));
}

// Or a funnel shift, whose count is a constant and no multiple of the width.
void Selector::select_rotation(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  const bool is_left = inst.opcode == G_ROTL || inst.opcode == G_FSHL;
  const bool is_funnel = inst.opcode == G_FSHL || inst.opcode == G_FSHR;
  const Value high = in_register(inst.operands[1]);
  Value count = inst.operands[is_funnel ? 3 : 2];
  if (const std::optional<int64_t> known = number(count)) {
    const auto places = static_cast<uint32_t>(*known);
    emit(make(EXTR, size, inst.result(), high, is_funnel ? in_register(inst.operands[2]) : high,
              static_cast<int32_t>((is_left ? -places : places) % type.bits())));
    return;
  }
  count = shift_count(count, size);
  if (is_left) count = compute(type, make(NEG, size, {}, {}, count));
  emit(make(ROR, size, inst.result(), high, count));
}

void Selector::select_bit_count(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  const Value operand = in_register(inst.operands[1]);
  if (inst.opcode != G_CTPOP) {
    emit(make(CLZ, size, inst.result(), compute(type, make(RBIT, size, {}, operand))));
    return;
  }
  const Value bytes = compute(kF64, make(FMOV_TO_VECTOR, size, {}, operand));
  const Value counts = compute(kF64, make(CNT, 0, {}, bytes));
  emit(make(FMOV_FROM_VECTOR, kWord, inst.result(), compute(kF64, make(ADDV, 0, {}, counts))));
}

// A zero extension always clears the whole of the register above the source.
void Selector::select_extension(const Inst& inst) {
  const Value result = inst.result();
  const Value narrow = inst.operands[1];
  const Type from = type_of(narrow);
  const int32_t field = bit_field(0, from.bits());
  if (only_renames(result)) {
    emit(make(COPY, 0, result, strip(narrow)));
  } else if (inst.opcode == G_ZEXT) {
    emit(make(from == kI32 ? MOV : UBFX, word_size(from), result, in_register(narrow), {},
              from == kI32 ? 0 : field));
  } else if (is_private(narrow, G_LOAD) && definition(narrow).detail == 0 &&
             can_move_here(narrow)) {
    const Inst load = fold(narrow);
    const unsigned size = exact_size(from);
    emit(make_access(LOAD_SIGNED, size, result, {}, address(load.operands[1], load.offset, size)));
  } else if (is_private(narrow, G_ICMP) || is_private(narrow, G_FCMP)) {
    emit(with_condition(make(CSETM, word_size(type_of(result)), result), condition(narrow)));
  } else {
    emit(make(SBFX, word_size(type_of(result)), result, in_register(narrow), {}, field));
  }
}

}  // namespace dropforge::aarch64
