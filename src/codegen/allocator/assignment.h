// Decides where each web is in a register, and in which. Everywhere else it is in its spill slot.
//
// Bundles, at first whole webs, take free registers from the longest to the shortest. One that
// finds none evicts bundles that are used less densely, or waits until the rest are placed and is
// then split (split.cpp). The least bundle covers one use, and can evict anything larger.
#pragma once

#include <vector>

#include "codegen/allocator/occupancy.h"

namespace dropforge::codegen {

/// A stretch over which a web is in one register. It starts at a gap, or where the web is defined.
struct Residence : Range {
  mir::Physical reg;
};

class Assignment {
 public:
  void assign(const mir::Function& function, const Flow& flow, const Liveness& liveness,
              const RegisterFile& registers);

  /// In order.
  std::span<const Residence> residences(uint32_t web) const { return residences_[web]; }
  mir::RegisterSet used_registers() const { return used_; }
  mir::RegisterSet free_over(Range range, mir::RegisterSet among) const {
    return taken_.clear_over(range, among);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Segment : Range {
    uint32_t bundle;
    uint32_t next_at_index = kNone;  ///< Among the segments that start at one index.
  };

  struct Bundle {
    uint32_t web;
    uint32_t first_segment;
    uint32_t segment_count;
    uint32_t first_use;
    uint32_t use_count;
    float spill_cost = 0;
    float density = 0;
    uint32_t size = 0;
    mir::Physical reg = mir::kNoRegister;
    uint8_t generation = 0;  ///< How many splits into regions led to it.
    uint8_t evictions = 0;
    bool has_waited = false;
  };

  /// What a bundle covers, without a break, of one block.
  struct Part : Range {
    std::span<const Use> uses;  ///< Without those on edges.
    float frequency;
    uint32_t entry = kNone;  ///< The junctions that it touches.
    uint32_t exit = kNone;
    /// The registers that are free over all of it, and from each end to the nearest use.
    mir::RegisterSet clear = 0;
    mir::RegisterSet clear_to_first_use = 0;
    mir::RegisterSet clear_from_last_use = 0;
    /// And those that are free at its label and its terminator.
    mir::RegisterSet may_enter = 0;
    mir::RegisterSet may_exit = 0;
  };

  std::span<const Segment> segments(const Bundle& bundle) const {
    return std::span(segments_).subspan(bundle.first_segment, bundle.segment_count);
  }
  std::span<const Use* const> uses(const Bundle& bundle) const {
    return std::span(uses_).subspan(bundle.first_use, bundle.use_count);
  }
  mir::RegisterSet bank_of(const Bundle& bundle) const {
    return registers_.bank_of(function_->registers[bundle.web].type);
  }
  mir::RegisterSet untouched_callee_saved() const { return ~registers_.caller_saved & ~used_; }

  // assignment.cpp
  uint32_t add_bundle(uint32_t web, std::span<const Range> ranges, uint8_t generation);
  void enqueue(uint32_t id);
  void place(uint32_t id);
  mir::RegisterSet clear_in(const PositionSets& sets, const Bundle& bundle,
                            mir::RegisterSet among) const;
  mir::Physical choose(const Bundle& bundle, mir::RegisterSet free) const;
  template <typename Visit>
  bool for_each_conflict(const Bundle& bundle, mir::Physical reg, Visit visit) const;
  bool try_evicting(uint32_t id);
  void occupy(uint32_t id, mir::Physical reg);
  void vacate(uint32_t id);
  void gather_residences();

  // split.cpp
  void find_junctions();
  void split(uint32_t id);
  void find_parts(const Bundle& bundle);
  uint32_t local_junction(uint32_t side);
  bool split_into_regions(const Bundle& bundle, mir::RegisterSet candidates, float least);
  bool split_around_rare_calls(uint32_t id);
  float hint_bonus(const Bundle& bundle, mir::Physical reg) const;
  void find_clear_registers(mir::RegisterSet candidates);
  float weigh_register(mir::Physical reg);
  bool is_in_register(uint32_t junction) {
    return junction != kNone && biases_[clusters_.find(junction)] > 0;
  }
  void cut_out_region(const Bundle& bundle, mir::Physical reg);
  void split_between_uses(const Bundle& bundle, std::span<const Use> uses);
  void add_local_bundle(const Bundle& bundle, std::span<const Use> uses);

  const mir::Function* function_ = nullptr;
  const Flow* flow_ = nullptr;
  const Liveness* liveness_ = nullptr;
  RegisterFile registers_;
  mir::RegisterSet used_ = 0;
  int64_t budget_ = 0;

  PositionSets taken_;
  PositionSets clobbered_;
  PositionSets starts_;
  std::vector<uint32_t> first_at_index_;
  std::vector<Bundle> bundles_;
  std::vector<Segment> segments_;
  std::vector<const Use*> uses_;
  std::vector<uint64_t> queue_;
  std::vector<mir::Physical> latest_register_;  ///< By web.
  std::vector<uint32_t> victims_;
  Buckets<Residence> residences_;

  // A junction is a set of block exits and entries that edges connect. A web is either in a
  // register or in memory at all of them, so splitting needs no code on an edge.
  bool has_junctions_ = false;
  DisjointSets junctions_;
  std::vector<uint32_t> local_numbers_;
  std::vector<uint32_t> numbered_;
  std::vector<Part> parts_;
  std::vector<const Part*> through_parts_;
  std::vector<float> biases_;
  DisjointSets clusters_;
  std::vector<Range> inside_;
  std::vector<Range> outside_;
};

}  // namespace dropforge::codegen
