#include "opt/inline.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

using ir::AttributeKind;

// What its attributes say of the CPU and of its features; none where they are silent.
std::array<StringId, 2> cpu_of(const ir::Module& module, ir::GlobalId function) {
  const auto text_of = [&](std::string_view key) {
    const ir::Attribute* found = find_function_attribute(module, function, key);
    return found != nullptr ? found->text : StringId();
  };
  return {text_of("target-cpu"), text_of("target-features")};
}

// The copy would be a slot, whose address is a plain `ptr`.
bool copies_from_another_space(const ir::Module& module, ir::GlobalId function) {
  const std::span<const TypeId> parameters = module.types[module[function].value_type].members;
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].index > ir::kPtr.index &&
        module.attributes.has(parameter_attributes(module, function, index), AttributeKind::ByVal))
      return true;
  }
  return false;
}

bool guards_slots(const ir::Module& module, ir::GlobalId function) {
  using enum AttributeKind;
  return std::ranges::any_of(
      std::array{StackProtect, StackProtectStrong, StackProtectReq},
      [&](AttributeKind kind) { return has_function_attribute(module, function, kind); });
}

}  // namespace

bool is_compatible(const Function& caller, const Inst& call, ir::GlobalId callee) {
  const ir::Module& module = caller.module;
  const ir::CallSite& site = module[call.call_site()];
  const ir::AttributeListId attributes = module[callee].attributes;
  if (site.bundles || call.tail_kind() == ir::TailKind::MustTail ||
      module[callee].garbage_collector)
    return false;
  if (copies_from_another_space(module, callee)) return false;
  // The callee's landing pads need their own routine.
  if (const Value own = module[caller.id].personality;
      own && module[callee].personality && module[callee].personality != own)
    return false;
  for (const ir::AttributeListId list : {site.attributes, attributes}) {
    if (has_function_attribute(module, list, AttributeKind::NoInline)) return false;
  }
  // A callee's protection and its CPU's features must hold in the caller too.
  const ir::AttributeSetId theirs = module.attributes.at(attributes, ir::kFunctionSlot);
  const ir::AttributeSetId ours =
      module.attributes.at(module[caller.id].attributes, ir::kFunctionSlot);
  if (theirs == ours) return true;
  for (const AttributeKind kind : {AttributeKind::StackProtectReq,
                                   AttributeKind::NullPointerIsValid, AttributeKind::AlignStack}) {
    if (module.attributes.has(theirs, kind) && !module.attributes.has(ours, kind)) return false;
  }
  const auto is_met = [](StringId needed, StringId present) {
    return !needed || needed == present;
  };
  return std::ranges::equal(cpu_of(module, callee), cpu_of(module, caller.id), is_met) ||
         has_function_attribute(module, attributes, AttributeKind::AlwaysInline);
}

const Summary* Inliner::inlinable_summary(const Inst& call) const {
  const ir::Module& module = function_.module;
  const ir::GlobalId callee = function_.callee(call);
  const Summary* summary = callee ? function_.facts.summary(callee, function_.id) : nullptr;
  if (summary == nullptr || !summary->can_inline || !is_compatible(function_, call, callee))
    return nullptr;
  const bool changes_convention =
      summary->passes_vectors && cpu_of(module, callee) != cpu_of(module, function_.id);
  const bool loses_guard = summary->stack_bytes != 0 && guards_slots(module, callee) &&
                           !guards_slots(module, function_.id) &&
                           !has_function_attribute(module, callee, AttributeKind::AlwaysInline);
  return changes_convention || loses_guard ? nullptr : summary;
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
