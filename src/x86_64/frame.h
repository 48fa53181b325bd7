// A function's stack frame, from high addresses to low:
//
//   the caller's arguments, the return address, rbp if it is the frame pointer, saved registers,
//   padding if realigned, locals and spills, dynamic allocations, outgoing arguments.
#pragma once

#include "codegen/frame.h"
#include "x86_64/assembler.h"
#include "x86_64/forms.h"

namespace dropforge::x86_64 {

class Frame {
 public:
  explicit Frame(Assembler& assembler) : assembler_(assembler) {}

  /// Before allocation: decides on the frame pointer, and says which registers are taken.
  static void plan(mir::Function& function);
  static mir::RegisterSet reserved_registers(const mir::Function& function);

  void lay_out(const mir::Function& function);
  Address address_of(mir::SlotId slot) const {
    if (slot.index >= mir::kFirstLocalSlot) [[likely]] {
      return {reg(locals_base_), locals_top_ - static_cast<int32_t>(locals_.depths[slot])};
    }
    return special_address(slot);
  }

  /// A slot's DWARF register and offset.
  std::pair<uint8_t, int32_t> locate(mir::SlotId slot) const;
  uint32_t size() const { return pushed_bytes_ + allocated_bytes_ - 8; }
  bool has_base_register() const { return locals_base_ == kRbx; }

  void emit_prologue();
  /// Leaves the return address on top of the stack. `resume` restores the body's unwind rules.
  void emit_epilogue();
  void resume();
  void emit_growth(mir::Value new_top);

 private:
  Address special_address(mir::SlotId slot) const;
  void push(mir::Physical saved);
  void move_stack_pointer(mir::Opcode direction, uint32_t bytes);
  void allocate_locals();
  void probe_down_to(mir::Value limit);
  void touch_stack();

  Assembler& assembler_;
  codegen::LocalArea locals_;
  mir::RegisterSet saved_ = 0;
  bool has_frame_pointer_ = false;
  uint32_t alignment_ = 16;
  uint32_t outgoing_bytes_ = 0;
  uint32_t pushed_bytes_ = 0;     ///< With the return address.
  uint32_t allocated_bytes_ = 0;  ///< Below those.
  uint32_t depth_ = 0;            ///< Of the stack pointer below the caller's, as code is emitted.
  mir::Physical locals_base_ = kRsp;
  int32_t locals_top_ = 0;
};

}  // namespace dropforge::x86_64
