// The last stage: expands what is left of the generic opcodes, now that registers and the frame are
// known, and feeds the assembler. Nothing that stands for a move touches the condition flags.
#pragma once

#include <optional>

#include "aarch64/frame.h"

namespace dropforge::aarch64 {

class Emitter {
 public:
  explicit Emitter(const codegen::Context& context) : assembler_(context), frame_(assembler_) {}

  void emit(const mir::Function& function, codegen::CompiledFunction& output);

 private:
  void emit_block(mir::BlockId block);
  void access(mir::Inst inst);
  void expand(const mir::Inst& inst);
  void copy(const mir::Inst& inst);
  void spill(const mir::Inst& inst);
  void load_float(mir::Value to, const mir::Constant& constant);
  void load_address(mir::Value to, mir::Value base, int64_t offset);
  void call(mir::Value callee);
  void leave(const mir::Inst& inst);
  void branch(const mir::Inst& test, const mir::Inst& targets);
  void thread_local_access(const mir::Inst& inst);
  void patch_site(const mir::Inst& inst);
  void exclusive_loop(const mir::Inst& inst);
  Label table_label();
  void jump(Label target) {
    if (target != next_block_) assembler_.jump(target);
  }

  Assembler assembler_;
  Frame frame_;
  const mir::Function* function_ = nullptr;
  Label next_block_;
  Label table_;  ///< The current block's.
};

}  // namespace dropforge::aarch64
