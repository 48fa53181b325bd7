#include "opt/dead_code.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

constexpr size_t kMostTracked = 12;

}  // namespace

// Going backwards meets most uses before their definitions. What has none by then is set aside, and
// comes back to life if a live user turns up; so cycles of phis that only feed each other go too.
void DeadCode::remove() {
  constexpr uint32_t kSetAside = 1U << 31;
  ir::Body& body = *function_.body;
  function_.use_counts.assign(body.inst_limit(), 0);
  // This is the optimiser's hottest loop. Neither table moves in it, which the compiler cannot see.
  uint32_t* const counts = function_.use_counts.data();
  const Inst* const records = &body[InstId(0)];
  const auto is_root = [&](const Inst& inst) {
    if (inst.opcode == Opcode::Call) return !function_.effects(inst).is_removable();
    return has_trait(inst.opcode, ir::kEffects | ir::kTerminator) ||
           (inst.opcode == Opcode::Load && inst.flags != 0);
  };
  const auto count_operands = [&](InstId id) __attribute__((always_inline)) {
    for (Value& operand : body.operands(id)) {
      if (!operand.is_local()) continue;
      if (records[operand.inst().index].opcode == Opcode::Forward) [[unlikely]] {
        operand = body.resolve(operand);
        if (!operand.is_local()) continue;
      }
      if (uint32_t& count = counts[operand.inst().index]; count++ == kSetAside) [[unlikely]] {
        count = 1;
        revived_.push_back(operand.inst());
      }
    }
  };
  set_aside_.clear();
  for (BlockId block = body.last_block(); block; block = body[block].previous) {
    for (InstId id = body[block].last; id; id = records[id.index].previous) {
      if (counts[id.index] != 0 || is_root(records[id.index])) {
        count_operands(id);
      } else {
        counts[id.index] = kSetAside;
        set_aside_.push_back(id);
      }
    }
  }
  while (!revived_.empty()) {
    const InstId id = revived_.back();
    revived_.pop_back();
    count_operands(id);
  }
  for (const InstId id : set_aside_) {
    if (counts[id.index] != kSetAside) continue;
    counts[id.index] = 0;
    body.erase(id);
  }
}

// Walks backwards, with the places that are written again before anything could read them.
void DeadCode::remove_stores_in(BlockId block) {
  ir::Body& body = *function_.body;
  overwritten_.clear();
  for (InstId next = body[block].last; next;) {
    const InstId id = std::exchange(next, body[next].previous);
    const Inst& inst = body[id];
    if (!has_trait(inst.opcode, ir::kEffects) && inst.opcode != Opcode::Load) continue;
    const bool is_store = inst.opcode == Opcode::Store && inst.flags == 0;
    const std::optional<Location> written =
        is_store ? aliases_.accessed_by(inst) : aliases_.block_operand(inst, 0);
    if (written) {
      const auto covers_it = [&](const Location& later) { return later.covers(*written); };
      if (aliases_.is_never_read(written->object) || std::ranges::any_of(overwritten_, covers_it)) {
        body.erase(id);
        continue;
      }
      if (overwritten_.size() == kMostTracked) overwritten_.erase(overwritten_.begin());
      // Memory may change its type: this store's tag says nothing of what an earlier one wrote.
      overwritten_.push_back(written->untagged());
    }
    if (is_store || overwritten_.empty()) continue;
    // If the call does not return, what it leaves behind can still be seen.
    const bool may_leave = function_.effects(inst).has_others;
    std::erase_if(overwritten_, [&](const Location& later) {
      return may_leave || aliases_.may_read(inst, later);
    });
  }
}

void DeadCode::remove_stores() {
  aliases_.find_private_objects();
  for (const BlockId block : function_.body->blocks()) remove_stores_in(block);
}

}  // namespace dropforge::opt
