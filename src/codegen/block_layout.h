// Orders allocated blocks so that likely edges fall through, loops stay together and cold code is
// out of the way.
#pragma once

#include "codegen/flow.h"

namespace dropforge::codegen {

class BlockLayout {
 public:
  /// `flow` is scratch.
  void arrange(mir::Function& function, const mir::Constraints* constraints, Flow& flow);

 private:
  void bypass_empty_blocks();
  void place_all();
  void place(mir::BlockId block);
  mir::BlockId best_successor(mir::BlockId block, LoopId within) const;
  bool is_cold(mir::BlockId block) const;
  void rotate_loop(LoopId loop, size_t start);
  void align_loops();
  void duplicate_tails();

  mir::Function* function_ = nullptr;
  const mir::Constraints* constraints_ = nullptr;
  const Flow* flow_ = nullptr;
  SideTable<mir::BlockId, uint32_t> unplaced_predecessors_;
  SideTable<mir::BlockId, uint8_t> is_placed_;
  SideTable<mir::BlockId, mir::BlockId> destinations_;
  std::vector<mir::BlockId> cold_;
};

}  // namespace dropforge::codegen
