// Floating-point arithmetic and the functions of the maths library. Without fast-math flags only
// what is exact is done, and for `pow` what LLVM does, so that the two give the same bits.
#include <cmath>

#include "opt/fold.h"
#include "opt/simplify.h"

namespace dropforge::opt {
namespace {

using ir::Intrinsic;

constexpr double kLargestMultipliedPower = 32;

bool allows(const Inst& inst, uint16_t flags) { return (inst.flags & flags) == flags; }

// It may be NaN.
bool is_never_below_zero(const Function& function, Value value, int depth) {
  constexpr int kDeepest = 5;
  if (const std::optional<double> number = real_value(function.module, value)) return *number >= 0;
  if (!value.is_local() || depth == kDeepest) return false;
  const auto both_are = [&] {
    return is_never_below_zero(function, function.operand(value, 0), depth + 1) &&
           is_never_below_zero(function, function.operand(value, 1), depth + 1);
  };
  switch (function.opcode(value)) {
    case Opcode::FMul:
      return function.operand(value, 0) == function.operand(value, 1) || both_are();
    case Opcode::FAdd: return both_are();
    default: return function.intrinsic(function[value.inst()]) == Intrinsic::FAbs;
  }
}

}  // namespace

// Cancels a term that is both added and taken away, and brings constants together.
Value Simplifier::reassociate(const Expression& expression) {
  const auto [inst, a, b, unused] = expression;
  const auto follows = [&](Value value, Opcode opcode) {
    return is(value, opcode) && function_.has_flag(value, ir::kReassociate);
  };
  if (inst.opcode == Opcode::FAdd) {
    if (follows(a, Opcode::FSub) && second(a) == b) return first(a);
    if (follows(b, Opcode::FSub) && second(b) == a) return first(b);
  }
  if (inst.opcode == Opcode::FSub && follows(a, Opcode::FAdd) && (first(a) == b || second(a) == b))
    return first(a) == b ? second(a) : first(a);
  if (!has_trait(inst.opcode, ir::kCommutes) || !follows(a, inst.opcode)) return {};
  const Value merged = real_value(module_, b) ? fold(function_, inst, {{second(a), b}}) : Value();
  return merged && std::isnormal(*real_value(module_, merged))
             ? make(inst.opcode, first(a), merged, inst.flags & function_[a.inst()].flags)
             : Value();
}

Value Simplifier::simplify_float(const Expression& expression) {
  const auto [inst, a, b, unused] = expression;
  if (inst.opcode == Opcode::FNeg) return is(a, Opcode::FNeg) ? first(a) : Value();
  const bool is_sum = inst.opcode == Opcode::FAdd || inst.opcode == Opcode::FSub;
  if (is(b, Opcode::FNeg) && is_sum) {
    return make(inst.opcode == Opcode::FAdd ? Opcode::FSub : Opcode::FAdd, a, first(b), inst.flags);
  }
  // A front end that negates by subtracting from -0 expects the sign of a NaN to change too.
  if (const std::optional<double> zero = real_value(module_, a);
      inst.opcode == Opcode::FSub && zero == 0 &&
      (std::signbit(*zero) || allows(inst, ir::kNoSignedZeros)))
    return make({{.opcode = Opcode::FNeg, .flags = inst.flags, .type = inst.type}, b});
  if (allows(inst, ir::kReassociate | ir::kNoSignedZeros)) {
    if (const Value regrouped = reassociate(expression)) return regrouped;
  }
  const std::optional<double> number = real_value(module_, b);
  if (!number) return {};
  if (*number == 0 && inst.opcode == Opcode::FMul && allows(inst, ir::kNoNaNs | ir::kNoSignedZeros))
    return b;
  if (*number == 1 && (inst.opcode == Opcode::FMul || inst.opcode == Opcode::FDiv)) return a;
  if (*number == 2 && inst.opcode == Opcode::FMul) return make(Opcode::FAdd, a, a, inst.flags);
  if (*number == 0 && is_sum &&
      (allows(inst, ir::kNoSignedZeros) || std::signbit(*number) == (inst.opcode == Opcode::FAdd)))
    return a;
  if (inst.opcode != Opcode::FDiv || !std::isnormal(*number)) return {};
  int exponent = 0;
  const bool is_exact = std::abs(std::frexp(*number, &exponent)) == 0.5;
  if (std::abs(exponent) >= 100 || (!is_exact && !allows(inst, ir::kAllowReciprocal))) return {};
  return make(Opcode::FMul, a, make_real(module_, inst.type, 1 / *number), inst.flags);
}

Value Simplifier::make_maths(Intrinsic intrinsic, std::span<const Value> arguments,
                             uint16_t flags) {
  const TypeId type = type_of(arguments[0]);
  const Library::Callee callee = function_.facts.library.use(intrinsic, type);
  if (!callee.function) return {};
  const Inst call = Function::call_record(callee.site, type, flags);
  const std::array<Value, 3> operands{callee.function, arguments.front(), arguments.back()};
  return number(call, std::span(operands).first(1 + arguments.size()), {});
}

// pow(-0, 0.5) is 0 and pow(-inf, 0.5) is inf, where a square root gives -0 and NaN.
Value Simplifier::make_half_power(const Inst& call, Value base) {
  Value root = make_maths(Intrinsic::Sqrt, {{base}}, call.flags);
  if (root && !allows(call, ir::kNoSignedZeros))
    root = make_maths(Intrinsic::FAbs, {{root}}, call.flags);
  if (!root || allows(call, ir::kNoInfinities)) return root;
  return make_select(make_compare(Predicate::Oeq, base, make_real(module_, call.type, -INFINITY)),
                     make_real(module_, call.type, INFINITY), root);
}

Value Simplifier::simplify_power(const Inst& call, Value base, Value power) {
  const auto real = [&](double number) { return make_real(module_, call.type, number); };
  if (real_value(module_, base) == 2) return make_maths(Intrinsic::Exp2, {{power}}, call.flags);
  const std::optional<double> exponent = real_value(module_, power);
  if (!exponent) return {};
  if (*exponent == 0) return real(1);
  if (*exponent == 0.5) return make_half_power(call, base);
  const bool is_exact = *exponent == 1 || *exponent == 2 || *exponent == -1;
  const double halves = std::abs(*exponent) * 2;
  if (!is_exact && (!allows(call, ir::kApproximateFunctions) || halves != std::floor(halves) ||
                    halves > 2 * kLargestMultipliedPower))
    return {};

  const auto bits = static_cast<unsigned>(halves);
  Value product = bits % 2 != 0 ? make_half_power(call, base) : real(1);
  if (!product) return {};
  Value square = base;
  for (unsigned rest = bits / 2; rest != 0; rest /= 2) {
    if (rest % 2 != 0) product = make(Opcode::FMul, square, product, call.flags);
    square = make(Opcode::FMul, square, square, call.flags);
  }
  return *exponent < 0 ? make(Opcode::FDiv, real(1), product, call.flags) : product;
}

Value Simplifier::simplify_maths(InstId id) {
  const Inst call = function_[id];
  const ir::GlobalId callee = function_.callee(call);
  if (!callee || call.tail_kind() == ir::TailKind::MustTail || module_[call.call_site()].bundles)
    return {};
  if (module_[callee].intrinsic == Intrinsic::Pow)
    return simplify_power(call, function_.operand(id, 1), function_.operand(id, 2));
  const Intrinsic equivalent = function_.facts.library.equivalent_of(callee);
  // Of the rest, none sets errno; and a square root does only when it gives NaN.
  if (equivalent == Intrinsic::None || equivalent == Intrinsic::Exp2 ||
      (equivalent == Intrinsic::Sqrt && !allows(call, ir::kNoNaNs) &&
       !is_never_below_zero(function_, function_.operand(id, 1), 0)))
    return {};
  return make_maths(equivalent, function_.body->operands(call).subspan(1), call.flags);
}

}  // namespace dropforge::opt
