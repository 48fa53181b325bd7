#include "x86_64/frame.h"

#include <bit>

namespace dropforge::x86_64 {
namespace {

using mir::register_bit;
using Step = object::UnwindStep::Kind;

constexpr uint32_t kStackAlignment = 16;
constexpr uint32_t kPage = 4096;
constexpr uint32_t kMostUnrolledProbes = 8;

uint8_t dwarf_number(mir::Physical reg) {
  constexpr uint8_t kFirstEight[] = {0, 2, 1, 3, 7, 6, 4, 5};
  return reg < kR8 ? kFirstEight[reg] : reg;
}

bool is_realigned(const mir::Function& function) {
  return codegen::LocalArea::alignment_of(function) > kStackAlignment;
}

// Neither rbp nor rsp is at a known distance from the locals then.
bool needs_base_register(const mir::Function& function) {
  return function.frame.is_dynamic && is_realigned(function);
}

}  // namespace

void Frame::plan(mir::Function& function) {
  if (function.frame.keeps_frame_pointer) return;
  uint64_t bytes = function.frame.outgoing_bytes;
  for (const mir::Slot& slot : function.slots) bytes += slot.size;
  // A probing loop moves the stack pointer in a way that only a frame pointer can describe.
  function.frame.keeps_frame_pointer =
      function.frame.is_dynamic || is_realigned(function) || bytes > kMostUnrolledProbes * kPage;
}

mir::RegisterSet Frame::reserved_registers(const mir::Function& function) {
  return register_bit(kRsp) | (function.frame.keeps_frame_pointer ? register_bit(kRbp) : 0) |
         (needs_base_register(function) ? register_bit(kRbx) : 0);
}

void Frame::lay_out(const mir::Function& function) {
  const mir::FrameNeeds& needs = function.frame;
  has_frame_pointer_ = needs.keeps_frame_pointer;
  alignment_ = codegen::LocalArea::alignment_of(function);
  outgoing_bytes_ = static_cast<uint32_t>(align_up(needs.outgoing_bytes, kStackAlignment));
  const bool has_base = needs_base_register(function);
  saved_ = (needs.written_registers | (has_base ? register_bit(kRbx) : 0)) & kCalleeSaved;
  if (has_frame_pointer_) saved_ &= ~register_bit(kRbp);
  pushed_bytes_ = 8 * (std::popcount(saved_) + (has_frame_pointer_ ? 2 : 1));

  const uint32_t above_locals = alignment_ > kStackAlignment ? 0 : pushed_bytes_;
  using enum codegen::LocalArea::Anchor;
  locals_.lay_out(function, above_locals, has_frame_pointer_ ? Top : Bottom);
  const bool must_be_aligned = needs.has_calls || needs.is_dynamic || above_locals == 0;
  const auto total = static_cast<uint32_t>(
      align_up(locals_.size + outgoing_bytes_, must_be_aligned ? alignment_ : 8));
  allocated_bytes_ = total - above_locals;
  locals_base_ = has_base ? kRbx : has_frame_pointer_ && above_locals != 0 ? kRbp : kRsp;
  locals_top_ = locals_base_ == kRbp ? 16 : static_cast<int32_t>(total);
}

Address Frame::special_address(mir::SlotId slot) const {
  if (slot == mir::kOutgoingArguments) return {reg(kRsp)};
  if (slot == mir::kStackTop) return {reg(kRsp), static_cast<int32_t>(outgoing_bytes_)};
  return has_frame_pointer_ ? Address{reg(kRbp), 16} : Address{reg(kRsp), locals_top_};
}

std::pair<uint8_t, int32_t> Frame::locate(mir::SlotId slot) const {
  const Address address = address_of(slot);
  return {dwarf_number(address.base.physical()), address.offset};
}

void Frame::push(mir::Physical saved) {
  assembler_.put(make(PUSH, kQword, {}, reg(saved)));
  depth_ += 8;
  if (!has_frame_pointer_ || saved == kRbp)
    assembler_.unwind({.kind = Step::DefCfaOffset, .offset = static_cast<int32_t>(depth_)});
  assembler_.unwind({.kind = Step::Offset,
                     .dwarf_register = dwarf_number(saved),
                     .offset = -static_cast<int32_t>(depth_)});
}

void Frame::move_stack_pointer(mir::Opcode direction, uint32_t bytes) {
  if (bytes == 0) return;
  assembler_.put(make(direction, kQword, reg(kRsp), reg(kRsp), {}, static_cast<int32_t>(bytes)));
  depth_ += direction == SUB_IMM ? bytes : -bytes;
  if (!has_frame_pointer_)
    assembler_.unwind({.kind = Step::DefCfaOffset, .offset = static_cast<int32_t>(depth_)});
}

void Frame::touch_stack() { assembler_.put(make(TEST, kDword, {}, reg(kRax), Address{reg(kRsp)})); }

// Touching each page on the way means that the guard page below the stack cannot be jumped over.
void Frame::probe_down_to(mir::Value limit) {
  const Label again = assembler_.create_label();
  assembler_.bind(again);
  touch_stack();
  move_stack_pointer(SUB_IMM, kPage);
  assembler_.put(make(CMP, kQword, {}, reg(kRsp), limit));
  assembler_.jump_if(Condition::A, again);
  assembler_.put(make(MOV, kQword, reg(kRsp), {}, limit));
  touch_stack();
}

void Frame::allocate_locals() {
  const auto mask = static_cast<int32_t>(-alignment_);
  if (has_frame_pointer_ &&
      (allocated_bytes_ > kMostUnrolledProbes * kPage || alignment_ > kPage / 2)) {
    assembler_.put(make(LEA, kQword, reg(kR11), {},
                        Address{reg(kRsp), -static_cast<int32_t>(allocated_bytes_)}));
    if (alignment_ > kStackAlignment)
      assembler_.put(make(AND_IMM, kQword, reg(kR11), reg(kR11), {}, mask));
    return probe_down_to(reg(kR11));
  }
  if (alignment_ > kStackAlignment) {
    assembler_.put(make(AND_IMM, kQword, reg(kRsp), reg(kRsp), {}, mask));
    touch_stack();
  }
  uint32_t rest = allocated_bytes_;
  for (; rest >= kPage; rest -= kPage) {
    move_stack_pointer(SUB_IMM, kPage);
    touch_stack();
  }
  move_stack_pointer(SUB_IMM, rest);
}

void Frame::emit_prologue() {
  depth_ = 8;
  if (has_frame_pointer_) {
    push(kRbp);
    assembler_.put(make(MOV, kQword, reg(kRbp), {}, reg(kRsp)));
    assembler_.unwind({.kind = Step::DefCfaRegister, .dwarf_register = dwarf_number(kRbp)});
  }
  for (mir::RegisterSet rest = saved_; rest != 0; rest &= rest - 1)
    push(static_cast<mir::Physical>(std::countr_zero(rest)));
  allocate_locals();
  if (locals_base_ == kRbx) assembler_.put(make(MOV, kQword, reg(kRbx), {}, reg(kRsp)));
}

void Frame::emit_epilogue() {
  if (pushed_bytes_ + allocated_bytes_ == 8) return;
  assembler_.unwind({.kind = Step::RememberState});
  depth_ = pushed_bytes_ + allocated_bytes_;
  if (!has_frame_pointer_) {
    move_stack_pointer(ADD_IMM, allocated_bytes_);
  } else if (saved_ != 0) {
    assembler_.put(make(LEA, kQword, reg(kRsp), {},
                        Address{reg(kRbp), 16 - static_cast<int32_t>(pushed_bytes_)}));
  }
  for (mir::RegisterSet rest = saved_; rest != 0;) {
    const auto highest = static_cast<mir::Physical>(std::bit_width(rest) - 1);
    rest &= ~register_bit(highest);
    assembler_.put(make(POP, kQword, reg(highest)));
    depth_ -= 8;
    if (!has_frame_pointer_)
      assembler_.unwind({.kind = Step::DefCfaOffset, .offset = static_cast<int32_t>(depth_)});
  }
  if (has_frame_pointer_) {
    assembler_.put(saved_ != 0 ? make(POP, kQword, reg(kRbp)) : make(LEAVE, kQword, {}));
    assembler_.unwind({.kind = Step::DefCfa, .dwarf_register = dwarf_number(kRsp), .offset = 8});
  }
}

void Frame::resume() {
  if (pushed_bytes_ + allocated_bytes_ != 8) assembler_.unwind({.kind = Step::RestoreState});
}

void Frame::emit_growth(mir::Value new_top) {
  if (outgoing_bytes_ != 0)
    assembler_.put(
        make(SUB_IMM, kQword, new_top, new_top, {}, static_cast<int32_t>(outgoing_bytes_)));
  if (alignment_ > kStackAlignment)
    assembler_.put(make(AND_IMM, kQword, new_top, new_top, {}, static_cast<int32_t>(-alignment_)));
  probe_down_to(new_top);
}

}  // namespace dropforge::x86_64
