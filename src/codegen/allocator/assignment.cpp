#include "codegen/allocator/assignment.h"

#include <algorithm>

#include "support/error.h"

namespace dropforge::codegen {

using mir::kNoRegister;
using mir::Physical;
using mir::register_bit;
using mir::RegisterSet;

namespace {

// Densities beyond any real one. Spilling a tiny bundle frees next to nothing.
constexpr float kIndivisible = 1e30F, kTiny = 1e25F;
constexpr Position kTinySize = 2 * kPositionsPerIndex;
// Keeps short bundles from looking dense by accident.
constexpr float kSizeBias = 25 * kPositionsPerIndex;
constexpr uint8_t kMostEvictions = 8;
constexpr size_t kMostVictims = 12;
constexpr int64_t kBudgetPerIndex = 400, kLeastBudget = 1'000'000;

}  // namespace

uint32_t Assignment::add_bundle(uint32_t web, std::span<const Range> ranges, uint8_t generation) {
  const auto id = static_cast<uint32_t>(bundles_.size());
  Bundle bundle{web, static_cast<uint32_t>(segments_.size()), static_cast<uint32_t>(ranges.size()),
                static_cast<uint32_t>(uses_.size()), 0};
  bundle.generation = generation;

  const std::span<const Use> all = liveness_->uses(web);
  auto use = std::ranges::lower_bound(all, ranges[0].from, {}, &Use::from);
  bool needs_register = false;
  for (const Range range : ranges) {
    uint32_t& first = first_at_index_[index_at(range.from)];
    segments_.push_back({range, id, std::exchange(first, static_cast<uint32_t>(segments_.size()))});
    bundle.size += range.to - range.from;
    for (; use != all.end() && use->from < range.to; ++use) {
      if (use->from < range.from) continue;
      uses_.push_back(&*use);
      needs_register |= use->needs_register;
      if (use->is_on_edge && use->is_result) continue;
      bundle.spill_cost += liveness_->frequency_at(use->from) *
                           (use->needs_register || use->is_result ? 1.0F : 0.7F);
    }
  }
  bundle.use_count = static_cast<uint32_t>(uses_.size()) - bundle.first_use;
  if (liveness_->constant(web)) bundle.spill_cost *= 0.3F;
  bundle.density = bundle.spill_cost / (static_cast<float>(bundle.size) + kSizeBias);
  if (needs_register && ranges.size() == 1 && bundle.size <= kTinySize) {
    const bool is_least =
        bundle.use_count == 1 && bundle.size == uses_.back()->to - uses_.back()->from;
    bundle.density = is_least ? kIndivisible : kTiny;
  }
  bundles_.push_back(bundle);
  return id;
}

// Bundles within a block go in program order, which colours them without waste.
void Assignment::enqueue(uint32_t id) {
  constexpr uint64_t kClass = uint64_t{1} << 30;
  const Bundle& bundle = bundles_[id];
  const Position start = segments(bundle).front().from;
  const bool is_local =
      liveness_->block_at(start) == liveness_->block_at(segments(bundle).back().to - 1) &&
      !liveness_->has_call_within({start, segments(bundle).back().to});
  const uint64_t size = std::min<uint64_t>(bundle.size, kClass - 1);
  const uint64_t priority = bundle.has_waited ? std::bit_cast<uint32_t>(bundle.spill_cost) >> 1
                            : is_local ? 2 * kClass - 1 - std::min<uint64_t>(start, kClass - 1)
                                       : 2 * kClass + size;
  queue_.push_back(priority << 32 | id);
  std::ranges::push_heap(queue_);
}

RegisterSet Assignment::clear_in(const PositionSets& sets, const Bundle& bundle,
                                 RegisterSet among) const {
  for (const Segment& segment : segments(bundle)) {
    among = sets.clear_over(segment, among);
    if (among == 0) break;
  }
  return among;
}

// The register that saves the most moves; failing that, one that need not be saved.
Physical Assignment::choose(const Bundle& bundle, RegisterSet free) const {
  std::array<float, mir::kPhysicalLimit> savings;
  RegisterSet hinted = 0;
  const auto hint = [&](Physical reg, float saving) {
    if (reg == kNoRegister || (free & register_bit(reg)) == 0) return;
    savings[reg] = saving + ((hinted & register_bit(reg)) != 0 ? savings[reg] : 0);
    hinted |= register_bit(reg);
  };
  hint(latest_register_[bundle.web], 0);
  for (const Use* use : uses(bundle)) {
    const bool has_partner = use->partner != kNoWeb && use->partner != bundle.web;
    hint(has_partner ? latest_register_[use->partner] : use->fixed,
         liveness_->frequency_at(use->from));
  }
  if (const RegisterSet cheap = free & ~untouched_callee_saved(); cheap != 0) {
    hinted &= cheap;
    free = (cheap & registers_.caller_saved) != 0 ? cheap & registers_.caller_saved : cheap;
  }
  if (hinted == 0) return lowest(free);
  Physical best = lowest(hinted);
  for (RegisterSet rest = hinted; rest != 0; rest &= rest - 1) {
    if (savings[lowest(rest)] > savings[best]) best = lowest(rest);
  }
  return best;
}

void Assignment::occupy(uint32_t id, Physical reg) {
  Bundle& bundle = bundles_[id];
  bundle.reg = reg;
  latest_register_[bundle.web] = reg;
  used_ |= register_bit(reg);
  for (const Segment& segment : segments(bundle)) {
    taken_.add(reg, segment);
    starts_.add(reg, {segment.from, segment.from + 1});
  }
}

void Assignment::vacate(uint32_t id) {
  Bundle& bundle = bundles_[id];
  for (const Segment& segment : segments(bundle)) {
    taken_.remove(bundle.reg, segment);
    starts_.remove(bundle.reg, {segment.from, segment.from + 1});
  }
  bundle.reg = kNoRegister;
}

// Calls `visit(bundle)` for each segment in the way, until it returns false. The register is not
// clobbered within the bundle.
template <typename Visit>
bool Assignment::for_each_conflict(const Bundle& bundle, Physical reg, Visit visit) const {
  for (Range rest : segments(bundle)) {
    for (Position at = taken_.first_in(reg, rest); at != PositionSets::kNowhere;
         at = taken_.first_in(reg, rest)) {
      const Position start = starts_.last_before(reg, at + 1);
      const Segment* other = &segments_[first_at_index_[index_at(start)]];
      while (other->from != start || bundles_[other->bundle].reg != reg)
        other = &segments_[other->next_at_index];
      if (!visit(other->bundle)) return false;
      rest.from = other->to;
    }
  }
  return true;
}

bool Assignment::try_evicting(uint32_t id) {
  const Bundle& bundle = bundles_[id];
  if (bundle.density < kIndivisible && (bundle.evictions > kMostEvictions || budget_ < 0))
    return false;
  Physical best = kNoRegister;
  float best_density = bundle.density;
  for (RegisterSet rest = clear_in(clobbered_, bundle, bank_of(bundle)); rest != 0;
       rest &= rest - 1) {
    float densest = 0;
    size_t count = 0;
    uint32_t previous = kNone;
    const bool is_better = for_each_conflict(bundle, lowest(rest), [&](uint32_t victim) {
      --budget_;
      densest = std::max(densest, bundles_[victim].density);
      count += std::exchange(previous, victim) != victim ? 1 : 0;
      return densest < best_density && count <= kMostVictims;
    });
    if (!is_better || count == 0) continue;
    best = lowest(rest);
    best_density = densest;
  }
  if (best == kNoRegister) return false;

  victims_.clear();
  for_each_conflict(bundle, best, [&](uint32_t victim) {
    victims_.push_back(victim);
    return true;
  });
  for (const uint32_t victim : victims_) {
    if (bundles_[victim].reg == kNoRegister) continue;
    budget_ -= bundles_[victim].segment_count;
    vacate(victim);
    bundles_[victim].evictions += bundles_[victim].evictions < UINT8_MAX ? 1 : 0;
    enqueue(victim);
  }
  occupy(id, best);
  return true;
}

void Assignment::place(uint32_t id) {
  Bundle& bundle = bundles_[id];
  const RegisterSet free = clear_in(taken_, bundle, bank_of(bundle));
  // Saving a register costs a store and a load on every call of this function.
  const bool is_worth_saving = bundle.density >= kTiny || bundle.spill_cost >= 2;
  if ((free & ~untouched_callee_saved()) != 0 || (free != 0 && is_worth_saving)) {
    // If the calls are rare, it is cheaper still to spill around them.
    const bool would_save = (free & ~untouched_callee_saved()) == 0 && bundle.density < kTiny;
    if (would_save && bundle.generation == 0 && split_around_rare_calls(id)) return;
    return occupy(id, choose(bundle, free));
  }
  if (free == 0 && try_evicting(id)) return;
  expect(bundle.density < kIndivisible, "an instruction needs more registers than exist");
  if (!std::exchange(bundle.has_waited, true)) return enqueue(id);
  split(id);
}

void Assignment::gather_residences() {
  residences_.build(liveness_->value_count(), [&](auto add) {
    for (const Bundle& bundle : bundles_) {
      if (bundle.reg == kNoRegister) continue;
      for (const Segment& segment : segments(bundle))
        add(bundle.web, Residence{segment, bundle.reg});
    }
  });
  used_ = 0;
  for (const Bundle& bundle : bundles_)
    used_ |= bundle.reg != kNoRegister ? register_bit(bundle.reg) : 0;
  for (uint32_t web = 0; web < liveness_->value_count(); ++web) {
    const std::span<Residence> list = residences_[web];
    if (!std::ranges::is_sorted(list, {}, &Range::from)) std::ranges::sort(list, {}, &Range::from);
  }
}

void Assignment::assign(const mir::Function& function, const Flow& flow, const Liveness& liveness,
                        const RegisterFile& registers) {
  function_ = &function;
  flow_ = &flow;
  liveness_ = &liveness;
  registers_ = registers;
  used_ = 0;
  budget_ = kLeastBudget + kBudgetPerIndex * liveness.index_count();
  has_junctions_ = false;
  const RegisterSet allocatable = registers.general | registers.vector;
  for (PositionSets* sets : {&clobbered_, &starts_})
    sets->reset(liveness.index_count(), std::bit_width(allocatable));
  for (const Clobber& clobber : liveness.clobbers()) {
    const Position point = gap_of(clobber.index) + kClobberPoint;
    for (RegisterSet rest = clobber.registers & allocatable; rest != 0; rest &= rest - 1)
      clobbered_.add(lowest(rest), {point, point + 1});
  }
  taken_ = clobbered_;
  first_at_index_.assign(liveness.index_count(), kNone);
  latest_register_.assign(liveness.value_count(), kNoRegister);
  bundles_.clear();
  segments_.clear();
  uses_.clear();
  queue_.clear();

  for (uint32_t web = 0; web < liveness.value_count(); ++web) {
    if (!liveness.ranges(web).empty()) enqueue(add_bundle(web, liveness.ranges(web), 0));
  }
  while (!queue_.empty()) {
    std::ranges::pop_heap(queue_);
    const auto id = static_cast<uint32_t>(queue_.back());
    queue_.pop_back();
    place(id);
  }
  gather_residences();
}

}  // namespace dropforge::codegen
