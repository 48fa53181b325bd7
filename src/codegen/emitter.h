// What every target's emitter shares: the walk over the blocks, and the core opcodes whose code is
// made of calls and jumps.
#pragma once

#include <algorithm>
#include <span>

#include "codegen/target.h"
#include "support/error.h"

namespace dropforge::codegen {

/// `Derived` has `emit_insts(span<const Inst>)` for one block, and the few pieces that differ:
/// `call` and `tail_call` of a callee, which is none if it is in the list; `put_return()`; and
/// `fill_patch(bytes, Patch)`.
template <typename Derived, typename Assembler, typename Frame>
class Emitter {
 protected:
  enum class Patch : bool { Blank, OpensWithCall };

  void start(const mir::Function& function, CompiledFunction& output) {
    function_ = &function;
    frame_.lay_out(function);
    output.frame_size = function.frame.is_dynamic ? UINT64_MAX : frame_.size();
  }

  /// The prologue and the blocks.
  void emit_body() {
    const mir::Function& function = *function_;
    if (!function.frame.is_naked) frame_.emit_prologue();
    for (size_t at = 0; at < function.layout.size(); ++at) {
      const mir::BlockId block = function.layout[at];
      next_block_ = at + 1 < function.layout.size() ? function.layout[at + 1] : mir::BlockId();
      table_ = {};
      if (function.blocks[block].alignment != 0) assembler_.align(function.blocks[block].alignment);
      assembler_.bind(block);
      target().emit_insts(function.insts(block));
    }
  }

  [[gnu::always_inline]] void expand_core(const mir::Inst& inst) {
    const mir::Value first = inst.operands[1];
    switch (inst.opcode) {
      case mir::G_BR: return jump(first.block());
      case mir::CALL: return target().call(first);
      case mir::INVOKE: target().call(first); return jump(inst.operands[2].block());
      case mir::RETURN:
      case mir::TAIL_CALL: return leave(inst);
      case mir::INLINEASM:
      case mir::INLINEASM_BR: return put_assembly(inst);
      case mir::STACKMAP:
      case mir::PATCHPOINT: return patch_site(inst);
      case mir::SOURCE_PLACE: return assembler_.mark_place(ir::MetadataId(inst.immediate));
      case mir::RECEIVE:
      case mir::ARGUMENTS:
      case mir::MEMBARRIER: return;
      default: report_unselected(inst);
    }
  }

  void jump(mir::BlockId to) {
    if (to != next_block_) assembler_.jump(to);
  }

  /// Of the jump table that ends the current block.
  mir::BlockId table_label() {
    if (!table_) table_ = assembler_.create_label();
    return table_;
  }

  Assembler assembler_;
  Frame frame_;
  const mir::Function* function_ = nullptr;
  mir::BlockId next_block_;

 private:
  friend Derived;
  explicit Emitter(const Context& context) : assembler_(context), frame_(assembler_) {}

  Derived& target() { return *static_cast<Derived*>(this); }

  void leave(const mir::Inst& inst) {
    if (function_->frame.is_naked) unsupported("a naked function that returns");
    frame_.emit_epilogue();
    if (inst.opcode == mir::RETURN) {
      target().put_return();
    } else {
      target().tail_call(inst.operands[1]);
    }
    frame_.resume();
  }

  // Without text there may be no listing to put it in. The first target is where it falls through.
  [[gnu::noinline]] void put_assembly(const mir::Inst& inst) {
    if (!Context::is_blank(function_->assembly_texts[inst.operands[1].immediate_value()]))
      assembler_.put_assembly(inst);
    if (inst.opcode == mir::INLINEASM) return;
    const std::span<const mir::ListEntry> list = function_->list(inst);
    jump(std::ranges::find(list, mir::kNoRegister, &mir::ListEntry::fixed)->value.block());
  }

  [[gnu::noinline]] void patch_site(const mir::Inst& inst) {
    StackMapRecord record(*function_, inst, assembler_.create_label(),
                          [&](mir::SlotId slot) { return frame_.locate(slot); });
    const uint32_t bytes = record.patch_bytes;
    assembler_.add_stack_map(std::move(record));
    const bool calls = inst.opcode == mir::PATCHPOINT && !inst.operands[1];
    target().fill_patch(bytes, calls ? Patch::OpensWithCall : Patch::Blank);
  }

  [[noreturn, gnu::cold]] static void report_unselected(const mir::Inst& inst) {
    internal_error(concat(mir::describe(inst.opcode).name.view(), " was never selected"));
  }

  mir::BlockId table_;
};

}  // namespace dropforge::codegen
