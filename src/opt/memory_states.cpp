#include "opt/memory_states.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

constexpr int kMostRecordsTried = 24, kMostStatesVisited = 120, kLongestLine = 24;

}  // namespace

void MemoryStates::start() {
  const ir::Body& body = *function_.body;
  cfg_ = &function_.cfg();
  dominators_ = &function_.dominators();
  states_.clear();
  stores_.clear();
  places_.clear();
  place_index_.clear();
  records_.clear();
  visit_ = 0;
  state_after_.assign(body.inst_limit(), kNone);
  entry_states_.resize(body.block_limit());
  exit_states_.assign(body.block_limit(), kNone);
  const auto add = [&](State state) {
    states_.push_back(state);
    return static_cast<uint32_t>(states_.size() - 1);
  };
  for (const BlockId block : cfg_->order()) {
    const std::span<const BlockId> predecessors = cfg_->predecessors(block);
    uint32_t state = predecessors.empty() ? kNone : exit_states_[predecessors[0]];
    if (state == kNone || std::ranges::any_of(predecessors, [&](BlockId from) {
          return exit_states_[from] != state;
        })) {
      state = add({.join = block});
    }
    entry_states_[block] = state;
    for (const InstId id : body.insts(block)) {
      const Inst& inst = body[id];
      const bool may_write = has_trait(inst.opcode, ir::kEffects) || inst.opcode == Opcode::Load;
      if (may_write && function_.effects(inst).writes())
        state = state_after_[id] = add({.write = id, .before = state});
    }
    exit_states_[block] = state;
  }
}

uint64_t MemoryStates::hash(const Location& location) {
  return hash_mix(uint64_t{location.base.bits()} << 32 | location.size,
                  static_cast<uint64_t>(location.offset) << 8);
}

void MemoryStates::record(const Location& location, Value value, BlockId block) {
  const PlaceId id = place_index_.intern(hash(location), is_place(location), [&] {
    return places_.add({location.base, location.offset, location.size, kNone});
  });
  records_.push_back({value, block, current_, places_[id].newest});
  places_[id].newest = static_cast<uint32_t>(records_.size() - 1);
}

// Many queries pass the same store, so its place is kept for as long as the walk has not replaced
// what that is based on.
bool MemoryStates::may_write(State& state, const Location& location) {
  const Inst& inst = function_[state.write];
  if (!inst.block) return false;
  if (!Function::is_plain_access(inst)) return aliases_.may_write(inst, location);
  if (state.store == kNone) {
    state.store = static_cast<uint32_t>(stores_.size());
    stores_.push_back(aliases_.accessed_by(inst));
  }
  Location& stored = stores_[state.store];
  if (function_.is(stored.base, Opcode::Forward) || function_.is(stored.object, Opcode::Forward))
    stored = aliases_.accessed_by(inst);
  return aliases_.may_overlap(stored, location);
}

bool MemoryStates::is_unchanged(const Location& location, uint32_t from, uint32_t since) {
  ++visit_;
  int budget = kMostStatesVisited;
  for (pending_.assign(1, from); !pending_.empty();) {
    State& state = states_[pending_.back()];
    const bool has_arrived = pending_.back() == since;
    pending_.pop_back();
    if (has_arrived || std::exchange(state.visit, visit_) == visit_) continue;
    if (state.write) {
      if (--budget < 0 || may_write(state, location)) return false;
      pending_.push_back(state.before);
      continue;
    }
    const std::span<const BlockId> predecessors = cfg_->predecessors(state.join);
    budget -= static_cast<int>(predecessors.size());
    if (predecessors.empty() || budget < 0) return false;
    for (const BlockId predecessor : predecessors) pending_.push_back(exit_states_[predecessor]);
  }
  return true;
}

// Only the nearest record that dominates can hold: an older one is behind the same writes.
Value MemoryStates::find(const Location& location, BlockId block, uint32_t state) {
  const PlaceId id = place_index_.find(hash(location), is_place(location));
  uint32_t at = id ? places_[id].newest : kNone;
  for (int tried = 0; at != kNone && tried < kMostRecordsTried; ++tried, at = records_[at].older) {
    const Record& record = records_[at];
    if (!dominators_->dominates(record.block, block)) continue;
    return is_unchanged(location, state, record.state) ? function_.body->resolve(record.value)
                                                       : Value();
  }
  return {};
}

bool MemoryStates::has_other_records(const Location& location) const {
  const PlaceId id = place_index_.find(hash(location), is_place(location));
  return id && records_[places_[id].newest].older != kNone;
}

BlockId MemoryStates::join_before(const Location& location, uint32_t state) {
  for (int step = 0; states_[state].write; ++step, state = states_[state].before) {
    if (step == kLongestLine || may_write(states_[state], location)) return {};
  }
  return states_[state].join;
}

InstId MemoryStates::find_covering_fill(const Location& location) {
  uint32_t at = current_;
  for (int step = 0; step < kLongestLine && states_[at].write; ++step, at = states_[at].before) {
    if (!may_write(states_[at], location)) continue;
    const std::optional<Location> filled = aliases_.block_operand(function_[states_[at].write], 0);
    return filled && filled->covers(location) ? states_[at].write : InstId();
  }
  return {};
}

}  // namespace dropforge::opt
