// Unoptimised IR keeps every variable in a stack slot. This remembers what a slot was last seen to
// hold, so that reading it again in the same stretch of code costs no instruction.
#pragma once

#include "mir/value.h"

namespace dropforge::codegen {

class SlotContents {
 public:
  /// At the start of a block, and at anything else that may write memory.
  void forget_all() { ++epoch_; }

  /// None unless the slot's first bytes are known to hold a value of this type.
  mir::Value find(mir::SlotId slot, mir::Type type) const {
    return entries_.contains(slot) && entries_[slot].epoch == epoch_ && entries_[slot].type == type
               ? entries_[slot].value
               : mir::Value();
  }

  void remember(mir::SlotId slot, mir::Type type, mir::Value value) {
    entries_.set(slot, {epoch_, type, value});
  }

 private:
  struct Entry {
    uint64_t epoch = 0;
    mir::Type type{};
    mir::Value value{};
  };

  SideTable<mir::SlotId, Entry> entries_;
  uint64_t epoch_ = 1;
};

}  // namespace dropforge::codegen
