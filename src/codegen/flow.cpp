// Frequencies follow Wu and Larus: guess each branch, then solve loops from the inside out.
#include "codegen/flow.h"

#include <algorithm>

namespace dropforge::codegen {
namespace {

using mir::BlockId;

// Weights of an edge, against 1 for an ordinary one.
constexpr float kToDoom = 1.0F / 4096, kUnlikely = 1.0F / 256, kLeavesLoop = 1.0F / 24,
                kDoubtful = 0.6F;
constexpr float kMostTrips = 64;
// Solving a loop walks all the loops in it again, so the deepest ones just get a guess.
constexpr uint32_t kDeepestSolved = 8;
constexpr float kLeast = 1e-9F, kMost = 1e12F;

}  // namespace

void Flow::find_doomed_blocks(const mir::Function& function) {
  is_doomed_.assign(graph.node_count(), 0);
  for (size_t at = graph.order().size(); at-- > 0;) {
    const BlockId block = graph.order()[at];
    const std::span<const BlockId> next = graph.successors(block);
    const bool is_doomed =
        next.empty() ? function.insts(block).back().opcode == mir::UNREACHABLE
                     : std::ranges::all_of(next, [&](BlockId to) { return is_doomed_[to] != 0; });
    is_doomed_[block] = is_doomed ? 1 : 0;
  }
}

void Flow::weigh_edges(const mir::Function& function, BlockId block) {
  const std::span<const BlockId> next = graph.successors(block);
  const LoopId loop = loops.loop_of(block);
  const mir::Inst& last = function.insts(block).back();
  const auto likelihood = next.size() == 2 && last.operands[1].is_block()
                              ? static_cast<mir::Likelihood>(last.immediate)
                              : mir::Likelihood::Unknown;
  first_edge_[block] = static_cast<uint32_t>(probabilities_.size());
  float total = 0;
  for (size_t index = 0; index < next.size(); ++index) {
    float weight = 1;
    if (likelihood == (index == 0 ? mir::Likelihood::Unlikely : mir::Likelihood::Likely))
      weight = kUnlikely;
    if (likelihood == (index == 0 ? mir::Likelihood::Doubtful : mir::Likelihood::Plausible))
      weight = kDoubtful;
    if (last.opcode == mir::INVOKE && index == 1) weight = kToDoom;
    if (loop && !loops.contains(loop, next[index])) weight = std::min(weight, kLeavesLoop);
    if (is_doomed_[next[index]] != 0 && is_doomed_[block] == 0 && !loops.is_header(next[index]))
      weight = kToDoom;
    probabilities_.push_back(weight);
    total += weight;
  }
  for (float& weight : std::span(probabilities_).last(next.size())) weight /= total;
}

// Sends one unit of flow through the blocks, and returns how much of it comes back to the first.
float Flow::propagate(std::span<const BlockId> blocks, LoopId within) {
  for (const BlockId block : blocks) frequencies[block] = 0;
  frequencies[blocks[0]] = 1;
  float returning = 0;
  for (const BlockId block : blocks) {
    float& frequency = frequencies[block];
    if (loops.is_header(block) && loops.loop_of(block) != within)
      frequency *= trip_counts_[loops.loop_of(block)];
    frequency = std::clamp(frequency, kLeast, kMost);
    const std::span<const BlockId> next = graph.successors(block);
    for (size_t index = 0; index < next.size(); ++index) {
      const float flow = frequency * probability(block, index);
      if (next[index] == blocks[0]) {
        returning += flow;
      } else if (loops.position(next[index]) > loops.position(block)) {
        frequencies[next[index]] += flow;
      }
    }
  }
  return returning;
}

void Flow::analyse(const mir::Function& function, const mir::Constraints* constraints) {
  function.build_graph(constraints, graph);
  dominators.build(graph);
  loops.build(graph, dominators);
  find_doomed_blocks(function);
  first_edge_.resize(graph.node_count());
  probabilities_.clear();
  for (const BlockId block : graph.order()) weigh_edges(function, block);

  frequencies.assign(graph.node_count(), kLeast);
  trip_counts_.assign(loops.size(), 2);
  for (const LoopId loop : loops.ids()) {
    if (loops[loop].depth > kDeepestSolved) continue;
    trip_counts_[loop] = 1 / std::max(1 - propagate(loops.nodes(loop), loop), 1 / kMostTrips);
  }
  propagate(loops.order(), {});
}

}  // namespace dropforge::codegen
