#include "opt/fold.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dropforge::opt {
namespace {

using ir::ConstantKind;
using ir::Intrinsic;

// Hardware and host may disagree on a NaN's bits, so one is never the result of folding.
Value number_or_none(ir::Module& module, TypeId type, double number) {
  return std::isnan(number) ? Value() : make_real(module, type, number);
}

// Float arithmetic that is done in double and rounded again gives the same result.
Value fold_reals(ir::Module& module, const Inst& inst, double left, double right) {
  switch (inst.opcode) {
    case Opcode::FAdd: return number_or_none(module, inst.type, left + right);
    case Opcode::FSub: return number_or_none(module, inst.type, left - right);
    case Opcode::FMul: return number_or_none(module, inst.type, left * right);
    case Opcode::FDiv: return number_or_none(module, inst.type, left / right);
    case Opcode::FCmp: {
      const unsigned outcome = left == right ? 1 : left > right ? 2 : left < right ? 4 : 8;
      return module.integer(ir::kI1, (inst.detail & outcome) != 0 ? 1 : 0);
    }
    default: return {};
  }
}

bool is_real(TypeId type) { return type == ir::kFloat || type == ir::kDouble; }

Value fold_integer_cast(const Function& function, const Inst& cast, Value source, int64_t number) {
  ir::Module& module = function.module;
  const uint64_t bits =
      static_cast<uint64_t>(number) & low_mask(function.width(function.type_of(source)));
  const auto convert = [&](auto integer) {
    if (!is_real(cast.type)) return Value();
    return make_real(
        module, cast.type,
        cast.type == ir::kFloat ? static_cast<float>(integer) : static_cast<double>(integer));
  };
  switch (cast.opcode) {
    case Opcode::Trunc:
    case Opcode::SExt: return module.integer(cast.type, number);
    case Opcode::ZExt: return module.from_bits(cast.type, bits);
    case Opcode::BitCast:
      return module.types[cast.type].is_float() ? module.from_bits(cast.type, bits) : Value();
    case Opcode::IntToPtr: return number == 0 ? module.zero(cast.type) : Value();
    case Opcode::SIToFP: return convert(number);
    case Opcode::UIToFP: return convert(bits);
    default: return {};
  }
}

Value fold_cast(const Function& function, const Inst& cast, Value source) {
  ir::Module& module = function.module;
  if (const auto number = function.number(source))
    return fold_integer_cast(function, cast, source, *number);
  if (cast.opcode == Opcode::PtrToInt && module.is_zero(source)) return module.zero(cast.type);
  const std::optional<double> real = real_value(module, source);
  if (!real) return {};
  const uint32_t bits = function.width(cast.type);
  switch (cast.opcode) {
    case Opcode::BitCast:
      return bits != 0 ? module.from_words(cast.type, module.constants[source.constant()].words())
                       : Value();
    case Opcode::FPExt:
    case Opcode::FPTrunc:
      return is_real(cast.type) ? number_or_none(module, cast.type, *real) : Value();
    case Opcode::FPToSI:
      if (bits == 0 || !(std::abs(*real) < std::ldexp(1.0, static_cast<int>(bits) - 1))) return {};
      return module.integer(cast.type, static_cast<int64_t>(*real));
    case Opcode::FPToUI:
      if (bits == 0 || !(*real > -1 && *real < std::ldexp(1.0, static_cast<int>(bits)))) return {};
      return module.from_bits(cast.type, static_cast<uint64_t>(*real));
    default: return {};
  }
}

Value fold_intrinsic(const Function& function, const Inst& call, std::span<const Value> arguments) {
  ir::Module& module = function.module;
  const Intrinsic intrinsic = function.intrinsic(call);
  if (intrinsic == Intrinsic::None || arguments.empty()) return {};
  if (const std::optional<double> real = real_value(module, arguments[0])) {
    switch (intrinsic) {
      case Intrinsic::FAbs: return number_or_none(module, call.type, std::abs(*real));
      case Intrinsic::Sqrt: return number_or_none(module, call.type, std::sqrt(*real));
      case Intrinsic::Floor: return number_or_none(module, call.type, std::floor(*real));
      case Intrinsic::Ceil: return number_or_none(module, call.type, std::ceil(*real));
      case Intrinsic::IsConstant: return module.integer(ir::kI1, 1);
      default: return {};
    }
  }
  const std::optional<int64_t> first = function.number(arguments[0]);
  const uint32_t bits = function.width(call.type);
  if (!first || bits == 0) return {};
  const uint64_t value = static_cast<uint64_t>(*first) & low_mask(bits);
  const auto pick = [&](Predicate wins) {
    const std::optional<int64_t> second = function.number(arguments[1]);
    return second ? arguments[compare_integers(wins, *first, *second) ? 0 : 1] : Value();
  };
  switch (intrinsic) {
    case Intrinsic::IsConstant: return module.integer(ir::kI1, 1);
    case Intrinsic::Abs: return module.from_bits(call.type, *first < 0 ? -value : value);
    case Intrinsic::Ctpop: return module.integer(call.type, std::popcount(value));
    case Intrinsic::Ctlz:
      return module.integer(call.type, static_cast<int64_t>(bits - std::bit_width(value)));
    case Intrinsic::Cttz:
      return module.integer(call.type, value == 0 ? bits : std::countr_zero(value));
    case Intrinsic::Bswap:
      return module.from_bits(call.type, __builtin_bswap64(value) >> (64 - bits));
    case Intrinsic::SMin: return pick(Predicate::Slt);
    case Intrinsic::SMax: return pick(Predicate::Sgt);
    case Intrinsic::UMin: return pick(Predicate::Ult);
    case Intrinsic::UMax: return pick(Predicate::Ugt);
    case Intrinsic::FShl:
    case Intrinsic::FShr: {
      const std::optional<int64_t> low = function.number(arguments[1]);
      const std::optional<int64_t> amount = function.number(arguments[2]);
      if (!low || !amount) return {};
      const uint64_t count = (static_cast<uint64_t>(*amount) & low_mask(bits)) % bits;
      if (count == 0) return arguments[intrinsic == Intrinsic::FShl ? 0 : 1];
      const uint64_t left = intrinsic == Intrinsic::FShl ? count : bits - count;
      return module.from_bits(
          call.type,
          value << left | (static_cast<uint64_t>(*low) & low_mask(bits)) >> (bits - left));
    }
    default: return {};
  }
}

Value member_of(ir::Module& module, Value whole, uint64_t index) {
  const ir::Constant* record = module.constant_record(whole);
  if (record == nullptr || index >= module.types[record->type].member_count()) return {};
  const TypeId member = module.types[record->type].member(index);
  switch (record->kind) {
    case ConstantKind::Aggregate: return record->operands()[index];
    case ConstantKind::Bytes: return module.integer(ir::kI8, record->bytes()[index]);
    case ConstantKind::Zero: return module.zero(member);
    case ConstantKind::Undef:
    case ConstantKind::Poison: return module.undef(member);
    default: return {};
  }
}

// Narrows `value` to the scalar that holds the byte at `offset`, and `offset` to within it. Padding
// gives none.
Value scalar_at(const Function& function, Value value, uint64_t& offset) {
  while (value && function.module.types[function.type_of(value)].is_aggregate()) {
    const TypeId id = function.type_of(value);
    const ir::Type& type = function.module.types[id];
    if (offset >= function.layout.size(id)) return {};
    uint64_t index =
        type.kind == ir::TypeKind::Array ? offset / function.layout.size(type.element) : 0;
    for (uint64_t step = std::bit_floor(type.members.size()); step > 0; step /= 2) {
      if (index + step < type.members.size() && function.layout.offset(id, index + step) <= offset)
        index += step;
    }
    offset -= function.layout.offset(id, index);
    value = member_of(function.module, value, index);
  }
  return value && offset < function.layout.store_size(function.type_of(value)) ? value : Value();
}

}  // namespace

std::optional<int64_t> fold_integers(Opcode opcode, uint32_t bits, int64_t left, int64_t right) {
  const uint64_t a = static_cast<uint64_t>(left) & low_mask(bits);
  const uint64_t b = static_cast<uint64_t>(right) & low_mask(bits);
  const bool signed_division_traps = right == 0 || (right == -1 && a == uint64_t{1} << (bits - 1));
  const auto result = [&](auto number) { return sign_extend(static_cast<uint64_t>(number), bits); };
  const auto unless = [&](bool is_undefined, auto compute) {
    return is_undefined ? std::nullopt : std::optional(result(compute()));
  };
  switch (opcode) {
    case Opcode::Add: return result(a + b);
    case Opcode::Sub: return result(a - b);
    case Opcode::Mul: return result(a * b);
    case Opcode::And: return result(a & b);
    case Opcode::Or: return result(a | b);
    case Opcode::Xor: return result(a ^ b);
    case Opcode::UDiv: return unless(b == 0, [&] { return a / b; });
    case Opcode::URem: return unless(b == 0, [&] { return a % b; });
    case Opcode::SDiv: return unless(signed_division_traps, [&] { return left / right; });
    case Opcode::SRem: return unless(signed_division_traps, [&] { return left % right; });
    case Opcode::Shl: return unless(b >= bits, [&] { return a << b; });
    case Opcode::LShr: return unless(b >= bits, [&] { return a >> b; });
    case Opcode::AShr: return unless(b >= bits, [&] { return left >> b; });
    default: return std::nullopt;
  }
}

// Sign extension keeps the unsigned order too.
bool compare_integers(Predicate predicate, int64_t left, int64_t right) {
  const bool is_less = is_signed(predicate)
                           ? left < right
                           : static_cast<uint64_t>(left) < static_cast<uint64_t>(right);
  switch (as_unsigned(predicate)) {
    case Predicate::Eq: return left == right;
    case Predicate::Ne: return left != right;
    case Predicate::Ult: return is_less;
    case Predicate::Uge: return !is_less;
    case Predicate::Ule: return is_less || left == right;
    default: return !is_less && left != right;
  }
}

std::optional<double> real_value(const ir::Module& module, Value value) {
  const ir::Constant* record = module.constant_record(value);
  if (record == nullptr || record->kind != ConstantKind::Float || !is_real(record->type))
    return std::nullopt;
  const uint64_t bits = record->words()[0];
  return record->type == ir::kFloat ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                    : std::bit_cast<double>(bits);
}

Value make_real(ir::Module& module, TypeId type, double number) {
  return module.from_bits(type, type == ir::kFloat
                                    ? std::bit_cast<uint32_t>(static_cast<float>(number))
                                    : std::bit_cast<uint64_t>(number));
}

Value fold(const Function& function, const Inst& inst, std::span<const Value> operands) {
  ir::Module& module = function.module;
  if (operands.empty() || operands[0].is_local()) return {};
  switch (info(inst.opcode).shape) {
    case ir::Shape::IntBinary:
    case ir::Shape::FloatBinary:
    case ir::Shape::Compare: {
      if (operands[1].is_local()) return {};
      const std::optional<int64_t> left = function.number(operands[0]);
      if (const std::optional<int64_t> right = function.number(operands[1]); left && right) {
        if (inst.opcode == Opcode::ICmp)
          return module.integer(ir::kI1, compare_integers(inst.predicate(), *left, *right) ? 1 : 0);
        const std::optional<int64_t> result =
            fold_integers(inst.opcode, function.width(inst.type), *left, *right);
        return result ? module.integer(inst.type, *result) : Value();
      }
      const std::optional<double> first = real_value(module, operands[0]);
      const std::optional<double> second = real_value(module, operands[1]);
      return first && second ? fold_reals(module, inst, *first, *second) : Value();
    }
    case ir::Shape::FloatUnary: {
      const std::optional<double> real = real_value(module, operands[0]);
      return real ? number_or_none(module, inst.type, -*real) : Value();
    }
    case ir::Shape::Cast: return fold_cast(function, inst, operands[0]);
    case ir::Shape::Select: {
      const std::optional<int64_t> condition = function.number(operands[0]);
      return condition ? operands[*condition != 0 ? 1 : 2] : Value();
    }
    case ir::Shape::Call: return fold_intrinsic(function, inst, operands.subspan(1));
    case ir::Shape::ExtractValue: {
      Value member = operands[0];
      for (const uint32_t index : module.index_lists[inst.indices()])
        member = member_of(module, member, index);
      return member;
    }
    case ir::Shape::ExtractElement: {
      const std::optional<int64_t> lane = function.number(operands[1]);
      return lane && *lane >= 0 ? member_of(module, operands[0], static_cast<uint64_t>(*lane))
                                : Value();
    }
    default: return {};
  }
}

BlockId decided_target(const Function& function, const Inst& branch, Value subject) {
  const std::optional<int64_t> number = function.number(subject);
  if (!number) return {};
  const std::span<const Value> operands = function.body->operands(branch);
  if (branch.opcode == Opcode::CondBr) return operands[*number != 0 ? 1 : 2].block();
  for (size_t at = 2; at < operands.size(); at += 2) {
    if (operands[at] == subject) return operands[at + 1].block();
  }
  return operands[1].block();
}

Value fold_load(const Function& function, Value initializer, uint64_t offset, TypeId type) {
  uint64_t within = offset;
  const Value scalar = scalar_at(function, initializer, within);
  if (scalar && within == 0 && function.type_of(scalar) == type) return scalar;

  const uint64_t size = function.layout.store_size(type);
  if (size == 0 || (function.width(type) != size * 8 && !is_real(type))) return {};
  uint64_t bits = 0;
  for (uint64_t byte = 0; byte < size; ++byte) {
    within = offset + byte;
    const Value part = scalar_at(function, initializer, within);
    const ir::Constant* record = part ? function.module.constant_record(part) : nullptr;
    uint64_t word = 0;
    if (part.is_small_int()) {
      word = static_cast<uint64_t>(part.small_int_value()) &
             low_mask(function.width(part.small_int_type()));
    } else if (record != nullptr && record->kind <= ConstantKind::Float) {
      word = record->words()[within / 8];
    } else if (record == nullptr || record->kind > ConstantKind::Poison) {
      return {};
    }
    bits |= (word >> within % 8 * 8 & 0xff) << byte * 8;
  }
  return function.module.from_bits(type, bits);
}

}  // namespace dropforge::opt
