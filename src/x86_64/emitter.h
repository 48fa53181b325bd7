// The last stage: expands what is left of the generic opcodes, now that registers and the frame are
// known, and feeds the assembler.
#pragma once

#include "codegen/emitter.h"
#include "x86_64/frame.h"
#include "x86_64/upper_halves.h"

namespace dropforge::x86_64 {

class Emitter : public codegen::Emitter<Emitter, Assembler, Frame> {
 public:
  explicit Emitter(const codegen::Context& context)
      : Shared(context), optimises_(context.settings.optimises) {}

  void emit(const mir::Function& function, VectorForms forms, codegen::CompiledFunction& output);

 private:
  using Shared = codegen::Emitter<Emitter, Assembler, Frame>;
  friend Shared;

  void emit_insts(std::span<const mir::Inst> insts);
  void call(mir::Value callee);
  void tail_call(mir::Value callee);
  void put_return() { assembler_.put({RET}); }
  void fill_patch(uint32_t bytes, Patch patch);

  void put(mir::Inst inst);
  bool put_improved(const mir::Inst& inst, const mir::Inst* block_begin);
  bool are_flags_set_for(const mir::Inst& compare, const mir::Inst* block_begin) const;
  void expand(const mir::Inst& inst);
  void copy(const mir::Inst& inst);
  void load_integer(const mir::Inst& inst, int64_t number, mir::Type type);
  void load_address(mir::Value to, mir::Value base, int32_t offset);
  void transfer(Assembler::Transfer kind, mir::Value target);
  void branch(Condition condition, Label if_true, Label if_false);
  void mark_resumption();
  void resume_at();
  Label pooled(mir::Value constant);
  bool are_flags_live_after(const mir::Inst& inst) const;

  UpperHalves upper_halves_;
  bool optimises_;
  const mir::Inst* block_end_ = nullptr;
};

}  // namespace dropforge::x86_64
