#include "x86_64/x87.h"

#include "support/error.h"
#include "x86_64/forms.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

namespace {

// After the ten bytes of a value, the scratch slot holds two control words.
constexpr int32_t kSavedControl = 12, kChangedControl = 14;
constexpr int64_t kRoundTowardZero = 0xc00;

unsigned precision_of(Type type) { return type == kF32 ? 0 : type == kF64 ? 1 : 2; }

void access(Builder& builder, Opcode row, Value slot, int32_t offset = 0) {
  builder.append(make(row, 0, {}, {}, Address{slot, offset}));
}

}  // namespace

Value X87::scratch(Builder& builder) {
  if (!is_present_) unsupported("a value on the x87 stack with the target feature -x87");
  if (!scratch_) scratch_ = builder.function().add_slot(16, 16);
  return scratch_;
}

void X87::push(Builder& builder, Value value) {
  const Type type = builder.type_of(value);
  builder.store(value, scratch(builder));
  access(builder, type == kI64 ? FILD64 : variant(FLD32, precision_of(type)), scratch_);
}

Value X87::pop(Builder& builder, Type type) {
  access(builder, type == kI64 ? FISTP64 : variant(FSTP32, precision_of(type)), scratch(builder));
  return builder.load(type, scratch_);
}

Value X87::compare(Builder& builder, const Operation& operation) {
  const FloatTest test = float_test(operation.predicate());
  push(builder, test.swaps ? operation.a : operation.b);
  push(builder, test.swaps ? operation.b : operation.a);
  builder.append({FUCOMIP});
  builder.append({FDROP});
  const auto read = [&](Condition condition) {
    const Value flag = builder.define(kI1, SET);
    builder.append(with_condition(make(SET, 0, flag), condition));
    return flag;
  };
  if (test.condition < Condition::OrderedEqual) return read(test.condition);
  const bool needs_both = test.condition == Condition::OrderedEqual;
  const Value equality = read(needs_both ? Condition::E : Condition::Ne);
  return builder.op(needs_both ? G_AND : G_OR, equality,
                    read(needs_both ? Condition::Np : Condition::P));
}

Value X87::truncate(Builder& builder, Value value) {
  push(builder, value);
  access(builder, FNSTCW, scratch_, kSavedControl);
  builder.store(builder.op(G_OR, builder.load(kI16, scratch_, kSavedControl), kRoundTowardZero),
                scratch_, kChangedControl);
  access(builder, FLDCW, scratch_, kChangedControl);
  const Value truncated = pop(builder, kI64);
  access(builder, FLDCW, scratch_, kSavedControl);
  return truncated;
}

std::optional<Results> X87::lower(Builder& builder, const Operation& operation) {
  const Type from = builder.type_of(operation.a);
  const Type to = operation.type;
  if (from != kF80 && to != kF80) return std::nullopt;
  const auto compute = [&](Opcode row) {
    push(builder, operation.a);
    if (operation.b) push(builder, operation.b);
    if (row != ERASED) builder.append({row});
    return pop(builder, to);
  };
  switch (operation.opcode) {
    case G_FADD: return compute(FADDP);
    case G_FSUB: return compute(FSUBP);
    case G_FMUL: return compute(FMULP);
    case G_FDIV: return compute(FDIVP);
    case G_FSQRT: return compute(FSQRT);
    case G_FCMP: return compare(builder, operation);
    case G_FPEXT:
    case G_FPTRUNC:
      if (const Type other = from == kF80 ? to : from; other != kF32 && other != kF64) break;
      return compute(ERASED);
    case G_SITOFP:
      if (from.bits() > 64) break;
      push(builder, builder.resize(operation.a, kI64, Extend::Sign));
      return pop(builder, kF80);
    case G_FPTOSI:
      if (to.bits() > 64) break;
      return builder.resize(truncate(builder, operation.a), to, Extend::Any);
    default: break;
  }
  return std::nullopt;
}

}  // namespace dropforge::x86_64
