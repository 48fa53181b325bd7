#include "codegen/allocator/allocator.h"

#include <algorithm>

namespace dropforge::codegen {

bool Allocator::allocate(mir::Function& function, const Flow& flow, const Target& target) {
  // A second return would find slots and registers changed by code that liveness thinks comes
  // later.
  if (function.frame.calls_returns_twice) return false;
  // The edges of a computed jump are split by moving their labels, which works for one such jump.
  const auto jumps_to_labels = [&](mir::BlockId block) {
    return target.constraints[function.insts(block).back().opcode].has(mir::kJumpsToLabels);
  };
  if (!function.labels.empty() && std::ranges::count_if(function.layout, jumps_to_labels) > 1)
    return false;

  RegisterFile registers = target.registers_for(function);
  registers.vector &= ~mir::register_bit(registers.scratch);
  if (!liveness_.analyse(function, flow, target.constraints, registers.caller_saved)) return false;
  assignment_.assign(function, flow, liveness_, registers);
  rewriter_.rewrite(function, flow, liveness_, assignment_, target.constraints, registers);
  return true;
}

}  // namespace dropforge::codegen
