#include "opt/splice.h"

#include <algorithm>
#include <ranges>

namespace dropforge::opt {

bool is_tied_to_its_frame(const Function& function, const Inst& inst) {
  using enum ir::Intrinsic;
  const ir::Intrinsic intrinsic = function.intrinsic(inst);
  if (intrinsic != Unknown) {
    return intrinsic == VaStart || intrinsic == Frameaddress || intrinsic == Returnaddress ||
           intrinsic == Addressofreturnaddress;
  }
  const std::string_view name = function.module.name_of(function.callee(inst));
  return !name.starts_with("llvm.x86.") && !name.starts_with("llvm.aarch64.");
}

void adopt_personality(Function& caller, ir::GlobalId callee) {
  if (const Value personality = caller.module[callee].personality)
    caller.module[caller.id].personality = personality;
}

// Splitting the entry block would leave an alloca that follows the call outside it.
void Splicer::gather_slots() {
  const BlockId entry = function_.body->entry();
  for (const InstId id : function_.body->insts(entry)) {
    if (function_[id].opcode == Opcode::Alloca && function_.number(function_.operand(id, 0)) &&
        id != function_.first(entry))
      function_.move_before(function_.first(entry), id);
  }
}

// The new block gets what follows, and the old one is left without a terminator.
BlockId Splicer::split_after(InstId inst) {
  ir::Body& body = *function_.body;
  const BlockId rest = body.create_block();
  body.insert_block(rest, body[body[inst].block].next);
  while (const InstId moved = body[inst].next) {
    body.detach(moved);
    body.append(rest, moved);
  }
  return rest;
}

// The pad's phis and its exception become phis of a second block, which a `resume` can jump to.
// They keep their ids, and so their uses; the pad gets copies.
void Splicer::split_pad(BlockId pad) {
  ir::Body& body = *function_.body;
  InstId exception = function_.first(pad);
  while (body[exception].opcode != Opcode::LandingPad) exception = body[exception].next;
  const BlockId rest = split_after(exception);
  const InstId first_other = function_.first(rest);
  copies_.clear();
  for (const InstId id : body.insts(pad)) copies_.push_back(id);
  for (const InstId id : copies_) {
    if (has_trait(body[id].opcode, ir::kInert)) {
      body.erase(id);
      continue;
    }
    operands_.assign(body.operands(id).begin(), body.operands(id).end());
    const InstId copy = body.create(body[id], operands_);
    body.append(pad, copy);
    function_.move_before(first_other, id);
    body[id].opcode = Opcode::Phi;
    body[id].flags = 0;
    body.set_pooled_operands(id, {{copy, pad}});
  }
  body.append(pad, body.create({.opcode = Opcode::Br, .words = {rest}}));
  pad_bodies_.set(pad, rest);
  last_parts_[pad] = rest;
}

void Splicer::follow_terminators(size_t block_limit) {
  for (const BlockId block : IdRange<BlockId>(block_limit)) {
    function_.for_each_phi(block, [&](InstId phi) {
      for (Value& entry : function_.body->operands(phi)) {
        if (entry.is_block() && last_parts_.get(entry.block())) entry = last_parts_[entry.block()];
      }
    });
  }
}

// A `byval` argument is the callee's own copy.
Value Splicer::pass_argument(InstId call, ir::GlobalId callee, uint32_t index) {
  ir::Module& module = function_.module;
  const Value argument = function_.operand(call, index + 1);
  const ir::AttributeSetId attributes = parameter_attributes(module, callee, index);
  const ir::Attribute* by_value = module.attributes.find(attributes, ir::AttributeKind::ByVal);
  if (by_value == nullptr) return argument;

  const ir::Attribute* alignment = module.attributes.find(attributes, ir::AttributeKind::Align);
  const uint64_t bytes = std::max<uint64_t>(alignment != nullptr ? alignment->number : 1,
                                            function_.layout.preferred_alignment(by_value->type));
  const Value copy = function_.insert_slot(by_value->type, ir::Align::of(bytes));
  const Inst fill = Function::call_record(function_.facts.memcpy_site, ir::kVoid);
  const Value size =
      module.integer(ir::kI64, static_cast<int64_t>(function_.layout.size(by_value->type)));
  function_.insert(
      call, fill,
      {function_.facts.memcpy_function, copy, argument, size, module.integer(ir::kI1, 0)});
  return copy;
}

void Splicer::copy_body(const ir::Body& source, InstId call, BlockId before) {
  ir::Body& body = *function_.body;
  blocks_.resize(source.block_limit());
  copies_.clear();
  for (const BlockId block : source.blocks()) {
    blocks_[block] = body.create_block();
    body.insert_block(blocks_[block], before);
    for (const InstId id : source.insts(block)) {
      if (has_trait(source[id].opcode, ir::kInert)) continue;
      const InstId copy = body.create(source[id], source.operands(id));
      if (function_.facts.is_for_reading) {
        function_.copy_place(body, call, copy);
      } else {
        function_.copy_place(source, id, copy);
      }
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
      if (operand.is_local()) {
        operand = values_[operand.inst()];
      } else if (operand.is_block()) {
        operand = blocks_[operand.block()];
      }
    }
    // `tail` promised that the callee needs nothing of a frame that is now this one.
    if (body[copy].opcode == Opcode::Call && body[copy].tail_kind() == ir::TailKind::Tail)
      body[copy].detail = 0;
  }
}

void Splicer::take_pad_inputs(BlockId pad, BlockId from) {
  pad_inputs_.clear();
  function_.for_each_phi(pad, [&](InstId phi) {
    const std::span<Value> entries = function_.body->operands(phi);
    const auto entry = std::ranges::find(entries, Value(from)) - 1;
    pad_inputs_.push_back(*entry);
    std::ranges::copy(entries.last(2), entry);
    function_.body->truncate_operands(phi, entries.size() - 2);
  });
}

void Splicer::make_invoke(InstId call, BlockId pad) {
  ir::Body& body = *function_.body;
  const BlockId block = body[call].block;
  const BlockId rest = split_after(call);
  body.for_each_successor(rest, [&](BlockId next) {
    function_.for_each_phi(next, [&](InstId phi) {
      std::ranges::replace(body.operands(phi), Value(block), Value(rest));
    });
  });
  body[call].opcode = Opcode::Invoke;
  body[call].detail = 0;
  body[call].set_extra(function_.facts.invoke_site(body[call].call_site()).index);
  body.append_operand(call, rest);
  body.append_operand(call, pad);
}

void Splicer::unwind_to(BlockId pad) {
  ir::Body& body = *function_.body;
  const InstId outer = function_.first_after_phis(pad);
  const auto enter = [&](BlockId target, InstId from) {
    size_t index = 0;
    function_.for_each_phi(target, [&](InstId phi) {
      // The last phi of a pad's body is its exception.
      const Value input = index < pad_inputs_.size() ? pad_inputs_[index++] : body[from].words[0];
      function_.add_incoming(phi, input, body[from].block);
    });
  };
  // From the last, so that each split moves only what lies between two calls.
  for (const InstId copy : std::views::reverse(copies_)) {
    if (body[copy].opcode == Opcode::Call && function_.may_unwind(body[copy]) &&
        function_.intrinsic(body[copy]) == ir::Intrinsic::None &&
        function_.module.constant_record(function_.operand(copy, 0)) == nullptr)
      make_invoke(copy, pad);
  }
  for (const InstId copy : copies_) {
    if (body[copy].opcode == Opcode::Invoke && body.operands(copy).back() == Value(pad)) {
      enter(pad, copy);
    } else if (body[copy].opcode == Opcode::Resume) {
      enter(pad_bodies_[pad], copy);
      function_.set_jump(body[copy].block, pad_bodies_[pad]);
    } else if (body[copy].opcode == Opcode::LandingPad) {
      body[copy].flags |= body[outer].flags & ir::kCleanup;
      for (size_t index = 0; index < body.operands(outer).size(); ++index) {
        const Value clause = body.operands(outer)[index];
        if (std::ranges::count(body.operands(copy), clause) == 0) body.append_operand(copy, clause);
      }
    }
  }
}

void Splicer::replace_call(InstId call) {
  ir::Body& body = *function_.body;
  const ir::GlobalId callee = function_.callee(body[call]);
  const ir::Body& source = *function_.module[callee].body;
  values_.resize(source.inst_limit());
  for (uint32_t index = 0; index < source.argument_count(); ++index)
    values_[InstId(index)] = pass_argument(call, callee, index);

  const BlockId before = body[call].block;
  const BlockId after = split_after(call);
  if (!last_parts_[before]) last_parts_[before] = after;
  copy_body(source, call, after);
  if (body[call].opcode == Opcode::Invoke) {
    const BlockId pad = body.operands(call).back().block();
    body.append(after,
                body.create({.opcode = Opcode::Br, .words = {body.operands(call).end()[-2]}}));
    take_pad_inputs(pad, before);
    unwind_to(pad);
  }

  const InstId result =
      body[call].type != ir::kVoid ? function_.insert_phi(after, body[call].type) : InstId();
  for (const InstId copy : copies_) {
    if (body[copy].opcode == Opcode::Ret)
      function_.add_incoming(result, body[copy].words[0], body[copy].block);
    if (body[copy].opcode == Opcode::Ret || body[copy].opcode == Opcode::RetVoid)
      function_.set_jump(body[copy].block, after);
  }
  body.append(before, body.create({.opcode = Opcode::Br, .words = {blocks_[source.entry()]}}));
  if (result && !body.operands(result).empty()) return body.replace(call, result);
  if (!result) return body.erase(call);
  body.erase(result);
  body.replace(call, function_.module.poison(body[call].type));
}

void Splicer::replace(std::span<const InstId> calls) {
  ir::Body& body = *function_.body;
  ir::Module& module = function_.module;
  gather_slots();
  pad_bodies_.clear();
  last_parts_.assign(body.block_limit(), {});
  for (const InstId call : calls) {
    if (body[call].opcode != Opcode::Invoke || !module[function_.callee(body[call])].personality)
      continue;
    if (const BlockId pad = body.operands(call).back().block(); !pad_bodies_.get(pad))
      split_pad(pad);
  }
  if (!pad_bodies_.empty()) follow_terminators(last_parts_.size());

  // From the last, so that each split moves only what lies between two calls.
  last_parts_.assign(body.block_limit(), {});
  for (const InstId call : std::views::reverse(calls)) replace_call(call);
  follow_terminators(last_parts_.size());
  function_.flow_changed();
}

}  // namespace dropforge::opt
