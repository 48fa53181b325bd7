// Jump threading. Where a block's branch is decided by the way in, that way gets its own copy of
// the block, which jumps straight on.
#include <algorithm>

#include "opt/flow_cleanup.h"
#include "opt/fold.h"

namespace dropforge::opt {
namespace {

constexpr uint32_t kMostCopied = 7, kMostPhis = 12;
constexpr int kDeepest = 4;
constexpr size_t kMostEdges = 64;

}  // namespace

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
      if (!operands[index]) return {};
    }
    const bool compares_nulls = inst.opcode == Opcode::ICmp && inst.type == ir::kI1 &&
                                operands[0] == operands[1] && function_.module.is_zero(operands[0]);
    return compares_nulls
               ? function_.module.integer(ir::kI1, compare_integers(inst.predicate(), 0, 0) ? 1 : 0)
               : fold(function_, inst, operands);
  }
  if (!value.is_local()) return value;
  const InstId last = function_.terminator(from);
  if (function_[last].opcode != Opcode::CondBr || function_.operand(last, 0) != value ||
      function_[last].words[1] == function_[last].words[2])
    return {};
  return function_.module.integer(ir::kI1, function_[last].words[1] == block ? 1 : 0);
}

BlockId FlowCleanup::destination_on_edge(BlockId block, BlockId from) {
  const InstId last = function_.terminator(block);
  const Value subject = value_on_edge(function_.operand(last, 0), block, from, 0);
  return subject ? decided_target(function_, function_[last], subject) : BlockId();
}

bool FlowCleanup::thread_block(BlockId block) {
  ir::Body& body = *function_.body;
  const std::span<const BlockId> predecessors = cfg_->predecessors(block);
  if (predecessors.size() < 2 || predecessors.size() + cfg_->successors(block).size() > kMostEdges)
    return false;
  uint32_t cost = 0;
  uint32_t count = 0;
  for (const InstId id : body.insts(block)) {
    if (id == function_.terminator(block)) break;
    if (body[id].opcode == Opcode::LandingPad) return false;
    cost += function_.cost(body[id]);
    if (cost > kMostCopied || ++count > kMostCopied + kMostPhis ||
        !function_.can_duplicate(body[id]))
      return false;
  }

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
  if (threads_.empty()) return false;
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
  bool has_changed = false;
  for (const BlockId block : cfg_->order()) {
    const Opcode last = function_[function_.terminator(block)].opcode;
    if (last == Opcode::CondBr || last == Opcode::Switch) has_changed |= thread_block(block);
  }
  cloner_.repair();
  return has_changed;
}

}  // namespace dropforge::opt
