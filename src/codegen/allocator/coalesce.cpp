// Joins the two sides of each move into one web, the most frequent moves first.
#include <algorithm>

#include "codegen/allocator/liveness.h"
#include "codegen/spill_code.h"

namespace dropforge::codegen {
namespace {

// Once the budget is spent, only webs of this few ranges are still joined.
constexpr uint32_t kSmallWeb = 16;

}  // namespace

void Liveness::try_to_join(uint32_t left, uint32_t right) {
  Web& kept = webs_[left];
  Web& absorbed = webs_[right];
  const uint32_t total = kept.count + absorbed.count;
  if (budget_ < 0 && total > kSmallWeb) return;
  budget_ -= total;

  const size_t first = ranges_.size();
  uint32_t one = kept.first;
  uint32_t other = absorbed.first;
  const uint32_t one_end = one + kept.count;
  const uint32_t other_end = other + absorbed.count;
  while (one < one_end || other < other_end) {
    const bool takes_one =
        other == other_end || (one < one_end && ranges_[one].from < ranges_[other].from);
    const Range next = ranges_[takes_one ? one++ : other++];
    if (ranges_.size() == first || ranges_.back().to < next.from) {
      ranges_.push_back(next);
    } else if (ranges_.back().to == next.from) {
      ranges_.back().to = next.to;
    } else {
      ranges_.resize(first);
      return;
    }
  }
  // A web that keeps growing would otherwise leave a copy of itself behind each time.
  const auto count = static_cast<uint32_t>(ranges_.size() - first);
  auto start = static_cast<uint32_t>(first);
  if (one_end == first || other_end == first) {
    start = one_end == first ? kept.first : absorbed.first;
    std::copy_n(ranges_.data() + first, count, ranges_.data() + start);
    ranges_.resize(start + count);
  }
  kept = {.first = start, .count = count};
  absorbed = {};
  members_.join(left, right);
}

void Liveness::coalesce() {
  members_.reset(value_count());
  std::ranges::stable_sort(moves_, std::greater(), &Move::frequency);
  for (const Move& move : moves_) {
    const uint32_t to = members_.find(move.to);
    const uint32_t from = members_.find(move.from);
    // A constant with several readers is worth more as something that can be made again.
    const bool is_shared_constant = webs_[from].constant && uses_by_value_[from].size() > 2;
    // A web is spilled at one width, and a conversion may be tied to a source of another.
    const bool has_one_width =
        spill_bytes(function_->registers[to].type) == spill_bytes(function_->registers[from].type);
    if (to != from && !is_shared_constant && has_one_width) try_to_join(to, from);
  }
  for (uint32_t value = 0; value < value_count(); ++value) webs_[value].name = members_.find(value);
}

// An instruction that reads a web twice gets one use of it.
void Liveness::group_uses_by_web() {
  size_t kept = 0;
  for (Use use : uses_) {
    use.value = webs_[use.value].name;
    if (use.partner != kNoWeb) use.partner = webs_[use.partner].name;
    if (use.is_on_edge && use.partner == use.value) continue;
    if (const mir::Value constant = webs_[use.value].constant;
        constant && !use.is_result && !use.is_copy) {
      use.needs_register = true;
    }
    size_t twin = kept;
    while (!use.is_on_edge && twin > 0 && uses_[twin - 1].from == use.from &&
           uses_[twin - 1].value != use.value)
      --twin;
    if (use.is_on_edge || twin == 0 || uses_[twin - 1].from != use.from) {
      uses_[kept++] = use;
      continue;
    }
    Use& earlier = uses_[twin - 1];
    earlier.to = std::max(earlier.to, use.to);
    earlier.needs_register |= use.needs_register;
  }
  uses_.resize(kept);
  uses_by_value_.build(value_count(), [&](auto add) {
    for (const Use& use : uses_) add(use.value, use);
  });
}

}  // namespace dropforge::codegen
