#include "opt/loop_copies.h"

#include <algorithm>

#include "opt/fold.h"
#include "opt/loop_shape.h"

namespace dropforge::opt {
namespace {

constexpr uint32_t kLargestRotated = 20, kLargestUnrolled = 320, kMostTrips = 64,
                   kLargestBranchingUnrolled = 200;
constexpr size_t kMostExitPredecessors = 256;

// Nothing if a block cannot be copied, or they are larger than `limit`.
std::optional<uint32_t> copying_cost(const Function& function, const ir::Cfg& cfg,
                                     std::span<const BlockId> blocks, uint32_t limit) {
  uint32_t cost = 0;
  for (const BlockId block : blocks) {
    for (const InstId id : function.body->insts(block)) {
      if (function[id].opcode == Opcode::Invoke || function[id].opcode == Opcode::LandingPad)
        return std::nullopt;
      cost += function.cost(function[id]);
      if (cost > limit || !function.can_duplicate(function[id]) || function.is_pinned(block))
        return std::nullopt;
    }
    const auto is_crowded = [&](BlockId next) {
      return cfg.predecessors(next).size() > kMostExitPredecessors;
    };
    if (std::ranges::any_of(cfg.successors(block), is_crowded)) return std::nullopt;
  }
  return cost;
}

// The index among a conditional branch's operands of the target that leaves the loop, or zero.
size_t exit_side(const Function& function, const Loops& loops, LoopId loop, BlockId block) {
  const Inst& last = function[function.terminator(block)];
  if (last.opcode != Opcode::CondBr) return 0;
  return !loops.contains(loop, last.words[1].block())   ? 1
         : !loops.contains(loop, last.words[2].block()) ? 2
                                                        : 0;
}

// Runs the latch's test, if it compares a counter that has constants for its start and step.
std::optional<uint32_t> count_trips(const Function& function, const Loops& loops,
                                    const LoopShape& loop) {
  const size_t side = exit_side(function, loops, loop.id, loop.latch);
  const Value test = side != 0 ? function.operand(function.terminator(loop.latch), 0) : Value();
  const std::optional<int64_t> limit = function.constant_operand(test, Opcode::ICmp);
  if (!limit) return std::nullopt;
  Value tested = function.operand(test, 0);
  const uint32_t tested_bits = function.width(function.type_of(tested));
  if (function.is(tested, Opcode::Trunc)) tested = function.operand(tested, 0);
  const Value phi = function.is(tested, Opcode::Add) ? function.operand(tested, 0) : tested;
  if (!function.is(phi, Opcode::Phi) || function.block_of(phi) != loop.header) return std::nullopt;
  const std::optional<Counter> counter = as_counter(function, loops, loop, phi.inst());
  if (!counter || (tested != phi && tested != counter->next) || !function.number(counter->start) ||
      !function.number(counter->step))
    return std::nullopt;

  const auto step = static_cast<uint64_t>(*function.number(counter->step));
  uint64_t value =
      static_cast<uint64_t>(*function.number(counter->start)) + (tested == phi ? 0 : step);
  for (uint32_t trips = 1; trips <= kMostTrips; ++trips, value += step) {
    if (compare_integers(function[test.inst()].predicate(), sign_extend(value, tested_bits),
                         *limit) == (side == 1))
      return trips;
  }
  return std::nullopt;
}

void unroll(Function& function, Cloner& cloner, const Loops& loops, const LoopShape& loop,
            uint32_t trips) {
  const BlockId exit = function[function.terminator(loop.latch)]
                           .words[exit_side(function, loops, loop.id, loop.latch)]
                           .block();
  std::vector<std::pair<InstId, Value>> carried;
  function.for_each_phi(loop.header, [&](InstId phi) {
    carried.emplace_back(phi, function.incoming(phi, loop.latch));
  });
  // The original must stay whole until its last copy is made.
  std::vector<std::pair<BlockId, BlockId>> links;
  BlockId latch = loop.latch;
  for (uint32_t trip = 1; trip < trips; ++trip) {
    cloner.clone(loops.nodes(loop.id));
    for (auto& [phi, value] : carried) {
      function.add_incoming(cloner.copy_of(phi).inst(), value, latch);
      value = cloner.copy_of(function.incoming(phi, loop.latch));
    }
    links.emplace_back(std::exchange(latch, cloner.copy_of(loop.latch)),
                       cloner.copy_of(loop.header));
  }
  links.emplace_back(latch, exit);
  for (const auto& [from, to] : links) function.set_jump(from, to);
}

}  // namespace

bool rotate_loops(Function& function, Cloner& cloner) {
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  bool has_changed = false;
  for (const LoopId id : loops.ids()) {
    const std::optional<LoopShape> loop = shape_of(cfg, loops, id);
    if (!loop || exit_side(function, loops, id, loop->header) == 0 ||
        exit_side(function, loops, id, loop->latch) != 0)
      continue;
    if (!copying_cost(function, cfg, {&loop->header, 1}, kLargestRotated)) continue;
    if (std::ranges::any_of(cfg.successors(loop->header),
                            [&](BlockId next) { return loops.is_header(next); }))
      continue;
    cloner.clone({&loop->header, 1});
    function.for_each_phi(loop->header, [&](InstId phi) {
      function.add_incoming(cloner.copy_of(phi).inst(), function.incoming(phi, loop->preheader),
                            loop->preheader);
    });
    const BlockId guard = cloner.copy_of(loop->header);
    function.retarget(loop->preheader, loop->header, guard);
    // Most loops run at least once.
    if (Inst& test = function[function.terminator(guard)]; test.detail == 0) {
      test.detail = static_cast<uint8_t>(exit_side(function, loops, id, loop->header) == 1
                                             ? Likelihood::Doubtful
                                             : Likelihood::Plausible);
    }
    has_changed = true;
  }
  cloner.repair();
  return has_changed;
}

bool unroll_loops(Function& function, Cloner& cloner) {
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  bool has_changed = false;
  for (const LoopId id : loops.ids()) {
    const std::optional<LoopShape> loop =
        loops[id].is_innermost ? shape_of(cfg, loops, id) : std::nullopt;
    const std::optional<uint32_t> trips = loop ? count_trips(function, loops, *loop) : std::nullopt;
    if (!trips) continue;
    // The counter's own step, test and branch go away.
    constexpr uint32_t kOverhead = 3;
    const uint32_t limit =
        (loops[id].size == 1 ? kLargestUnrolled : kLargestBranchingUnrolled) / *trips + kOverhead;
    if (!copying_cost(function, cfg, loops.nodes(id), limit)) continue;
    unroll(function, cloner, loops, *loop, *trips);
    has_changed = true;
  }
  if (!has_changed) return false;
  cloner.repair();
  function.tidy_flow();
  return true;
}

}  // namespace dropforge::opt
