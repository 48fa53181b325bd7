#include "opt/inline.h"

namespace dropforge::opt {

// A `byval` argument is the callee's own copy.
Value Inliner::pass_argument(InstId call, ir::GlobalId callee, uint32_t index) {
  ir::Module& module = function_.module;
  const Value argument = function_.operand(call, index + 1);
  const ir::AttributeSetId attributes =
      module.attributes.at(module[callee].attributes, ir::kFirstParameterSlot + index);
  const ir::Attribute* by_value = module.attributes.find(attributes, ir::AttributeKind::ByVal);
  if (by_value == nullptr) return argument;

  const ir::Attribute* alignment = module.attributes.find(attributes, ir::AttributeKind::Align);
  const uint64_t bytes = std::max<uint64_t>(alignment != nullptr ? alignment->number : 1,
                                            function_.layout.preferred_alignment(by_value->type));
  Inst slot{.opcode = Opcode::Alloca, .detail = ir::Align::of(bytes).code, .type = ir::kPtr};
  slot.set_extra(by_value->type.index);
  const Value copy = function_.insert(function_.first(function_.body->entry()), slot,
                                      {module.integer(ir::kI32, 1)});
  Inst fill{.opcode = Opcode::Call};
  fill.set_extra(function_.facts.memcpy_site.index);
  const Value size =
      module.integer(ir::kI64, static_cast<int64_t>(function_.layout.size(by_value->type)));
  function_.insert(
      call, fill,
      {function_.facts.memcpy_function, copy, argument, size, module.integer(ir::kI1, 0)});
  return copy;
}

void Inliner::inline_call(InstId call, ir::GlobalId callee) {
  ir::Body& body = *function_.body;
  const ir::Body& source = *function_.module[callee].body;
  values_.resize(source.inst_limit());
  for (uint32_t index = 0; index < source.argument_count(); ++index)
    values_[InstId(index)] = pass_argument(call, callee, index);

  const BlockId before = body[call].block;
  const BlockId after = body.create_block();
  body.insert_block(after, body[before].next);
  if (!last_parts_[before]) last_parts_[before] = after;
  while (const InstId moved = body[call].next) {
    body.detach(moved);
    body.append(after, moved);
  }
  const InstId result =
      body[call].type != ir::kVoid ? function_.insert_phi(after, body[call].type) : InstId();

  blocks_.resize(source.block_limit());
  copies_.clear();
  for (const BlockId block : source.blocks()) {
    blocks_[block] = body.create_block();
    body.insert_block(blocks_[block], after);
    for (const InstId id : source.insts(block)) {
      const InstId copy = body.create(source[id], source.operands(id));
      function_.copy_place(source, id, copy);
      values_[id] = copy;
      copies_.push_back(copy);
      if (source[id].opcode == Opcode::Alloca) {
        body.insert_before(function_.first(body.entry()), copy);
      } else {
        body.append(blocks_[block], copy);
      }
    }
  }
  for (const InstId copy : copies_) {
    for (Value& operand : body.operands(copy)) {
      if (operand.is_local())
        operand = values_[operand.inst()];
      else if (operand.is_block())
        operand = blocks_[operand.block()];
    }
    // `tail` promised that the callee needs nothing of a frame that is now this one.
    if (body[copy].opcode == Opcode::Call && body[copy].tail_kind() == ir::TailKind::Tail)
      body[copy].detail = 0;
    if (body[copy].opcode == Opcode::Ret)
      function_.add_incoming(result, body[copy].words[0], body[copy].block);
    if (body[copy].opcode == Opcode::Ret || body[copy].opcode == Opcode::RetVoid)
      function_.set_jump(body[copy].block, after);
  }

  body.append(before, body.create({.opcode = Opcode::Br, .words = {blocks_[source.entry()]}}));
  if (result) {
    body.replace(call, result);
  } else {
    body.erase(call);
  }
}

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

const Summary* Inliner::inlinable_summary(const Inst& call) const {
  const ir::GlobalId callee = function_.callee(call);
  const Summary* summary = callee ? function_.facts.summary(callee, function_.id) : nullptr;
  // The callee's landing pads need their own routine.
  if (summary != nullptr && summary->has_landing_pads &&
      function_.module[callee].personality != function_.module[function_.id].personality)
    return nullptr;
  return summary != nullptr && summary->can_inline && is_compatible(call, callee) ? summary
                                                                                  : nullptr;
}

bool Inliner::has_candidates() const {
  for (const BlockId block : function_.body->blocks()) {
    for (const InstId id : function_.body->insts(block)) {
      if (function_[id].opcode == Opcode::Call && inlinable_summary(function_[id]) != nullptr)
        return true;
    }
  }
  return false;
}

bool Inliner::run() {
  ir::Body& body = *function_.body;
  calls_.clear();
  size_ = stack_bytes_ = 0;
  bool returns_twice = false;
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) {
      size_ += function_.cost(body[id]);
      // Splitting the entry block would leave an alloca that follows the call outside it.
      if (body[id].opcode == Opcode::Alloca && block == body.entry() &&
          function_.number(function_.operand(id, 0))) {
        if (id != function_.first(block)) function_.move_before(function_.first(block), id);
      }
      if (body[id].opcode != Opcode::Call) continue;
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
    return summary == nullptr || !is_worthwhile(call, function_.callee(body[call]), *summary);
  });
  if (calls_.empty()) return false;

  // From the last, so that each split moves only what lies between two calls.
  const size_t old_block_limit = body.block_limit();
  last_parts_.assign(old_block_limit, {});
  for (size_t at = calls_.size(); at-- > 0;)
    inline_call(calls_[at], function_.callee(body[calls_[at]]));
  for (const BlockId block : IdRange<BlockId>(old_block_limit)) {
    function_.for_each_phi(block, [&](InstId phi) {
      for (Value& entry : body.operands(phi)) {
        if (entry.is_block() && last_parts_.get(entry.block())) entry = last_parts_[entry.block()];
      }
    });
  }
  function_.tidy_flow();
  return true;
}

}  // namespace dropforge::opt
