// Rows of packed.def are in the code already. Selection folds loads and addresses into them.
#include "x86_64/selector.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

// The load that gives `value`, if the instruction may read that many bytes in its place.
Value Selector::packed_load_for(Value value, uint32_t bytes) const {
  // Without AVX, a whole register in memory would have to be aligned.
  if (bytes >= 16 && !has(target::Feature::Avx)) return {};
  while (is_private(value, G_BITCAST) || is_private(value, G_ANYEXT))
    value = definition(value).operands[1];
  return is_foldable_load(value, std::countr_zero(bytes)) ? value : Value();
}

void Selector::select_lowered(Inst inst) {
  const Encoding& row = encoding_of(inst.opcode);
  if (!row.has(kPacked)) {
    emit(inst);
    return;
  }
  const Descriptor& descriptor = target_descriptors()[inst.opcode - kFirstTargetOpcode];
  const auto set_address = [&](Value pointer, int32_t offset) {
    const Inst addressed = make(inst.opcode, inst.size, {}, {}, address(pointer, offset));
    inst.operands[kBase] = addressed.operands[kBase];
    inst.operands[kIndex] = addressed.operands[kIndex];
    inst.offset = addressed.offset;
    inst.scale = addressed.scale;
  };
  if (row.is_memory(inst)) {
    if (inst.operands[kBase].is_virtual() && !inst.operands[kIndex])
      set_address(inst.operands[kBase], inst.offset);
    for (const size_t index : {1, 2})
      inst.operands[index] = without_narrowing(inst.operands[index]);
    emit(inst);
    return;
  }
  for (const size_t index : {1, 2, 3})
    inst.operands[index] = without_narrowing(inst.operands[index]);
  Value& first = inst.operands[1];
  Value& second = inst.operands[2];
  const bool may_fold = row.layout.rm == 2 && may_be_memory(descriptor.sources()[1]) &&
                        (inst.opcode != INSERTPS || inst.immediate >> 6 == 0);
  const uint32_t bytes = row.memory_bytes(inst);
  if (descriptor.constraints.has(kCommutes) && !packed_load_for(second, bytes) &&
      (packed_load_for(first, bytes) || opcode_of(second) == G_PHI || opcode_of(first) == COPY))
    std::swap(first, second);
  if (const Value loaded = may_fold ? packed_load_for(second, bytes) : Value()) {
    while (second != loaded) second = fold(second).operands[1];
    const Inst load = fold(std::exchange(second, {}));
    set_address(load.operands[1], load.offset);
  }
  emit(inst);
}

}  // namespace dropforge::x86_64
