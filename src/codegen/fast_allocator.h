// The -O0 register allocator: one backward walk, with no liveness analysis.
//
// Walking backwards, the first use that is met is a value's last, and its definition frees the
// register. A value that is still wanted at the top of a block, or whose register is needed, is
// reloaded there and spilled where it is defined. Only caller-saved registers are used, so nothing
// stays in a register across a call or an edge, and `returns_twice` needs no care.
#pragma once

#include <array>
#include <vector>

#include "codegen/target.h"

namespace dropforge::codegen {

class FastAllocator {
 public:
  void allocate(mir::Function& function, const Target& target);

 private:
  struct State {
    mir::Physical home = mir::kNoRegister;
    bool is_vector = false;
    mir::SlotId slot{};
  };

  /// A store that a block owes to a phi of its successor.
  struct PhiInput {
    mir::Value value;
    mir::Value phi;
    mir::SlotId slot;
    uint32_t next;
  };

  /// A value in a register that the instruction dictates.
  struct Pinned {
    mir::Value value;
    mir::Physical reg;
  };

  State& state(mir::Value value) { return states_[value.virtual_index()]; }
  mir::RegisterSet bank(mir::Value value) { return banks_[state(value).is_vector ? 1 : 0]; }

  void gather_phi_inputs();
  void allocate_block(mir::BlockId block);
  void allocate_plain(mir::Inst inst, mir::Traits traits);
  void allocate_pinned(mir::Inst inst, const mir::Constraints& constraints);
  void allocate_copy(const mir::Inst& inst);
  void store_phi_input(const PhiInput& input);

  mir::Physical take_register(mir::RegisterSet allowed);
  mir::Physical define(mir::Value value, mir::RegisterSet blocked);
  mir::Physical use(mir::Value value, mir::RegisterSet blocked, mir::Physical preferred);
  void use_pinned(Pinned pinned);
  void assign(mir::Value value, mir::Physical reg);
  void evict(mir::Physical reg);
  void evict_all(mir::RegisterSet registers);
  void prepend_copy(mir::Physical to, mir::Value from);
  void prepend_spill(mir::Value value, mir::Physical reg);

  mir::Function* function_ = nullptr;
  const mir::Constraints* constraints_ = nullptr;
  std::array<mir::RegisterSet, 2> banks_{};
  mir::RegisterSet caller_saved_ = 0;
  mir::RegisterSet occupied_ = 0;
  mir::Type widest_;  ///< Of the function's vector registers. Every copy moves that much.
  std::array<mir::Value, mir::kPhysicalLimit> occupants_{};
  std::vector<State> states_;
  SideTable<mir::BlockId, uint32_t> first_phi_input_;
  std::vector<PhiInput> phi_inputs_;
  std::vector<Pinned> pinned_results_;
  std::vector<Pinned> pinned_sources_;
  Buffer<mir::Inst> output_;
};

}  // namespace dropforge::codegen
