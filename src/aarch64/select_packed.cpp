// Rows of neon.def are in the code already. Selection joins a sum with what computes its addend.
#include "aarch64/selector.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

namespace {

// The rows are the first of their pairs.
struct Accumulation {
  Opcode inner;
  Opcode added;
  Opcode subtracted = ERASED;
  bool widens = false;
};

constexpr Accumulation kAccumulations[] = {{VMUL, VMLA, VMLS},
                                           {VSMULL, VSMLAL, VSMLSL, true},
                                           {VUMULL, VUMLAL, VUMLSL, true},
                                           {VSADDLP, VSADALP, ERASED, true},
                                           {VUADDLP, VUADALP, ERASED, true},
                                           {VSABD, VSABA},
                                           {VUABD, VUABA},
                                           {VSSHR, VSSRA},
                                           {VUSHR, VUSRA}};

}  // namespace

bool Selector::accumulate(const Inst& sum, Value total, Value addend) {
  const Opcode origin = opcode_of(addend);
  if (origin < VADD || !is_private(addend, origin) || type_of(addend) != type_of(sum.result()) ||
      type_of(total) != type_of(addend))
    return false;
  for (const Accumulation& each : kAccumulations) {
    const auto form = static_cast<unsigned>(origin - each.inner);
    const Opcode row = sum.opcode <= VADD_Q ? each.added : each.subtracted;
    if (form > 1 || row == ERASED || definition(addend).size + (each.widens ? 1 : 0) != sum.size)
      continue;
    const Inst inner = fold(addend);
    emit(with_third(make(variant(row, form), inner.size, sum.result(), total,
                         without_narrowing(inner.operands[1]), inner.immediate),
                    without_narrowing(inner.operands[2])));
    return true;
  }
  return false;
}

void Selector::select_lowered(Inst inst) {
  if (inst.opcode >= VADD && inst.opcode <= VSUB_Q &&
      (accumulate(inst, inst.operands[1], inst.operands[2]) ||
       (inst.opcode <= VADD_Q && accumulate(inst, inst.operands[2], inst.operands[1]))))
    return;
  for (size_t index = all_constraints()[inst.opcode].has(kTied) ? 2 : 1; index <= 3; ++index)
    inst.operands[index] = without_narrowing(inst.operands[index]);
  emit(inst);
}

}  // namespace dropforge::aarch64
