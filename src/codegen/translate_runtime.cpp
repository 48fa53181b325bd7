// What run-time systems and profilers ask of a function: a stack guard, hooks, patchable code,
// stack maps and non-local jumps. The IR knows the intrinsics for these by name alone, so their
// types are checked here.
#include <algorithm>

#include "codegen/translator.h"
#include "mir/stack_map.h"
#include "support/error.h"

namespace dropforge::codegen {

void Translator::open_function() {
  mir::FrameNeeds& frame = builder_.function().frame;
  frame.keeps_frame_pointer = policy_.keeps_frame_pointer;
  frame.is_naked = policy_.is_naked;
  frame.prefix_nops = policy_.prefix_nops;
  frame.entry_nops = policy_.entry_nops;
  frame.outgoing_alignment = std::max(frame.outgoing_alignment, policy_.forced_alignment);
  if (wants_stack_guard()) {
    frame.guard = builder_.function().add_slot(8, 8);
    builder_.store(builder_.build({mir::LOAD_STACK_GUARD, mir::kPointer}).first, frame.guard, 0,
                   mir::kVolatile);
  }
  if (policy_.calls_fentry) builder_.build({mir::FENTRY_CALL});
  if (!policy_.is_naked) call_hooks(policy_.entry_hooks);
}

// `ssp` and `sspstrong` both protect every function that has any stack slot of its own.
bool Translator::wants_stack_guard() const {
  using ir::AttributeKind;
  const ir::AttributeSetId attributes =
      module_.attributes.at(function_->attributes, ir::kFunctionSlot);
  if (module_.attributes.has(attributes, AttributeKind::StackProtectReq)) return true;
  if (!module_.attributes.has(attributes, AttributeKind::StackProtect) &&
      !module_.attributes.has(attributes, AttributeKind::StackProtectStrong)) {
    return false;
  }
  for (const ir::InstId id : IdRange<ir::InstId>(body_->inst_limit())) {
    if ((*body_)[id].opcode == ir::Opcode::Alloca) return true;
  }
  return false;
}

void Translator::check_stack_guard() {
  const mir::Value saved =
      builder_.load(mir::kPointer, builder_.function().frame.guard, 0, mir::kVolatile);
  const mir::Value expected = builder_.build({mir::LOAD_STACK_GUARD, mir::kPointer}).first;
  const mir::BlockId smashed = builder_.create_block();
  const mir::BlockId intact = builder_.create_block();
  builder_.branch(builder_.compare(Predicate::Eq, saved, expected), intact, smashed,
                  mir::Likelihood::Likely);
  builder_.start_block(smashed);
  builder_.call_routine("__stack_chk_fail", {}, {});
  builder_.append({mir::UNREACHABLE});
  builder_.start_block(intact);
}

// GCC's own hooks get the function and its caller; `mcount` at most the latter.
void Translator::call_hooks(const FunctionPolicy::Hooks& hooks) {
  for (std::string_view name : hooks) {
    if (name.empty()) continue;
    if (name.starts_with('\1')) name.remove_prefix(1);
    const mir::Value caller = builder_.build({mir::RETURN_ADDRESS, mir::kPointer}).first;
    if (name == "__cyg_profile_func_enter" || name == "__cyg_profile_func_exit") {
      builder_.call_routine(name, {}, {builder_.function().symbol, caller});
    } else {
      builder_.call_routine(name, {}, {caller});
    }
  }
}

std::vector<mir::ListEntry> Translator::map_items(std::span<const ir::Value> arguments,
                                                  size_t first_live) {
  std::vector<mir::ListEntry> items{{value(arguments[0])}, {value(arguments[1])}};
  const int64_t bytes = builder_.integer_value(items[1].value).value_or(-1);
  if (!builder_.integer_value(items[0].value) || bytes < 0 || bytes > mir::kLargestPatch)
    unsupported("a stack map without a constant number, and size of up to 65535 bytes");
  for (const ir::Value live : arguments.subspan(first_live)) {
    if (module_.types[type_of(live)].is_aggregate()) unsupported("an aggregate in a stack map");
    items.push_back(mir::make_map_item(builder_, value(live)));
  }
  return items;
}

// The arguments: a number, a size, the callee, how many it takes, those, and the live values.
mir::Value Translator::translate_patch_point(const ir::Inst& inst) {
  constexpr size_t kFirstPassed = 4;
  const ir::CallSite& site = module_[inst.call_site()];
  const std::span<const ir::Value> arguments =
      body_->operands(inst).subspan(1, site.argument_count);
  check_convention(site.convention, nullptr);
  const auto passed = static_cast<uint64_t>(module_.integer_value(arguments[3]).value_or(-1));
  results_.clear();
  if (inst.type != ir::kVoid) describe(results_, inst.type, {}, {});
  if (passed > arguments.size() - kFirstPassed || unwind_block_ ||
      !builder_.machine().returns_in_registers(results_))
    unsupported("a patch point that unwinds, lacks arguments or returns in memory");
  const std::vector<mir::ListEntry> items = map_items(arguments, kFirstPassed + passed);
  arguments_.clear();
  for (const ir::Value argument : arguments.subspan(kFirstPassed, passed))
    describe(arguments_, type_of(argument), value(argument), {});

  // A callee in a register makes the call's size known.
  const mir::Value callee = value(arguments[2]);
  const mir::Value held = in_register(builder_, callee);
  builder_.machine().lower_call(builder_,
                                {.callee = held, .arguments = arguments_, .results = results_});

  mir::Function& function = builder_.function();
  mir::Inst* call = function.code.end() - 1;
  while (call->opcode != mir::CALL || call->operands[1]) --call;
  std::vector<mir::ListEntry> entries = items;
  entries.insert(entries.end(), function.list(*call).begin(), function.list(*call).end());
  function.set_list(*call, entries);
  call->opcode = mir::PATCHPOINT;
  if (builder_.integer_value(callee) == 0) call->operands[1] = callee;
  const mir::Argument* next = results_.data();
  return inst.type == ir::kVoid ? mir::Value() : collect(inst.type, next);
}

std::optional<mir::Value> Translator::translate_runtime_intrinsic(const ir::Inst& inst,
                                                                  std::string_view name) {
  const ir::CallSite& site = module_[inst.call_site()];
  const std::span<const ir::Value> arguments =
      body_->operands(inst).subspan(1, site.argument_count);
  const auto takes = [&](std::initializer_list<ir::TypeId> parameters) {
    return std::ranges::equal(module_.types[site.function_type].members, parameters);
  };
  const auto is = [&](std::string_view wanted, ir::TypeId result,
                      std::initializer_list<ir::TypeId> parameters) {
    return name == wanted && inst.type == result && takes(parameters);
  };

  if (is("llvm.experimental.stackmap", ir::kVoid, {ir::kI64, ir::kI32})) {
    builder_.append({mir::STACKMAP}, map_items(arguments, 2));
    return mir::Value();
  }
  if (name.starts_with("llvm.experimental.patchpoint") &&
      takes({ir::kI64, ir::kI32, ir::kPtr, ir::kI32}))
    return translate_patch_point(inst);
  if (is("llvm.eh.sjlj.setjmp", ir::kI32, {ir::kPtr}))
    return builder_.convert(mir::SET_JUMP, mir::kI32, value(arguments[0]));
  if (is("llvm.eh.sjlj.longjmp", ir::kVoid, {ir::kPtr}))
    return builder_.build({mir::LONG_JUMP, {}, value(arguments[0])}).first;
  if (is("llvm.eh.unwind.init", ir::kVoid, {})) {
    builder_.function().frame.saves_all_registers = true;
    return mir::Value();
  }
  if (is("llvm.eh.dwarf.cfa", ir::kPtr, {ir::kI32})) {
    return builder_.op(mir::G_PTR_ADD, mir::kIncomingArguments,
                       builder_.resize(value(arguments[0]), mir::kI64, mir::Extend::Sign));
  }
  if (is("llvm.sponentry.p0", ir::kPtr, {})) return mir::Value(mir::kIncomingArguments);
  if ((name == "llvm.allow.runtime.check" || name == "llvm.allow.ubsan.check") &&
      inst.type == ir::kI1)
    return builder_.integer(mir::kI1, 1);
  return std::nullopt;
}

}  // namespace dropforge::codegen
