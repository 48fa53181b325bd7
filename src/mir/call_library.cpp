// The names follow libgcc, which spells types by GCC's machine modes, and libm.
#include "mir/legalise.h"
#include "support/text.h"

namespace dropforge::mir {
namespace {

// Empty for a type that the run-time library has no routines for.
std::string_view mode_of(Type type) {
  constexpr std::pair<Type, std::string_view> kModes[] = {{kI64, "di"}, {kI128, "ti"}, {kF16, "hf"},
                                                          {kF32, "sf"}, {kF64, "df"},  {kF80, "xf"},
                                                          {kF128, "tf"}};
  for (const auto& [known, mode] : kModes) {
    if (known == type) return mode;
  }
  return {};
}

Rewrite convert(Builder& builder, const Operation& cast, std::string_view verb) {
  const std::string_view from = mode_of(builder.type_of(cast.a));
  const std::string_view to = mode_of(cast.type);
  if (from.empty() || to.empty()) return std::nullopt;
  const bool is_between_floats = cast.opcode == G_FPEXT || cast.opcode == G_FPTRUNC;
  return builder.call_routine(concat("__", verb, from, to, is_between_floats ? "2" : ""), cast.type,
                              {cast.a});
}

Rewrite arithmetic(Builder& builder, const Operation& operation, std::string_view verb) {
  if (operation.type != kF128) return std::nullopt;
  return builder.call_routine(concat("__", verb, "tf3"), kF128, {operation.a, operation.b});
}

Value divide(Builder& builder, const Operation& division) {
  const Descriptor& descriptor = describe(division.opcode);
  const Value dividend = builder.resize(division.a, kI128, descriptor.constraints.widening);
  const Value divisor = builder.resize(division.b, kI128, descriptor.constraints.widening);
  const Value result = builder.call_routine(concat("__", descriptor.library.view(), "ti3"), kI128,
                                            {dividend, divisor});
  return builder.resize(result, division.type, Extend::Any);
}

// Each routine returns a number that compares with zero as its operands do, and fails that
// comparison if they are unordered.
Value compare(Builder& builder, Predicate predicate, Value a, Value b) {
  const auto ask = [&](std::string_view routine, Predicate with_zero) {
    return builder.compare(with_zero, builder.call_routine(routine, kI32, {a, b}), 0);
  };
  switch (predicate) {
    case Predicate::False: return builder.zero(kI1);
    case Predicate::Oeq: return ask("__eqtf2", Predicate::Eq);
    case Predicate::Ogt: return ask("__gttf2", Predicate::Sgt);
    case Predicate::Oge: return ask("__getf2", Predicate::Sge);
    case Predicate::Olt: return ask("__lttf2", Predicate::Slt);
    case Predicate::Ole: return ask("__letf2", Predicate::Sle);
    case Predicate::Ord: return ask("__unordtf2", Predicate::Eq);
    case Predicate::One: {
      const Value is_less = compare(builder, Predicate::Olt, a, b);
      return builder.op(G_OR, is_less, compare(builder, Predicate::Ogt, a, b));
    }
    default: return builder.op(G_XOR, compare(builder, inverse(predicate), a, b), 1);
  }
}

// An exponent beyond int scales to zero or infinity as surely as int's limits do.
Value as_int_exponent(Builder& builder, Value exponent) {
  if (builder.type_of(exponent).bits() > 32) {
    exponent = builder.op(G_SMIN, builder.op(G_SMAX, exponent, INT32_MIN), INT32_MAX);
  }
  return builder.resize(exponent, kI32, Extend::Sign);
}

Rewrite call_maths(Builder& builder, const Operation& operation) {
  const Type type = builder.type_of(operation.a);
  const std::string_view base = describe(operation.opcode).library.view();
  if (base.empty() || !type.is_float()) return std::nullopt;
  const std::string name = concat(base, type == kF32    ? "f"
                                        : type == kF80  ? "l"
                                        : type == kF128 ? "f128"
                                                        : "");

  if (operation.second_type) {
    const Type stored = operation.opcode == G_FFREXP ? kI32 : type;
    const Value slot = builder.function().add_slot(16, 16);
    const Value first = builder.call_routine(name, type, {operation.a, slot});
    return Results(first,
                   builder.resize(builder.load(stored, slot), operation.second_type, Extend::Sign));
  }
  if (operation.type.is_integer()) {
    return builder.resize(builder.call_routine(name, kI64, {operation.a}), operation.type,
                          Extend::Sign);
  }
  if (operation.opcode == G_FLDEXP) {
    return builder.call_routine(name, type, {operation.a, as_int_exponent(builder, operation.b)});
  }
  if (operation.c) return builder.call_routine(name, type, {operation.a, operation.b, operation.c});
  if (operation.b) return builder.call_routine(name, type, {operation.a, operation.b});
  return builder.call_routine(name, type, {operation.a});
}

}  // namespace

Rewrite call_library(Builder& builder, const Operation& operation) {
  switch (operation.opcode) {
    case G_SDIV:
    case G_UDIV:
    case G_SREM:
    case G_UREM: return divide(builder, operation);
    case G_FADD: return arithmetic(builder, operation, "add");
    case G_FSUB: return arithmetic(builder, operation, "sub");
    case G_FMUL: return arithmetic(builder, operation, "mul");
    case G_FDIV: return arithmetic(builder, operation, "div");
    case G_FPEXT: return convert(builder, operation, "extend");
    case G_FPTRUNC: return convert(builder, operation, "trunc");
    case G_FPTOSI: return convert(builder, operation, "fix");
    case G_FPTOUI: return convert(builder, operation, "fixuns");
    case G_SITOFP: return convert(builder, operation, "float");
    case G_UITOFP: return convert(builder, operation, "floatun");
    case G_FCMP:
      if (builder.type_of(operation.a) != kF128) return std::nullopt;
      return compare(builder, operation.predicate(), operation.a, operation.b);
    case G_FPOWI:
      if (builder.type_of(operation.b).bits() > 32) return std::nullopt;
      return builder.call_routine(concat("__powi", mode_of(operation.type), "2"), operation.type,
                                  {operation.a, as_int_exponent(builder, operation.b)});
    default: return call_maths(builder, operation);
  }
}

}  // namespace dropforge::mir
