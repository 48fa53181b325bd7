// IRBuilder's arithmetic, comparisons, casts, aggregates and intrinsics.
#include "driver/public_builder.h"

namespace dropforge {
namespace {

using ir::Intrinsic;
using ir::Opcode;

constexpr std::string_view kComparisons[] = {"==", ">", ">=", "<", "<=", "!=", "ord", "uno"};

Predicate unsigned_predicate(std::string_view comparison) {
  using enum Predicate;
  constexpr Predicate kPredicates[] = {Eq, Ugt, Uge, Ult, Ule, Ne};
  const auto names = std::span(kComparisons).first(std::size(kPredicates));
  return kPredicates[detail::find_keyword("comparison", names, comparison)];
}

Predicate signed_predicate(std::string_view comparison) {
  const Predicate predicate = unsigned_predicate(comparison);
  constexpr int kOffset = static_cast<int>(Predicate::Sgt) - static_cast<int>(Predicate::Ugt);
  return is_equality(predicate) ? predicate : Predicate(static_cast<int>(predicate) + kOffset);
}

// kComparisons is in the order of Oeq to Uno.
Predicate ordered_predicate(std::string_view comparison) {
  return Predicate(1 + detail::find_keyword("comparison", kComparisons, comparison));
}

Predicate unordered_predicate(std::string_view comparison) {
  const Predicate ordered = ordered_predicate(comparison);
  if (ordered >= Predicate::Ord) return ordered;
  return Predicate(static_cast<int>(ordered) | static_cast<int>(Predicate::Uno));
}

}  // namespace

Instruction IRBuilder::State::binary(Opcode opcode, const Value& lhs, const Value& rhs, Name name,
                                     Flags flags) {
  return wrap(core.binary(opcode, id(lhs), id(rhs), detail::parse_flags(opcode, flags)), name);
}

Instruction IRBuilder::State::compare(Predicate predicate, const Value& lhs, const Value& rhs,
                                      Name name, Flags flags) {
  const Opcode opcode = is_float_predicate(predicate) ? Opcode::FCmp : Opcode::ICmp;
  return wrap(core.compare(predicate, id(lhs), id(rhs), detail::parse_flags(opcode, flags)), name);
}

Value IRBuilder::State::cast(Opcode opcode, const Value& value, const Type& type, Name name) {
  const ir::Value operand = id(value);
  if (core.type_of(operand) == id(type)) return value;
  return wrap(core.cast(opcode, operand, id(type)), name);
}

Instruction IRBuilder::State::intrinsic(Intrinsic which, List<Value> arguments, Name name) {
  const ir::TypeId type = core.type_of(id(arguments[0]));
  return wrap(core.call_intrinsic(which, {&type, 1}, type, ids(arguments)), name);
}

Instruction IRBuilder::State::with_overflow(Intrinsic which, const Value& lhs, const Value& rhs,
                                            Name name) {
  ir::TypeTable& types = scope.module.types;
  const ir::TypeId type = core.type_of(id(lhs));
  const ir::TypeId fields[] = {type, types.shaped_like(type, ir::kI1)};
  // Other operands are refused, and must leave no invalid struct behind.
  const ir::TypeId result =
      scope.rules().is_integer_like(type) ? types.literal_struct(fields) : ir::kVoid;
  return wrap(core.call_intrinsic(which, {&type, 1}, result, ids({lhs, rhs})), name);
}

Instruction IRBuilder::add(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::Add, lhs, rhs, name, flags);
}

Instruction IRBuilder::sub(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::Sub, lhs, rhs, name, flags);
}

Instruction IRBuilder::mul(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::Mul, lhs, rhs, name, flags);
}

Instruction IRBuilder::udiv(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::UDiv, lhs, rhs, name, flags);
}

Instruction IRBuilder::sdiv(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::SDiv, lhs, rhs, name, flags);
}

Instruction IRBuilder::urem(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::URem, lhs, rhs, name, flags);
}

Instruction IRBuilder::srem(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::SRem, lhs, rhs, name, flags);
}

Instruction IRBuilder::shl(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::Shl, lhs, rhs, name, flags);
}

Instruction IRBuilder::lshr(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::LShr, lhs, rhs, name, flags);
}

Instruction IRBuilder::ashr(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::AShr, lhs, rhs, name, flags);
}

Instruction IRBuilder::and_(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::And, lhs, rhs, name, flags);
}

Instruction IRBuilder::or_(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::Or, lhs, rhs, name, flags);
}

Instruction IRBuilder::xor_(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::Xor, lhs, rhs, name, flags);
}

Instruction IRBuilder::fadd(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::FAdd, lhs, rhs, name, flags);
}

Instruction IRBuilder::fsub(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::FSub, lhs, rhs, name, flags);
}

Instruction IRBuilder::fmul(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::FMul, lhs, rhs, name, flags);
}

Instruction IRBuilder::fdiv(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::FDiv, lhs, rhs, name, flags);
}

Instruction IRBuilder::frem(const Value& lhs, const Value& rhs, Name name, Flags flags) {
  return ready().binary(Opcode::FRem, lhs, rhs, name, flags);
}

Instruction IRBuilder::neg(const Value& value, Name name, Flags flags) {
  return sub(value.type().null(), value, name, flags);
}

Instruction IRBuilder::not_(const Value& value, Name name) {
  return xor_(value, value.type().constant(-1), name);
}

Instruction IRBuilder::fneg(const Value& value, Name name, Flags flags) {
  State& state = ready();
  const uint16_t bits = detail::parse_flags(Opcode::FNeg, flags);
  return state.wrap(state.core.unary(Opcode::FNeg, state.id(value), bits), name);
}

Instruction IRBuilder::freeze(const Value& value, Name name) {
  State& state = ready();
  return state.wrap(state.core.unary(Opcode::Freeze, state.id(value)), name);
}

Instruction IRBuilder::sadd_with_overflow(const Value& lhs, const Value& rhs, Name name) {
  return ready().with_overflow(Intrinsic::SaddWithOverflow, lhs, rhs, name);
}

Instruction IRBuilder::uadd_with_overflow(const Value& lhs, const Value& rhs, Name name) {
  return ready().with_overflow(Intrinsic::UaddWithOverflow, lhs, rhs, name);
}

Instruction IRBuilder::ssub_with_overflow(const Value& lhs, const Value& rhs, Name name) {
  return ready().with_overflow(Intrinsic::SsubWithOverflow, lhs, rhs, name);
}

Instruction IRBuilder::usub_with_overflow(const Value& lhs, const Value& rhs, Name name) {
  return ready().with_overflow(Intrinsic::UsubWithOverflow, lhs, rhs, name);
}

Instruction IRBuilder::smul_with_overflow(const Value& lhs, const Value& rhs, Name name) {
  return ready().with_overflow(Intrinsic::SmulWithOverflow, lhs, rhs, name);
}

Instruction IRBuilder::umul_with_overflow(const Value& lhs, const Value& rhs, Name name) {
  return ready().with_overflow(Intrinsic::UmulWithOverflow, lhs, rhs, name);
}

Instruction IRBuilder::icmp_signed(std::string_view comparison, const Value& lhs, const Value& rhs,
                                   Name name, Flags flags) {
  return ready().compare(signed_predicate(comparison), lhs, rhs, name, flags);
}

Instruction IRBuilder::icmp_unsigned(std::string_view comparison, const Value& lhs,
                                     const Value& rhs, Name name, Flags flags) {
  return ready().compare(unsigned_predicate(comparison), lhs, rhs, name, flags);
}

Instruction IRBuilder::fcmp_ordered(std::string_view comparison, const Value& lhs, const Value& rhs,
                                    Name name, Flags flags) {
  return ready().compare(ordered_predicate(comparison), lhs, rhs, name, flags);
}

Instruction IRBuilder::fcmp_unordered(std::string_view comparison, const Value& lhs,
                                      const Value& rhs, Name name, Flags flags) {
  return ready().compare(unordered_predicate(comparison), lhs, rhs, name, flags);
}

Instruction IRBuilder::select(const Value& condition, const Value& lhs, const Value& rhs, Name name,
                              Flags flags) {
  State& state = ready();
  const uint16_t bits = detail::parse_flags(Opcode::Select, flags);
  return state.wrap(state.core.select(state.id(condition), state.id(lhs), state.id(rhs), bits),
                    name);
}

Value IRBuilder::trunc(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::Trunc, value, type, name);
}

Value IRBuilder::zext(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::ZExt, value, type, name);
}

Value IRBuilder::sext(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::SExt, value, type, name);
}

Value IRBuilder::fptrunc(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::FPTrunc, value, type, name);
}

Value IRBuilder::fpext(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::FPExt, value, type, name);
}

Value IRBuilder::fptoui(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::FPToUI, value, type, name);
}

Value IRBuilder::fptosi(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::FPToSI, value, type, name);
}

Value IRBuilder::uitofp(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::UIToFP, value, type, name);
}

Value IRBuilder::sitofp(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::SIToFP, value, type, name);
}

Value IRBuilder::ptrtoint(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::PtrToInt, value, type, name);
}

Value IRBuilder::inttoptr(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::IntToPtr, value, type, name);
}

Value IRBuilder::bitcast(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::BitCast, value, type, name);
}

Value IRBuilder::addrspacecast(const Value& value, const Type& type, Name name) {
  return ready().cast(Opcode::AddrSpaceCast, value, type, name);
}

Instruction IRBuilder::extract_value(const Value& aggregate, uint32_t index, Name name) {
  return extract_value(aggregate, std::span(&index, 1), name);
}

Instruction IRBuilder::extract_value(const Value& aggregate, std::span<const uint32_t> indices,
                                     Name name) {
  State& state = ready();
  return state.wrap(state.core.extract_value(state.id(aggregate), indices), name);
}

Instruction IRBuilder::insert_value(const Value& aggregate, const Value& value, uint32_t index,
                                    Name name) {
  return insert_value(aggregate, value, std::span(&index, 1), name);
}

Instruction IRBuilder::insert_value(const Value& aggregate, const Value& value,
                                    std::span<const uint32_t> indices, Name name) {
  State& state = ready();
  return state.wrap(state.core.insert_value(state.id(aggregate), state.id(value), indices), name);
}

Instruction IRBuilder::extract_element(const Value& vector, const Value& index, Name name) {
  State& state = ready();
  return state.wrap(state.core.extract_element(state.id(vector), state.id(index)), name);
}

Instruction IRBuilder::insert_element(const Value& vector, const Value& value, const Value& index,
                                      Name name) {
  State& state = ready();
  return state.wrap(state.core.insert_element(state.id(vector), state.id(value), state.id(index)),
                    name);
}

Instruction IRBuilder::shuffle_vector(const Value& first, const Value& second, const Value& mask,
                                      Name name) {
  State& state = ready();
  return state.wrap(state.core.shuffle_vector(state.id(first), state.id(second), state.id(mask)),
                    name);
}

Instruction IRBuilder::assume(const Value& condition) {
  State& state = ready();
  return state.wrap(
      state.core.call_intrinsic(Intrinsic::Assume, {}, ir::kVoid, state.ids({condition})));
}

Instruction IRBuilder::bswap(const Value& value, Name name) {
  return ready().intrinsic(Intrinsic::Bswap, {value}, name);
}

Instruction IRBuilder::bitreverse(const Value& value, Name name) {
  return ready().intrinsic(Intrinsic::Bitreverse, {value}, name);
}

Instruction IRBuilder::ctpop(const Value& value, Name name) {
  return ready().intrinsic(Intrinsic::Ctpop, {value}, name);
}

Instruction IRBuilder::ctlz(const Value& value, const Value& zero_is_poison, Name name) {
  return ready().intrinsic(Intrinsic::Ctlz, {value, zero_is_poison}, name);
}

Instruction IRBuilder::cttz(const Value& value, const Value& zero_is_poison, Name name) {
  return ready().intrinsic(Intrinsic::Cttz, {value, zero_is_poison}, name);
}

Instruction IRBuilder::fma(const Value& lhs, const Value& rhs, const Value& addend, Name name) {
  return ready().intrinsic(Intrinsic::Fma, {lhs, rhs, addend}, name);
}

Instruction IRBuilder::convert_to_fp16(const Value& value, Name name) {
  State& state = ready();
  const ir::InstId half = state.core.cast(Opcode::FPTrunc, state.id(value), ir::kHalf);
  return state.wrap(state.core.cast(Opcode::BitCast, half, ir::kI16), name);
}

Instruction IRBuilder::convert_from_fp16(const Value& bits, const Type& type, Name name) {
  State& state = ready();
  const ir::TypeId result = state.id(type);
  if (state.core.type_of(state.id(bits)) != ir::kI16 || !type.is_float() || type.width() <= 16) {
    ir::type_error(concat("convert_from_fp16 takes i16 to a float wider than half; got ",
                          bits.type().str(), " to ", type.str()));
  }
  const ir::InstId half = state.core.cast(Opcode::BitCast, state.id(bits), ir::kHalf);
  return state.wrap(state.core.cast(Opcode::FPExt, half, result), name);
}

}  // namespace dropforge
