// Floating point whose rounding mode and exception flags a program can see.
//
// Nothing in the back end computes floats at compile time or moves arithmetic, so a strict
// operation is the plain one, kept from being dropped or folded into a later user.
#include <algorithm>
#include <cmath>

#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

constexpr uint32_t kStateBytes = 32;   // No fenv_t or femode_t of our targets is larger.
constexpr int64_t kDefaultState = -1;  // FE_DFL_ENV and FE_DFL_MODE.
constexpr int64_t kMonotonicClock = 1;
constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

// Infinity times zero raises "invalid", and zero times zero nothing.
void raise_invalid_if_unordered(Builder& builder, Value a, Value b) {
  const Value is_unordered = builder.compare(Predicate::Uno, a, b);
  const Type type = builder.type_of(a).with_scalar(kF32);
  const Value zero = builder.zero(type);
  const Value factor = builder.select(is_unordered, builder.real(type, HUGE_VAL), zero);
  build_strictly(builder, {G_FMUL, type, factor, zero});
}

// The state is the bytes of the C library's record for it.
Value read_state(Builder& builder, std::string_view getter, Type type) {
  const uint32_t size = std::max(kStateBytes, type.bytes());
  const Value slot = builder.function().add_slot(size, 16);
  builder.build({G_BZERO, {}, slot, builder.integer(kI64, size)});
  builder.call_routine(getter, {}, {slot});
  return slot;
}

// What a narrow value does not cover stays as it is.
Value write_state(Builder& builder, std::string_view getter, std::string_view setter, Value state) {
  const Value slot = read_state(builder, getter, builder.type_of(state));
  builder.store(state, slot);
  return builder.call_routine(setter, {}, {slot});
}

Value read_steady_clock(Builder& builder) {
  const Value time = builder.function().add_slot(16, 8);
  builder.call_routine("clock_gettime", {}, {builder.integer(kI32, kMonotonicClock), time});
  const Value whole = builder.op(G_MUL, builder.load(kI64, time), kNanosecondsPerSecond);
  return builder.op(G_ADD, whole, builder.load(kI64, time, 8));
}

}  // namespace

Value build_strictly(Builder& builder, const Operation& operation) {
  // Spare lanes of a register could raise exceptions of their own.
  const Rewrite by_lane = split_vector(builder, operation);
  const Value result = (by_lane ? *by_lane : builder.build(operation)).first;
  const Value slot = builder.function().add_slot(operation.type.bytes(), 4);
  builder.store(result, slot, 0, kVolatile);
  // A selector may repeat a comparison where it is used, so its users get a copy.
  return operation.opcode == G_FCMP ? builder.load(operation.type, slot, 0, kVolatile) : result;
}

Rewrite expand_strict(Builder& builder, const Operation& operation) {
  const auto strictly = [&](Opcode plain) {
    Operation renamed = operation;
    renamed.opcode = plain;
    return build_strictly(builder, renamed);
  };
  const auto get = [&](std::string_view getter) {
    return builder.load(operation.type, read_state(builder, getter, operation.type));
  };
  const auto reset = [&](std::string_view setter) {
    return builder.call_routine(setter, {}, {builder.integer(kPointer, kDefaultState)});
  };
  switch (operation.opcode) {
    case G_STRICT_FADD: return strictly(G_FADD);
    case G_STRICT_FSUB: return strictly(G_FSUB);
    case G_STRICT_FMUL: return strictly(G_FMUL);
    case G_STRICT_FDIV: return strictly(G_FDIV);
    case G_STRICT_FREM: return strictly(G_FREM);
    case G_STRICT_FMA: return strictly(G_FMA);
    case G_STRICT_FSQRT: return strictly(G_FSQRT);
    case G_STRICT_FLDEXP: return strictly(G_FLDEXP);
    case G_STRICT_FCMPS:
      raise_invalid_if_unordered(builder, operation.a, operation.b);
      [[fallthrough]];
    case G_STRICT_FCMP: return strictly(G_FCMP);
    case G_GET_FPENV: return get("fegetenv");
    case G_GET_FPMODE: return get("fegetmode");
    case G_SET_FPENV: return write_state(builder, "fegetenv", "fesetenv", operation.a);
    case G_SET_FPMODE: return write_state(builder, "fegetmode", "fesetmode", operation.a);
    case G_RESET_FPENV: return reset("fesetenv");
    case G_RESET_FPMODE: return reset("fesetmode");
    case G_READSTEADYCOUNTER: return read_steady_clock(builder);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
