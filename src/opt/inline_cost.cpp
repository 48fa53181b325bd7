// What to inline. Sizes are in Function::cost's units, which are roughly machine instructions.
#include <algorithm>

#include "opt/alias.h"
#include "opt/fold.h"
#include "opt/inline.h"

namespace dropforge::opt {
namespace {

using ir::AttributeKind;

constexpr uint32_t kUsualLimit = 45, kHintedLimit = 70, kLoopBonus = 30, kSlotBonus = 20,
                   kColdLimit = 6, kOnlyCallLimit = 200, kOnlyCallInLoopLimit = 800;
constexpr uint32_t kLargestSimulated = 1500;
// Slots are not shared, so a frame holds those of everything that was inlined into it.
constexpr uint64_t kMostStack = 4096, kMostRecursiveStack = 256, kMostStackOfOnlyCall = 65536;

// It runs only on the way to a failure, or while an exception is thrown.
bool is_exceptional(const Function& function, BlockId block) {
  const Opcode last = function[function.terminator(block)].opcode;
  return last == Opcode::Unreachable || last == Opcode::Resume ||
         function[function.first_after_phis(block)].opcode == Opcode::LandingPad;
}

bool passes_vectors(const Function& function, const Inst& inst) {
  if (info(inst.opcode).shape != ir::Shape::Call || function.intrinsic(inst) != ir::Intrinsic::None)
    return false;
  const auto may_be_affected = [&](TypeId type) {
    constexpr uint64_t kBaselineRegister = 16;
    return function.module.types[type].is_vector() ||
           function.layout.size(type) > kBaselineRegister;
  };
  return may_be_affected(inst.type) ||
         std::ranges::any_of(function.body->operands(inst), may_be_affected,
                             [&](Value operand) { return function.type_of(operand); });
}

// What its attributes say of the CPU and of its features; none where they are silent.
std::array<StringId, 2> cpu_of(const ir::Module& module, ir::GlobalId function) {
  const ir::AttributeSetId set =
      module.attributes.at(module[function].attributes, ir::kFunctionSlot);
  const auto text_of = [&](std::string_view key) {
    const StringId interned = module.strings.find(key);
    const ir::Attribute* found = interned ? module.attributes.find(set, interned) : nullptr;
    return found != nullptr ? found->text : StringId();
  };
  return {text_of("target-cpu"), text_of("target-features")};
}

bool guards_slots(const ir::Module& module, ir::GlobalId function) {
  using enum AttributeKind;
  return std::ranges::any_of(
      std::array{StackProtect, StackProtectStrong, StackProtectReq}, [&](AttributeKind kind) {
        return has_function_attribute(module, module[function].attributes, kind);
      });
}

}  // namespace

Summary Inliner::summarise() {
  const ir::Body& body = *function_.body;
  const ir::Global& global = function_.module[function_.id];
  Summary summary{.effects = Effects::none(),
                  .inlined_depth = std::exchange(inlined_depth_, 0),
                  .can_inline = !function_.facts[function_.id].has_block_addresses,
                  .never_returns = true,
                  .may_unwind = false};
  const Aliases aliases(function_);
  const auto note = [&](Value address, bool reads, bool writes) {
    const Value object = aliases.locate(address).object;
    if (function_.is(object, Opcode::Alloca) ||
        (object.is_global() && function_.facts.is_read_only(object.global())))
      return;
    summary.effects.reads_arguments |= reads;
    summary.effects.writes_arguments |= writes;
    if (function_.is(object, Opcode::Argument)) return;
    summary.effects.reads_any |= reads;
    summary.effects.writes_any |= writes;
    summary.effects.writes_errno |= writes;
  };
  const ir::Cfg& cfg = function_.cfg();
  bool has_landing_pads = false;
  for (const BlockId block : cfg.order()) {
    for (const InstId id : body.insts(block)) {
      const Inst& inst = body[id];
      summary.size += function_.cost(inst);
      if (inst.opcode == Opcode::Ret || inst.opcode == Opcode::RetVoid)
        summary.never_returns = false;
      summary.has_indirect_calls |=
          inst.opcode == Opcode::Call && body.operands(inst)[0].is_local();
      summary.passes_vectors = summary.passes_vectors || passes_vectors(function_, inst);
      summary.may_unwind = summary.may_unwind || function_.may_unwind(inst);
      has_landing_pads |= inst.opcode == Opcode::LandingPad || inst.opcode == Opcode::Resume;
      if (inst.opcode == Opcode::Alloca) {
        const std::optional<int64_t> count = function_.number(inst.words[0]);
        const uint64_t size = function_.layout.size(inst.element_type());
        summary.can_inline &=
            block == body.entry() && count >= 0 && count < INT32_MAX && size < INT32_MAX;
        if (summary.can_inline)
          summary.stack_bytes = static_cast<uint32_t>(
              std::min<uint64_t>(summary.stack_bytes + size * *count, INT32_MAX));
        continue;
      }
      summary.can_inline &= function_.can_duplicate(inst) && !is_tied_to_its_frame(function_, inst);

      const Effects effects = function_.effects(inst);
      if ((inst.opcode == Opcode::Load || inst.opcode == Opcode::Store) && inst.flags == 0) {
        note(body.operands(inst).back(), effects.reads(), effects.writes());
        continue;
      }
      summary.effects.has_others |= effects.has_others;
      summary.effects.writes_errno |= effects.writes_errno;
      note({}, effects.reads_any, effects.writes_any);
      for (const Value operand :
           effects.reads() || effects.writes() ? body.operands(inst) : std::span<const Value>()) {
        const ir::Type& type = function_.module.types[function_.type_of(operand)];
        if (type.is_pointer() && operand != body.operands(inst)[0])
          note(operand, effects.reads_arguments, effects.writes_arguments);
        if (type.is_aggregate() || type.is_vector())
          note({}, effects.reads_arguments, effects.writes_arguments);
      }
    }
    // A loop may never end.
    for (const BlockId next : cfg.successors(block))
      summary.effects.has_others |= cfg.position(next) <= cfg.position(block);
  }
  if (!has_landing_pads) function_.module[function_.id].personality = {};
  // Instructions that cost nothing to run still take time to compile.
  constexpr size_t kMostRecordsPerUnit = 8;
  summary.size =
      std::max(summary.size, static_cast<uint32_t>(body.inst_limit() / kMostRecordsPerUnit));
  summary.effects.has_others |= summary.never_returns;
  // Copying a byval argument reads it; and another module's copy of the function may have been
  // optimised less.
  for (uint32_t index = 0; index < body.argument_count(); ++index) {
    const ir::AttributeSetId set =
        function_.module.attributes.at(global.attributes, ir::kFirstParameterSlot + index);
    summary.effects.reads_arguments |= function_.module.attributes.has(set, AttributeKind::ByVal);
  }
  if (global.linkage != ir::Linkage::External && !ir::is_local(global.linkage))
    summary.effects = {};
  return summary;
}

bool is_compatible(const Function& caller, const Inst& call, ir::GlobalId callee) {
  const ir::Module& module = caller.module;
  const ir::CallSite& site = module[call.call_site()];
  const ir::AttributeListId attributes = module[callee].attributes;
  if (site.bundles || call.tail_kind() == ir::TailKind::MustTail ||
      module[callee].garbage_collector)
    return false;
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
  const bool loses_guard =
      summary->stack_bytes != 0 && guards_slots(module, callee) &&
      !guards_slots(module, function_.id) &&
      !has_function_attribute(module, module[callee].attributes, AttributeKind::AlwaysInline);
  return changes_convention || loses_guard ? nullptr : summary;
}

// What is left of the callee once constant arguments have decided what they can. Its blocks are in
// reverse postorder. Counting stops above `limit`.
uint32_t Inliner::size_given_arguments(InstId call, uint32_t limit) {
  const ir::Body& source = *callee_.body;
  values_.assign(source.inst_limit(), {});
  for (uint32_t index = 0; index < source.argument_count(); ++index) {
    if (const Value argument = function_.operand(call, index + 1); !argument.is_local())
      values_[InstId(index)] = argument;
  }
  blocks_.assign(source.block_limit(), {});
  blocks_[source.entry()] = source.entry();
  uint32_t size = 0;
  for (const BlockId block : source.blocks()) {
    if (!blocks_[block]) continue;
    // Such code is seldom run, and is laid out apart.
    const bool is_doomed = is_exceptional(callee_, block);
    for (const InstId id : source.insts(block)) {
      const Inst& inst = source[id];
      const std::span<const Value> operands = source.operands(inst);
      const auto known = [&](Value value) {
        return value.is_local() && values_[value.inst()] ? values_[value.inst()] : value;
      };
      if (inst.opcode == Opcode::CondBr || inst.opcode == Opcode::Switch) {
        if (const BlockId taken = decided_target(callee_, inst, known(operands[0]))) {
          blocks_[taken] = taken;
          continue;
        }
      } else if (operands.size() <= 3 && info(inst.opcode).shape != ir::Shape::Call &&
                 inst.opcode != Opcode::Phi && !operands.empty()) {
        std::array<Value, 3> folded;
        std::ranges::transform(operands, folded.begin(), known);
        if (const Value result = fold(callee_, inst, folded); result && !result.is_local()) {
          values_[id] = result;
          continue;
        }
      }
      if (is_terminator(inst.opcode))
        source.for_each_successor(block, [&](BlockId next) { blocks_[next] = next; });
      size += is_doomed ? callee_.cost(inst) / 2 : callee_.cost(inst);
    }
    if (size > limit) break;
  }
  return size;
}

bool Inliner::is_worthwhile(InstId call, ir::GlobalId callee, const Summary& summary) {
  const ir::Module& module = function_.module;
  const auto callee_has = [&](AttributeKind kind) {
    return has_function_attribute(module, module[callee].attributes, kind);
  };
  const auto accept = [&] {
    inlined_depth_ = std::max(inlined_depth_, summary.inlined_depth + 1);
    size_ += summary.size;
    stack_bytes_ += summary.stack_bytes;
    return true;
  };
  // In a chain of calls, each level would optimise all those below it once more.
  constexpr uint32_t kDeepest = 32;
  if (summary.inlined_depth >= kDeepest && summary.size > kUsualLimit) return false;
  constexpr uint64_t kLargestForced = 200'000;
  if (callee_has(AttributeKind::AlwaysInline)) return size_ < kLargestForced && accept();
  const uint32_t saved = function_.cost(function_[call]);
  if (summary.size <= saved && summary.stack_bytes == 0) return true;
  if (size_ > size_limit_) return false;

  const bool is_only_call = function_.facts.is_called_just_once(callee);
  const uint64_t most_stack = function_.facts[function_.id].is_recursive ? kMostRecursiveStack
                              : is_only_call                             ? kMostStackOfOnlyCall
                                                                         : kMostStack;
  if (summary.stack_bytes != 0 && stack_bytes_ + summary.stack_bytes > most_stack) return false;
  const BlockId block = function_[call].block;
  const bool is_cold =
      callee_has(AttributeKind::Cold) || summary.never_returns || is_exceptional(function_, block);
  const bool is_in_loop = static_cast<bool>(function_.loops().loop_of(block));
  // This saves a call and costs no code, but everything that is inlined is optimised once more.
  if (is_only_call && !is_cold &&
      summary.size <= (is_in_loop ? kOnlyCallInLoopLimit : kOnlyCallLimit))
    return accept();

  uint32_t limit = callee_has(AttributeKind::InlineHint) ? kHintedLimit : kUsualLimit;
  if (is_in_loop) limit += kLoopBonus;
  if (function_.facts.is_eager) limit *= 2;
  bool has_constant = false;
  for (const Value argument : function_.body->operands(call).subspan(1)) {
    has_constant |= !argument.is_local() && !argument.is_block();
    if (function_.is(argument, Opcode::Alloca)) limit += kSlotBonus;
  }
  const ir::AttributeListId own = module[function_.id].attributes;
  if (is_cold || has_function_attribute(module, own, AttributeKind::OptSize) ||
      has_function_attribute(module, own, AttributeKind::MinSize))
    limit = kColdLimit;
  limit += saved;
  if (summary.size <= limit) return accept();
  if (summary.size > (has_constant ? kLargestSimulated : 2 * limit)) return false;
  callee_.open(callee);
  return size_given_arguments(call, limit) <= limit && accept();
}

}  // namespace dropforge::opt
