#include "x86_64/rounding_mode.h"

#include "x86_64/forms.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

// Two bits an entry. The CPU's order is nearest, down, up, zero; ours is zero, nearest, up, down.
constexpr int64_t kModeOfField = 0b00'10'11'01, kFieldOfMode = 0b01'10'00'11;
constexpr int64_t kFieldInControlWord = 10, kFieldInMxcsr = 13;

Value look_up(Builder& builder, int64_t table, Value index) {
  const Value position = builder.op(G_SHL, builder.op(G_AND, index, 3), 1);
  return builder.op(G_AND, builder.op(G_LSHR, builder.integer(kI32, table), position), 3);
}

Value read_control(Builder& builder, Opcode row, Value slot) {
  builder.append(make(row, 0, {}, {}, Address{slot}));
  return builder.resize(builder.load(row == FNSTCW ? kI16 : kI32, slot), kI32, Extend::Zero);
}

}  // namespace

Value read_rounding_mode(Builder& builder, Type type) {
  const Value control = read_control(builder, FNSTCW, builder.function().add_slot(4, 4));
  const Value field = builder.op(G_LSHR, control, kFieldInControlWord);
  return builder.resize(look_up(builder, kModeOfField, field), type, Extend::Zero);
}

void write_rounding_mode(Builder& builder, Value mode) {
  const Value field = look_up(builder, kFieldOfMode, builder.resize(mode, kI32, Extend::Zero));
  const Value slot = builder.function().add_slot(4, 4);
  const auto update = [&](Opcode read, Opcode write, int64_t position) {
    const Value rest = builder.op(G_AND, read_control(builder, read, slot), ~(3 << position));
    builder.store(builder.op(G_OR, rest, builder.op(G_SHL, field, position)), slot);
    builder.append(make(write, 0, {}, {}, Address{slot}));
  };
  update(FNSTCW, FLDCW, kFieldInControlWord);
  update(STMXCSR, LDMXCSR, kFieldInMxcsr);
}

}  // namespace dropforge::x86_64
