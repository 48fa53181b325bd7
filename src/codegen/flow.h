// A selected function's graph, its loops, and how often each block is likely to run.
#pragma once

#include "mir/function.h"
#include "support/loops.h"

namespace dropforge::codegen {

class Flow {
 public:
  void analyse(const mir::Function& function, const mir::Constraints* constraints);

  /// Of taking the edge to `graph.successors(block)[index]`.
  float probability(mir::BlockId block, size_t index) const {
    return probabilities_[first_edge_[block] + index];
  }

  FlowGraph<mir::BlockId> graph;
  DominatorTree<mir::BlockId> dominators;
  LoopForest<mir::BlockId> loops;
  SideTable<mir::BlockId, float> frequencies;  ///< The entry's is 1.

 private:
  void find_doomed_blocks(const mir::Function& function);
  void weigh_edges(const mir::Function& function, mir::BlockId block);
  float propagate(std::span<const mir::BlockId> blocks, LoopId within);

  SideTable<mir::BlockId, uint8_t> is_doomed_;  ///< Every path from it ends in `unreachable`.
  SideTable<mir::BlockId, uint32_t> first_edge_;
  std::vector<float> probabilities_;
  SideTable<LoopId, float> trip_counts_;
};

}  // namespace dropforge::codegen
