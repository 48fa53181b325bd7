// A branch around a few cheap instructions costs more, when it is mispredicted, than running them.
#include <algorithm>

#include "opt/flow_cleanup.h"

namespace dropforge::opt {
namespace {

constexpr uint32_t kMostSpeculated = 4, kMostSelects = 3, kMostHoisted = 16;
constexpr size_t kMostPredecessors = 32;

}  // namespace

// Of running all but the terminator of a block that only `head` reaches; nothing if it cannot be
// done.
std::optional<uint32_t> FlowCleanup::speculation_cost(BlockId arm, BlockId head) const {
  if (arm == head || cfg_->predecessors(arm).size() != 1 || is_touched_[arm] != 0 ||
      function_.is_pinned(arm))
    return std::nullopt;
  uint32_t cost = 0;
  uint32_t count = 0;
  for (const InstId id : function_.body->insts(arm)) {
    if (id == function_.terminator(arm)) break;
    const Inst& inst = function_[id];
    const bool is_slow = inst.type.index > ir::kPtr.index || inst.type == ir::kX86Fp80 ||
                         inst.type == ir::kFp128 ||
                         (inst.opcode == Opcode::Call && function_.width(inst.type) == 0 &&
                          function_.intrinsic(inst) != ir::Intrinsic::FAbs);
    if (!function_.is_speculatable(inst) || is_slow || ++count > 2 * kMostSpeculated)
      return std::nullopt;
    cost += function_.cost(inst);
  }
  return cost;
}

void FlowCleanup::hoist_all(BlockId arm, BlockId head) {
  for (const InstId id : function_.body->insts(arm)) {
    if (id != function_.terminator(arm)) function_.move_before(function_.terminator(head), id);
  }
}

// What both ways begin with runs before the branch.
void FlowCleanup::hoist_common_start(BlockId head) {
  ir::Body& body = *function_.body;
  const Inst branch = body[function_.terminator(head)];
  const BlockId left = branch.words[1].block();
  const BlockId right = branch.words[2].block();
  const auto is_private = [&](BlockId arm) {
    return arm != head && cfg_->predecessors(arm).size() == 1 && is_touched_[arm] == 0;
  };
  for (uint32_t count = 0; count < kMostHoisted && is_private(left) && is_private(right); ++count) {
    const InstId kept = function_.first(left);
    const InstId twin = function_.first(right);
    const Inst& one = body[kept];
    const Inst& other = body[twin];
    if (one.opcode != other.opcode || one.detail != other.detail || one.flags != other.flags ||
        one.type != other.type)
      return;
    if (!Function::is_access(one) &&
        (!function_.is_speculatable(one) || one.opcode == Opcode::ICmp))
      return;
    if (body.operands(one).size() < 3 && one.extra() != other.extra()) return;
    const auto resolve = [&](Value value) { return body.resolve(value); };
    if (one.opcode == Opcode::Call ||
        (one.opcode == Opcode::GetElementPtr && !Function::is_offset(one)) ||
        !std::ranges::equal(body.operands(one), body.operands(other), {}, resolve, resolve)) {
      return;
    }
    function_.move_before(function_.terminator(head), kept);
    body.replace(twin, kept);
  }
}

// head -> [left] -> join and head -> [right] -> join, where one arm may be missing.
bool FlowCleanup::convert_diamond(BlockId head, uint32_t most_cost) {
  const Inst branch = function_[function_.terminator(head)];
  std::array<BlockId, 2> ends;  // Where each way reaches the join from.
  std::array<BlockId, 2> joins;
  uint32_t cost = 0;
  for (const size_t side : {0, 1}) {
    const BlockId arm = branch.words[1 + side].block();
    const Inst& last = function_[function_.terminator(arm)];
    const std::optional<uint32_t> arm_cost =
        last.opcode == Opcode::Br ? speculation_cost(arm, head) : std::nullopt;
    ends[side] = arm_cost ? arm : head;
    joins[side] = arm_cost ? last.words[0].block() : arm;
    cost += arm_cost.value_or(0);
  }
  const BlockId join = joins[0];
  if (join != joins[1] || ends[0] == ends[1] || cost > most_cost ||
      cfg_->predecessors(join).size() > kMostPredecessors)
    return false;
  uint32_t selects = 0;
  function_.for_each_phi(join, [&](InstId phi) {
    const TypeId type = function_[phi].type;
    if (function_.incoming(phi, ends[0]) == function_.incoming(phi, ends[1])) return;
    selects += function_.width(type) != 0 || type == ir::kPtr ? 1
               : type == ir::kFloat || type == ir::kDouble    ? 2
                                                              : kMostSelects + 1;
  });
  if (selects > kMostSelects) return false;

  for (const BlockId end : ends) {
    if (end != head) hoist_all(end, head);
    is_touched_[end] = 1;
  }
  function_.for_each_phi(join, [&](InstId phi) {
    const Value if_true = function_.incoming(phi, ends[0]);
    const Value if_false = function_.incoming(phi, ends[1]);
    function_.add_incoming(
        phi,
        if_true == if_false
            ? if_true
            : function_.insert(function_.terminator(head), Opcode::Select, function_[phi].type,
                               {branch.words[0], if_true, if_false}),
        head);
  });
  function_.set_jump(head, join);
  return true;
}

// Two tests of one value against constants, with a target in common, may become a test of a range.
bool FlowCleanup::merge_conditions(BlockId head) {
  const InstId last = function_.terminator(head);
  const Inst branch = function_[last];
  const Value flag = function_.operand(last, 0);
  const auto is_bound = [&](Value test) {
    return function_.constant_operand(test, Opcode::ICmp) &&
           !is_equality(function_[test.inst()].predicate());
  };
  if (!is_bound(flag)) return false;
  for (const size_t side : {1, 2}) {
    const BlockId arm = branch.words[side].block();
    const Value shared = branch.words[3 - side];
    const Inst next = function_[function_.terminator(arm)];
    if (next.opcode != Opcode::CondBr || next.words[3 - side] != shared ||
        speculation_cost(arm, head) != 1)
      continue;
    const Value second = function_.operand(function_.terminator(arm), 0);
    if (!is_bound(second) || function_.operand(second, 0) != function_.operand(flag, 0)) continue;
    const BlockId onward = next.words[side].block();
    if (onward == shared.block() ||
        cfg_->predecessors(shared.block()).size() + cfg_->predecessors(onward).size() >
            kMostPredecessors)
      continue;
    bool agrees = true;
    function_.for_each_phi(shared.block(), [&](InstId phi) {
      agrees &= function_.incoming(phi, head) == function_.incoming(phi, arm);
    });
    if (!agrees) continue;

    hoist_all(arm, head);
    function_.copy_incoming(onward, arm, head);
    const Value both =
        function_.insert(last, side == 1 ? Opcode::And : Opcode::Or, ir::kI1, {flag, second});
    function_[last].words[0] = both;
    function_[last].words[side] = onward;
    is_touched_[arm] = is_touched_[head] = 1;
    return true;
  }
  return false;
}

bool FlowCleanup::make_selects() {
  cfg_ = &function_.cfg();
  is_touched_.assign(function_.body->block_limit(), 0);
  bool has_changed = false;
  // Backwards, so that an inner choice is a plain block by the time the outer one is looked at.
  for (size_t at = cfg_->order().size(); at-- > 0;) {
    const BlockId head = cfg_->order()[at];
    const Inst& last = function_[function_.terminator(head)];
    if (last.opcode != Opcode::CondBr || last.words[1] == last.words[2]) continue;
    const auto likelihood = static_cast<Likelihood>(last.detail);
    hoist_common_start(head);
    // A branch that is easy to predict stays, unless it only picks between values. So an iterator
    // notes that it has reached its end, and the loop's own test then decides the selects.
    const bool is_predictable =
        likelihood == Likelihood::Likely || likelihood == Likelihood::Unlikely;
    if (is_predictable ? function_.facts.is_eager && convert_diamond(head, 0)
                       : convert_diamond(head, kMostSpeculated) || merge_conditions(head)) {
      is_touched_[head] = 0;
      has_changed = true;
    }
  }
  if (has_changed) function_.tidy_flow();
  return has_changed;
}

}  // namespace dropforge::opt
