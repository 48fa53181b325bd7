#include "opt/flow_cleanup.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

// Looking up a phi's entry is linear, so editing stops at this size.
constexpr size_t kMostPhiEntries = 64;

}  // namespace

// Whatever follows a call that never returns is unreachable.
bool FlowCleanup::ends_after_no_return(BlockId block) {
  ir::Body& body = *function_.body;
  const InstId last = function_.terminator(block);
  const InstId call = body[last].previous;
  if (body[last].opcode == Opcode::Unreachable || !call || body[call].opcode != Opcode::Call)
    return false;
  const ir::GlobalId callee = function_.callee(body[call]);
  if (!callee || body[call].tail_kind() == ir::TailKind::MustTail) return false;
  const Summary* summary = function_.facts.summary(callee, function_.id);
  if ((summary == nullptr || !summary->never_returns) &&
      !has_function_attribute(function_.module, callee, ir::AttributeKind::NoReturn)) {
    return false;
  }
  body.erase(last);
  body.append(block, body.create({.opcode = Opcode::Unreachable}));
  return true;
}

// `block` holds only phis and a jump to `target`, whose phis take over its entries.
bool FlowCleanup::forward_phis(BlockId block, BlockId target) {
  const std::span<const BlockId> predecessors = cfg_->predecessors(block);
  const std::span<const BlockId> others = cfg_->predecessors(target);
  if (is_touched_[block] != 0 || is_touched_[target] != 0 ||
      predecessors.size() + others.size() > kMostPhiEntries)
    return false;
  // Keep the one way into a loop, and the one way back.
  if (std::ranges::any_of(
          others, [&](BlockId from) { return cfg_->position(from) >= cfg_->position(target); }))
    return false;
  for (const BlockId from : predecessors) {
    const Opcode last = function_[function_.terminator(from)].opcode;
    if (is_touched_[from] != 0 || last == Opcode::IndirectBr || last == Opcode::Invoke ||
        std::ranges::binary_search(others, from))
      return false;
    if (last == Opcode::Switch && predecessors.size() == 1) return false;
  }
  uint32_t unaccounted_uses = 0;
  function_.for_each_phi(block, [&](InstId phi) {
    unaccounted_uses += function_.use_counts.contains(phi) ? function_.use_counts[phi] : 1U << 16;
  });
  function_.for_each_phi(target, [&](InstId phi) {
    unaccounted_uses -= function_.block_of(function_.incoming(phi, block)) == block ? 1 : 0;
  });
  if (unaccounted_uses != 0) return false;

  function_.for_each_phi(target, [&](InstId phi) {
    const Value input = function_.incoming(phi, block);
    for (const BlockId from : predecessors) {
      const Value passed =
          function_.block_of(input) == block ? function_.incoming(input.inst(), from) : input;
      if (passed.is_local() && function_.use_counts.contains(passed.inst()))
        function_.use_counts[passed.inst()] += 1U << 8;
      function_.add_incoming(phi, passed, from);
    }
  });
  for (const BlockId from : predecessors) function_.retarget(from, block, target);
  is_touched_[block] = is_touched_[target] = 1;
  return true;
}

void FlowCleanup::bypass_forwarders() {
  ir::Body& body = *function_.body;
  cfg_ = &function_.cfg();
  is_touched_.assign(body.block_limit(), 0);
  replacements_.assign(body.block_limit(), {});
  bool has_changed = false;
  const std::span<const BlockId> order = cfg_->order();
  for (size_t at = order.size(); at-- > 1;) {
    const BlockId block = order[at];
    const Inst& jump = body[function_.first_after_phis(block)];
    if (jump.opcode != Opcode::Br || function_.is_pinned(block)) continue;
    const BlockId target = jump.words[0].block();
    if (cfg_->position(target) <= at) continue;
    const bool has_phis = body[function_.first(block)].opcode == Opcode::Phi;
    if (body[function_.first(target)].opcode == Opcode::Phi) {
      has_changed |= forward_phis(block, target);
    } else if (!has_phis && is_touched_[block] == 0) {
      replacements_[block] = replacements_[target] ? replacements_[target] : target;
      is_touched_[block] = is_touched_[replacements_[block]] = 1;
      has_changed = true;
    }
  }
  for (const BlockId block : order) {
    has_changed |= ends_after_no_return(block);
    if (body[function_.terminator(block)].opcode == Opcode::IndirectBr) continue;
    for (Value& operand : body.operands(function_.terminator(block))) {
      if (operand.is_block() && replacements_[operand.block()])
        operand = replacements_[operand.block()];
    }
    if (const Inst& last = body[function_.terminator(block)];
        last.opcode == Opcode::CondBr && last.words[1] == last.words[2]) {
      function_.set_jump(block, last.words[1].block());
      has_changed = true;
    }
  }
  if (has_changed) function_.tidy_flow();
}

void FlowCleanup::merge_lines() {
  ir::Body& body = *function_.body;
  cfg_ = &function_.cfg();
  replacements_.assign(body.block_limit(), {});
  bool has_changed = false;
  for (const BlockId block : cfg_->order()) {
    while (!replacements_[block] && body[function_.terminator(block)].opcode == Opcode::Br) {
      const BlockId next = body[function_.terminator(block)].words[0].block();
      if (cfg_->predecessors(next).size() != 1 || function_.is_pinned(next)) break;
      body.erase(function_.terminator(block));
      for (const InstId id : body.insts(next)) {
        if (body[id].opcode == Opcode::Phi) {
          body.replace(id, function_.operand(id, 0));
        } else {
          body.detach(id);
          body.append(block, id);
        }
      }
      body.detach_block(next);
      replacements_[next] = block;
      has_changed = true;
    }
  }
  if (!has_changed) return;
  for (const BlockId block : body.blocks()) {
    function_.for_each_phi(block, [&](InstId phi) {
      for (Value& entry : body.operands(phi)) {
        if (entry.is_block() && replacements_[entry.block()]) entry = replacements_[entry.block()];
      }
    });
  }
  function_.flow_changed();
}

void FlowCleanup::merge_blocks() {
  if (function_.cfg().order().size() == 1) return;
  bypass_forwarders();
  merge_lines();
}

}  // namespace dropforge::opt
