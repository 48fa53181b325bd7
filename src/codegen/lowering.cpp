#include "codegen/lowering.h"

#include <algorithm>
#include <bit>

#include "support/error.h"

namespace dropforge::codegen {

using namespace mir;      // NOLINT(google-build-using-namespace): the opcodes and types.
using namespace classes;  // NOLINT(google-build-using-namespace)

void allow_basics(Machine& machine) {
  for (const Opcode opcode :
       {G_ADD, G_SUB, G_MUL, G_AND, G_OR, G_XOR, G_TRUNC, G_ANYEXT, G_ZEXT, G_SEXT})
    machine.legality[opcode] = {kIntegers, kIntegers};
  for (const Opcode opcode :
       {G_ATOMICRMW_XCHG, G_ATOMICRMW_ADD, G_ATOMICRMW_SUB, G_ATOMIC_CMPXCHG_WITH_SUCCESS})
    machine.legality[opcode] = {kBytes, kAddress};
  for (const Opcode opcode :
       {G_FADD, G_FSUB, G_FMUL, G_FDIV, G_FSQRT, G_FNEG, G_FABS, G_FPEXT, G_FPTRUNC})
    machine.legality[opcode] = {kFloats, kFloats};
  for (const Opcode opcode : {G_FENCE, G_TRAP, G_DEBUGTRAP})
    machine.legality[opcode] = {kNothing, kNothing};
  machine.legality[G_PTR_ADD] = {kAddress, kAddress};
  machine.legality[G_SELECT] = {kIntegers | kFloats, kFlag};
  machine.legality[G_LOAD] = {kInMemory, kAddress};
  machine.legality[G_STORE] = {kNothing, kInMemory};
  machine.legality[G_PREFETCH] = {kNothing, kAddress};
  machine.legality[G_SITOFP] = {kFloats, kWords};
  machine.legality[G_FPTOSI] = {kWords, kFloats};
  machine.legality[G_BITCAST] = {kWords | kFloats, kWords | kFloats};
}

std::optional<Results> lower_float_logic(Builder& builder, const Operation& operation) {
  if (operation.opcode == G_FCMP) {
    if (operation.predicate() == Predicate::False || operation.predicate() == Predicate::True)
      return builder.integer(operation.type, operation.predicate() == Predicate::True ? 1 : 0);
    if (builder.type_of(operation.a).is_in(kFloats)) return builder.append_legal(operation);
  } else if (operation.opcode == G_SELECT && operation.type == kF128) {
    const Value if_true = builder.bitcast(operation.b, kI128);
    return builder.bitcast(
        builder.select(operation.a, if_true, builder.bitcast(operation.c, kI128)), kF128);
  }
  return std::nullopt;
}

Value place_below(Builder& builder, Value top, Value size, int32_t alignment) {
  if (alignment < 0 || std::popcount(static_cast<uint32_t>(alignment)) > 1)
    unsupported(concat("G_DYN_STACKALLOC with the alignment ", alignment));
  builder.function().frame.is_dynamic = true;
  return builder.op(G_AND, builder.op(G_SUB, top, size), -int64_t{std::max(alignment, 16)});
}

Value walk_frames(Builder& builder, Value frame, int32_t depth) {
  if (depth < 0 || depth > 1000) unsupported("a frame more than 1000 calls up");
  builder.function().frame.keeps_frame_pointer = true;
  while (depth-- > 0) frame = builder.load(kPointer, frame);
  return frame;
}

Results write_register(Builder& builder, const Operation& operation, Physical stack_pointer) {
  if (operation.immediate != stack_pointer)
    unsupported("writing a register other than the stack pointer");
  return builder.build({G_STACKRESTORE, {}, builder.resize(operation.a, kPointer, Extend::Zero)});
}

Results copy_variadic(Builder& builder, const Operation& operation, int32_t size) {
  return builder.build({G_MEMCPY, {}, operation.a, operation.b, builder.integer(kI64, size)});
}

}  // namespace dropforge::codegen
