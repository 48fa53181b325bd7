#include "support/error.h"
#include "x86_64/selector.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

void Selector::select_float_binary(Opcode single, const Inst& inst) {
  const Type type = type_of(inst.result());
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  if (single == ADDSS || single == MULSS) order_for_tie(first, second, exact_size(type));
  const Value tied = in_register(first);
  emit(make(for_precision(single, type), 0, inst.result(), tied, source(second, exact_size(type))));
}

// Taking the upper lanes from the source adds no dependency.
void Selector::select_float_unary(Opcode row, const Inst& inst, int32_t mode) {
  const Value operand = in_register(inst.operands[1]);
  emit(make(row, 0, inst.result(), operand, operand, mode));
}

void Selector::select_sign_bit(const Inst& inst) {
  const uint64_t sign = uint64_t{1} << (type_of(inst.result()).bits() - 1);
  const Value mask =
      function_->add_constant({.type = kF128, .low = inst.opcode == G_FNEG ? sign : sign - 1});
  emit(make(inst.opcode == G_FNEG ? XORPS : ANDPS, 0, inst.result(), in_register(inst.operands[1]),
            Address{mask}));
}

void Selector::select_bitcast(const Inst& inst) {
  const Type type = type_of(inst.result());
  const Value operand = inst.operands[1];
  const unsigned size = exact_size(type);
  if (type.is_float() == type_of(operand).is_float()) {
    emit(make(COPY, 0, inst.result(), operand));
  } else if (is_foldable_load(operand, size)) {
    emit(make(type.is_float() ? vector_load(size) : MOV, size, inst.result(), {},
              source(operand, size)));
  } else {
    const Opcode row = variant(type.is_float() ? MOVD_TO_VECTOR : MOVD_FROM_VECTOR, size - kDword);
    emit(make(row, size, inst.result(), {}, in_register(without_narrowing(operand))));
  }
}

void Selector::select_float_choice(const Inst& inst) {
  const Type type = type_of(inst.result());
  const Value flag = inst.operands[1];
  Value if_true = inst.operands[2];
  Value if_false = inst.operands[3];
  if (opcode_of(flag) == G_FCMP && is_in_this_block(flag) &&
      type_of(definition(flag).operands[1]) == type) {
    Predicate predicate = definition(flag).predicate();
    Value left = definition(flag).operands[1];
    Value right = definition(flag).operands[2];
    if (predicate == Predicate::FUge || predicate == Predicate::FUle) {
      predicate = inverse(predicate);
      std::swap(if_true, if_false);
    }
    if (!mask_test(predicate)) {
      predicate = swapped(predicate);
      std::swap(left, right);
    }
    // minss is exactly `a < b ? a : b`, NaNs and zeros included.
    const bool is_minimum = left == if_true && right == if_false;
    if (predicate == Predicate::Olt && (is_minimum || (left == if_false && right == if_true))) {
      drop_use(flag);
      const Value tied = in_register(if_true);
      emit(make(for_precision(is_minimum ? MINSS : MAXSS, type), 0, inst.result(), tied,
                in_register(if_false)));
      return;
    }
    if (const std::optional<int32_t> test = mask_test(predicate)) {
      fold(flag);
      left = in_register(left);
      const Value mask =
          compute(type, for_precision(CMPSS, type), 0, left, in_register(right), *test);
      const Value kept = compute(type, ANDPS, 0, in_register(if_true), mask);
      emit(make(ORPS, 0, inst.result(), compute(type, ANDNPS, 0, mask, in_register(if_false)),
                kept));
      return;
    }
  }
  const auto as_integer = [&](Value value) {
    return compute(kI64, MOVQ_FROM_VECTOR, kQword, {}, in_register(value));
  };
  const Value true_bits = as_integer(if_true);
  const Value false_bits = as_integer(if_false);
  const Value chosen = temporary(kI64);
  emit_choice(chosen, flag, true_bits, false_bits, kQword);
  emit(make(MOVQ_TO_VECTOR, kQword, inst.result(), {}, chosen));
}

void Selector::select_float(const Inst& inst) {
  const Type type = type_of(inst.result());
  const Value first = inst.operands[1];
  if (const std::optional<int32_t> mode = rounding_immediate(inst.opcode))
    return select_float_unary(for_precision(ROUNDSS, type), inst, *mode);
  switch (inst.opcode) {
    case G_FADD: return select_float_binary(ADDSS, inst);
    case G_FSUB: return select_float_binary(SUBSS, inst);
    case G_FMUL: return select_float_binary(MULSS, inst);
    case G_FDIV: return select_float_binary(DIVSS, inst);
    case G_FSQRT: return select_float_unary(for_precision(SQRTSS, type), inst);
    case G_FPEXT: return select_float_unary(CVTSS2SD, inst);
    case G_FPTRUNC: return select_float_unary(CVTSD2SS, inst);
    case G_FNEG:
    case G_FABS: return select_sign_bit(inst);
    case G_BITCAST: return select_bitcast(inst);
    case G_FMA: {
      const std::array sources{in_register(inst.operands[3]), in_register(first),
                               in_register(inst.operands[2])};
      emit({.opcode = for_precision(VFMADDSS, type),
            .operands = {inst.result(), sources[0], sources[1], sources[2]}});
      return;
    }
    case G_SITOFP: {
      // Starting from zero breaks the dependency on the register's last contents.
      const unsigned size = word_size(type_of(first));
      const Source integer = source(first, size);
      emit(make(for_precision(CVTSI2SS, type), size, inst.result(),
                in_register(function_->add_constant({.type = type})), integer));
      return;
    }
    case G_FPTOSI: {
      const Type from = type_of(first);
      emit(make(for_precision(CVTTSS2SI, from), word_size(type), inst.result(), {},
                source(first, exact_size(from))));
      return;
    }
    default:
      internal_error(concat(describe(inst.opcode).name.view(), " is legal but has no selection"));
  }
}

}  // namespace dropforge::x86_64
