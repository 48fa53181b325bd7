// Copies blocks within a function, for jump threading, loop rotation and unrolling.
//
// A copied instruction and its copies are one variable with several definitions. After a batch of
// copies, `repair` gives each use the definition that reaches it.
#pragma once

#include "opt/ssa.h"

namespace dropforge::opt {

class Cloner {
 public:
  Cloner(Function& function, SsaBuilder& ssa) : function_(function), ssa_(ssa) {}

  /// Copies the blocks, none of which is a copy from this batch. Operands that name one of them, or
  /// a value in one, name its copy; so do new phi entries in the blocks that they lead to.
  ///
  /// The first block is the way in: jumps to it, and its copy's phis, are left for the caller.
  void clone(std::span<const BlockId> blocks);

  /// These tell of the latest call.
  BlockId copy_of(BlockId block) const {
    return block_copies_.get(block) ? block_copies_[block] : block;
  }
  Value copy_of(Value value) const {
    value = function_.body->resolve(value);
    return value.is_local() && inst_copies_.get(value.inst()) ? inst_copies_[value.inst()] : value;
  }

  /// Also tidies the flow graph.
  void repair();

 private:
  struct Site {
    InstId user;
    uint32_t operand;
  };

  void forget_latest();

  Function& function_;
  SsaBuilder& ssa_;
  SideTable<BlockId, BlockId> block_copies_;
  SideTable<InstId, InstId> inst_copies_;
  std::vector<BlockId> latest_blocks_;
  size_t latest_start_ = 0;
  std::vector<std::pair<InstId, InstId>> copies_;  ///< Each original, with one copy.
  SideTable<InstId, uint32_t> variables_;
  std::vector<std::pair<uint32_t, Site>> sites_;
  Buckets<InstId> definitions_;
  Buckets<Site> uses_;
  std::vector<Value> operands_;
  std::vector<BlockId> exits_;
};

}  // namespace dropforge::opt
