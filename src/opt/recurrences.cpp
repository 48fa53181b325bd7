#include "opt/recurrences.h"

#include <algorithm>

#include "opt/fold.h"

namespace dropforge::opt {
namespace {

constexpr int kDeepest = 7;

}  // namespace

Value Recurrences::representative(Value value) const {
  const auto found = std::ranges::find(equals_, value, &std::pair<Value, Value>::first);
  return found != equals_.end() ? found->second : value;
}

std::optional<Counter> Recurrences::counter(Value phi) const {
  return function_.block_of(phi) == loop_.header ? as_counter(function_, loops_, loop_, phi.inst())
                                                 : std::nullopt;
}

bool Recurrences::is_affine(Value value, int depth) const {
  value = representative(value);
  const TypeId type = function_.type_of(value);
  if (depth == kDeepest || (type != ir::kI64 && type != ir::kPtr)) return false;
  if (is_invariant(value)) return true;
  const Opcode opcode = function_.opcode(value);
  if (opcode == Opcode::Phi) return counter(value).has_value();
  const bool is_sum = opcode == Opcode::Add || opcode == Opcode::Sub || function_.is_offset(value);
  if (!is_sum && opcode != Opcode::Mul && opcode != Opcode::Shl) return false;
  const Value left = function_.operand(value, 0);
  const Value right = function_.operand(value, 1);
  if (!is_sum && !is_invariant(right) && (opcode == Opcode::Shl || !is_invariant(left)))
    return false;
  return is_affine(left, depth + 1) && is_affine(right, depth + 1);
}

Value Recurrences::insert(Opcode opcode, Value left, Value right) {
  const Inst inst = opcode == Opcode::GetElementPtr ? Function::offset_record(ir::kPtr)
                                                    : Inst{.opcode = opcode, .type = ir::kI64};
  if (const Value folded = fold(function_, inst, {{left, right}})) return folded;
  if (has_trait(opcode, ir::kCommutes) && function_.number(left)) std::swap(left, right);
  if (function_.number(right) == (opcode == Opcode::Mul ? 1 : 0)) return left;
  if (opcode == Opcode::Mul && function_.number(right) == 0) return right;
  return function_.insert(function_.terminator(loop_.preheader), inst, {left, right});
}

Recurrence Recurrences::of(Value value) {
  value = representative(value);
  if (is_invariant(value)) return {value, function_.module.zero(ir::kI64)};
  const Opcode opcode = function_.opcode(value);
  if (opcode == Opcode::Phi) return {counter(value)->start, counter(value)->step};
  const bool right_is_fixed = is_invariant(function_.operand(value, 1));
  const Recurrence left = of(function_.operand(value, 0));
  const Recurrence right = of(function_.operand(value, 1));
  const Value start = insert(opcode, left.start, right.start);
  if (opcode != Opcode::Mul && opcode != Opcode::Shl)
    return {start, insert(opcode == Opcode::Sub ? opcode : Opcode::Add, left.step, right.step)};
  return {start, right_is_fixed ? insert(opcode, left.step, right.start)
                                : insert(opcode, left.start, right.step)};
}

}  // namespace dropforge::opt
