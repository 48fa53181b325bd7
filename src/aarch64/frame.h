// A function's stack frame, from high addresses to low:
//
//   the caller's arguments, saved registers, the record (x30 and x29, which points at it), padding
//   if realigned, locals and spills, dynamic allocations, outgoing arguments.
//
// Offsets reach far only upwards, so locals are addressed from sp; or from x19, which keeps its
// first value, if sp moves. A leaf that saves nothing has no record.
#pragma once

#include "aarch64/assembler.h"
#include "codegen/frame.h"

namespace dropforge::aarch64 {

class Frame {
 public:
  explicit Frame(Assembler& assembler) : assembler_(assembler) {}

  static mir::RegisterSet reserved_registers(const mir::Function& function) {
    return function.frame.is_dynamic ? mir::register_bit(kX19) : 0;
  }

  void lay_out(const mir::Function& function);
  Address address_of(mir::SlotId slot) const {
    if (slot.index >= mir::kFirstLocalSlot) [[likely]] {
      return {reg(is_dynamic_ ? kX19 : kSp),
              allocated_bytes_ - static_cast<int32_t>(locals_.depths[slot])};
    }
    return special_address(slot);
  }

  /// A slot's DWARF register and offset.
  std::pair<uint8_t, int32_t> locate(mir::SlotId slot) const {
    const Address address = address_of(slot);
    return {address.base.physical(), address.offset};
  }
  uint32_t size() const { return saved_bytes_ + allocated_bytes_; }

  void emit_prologue();
  /// `resume` restores the body's unwind rules.
  void emit_epilogue();
  void resume();
  void emit_growth(mir::Value new_top);

 private:
  enum class Direction : bool { Save, Restore };

  bool is_empty() const { return saved_bytes_ == 0 && allocated_bytes_ == 0; }
  Address special_address(mir::SlotId slot) const;
  void describe(Direction direction, mir::Physical saved, int32_t offset);
  void transfer_saved(Direction direction);
  void lower_stack(mir::Value from, int32_t bytes);

  Assembler& assembler_;
  codegen::LocalArea locals_;
  mir::RegisterSet saved_ = 0;
  bool is_dynamic_ = false;
  uint32_t alignment_ = 16;
  int32_t outgoing_bytes_ = 0;
  int32_t saved_bytes_ = 0;      ///< With the record; zero if there is none.
  int32_t allocated_bytes_ = 0;  ///< Below those.
};

}  // namespace dropforge::aarch64
