// Arguments, calls and returns, as lists of leaves that the target's convention places.
#include <algorithm>

#include "codegen/pieces.h"
#include "codegen/translator.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

using ir::AttributeKind;

}  // namespace

Translator::Translator(const Context& context, mir::Builder& builder)
    : context_(context), module_(context.module), layout_(context.layout), builder_(builder) {
  using enum AttributeKind;
  for (const ir::AttributeSetId set : IdRange<ir::AttributeSetId>(module_.attributes.set_count())) {
    const auto has = [&](auto... kinds) { return (module_.attributes.has(set, kinds) || ...); };
    affects_convention_.push_back(has(ZeroExt, SignExt, ByVal, StructRet, Nest, AlignStack,
                                      InAlloca, Preallocated, SwiftSelf, SwiftError, SwiftAsync)
                                      ? 1
                                      : 0);
  }
}

// `declared` are the callee's own attributes, which count as the call's.
void Translator::describe(std::vector<mir::Argument>& list, ir::TypeId type, mir::Value whole,
                          ir::AttributeSetId attributes, ir::AttributeSetId declared) {
  const ir::AttributeTable& table = module_.attributes;
  const auto has = [&](AttributeKind kind) {
    return table.has(attributes, kind) || table.has(declared, kind);
  };
  const auto find = [&](AttributeKind kind) {
    return table.find(table.has(attributes, kind) ? attributes : declared, kind);
  };

  mir::Argument argument{whole, context_.machine_type(type)};
  if (has_convention_attribute(attributes) || has_convention_attribute(declared)) [[unlikely]] {
    for (const AttributeKind kind :
         {AttributeKind::InAlloca, AttributeKind::Preallocated, AttributeKind::SwiftSelf,
          AttributeKind::SwiftError, AttributeKind::SwiftAsync}) {
      if (has(kind))
        unsupported(
            concat("the ", ir::kAttributeInfo[static_cast<size_t>(kind)].name, " attribute"));
    }
    if (has(AttributeKind::ZeroExt)) argument.extension = mir::Extend::Zero;
    if (has(AttributeKind::SignExt)) argument.extension = mir::Extend::Sign;
    argument.is_static_chain = has(AttributeKind::Nest);
    argument.is_result_address = has(AttributeKind::StructRet);
    if (const ir::Attribute* by_value = find(AttributeKind::ByVal)) {
      const ir::Attribute* alignment = find(AttributeKind::Align);
      if (layout_.size(by_value->type) > (1U << 30)) unsupported("a byval argument above 1 GiB");
      argument.is_by_value = true;
      argument.size = static_cast<uint32_t>(layout_.size(by_value->type));
      argument.alignment =
          alignment != nullptr ? alignment->number : layout_.alignment(by_value->type);
    }
    if (const ir::Attribute* alignment = find(AttributeKind::AlignStack))
      argument.alignment = alignment->number;
  }
  if (argument.type != mir::kAggregate) return list.push_back(argument);
  const size_t first = list.size();
  size_t index = 0;
  for_each_leaf(type, 0, [&](ir::TypeId member, uint64_t) {
    list.push_back({.value = whole ? builder_.part(whole, index++) : whole,
                    .type = context_.machine_type(member),
                    .alignment = kMemberAlignment});
  });
  const std::span members = std::span(list).subspan(first);
  if (module_.types[type].kind == ir::TypeKind::Array && !members.empty() &&
      std::ranges::all_of(members,
                          [&](const auto& each) { return each.type == members[0].type; })) {
    members[0].array_length = static_cast<uint32_t>(members.size());
    members[0].alignment = std::max(argument.alignment, kMemberAlignment);
  }
}

// The inverse of `describe`.
mir::Value Translator::collect(ir::TypeId type, const mir::Argument*& next) {
  return make_leaves(type, [&](mir::Type, int32_t) { return (next++)->value; });
}

void Translator::check_convention(ir::CallingConvention convention,
                                  const ir::Global* function) const {
  using enum ir::CallingConvention;
  if (convention == C || convention == Fast || convention == X86_64SysV) return;
  if (function != nullptr && Context::has_private_convention(*function)) return;
  unsupported(concat("calling convention ", static_cast<unsigned>(convention)));
}

void Translator::translate_arguments() {
  check_convention(function_->convention, function_);
  const ir::Type& signature = module_.types[function_->value_type];
  const auto attributes_at = [&](size_t slot) {
    return module_.attributes.at(function_->attributes, slot);
  };

  results_.clear();
  if (signature.element != ir::kVoid)
    describe(results_, signature.element, {}, attributes_at(ir::kResultSlot));
  returns_through_memory_ = !builder_.machine().returns_in_registers(results_);

  arguments_.clear();
  if (returns_through_memory_)
    arguments_.push_back({.type = mir::kPointer, .is_result_address = true});
  for (size_t index = 0; index < signature.members.size(); ++index) {
    describe(arguments_, signature.members[index], {},
             attributes_at(ir::kFirstParameterSlot + index));
  }
  builder_.machine().lower_arguments(
      builder_, arguments_, signature.is_vararg ? mir::Arity::Variadic : mir::Arity::Fixed);

  const auto result_address =
      std::ranges::find(arguments_, true, &mir::Argument::is_result_address);
  result_address_ = result_address != arguments_.end() ? result_address->value : mir::Value();
  const mir::Argument* next = arguments_.data() + (returns_through_memory_ ? 1 : 0);
  for (size_t index = 0; index < signature.members.size(); ++index) {
    values_[ir::InstId(index)] = collect(signature.members[index], next);
  }
}

void Translator::translate_return(ir::Value returned) {
  const mir::Value whole = returned ? value(returned) : mir::Value();
  call_hooks(policy_.exit_hooks);
  results_.clear();
  if (returns_through_memory_) {
    store(type_of(returned), whole, result_address_, 0);
  } else if (returned) {
    describe(results_, type_of(returned), whole,
             module_.attributes.at(function_->attributes, ir::kResultSlot));
  }
  if (result_address_ && results_.empty())
    results_.push_back(
        {.value = result_address_, .type = mir::kPointer, .is_result_address = true});
  if (builder_.function().frame.guard) check_stack_guard();
  builder_.machine().lower_return(builder_, results_);
}

// The function returns just what the call does, extended in the same way.
bool Translator::is_in_tail_position(const ir::Inst& call) const {
  ir::InstId next = call.next;
  while (has_trait((*body_)[next].opcode, ir::kInert)) next = (*body_)[next].next;
  const ir::Inst& last = (*body_)[next];
  if (builder_.function().frame.guard || result_address_) return false;
  if (last.opcode == ir::Opcode::RetVoid) {
    // A result that may come on the x87 stack has to be popped, even if nothing wants it.
    return results_.empty() ||
           (results_.size() == 1 && !results_[0].type.is_vector() && results_[0].type != mir::kF80);
  }
  if (last.opcode != ir::Opcode::Ret || !last.words[0].is_local() ||
      &(*body_)[last.words[0].inst()] != &call)
    return false;
  const ir::AttributeSetId promised = module_.attributes.at(function_->attributes, ir::kResultSlot);
  const mir::Extend given = results_.empty() ? mir::Extend::None : results_[0].extension;
  return (given == mir::Extend::Zero ||
          !module_.attributes.has(promised, AttributeKind::ZeroExt)) &&
         (given == mir::Extend::Sign || !module_.attributes.has(promised, AttributeKind::SignExt));
}

// Calling a function does not take its address.
inline mir::Value Translator::callee_address(ir::Value callee) {
  if (!callee.is_global() || !module_[callee.global()].is_function()) return value(callee);
  return mir::SymbolId(callee.global().index);
}

mir::Value Translator::translate_call(const ir::Inst& inst) {
  const std::span<const ir::Value> operands = body_->operands(inst);
  const ir::Global* callee = operands[0].is_global() ? &module_[operands[0].global()] : nullptr;
  if (callee != nullptr && callee->intrinsic != ir::Intrinsic::None) {
    if (info(callee->intrinsic).effect == ir::IntrinsicEffect::Marker) return {};
    if (info(callee->intrinsic).effect != ir::IntrinsicEffect::Pure) slot_contents_.forget_all();
    if (callee->intrinsic == ir::Intrinsic::Unknown) {
      if (const auto result = translate_runtime_intrinsic(inst, module_.strings[callee->name]))
        return *result;
    }
    return translate_intrinsic(inst, operands[0].global());
  }
  slot_contents_.forget_all();
  const ir::CallSite& site = module_[inst.call_site()];
  if (site.bundles) {
    unsupported(concat("the operand bundle \"",
                       module_.strings[StringId(module_.index_lists[site.bundles][0])], "\""));
  }
  if (const ir::Constant* record = module_.constant_record(operands[0]);
      record != nullptr && record->kind == ir::ConstantKind::InlineAsm) {
    return translate_inline_assembly(inst, *record);
  }
  check_convention(site.convention, callee);
  if (context_.settings.optimises && callee != nullptr && is_library_square_root(inst, *callee)) {
    return translate_square_root(operands[0], value(operands[1]));
  }

  const ir::AttributeTable& table = module_.attributes;
  const bool matches_callee = callee != nullptr && callee->value_type == site.function_type;
  const ir::AttributeListId declared = matches_callee ? callee->attributes : ir::AttributeListId();
  mir::FrameNeeds& frame = builder_.function().frame;
  frame.calls_returns_twice |=
      table.has(table.at(site.attributes, ir::kFunctionSlot), AttributeKind::ReturnsTwice) ||
      (callee != nullptr &&
       table.has(table.at(callee->attributes, ir::kFunctionSlot), AttributeKind::ReturnsTwice));

  // The verifier has seen to its position, and that its prototype is this function's.
  const bool must_be_tail = inst.tail_kind() == ir::TailKind::MustTail;
  if (must_be_tail) {
    call_hooks(policy_.exit_hooks);
    if (frame.guard) check_stack_guard();
  }

  results_.clear();
  if (inst.type != ir::kVoid) {
    describe(results_, inst.type, {}, table.at(site.attributes, ir::kResultSlot),
             table.at(declared, ir::kResultSlot));
  }
  arguments_.clear();
  mir::Value result_slot;
  if (!results_.empty() && !builder_.machine().returns_in_registers(results_)) {
    result_slot = must_be_tail
                      ? result_address_
                      : builder_.function().add_slot(layout_.size(inst.type),
                                                     layout_.preferred_alignment(inst.type));
    arguments_.push_back({.value = result_slot, .type = mir::kPointer, .is_result_address = true});
    results_.clear();
  }
  for (size_t index = 0; index < site.argument_count; ++index) {
    const ir::Value argument = operands[index + 1];
    const size_t slot = ir::kFirstParameterSlot + index;
    describe(arguments_, type_of(argument), value(argument), table.at(site.attributes, slot),
             table.at(declared, slot));
  }

  const ir::Type& signature = module_.types[site.function_type];
  // x86-64 has these on the stack, where only named ones take registers. Front ends pass them so.
  for (size_t index = signature.members.size(); index < site.argument_count; ++index) {
    const mir::Type unnamed = context_.machine_type(type_of(operands[index + 1]));
    if (unnamed.is_vector() && unnamed.total_bits() > 128)
      unsupported(concat(unnamed.text(), " as an unnamed argument"));
  }

  const bool may_be_tail = inst.tail_kind() == ir::TailKind::Tail && policy_.makes_tail_calls &&
                           !unwind_block_ && !result_slot && !frame.calls_returns_twice &&
                           is_in_tail_position(inst);
  block_has_ended_ =
      builder_.machine().lower_call(builder_, {.callee = callee_address(operands[0]),
                                               .arguments = arguments_,
                                               .results = results_,
                                               .is_vararg = signature.is_vararg,
                                               .unwind = unwind_block_,
                                               .is_tail = must_be_tail || may_be_tail,
                                               .must_be_tail = must_be_tail});
  if (block_has_ended_ || inst.type == ir::kVoid) return {};
  if (result_slot) return load(inst.type, result_slot, 0);
  const mir::Argument* next = results_.data();
  return collect(inst.type, next);
}

bool Translator::is_library_square_root(const ir::Inst& call, const ir::Global& callee) const {
  if (call.type != ir::kDouble && call.type != ir::kFloat) return false;
  const ir::CallSite& site = module_[call.call_site()];
  return callee.is_declaration() &&
         module_.strings[callee.name] == (call.type == ir::kFloat ? "sqrtf" : "sqrt") &&
         site.argument_count == 1 && type_of(body_->operands(call)[1]) == call.type &&
         call.tail_kind() != ir::TailKind::MustTail &&
         !module_.attributes.has(module_.attributes.at(site.attributes, ir::kFunctionSlot),
                                 AttributeKind::NoBuiltin);
}

// The library is needed only to set errno, for a negative argument.
mir::Value Translator::translate_square_root(ir::Value callee, mir::Value argument) {
  const mir::Type type = builder_.type_of(argument);
  const mir::Value root = builder_.op(mir::G_FSQRT, argument);
  const mir::BlockId before = builder_.current_block();
  const mir::BlockId negative = builder_.create_block();
  const mir::BlockId done = builder_.create_block();
  builder_.branch(builder_.compare(Predicate::Olt, argument, builder_.zero(type)), negative, done,
                  Likelihood::Unlikely);
  builder_.start_block(negative);
  const mir::Value reported =
      builder_.call_routine(module_.name_of(callee.global()), type, {argument});
  builder_.jump(done);
  builder_.start_block(done);
  const mir::Value result = builder_.phi(type);
  builder_.set_incoming(result, {{{root, before}, {reported, negative}}});
  return result;
}

}  // namespace dropforge::codegen
