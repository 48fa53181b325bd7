#include "codegen/function_compiler.h"

#include "codegen/allocation_checker.h"
#include "codegen/exception_table.h"
#include "mir/printer.h"
#include "support/error.h"

namespace dropforge::codegen {

FunctionCompiler::FunctionCompiler(const Context& context, std::unique_ptr<Target> target,
                                   Timings* timings)
    : context_(context),
      target_(std::move(target)),
      timings_(timings),
      policies_(context.module.attributes.set_count() + 1),
      builder_(function_, *target_),
      translator_(context, builder_) {}

void FunctionCompiler::prepare(ir::GlobalId function) {
  const ir::Global& global = context_.module[function];
  if (global.prefix || global.prologue) unsupported("prefix and prologue data");
  if (global.garbage_collector) unsupported("garbage collection strategies");

  const ir::AttributeSetId attributes =
      context_.module.attributes.at(global.attributes, ir::kFunctionSlot);
  std::optional<FunctionPolicy>& policy = policies_[attributes ? attributes.index + 1 : 0];
  if (!policy) policy = read_policy(context_, *target_, attributes);
  policy_ = &*policy;
  target_->spares_vector_registers = policy->spares_vector_registers;
  target_->configure(policy->features);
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
  stage("translate", [&] { translator_.translate(function, cfg, *policy_); });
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
    // Only the fast allocator never borrows a vector register for a move.
    if (!optimises || policy_->spares_vector_registers ||
        !allocator_.allocate(function_, flow_, *target_))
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
