#include "opt/inline.h"

namespace dropforge::opt {

void Inliner::drop_needless_unwinding() {
  ir::Body& body = *function_.body;
  bool has_changed = false;
  for (const BlockId block : body.blocks()) {
    const InstId id = function_.terminator(block);
    if (body[id].opcode != Opcode::Invoke || function_.may_unwind(body[id])) continue;
    const size_t count = body.operands(id).size() - 2;
    const Value normal = body.operands(id)[count];
    body.truncate_operands(id, count);
    body[id].opcode = Opcode::Call;
    body[id].set_extra(function_.facts.plain_site(body[id].call_site()).index);
    body.append(block, body.create({.opcode = Opcode::Br, .words = {normal}}));
    has_changed = true;
  }
  if (has_changed) function_.tidy_flow();
}

bool Inliner::has_candidates() const {
  for (const BlockId block : function_.body->blocks()) {
    for (const InstId id : function_.body->insts(block)) {
      if (info(function_[id].opcode).shape == ir::Shape::Call &&
          inlinable_summary(function_[id]) != nullptr)
        return true;
    }
  }
  return false;
}

bool Inliner::run() {
  ir::Body& body = *function_.body;
  calls_.clear();
  size_ = stack_bytes_ = 0;
  has_indirect_calls_ = false;
  bool returns_twice = false;
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) {
      size_ += function_.cost(body[id]);
      if (info(body[id].opcode).shape != ir::Shape::Call) continue;
      if (!function_.can_duplicate(body[id]) && body[id].tail_kind() != ir::TailKind::MustTail)
        returns_twice = true;
      calls_.push_back(id);
    }
  }
  // After setjmp, a local that inlining had moved into a register could lose its value.
  if (returns_twice) return false;
  size_limit_ = size_ * 8 + 6000;

  std::erase_if(calls_, [&](InstId call) {
    const Summary* summary = inlinable_summary(body[call]);
    const ir::GlobalId callee = function_.callee(body[call]);
    if (summary == nullptr || !is_worthwhile(call, callee, *summary)) return true;
    adopt_personality(function_, callee);
    has_indirect_calls_ |= summary->has_indirect_calls;
    return false;
  });
  if (calls_.empty()) return false;

  splicer_.replace(calls_);
  function_.tidy_flow();
  return true;
}

}  // namespace dropforge::opt
