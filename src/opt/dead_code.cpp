#include "opt/dead_code.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

constexpr size_t kMostTracked = 12;

}  // namespace

// Marking from the roots also removes cycles of phis that only feed each other.
void DeadCode::remove() {
  ir::Body& body = *function_.body;
  SideTable<InstId, uint32_t>& counts = function_.use_counts;
  counts.assign(body.inst_limit(), 0);
  const auto is_root = [&](const Inst& inst) {
    if (inst.opcode == Opcode::Call) return !function_.effects(inst).is_removable();
    return has_trait(inst.opcode, ir::kEffects | ir::kTerminator) || (inst.opcode == Opcode::Load && inst.flags != 0);
  };
  constexpr uint32_t kLive = 1U << 31;
  for (const BlockId block : body.blocks()) {
    for (const InstId root : body.insts(block)) {
      if ((counts[root] & kLive) != 0 || !is_root(body[root])) continue;
      counts[root] |= kLive;
      for (pending_.push_back(root); !pending_.empty();) {
        const InstId id = pending_.back();
        pending_.pop_back();
        for (Value& operand : body.operands(id)) {
          operand = body.resolve(operand);
          if (!operand.is_local()) continue;
          uint32_t& count = counts[operand.inst()];
          if ((count & kLive) == 0) pending_.push_back(operand.inst());
          count = (count | kLive) + 1;
        }
      }
    }
  }
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) {
      if (counts[id] == 0) body.erase(id);
    }
  }
  for (uint32_t& count : counts) count &= ~kLive;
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
    const std::optional<Location> written = is_store ? aliases_.accessed_by(inst) : aliases_.block_operand(inst, 0);
    if (written) {
      const auto covers_it = [&](const Location& later) { return later.covers(*written); };
      if (aliases_.is_never_read(written->object) || std::ranges::any_of(overwritten_, covers_it)) {
        body.erase(id);
        continue;
      }
      if (overwritten_.size() == kMostTracked) overwritten_.erase(overwritten_.begin());
      overwritten_.push_back(*written);
    }
    if (is_store || overwritten_.empty()) continue;
    // If the call does not return, what it leaves behind can still be seen.
    const bool may_leave = function_.effects(inst).has_others;
    std::erase_if(overwritten_, [&](const Location& later) { return may_leave || aliases_.may_read(inst, later); });
  }
}

void DeadCode::remove_stores() {
  aliases_.find_private_objects();
  for (const BlockId block : function_.body->blocks()) remove_stores_in(block);
}

}  // namespace dropforge::opt
