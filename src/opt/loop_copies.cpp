#include "opt/loop_copies.h"

#include <algorithm>

#include "opt/fold.h"
#include "opt/trip_count.h"

namespace dropforge::opt {
namespace {

constexpr uint32_t kLargestRotated = 20, kLargestUnrolled = 320, kMostTrips = 64,
                   kLargestBranchingUnrolled = 200;
constexpr int kLongestChain = 4;
constexpr size_t kMostExitPredecessors = 256;

// The phi at the start of a chain of operations that each have a number as their other operand.
Value chain_start(const Function& function, Value value) {
  for (int step = 0; step < kLongestChain && function.block_of(value); ++step) {
    const ir::Shape shape = info(function.opcode(value)).shape;
    if (shape == ir::Shape::Phi) return value;
    if (!function.is(value, Opcode::Trunc) &&
        (shape != ir::Shape::IntBinary || !function.number(function.operand(value, 1))))
      break;
    value = function.operand(value, 0);
  }
  return {};
}

// What such a chain gives when its phi is `number`.
std::optional<int64_t> run_chain(const Function& function, Value value, int64_t number) {
  if (function.is(value, Opcode::Phi)) return number;
  const std::optional<int64_t> left = run_chain(function, function.operand(value, 0), number);
  const uint32_t bits = function.width(function.type_of(value));
  if (!left) return std::nullopt;
  if (function.is(value, Opcode::Trunc)) return sign_extend(static_cast<uint64_t>(*left), bits);
  return fold_integers(function.opcode(value), bits, *left,
                       *function.number(function.operand(value, 1)));
}

// Runs the latch's test, if it depends only on constants and on a phi that does too.
std::optional<uint32_t> count_trips(const Function& function, const Loops& loops,
                                    const LoopShape& loop) {
  const size_t side = exit_side(function, loops, loop.id, loop.latch);
  const Value test = side != 0 ? function.operand(function.terminator(loop.latch), 0) : Value();
  const std::optional<int64_t> limit = function.constant_operand(test, Opcode::ICmp);
  const Value tested = limit ? function.operand(test, 0) : Value();
  const Value phi = chain_start(function, tested);
  if (function.block_of(phi) != loop.header) return std::nullopt;
  const Value next = function.incoming(phi.inst(), loop.latch);
  if (chain_start(function, next) != phi) return std::nullopt;

  std::optional<int64_t> state = function.number(function.incoming(phi.inst(), loop.preheader));
  for (uint32_t trips = 1; state && trips <= kMostTrips; ++trips) {
    const std::optional<int64_t> value = run_chain(function, tested, *state);
    if (!value) break;
    if (compare_integers(function[test.inst()].predicate(), *value, *limit) == (side == 1))
      return trips;
    state = run_chain(function, next, *state);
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

bool rotate_loops(Function& function, Cloner& cloner) {
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  bool has_changed = false;
  for (const LoopShape& loop : shaped_loops(function)) {
    if (exit_side(function, loops, loop.id, loop.header) == 0 ||
        exit_side(function, loops, loop.id, loop.latch) != 0)
      continue;
    if (!copying_cost(function, cfg, {&loop.header, 1}, kLargestRotated)) continue;
    if (std::ranges::any_of(cfg.successors(loop.header),
                            [&](BlockId next) { return loops.is_header(next); }))
      continue;
    cloner.clone({&loop.header, 1});
    function.for_each_phi(loop.header, [&](InstId phi) {
      function.add_incoming(cloner.copy_of(phi).inst(), function.incoming(phi, loop.preheader),
                            loop.preheader);
    });
    const BlockId guard = cloner.copy_of(loop.header);
    function.retarget(loop.preheader, loop.header, guard);
    // Most loops run at least once.
    if (Inst& test = function[function.terminator(guard)]; test.detail == 0) {
      test.detail = static_cast<uint8_t>(exit_side(function, loops, loop.id, loop.header) == 1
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
  for (const LoopShape& loop : shaped_loops(function)) {
    const std::optional<uint32_t> trips =
        loops[loop.id].is_innermost ? count_trips(function, loops, loop) : std::nullopt;
    if (!trips) continue;
    // The counter's own step, test and branch go away.
    constexpr uint32_t kOverhead = 3;
    const uint32_t total = loops[loop.id].size == 1 ? kLargestUnrolled : kLargestBranchingUnrolled;
    const uint32_t limit = total * (function.facts.is_eager ? 2 : 1) / *trips + kOverhead;
    if (!copying_cost(function, cfg, loops.nodes(loop.id), limit)) continue;
    unroll(function, cloner, loops, loop, *trips);
    has_changed = true;
  }
  if (!has_changed) return false;
  cloner.repair();
  function.tidy_flow();
  return true;
}

}  // namespace dropforge::opt
