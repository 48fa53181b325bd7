// The last stage: expands what is left of the generic opcodes, now that registers and the frame are
// known, and feeds the assembler. Nothing that stands for a move touches the condition flags.
#pragma once

#include "aarch64/frame.h"
#include "codegen/emitter.h"

namespace dropforge::aarch64 {

class Emitter : public codegen::Emitter<Emitter, Assembler, Frame> {
 public:
  explicit Emitter(const codegen::Context& context) : Shared(context) {}

  void emit(const mir::Function& function, codegen::CompiledFunction& output);

 private:
  using Shared = codegen::Emitter<Emitter, Assembler, Frame>;
  friend Shared;

  void emit_insts(std::span<const mir::Inst> insts);
  void call(mir::Value callee);
  void tail_call(mir::Value callee);
  void put_return() { assembler_.put({RET}); }
  void fill_patch(uint32_t bytes, Patch patch);

  void access(mir::Inst inst);
  void expand(const mir::Inst& inst);
  void copy(const mir::Inst& inst);
  void spill(const mir::Inst& inst);
  void load_float(mir::Value to, const mir::Constant& constant);
  void load_address(mir::Value to, mir::Value base, int64_t offset);
  void branch(const mir::Inst& test, const mir::Inst& targets);
  void thread_local_access(const mir::Inst& inst);
  void exclusive_loop(const mir::Inst& inst);
};

}  // namespace dropforge::aarch64
