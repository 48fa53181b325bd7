// Splits a bundle that no one register can hold.
//
// First by region: for each register, find the junctions at which holding the value in it pays,
// given where that register is taken, and give the best register that region. This keeps a value in
// a register through a hot loop but not around it, or everywhere but at a cold call. What is left
// is split into blocks, then between uses, down to single uses.
#include <algorithm>

#include "codegen/allocator/assignment.h"

namespace dropforge::codegen {

using mir::Physical;
using mir::RegisterSet;

namespace {

constexpr uint8_t kMostGenerations = 3;
constexpr float kForbidden = -1e20F;

void append_range(std::vector<Range>& ranges, Range range) {
  if (!ranges.empty() && ranges.back().to == range.from) {
    ranges.back().to = range.to;
  } else {
    ranges.push_back(range);
  }
}

}  // namespace

// Side 2b is the entry of block b, and 2b + 1 its exit.
void Assignment::find_junctions() {
  has_junctions_ = true;
  junctions_.reset(function_->blocks.size() * 2);
  for (const mir::BlockId block : function_->layout) {
    for (const mir::BlockId next : flow_->graph.successors(block))
      junctions_.join(block.index * 2 + 1, next.index * 2);
  }
  local_numbers_.assign(function_->blocks.size() * 2, kNone);
  numbered_.clear();
}

uint32_t Assignment::local_junction(uint32_t side) {
  const uint32_t junction = junctions_.find(side);
  if (local_numbers_[junction] == kNone) {
    local_numbers_[junction] = static_cast<uint32_t>(numbered_.size());
    numbered_.push_back(junction);
  }
  return local_numbers_[junction];
}

void Assignment::find_parts(const Bundle& bundle) {
  if (!has_junctions_) find_junctions();
  for (const uint32_t junction : numbered_) local_numbers_[junction] = kNone;
  numbered_.clear();
  parts_.clear();
  const Use* const* use = uses(bundle).data();
  const Use* const* const end = use + bundle.use_count;
  for (Range rest : segments(bundle)) {
    while (rest.from < rest.to) {
      const mir::BlockId block = liveness_->block_at(rest.from);
      const Range whole = liveness_->range_of(block);
      Part part{{rest.from, std::min(rest.to, whole.to)}, {}, flow_->frequencies[block]};
      if (part.from == whole.from) part.entry = local_junction(block.index * 2);
      if (part.to == whole.to) part.exit = local_junction(block.index * 2 + 1);
      for (; use != end && (*use)->from < part.to; ++use) {
        if (!(*use)->is_on_edge)
          part.uses = {part.uses.empty() ? *use : part.uses.data(), *use + 1};
      }
      parts_.push_back(part);
      rest.from = part.to;
    }
  }
  budget_ -= static_cast<int64_t>(parts_.size());
}

void Assignment::find_clear_registers(RegisterSet candidates) {
  for (Part& part : parts_) {
    part.clear = taken_.clear_over(part, candidates);
    const auto clear_over = [&](Range range, RegisterSet among) {
      return part.clear | taken_.clear_over(range, among & ~part.clear);
    };
    if (part.entry != kNone) {
      part.may_enter =
          clear_over({part.from, std::min(part.from + kPositionsPerIndex, part.to)}, candidates);
      if (!part.uses.empty())
        part.clear_to_first_use = clear_over({part.from, part.uses.front().to}, part.may_enter);
    }
    if (part.exit != kNone) {
      part.may_exit =
          clear_over({std::max(part.to - kPositionsPerIndex, part.from), part.to}, candidates);
      if (!part.uses.empty())
        part.clear_from_last_use = clear_over({part.uses.back().from, part.to}, part.may_exit);
    }
  }
}

// Leaves the choice for each junction in `is_in_register`, and returns the loads and stores that it
// saves. The exact answer is a minimum cut; this merges junctions along the heaviest links, unless
// both ends would rather pay for the link than give way.
float Assignment::weigh_register(Physical reg) {
  biases_.assign(numbered_.size(), 0);
  const RegisterSet bit = mir::register_bit(reg);
  for (const Part& part : parts_) {
    if ((part.clear & bit) != 0 && part.uses.empty()) continue;
    const auto bias = [&](RegisterSet possible, RegisterSet useful) {
      return (possible & bit) == 0 ? kForbidden
             : (useful & bit) != 0 ? part.frequency
                                   : -part.frequency;
    };
    if (part.entry != kNone) biases_[part.entry] += bias(part.may_enter, part.clear_to_first_use);
    if (part.exit != kNone) biases_[part.exit] += bias(part.may_exit, part.clear_from_last_use);
  }

  clusters_.reset(numbered_.size());
  for (const Part* part : through_parts_) {
    if ((part->clear & bit) == 0) continue;
    const uint32_t one = clusters_.find(part->entry);
    const uint32_t other = clusters_.find(part->exit);
    if (one == other) continue;
    const auto [low, high] = std::minmax(biases_[one], biases_[other]);
    if (low < -part->frequency && high > part->frequency) {
      biases_[biases_[one] > 0 ? one : other] -= part->frequency;
      continue;
    }
    biases_[one] += std::exchange(biases_[other], 0);
    clusters_.join(one, other);
  }
  float saved = 0;
  for (const float bias : biases_) saved += std::max(bias, 0.0F);
  return saved;
}

void Assignment::cut_out_region(const Bundle& bundle, Physical reg) {
  inside_.clear();
  outside_.clear();
  bool leaves_uses = false;
  for (const Part& part : parts_) {
    const bool enters = is_in_register(part.entry);
    const bool exits = is_in_register(part.exit);
    const bool is_clear = (part.clear & mir::register_bit(reg)) != 0;
    if (enters && exits && is_clear) {
      append_range(inside_, part);
      continue;
    }
    // The uses that can be reached from each end go with it. Without any, just the label or the
    // terminator holds the value for the edges.
    const Range label{part.from, std::min(part.from + kPositionsPerIndex, part.to)};
    const Range terminator{std::max(part.to - kPositionsPerIndex, part.from), part.to};
    std::span<const Use> rest = part.uses;
    if (enters) {
      const Position first_conflict = taken_.first_in(reg, part);
      Range head = label;
      for (; !rest.empty() && rest.front().to <= first_conflict; rest = rest.subspan(1))
        head.to = rest.front().to;
      append_range(inside_, head);
    }
    Range tail = terminator;
    if (exits) {
      const Position last_conflict = is_clear ? 0 : taken_.last_before(reg, part.to);
      for (; !rest.empty() && (is_clear || rest.back().from > last_conflict);
           rest = rest.first(rest.size() - 1)) {
        tail.from = rest.back().from;
      }
      append_range(inside_, tail);
    }

    const bool keeps_entry = part.entry != kNone && !enters;
    const bool keeps_exit = part.exit != kNone && !exits;
    leaves_uses |= !rest.empty();
    if (rest.empty() && !keeps_entry && !keeps_exit) continue;
    if (rest.empty() && keeps_entry != keeps_exit) {
      // A terminator's own use may have gone with the entry.
      if (keeps_entry || !enters || inside_.back().to <= terminator.from)
        append_range(outside_, keeps_entry ? label : terminator);
    } else {
      append_range(outside_, {keeps_entry ? part.from : rest.front().from,
                              keeps_exit ? part.to : rest.back().to});
    }
  }
  const auto generation = static_cast<uint8_t>(bundle.generation + 1);
  occupy(add_bundle(bundle.web, inside_, generation), reg);
  if (!leaves_uses) return;
  const uint32_t remainder = add_bundle(bundle.web, outside_, generation);
  bundles_[remainder].has_waited = true;
  enqueue(remainder);
}

// `find_parts` has run. Succeeds if the best register saves more than `least`.
bool Assignment::split_into_regions(const Bundle& bundle, RegisterSet candidates, float least) {
  if (numbered_.empty() || bundle.generation >= kMostGenerations || budget_ < 0) return false;
  find_clear_registers(candidates);
  through_parts_.clear();
  // Only a register that reaches some use from an edge can save anything.
  candidates = 0;
  std::array<float, mir::kPhysicalLimit> at_best{};
  for (const Part& part : parts_) {
    for (RegisterSet rest : {part.clear_to_first_use, part.clear_from_last_use}) {
      for (candidates |= rest; rest != 0; rest &= rest - 1)
        at_best[std::countr_zero(rest)] += part.frequency;
    }
    if (part.entry != kNone && part.exit != kNone && part.uses.empty() && part.clear != 0)
      through_parts_.push_back(&part);
  }
  std::ranges::stable_sort(through_parts_, std::greater(), &Part::frequency);

  Physical best = mir::kNoRegister;
  float most_saved = least;
  // The most promising go first, so that the others need no weighing.
  Physical weighed = mir::kNoRegister;
  while (candidates != 0) {
    Physical reg = lowest(candidates);
    for (RegisterSet rest = candidates; rest != 0; rest &= rest - 1) {
      const Physical other = lowest(rest);
      if (at_best[other] > at_best[reg]) reg = other;
    }
    candidates &= ~mir::register_bit(reg);
    const float bonus = hint_bonus(bundle, reg);
    if (at_best[reg] + bonus <= most_saved) continue;
    weighed = reg;
    const bool must_be_saved = (untouched_callee_saved() & mir::register_bit(reg)) != 0;
    budget_ -= static_cast<int64_t>(parts_.size());
    float saved = weigh_register(reg) - (must_be_saved ? 2.0F : 0.0F);
    if (saved > 0) saved += bonus;
    if (saved <= most_saved) continue;
    best = reg;
    most_saved = saved;
  }
  if (best == mir::kNoRegister) return false;
  if (weighed != best) weigh_register(best);
  cut_out_region(bundle, best);
  return true;
}

// A move is cheaper than a load.
float Assignment::hint_bonus(const Bundle& bundle, Physical reg) const {
  float bonus = 0;
  for (const Use* use : uses(bundle))
    bonus += use->fixed == reg ? liveness_->frequency_at(use->from) / 8 : 0;
  return bonus;
}

bool Assignment::split_around_rare_calls(uint32_t id) {
  const Bundle bundle = bundles_[id];
  find_parts(bundle);
  // What a register without conflicts saves, and what the calls would take back.
  float at_best = 0;
  float calls = 0;
  for (const Part& part : parts_) {
    if (!part.uses.empty())
      at_best += part.frequency *
                 ((part.entry != kNone ? 1.0F : 0.0F) + (part.exit != kNone ? 1.0F : 0.0F));
    if (liveness_->has_call_within(part)) calls += part.frequency;
  }
  constexpr float kRare = 0.25F;
  return calls > 0 && calls < kRare &&
         split_into_regions(bundle, bank_of(bundle) & registers_.caller_saved,
                            std::max(at_best - 1, 0.0F));
}

void Assignment::add_local_bundle(const Bundle& bundle, std::span<const Use> uses) {
  if (uses.empty() || (uses.size() == 1 && !uses[0].needs_register)) return;
  const Range range{uses.front().from, uses.back().to};
  enqueue(add_bundle(bundle.web, {&range, 1}, kMostGenerations));
}

// At every call if there is one, and otherwise at the widest gap.
void Assignment::split_between_uses(const Bundle& bundle, std::span<const Use> uses) {
  const auto gap_after = [&](size_t index) { return Range{uses[index].to, uses[index + 1].from}; };
  size_t start = 0;
  for (size_t index = 0; index + 1 < uses.size(); ++index) {
    if (!liveness_->has_call_within(gap_after(index))) continue;
    add_local_bundle(bundle, uses.subspan(start, index + 1 - start));
    start = index + 1;
  }
  if (start == 0 && uses.size() > 1) {
    // Staying near the middle of a long list keeps the number of rounds logarithmic.
    const size_t margin = uses.size() > 16 ? uses.size() / 4 : 0;
    const auto width = [&](size_t index) { return gap_after(index).to - gap_after(index).from; };
    size_t widest = (uses.size() - 1) / 2;
    for (size_t index = margin; index + 1 + margin < uses.size(); ++index) {
      if (width(index) > width(widest)) widest = index;
    }
    start = widest + 1;
    add_local_bundle(bundle, uses.first(start));
  }
  add_local_bundle(bundle, uses.subspan(start));
}

void Assignment::split(uint32_t id) {
  const Bundle bundle = bundles_[id];
  find_parts(bundle);
  if (split_into_regions(bundle, bank_of(bundle), 0)) return;
  for (const Part& part : parts_) {
    if (part.uses.empty()) continue;
    const bool is_all_there_is =
        parts_.size() == 1 && part.from == part.uses.front().from && part.to == part.uses.back().to;
    if (is_all_there_is) {
      split_between_uses(bundle, part.uses);
    } else {
      add_local_bundle(bundle, part.uses);
    }
  }
}

}  // namespace dropforge::codegen
