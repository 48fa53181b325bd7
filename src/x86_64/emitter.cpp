#include "x86_64/emitter.h"

#include "support/error.h"

namespace dropforge::x86_64 {

using mir::Inst;
using mir::Value;

namespace {

bool is_vector_register(Value value) { return value.is_physical() && value.physical() >= kXmm0; }

}  // namespace

Label Emitter::pooled(Value constant) {
  return assembler_.constant(function_->words_of(constant), function_->type_of(constant).bytes());
}

// As a memory operand's base, a constant stands for memory that holds it.
inline void Emitter::put(Inst inst) {
  Value& base = inst.operands[mir::kBase];
  if (base.is_slot()) {
    const Address slot = frame_.address_of(base.slot());
    base = slot.base;
    inst.offset += slot.offset;
  } else if (base.is_constant()) [[unlikely]] {
    base = pooled(base);
  } else if (inst.opcode == CMP_IMM && inst.immediate == 0 && inst.operands[2]) {
    inst = make(TEST, inst.size, {}, inst.operands[2], inst.operands[2]);
  }
  assembler_.put(inst);
}

// Flags never live into another block, or across a call.
bool Emitter::are_flags_live_after(const Inst& inst) const {
  constexpr int kFarthest = 32;
  for (const Inst* next = &inst + 1; next != block_end_; ++next) {
    if (next - &inst > kFarthest) return true;
    if (next->opcode == mir::CALL || next->opcode == mir::INLINEASM) return false;
    if (next->opcode < mir::kFirstTargetOpcode) continue;
    const Encoding& row = encoding_of(next->opcode);
    if (row.has(kReadsFlags | kSetsFlags)) return row.has(kReadsFlags);
  }
  return false;
}

void Emitter::load_integer(const Inst& inst, int64_t number, mir::Type type) {
  const Value to = inst.result();
  const auto low = static_cast<int32_t>(number);
  if (number == 0 && !are_flags_live_after(inst)) return assembler_.put(make(ZERO, kDword, to));
  if (type.bits() <= 32 || number >> 32 == 0)
    return assembler_.put(make(MOV_IMM32, kDword, to, {}, {}, low));
  if (number == low) return assembler_.put(make(MOV_IMM, kQword, to, {}, {}, low));
  assembler_.put({.opcode = MOV_IMM64,
                  .operands = {to},
                  .offset = static_cast<int32_t>(number >> 32),
                  .immediate = low});
}

void Emitter::load_address(Value to, Value base, int32_t offset) {
  if (base.is_slot() || function_->symbol_info(base.symbol()).access == mir::Access::Direct) {
    return put(make(LEA, kQword, to, {}, Address{base, offset}));
  }
  put(make(MOV, kQword, to, {},
           Address{.base = base, .scale = static_cast<uint8_t>(Reach::GotEntry)}));
  if (offset != 0) put(make(LEA, kQword, to, {}, Address{to, offset}));
}

void Emitter::copy(const Inst& inst) {
  const Value to = inst.result();
  const Value from = inst.operands[1];
  if (from.is_register()) {
    constexpr mir::Opcode kMoves[2][2] = {{MOV, MOVQ_FROM_VECTOR}, {MOVQ_TO_VECTOR, MOVAPS}};
    const mir::Opcode row = kMoves[is_vector_register(to)][is_vector_register(from)];
    if (from == to) return;
    return assembler_.put(row == MOVAPS && inst.size == kYmm ? make(MOVAPS_WIDE, kYmm, to, {}, from)
                                                             : make(row, kQword, to, {}, from));
  }
  if (from.is_immediate()) return load_integer(inst, from.immediate_value(), from.immediate_type());
  if (!from.is_constant()) return load_address(to, from, 0);

  const mir::Constant& constant = function_->constant(from);
  if (constant.base) return load_address(to, constant.base, static_cast<int32_t>(constant.low));
  if (!is_vector_register(to))
    return load_integer(inst, static_cast<int64_t>(constant.low), constant.type);
  const mir::Words words = function_->words_of(from);
  const unsigned size = std::countr_zero(constant.type.bytes());
  if (words == mir::Words{}) return assembler_.put(make(ZERO_VECTOR, 0, to));
  if (size == kXmm && (constant.low & constant.high) == UINT64_MAX)
    return assembler_.put(make(ALL_ONES, size, to));
  put(make(vector_load(size), size, to, {}, Address{from}));
}

void Emitter::transfer(Assembler::Transfer kind, Value target) {
  if (target.is_symbol()) return assembler_.transfer(kind, target.symbol());
  if (!target) target = reg(kR11);
  assembler_.put(make(kind == Assembler::Transfer::Call ? CALL_INDIRECT : JUMP_INDIRECT, kQword, {},
                      {}, target));
}

inline void Emitter::call(Value callee) { transfer(Assembler::Transfer::Call, callee); }
inline void Emitter::tail_call(Value callee) { transfer(Assembler::Transfer::Jump, callee); }

void Emitter::branch(Condition condition, Label if_true, Label if_false) {
  if (condition >= Condition::OrderedEqual) {
    if (condition == Condition::OrderedEqual) std::swap(if_true, if_false);
    assembler_.jump_if(Condition::Ne, if_true);
    condition = Condition::P;
  }
  if (if_true == next_block_) return assembler_.jump_if(negated(condition), if_false);
  assembler_.jump_if(condition, if_true);
  jump(if_false);
}

void Emitter::fill_patch(uint32_t bytes, Patch patch) {
  const uint32_t call_size = patch == Patch::OpensWithCall ? 3 : 0;
  if (bytes < call_size) unsupported("a patch point that is too short for its call");
  if (call_size != 0) call({});
  assembler_.put_no_ops(bytes - call_size);
}

void Emitter::mark_resumption() {
  if (frame_.has_base_register())
    unsupported("__builtin_setjmp in a frame that is both realigned and dynamic");
  const Label resumed = assembler_.create_label();
  const Label done = assembler_.create_label();
  assembler_.put(make(LEA, kQword, reg(kRcx), {}, Address{resumed}));
  assembler_.put(make(STORE, kQword, {}, reg(kRcx), Address{reg(kRax), 8}));
  assembler_.put(make(ZERO, kDword, reg(kRax)));
  assembler_.jump(done);
  assembler_.bind(resumed);
  assembler_.put(make(MOV_IMM32, kDword, reg(kRax), {}, {}, 1));
  assembler_.bind(done);
}

void Emitter::resume_at() {
  int32_t offset = 0;
  for (const mir::Physical restored : {kRbp, kRcx, kRsp})
    assembler_.put(make(MOV, kQword, reg(restored), {},
                        Address{reg(kRax), std::exchange(offset, offset + 8)}));
  transfer(Assembler::Transfer::Jump, reg(kRcx));
}

void Emitter::expand(const Inst& inst) {
  const Value first = inst.operands[1];
  if (upper_halves_.must_clear_before(inst)) assembler_.put({VZEROUPPER});
  switch (static_cast<uint16_t>(inst.opcode)) {
    case mir::COPY: return copy(inst);
    case mir::RELOAD:
      return put(make(is_vector_register(inst.result()) ? vector_load(inst.size) : MOV, inst.size,
                      inst.result(), {}, Address{first}));
    case mir::SPILL: {
      const Address slot{inst.operands[2]};
      if (first.is_immediate())
        return put(make(STORE_IMM, inst.size, {}, {}, slot,
                        static_cast<int32_t>(first.immediate_value())));
      return put(make(is_vector_register(first) ? vector_store(inst.size) : STORE, inst.size, {},
                      first, slot));
    }
    case BRANCH:
      return branch(static_cast<Condition>(inst.detail), first.block(), inst.operands[2].block());
    // Also keeps the return address of a final call inside the function.
    case mir::UNREACHABLE: return assembler_.put({UD2});
    case TABLE_ADDRESS:
      return assembler_.put(make(LEA, kQword, inst.result(), {}, Address{table_label()}));
    case TABLE_JUMP: assembler_.jump_table(table_label(), function_->list(inst)); [[fallthrough]];
    case COMPUTED_JUMP: return transfer(Assembler::Transfer::Jump, first);
    case TLS_ADDRESS:
      return assembler_.call_for_thread_local(first.symbol(), inst.operands[2].symbol());
    case GROW_STACK: return frame_.emit_growth(inst.result());
    case SET_STACK: return assembler_.put(make(MOV, kQword, reg(kRsp), {}, first));
    case MARK_RESUMPTION: return mark_resumption();
    case RESUME_AT: return resume_at();
    default: return expand_core(inst);
  }
}

// Whether the flags are already what comparing a register with zero would make them, as far as the
// reader after `compare` can tell.
bool Emitter::are_flags_set_for(const Inst& compare, const Inst* block_begin) const {
  if (&compare == block_begin || compare.immediate != 0 || !compare.operands[2] ||
      &compare + 2 != block_end_)
    return false;
  const Inst& setter = (&compare)[-1];
  const Inst& reader = (&compare)[1];
  const auto is_form_of = [&](mir::Opcode row) {
    return setter.opcode == row || setter.opcode == variant(row, 1);
  };
  const bool is_logic = is_form_of(AND) || is_form_of(OR) || is_form_of(XOR);
  if (reader.opcode != BRANCH || setter.result() != compare.operands[2] ||
      setter.size != compare.size)
    return false;
  const auto condition = static_cast<Condition>(reader.detail & ~1U);
  return is_logic || ((is_form_of(ADD) || is_form_of(SUB)) && condition == Condition::E);
}

// Peepholes that need the registers. One that starts at a COPY takes the next instruction too.
bool Emitter::put_improved(const Inst& inst, const Inst* block_begin) {
  if (inst.opcode == CMP_IMM) {
    // An addition after a copy may have become a lea, which sets no flags.
    const bool follows_copy = &inst - block_begin >= 2 && (&inst)[-2].opcode == mir::COPY;
    return !follows_copy && are_flags_set_for(inst, block_begin);
  }
  if (inst.opcode == LEA) {
    const Value base = inst.operands[mir::kBase];
    const Value index = inst.operands[mir::kIndex];
    if (base != inst.result() || (index && (inst.scale != 0 || inst.offset != 0)) ||
        are_flags_live_after(inst))
      return false;
    put(index ? make(ADD, inst.size, base, base, index)
              : make(ADD_IMM, inst.size, base, base, {}, inst.offset));
    return true;
  }
  if (inst.opcode != mir::COPY || !inst.operands[1].is_physical() ||
      is_vector_register(inst.operands[1]))
    return false;
  const Inst& next = (&inst)[1];
  const bool adds = next.opcode == ADD_IMM ||
                    (next.opcode == ADD && next.operands[2] && next.operands[2] != next.result());
  if (!adds || next.result() != inst.result() || next.size < kDword || are_flags_live_after(next))
    return false;
  put(make(LEA, next.size, next.result(), {},
           Address{inst.operands[1], next.opcode == ADD ? 0 : next.immediate, next.operands[2]}));
  return true;
}

inline void Emitter::emit_insts(std::span<const Inst> insts) {
  block_end_ = insts.data() + insts.size();
  for (const Inst* cursor = insts.data(); cursor != block_end_; ++cursor) {
    const Inst& inst = *cursor;
    if (optimises_ && put_improved(inst, insts.data())) {
      cursor += inst.opcode == mir::COPY ? 1 : 0;
    } else if (inst.opcode >= mir::kFirstTargetOpcode && inst.opcode < BRANCH) {
      put(inst);
    } else {
      expand(inst);
    }
  }
}

void Emitter::emit(const mir::Function& function, VectorForms forms,
                   codegen::CompiledFunction& output) {
  assembler_.start(function, forms, output);
  upper_halves_.analyse(function, forms);
  start(function, output);
  if (function.frame.entry_nops != 0) assembler_.put_no_ops(function.frame.entry_nops);
  if (function.frame.entry_hook) call(function.frame.entry_hook);
  emit_body();
  assembler_.finish();
}

}  // namespace dropforge::x86_64
