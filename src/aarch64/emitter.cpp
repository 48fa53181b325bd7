#include "aarch64/emitter.h"

#include <elf.h>

#include <optional>

#include "aarch64/immediates.h"
#include "support/error.h"

namespace dropforge::aarch64 {

using mir::Inst;
using mir::Value;

namespace {

// An address is made of its page, then of its place in the page.
struct Halves {
  Modifier page;
  Modifier low;
};
constexpr Halves kDirect{{R_AARCH64_ADR_PREL_PG_HI21}, {R_AARCH64_ADD_ABS_LO12_NC, ":lo12:"}};
constexpr Halves kGotEntry{{R_AARCH64_ADR_GOT_PAGE, ":got:"},
                           {R_AARCH64_LD64_GOT_LO12_NC, ":got_lo12:"}};
constexpr Halves kTlsOffset{{R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, ":gottprel:"},
                            {R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, ":gottprel_lo12:"}};
constexpr Halves kTlsIndex{{R_AARCH64_TLSGD_ADR_PAGE21, ":tlsgd:"},
                           {R_AARCH64_TLSGD_ADD_LO12_NC, ":tlsgd_lo12:"}};
constexpr Halves kTlsDescriptor{{R_AARCH64_TLSDESC_ADR_PAGE21, ":tlsdesc:"},
                                {R_AARCH64_TLSDESC_ADD_LO12, ":tlsdesc_lo12:"}};
constexpr Modifier kTlsResolver{R_AARCH64_TLSDESC_LD64_LO12, ":tlsdesc_lo12:"};

void put_halves(Assembler& assembler, const Halves& halves, mir::Opcode second, Value to,
                Value symbol, int64_t addend = 0) {
  assembler.put(make(ADRP, kDouble, to), halves.page, symbol.symbol(), addend);
  assembler.put(make(second, kDouble, to, to), halves.low, symbol.symbol(), addend);
}

// The one instruction that both tests and branches, if there is one. Flags end with their block.
std::optional<Inst> fused_branch(const Inst& test, Condition condition) {
  const Value tested = test.operands[1];
  const bool is_equality = condition == Condition::Eq || condition == Condition::Ne;
  if (test.opcode == CMP_IMM && test.immediate == 0) {
    if (is_equality) return make(condition == Condition::Eq ? CBZ : CBNZ, test.size, {}, tested);
    if (condition == Condition::Ge || condition == Condition::Lt) {
      return make(condition == Condition::Ge ? TBZ : TBNZ, kDouble, {}, tested, {},
                  (8 << test.size) - 1);
    }
  } else if (test.opcode == TST_IMM && is_equality) {
    if (const uint64_t mask = decode_mask(test.immediate, test.size); std::has_single_bit(mask)) {
      return make(condition == Condition::Eq ? TBZ : TBNZ, kDouble, {}, tested, {},
                  std::countr_zero(mask));
    }
  }
  return std::nullopt;
}

}  // namespace

inline void Emitter::access(Inst inst) {
  if (Value& base = inst.operands[mir::kBase]; base.is_slot()) {
    const Address slot = frame_.address_of(base.slot());
    base = slot.base;
    inst.offset += slot.offset;
  }
  assembler_.access(inst);
}

void Emitter::load_address(Value to, Value base, int64_t offset) {
  if (base.is_slot()) {
    const Address slot = frame_.address_of(base.slot());
    return assembler_.add(to, slot.base, slot.offset + offset);
  }
  if (base.is_register()) return assembler_.add(to, base, offset);
  const bool is_direct = function_->symbol_info(base.symbol()).access == mir::Access::Direct;
  // A large addend could take the page out of reach.
  const int64_t addend = is_direct && fits_signed(offset, 21) ? offset : 0;
  put_halves(assembler_, is_direct ? kDirect : kGotEntry, is_direct ? ADD_LOW : LOAD_LOW, to, base,
             addend);
  assembler_.add(to, to, offset - addend);
}

void Emitter::load_float(Value to, const mir::Constant& constant) {
  if ((constant.low | constant.high) == 0) return assembler_.put(make(ZERO_VECTOR, kQuad, to));
  const unsigned size = std::countr_zero(constant.type.bytes());
  if (const auto code = size == kQuad ? std::nullopt : encode_float(constant.low, size))
    return assembler_.put(make(FMOV_IMM, size, to, {}, {}, *code));
  for (unsigned lane = 0; lane <= kWord; ++lane) {
    const uint64_t first = constant.low & 0xff;
    const uint64_t filled = first * (UINT64_MAX / low_mask(8 << lane));
    if (constant.low == (filled & low_mask(std::min(constant.type.bits(), 64U))) &&
        (size != kQuad || constant.high == filled))
      return assembler_.put(
          make(variant(VMOVI_8, lane), 0, to, {}, {}, static_cast<int32_t>(first)));
  }
  assembler_.refer(make(variant(LITERAL_S, size - kWord), size, to),
                   assembler_.constant(constant.low, constant.high, constant.type.bytes()));
}

void Emitter::copy(const Inst& inst) {
  const Value to = inst.result();
  const Value from = inst.operands[1];
  if (from.is_register()) {
    constexpr mir::Opcode kMoves[2][2] = {{MOV, FMOV_FROM_VECTOR}, {FMOV_TO_VECTOR, MOV_VECTOR}};
    if (from != to) {
      assembler_.put(
          make(kMoves[is_vector_register(to)][is_vector_register(from)], kDouble, to, from));
    }
    return;
  }
  if (const std::optional<int64_t> number = function_->integer_value(from)) {
    return assembler_.load_integer(to, *number,
                                   function_->type_of(from).bits() > 32 ? kDouble : kWord);
  }
  if (!from.is_constant()) return load_address(to, from, 0);
  const mir::Constant& constant = function_->constant(from);
  if (constant.base) return load_address(to, constant.base, static_cast<int64_t>(constant.low));
  load_float(to, constant);
}

void Emitter::spill(const Inst& inst) {
  Value stored = inst.operands[1];
  const Address slot{inst.operands[2]};
  if (stored.is_immediate()) {
    if (stored.immediate_value() == 0)
      return access(make_access(STORE_ZERO, inst.size, {}, {}, slot));
    assembler_.load_integer(reg(kX17), stored.immediate_value(), kDouble);
    stored = reg(kX17);
  }
  access(
      make_access(is_vector_register(stored) ? STORE_FLOAT : STORE, inst.size, {}, stored, slot));
}

void Emitter::call(Value callee) {
  if (callee.is_symbol()) return assembler_.put({BL}, {R_AARCH64_CALL26}, callee.symbol());
  assembler_.put(make(BLR, kDouble, {}, callee ? callee : reg(kX9)));
}

void Emitter::tail_call(Value callee) {
  if (callee) return assembler_.put({B}, {R_AARCH64_JUMP26}, callee.symbol());
  assembler_.put(make(BR, kDouble, {}, reg(kX9)));
}

void Emitter::branch(const Inst& test, const Inst& targets) {
  const Label if_true = targets.operands[1].block();
  const Label if_false = targets.operands[2].block();
  if (if_true == next_block_) return assembler_.refer(opposite_branch(test), if_false);
  assembler_.refer(test, if_true);
  jump(if_false);
}

// Linkers recognise these exact sequences, and rewrite them.
void Emitter::thread_local_access(const Inst& inst) {
  const Value variable = inst.operands[1];
  const Value result = inst.result();
  if (inst.opcode == TLS_OFFSET)
    return put_halves(assembler_, kTlsOffset, LOAD_LOW, result, variable);
  if (inst.opcode == TLS_ADDRESS) {
    put_halves(assembler_, kTlsIndex, ADD_LOW, result, variable);
    call(inst.operands[2]);
    return assembler_.put({NOP});
  }
  assembler_.put(make(ADRP, kDouble, result), kTlsDescriptor.page, variable.symbol());
  assembler_.put(make(LOAD_LOW, kDouble, reg(kX1), result), kTlsResolver, variable.symbol());
  assembler_.put(make(ADD_LOW, kDouble, result, result), kTlsDescriptor.low, variable.symbol());
  assembler_.mark_descriptor_call(variable.symbol());
  call(reg(kX1));
}

void Emitter::exclusive_loop(const Inst& inst) {
  const auto ordering = static_cast<Ordering>(inst.immediate);
  const unsigned size = std::max<unsigned>(inst.size, kWord);
  const Value old = inst.result();
  const Value address = inst.operands[1];
  const Value operand = inst.operands[2];
  const Label again = assembler_.create_label();
  const Label done = assembler_.create_label();

  assembler_.bind(again);
  // A failed comparison may ask for more than a successful one, so it always acquires.
  const bool compares = inst.opcode == COMPARE_AND_SWAP;
  assembler_.put(make(variant(LDXR, compares || acquires(ordering)), inst.size, old, address));
  Value wanted = operand;
  if (compares) {
    assembler_.put(
        make(inst.size < kWord ? variant(CMP_UXTB, inst.size) : CMP, size, {}, old, operand));
    assembler_.refer(with_condition({B_IF}, Condition::Ne), done);
    wanted = inst.operands[3];
  } else if (inst.opcode != ATOMIC_SWAP) {
    constexpr mir::Opcode kOperations[] = {ADD, SUB, AND, ORR, EOR};
    wanted = reg(kX16);
    assembler_.put(make(kOperations[inst.opcode - ATOMIC_ADD], size, wanted, old, operand));
  }
  assembler_.put(make(variant(STXR, releases(ordering)), inst.size, reg(kX17), wanted, address));
  assembler_.refer(make(CBNZ, kWord, {}, reg(kX17)), again);
  assembler_.bind(done);
}

void Emitter::fill_patch(uint32_t bytes, Patch patch) {
  const uint32_t calls = patch == Patch::OpensWithCall ? 1 : 0;
  if (bytes % 4 != 0 || bytes / 4 < calls)
    unsupported("a patch that is not whole instructions, or is too short for its call");
  if (calls != 0) call({});
  assembler_.put_no_ops(bytes / 4 - calls);
}

void Emitter::expand(const Inst& inst) {
  const Value first = inst.operands[1];
  switch (static_cast<uint16_t>(inst.opcode)) {
    case mir::COPY: return copy(inst);
    case mir::RELOAD:
      return access(make_access(is_vector_register(inst.result()) ? LOAD_FLOAT : LOAD, inst.size,
                                inst.result(), {}, {first}));
    case mir::SPILL: return spill(inst);
    case BRANCH: return branch({.opcode = B_IF, .detail = inst.detail}, inst);
    // Also keeps the return address of a final call inside the function.
    case mir::UNREACHABLE: return assembler_.put({TRAP});
    case ADDRESS: return load_address(inst.result(), inst.operands[mir::kBase], inst.offset);
    case TABLE_ADDRESS: return assembler_.refer(make(ADR, kDouble, inst.result()), table_label());
    case TABLE_JUMP: assembler_.jump_table(table_label(), function_->list(inst)); [[fallthrough]];
    case COMPUTED_JUMP: return assembler_.put(make(BR, kDouble, {}, first));
    case TLS_OFFSET:
    case TLS_DESCRIBED_OFFSET:
    case TLS_ADDRESS: return thread_local_access(inst);
    case GROW_STACK: return frame_.emit_growth(first);
    case SET_STACK: return assembler_.add(reg(kSp), first, 0);
    default: return inst.opcode >= ATOMIC_SWAP ? exclusive_loop(inst) : expand_core(inst);
  }
}

inline void Emitter::emit_insts(std::span<const Inst> insts) {
  for (const Inst& inst : insts) {
    if (inst.opcode < mir::kFirstTargetOpcode || inst.opcode >= BRANCH) {
      expand(inst);
    } else if (encoding_of(inst.opcode).is_memory()) {
      access(inst);
    } else {
      if (const Inst& last = insts.back(); &inst + 1 == &last && last.opcode == BRANCH) {
        if (const auto fused = fused_branch(inst, static_cast<Condition>(last.detail)))
          return branch(*fused, last);
      }
      assembler_.put(inst);
    }
  }
}

void Emitter::emit(const mir::Function& function, codegen::CompiledFunction& output) {
  start(function, output);
  assembler_.assemble(function, output, [&] {
    assembler_.put_no_ops(function.frame.entry_nops);
    emit_body();
  });
}

}  // namespace dropforge::aarch64
