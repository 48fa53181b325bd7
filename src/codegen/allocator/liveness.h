// Where each value is live, and which values can share one register.
//
// Each block has an index for its label, where its phis are, then one per instruction. An index i
// has four positions: sources are read at 4i, fixed registers are clobbered at 4i + 1, and results
// are written at 4i + 2. Moves go in the gap just before 4i.
//
// A web is a set of virtual registers, joined by phis, copies and ties, that are never live at
// once. It is the unit that gets registers and a spill slot, and is named by one of its members.
#pragma once

#include <span>
#include <vector>

#include "codegen/flow.h"
#include "codegen/target.h"
#include "support/buckets.h"
#include "support/disjoint_sets.h"

namespace dropforge::codegen {

using Position = uint32_t;
inline constexpr Position kClobberPoint = 1, kResultPoint = 2, kPositionsPerIndex = 4;
inline constexpr uint32_t kNoWeb = UINT32_MAX;

constexpr Position gap_of(uint32_t index) { return index * kPositionsPerIndex; }
constexpr uint32_t index_at(Position position) { return position / kPositionsPerIndex; }

/// Half open.
struct Range {
  Position from;
  Position to;
};

/// An instruction's need for a value, over the least range that meets it.
struct Use : Range {
  uint32_t value;             ///< A virtual register's index; after coalescing, its web.
  uint32_t partner = kNoWeb;  ///< Likewise, for the other side of a move.
  mir::Physical fixed = mir::kNoRegister;
  bool is_result : 1 = false;
  bool needs_register : 1 = false;  ///< If not, the instruction can reach a spill slot.
  bool is_on_edge : 1 = false;      ///< A phi's result or input.
  bool is_copy : 1 = false;         ///< Could read a constant in place of the value.
};

struct Clobber {
  uint32_t index;
  mir::RegisterSet registers;
};

class Liveness {
 public:
  /// False if so many values are live in so many blocks that going on would not take linear time.
  bool analyse(const mir::Function& function, const Flow& flow, const mir::Constraints* constraints,
               mir::RegisterSet caller_saved);

  uint32_t index_count() const { return static_cast<uint32_t>(blocks_at_.size()); }
  mir::BlockId block_at(Position position) const { return blocks_at_[index_at(position)]; }
  Range range_of(mir::BlockId block) const { return block_ranges_[block]; }
  float frequency_at(Position position) const { return flow_->frequencies[block_at(position)]; }
  bool has_call_within(Range range) const {
    return calls_before_[index_at(range.to + 2)] != calls_before_[index_at(range.from + 2)];
  }
  std::span<const Clobber> clobbers() const { return clobbers_; }

  uint32_t value_count() const { return static_cast<uint32_t>(webs_.size()); }
  uint32_t web_of(mir::Value value) const { return webs_[value.virtual_index()].name; }
  /// Both are in order, and empty for a value that names no web.
  std::span<const Range> ranges(uint32_t web) const {
    return std::span(ranges_).subspan(webs_[web].first, webs_[web].count);
  }
  std::span<const Use> uses(uint32_t web) const { return uses_by_value_[web]; }
  /// The leaf that the web always holds, which is cheaper to make again than to spill; or none.
  mir::Value constant(uint32_t web) const { return webs_[web].constant; }

 private:
  struct Web {
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t name = 0;
    mir::Value constant{};
  };

  struct PhiInput {
    uint32_t value;
    uint32_t phi;
  };

  struct Move {
    float frequency;
    uint32_t to;
    uint32_t from;
  };

  // liveness.cpp
  void number_block(mir::BlockId block);
  void add_uses(const mir::Inst& inst, uint32_t index);
  void add_ranges(uint32_t value);
  void add_ranges_across_blocks(std::span<const Use> uses, const Use& definition);

  // coalesce.cpp
  void coalesce();
  void try_to_join(uint32_t left, uint32_t right);
  void group_uses_by_web();

  const mir::Function* function_ = nullptr;
  const Flow* flow_ = nullptr;
  const mir::Constraints* constraints_ = nullptr;
  mir::RegisterSet caller_saved_ = 0;
  int64_t budget_ = 0;

  SideTable<mir::BlockId, Range> block_ranges_;
  std::vector<mir::BlockId> blocks_at_;
  std::vector<uint32_t> calls_before_;
  std::vector<Clobber> clobbers_;
  Buckets<PhiInput> phi_inputs_;
  std::vector<Use> uses_;
  Buckets<Use> uses_by_value_;
  std::vector<Web> webs_;
  std::vector<Range> ranges_;
  std::vector<Move> moves_;
  DisjointSets members_;

  struct BlockState {
    uint32_t value = kNoWeb;  ///< Whose reach is recorded.
    Position reach = 0;
  };
  SideTable<mir::BlockId, BlockState> block_states_;
  std::vector<mir::BlockId> live_blocks_;
};

}  // namespace dropforge::codegen
