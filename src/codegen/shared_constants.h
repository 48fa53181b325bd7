// Selection makes each constant and address right where it is used. This keeps one copy of those
// that take more than a plain move: per block, or before the loops that use it. If the allocator
// then runs short of registers, it makes them again at their uses.
#pragma once

#include "codegen/flow.h"
#include "support/buckets.h"

namespace dropforge::codegen {

class SharedConstants {
 public:
  void share(mir::Function& function, const Flow& flow, const mir::Constraints* constraints);

 private:
  struct Shared {
    mir::Type type;
    mir::Value base;
    mir::Words words;
    mir::BlockId home;
    mir::Value reg;
    mir::Value leaf;
    bool is_hoisted;
  };
  using SharedId = Id<Shared>;

  void find_homes(const mir::Function& function, const Flow& flow,
                  const mir::Constraints* constraints);

  SideTable<LoopId, mir::BlockId> homes_;
  SideTable<LoopId, uint8_t> has_frequent_call_;
  SideTable<SharedId, Shared> shared_;
  HashIndex<SharedId> index_;
  std::vector<mir::Value> replacements_;
  Buckets<SharedId> hoisted_;
  Buffer<mir::Inst> output_;
};

}  // namespace dropforge::codegen
