#include "codegen/shared_constants.h"

#include <algorithm>

namespace dropforge::codegen {

using mir::BlockId;
using mir::Inst;
using mir::Value;

namespace {

// Of its loop's iterations, for a block to count.
constexpr float kFrequent = 0.25F;

}  // namespace

// A loop's constants go before the outermost loop around it that makes no frequent call.
void SharedConstants::find_homes(const mir::Function& function, const Flow& flow,
                                 const mir::Constraints* constraints) {
  has_frequent_call_.assign(flow.loops.size(), 0);
  for (const BlockId block : function.layout) {
    const LoopId loop = flow.loops.loop_of(block);
    if (!loop || flow.frequencies[block] < kFrequent * flow.frequencies[flow.loops[loop].header])
      continue;
    has_frequent_call_[loop] |= std::ranges::any_of(function.insts(block), [&](const Inst& inst) {
      return constraints[inst.opcode].has(mir::kCall);
    });
  }
  homes_.assign(flow.loops.size(), {});
  for (size_t index = flow.loops.size(); index-- > 0;) {
    const LoopId loop(index);
    const LoopId outer = flow.loops[loop].parent;
    if (has_frequent_call_[loop] != 0) continue;
    homes_[loop] = outer && homes_[outer] && flow.loops[loop].size * 4 > flow.loops[outer].size
                       ? homes_[outer]
                       : flow.dominators.parent(flow.loops[loop].header);
  }
}

void SharedConstants::share(mir::Function& function, const Flow& flow,
                            const mir::Constraints* constraints) {
  find_homes(function, flow, constraints);
  shared_.clear();
  index_.clear();
  replacements_.assign(function.registers.size(), {});
  bool has_changed = false;
  for (const BlockId block : function.layout) {
    const LoopId loop = flow.loops.loop_of(block);
    const bool hoists =
        loop && homes_[loop] && flow.frequencies[block] > 2 * flow.frequencies[homes_[loop]];
    const BlockId home = hoists ? homes_[loop] : block;
    for (Inst& inst : function.insts(block)) {
      const Value leaf = inst.operands[1];
      if (inst.opcode != mir::COPY || (!leaf.is_symbol() && !leaf.is_constant())) continue;
      const mir::Constant constant =
          leaf.is_symbol() ? mir::Constant{mir::kPointer, leaf} : function.constant(leaf);
      const mir::Words words = leaf.is_symbol() ? mir::Words{} : function.words_of(leaf);
      // A zero is as cheap as a move, but a vector loop has few instructions to hide it among.
      const bool is_plain =
          !constant.base &&
          (constant.type.is_integer() ? constant.type.bits() <= 32
                                      : words == mir::Words{} && constant.type.bits() <= 64);
      if (is_plain || constant.base.is_slot()) continue;

      const auto matches = [&](SharedId id) {
        const Shared& other = shared_[id];
        return other.home == home && other.is_hoisted == hoists && other.type == constant.type &&
               other.base == constant.base && other.words == words;
      };
      const uint64_t hash = mir::hash_of(words, uint64_t{home.index} << 32 | constant.base.bits());
      const SharedId id = index_.intern(hash, matches, [&] {
        return shared_.add(
            {constant.type, constant.base, words, home, inst.result(), leaf, hoists});
      });
      if (!hoists && shared_[id].reg == inst.result()) continue;
      replacements_[inst.result().virtual_index()] = shared_[id].reg;
      inst.opcode = mir::ERASED;
      has_changed = true;
    }
  }
  if (!has_changed) return;

  hoisted_.build(function.blocks.size(), [&](auto add) {
    for (const SharedId id : shared_.ids()) {
      if (shared_[id].is_hoisted) add(shared_[id].home.index, id);
    }
  });
  const auto replace = [&](Value& value) {
    if (value.is_virtual() && replacements_[value.virtual_index()])
      value = replacements_[value.virtual_index()];
  };
  for (mir::ListEntry& entry : function.lists) replace(entry.value);
  output_.clear();
  for (const BlockId block : function.layout) {
    const std::span<Inst> insts = function.insts(block);
    function.blocks[block].begin = output_.size();
    for (Inst& inst : insts) {
      for (const SharedId id :
           &inst == &insts.back() ? hoisted_[block.index] : std::span<SharedId>()) {
        output_.push_back({.opcode = mir::COPY, .operands = {shared_[id].reg, shared_[id].leaf}});
      }
      std::ranges::for_each(inst.operands, replace);
      if (inst.opcode != mir::ERASED) output_.push_back(inst);
    }
    function.blocks[block].end = output_.size();
  }
  function.code.swap(output_);
}

}  // namespace dropforge::codegen
