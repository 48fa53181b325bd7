// x86-64 instruction selection. The jobs are spread over select.cpp (operands, memory and control),
// select_integer.cpp, select_condition.cpp, select_float.cpp and select_packed.cpp.
//
// Condition flags are no operand: whatever reads them is emitted straight after what sets them, and
// the moves that may come between leave them alone.
#pragma once

#include <optional>

#include "codegen/selector.h"
#include "target/cpu.h"
#include "x86_64/forms.h"

namespace dropforge::x86_64 {

class Selector : public codegen::Selector<Selector> {
 public:
  void select_function(mir::Function& function, const mir::Constraints* constraints,
                       const target::Features& features);

 private:
  friend class codegen::Selector<Selector>;
  using Inst = mir::Inst;
  using Value = mir::Value;

  /// The double-precision row follows the single-precision one.
  static mir::Opcode for_precision(mir::Opcode single, mir::Type type) {
    return variant(single, type == mir::kF64 ? 1 : 0);
  }

  bool has(target::Feature feature) const { return features_.has(feature); }
  /// Emits an instruction whose result is a new register.
  Value compute(mir::Type type, mir::Opcode opcode, unsigned size, Value first,
                const Source& second = {}, int32_t immediate = 0) {
    const Value result = temporary(type);
    emit(make(opcode, size, result, first, second, immediate));
    return result;
  }

  // select.cpp
  void select_other(const Inst& inst);
  bool only_renames(Value value) const;
  std::optional<int32_t> immediate(Value value) const;
  Address address(Value pointer, int32_t offset);
  void match_index(Value index, Address& address);
  bool is_foldable_load(Value value, unsigned size) const;
  Source source(Value value, unsigned size);
  void select_load(const Inst& inst);
  void select_store(const Inst& inst);
  bool select_update(const Inst& store, unsigned size);
  void select_atomic(const Inst& inst);
  void select_table_jump(const Inst& inst);

  // select_integer.cpp
  void order_for_tie(Value& first, Value& second, unsigned size) const;
  void emit_arithmetic(mir::Opcode row, Value result, Value first, Value second, unsigned size);
  void select_add(const Inst& inst);
  void select_subtract(const Inst& inst);
  void select_logic(const Inst& inst);
  void select_multiply(const Inst& inst);
  void emit_wide_multiply(mir::Opcode row, const Inst& inst, Value low, Value high);
  void select_divide(const Inst& inst);
  void select_shift(const Inst& inst);
  void select_funnel_shift(const Inst& inst);
  void select_bit_count(const Inst& inst);
  void select_zero_extend(const Inst& inst);
  void select_sign_extend(const Inst& inst);

  // select_condition.cpp
  Condition condition(Value flag);
  Condition compare_integers(const Inst& compare);
  std::optional<Condition> test_bits(Value masked, unsigned size, Predicate predicate);
  Condition compare_floats(const Inst& compare);
  Condition emit_checked(const Inst& inst);
  void emit_set(Value result, Condition condition);
  void select_choice(const Inst& inst);
  void emit_choice(Value result, Value flag, Value if_true, Value if_false, unsigned size);

  // select_float.cpp
  void select_float_binary(mir::Opcode single, const Inst& inst);
  void select_float_unary(mir::Opcode row, const Inst& inst, int32_t mode = 0);
  void select_sign_bit(const Inst& inst);
  void select_bitcast(const Inst& inst);
  void select_float_choice(const Inst& inst);
  void select_float(const Inst& inst);

  // select_packed.cpp
  Value packed_load_for(Value value, uint32_t bytes) const;
  void select_lowered(Inst inst);

  target::Features features_;
};

}  // namespace dropforge::x86_64
