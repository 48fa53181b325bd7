// Orders moves that take effect at once, so that none overwrites what another has yet to read.
#pragma once

#include <vector>

#include "codegen/target.h"

namespace dropforge::codegen {

/// A physical register, a leaf, or the contents of a slot.
struct Location {
  static Location in(mir::Physical reg) { return {mir::Value::reg(reg)}; }
  static Location at(mir::SlotId slot) { return {slot, true}; }
  bool is_register() const { return value.is_physical(); }
  bool operator==(const Location&) const = default;

  mir::Value value{};
  bool is_memory = false;
};

class ParallelMoves {
 public:
  void start(mir::Function& function, const RegisterFile& registers);

  /// No two moves have one destination. A leaf as the destination means that nothing need be kept.
  void add(Location to, Location from, mir::Type type) {
    if (to != from && (to.is_memory || to.is_register())) moves_.push_back({to, from, type});
  }
  bool empty() const { return moves_.empty(); }

  /// Appends the moves, and forgets them. `find_spare()` gives registers that hold nothing that
  /// outlasts them; it is called only when one is needed.
  template <typename FindSpare>
  void emit(Buffer<mir::Inst>& output, FindSpare find_spare) {
    if (moves_.empty()) return;
    output_ = &output;
    if (!emit_unblocked()) emit_rest(find_spare());
    moves_.clear();
  }

 private:
  struct Move {
    Location to;
    Location from;
    mir::Type type;
    bool is_done = false;
  };

  /// How many pending moves read a place, and which writes it.
  struct Place {
    uint32_t readers = 0;
    uint32_t writer = UINT32_MAX;
  };

  Place& place(Location location);
  bool emit_unblocked();
  void emit_chain(uint32_t index);
  void emit_rest(mir::RegisterSet spare);
  mir::Inst reload(mir::Value to, mir::SlotId slot, mir::Type type) const;
  void emit_one(Location to, Location from, mir::Type type);

  mir::Function* function_ = nullptr;
  RegisterFile registers_;
  Buffer<mir::Inst>* output_ = nullptr;
  mir::SlotId cycle_slot_;
  std::vector<Move> moves_;
  std::vector<Place> places_;
  Place leaves_;
};

}  // namespace dropforge::codegen
