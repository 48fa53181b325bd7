// Arithmetic on constants: integers of up to 64 bits, float and double, and loads from constants.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// Operands and result are sign-extended from `bits`. Nothing where the result is not defined.
std::optional<int64_t> fold_integers(Opcode opcode, uint32_t bits, int64_t left, int64_t right);
bool compare_integers(Predicate predicate, int64_t left, int64_t right);
std::optional<double> real_value(const ir::Module& module, Value value);
Value make_real(ir::Module& module, TypeId type, double number);

/// What the instruction gives for these operands, if all that matter are constants; or none.
Value fold(const Function& function, const Inst& inst, std::span<const Value> operands);

/// Where a conditional branch or a switch goes, if its subject is a number; or none.
BlockId decided_target(const Function& function, const Inst& branch, Value subject);

/// The value of this type at `offset` in an initialiser, or none.
Value fold_load(const Function& function, Value initializer, uint64_t offset, TypeId type);

}  // namespace dropforge::opt
