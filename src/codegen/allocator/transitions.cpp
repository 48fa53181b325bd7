// The Rewriter's plan: which webs need a slot, where they change place, and where they are stored.
#include <algorithm>

#include "codegen/allocator/rewriter.h"
#include "codegen/spill_code.h"

namespace dropforge::codegen {

Location Rewriter::location(uint32_t web, Position position) const {
  const WebState& state = webs_[web];
  if (state.only_register != mir::kNoRegister) return Location::in(state.only_register);
  const std::span<const Residence> residences = assignment_->residences(web);
  const auto found = std::ranges::upper_bound(residences, position, {}, &Range::to);
  return found != residences.end() && found->from <= position ? Location::in(found->reg)
                                                              : state.memory;
}

// Calls `visit(BlockId)` for each block at whose label the web is live.
template <typename Visit>
void Rewriter::for_each_live_entry(uint32_t web, Visit visit) const {
  for (const Range range : liveness_->ranges(web)) {
    for (Position at = range.from; at < range.to;) {
      const mir::BlockId block = liveness_->block_at(at);
      if (liveness_->range_of(block).from == at) visit(block);
      at = liveness_->range_of(block).to;
    }
  }
}

// Webs whose lives do not interleave share a slot.
void Rewriter::give_slots() {
  const auto start_of = [&](uint32_t web) { return liveness_->ranges(web).front().from; };
  std::ranges::stable_sort(moving_webs_, {}, start_of);
  for (const uint32_t size : {4U, 8U, 16U, 32U, 64U}) {
    busy_slots_.clear();
    for (const uint32_t web : moving_webs_) {
      if (webs_[web].memory.value || spill_bytes(type_of(web)) != size) continue;
      mir::SlotId slot;
      if (!busy_slots_.empty() && busy_slots_.front().first < start_of(web)) {
        std::ranges::pop_heap(busy_slots_, std::greater());
        slot = busy_slots_.back().second;
        busy_slots_.pop_back();
      } else {
        slot = add_spill_slot(*function_, type_of(web));
      }
      webs_[web].memory = Location::at(slot);
      busy_slots_.emplace_back(liveness_->ranges(web).back().to + kPositionsPerIndex, slot);
      std::ranges::push_heap(busy_slots_, std::greater());
    }
  }
}

float Rewriter::cost_of_edge_stores(uint32_t web) const {
  float cost = 0;
  for_each_live_entry(web, [&](mir::BlockId block) {
    if (location(web, liveness_->range_of(block).from).is_register()) return;
    for (const mir::BlockId from : flow_->graph.predecessors(block)) {
      if (!location(web, liveness_->range_of(from).to - 1).is_register()) continue;
      cost += std::min(flow_->frequencies[from], flow_->frequencies[block]);
    }
  });
  return cost;
}

void Rewriter::plan_transitions(uint32_t web) {
  WebState& state = webs_[web];
  const std::span<const Residence> residences = assignment_->residences(web);
  const std::span<const Use> uses = liveness_->uses(web);
  const auto is_label = [&](Position position) {
    return index_at(position) == liveness_->index_count() ||
           liveness_->range_of(liveness_->block_at(position)).from == position;
  };
  const auto is_defined_in = [&](Range range) {
    auto use = std::ranges::lower_bound(uses, range.from, {}, &Use::from);
    while (use != uses.end() && use->from < range.to && !use->is_result) ++use;
    return use != uses.end() && use->from < range.to;
  };

  const size_t first = transitions_.size();
  float cost_of_leaving = state.memory.is_memory ? cost_of_edge_stores(web) : 0;
  const Range* live = liveness_->ranges(web).data();
  bool is_clean = false;  // The slot is known to hold what the register does.
  for (size_t at = 0; at < residences.size(); ++at) {
    const Residence& here = residences[at];
    const Location reg = Location::in(here.reg);
    const bool follows_another = at > 0 && residences[at - 1].to == here.from;
    const bool starts_at_gap = here.from % kPositionsPerIndex == 0 && !is_label(here.from);
    if (starts_at_gap) {
      transitions_.push_back({index_at(here.from), web, reg,
                              follows_another ? Location::in(residences[at - 1].reg) : state.memory,
                              false});
    }
    is_clean = starts_at_gap && (is_clean || !follows_another) &&
               liveness_->block_at(here.from) == liveness_->block_at(here.to - 1) &&
               !is_defined_in(here);

    while (live->to < here.to) ++live;
    const bool has_next = at + 1 < residences.size() && residences[at + 1].from == here.to;
    if (is_clean || has_next || live->to == here.to || is_label(here.to) || !state.memory.is_memory)
      continue;
    transitions_.push_back(
        {index_at(here.to), web, state.memory, reg, here.to % kPositionsPerIndex != 0});
    cost_of_leaving += liveness_->frequency_at(here.to);
  }

  // A phi whose inputs are in the web defines nothing; one of the others is counted at its input.
  float cost_of_defining = 0;
  for (const Use& use : uses) {
    if (use.is_result && !use.is_on_edge && location(web, use.from).is_register())
      cost_of_defining += liveness_->frequency_at(use.from);
  }
  state.stores_at_definitions = state.memory.is_memory && cost_of_leaving > 0 &&
                                cost_of_defining + state.cost_of_phis <= cost_of_leaving;
  if (state.stores_at_definitions) {
    const auto stores =
        std::ranges::remove_if(std::span(transitions_).subspan(first),
                               [](const Transition& step) { return step.to.is_memory; });
    transitions_.resize(transitions_.size() - stores.size());
  }
}

void Rewriter::plan_webs() {
  webs_.assign(liveness_->value_count(), {});
  moving_webs_.clear();
  transitions_.clear();
  for (uint32_t web = 0; web < liveness_->value_count(); ++web) {
    const std::span<const Range> ranges = liveness_->ranges(web);
    if (ranges.empty()) continue;
    const std::span<const Residence> residences = assignment_->residences(web);
    const bool stays =
        std::ranges::equal(ranges, residences, [&](Range range, const Residence& residence) {
          return range.from == residence.from && range.to == residence.to &&
                 residence.reg == residences[0].reg;
        });
    if (stays) {
      webs_[web].only_register = residences[0].reg;
    } else {
      webs_[web].memory = {liveness_->constant(web)};
      moving_webs_.push_back(web);
    }
  }
  give_slots();

  phi_inputs_.build(function_->blocks.size(), [&](auto add) {
    for (const mir::BlockId block : function_->blocks.ids()) {
      for (const mir::Inst& phi : function_->insts(block)) {
        if (phi.opcode != mir::G_PHI) break;
        for (const mir::ListEntry& input : function_->list(phi))
          add(input.block.index, EdgeInput{block, liveness_->web_of(phi.result()), input.value});
      }
    }
  });
  for (const mir::BlockId from : function_->layout) {
    for (const EdgeInput& input : phi_inputs_[from.index]) {
      if (!input.value || (input.value.is_virtual() && liveness_->web_of(input.value) == input.web))
        continue;
      if (!location(input.web, liveness_->range_of(input.to).from).is_register()) continue;
      webs_[input.web].cost_of_phis +=
          std::min(flow_->frequencies[from], flow_->frequencies[input.to]);
    }
  }

  for (const uint32_t web : moving_webs_) plan_transitions(web);
  std::ranges::stable_sort(transitions_, {}, [](const Transition& step) {
    return step.index * 2 + (step.is_late ? 1 : 0);
  });
  next_transition_ = 0;
  moving_at_entry_.build(function_->blocks.size(), [&](auto add) {
    for (const uint32_t web : moving_webs_)
      for_each_live_entry(web, [&](mir::BlockId block) { add(block.index, web); });
  });
}

}  // namespace dropforge::codegen
