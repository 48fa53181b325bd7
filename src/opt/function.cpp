#include "opt/function.h"

#include <algorithm>

#include "ir/excerpts.h"

namespace dropforge::opt {
namespace {

bool names_same_blocks(std::span<const Value> entries, std::span<const Value> others) {
  if (entries.size() != others.size()) return false;
  for (size_t at = 1; at < entries.size(); at += 2) {
    if (entries[at] != others[at]) return false;
  }
  return true;
}

}  // namespace

InstId Function::first_after_phis(BlockId block) const {
  InstId inst = first(block);
  while ((*body)[inst].opcode == Opcode::Phi) inst = (*body)[inst].next;
  return inst;
}

ir::GlobalId Function::callee(const Inst& call) const {
  const Value target = body->resolve(body->operands(call)[0]);
  if (!target.is_global()) return {};
  const ir::Global& global = module[target.global()];
  const ir::CallSite& site = module[call.call_site()];
  const bool matches = global.is_function() && global.value_type == site.function_type &&
                       global.convention == site.convention;
  return matches ? target.global() : ir::GlobalId();
}

bool Function::may_unwind(const Inst& inst) const {
  if (inst.opcode != Opcode::Call && inst.opcode != Opcode::Invoke)
    return inst.opcode == Opcode::Resume;
  if (has_function_attribute(module, module[inst.call_site()].attributes,
                             ir::AttributeKind::NoUnwind))
    return false;
  const ir::GlobalId target = callee(inst);
  if (!target) return true;
  if (module[target].intrinsic > ir::Intrinsic::Unknown ||
      has_function_attribute(module, target, ir::AttributeKind::NoUnwind))
    return false;
  const Summary* summary = facts.summary(target, id);
  return summary == nullptr || summary->may_unwind;
}

Effects Function::effects(const Inst& inst) const {
  switch (inst.opcode) {
    case Opcode::Load: return inst.flags == 0 ? kReads : Effects();
    case Opcode::Store: return inst.flags == 0 ? kWrites : Effects();
    case Opcode::Call: {
      const ir::GlobalId target = callee(inst);
      if (module[inst.call_site()].bundles ||
          module.constant_record(body->operands(inst)[0]) != nullptr)
        return {};
      Effects known = facts.effects_of_site(inst.call_site());
      if (!target) return known;
      const ir::Intrinsic kind = module[target].intrinsic;
      if (is_block_operation(kind) && !module.is_zero(body->operands(inst)[4])) return {};
      known = known & facts[target].declared;
      const Summary* summary = facts.summary(target, id);
      return summary != nullptr ? known & summary->effects : known;
    }
    case Opcode::Resume: return {};
    default: return has_trait(inst.opcode, ir::kEffects) ? Effects() : Effects::none();
  }
}

bool Function::is_speculatable(const Inst& inst) const {
  switch (inst.opcode) {
    case Opcode::Phi:
    case Opcode::Alloca:
    case Opcode::Load: return false;
    case Opcode::Call: {
      const ir::Intrinsic kind = intrinsic(inst);
      return kind != ir::Intrinsic::None && info(kind).effect == ir::IntrinsicEffect::Pure;
    }
    case Opcode::UDiv:
    case Opcode::SDiv:
    case Opcode::URem:
    case Opcode::SRem: {
      const std::optional<int64_t> divisor = number(body->resolve(inst.words[1]));
      return divisor && *divisor != 0 && *divisor != -1;
    }
    default: return !has_trait(inst.opcode, ir::kEffects | ir::kTerminator);
  }
}

uint32_t Function::cost(const Inst& inst) const {
  switch (inst.opcode) {
    case Opcode::Phi:
    case Opcode::Alloca:
    case Opcode::Br:
    case Opcode::Ret:
    case Opcode::RetVoid:
    case Opcode::Unreachable:
    case Opcode::Trunc:
    case Opcode::PtrToInt:
    case Opcode::IntToPtr:
    case Opcode::Freeze:
    case Opcode::ExtractValue:
    case Opcode::InsertValue: return 0;
    case Opcode::GetElementPtr: return body->operands(inst).back().is_local() ? 1 : 0;
    case Opcode::ZExt:
    case Opcode::SExt: return is(inst.words[0], Opcode::Load) ? 0 : 1;
    case Opcode::Switch: return static_cast<uint32_t>(body->operands(inst).size() / 2) + 1;
    case Opcode::UDiv:
    case Opcode::SDiv:
    case Opcode::URem:
    case Opcode::SRem:
    case Opcode::FDiv:
    case Opcode::FRem: return 4;
    case Opcode::Invoke: return 2 + static_cast<uint32_t>(body->operands(inst).size());
    case Opcode::Call:
      return is_speculatable(inst) ? 2 : 4 + static_cast<uint32_t>(body->operands(inst).size());
    default: return 1;
  }
}

bool Function::can_duplicate(const Inst& inst) const {
  if (inst.opcode == Opcode::IndirectBr || inst.opcode == Opcode::Alloca || inst.type == ir::kToken)
    return false;
  if (inst.opcode != Opcode::Call && inst.opcode != Opcode::Invoke) return true;
  const ir::GlobalId target = callee(inst);
  const auto has = [&](ir::AttributeKind kind) {
    return has_function_attribute(module, module[inst.call_site()].attributes, kind) ||
           (target && has_function_attribute(module, target, kind));
  };
  return !has(ir::AttributeKind::NoDuplicate) && !has(ir::AttributeKind::ReturnsTwice) &&
         inst.tail_kind() != ir::TailKind::MustTail;
}

Inst Function::offset_record(TypeId pointer) {
  Inst inst{.opcode = Opcode::GetElementPtr, .detail = kOffsetMark, .type = pointer};
  inst.set_extra(ir::kI8.index);
  return inst;
}

Value Function::insert_offset(InstId before, Value base, int64_t offset) {
  return offset == 0 ? base
                     : insert(before, offset_record(type_of(base)),
                              {base, module.integer(ir::kI64, offset)});
}

InstId Function::insert_slot(TypeId type, ir::Align alignment) {
  Inst slot{.opcode = Opcode::Alloca, .detail = alignment.code, .type = ir::kPtr};
  slot.set_extra(type.index);
  return insert(first(body->entry()), slot, {module.integer(ir::kI32, 1)});
}

BlockId Function::add_block(BlockId target) {
  const BlockId block = body->create_block();
  body->insert_block(block);
  body->append(block, body->create({.opcode = Opcode::Br, .words = {target}}));
  flow_changed();
  return block;
}

void Function::set_jump(BlockId block, BlockId target) {
  Inst& last = (*body)[terminator(block)];
  last.opcode = Opcode::Br;
  last.detail = 0;
  last.words = {target};
  flow_changed();
}

void Function::set_branch(BlockId block, Value condition, BlockId if_true, BlockId if_false,
                          Likelihood likelihood) {
  Inst& last = (*body)[terminator(block)];
  last.opcode = Opcode::CondBr;
  last.detail = static_cast<uint8_t>(likelihood);
  last.words = {condition, if_true, if_false};
  flow_changed();
}

void Function::retarget(BlockId block, BlockId from, BlockId to) {
  std::ranges::replace(body->operands(terminator(block)), Value(from), Value(to));
  flow_changed();
}

Value Function::incoming(InstId phi, BlockId from) const {
  const std::span<const Value> entries = body->operands((*body)[phi]);
  for (size_t at = entries.size(); at > 0; at -= 2) {
    if (entries[at - 1] == Value(from)) return body->resolve(entries[at - 2]);
  }
  return {};
}

void Function::copy_incoming(BlockId block, BlockId model, BlockId added) {
  for_each_phi(block, [&](InstId phi) { add_incoming(phi, incoming(phi, model), added); });
}

void Function::empty_unreachable(BlockId block) {
  for (const InstId inst : body->insts(block)) body->erase(inst);
  if (is_pinned(block)) {
    body->append(block, body->create({.opcode = Opcode::Unreachable}));
  } else {
    body->detach_block(block);
  }
}

void Function::tidy_flow() {
  flow_changed();
  bool has_removed = false;
  ir::build_cfg(*body, cfg_);
  for (const BlockId block : body->blocks()) {
    if (cfg_.is_reachable(block) ||
        (is_pinned(block) && (*body)[first(block)].opcode == Opcode::Unreachable))
      continue;
    empty_unreachable(block);
    has_removed = true;
  }
  if (has_removed) cfg_.drop_edges_of_unreachable();
  cfg_.find_predecessors();
  has_cfg_ = true;

  stamps_.resize(body->block_limit());
  for (const BlockId block : cfg_.order()) {
    // Most phis name the same blocks as the one before.
    std::span<const Value> intact;
    for_each_phi(block, [&](InstId phi) {
      if (names_same_blocks(intact, body->operands(phi))) return;
      ++stamp_;
      for (const BlockId from : cfg_.predecessors(block)) stamps_[from] = stamp_;
      const std::span<Value> entries = body->operands(phi);
      size_t kept = entries.size();
      for (size_t at = entries.size(); at > 0; at -= 2) {
        if (std::exchange(stamps_[entries[at - 1].block()], 0) != stamp_) continue;
        entries[--kept] = entries[at - 1];
        entries[--kept] = entries[at - 2];
      }
      if (kept == 0) {
        intact = entries;
        return;
      }
      std::copy(entries.begin() + static_cast<ptrdiff_t>(kept), entries.end(), entries.begin());
      body->truncate_operands(phi, entries.size() - kept);
    });
  }
}

std::string Function::text() {
  for (const BlockId block : body->blocks()) {
    for (const InstId inst : body->insts(block)) {
      for (Value& operand : body->operands(inst)) operand = body->resolve(operand);
    }
  }
  return ir::Excerpts(module, id).value(id);
}

const ir::Cfg& Function::cfg() {
  if (!std::exchange(has_cfg_, true)) {
    ir::build_cfg(*body, cfg_);
    cfg_.find_predecessors();
  }
  return cfg_;
}

const DominatorTree<BlockId>& Function::dominators() {
  if (!std::exchange(has_dominators_, true)) dominators_.build(cfg());
  return dominators_;
}

const Loops& Function::loops() {
  if (!std::exchange(has_loops_, true)) loops_.build(cfg(), dominators());
  return loops_;
}

}  // namespace dropforge::opt
