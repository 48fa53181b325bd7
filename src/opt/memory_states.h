// Finds the value that a load would read, from an earlier load or store of the same place.
//
// Each instruction that may write starts a new state of memory, and states meet where blocks do. An
// earlier access still holds if no write on any path back to its state can touch the place.
#pragma once

#include "opt/alias.h"

namespace dropforge::opt {

class MemoryStates {
 public:
  MemoryStates(Function& function, Aliases& aliases) : function_(function), aliases_(aliases) {}

  /// Before a walk in reverse postorder, which may remove instructions and edges.
  void start();
  void enter(BlockId block) { current_ = entry_states_[block]; }
  /// Steps over an instruction that was there at the start, even if the walk has removed it since.
  void pass(InstId id) {
    if (id.index < state_after_.size() && state_after_[id] != kNone) current_ = state_after_[id];
  }

  /// Notes that the place holds `value` from here on.
  void record(const Location& location, Value value, BlockId block);
  /// What the place is known to hold here, perhaps as another type of its size; or none.
  Value find(const Location& location, BlockId block) { return find(location, block, current_); }
  uint32_t current() const { return current_; }

  // These are for after the walk.
  bool has_other_records(const Location& location) const;
  Value find_at_exit(const Location& location, BlockId block) {
    return find(location, block, exit_states_[block]);
  }
  /// The block where states last met, if nothing since can have written the place; or none.
  BlockId join_before(const Location& location, uint32_t state);
  BlockId join_before_exit(const Location& location, BlockId block) {
    return join_before(location, exit_states_[block]);
  }

  /// The latest block operation that wrote all of the place, if nothing else can have since.
  InstId find_covering_fill(const Location& location);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct State {
    InstId write;  ///< None where the predecessors of `join` meet.
    BlockId join;
    uint32_t before = kNone;
    uint32_t visit = 0;
    uint32_t store = kNone;  ///< In `stores_`, once a query has met it.
  };

  struct Record {
    Value value;
    BlockId block;
    uint32_t state;
    uint32_t older;
  };

  struct Place {
    Value base;
    int64_t offset;
    uint64_t size;
    uint32_t newest;
  };
  using PlaceId = Id<Place>;

  static uint64_t hash(const Location& location);
  auto is_place(const Location& location) const {
    return [this, &location](PlaceId id) {
      const Place& place = places_[id];
      return place.base == location.base && place.offset == location.offset &&
             place.size == location.size;
    };
  }
  Value find(const Location& location, BlockId block, uint32_t state);
  bool may_write(State& state, const Location& location);
  bool is_unchanged(const Location& location, uint32_t from, uint32_t since);

  Function& function_;
  Aliases& aliases_;
  const ir::Cfg* cfg_ = nullptr;
  const DominatorTree<BlockId>* dominators_ = nullptr;
  std::vector<State> states_;
  std::vector<Location> stores_;
  SideTable<InstId, uint32_t> state_after_;
  SideTable<BlockId, uint32_t> entry_states_;
  SideTable<BlockId, uint32_t> exit_states_;
  uint32_t current_ = 0;
  uint32_t visit_ = 0;
  std::vector<uint32_t> pending_;
  SideTable<PlaceId, Place> places_;
  HashIndex<PlaceId> place_index_;
  std::vector<Record> records_;
};

}  // namespace dropforge::opt
