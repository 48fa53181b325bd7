#include "codegen/function_compiler.h"

#include "codegen/allocation_checker.h"
#include "codegen/exception_table.h"
#include "ir/function_features.h"
#include "mir/printer.h"
#include "mir/scanner.h"
#include "support/error.h"
#include "support/text.h"

namespace dropforge::codegen {
namespace {

/// Most target features only permit something. These forbid what we do, or ask for hardening.
void refuse_restricting_features(std::string_view list) {
  while (!list.empty()) {
    const std::string_view feature = take_until(list, ',');
    if (feature == "+reserve-x18") continue;  // It is never used.
    for (const std::string_view start :
         {"+reserve-", "+call-saved-", "+strict-align", "-neon", "-fp-armv8", "+soft-float",
          "+execute-only", "+harden-sls", "+retpoline", "+lvi-", "+seses"}) {
      if (feature.starts_with(start)) unsupported(concat("the target feature ", feature));
    }
  }
}

}  // namespace

FunctionCompiler::FunctionCompiler(const Context& context, std::unique_ptr<Target> target,
                                   Timings* timings)
    : context_(context),
      target_(std::move(target)),
      timings_(timings),
      prepared_(context.module.attributes.set_count() + 1),
      builder_(function_, *target_),
      translator_(context, builder_) {}

FunctionCompiler::Prepared FunctionCompiler::read_attributes(ir::AttributeSetId attributes) const {
  const ir::Module& module = context_.module;
  const auto find = [&](std::string_view key) {
    return module.attributes.find(attributes, module.strings.find(key));
  };
  const auto text = [&](std::string_view key) {
    return find(key) != nullptr ? module.strings[find(key)->text] : "";
  };

  using enum ir::AttributeKind;
  for (const ir::AttributeKind kind : {SafeStack, ShadowCallStack, SpeculativeLoadHardening,
                                       FnRetThunkExtern, PresplitCoroutine}) {
    if (module.attributes.has(attributes, kind)) {
      unsupported(concat("the ", ir::kAttributeInfo[static_cast<size_t>(kind)].name, " attribute"));
    }
  }
  for (const std::string_view key :
       {"split-stack", "patchable-function", "function-instrument", "no_caller_saved_registers",
        "no_callee_saved_registers", "zero-call-used-regs", "use-soft-float", "sign-return-address",
        "branch-target-enforcement"}) {
    if (find(key) != nullptr && text(key) != "false" && text(key) != "0" && text(key) != "skip" &&
        text(key) != "none") {
      unsupported(concat("the \"", key, "\" attribute"));
    }
  }
  refuse_restricting_features(text("target-features"));

  // The function's own CPU adds to the one that was asked for. Only its own may fuse a multiply
  // and an add, though, so that a program computes the same wherever it runs.
  const auto [usable, own] =
      ir::features_of(module, attributes, context_.object.arch, context_.settings.features);
  Prepared prepared{.features = usable, .is_known = true};

  const auto count = [&](std::string_view key) {
    const auto number = mir::parse_number<uint16_t>(find(key) != nullptr ? text(key) : "0");
    if (!number) unsupported(concat("\"", key, "\"=\"", text(key), "\""));
    return *number;
  };
  const bool optimises = context_.settings.optimises;
  prepared.policy = {
      .fuses_multiply_add = target_->always_fuses_multiply_add || own.has(target::Feature::Fma),
      .keeps_frame_pointer = target_->links_frames_that_call ? text("frame-pointer") == "all"
                                                             : find("frame-pointer") != nullptr &&
                                                                   text("frame-pointer") != "none",
      .makes_tail_calls = optimises && text("disable-tail-calls") != "true",
      .is_naked = module.attributes.has(attributes, Naked),
      .calls_fentry = text("fentry-call") == "true",
      .prefix_nops = count("patchable-function-prefix"),
      .entry_nops = count("patchable-function-entry"),
      .entry_hooks = {text("instrument-function-entry-inlined"), text("instrument-function-entry")},
      .exit_hooks = {text("instrument-function-exit"), text("instrument-function-exit-inlined")}};
  prepared.policy.makes_tail_calls &= prepared.policy.exit_hooks == FunctionPolicy::Hooks();
  return prepared;
}

void FunctionCompiler::prepare(ir::GlobalId function) {
  const ir::Global& global = context_.module[function];
  if (global.prefix || global.prologue) unsupported("prefix and prologue data");
  if (global.garbage_collector) unsupported("garbage collection strategies");

  const ir::AttributeSetId attributes =
      context_.module.attributes.at(global.attributes, ir::kFunctionSlot);
  Prepared& prepared = prepared_[attributes ? attributes.index + 1 : 0];
  if (!prepared.is_known) prepared = read_attributes(attributes);
  target_->configure(prepared.features);
  policy_ = prepared.policy;
}

template <typename Stage>
void FunctionCompiler::stage(std::string_view name, Stage run) {
  run_pass(timings_, trace_, name, run, [&] {
    std::string text;
    mir::print_function(text, function_, *target_);
    return text;
  });
}

void FunctionCompiler::translate(ir::GlobalId function, const ir::Cfg& cfg) {
  stage("translate", [&] { translator_.translate(function, cfg, policy_); });
}

void FunctionCompiler::select() {
  stage("select", [&] { target_->select(function_); });
}

void FunctionCompiler::allocate_and_emit(CompiledFunction& output) {
  const bool optimises = context_.settings.optimises;
  std::optional<AllocationChecker> checker;
  stage("allocate", [&] {
    if (optimises) {
      flow_.analyse(function_, target_->constraints);
      shared_constants_.share(function_, flow_, target_->constraints);
    }
    if (checks_allocations_)
      checker.emplace(function_, target_->constraints, target_->registers_for(function_));
    if (!optimises || !allocator_.allocate(function_, flow_, *target_))
      fast_allocator_.allocate(function_, *target_);
  });
  if (checker) timed(timings_, "check", [&] { checker->check(function_); });
  if (optimises)
    stage("lay out", [&] { block_layout_.arrange(function_, target_->constraints, flow_); });
  mir::FrameNeeds& frame = function_.frame;
  if (frame.saves_all_registers) frame.written_registers = ~mir::RegisterSet{0};
  if (frame.is_naked && function_.slots.size() > mir::kFirstLocalSlot)
    unsupported("a naked function that needs a frame");
  output.stack_maps.clear();
  timed(timings_, "encode", [&] { target_->emit(function_, output); });
  output.prefix_nops = frame.prefix_nops;
  output.is_patchable = frame.prefix_nops + frame.entry_nops != 0;
  output.handlers.personality = {};
  if (!function_.handlers.personality) return;
  output.handlers = function_.handlers;
  output.call_ranges = find_call_ranges(function_);
}

}  // namespace dropforge::codegen
