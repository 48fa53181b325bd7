// Jump threading. Where a block's branch is decided by the way in, that way gets its own copy of
// the block, which jumps straight on.
#include <algorithm>

#include "opt/conditions.h"
#include "opt/flow_cleanup.h"
#include "opt/fold.h"

namespace dropforge::opt {
namespace {

constexpr uint32_t kMostCopied = 7, kMostPhis = 12;
// A block whose every way in decides it is only cut in two, and its phis go too.
constexpr uint32_t kMostSplit = 60;
constexpr int kDeepest = 4, kFarthestBranch = 3;
constexpr size_t kMostEdges = 64;

}  // namespace

// The truth of `flag`, if the branches just before the edge from `from` to `block` settle it.
Value FlowCleanup::flag_on_edge(Value flag, BlockId block, BlockId from) const {
  std::optional<Comparison> asked = as_comparison(function_, flag, true);
  for (Value* side : {asked ? &asked->left : nullptr, asked ? &asked->right : nullptr}) {
    if (side == nullptr || function_.block_of(flag) != block || function_.block_of(*side) != block)
      continue;
    if (!function_.is(*side, Opcode::Phi)) return {};
    *side = function_.incoming(side->inst(), from);
  }
  for (int step = 0; step < kFarthestBranch; ++step) {
    const InstId last = function_.terminator(from);
    const Inst& branch = function_[last];
    if (branch.opcode == Opcode::CondBr && branch.words[1] != branch.words[2]) {
      const Value tested = function_.operand(last, 0);
      const bool holds = branch.words[1] == Value(block);
      const std::optional<Comparison> known = as_comparison(function_, tested, holds);
      const std::optional<bool> answer = tested == flag   ? holds
                                         : known && asked ? implies(function_, *known, *asked)
                                                          : std::nullopt;
      if (answer) return function_.module.integer(ir::kI1, *answer ? 1 : 0);
    }
    // A block that this round has threaded to has more ways in than the graph shows.
    if (cfg_->predecessors(from).size() != 1 || is_touched_[from] != 0) break;
    block = std::exchange(from, cfg_->predecessors(from)[0]);
  }
  return {};
}

// The constant that `value` is when `block` is entered from `from`; or none.
Value FlowCleanup::value_on_edge(Value value, BlockId block, BlockId from, int depth) {
  if (function_.block_of(value) == block && function_.is(value, Opcode::Phi)) {
    value = function_.incoming(value.inst(), from);
  } else if (function_.block_of(value) == block) {
    const Inst inst = function_[value.inst()];
    const uint8_t count = info(inst.opcode).operand_count;
    if (depth == kDeepest || count == ir::kPooled || !function_.is_speculatable(inst)) return {};
    std::array<Value, 3> operands;
    for (size_t index = 0; index < count; ++index) {
      operands[index] = value_on_edge(function_.operand(value, index), block, from, depth + 1);
      if (!operands[index])
        return inst.opcode == Opcode::ICmp ? flag_on_edge(value, block, from) : Value();
    }
    const bool compares_nulls = inst.opcode == Opcode::ICmp && inst.type == ir::kI1 &&
                                operands[0] == operands[1] && function_.module.is_zero(operands[0]);
    return compares_nulls
               ? function_.module.integer(ir::kI1, compare_integers(inst.predicate(), 0, 0) ? 1 : 0)
               : fold(function_, inst, operands);
  }
  if (!value.is_local()) return value;
  return function_.type_of(value) == ir::kI1 ? flag_on_edge(value, block, from) : Value();
}

BlockId FlowCleanup::destination_on_edge(BlockId block, BlockId from) {
  const InstId last = function_.terminator(block);
  const Value subject = value_on_edge(function_.operand(last, 0), block, from, 0);
  return subject ? decided_target(function_, function_[last], subject) : BlockId();
}

bool FlowCleanup::can_copy(BlockId block, uint32_t limit) const {
  uint32_t cost = 0;
  uint32_t count = 0;
  for (const InstId id : function_.body->insts(block)) {
    if (id == function_.terminator(block)) break;
    const Inst& inst = function_[id];
    cost += function_.cost(inst);
    if (inst.opcode == Opcode::LandingPad || cost > limit || ++count > limit + kMostPhis ||
        !function_.can_duplicate(inst))
      return false;
  }
  return true;
}

bool FlowCleanup::thread_block(BlockId block) {
  ir::Body& body = *function_.body;
  const std::span<const BlockId> predecessors = cfg_->predecessors(block);
  if (predecessors.size() < 2 || predecessors.size() + cfg_->successors(block).size() > kMostEdges)
    return false;
  threads_.clear();
  for (const BlockId from : predecessors) {
    // A copy of a loop's header would make a second way into the loop.
    if (cfg_->position(from) >= cfg_->position(block)) return false;
    if (body[function_.terminator(from)].opcode == Opcode::IndirectBr ||
        (!threads_.empty() && threads_.back().second == from))
      continue;
    if (std::ranges::count(body.operands(function_.terminator(from)), Value(block)) == 0) continue;
    if (const BlockId destination = destination_on_edge(block, from))
      threads_.emplace_back(destination, from);
  }
  if (threads_.empty() ||
      !can_copy(block, threads_.size() == 2 && predecessors.size() == 2 ? kMostSplit : kMostCopied))
    return false;
  if (std::ranges::any_of(cfg_->successors(block), [&](BlockId to) {
        return cfg_->predecessors(to).size() > 4 * kMostEdges;
      }))
    return false;

  std::ranges::sort(threads_);
  for (size_t at = 0; at < threads_.size(); ++at) {
    const auto [destination, from] = threads_[at];
    if (at == 0 || threads_[at - 1].first != destination) {
      cloner_.clone({&block, 1});
      function_.set_jump(cloner_.copy_of(block), destination);
      is_touched_[destination] = 1;
    }
    function_.for_each_phi(block, [&, from = from](InstId phi) {
      function_.add_incoming(cloner_.copy_of(phi).inst(), function_.incoming(phi, from), from);
    });
    function_.retarget(from, block, cloner_.copy_of(block));
  }
  return true;
}

bool FlowCleanup::thread_jumps() {
  cfg_ = &function_.cfg();
  is_touched_.assign(function_.body->block_limit(), 0);
  bool has_changed = false;
  for (const BlockId block : cfg_->order()) {
    const Opcode last = function_[function_.terminator(block)].opcode;
    if (last == Opcode::CondBr || last == Opcode::Switch) has_changed |= thread_block(block);
  }
  cloner_.repair();
  return has_changed;
}

}  // namespace dropforge::opt
