#include "opt/load_merging.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

constexpr size_t kMostJoins = 6, kMostInputs = 20;

}  // namespace

bool LoadMerger::add_join(BlockId block, const Location& location) {
  if (std::ranges::count(joins_, block, &Join::block) != 0) return true;
  const BlockId home = function_.block_of(location.base);
  if (block == function_.body->entry() || joins_.size() == kMostJoins) return false;
  if (home && (home == block || !function_.dominators().dominates(home, block))) return false;
  joins_.push_back({block});
  return true;
}

// The new load runs a little earlier than the old one, on a way that was sure to reach it.
bool LoadMerger::can_load_earlier(InstId load, const Input& input) const {
  if (joins_[input.join].block != function_[load].block ||
      function_[function_.terminator(input.from)].opcode != Opcode::Br)
    return false;
  // On a way back, it would only have moved from the top of the loop to the bottom.
  if (function_.dominators().dominates(function_[load].block, input.from)) return false;
  int budget = 16;
  for (InstId before = function_[load].previous; before; before = function_[before].previous) {
    if (--budget < 0 || function_.effects(function_[before]).has_others) return false;
  }
  return true;
}

void LoadMerger::merge(InstId load, const Location& location, uint32_t state) {
  if (!memory_.has_other_records(location)) return;
  joins_.clear();
  inputs_.clear();
  const BlockId nearest = memory_.join_before(location, state);
  if (!nearest || !add_join(nearest, location)) return;

  const TypeId type = function_[load].type;
  bool has_missing = false;
  for (size_t join = 0; join < joins_.size(); ++join) {
    for (const BlockId from : function_.cfg().predecessors(joins_[join].block)) {
      if (!inputs_.empty() && inputs_.back().join == join && inputs_.back().from == from) continue;
      Input input{join, from, memory_.find_at_exit(location, from)};
      if (inputs_.size() == kMostInputs || (input.value && function_.type_of(input.value) != type))
        return;
      if (!input.value) {
        const bool may_be_missing = !has_missing && can_load_earlier(load, input);
        const bool enters_loop = may_be_missing && function_.loops().is_header(nearest);
        input.through = enters_loop ? BlockId() : memory_.join_before_exit(location, from);
        if (input.through && !add_join(input.through, location)) input.through = {};
        if (!input.through && !may_be_missing) return;
        has_missing |= !input.through;
      }
      inputs_.push_back(input);
    }
  }

  for (Join& join : joins_) join.phi = function_.insert_phi(join.block, type);
  for (Input& input : inputs_) {
    if (input.through) input.value = std::ranges::find(joins_, input.through, &Join::block)->phi;
    if (!input.value) {
      const InstId end = function_.terminator(input.from);
      const Value address = function_.insert_offset(end, location.base, location.offset);
      input.value = function_.insert(end, Inst(function_[load]), {address});
    }
    function_.add_incoming(joins_[input.join].phi, input.value, input.from);
  }
  function_.body->replace(load, joins_[0].phi);
}

}  // namespace dropforge::opt
