// Replaces a load by phis where every way to it has loaded or stored the place already, loops
// included. If just one way has not, the load moves there.
#pragma once

#include "opt/memory_states.h"

namespace dropforge::opt {

class LoadMerger {
 public:
  LoadMerger(Function& function, MemoryStates& memory) : function_(function), memory_(memory) {}

  /// After the walk that recorded all accesses, and before the flow graph changes. `state` is that
  /// of memory at the load.
  void merge(InstId load, const Location& location, uint32_t state);

 private:
  struct Join {
    BlockId block;
    InstId phi{};
  };

  /// What one predecessor gives a join: a value, another join's phi, or a new load.
  struct Input {
    size_t join;
    BlockId from;
    Value value{};
    BlockId through{};
  };

  bool add_join(BlockId block, const Location& location);
  bool can_load_earlier(InstId load, const Input& input) const;

  Function& function_;
  MemoryStates& memory_;
  std::vector<Join> joins_;
  std::vector<Input> inputs_;
};

}  // namespace dropforge::opt
