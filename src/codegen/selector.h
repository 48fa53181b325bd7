// What every target's instruction selector shares: one backward walk over SSA form.
//
// Walking backwards, all uses of a value are met before its definition. A user may fold the
// definition into its own instruction; one that is left without uses is never selected.
#pragma once

#include <algorithm>
#include <bit>

#include "mir/machine.h"

namespace dropforge::codegen {

/// `Derived` emits the code for one generic instruction, in forward order: see `select`.
/// `Derived::only_renames(Value)` says that a conversion's source register will do for its result.
template <typename Derived>
class Selector {
 public:
  void run(mir::Function& function, const mir::Constraints* constraints) {
    function_ = &function;
    constraints_ = constraints;
    output_.clear_for_prepending();
    for (size_t at = function.layout.size(); at-- > 0;) {
      mir::Block& block = function.blocks[function.layout[at]];
      block_begin_ = block.begin;
      position_ = std::exchange(block.end, output_.size());
      while (position_-- > block_begin_) visit(function.code[position_]);
      block.begin = output_.size();
    }
    function.adopt_prepended(output_);
  }

 protected:
  /// For Inst::size, of an operation that ignores the bits above its type.
  static unsigned word_size(mir::Type type) { return type.bits() > 32 ? 3 : 2; }
  static unsigned exact_size(mir::Type type) { return std::countr_zero(type.bytes()); }

  /// An offset this small stays within 32 bits when a slot's or symbol's place is added.
  static bool is_safe_offset(int64_t offset) { return fits_signed(offset, 25); }

  mir::Value temporary(mir::Type type) { return function_->add_register(type); }
  mir::Inst& emit(const mir::Inst& inst) { return output_.push_front(inst); }
  mir::Type type_of(mir::Value value) const { return function_->type_of(value); }

  /// Nothing has been emitted for the current instruction yet.
  bool output_is_empty() const { return output_.size() == selected_before_; }

  bool is_used(mir::Value result) const { return (*function_)[result].use_count != 0; }
  bool has_one_use(mir::Value value) const { return (*function_)[value].use_count == 1; }

  /// The opcode that defines a virtual register; ERASED for anything else.
  mir::Opcode opcode_of(mir::Value value) const {
    return value.is_virtual() ? (*function_)[value].defined_by : mir::ERASED;
  }
  mir::Inst& definition(mir::Value value) const {
    return function_->code[(*function_)[value].definition];
  }
  bool is_in_this_block(mir::Value value) const {
    return (*function_)[value].definition >= block_begin_;
  }

  /// Defined by `opcode` in this block, for this user alone.
  bool is_private(mir::Value value, mir::Opcode opcode) const {
    return opcode_of(value) == opcode && has_one_use(value) && is_in_this_block(value);
  }

  /// Nothing between the definition and the current instruction has an effect.
  bool can_move_here(mir::Value value) const {
    constexpr uint32_t kFarthest = 16;
    const uint32_t from = (*function_)[value].definition;
    if (position_ - from > kFarthest) return false;
    for (uint32_t at = from + 1; at < position_; ++at) {
      const mir::Inst& inst = function_->code[at];
      if (constraints_[inst.opcode].has(mir::kEffects) || is_ordered_load(inst)) return false;
    }
    return true;
  }

  /// Its definition is the last instruction that remains before the current one.
  bool directly_precedes(mir::Value value) const {
    uint32_t at = position_;
    while (at > block_begin_ && function_->code[at - 1].opcode == mir::ERASED) --at;
    return at > block_begin_ && (*function_)[value].definition == at - 1;
  }

  /// Trades this use of `value` for uses of its definition's sources, and returns the definition.
  mir::Inst fold(mir::Value value) {
    mir::Inst& defining = definition(value);
    const mir::Inst copy = defining;
    if (--(*function_)[value].use_count == 0) {
      defining.opcode = mir::ERASED;
    } else {
      for (size_t index = 1; index <= 3; ++index) add_use(copy.operands[index]);
    }
    return copy;
  }

  void add_use(mir::Value value) {
    if (value.is_virtual()) ++(*function_)[value].use_count;
  }
  void drop_use(mir::Value value) {
    if (value.is_virtual()) --(*function_)[value].use_count;
  }

  /// Skips conversions that only rename a register's low bits.
  mir::Value strip(mir::Value value) {
    while (static_cast<Derived*>(this)->only_renames(value)) value = fold(value).operands[1];
    return value;
  }

  /// A virtual register that holds `value`.
  mir::Value in_register(mir::Value value) {
    value = strip(value);
    if (value.is_virtual()) return value;
    const mir::Value copy = function_->add_register(type_of(value));
    emit({.opcode = mir::COPY, .operands = {copy, value}});
    return copy;
  }

  /// The processor masks a count itself.
  mir::Value shift_count(mir::Value count, unsigned size) {
    const int32_t used_bits = size == 3 ? 63 : 31;
    if (opcode_of(count) == mir::G_ZEXT && type_of(definition(count).operands[1]).bits() >= 8)
      count = fold(count).operands[1];
    count = strip(count);
    if (opcode_of(count) == mir::G_AND && type_of(count).bits() >= 8) {
      if (const auto mask = function_->integer_value(definition(count).operands[2]);
          mask && (*mask & used_bits) == used_bits) {
        count = fold(count).operands[1];
      }
    }
    return in_register(count);
  }

  /// Or a return.
  void select_call(mir::Inst inst) {
    for (mir::ListEntry& entry : function_->list(inst)) {
      if (!entry.is_result) entry.value = strip(entry.value);
    }
    if (mir::Value& callee = inst.operands[1]; callee && !callee.is_symbol())
      callee = in_register(callee);
    emit(inst);
  }

  /// Skips copies from a wider vector register, which has the same low bytes.
  mir::Value without_narrowing(mir::Value value) {
    while (opcode_of(value) == mir::COPY && mir::needs_vector_register(type_of(value))) {
      const mir::Value source = definition(value).operands[1];
      if (!source.is_virtual() || type_of(source).bytes() < type_of(value).bytes()) break;
      fold(value);
      value = source;
    }
    return value;
  }

  static bool is_ordered_load(const mir::Inst& inst) {
    return inst.opcode == mir::G_LOAD && inst.detail != 0;
  }

  mir::Function* function_ = nullptr;

 private:
  friend Derived;
  Selector() = default;

  [[gnu::always_inline]] void visit(const mir::Inst& inst) {
    if (inst.opcode == mir::ERASED) return;
    if (is_dead(inst)) [[unlikely]] {
      for (size_t index = 1; index <= 3; ++index) drop_use(inst.operands[index]);
      return;
    }
    selected_before_ = output_.size();
    select(inst);
    if (const uint32_t count = output_.size() - selected_before_; count > 1)
      std::reverse(output_.begin(), output_.begin() + count);
  }

  // The families that every target treats as one. The rest are for `Derived::select_other`.
  [[gnu::always_inline]] void select(const mir::Inst& inst) {
    using enum mir::Opcode;
    Derived& target = *static_cast<Derived*>(this);
    switch (inst.opcode) {
      case G_LOAD: return target.select_load(inst);
      case G_STORE: return target.select_store(inst);
      case CALL:
      case INVOKE:
      case TAIL_CALL:
      case RETURN: return select_call(inst);
      case G_TRUNC:
      case G_ANYEXT:
        emit({.opcode = COPY, .operands = {inst.result(), strip(inst.operands[1])}});
        return;
      case G_AND:
      case G_OR:
      case G_XOR: return target.select_logic(inst);
      case G_MUL: return target.select_multiply(inst);
      case G_ICMP: return target.emit_set(inst.result(), target.compare_integers(inst));
      case G_FCMP: return target.emit_set(inst.result(), target.compare_floats(inst));
      case G_UADDO:
      case G_SADDO:
      case G_USUBO:
      case G_SSUBO:
      case G_UADDE:
      case G_USUBE:
      case G_UMULO:
      case G_SMULO:
        if (const auto overflow = target.emit_checked(inst); is_used(inst.operands[mir::kSecond]))
          target.emit_set(inst.operands[mir::kSecond], overflow);
        return;
      case G_SELECT: return target.select_choice(inst);
      case G_PHI:
      case G_BR: emit(inst); return;
      default:
        if (is_generic(inst.opcode)) return target.select_other(inst);
        if (inst.opcode >= kFirstTargetOpcode) return target.select_lowered(inst);
        emit(inst);
    }
  }

  // A target's instruction may set flags that no operand shows, so it stays unless it is pure.
  bool is_dead(const mir::Inst& inst) const {
    if (!inst.result().is_virtual() || is_used(inst.result())) return false;
    if (inst.opcode >= mir::kFirstTargetOpcode) return constraints_[inst.opcode].has(mir::kPure);
    if (constraints_[inst.opcode].has(mir::kEffects)) return false;
    return !is_ordered_load(inst) &&
           !(inst.operands[mir::kSecond] && is_used(inst.operands[mir::kSecond]));
  }

  const mir::Constraints* constraints_ = nullptr;
  uint32_t block_begin_ = 0;
  uint32_t position_ = 0;
  uint32_t selected_before_ = 0;
  Buffer<mir::Inst> output_;
};

}  // namespace dropforge::codegen
