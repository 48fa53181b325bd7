#include "opt/late.h"

#include <algorithm>

#include "opt/loop_shape.h"

namespace dropforge::opt {
namespace {

bool frame_may_be_needed(const Function& function) {
  const ir::Module& module = function.module;
  const ir::Global& global = module[function.id];
  if (module.types[global.value_type].is_vararg) return true;
  for (const ir::AttributeSetId set : module.attributes[global.attributes]) {
    if (module.attributes.has(set, ir::AttributeKind::ByVal)) return true;
  }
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

// Something that runs after the counter's step may still read its phi.
bool outlives_step(const Function& function, const Counter& counter, BlockId latch) {
  constexpr int kFarthest = 32;
  InstId id = function.terminator(latch);
  for (int step = 0; id && step < kFarthest; ++step, id = function[id].previous) {
    if (id == counter.next) return false;
    if (std::ranges::count(function.body->operands(function[id]), Value(counter.phi)) != 0) break;
  }
  return true;
}

void delay_step(Function& function, const Counter& counter, BlockId latch) {
  const InstId last = function.terminator(latch);
  const Value flag = function.is(last, Opcode::CondBr) ? function.operand(last, 0) : Value();
  const bool moves_test = function.is(flag, Opcode::ICmp) && function.has_one_use(flag) &&
                          function.block_of(flag) == latch;
  const auto reads_it = [&](Value user) {
    return std::ranges::count(function.body->operands(user.inst()), Value(counter.next));
  };
  const bool has_other_users = function.use_counts.get(counter.next) !=
                               reads_it(counter.phi) + (moves_test ? reads_it(flag) : 0);
  if (has_other_users && !function.facts.is_eager) return;
  if (moves_test) function.move_before(last, flag.inst());
  const InstId position = moves_test ? flag.inst() : last;
  if (!has_other_users) return function.move_before(position, counter.next);
  const Value second_step =
      function.insert(position, Inst(function[counter.next]), {counter.phi, counter.step});
  for (const InstId user : {counter.phi, moves_test ? flag.inst() : counter.phi})
    std::ranges::replace(function.body->operands(user), Value(counter.next), second_step);
}

}  // namespace

void delay_counter_steps(Function& function) {
  const ir::Cfg& cfg = function.cfg();
  if (cfg.order().size() == 1) return;
  const Loops& loops = function.loops();
  for (const LoopId id : loops.ids()) {
    const std::span<const BlockId> ways_in = cfg.predecessors(loops[id].header);
    if (ways_in.size() != 2) continue;
    const size_t back = loops.contains(id, ways_in[0]) ? 0 : 1;
    const LoopShape loop{id, loops[id].header, ways_in[1 - back], ways_in[back]};
    if (loops.loop_of(loop.latch) != id) continue;
    function.for_each_phi(loop.header, [&](InstId phi) {
      const std::optional<Counter> counter = as_counter(function, loops, loop, phi);
      if (counter && function.number(counter->step) &&
          outlives_step(function, *counter, loop.latch))
        delay_step(function, *counter, loop.latch);
    });
  }
}

void split_rare_branches(Function& function) {
  ir::Body& body = *function.body;
  const size_t block_limit = body.block_limit();
  for (const BlockId block : body.blocks()) {
    const InstId last = function.terminator(block);
    const Inst branch = body[last];
    const auto likelihood = static_cast<Likelihood>(branch.detail);
    if (branch.opcode != Opcode::CondBr || branch.words[1] == branch.words[2] ||
        (likelihood != Likelihood::Likely && likelihood != Likelihood::Unlikely))
      continue;
    const Value logic = function.operand(last, 0);
    const auto is_own = [&](Value value) {
      return function.block_of(value) == block && function.has_one_use(value);
    };
    if ((!function.is(logic, Opcode::And) && !function.is(logic, Opcode::Or)) || !is_own(logic))
      continue;
    const Value second = function.operand(logic, 1);
    if (!function.is(second, Opcode::ICmp) || !is_own(second)) continue;

    const size_t onward = function.is(logic, Opcode::And) ? 1 : 2;
    const BlockId rest = function.add_block(block);
    const InstId rest_branch = function.terminator(rest);
    body[rest_branch].opcode = Opcode::CondBr;
    body[rest_branch].detail = branch.detail;
    body[rest_branch].words = {second, branch.words[1], branch.words[2]};
    function.move_before(rest_branch, second.inst());
    for (const size_t side : {1, 2}) {
      function.for_each_phi(branch.words[side].block(), [&](InstId phi) {
        function.add_incoming(phi, function.incoming(phi, block), rest);
      });
    }
    body[last].words[0] = function.operand(logic, 0);
    body[last].words[onward] = rest;
    body.erase(logic.inst());
  }
  if (body.block_limit() != block_limit) function.tidy_flow();
}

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

void guess_branches(Function& function) {
  for (const BlockId block : function.body->blocks()) {
    Inst& branch = function[function.terminator(block)];
    if (branch.opcode != Opcode::CondBr || branch.detail != 0) continue;
    const auto calls_cold = [&](Value target) {
      constexpr int kFarthest = 12;
      InstId id = function.first(target.block());
      for (int step = 0; step < kFarthest && id; ++step, id = function[id].next) {
        const ir::GlobalId callee =
            function[id].opcode == Opcode::Call ? function.callee(function[id]) : ir::GlobalId();
        if (callee && has_function_attribute(function.module, function.module[callee].attributes,
                                             ir::AttributeKind::Cold))
          return true;
      }
      return false;
    };
    Likelihood guess = Likelihood::Unknown;
    const Value test = branch.words[0];
    if (const bool is_cold = calls_cold(branch.words[1]); is_cold != calls_cold(branch.words[2])) {
      guess = is_cold ? Likelihood::Unlikely : Likelihood::Likely;
    } else if (function.is(test, Opcode::ICmp) &&
               !function.is(function.operand(test, 0), Opcode::And)) {
      const Predicate predicate = function[test.inst()].predicate();
      const Value right = function.operand(test, 1);
      const bool is_telling = function.module.is_zero(right) || function.number(right) == -1 ||
                              function.type_of(right) == ir::kPtr;
      if (is_telling && (is_equality(predicate) || is_signed(predicate))) {
        const bool is_rare = predicate == Predicate::Eq || predicate == Predicate::Slt ||
                             predicate == Predicate::Sle;
        guess = is_rare ? Likelihood::Doubtful : Likelihood::Plausible;
      }
    }
    branch.detail = static_cast<uint8_t>(guess);
  }
}

}  // namespace dropforge::opt
