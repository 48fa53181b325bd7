#include "opt/late.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

bool frame_may_be_needed(const Function& function) {
  const ir::Module& module = function.module;
  const ir::Global& global = module[function.id];
  if (module.types[global.value_type].is_vararg ||
      has_by_value_parameter(module, global.attributes))
    return true;
  for (const BlockId block : function.body->blocks()) {
    for (const InstId id : function.body->insts(block)) {
      const Inst& inst = function[id];
      if (inst.opcode == Opcode::Alloca ||
          (info(inst.opcode).shape == ir::Shape::Call && !function.can_duplicate(inst)))
        return true;
      const ir::Intrinsic intrinsic = function.intrinsic(inst);
      if (intrinsic == ir::Intrinsic::Frameaddress ||
          intrinsic == ir::Intrinsic::Addressofreturnaddress)
        return true;
    }
  }
  return false;
}

}  // namespace

void sink_values(Function& function) {
  ir::Body& body = *function.body;
  const ir::Cfg& cfg = function.cfg();
  if (cfg.order().size() == 1) return;
  const DominatorTree<BlockId>& dominators = function.dominators();
  const Loops& loops = function.loops();
  // The nearest block that dominates all uses so far. Going backwards meets them before the value.
  SideTable<InstId, BlockId> needed_in(body.inst_limit());
  const auto note_use = [&](Value value, BlockId block) {
    value = body.resolve(value);
    if (!value.is_local()) return;
    BlockId& common = needed_in[value.inst()];
    const BlockId home = body[value.inst()].block;
    if (!home || common == home) return;
    constexpr uint32_t kFarthest = 64;
    common = !common ? block
             : dominators.depth(common) - dominators.depth(home) > kFarthest
                 ? home
                 : dominators.common_dominator(common, block);
  };
  for (const BlockId block : cfg.order()) {
    function.for_each_phi(block, [&](InstId phi) {
      const std::span<const Value> entries = body.operands(phi);
      for (size_t at = 0; at < entries.size(); at += 2)
        note_use(entries[at], entries[at + 1].block());
    });
  }
  for (size_t at = cfg.order().size(); at-- > 0;) {
    const BlockId block = cfg.order()[at];
    bool is_memory_final = true;  // Nothing writes between here and the end of the block.
    for (InstId next = function.terminator(block); next && body[next].opcode != Opcode::Phi;) {
      const InstId id = std::exchange(next, body[next].previous);
      BlockId target = needed_in[id];
      const bool is_movable_load =
          body[id].opcode == Opcode::Load && body[id].flags == 0 && is_memory_final;
      if (target && target != block && (is_movable_load || function.is_speculatable(body[id]))) {
        // One step down the tree, into a block that runs less often; from there it is not looked at
        // again.
        constexpr uint32_t kFarthest = 8;
        const auto is_arm = [&](BlockId arm) {
          const LoopId loop = loops.loop_of(arm);
          return cfg.predecessors(arm).size() == 1 && (!loop || loops.contains(loop, block)) &&
                 (!is_movable_load || dominators.parent(arm) == block);
        };
        for (uint32_t step = 0; step < kFarthest && target != block && !is_arm(target); ++step)
          target = dominators.parent(target);
        const bool leaves_loop = loops.loop_of(target) != loops.loop_of(block);
        const bool needs_one_register =
            std::ranges::count_if(body.operands(id), &Value::is_local) <= 1;
        if (target != block && is_arm(target) &&
            (needs_one_register || leaves_loop || dominators.parent(target) == block)) {
          function.move_before(function.top_of(target), id);
        }
      }
      if (has_trait(body[id].opcode, ir::kEffects) || body[id].opcode == Opcode::Load)
        is_memory_final &= !function.effects(body[id]).writes();
      for (const Value operand : body.operands(id)) note_use(operand, body[id].block);
    }
  }
}

void mark_tail_calls(Function& function) {
  if (frame_may_be_needed(function)) return;
  ir::Body& body = *function.body;
  bool has_changed_flow = false;
  for (const BlockId block : body.blocks()) {
    const InstId last = function.terminator(block);
    const InstId call = body[last].previous;
    if (!call || body[call].opcode != Opcode::Call ||
        body[call].tail_kind() == ir::TailKind::NoTail)
      continue;
    if (function.intrinsic(body[call]) != ir::Intrinsic::None) continue;
    if (body[last].opcode == Opcode::Br) {
      const BlockId next = body[last].words[0].block();
      const Inst& exit = body[function.first_after_phis(next)];
      const Value returned = exit.opcode == Opcode::Ret ? exit.words[0] : Value();
      constexpr size_t kMostEntries = 512;
      const bool returns_call = function.is(returned, Opcode::Phi) &&
                                function.block_of(returned) == next &&
                                body.operands(returned.inst()).size() <= kMostEntries &&
                                function.incoming(returned.inst(), block) == call;
      if (exit.opcode != Opcode::RetVoid && !returns_call) continue;
      body[last].opcode = exit.opcode;
      body[last].words[0] = call;
      has_changed_flow = true;
    }
    const bool returns = body[last].opcode == Opcode::Ret || body[last].opcode == Opcode::RetVoid;
    if (returns && body[call].tail_kind() == ir::TailKind::None)
      body[call].detail = static_cast<uint8_t>(ir::TailKind::Tail);
  }
  if (has_changed_flow) function.tidy_flow();
}

}  // namespace dropforge::opt
