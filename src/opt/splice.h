// Puts copies of callees' bodies in place of calls and invokes. It does not judge whether it may.
//
// At an invoke, whatever could unwind out of the callee must reach the invoke's landing pad: calls
// become invokes, the callee's pads take on the outer clauses, and `resume` becomes a jump.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

class Splicer {
 public:
  explicit Splicer(Function& function) : function_(function) {}

  /// The calls are in the order of the layout. Valid IR stays valid, and canonical IR canonical
  /// but for the blocks that can no longer be reached.
  void replace(std::span<const InstId> calls);

 private:
  void gather_slots();
  void split_pad(BlockId pad);
  void follow_terminators(size_t block_limit);

  Value pass_argument(InstId call, ir::GlobalId callee, uint32_t index);
  void copy_body(const ir::Body& source, InstId call, BlockId before);
  void replace_call(InstId call);

  BlockId split_after(InstId inst);
  void take_pad_inputs(BlockId pad, BlockId from);
  void unwind_to(BlockId pad);
  void make_invoke(InstId call, BlockId pad);

  Function& function_;
  SideTable<InstId, Value> values_;
  SideTable<BlockId, BlockId> blocks_;
  SideTable<BlockId, BlockId> last_parts_;  ///< Where the terminator of a split block went.
  SideTable<BlockId, BlockId> pad_bodies_;  ///< What follows a pad's `landingpad`.
  std::vector<InstId> copies_;
  std::vector<Value> pad_inputs_;  ///< What its phis take from the invoke at hand.
  std::vector<Value> operands_;
};

/// A body that calls it cannot move into another function.
bool is_tied_to_its_frame(const Function& function, const Inst& inst);

/// As soon as `callee` is chosen, so that no later choice can need another.
void adopt_personality(Function& caller, ir::GlobalId callee);

}  // namespace dropforge::opt
