// Getting a truth value into the flags, and out of them.
#include "x86_64/selector.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

namespace {

Condition integer_condition(Predicate predicate) {
  using enum Condition;
  constexpr Condition kConditions[] = {E, Ne, A, Ae, B, Be, G, Ge, L, Le};
  return kConditions[static_cast<size_t>(predicate) - static_cast<size_t>(Predicate::Eq)];
}

bool is_checked_arithmetic(Opcode opcode) { return opcode >= G_UADDO && opcode <= G_SMULO; }

}  // namespace

// `masked` is compared with zero for equality.
std::optional<Condition> Selector::test_bits(Value masked, unsigned size, Predicate predicate) {
  if (!is_private(masked, G_AND)) return std::nullopt;
  const Inst both = fold(masked);
  Value first = both.operands[1];
  Value second = both.operands[2];
  const Condition by_carry = predicate == Predicate::Ne ? Condition::B : Condition::Ae;
  const std::optional<int64_t> mask = function_->integer_value(second);
  if (mask == 1 && size >= kDword && is_private(first, G_LSHR) &&
      definition(first).operands[2].is_virtual()) {
    const Inst shift = fold(first);
    const Value count = shift_count(shift.operands[2], size);
    emit(make(BT, size, {}, count, in_register(shift.operands[1])));
    return by_carry;
  }
  if (mask && *mask >= 0 && *mask <= UINT32_MAX) {
    const unsigned narrowest = *mask <= 0xff ? 0 : std::min(size, kDword);
    const auto bits =
        static_cast<int32_t>(sign_extend(static_cast<uint64_t>(*mask), 8 << narrowest));
    emit(make(TEST_IMM, narrowest, {}, {}, source(first, narrowest), bits));
  } else if (const auto number = immediate(second)) {
    emit(make(TEST_IMM, size, {}, {}, source(first, size), *number));
  } else if (mask && std::has_single_bit(static_cast<uint64_t>(*mask))) {
    emit(make(BT_IMM, size, {}, {}, in_register(first),
              std::countr_zero(static_cast<uint64_t>(*mask))));
    return by_carry;
  } else {
    order_for_tie(first, second, size);
    const Value in_hand = in_register(first);
    emit(make(TEST, size, {}, in_hand, source(second, size)));
  }
  return integer_condition(predicate);
}

Condition Selector::compare_integers(const Inst& compare) {
  Value first = compare.operands[1];
  Value second = compare.operands[2];
  Predicate predicate = compare.predicate();
  const unsigned size = exact_size(type_of(first));
  if (!first.is_virtual() || (is_foldable_load(first, size) && !immediate(second))) {
    std::swap(first, second);
    predicate = swapped(predicate);
  }
  const std::optional<int32_t> number = immediate(second);
  if (!number) {
    const Value in_hand = in_register(first);
    emit(make(CMP, size, {}, in_hand, source(second, size)));
    return integer_condition(predicate);
  }
  if (*number == 0 && is_equality(predicate)) {
    if (const auto tested = test_bits(first, size, predicate)) return *tested;
  }
  // Against zero, the emitter turns this into a test unless it has come to read memory.
  emit(make(CMP_IMM, size, {}, {}, source(first, size), *number));
  return integer_condition(predicate);
}

Condition Selector::compare_floats(const Inst& compare) {
  const FloatTest test = float_test(compare.predicate());
  const Value first = compare.operands[test.swaps ? 2 : 1];
  const Value second = compare.operands[test.swaps ? 1 : 2];
  const Type type = type_of(first);
  const Value in_hand = in_register(first);
  emit(make(for_precision(UCOMISS, type), 0, {}, in_hand, source(second, exact_size(type))));
  return test.condition;
}

// Defines the first result, and returns the condition that stands for the second.
Condition Selector::emit_checked(const Inst& inst) {
  const unsigned size = exact_size(type_of(inst.result()));
  Value first = inst.operands[1];
  Value second = inst.operands[2];
  if (inst.opcode == G_UMULO) {
    emit_wide_multiply(MUL_WIDE, inst, inst.result(), temporary(kI64));
    return Condition::O;
  }
  if (inst.opcode == G_SMULO) {
    order_for_tie(first, second, size);
    const Value tied = in_register(first);
    emit(make(IMUL, size, inst.result(), tied, source(second, size)));
    return Condition::O;
  }
  const Value carry = inst.operands[3];
  if (carry) {
    const Opcode origin = opcode_of(carry);
    const bool is_carry_flag =
        origin >= G_UADDO && origin <= G_USUBE && definition(carry).operands[kSecond] == carry;
    if (is_carry_flag && has_one_use(carry) && directly_precedes(carry)) {
      emit_checked(fold(carry));
    } else {
      emit(make(BT_IMM, kDword, {}, {}, in_register(carry), 0));
    }
  }
  const bool adds = inst.opcode == G_UADDO || inst.opcode == G_SADDO || inst.opcode == G_UADDE;
  emit_arithmetic(adds ? (carry ? ADC : ADD) : (carry ? SBB : SUB), inst.result(), first, second,
                  size);
  return inst.opcode == G_SADDO || inst.opcode == G_SSUBO ? Condition::O : Condition::B;
}

Condition Selector::condition(Value flag) {
  bool is_negated = false;
  while (is_private(flag, G_XOR) && immediate(definition(flag).operands[2]) == -1) {
    flag = fold(flag).operands[1];
    is_negated = !is_negated;
  }
  const Opcode opcode = opcode_of(flag);
  Condition holds = Condition::Ne;
  // Comparing again is as cheap as testing a saved result, if it keeps no more registers alive.
  if (opcode == G_ICMP && (is_in_this_block(flag) || definition(flag).operands[2].is_immediate())) {
    holds = compare_integers(fold(flag));
  } else if (opcode == G_FCMP && is_in_this_block(flag)) {
    holds = compare_floats(fold(flag));
  } else if (is_checked_arithmetic(opcode) && has_one_use(flag) && directly_precedes(flag) &&
             output_is_empty()) {
    holds = emit_checked(fold(flag));
  } else {
    emit(make(TEST_IMM, 0, {}, {}, source(flag, 0), 1));
  }
  return is_negated ? negated(holds) : holds;
}

// The whole of the low byte is zero or one.
void Selector::emit_set(Value result, Condition condition) {
  if (condition < Condition::OrderedEqual) {
    emit(with_condition(make(SET, 0, result), condition));
    return;
  }
  const bool needs_both = condition == Condition::OrderedEqual;
  const Value equality = temporary(kI1);
  const Value parity = temporary(kI1);
  emit_set(equality, needs_both ? Condition::E : Condition::Ne);
  emit_set(parity, needs_both ? Condition::Np : Condition::P);
  emit(make(needs_both ? AND : OR, kDword, result, equality, parity));
}

// The two values are registers.
void Selector::emit_choice(Value result, Value flag, Value if_true, Value if_false, unsigned size) {
  Condition holds = condition(flag);
  // Overwrite the one that the result replaces in a loop.
  if (holds == Condition::OrderedEqual ||
      (holds != Condition::NeOrP && opcode_of(if_true) == G_PHI && opcode_of(if_false) != G_PHI)) {
    std::swap(if_true, if_false);
    holds = negated(holds);
  }
  if (holds == Condition::NeOrP) {
    const Value unless_unordered = temporary(kI64);
    emit(with_condition(make(CMOV, size, unless_unordered, if_false, if_true), Condition::Ne));
    if_false = unless_unordered;
    holds = Condition::P;
  }
  emit(with_condition(make(CMOV, size, result, if_false, if_true), holds));
}

void Selector::select_choice(const Inst& inst) {
  const Type type = type_of(inst.result());
  if (type.is_float()) return select_float_choice(inst);
  const Value if_true = in_register(inst.operands[2]);
  const Value if_false = in_register(inst.operands[3]);
  emit_choice(inst.result(), inst.operands[1], if_true, if_false, word_size(type));
}

}  // namespace dropforge::x86_64
