// Simplifies the flow graph: merges blocks in a line, bypasses those that only jump, turns small
// branches into selects, and sends an edge straight on where it decides the next branch.
#pragma once

#include "opt/cloner.h"

namespace dropforge::opt {

class FlowCleanup {
 public:
  FlowCleanup(Function& function, Cloner& cloner) : function_(function), cloner_(cloner) {}

  /// It expects exact use counts.
  void merge_blocks();

  // Each returns whether it changed anything.
  bool make_selects();
  bool merge_accesses();
  bool thread_jumps();

 private:
  // flow_cleanup.cpp
  void bypass_forwarders();
  bool forward_phis(BlockId block, BlockId target);
  void merge_lines();
  bool ends_after_no_return(BlockId block);

  // if_conversion.cpp
  std::optional<uint32_t> speculation_cost(BlockId arm, BlockId head) const;
  void hoist_common_start(BlockId head);
  bool convert_diamond(BlockId head, uint32_t most_cost);
  bool merge_conditions(BlockId head);
  void hoist_all(BlockId arm, BlockId head);

  // access_merging.cpp
  bool merge_loads(BlockId join);
  bool merge_stores(BlockId join);

  // threading.cpp
  Value flag_on_edge(Value flag, BlockId block, BlockId from) const;
  Value value_on_edge(Value value, BlockId block, BlockId from, int depth);
  BlockId destination_on_edge(BlockId block, BlockId from);
  bool can_copy(BlockId block, uint32_t limit) const;
  bool thread_block(BlockId block);

  Function& function_;
  Cloner& cloner_;
  const ir::Cfg* cfg_ = nullptr;
  SideTable<BlockId, BlockId> replacements_;
  SideTable<BlockId, uint8_t> is_touched_;  ///< Its edges have changed since the graph was built.
  std::vector<std::pair<BlockId, BlockId>> threads_;  ///< Destination, predecessor.
};

}  // namespace dropforge::opt
