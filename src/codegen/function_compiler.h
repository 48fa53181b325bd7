// Takes one function at a time from IR to machine code, reusing its scratch. One per thread.
#pragma once

#include <memory>
#include <optional>

#include "codegen/allocator/allocator.h"
#include "codegen/block_layout.h"
#include "codegen/fast_allocator.h"
#include "codegen/shared_constants.h"
#include "codegen/target.h"
#include "codegen/translator.h"
#include "support/pass_trace.h"

namespace dropforge::codegen {

class FunctionCompiler {
 public:
  FunctionCompiler(const Context& context, std::unique_ptr<Target> target, Timings* timings);

  /// Sets the target up for the function's attributes, and refuses those that are not implemented.
  void prepare(ir::GlobalId function);
  /// After `prepare`. A machine IR file fills `builder()` instead.
  void translate(ir::GlobalId function, const ir::Cfg& cfg);
  void select();
  /// From now on, an AllocationChecker judges each function.
  void check_allocations() { checks_allocations_ = true; }
  void set_trace(const PassTrace* trace) { trace_ = trace; }
  void allocate_and_emit(CompiledFunction& output);

  mir::Builder& builder() { return builder_; }
  Target& target() { return *target_; }

 private:
  template <typename Stage>
  void stage(std::string_view name, Stage run);

  const Context& context_;
  std::unique_ptr<Target> target_;
  Timings* timings_;
  const PassTrace* trace_ = nullptr;
  bool checks_allocations_ = false;
  /// By attribute set, after one for no attributes.
  std::vector<std::optional<FunctionPolicy>> policies_;
  const FunctionPolicy* policy_ = nullptr;
  mir::Function function_;
  mir::Builder builder_;
  Translator translator_;
  FastAllocator fast_allocator_;
  Flow flow_;
  SharedConstants shared_constants_;
  Allocator allocator_;
  BlockLayout block_layout_;
};

}  // namespace dropforge::codegen
