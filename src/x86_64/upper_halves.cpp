#include "x86_64/upper_halves.h"

#include <algorithm>

#include "support/error.h"
#include "x86_64/forms.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

// Returns whether the halves are in use at the end.
bool UpperHalves::run_block(BlockId block, bool is_dirty) {
  for (const Inst& inst : function_->insts(block)) {
    const bool leaves = inst.opcode == CALL || inst.opcode == INVOKE || inst.opcode == TAIL_CALL ||
                        inst.opcode == RETURN;
    if (!leaves && inst.opcode != ARGUMENTS && inst.opcode != RECEIVE && inst.opcode != INLINEASM) {
      is_dirty |= inst.size == kYmm;
      continue;
    }
    bool passes_wide = false;
    bool has_wide = false;
    for (const ListEntry& entry : function_->list(inst)) {
      if (!entry.value || function_->type_of(entry.value) != kV256) continue;
      has_wide = true;
      passes_wide |= !entry.is_result;
    }
    clears_[&inst - function_->code.begin()] = leaves && is_dirty && !passes_wide;
    is_dirty = has_wide || (is_dirty && !leaves);
  }
  return is_dirty;
}

// Each block runs once clean, and once more if it can be entered with the halves in use.
void UpperHalves::analyse(const Function& function, VectorForms forms) {
  function_ = &function;
  clears_.clear();
  if (std::ranges::count(function.registers, kV256, &Register::type) == 0) return;
  if (forms != VectorForms::Avx) unsupported("v256 on a CPU without AVX");
  clears_.resize(function.code.size());
  std::vector<bool> is_entered_dirty(function.blocks.size());
  std::vector<BlockId> waiting;
  const auto run = [&](BlockId block, bool is_dirty) {
    if (!run_block(block, is_dirty)) return;
    function.for_each_successor(block, constraints_for(forms), [&](BlockId next) {
      if (!is_entered_dirty[next.index]) waiting.push_back(next);
      is_entered_dirty[next.index] = true;
    });
  };
  for (const BlockId block : function.layout) run(block, false);
  while (!waiting.empty()) {
    const BlockId block = waiting.back();
    waiting.pop_back();
    run(block, true);
  }
}

}  // namespace dropforge::x86_64
