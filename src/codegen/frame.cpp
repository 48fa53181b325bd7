#include "codegen/frame.h"

#include <algorithm>

#include "support/error.h"

namespace dropforge::codegen {
namespace {

constexpr uint32_t kLargestScalar = 16;
// Leaves room for the offsets that address constants may add.
constexpr uint64_t kLargestFrame = (1U << 31) - (1U << 25);

}  // namespace

uint32_t LocalArea::alignment_of(const mir::Function& function) {
  uint32_t alignment = function.frame.outgoing_alignment;
  for (const mir::Slot& slot : function.slots) alignment = std::max(alignment, slot.alignment);
  return alignment;
}

void LocalArea::lay_out(const mir::Function& function, uint32_t reserved, Anchor anchor) {
  depths.resize(function.slots.size());
  uint64_t depth = reserved;
  const auto place = [&](mir::SlotId id) {
    // An empty slot still needs an address of its own.
    const mir::Slot& slot = function.slots[id];
    depth = align_up(depth + std::max(slot.size, 1U), slot.alignment);
    depths[id] = static_cast<uint32_t>(depth);
  };
  const auto place_all = [&](auto belongs) {
    for (mir::SlotId id(mir::kFirstLocalSlot); function.slots.contains(id); ++id.index) {
      if (id != function.frame.guard && belongs(function.slots[id].size)) place(id);
    }
  };
  const auto is_small = [](uint32_t size) { return size <= kLargestScalar; };

  // Scalars go next to the register that addresses them, for short displacements. Under a guard the
  // arrays go on top, where an overrun meets the guard before anything else.
  if (function.frame.guard) place(function.frame.guard);
  const bool scalars_on_top = anchor == Anchor::Top && !function.frame.guard;
  place_all([&](uint32_t size) { return is_small(size) == scalars_on_top; });
  place_all([&](uint32_t size) { return is_small(size) != scalars_on_top; });
  if (depth + function.frame.outgoing_bytes + alignment_of(function) > kLargestFrame) {
    unsupported("a stack frame of 2 GiB or more");
  }
  size = static_cast<uint32_t>(depth);
}

}  // namespace dropforge::codegen
