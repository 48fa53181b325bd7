// Getting a truth value into the flags, and out of them.
#include "aarch64/immediates.h"
#include "aarch64/selector.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

namespace {

constexpr int32_t kNegative = 8, kZero = 4, kCarry = 2, kOverflow = 1;

// After cmp or fcmp. One and Ueq take an fccmp as well; False and True never get here.
Condition condition_for(Predicate predicate) {
  using enum Condition;
  constexpr Condition kFloats[] = {Eq, Gt, Ge, Mi, Ls, Ne, Vc, Vs, Eq, Hi, Pl, Lt, Le, Ne};
  constexpr Condition kIntegers[] = {Eq, Ne, Hi, Hs, Lo, Ls, Gt, Ge, Lt, Le};
  const auto code = static_cast<size_t>(predicate);
  return is_float_predicate(predicate) ? kFloats[code - 1]
                                       : kIntegers[code - static_cast<size_t>(Predicate::Eq)];
}

int32_t flags_that_satisfy(Condition condition) {
  constexpr int32_t kFlags[] = {kZero, 0,      kCarry, 0, kNegative, 0, kOverflow,
                                0,     kCarry, 0,      0, kNegative, 0, kZero};
  return kFlags[static_cast<size_t>(condition)];
}

bool sets_flags(Opcode opcode) { return opcode >= G_UADDO && opcode <= G_SSUBO; }

}  // namespace

Condition Selector::compare_integers(const Inst& compare) {
  Value first = compare.operands[1];
  Value second = compare.operands[2];
  Predicate predicate = compare.predicate();
  if (is_better_last(first, second)) {
    std::swap(first, second);
    predicate = swapped(predicate);
  }
  // Against zero, the sign alone decides, and tbz can test that.
  if (number(second) == -1 && (predicate == Predicate::Sgt || predicate == Predicate::Sle)) {
    second = function_->integer(type_of(second), 0);
    predicate = predicate == Predicate::Sgt ? Predicate::Sge : Predicate::Slt;
  }
  if (number(second) == 0 && is_equality(predicate) && is_private(first, G_AND)) {
    const Inst both = fold(first);
    emit_logic(TST, {}, both.operands[1], both.operands[2]);
  } else {
    emit_arithmetic(CMP, {}, first, second);
  }
  return condition_for(predicate);
}

Condition Selector::compare_floats(const Inst& compare) {
  const unsigned size = exact_size(type_of(compare.operands[1]));
  const Value first = in_register(compare.operands[1]);
  Value second = compare.operands[2];
  const bool takes_two =
      compare.predicate() == Predicate::One || compare.predicate() == Predicate::Ueq;
  if (!takes_two && second.is_constant() && function_->constant(second).low == 0) {
    emit(make(FCMP_ZERO, size, {}, first));
  } else {
    second = in_register(second);
    emit(make(FCMP, size, {}, first, second));
    // This makes unordered look like equal.
    if (takes_two) emit(with_condition(make(FCCMP, size, {}, first, second, kZero), Condition::Vc));
  }
  return condition_for(compare.predicate());
}

// `logic` is the G_AND or G_OR of two G_ICMP. The second compares only if the first did not decide.
Condition Selector::compare_both(const Inst& logic) {
  const bool needs_both = logic.opcode == G_AND;
  const Condition first = compare_integers(fold(logic.operands[1]));
  const Inst compare = fold(logic.operands[2]);
  const Condition second = condition_for(compare.predicate());
  const int32_t decided = flags_that_satisfy(needs_both ? negated(second) : second);

  const unsigned size = word_size(type_of(compare.operands[1]));
  const Value left = in_register(compare.operands[1]);
  const int64_t known = number(compare.operands[2]).value_or(-1);
  emit(with_condition(
      known >= 0 && known < 32
          ? make(CCMP_IMM, size, {}, left, {}, static_cast<int32_t>(known << 4 | decided))
          : make(CCMP, size, {}, left, in_register(compare.operands[2]), decided),
      needs_both ? first : negated(first)));
  return second;
}

// Defines the first result, and returns the condition that stands for the second. A subtraction
// borrows when the carry flag is clear.
Condition Selector::emit_checked(const Inst& inst) {
  const bool adds = inst.opcode == G_UADDO || inst.opcode == G_SADDO || inst.opcode == G_UADDE;
  const Condition carries = adds ? Condition::Hs : Condition::Lo;
  const Value carry = inst.operands[3];
  if (!carry) {
    emit_arithmetic(adds ? ADDS : SUBS, inst.result(), inst.operands[1], inst.operands[2]);
    return inst.opcode == G_SADDO || inst.opcode == G_SSUBO ? Condition::Vs : carries;
  }
  const Opcode origin = opcode_of(carry);
  if ((origin == inst.opcode || origin == (adds ? G_UADDO : G_USUBO)) &&
      definition(carry).operands[kSecond] == carry && has_one_use(carry) &&
      directly_precedes(carry)) {
    emit_checked(fold(carry));
  } else {
    const Value bit = compute(kI32, make(UBFX, kWord, {}, in_register(carry), {}, bit_field(0, 1)));
    const Value flag = adds ? bit : compute(kI32, make(SUB_IMM, kWord, {}, bit, {}, 1));
    emit(make(CMP_IMM, kWord, {}, flag, {}, 1));
  }
  Inst sum = inst;
  sum.operands[3] = {};
  emit_plain(adds ? ADCS : SBCS, word_size(type_of(inst.result())), sum);
  return carries;
}

Condition Selector::condition(Value flag) {
  bool is_negated = false;
  for (; is_complement(flag); is_negated = !is_negated) flag = fold(flag).operands[1];
  const Opcode opcode = opcode_of(flag);
  Condition holds = Condition::Ne;
  // Comparing again is as cheap as testing a saved result, if it keeps no more registers alive.
  if (opcode == G_ICMP && (is_in_this_block(flag) || definition(flag).operands[2].is_immediate())) {
    holds = compare_integers(fold(flag));
  } else if (opcode == G_FCMP && is_in_this_block(flag)) {
    holds = compare_floats(fold(flag));
  } else if ((is_private(flag, G_AND) || is_private(flag, G_OR)) &&
             is_private(definition(flag).operands[1], G_ICMP) &&
             is_private(definition(flag).operands[2], G_ICMP)) {
    holds = compare_both(fold(flag));
  } else if (sets_flags(opcode) && has_one_use(flag) && directly_precedes(flag) &&
             output_is_empty()) {
    holds = emit_checked(fold(flag));
  } else {
    constexpr int32_t kLowestBit = encode_mask(1, kWord).value_or(0);
    emit(make(TST_IMM, kWord, {}, in_register(flag), {}, kLowestBit));
  }
  return is_negated ? negated(holds) : holds;
}

void Selector::emit_set(Value result, Condition condition) {
  emit(with_condition(make(CSET, kWord, result), condition));
}

void Selector::select_choice(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = word_size(type);
  // The row that makes this value itself, when the condition fails.
  const auto row_for = [&](Value value) {
    if (type.is_float()) return FCSEL;
    if (const std::optional<int64_t> known = number(value))
      return *known == 0 ? CSEL_ZERO : *known == 1 ? CSINC_ZERO : *known == -1 ? CSINV_ZERO : CSEL;
    if (is_private(value, G_ADD) && number(definition(value).operands[2]) == 1) return CSINC;
    if (is_private(value, G_SUB) && number(definition(value).operands[1]) == 0) return CSNEG;
    return is_complement(value) ? CSINV : CSEL;
  };
  Condition holds = condition(inst.operands[1]);
  Value kept = inst.operands[2];
  Value other = inst.operands[3];
  if (row_for(other) == CSEL && row_for(kept) != CSEL) {
    std::swap(kept, other);
    holds = negated(holds);
  }
  const Opcode row = row_for(other);
  if (row == CSINC || row == CSINV || row == CSNEG)
    other = fold(other).operands[row == CSNEG ? 2 : 1];
  const bool needs_other = row < CSEL_ZERO || row == FCSEL;
  kept = in_register(kept);
  emit(with_condition(
      make(row, size, inst.result(), kept, needs_other ? in_register(other) : Value()), holds));
}

}  // namespace dropforge::aarch64
