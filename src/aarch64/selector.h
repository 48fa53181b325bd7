// AArch64 instruction selection. The jobs are spread over select.cpp (memory, control and floats),
// select_integer.cpp, select_condition.cpp and select_packed.cpp.
//
// Condition flags are no operand: whatever reads them is emitted straight after what sets them, and
// the moves that may come between leave them alone. The emitter makes cbz and tbz of such pairs.
#pragma once

#include <optional>

#include "aarch64/forms.h"
#include "codegen/selector.h"
#include "target/cpu.h"

namespace dropforge::aarch64 {

class Selector : public codegen::Selector<Selector> {
 public:
  void select_function(mir::Function& function, const target::Features& features);

 private:
  friend class codegen::Selector<Selector>;
  using Inst = mir::Inst;
  using Value = mir::Value;

  /// The last operand of arithmetic or logic.
  struct Operand {
    Form form = Form::Lsl;
    Value reg{};
    int32_t immediate = 0;
  };

  /// Emits the instruction with a new register as its result.
  Value compute(mir::Type type, Inst inst) {
    inst.operands[mir::kResult] = temporary(type);
    return emit(inst).result();
  }
  /// Emits the row with the generic instruction's result and sources, all in registers.
  void emit_plain(mir::Opcode row, unsigned size, const Inst& inst);
  std::optional<int64_t> number(Value value) const { return function_->integer_value(value); }

  // select.cpp
  void select_other(const Inst& inst);
  bool only_renames(Value value) const;
  void match_index(Value index, unsigned size, Address& address);
  Address address(Value pointer, int32_t offset, unsigned size);
  Value address_in_register(Value pointer, int32_t offset);
  void select_load(const Inst& inst);
  void select_store(const Inst& inst);
  void select_atomic(mir::Opcode row, const Inst& inst);
  void select_single_atomic(mir::Opcode loop, const Inst& inst, Value place);
  void select_computed_jump(const Inst& inst);
  void select_fused_multiply(const Inst& inst);
  void select_bitcast(const Inst& inst);
  void select_float(const Inst& inst);

  // select_integer.cpp
  std::optional<int32_t> shift_amount(Value value) const;
  std::optional<Form> extension_form(Value value) const;
  std::optional<int32_t> mask_of(Value value) const;
  bool is_complement(Value value) const;
  bool is_better_last(Value first, Value second) const;
  Operand shifted_operand(Value value);
  Operand arithmetic_operand(Value value);
  void emit_with(mir::Opcode row, unsigned size, Value result, Value first, const Operand& last);
  void emit_arithmetic(mir::Opcode row, Value result, Value first, Value second);
  void emit_logic(mir::Opcode row, Value result, Value first, Value second);
  void emit_product(mir::Opcode row, Value result, const Inst& product, Value addend);
  void select_add(const Inst& inst);
  void select_logic(const Inst& inst);
  void select_multiply(const Inst& inst);
  void select_high_multiply(const Inst& inst);
  void select_remainder(const Inst& inst);
  void select_shift(const Inst& inst);
  void select_rotation(const Inst& inst);
  void select_bit_count(const Inst& inst);
  void select_extension(const Inst& inst);

  // select_condition.cpp
  Condition condition(Value flag);
  Condition compare_integers(const Inst& compare);
  Condition compare_floats(const Inst& compare);
  Condition compare_both(const Inst& logic);
  Condition emit_checked(const Inst& inst);
  void emit_set(Value result, Condition condition);
  void select_choice(const Inst& inst);

  // select_packed.cpp
  bool accumulate(const Inst& sum, Value total, Value addend);
  void select_lowered(Inst inst);

  target::Features features_;
};

}  // namespace dropforge::aarch64
