#include "support/error.h"
#include "x86_64/selector.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

// Loads and 32-bit operations clear the rest of their register, and spills keep it whole.
bool Selector::only_renames(Value value) const {
  const Opcode opcode = opcode_of(value);
  if (opcode != G_ZEXT) [[likely]] {
    return opcode == G_TRUNC || opcode == G_ANYEXT;
  }
  const Value narrow = definition(value).operands[1];
  switch (opcode_of(narrow)) {
    case G_LOAD: return true;
    case G_ADD:
    case G_SUB:
    case G_MUL:
    case G_AND:
    case G_OR:
    case G_XOR:
    case G_SHL:
    case G_LSHR:
    case G_ASHR:
    case G_ROTL:
    case G_ROTR:
    case G_UDIV:
    case G_UREM:
    case G_SELECT:
    case G_ZEXT:
    case G_BSWAP:
    case G_CTPOP: return type_of(narrow) == kI32;
    default: return false;
  }
}

std::optional<int32_t> Selector::immediate(Value value) const {
  if (value.is_immediate()) return static_cast<int32_t>(value.immediate_value());
  const std::optional<int64_t> number = function_->integer_value(value);
  if (!number || !fits_signed(*number, 32)) return std::nullopt;
  return static_cast<int32_t>(*number);
}

void Selector::match_index(Value index, Address& address) {
  if (opcode_of(index) == G_SHL && is_in_this_block(index)) {
    if (const auto count = immediate(definition(index).operands[2]);
        count && *count >= 1 && *count <= 3) {
      index = fold(index).operands[1];
      address.scale = static_cast<uint8_t>(*count);
    }
  }
  if (is_private(index, G_ADD) && type_of(index) == kI64) {
    if (const auto step = immediate(definition(index).operands[2])) {
      if (const int64_t total = address.offset + (int64_t{*step} << address.scale);
          is_safe_offset(total)) {
        index = fold(index).operands[1];
        address.offset = static_cast<int32_t>(total);
      }
    }
  }
  address.index = in_register(index);
}

Address Selector::address(Value pointer, int32_t offset) {
  Address address{pointer, offset};
  if (pointer.is_slot() && is_safe_offset(offset)) [[likely]] {
    return address;
  }
  constexpr int kMostSteps = 4;
  for (int step = 0; step < kMostSteps; ++step) {
    if (opcode_of(address.base) != G_PTR_ADD && !is_private(address.base, G_ADD)) break;
    const Value addend = definition(address.base).operands[2];
    if (const auto number = function_->integer_value(addend)) {
      if (!is_safe_offset(*number) || !is_safe_offset(*number + address.offset)) break;
      address.offset += static_cast<int32_t>(*number);
      address.base = fold(address.base).operands[1];
    } else {
      if (address.index || !is_in_this_block(address.base)) break;
      address.base = fold(address.base).operands[1];
      match_index(addend, address);
    }
  }

  Value base = address.base;
  int64_t total = address.offset;
  if (base.is_constant() && function_->constant(base).base) {
    total += static_cast<int64_t>(function_->constant(base).low);
    base = function_->constant(base).base;
  }
  const bool is_near = base.is_symbol() && !address.index &&
                       function_->symbol_info(base.symbol()).access == Access::Direct;
  if ((base.is_slot() || is_near) && is_safe_offset(total)) {
    address.base = base;
    address.offset = static_cast<int32_t>(total);
  } else {
    address.base = in_register(address.base);
  }
  return address;
}

bool Selector::is_foldable_load(Value value, unsigned size) const {
  return is_private(value, G_LOAD) && definition(value).detail == 0 &&
         type_of(value).bytes() >= 1U << size && can_move_here(value);
}

Source Selector::source(Value value, unsigned size) {
  value = strip(value);
  if (is_foldable_load(value, size)) {
    const Inst load = fold(value);
    return address(load.operands[1], load.offset);
  }
  if (value.is_constant() && type_of(value).is_float() && function_->constant(value).low != 0)
    return Address{value};
  return in_register(value);
}

void Selector::select_load(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = exact_size(type);
  const Opcode row = type.is_float() ? vector_load(size)
                     : size < kDword ? variant(MOVZX8, size)
                                     : MOV;
  emit(
      make(row, std::max(size, kDword), inst.result(), {}, address(inst.operands[1], inst.offset)));
}

// Loading, changing and storing one place is one instruction.
bool Selector::select_update(const Inst& store, unsigned size) {
  const Value stored = store.operands[1];
  const Opcode opcode = opcode_of(stored);
  const Opcode row = opcode == G_ADD   ? ADD
                     : opcode == G_SUB ? SUB
                     : opcode == G_AND ? AND
                     : opcode == G_OR  ? OR
                     : opcode == G_XOR ? XOR
                                       : ERASED;
  if (row == ERASED || !is_private(stored, opcode)) return false;

  const auto reads_the_place = [&](Value operand) {
    if (!is_foldable_load(operand, size)) return false;
    const Inst& load = definition(operand);
    const Value from = load.operands[1];
    const Value to = store.operands[2];
    if (load.offset != store.offset) return false;
    if (!from.is_constant() || !to.is_constant()) return from == to;
    return function_->constant(from).base == function_->constant(to).base &&
           function_->constant(from).low == function_->constant(to).low;
  };
  Value loaded = definition(stored).operands[1];
  Value other = definition(stored).operands[2];
  if (!reads_the_place(loaded)) {
    if (opcode == G_SUB || !reads_the_place(other)) return false;
    std::swap(loaded, other);
  }
  fold(stored);
  drop_use(fold(loaded).operands[1]);
  const std::optional<int32_t> number = immediate(other);
  const Value operand = number ? Value() : in_register(other);
  emit(make(variant(row, number ? 3 : 2), size, {}, operand,
            address(store.operands[2], store.offset), number.value_or(0)));
  return true;
}

void Selector::select_store(const Inst& inst) {
  const Value stored = inst.operands[1];
  const Type type = type_of(stored);
  const unsigned size = exact_size(type);
  if (inst.detail == 0 && stored.is_virtual() && select_update(inst, size)) return;

  std::optional<int32_t> number = immediate(stored);
  if (stored.is_constant() && type.is_float() && size <= kQword) {
    if (const uint64_t bits = function_->constant(stored).low; size == kDword || bits == 0)
      number = static_cast<int32_t>(bits);
  }
  const Value operand = number ? Value() : in_register(without_narrowing(stored));
  const Opcode row = number ? STORE_IMM : type.is_float() ? vector_store(size) : STORE;
  emit(make(row, size, {}, operand, address(inst.operands[2], inst.offset), number.value_or(0)));
  if (inst.ordering() == Ordering::SeqCst) emit({MFENCE});
}

void Selector::select_atomic(const Inst& inst) {
  const Type type = type_of(inst.result());
  const unsigned size = exact_size(type);
  Value operand = in_register(inst.operands[2]);
  if (inst.opcode == G_ATOMICRMW_SUB) operand = compute(type, NEG, word_size(type), operand);
  const bool compares = inst.opcode == G_ATOMIC_CMPXCHG_WITH_SUCCESS;
  const Value wanted = compares ? in_register(inst.operands[3]) : Value();
  const Opcode row = compares ? LOCK_CMPXCHG : inst.opcode == G_ATOMICRMW_XCHG ? XCHG : LOCK_XADD;
  Inst exchange = make(row, size, inst.result(), operand, address(inst.operands[1], inst.offset));
  exchange.operands[2] = wanted;
  emit(exchange);
  if (compares && is_used(inst.operands[kSecond])) emit_set(inst.operands[kSecond], Condition::E);
}

void Selector::select_table_jump(const Inst& inst) {
  const Value index = in_register(inst.operands[1]);
  const Value table = compute(kI64, TABLE_ADDRESS, kQword, {});
  const Value distance = compute(kI64, MOVSX32, kQword, {}, Address{table, 0, index, 2});
  const Value target = compute(kI64, ADD, kQword, distance, table);
  emit({.opcode = TABLE_JUMP,
        .operands = {{{}, target}},
        .offset = inst.offset,
        .immediate = inst.immediate});
}

inline void Selector::select_other(const Inst& inst) {
  const Value first = inst.operands[1];
  switch (inst.opcode) {
    case G_BRCOND: {
      Inst branch =
          with_condition(make(BRANCH, 0, {}, inst.operands[2], inst.operands[3]), condition(first));
      branch.immediate = inst.detail;
      emit(branch);
      return;
    }
    case G_BRJT: return select_table_jump(inst);
    case G_BRINDIRECT:
      emit({.opcode = COMPUTED_JUMP,
            .operands = {{{}, in_register(first)}},
            .offset = inst.offset,
            .immediate = inst.immediate});
      return;
    case G_ZEXT: return select_zero_extend(inst);
    case G_SEXT: return select_sign_extend(inst);
    case G_PTR_ADD:
    case G_ADD: return select_add(inst);
    case G_SUB: return select_subtract(inst);
    case G_UMULH:
    case G_SMULH:
      return emit_wide_multiply(inst.opcode == G_UMULH ? MUL_WIDE : IMUL_WIDE, inst,
                                temporary(kI64), inst.result());
    case G_SDIV:
    case G_UDIV:
    case G_SREM:
    case G_UREM: return select_divide(inst);
    case G_SHL:
    case G_LSHR:
    case G_ASHR:
    case G_ROTL:
    case G_ROTR: return select_shift(inst);
    case G_FSHL:
    case G_FSHR: return select_funnel_shift(inst);
    case G_CTLZ:
    case G_CTLZ_ZERO_POISON:
    case G_CTTZ:
    case G_CTTZ_ZERO_POISON:
    case G_CTPOP:
    case G_BSWAP: return select_bit_count(inst);
    case G_ATOMICRMW_XCHG:
    case G_ATOMICRMW_ADD:
    case G_ATOMICRMW_SUB:
    case G_ATOMIC_CMPXCHG_WITH_SUCCESS: return select_atomic(inst);
    case G_FENCE:
      if (inst.ordering() == Ordering::SeqCst && (inst.detail & kSingleThread) == 0) emit({MFENCE});
      return;
    case G_PREFETCH:
      emit(make(variant(PREFETCH_NTA, inst.immediate & 3), 0, {}, {}, address(first, 0)));
      return;
    case G_TRAP: emit({UD2}); return;
    case G_DEBUGTRAP: emit({INT3}); return;
    default: return select_float(inst);
  }
}

void Selector::select_function(Function& function, const Constraints* constraints,
                               const target::Features& features) {
  features_ = features;
  run(function, constraints);
}

}  // namespace dropforge::x86_64
