#include "codegen/block_layout.h"

#include <algorithm>

namespace dropforge::codegen {

using mir::BlockId;

namespace {

// Of the block's loop header, or of the entry.
constexpr float kColdShare = 1.0F / 200;
constexpr float kHotLoop = 4;
constexpr uint8_t kLoopAlignment = 4;
constexpr size_t kLongestCopiedTail = 5, kLongestCopiedDispatch = 12;

}  // namespace

// Phi moves that coalescing removed leave blocks that only jump.
void BlockLayout::bypass_empty_blocks() {
  destinations_.resize(function_->blocks.size());
  for (const BlockId block : function_->layout) destinations_[block] = block;
  // Going backwards follows a chain of forward jumps to its end, and cannot go round a cycle.
  for (size_t at = function_->layout.size(); at-- > 1;) {
    const BlockId block = function_->layout[at];
    const mir::Inst& first = function_->insts(block).front();
    if (first.opcode == mir::G_BR) destinations_[block] = destinations_[first.operands[1].block()];
  }
  const auto bypass = [&](mir::Value& target) {
    if (target.is_block()) target = destinations_[target.block()];
  };
  for (const BlockId block : function_->layout) {
    mir::Inst& last = function_->insts(block).back();
    const mir::Constraints& constraints = constraints_[last.opcode];
    if (constraints.has(mir::kJumpsToLabels)) continue;
    for (mir::Value& operand : last.operands) bypass(operand);
    if (!constraints.has(mir::kHasList)) continue;
    for (mir::ListEntry& entry : function_->list(last)) bypass(entry.value);
  }
}

bool BlockLayout::is_cold(BlockId block) const {
  LoopId loop = flow_->loops.loop_of(block);
  if (flow_->loops.is_header(block)) return false;
  return flow_->frequencies[block] <
         kColdShare * (loop ? flow_->frequencies[flow_->loops[loop].header] : 1);
}

void BlockLayout::place(BlockId block) {
  is_placed_[block] = 1;
  (is_cold(block) ? cold_ : function_->layout).push_back(block);
  if (is_cold(block)) return;
  for (const BlockId next : flow_->graph.successors(block)) --unplaced_predecessors_[next];
}

// A successor that other blocks still have to reach is taken only if this is its main way in.
BlockId BlockLayout::best_successor(BlockId block, LoopId within) const {
  BlockId best;
  float best_probability = 0;
  const std::span<const BlockId> successors = flow_->graph.successors(block);
  for (size_t index = 0; index < successors.size(); ++index) {
    const BlockId next = successors[index];
    const float probability = flow_->probability(block, index);
    if (is_placed_[next] != 0 || is_cold(next) || (within && !flow_->loops.contains(within, next)))
      continue;
    const bool is_main_way =
        flow_->frequencies[block] * probability > 0.8F * flow_->frequencies[next];
    if (unplaced_predecessors_[next] != 0 && !is_main_way) continue;
    if (probability <= best_probability) continue;
    best = next;
    best_probability = probability;
  }
  return best;
}

// If the loop's last block would jump back to the header, blocks move from the bottom to the top
// until one that can leave the loop is last. Then an iteration takes one branch fewer.
void BlockLayout::rotate_loop(LoopId loop, size_t start) {
  std::vector<BlockId>& layout = function_->layout;
  const auto leaves = [&](BlockId block) {
    return std::ranges::any_of(flow_->graph.successors(block), [&](BlockId next) {
      return !flow_->loops.contains(loop, next) && !is_cold(next);
    });
  };
  const std::span<const BlockId> last_successors = flow_->graph.successors(layout.back());
  if (start == 0 || last_successors.size() != 1 || last_successors[0] != flow_->loops[loop].header)
    return;
  constexpr size_t kFarthest = 8;
  for (size_t end = layout.size() - 1; end > start && end + kFarthest > layout.size(); --end) {
    const BlockId candidate = layout[end - 1];
    if (flow_->loops.loop_of(candidate) != loop) return;
    if (!leaves(candidate) ||
        flow_->frequencies[candidate] < 0.5F * flow_->frequencies[layout[start]])
      continue;
    if (layout.size() - start <= 256)
      std::rotate(layout.data() + start, layout.data() + end, layout.data() + layout.size());
    return;
  }
}

// Follows likely edges, finishing each loop before it leaves, and restarts in reverse postorder.
void BlockLayout::place_all() {
  struct OpenLoop {
    LoopId loop;
    std::span<const BlockId> rest;
    size_t start;
  };
  std::vector<OpenLoop> open{{{}, flow_->loops.order(), 0}};
  std::vector<BlockId>& layout = function_->layout;
  layout.clear();
  bool has_new_end = false;  // Placing a cold block gives the last one no new successor to take.
  while (!open.empty()) {
    OpenLoop& current = open.back();
    BlockId next = has_new_end ? best_successor(layout.back(), current.loop) : BlockId();
    while (!current.rest.empty() && is_placed_[current.rest.front()] != 0) {
      // An inner loop whose header is placed is finished.
      const LoopId inner = flow_->loops.loop_of(current.rest.front());
      const bool is_whole = inner != current.loop && flow_->loops.is_header(current.rest.front());
      current.rest = current.rest.subspan(is_whole ? flow_->loops[inner].size : 1);
    }
    if (!next && current.rest.empty()) {
      if (current.loop) rotate_loop(current.loop, current.start);
      open.pop_back();
      has_new_end = true;
      continue;
    }
    if (!next) next = current.rest.front();
    if (const LoopId loop = flow_->loops.loop_of(next); flow_->loops.is_header(next)) {
      open.push_back({loop, flow_->loops.nodes(loop), layout.size()});
    }
    place(next);
    has_new_end = !is_cold(next);
  }
  layout.insert(layout.end(), cold_.begin(), cold_.end());
}

// The top of a loop is whichever of its blocks comes first.
void BlockLayout::align_loops() {
  const std::vector<BlockId>& layout = function_->layout;
  for (size_t at = 1; at < layout.size(); ++at) {
    const LoopId loop = flow_->loops.loop_of(layout[at]);
    if (!loop || flow_->loops.contains(loop, layout[at - 1]) || is_cold(layout[at])) continue;
    if (flow_->frequencies[flow_->loops[loop].header] >= kHotLoop)
      function_->blocks[layout[at]].alignment = kLoopAlignment;
  }
}

// A copy of a short block in place of a jump to it saves the jump. A copy of an indirect jump also
// gives the branch predictor a place of its own.
void BlockLayout::duplicate_tails() {
  const std::vector<BlockId>& layout = function_->layout;
  for (size_t at = 0; at < layout.size(); ++at) {
    const BlockId block = layout[at];
    const mir::Inst jump = function_->insts(block).back();
    if (jump.opcode != mir::G_BR || is_cold(block)) continue;
    const BlockId target = jump.operands[1].block();
    if (target == block || (at + 1 < layout.size() && layout[at + 1] == target)) continue;
    const mir::Block tail = function_->blocks[target];
    const mir::Constraints& ending = constraints_[function_->code[tail.end - 1].opcode];
    if (std::ranges::count(function_->insts(target), mir::INLINEASM, &mir::Inst::opcode) != 0)
      continue;
    // A jump table would be copied with its jump.
    if (ending.has(mir::kHasList) && !ending.has(mir::kJumpsToLabels) &&
        !flow_->graph.successors(target).empty())
      continue;
    if (tail.end - tail.begin >
        (ending.has(mir::kJumpsToLabels) ? kLongestCopiedDispatch : kLongestCopiedTail))
      continue;
    if (flow_->graph.successors(target).empty() && flow_->frequencies[block] < 0.2F) continue;
    // A copy of a two-way branch that cannot fall through would end in a jump again, which is worth
    // it only if the branch is mostly taken.
    if (const std::span<const BlockId> ways = flow_->graph.successors(target); ways.size() == 2) {
      const bool falls_through =
          at + 1 < layout.size() && std::ranges::count(ways, layout[at + 1]) != 0;
      if (!flow_->loops.loop_of(block) || (!falls_through && flow_->probability(target, 0) < 0.9F))
        continue;
    }

    const mir::Block own = function_->blocks[block];
    function_->blocks[block].begin = function_->code.size();
    for (uint32_t index = own.begin; index + 1 < own.end; ++index)
      function_->code.push_back(function_->code[index]);
    for (uint32_t index = tail.begin; index < tail.end; ++index)
      function_->code.push_back(function_->code[index]);
    function_->blocks[block].end = function_->code.size();
  }
}

void BlockLayout::arrange(mir::Function& function, const mir::Constraints* constraints,
                          Flow& flow) {
  if (function.layout.size() == 1) return;
  function_ = &function;
  constraints_ = constraints;
  flow_ = &flow;
  bypass_empty_blocks();
  flow.analyse(function, constraints);

  is_placed_.assign(function.blocks.size(), 0);
  unplaced_predecessors_.assign(function.blocks.size(), 0);
  cold_.clear();
  for (const BlockId block : flow.graph.order()) {
    for (const BlockId next : flow.graph.successors(block)) {
      if (!is_cold(block) && flow.loops.position(next) > flow.loops.position(block))
        ++unplaced_predecessors_[next];
    }
  }
  place_all();
  for (mir::Label& label : function.labels) {
    if (!flow.graph.is_reachable(label.block)) label.block = function.layout.front();
  }
  align_loops();
  duplicate_tails();
}

}  // namespace dropforge::codegen
