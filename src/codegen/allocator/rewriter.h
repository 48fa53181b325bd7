// Puts an assignment into effect: physical registers in place of virtual ones, and the moves,
// reloads and spills that carry each web from one residence to the next.
#pragma once

#include "codegen/allocator/assignment.h"
#include "codegen/allocator/parallel_moves.h"

namespace dropforge::codegen {

class Rewriter {
 public:
  /// Blocks for edges are added to the end of the layout.
  void rewrite(mir::Function& function, const Flow& flow, const Liveness& liveness,
               const Assignment& assignment, const mir::Constraints* constraints,
               const RegisterFile& registers);

 private:
  struct WebState {
    Location memory{};                               ///< Where it is when in no register.
    mir::Physical only_register = mir::kNoRegister;  ///< If it never leaves one.
    /// Each definition writes the slot, so leaving a register is free. If not, leaving one stores.
    bool stores_at_definitions = false;
    float cost_of_phis = 0;  ///< Of storing what other values give its phis.
    mir::BlockId has_phi_in{};
  };

  /// A change of place before an instruction. Stores of what it reads come after the other kind.
  struct Transition {
    uint32_t index;
    uint32_t web;
    Location to;
    Location from;
    bool is_late;
  };

  struct EdgeInput {
    mir::BlockId to;
    uint32_t web;
    mir::Value value;
  };

  mir::Type type_of(uint32_t web) const { return function_->registers[web].type; }
  Location location(uint32_t web, Position position) const;
  Location location(mir::Value value, Position position) const {
    return value.is_virtual() ? location(liveness_->web_of(value), position) : Location{value};
  }

  // transitions.cpp
  void plan_webs();
  void give_slots();
  void plan_transitions(uint32_t web);
  float cost_of_edge_stores(uint32_t web) const;
  template <typename Visit>
  void for_each_live_entry(uint32_t web, Visit visit) const;

  // rewriter.cpp
  void rewrite_block(mir::BlockId block);
  void rewrite_inst(mir::Inst inst, uint32_t index);
  void define(mir::Value result, Location from, Position position);
  void gather_edge_moves(mir::BlockId from, mir::BlockId to);
  void flush_moves(Range span);
  void split_edges(mir::BlockId from);
  bool has_one_predecessor(mir::BlockId block) const;

  mir::Function* function_ = nullptr;
  const Flow* flow_ = nullptr;
  const Liveness* liveness_ = nullptr;
  const Assignment* assignment_ = nullptr;
  const mir::Constraints* constraints_ = nullptr;
  RegisterFile registers_;

  std::vector<WebState> webs_;
  std::vector<uint32_t> moving_webs_;
  std::vector<Transition> transitions_;
  size_t next_transition_ = 0;
  Buckets<uint32_t> moving_at_entry_;  ///< By block.
  Buckets<EdgeInput> phi_inputs_;      ///< By predecessor, then by successor.
  SideTable<mir::BlockId, mir::Block> new_blocks_;
  SideTable<mir::BlockId, std::pair<mir::BlockId, mir::BlockId>>
      redirections_;  ///< By target: from, through.
  std::vector<std::pair<Position, mir::SlotId>> busy_slots_;
  ParallelMoves moves_;
  Buffer<mir::Inst> output_;
};

}  // namespace dropforge::codegen
