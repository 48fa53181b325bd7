#include "opt/loop_shape.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

// Sends the edges from `sources`, which are sorted, through one new block.
void funnel(Function& function, std::span<const BlockId> sources, BlockId header) {
  const auto cannot_be_moved = [&](BlockId from) {
    return function[function.terminator(from)].opcode == Opcode::IndirectBr;
  };
  if (std::ranges::any_of(sources, cannot_be_moved) ||
      function.top_of(header) != function.first_after_phis(header))
    return;
  const BlockId block = function.add_block(header);
  function.for_each_phi(header, [&](InstId phi) {
    const InstId merged = function.insert_phi(block, function[phi].type);
    for (size_t at = 0; at < function.body->operands(phi).size(); at += 2) {
      const BlockId from = function.body->operands(phi)[at + 1].block();
      if (std::ranges::binary_search(sources, from))
        function.add_incoming(merged, function.operand(phi, at), from);
    }
    const std::span<const Value> entries = function.body->operands(merged);
    bool is_uniform = true;
    for (size_t at = 2; at < entries.size(); at += 2) is_uniform &= entries[at] == entries[0];
    const Value input = is_uniform ? entries[0] : merged;
    if (is_uniform) function.body->erase(merged);
    function.add_incoming(phi, input, block);
  });
  for (const BlockId from : sources) function.retarget(from, header, block);
}

}  // namespace

void shape_loops(Function& function) {
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  std::vector<BlockId> entries;
  std::vector<BlockId> latches;
  const size_t block_limit = function.body->block_limit();
  for (const LoopId loop : loops.ids()) {
    const BlockId header = loops[loop].header;
    entries.clear();
    latches.clear();
    for (const BlockId from : cfg.predecessors(header)) {
      std::vector<BlockId>& list = loops.contains(loop, from) ? latches : entries;
      if (list.empty() || list.back() != from) list.push_back(from);
    }
    if (entries.size() > 1 || function[function.terminator(entries[0])].opcode != Opcode::Br)
      funnel(function, entries, header);
    if (latches.size() > 1 || cfg.predecessors(header).size() > entries.size() + 1)
      funnel(function, latches, header);
  }
  if (function.body->block_limit() != block_limit) function.tidy_flow();
}

std::vector<LoopShape> shaped_loops(Function& function) {
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  std::vector<LoopShape> shapes;
  shapes.reserve(loops.size());
  for (const LoopId id : loops.ids()) {
    const BlockId header = loops[id].header;
    const std::span<const BlockId> ways_in = cfg.predecessors(header);
    if (ways_in.size() != 2) continue;
    const size_t back = loops.contains(id, ways_in[0]) ? 0 : 1;
    if (function.is(function.terminator(ways_in[1 - back]), Opcode::Br))
      shapes.push_back({id, header, ways_in[1 - back], ways_in[back]});
  }
  return shapes;
}

std::optional<Counter> as_counter(const Function& function, const Loops& loops,
                                  const LoopShape& loop, InstId phi) {
  const Value next = function.incoming(phi, loop.latch);
  if (!function.is(next, Opcode::Add) && !function.is_offset(next)) return std::nullopt;
  for (const size_t index : {0, 1}) {
    const Value step = function.operand(next, 1 - index);
    if (function.operand(next, index) == phi && is_invariant(function, loops, loop.id, step)) {
      return Counter{phi, next.inst(), function.incoming(phi, loop.preheader), step};
    }
  }
  return std::nullopt;
}

bool is_cold_loop(const Function& function, const ir::Cfg& cfg, const LoopShape& loop) {
  if (cfg.predecessors(loop.preheader).size() != 1) return false;
  const Inst& branch = function[function.terminator(cfg.predecessors(loop.preheader)[0])];
  return branch.opcode == Opcode::CondBr &&
         static_cast<Likelihood>(branch.detail) ==
             (branch.words[1] == Value(loop.preheader) ? Likelihood::Unlikely : Likelihood::Likely);
}

}  // namespace dropforge::opt
