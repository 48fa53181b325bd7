#include "aarch64/frame.h"

#include <bit>

#include "aarch64/immediates.h"

namespace dropforge::aarch64 {
namespace {

using Step = object::UnwindStep::Kind;

constexpr uint32_t kStackAlignment = 16;
constexpr int32_t kRecordBytes = 16;
constexpr int32_t kPage = 4096;

uint8_t dwarf_number(mir::Physical reg) { return reg < kV0 ? reg : reg - kV0 + 64; }

mir::Physical take_lowest(mir::RegisterSet& set) {
  return static_cast<mir::Physical>(std::countr_zero(std::exchange(set, set & (set - 1))));
}

}  // namespace

void Frame::lay_out(const mir::Function& function) {
  const mir::FrameNeeds& needs = function.frame;
  is_dynamic_ = needs.is_dynamic;
  alignment_ = codegen::LocalArea::alignment_of(function);
  outgoing_bytes_ = static_cast<int32_t>(align_up(needs.outgoing_bytes, kStackAlignment));
  saved_ = (needs.written_registers | reserved_registers(function)) & kCalleeSaved;
  locals_.lay_out(function, 0, codegen::LocalArea::Anchor::Bottom);
  allocated_bytes_ = static_cast<int32_t>(align_up(locals_.size + outgoing_bytes_, alignment_));

  const bool has_record = needs.has_calls || needs.keeps_frame_pointer || saved_ != 0 ||
                          alignment_ > kStackAlignment || allocated_bytes_ >= kPage;
  saved_bytes_ = has_record ? kRecordBytes + (std::popcount(saved_) + 1) / 2 * 16 : 0;
}

Address Frame::special_address(mir::SlotId slot) const {
  if (slot == mir::kOutgoingArguments) return {reg(kSp)};
  if (slot == mir::kStackTop) return {reg(kSp), outgoing_bytes_};
  return saved_bytes_ != 0 ? Address{reg(kFp), saved_bytes_} : Address{reg(kSp), allocated_bytes_};
}

// `offset` is from the record.
void Frame::describe(Direction direction, mir::Physical saved, int32_t offset) {
  assembler_.unwind({.kind = direction == Direction::Save ? Step::Offset : Step::Restore,
                     .dwarf_register = dwarf_number(saved),
                     .offset = offset - saved_bytes_});
}

// sp is at the record. Two registers of one bank go in one instruction.
void Frame::transfer_saved(Direction direction) {
  const bool saves = direction == Direction::Save;
  int32_t offset = kRecordBytes;
  for (const mir::RegisterSet bank : {kGeneralRegisters, kVectorRegisters}) {
    const bool is_vector = bank == kVectorRegisters;
    for (mir::RegisterSet rest = saved_ & bank; rest != 0; offset += 8) {
      const mir::Physical first = take_lowest(rest);
      const Address place{reg(kSp), offset};
      if (rest != 0) {
        const mir::Physical second = take_lowest(rest);
        assembler_.put(make(variant(saves ? SAVE_PAIR : RESTORE_PAIR, is_vector), kDouble, {},
                            reg(first), reg(second), offset));
        describe(direction, second, offset += 8);
      } else if (saves) {
        assembler_.put(
            make_access(is_vector ? STORE_FLOAT : STORE, kDouble, {}, reg(first), place));
      } else {
        assembler_.put(make_access(is_vector ? LOAD_FLOAT : LOAD, kDouble, reg(first), {}, place));
      }
      describe(direction, first, place.offset);
    }
  }
}

// Sets sp to `bytes` below `from`, aligned. Touching each page on the way means that the guard page
// below the stack cannot be jumped over.
void Frame::lower_stack(mir::Value from, int32_t bytes) {
  const mir::Value limit = reg(kX17);
  assembler_.add(limit, from, -bytes);
  if (const auto mask = encode_mask(-uint64_t{alignment_}, kDouble);
      mask && alignment_ > kStackAlignment)
    assembler_.put(make(AND_IMM, kDouble, limit, limit, {}, *mask));
  if (from != reg(kSp) || int64_t{bytes} + alignment_ > kPage) {
    const Label again = assembler_.create_label();
    assembler_.bind(again);
    assembler_.put({TOUCH_STACK});
    assembler_.add(reg(kSp), reg(kSp), -kPage);
    assembler_.put(make(CMP_STACK, kDouble, {}, limit));
    assembler_.refer(with_condition({B_IF}, Condition::Hi), again);
  }
  assembler_.add(reg(kSp), limit, 0);
  assembler_.put({TOUCH_STACK});
}

void Frame::emit_prologue() {
  if (is_empty()) return;
  if (saved_bytes_ == 0) {
    assembler_.add(reg(kSp), reg(kSp), -allocated_bytes_);
    return assembler_.unwind({.kind = Step::DefCfaOffset, .offset = allocated_bytes_});
  }
  assembler_.put({.opcode = PUSH_RECORD, .immediate = -saved_bytes_});
  assembler_.unwind({.kind = Step::DefCfaOffset, .offset = saved_bytes_});
  describe(Direction::Save, kFp, 0);
  describe(Direction::Save, kLr, 8);
  assembler_.add(reg(kFp), reg(kSp), 0);
  assembler_.unwind({.kind = Step::DefCfaRegister, .dwarf_register = kFp});
  transfer_saved(Direction::Save);
  if (alignment_ > kStackAlignment || allocated_bytes_ >= kPage) {
    lower_stack(reg(kSp), allocated_bytes_);
  } else {
    assembler_.add(reg(kSp), reg(kSp), -allocated_bytes_);
  }
  if (is_dynamic_) assembler_.add(reg(kX19), reg(kSp), 0);
}

void Frame::emit_epilogue() {
  if (is_empty()) return;
  assembler_.unwind({.kind = Step::RememberState});
  if (saved_bytes_ == 0) {
    assembler_.add(reg(kSp), reg(kSp), allocated_bytes_);
  } else {
    if (allocated_bytes_ != 0 || is_dynamic_ || alignment_ > kStackAlignment)
      assembler_.add(reg(kSp), reg(kFp), 0);
    transfer_saved(Direction::Restore);
    assembler_.put({.opcode = POP_RECORD, .immediate = saved_bytes_});
    describe(Direction::Restore, kFp, 0);
    describe(Direction::Restore, kLr, 8);
  }
  assembler_.unwind({.kind = Step::DefCfa, .dwarf_register = kSp});
}

void Frame::resume() {
  if (!is_empty()) assembler_.unwind({.kind = Step::RestoreState});
}

void Frame::emit_growth(mir::Value new_top) { lower_stack(new_top, outgoing_bytes_); }

}  // namespace dropforge::aarch64
