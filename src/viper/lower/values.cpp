// Expressions, and arithmetic with the results that Viper defines where the IR leaves them open.
#include "viper/lower/lowerer.h"

namespace dropforge::viper {

using ir::Opcode;

Value Lowerer::intrinsic(ir::Intrinsic which, std::initializer_list<ir::TypeId> overloads,
                         ir::TypeId result, std::initializer_list<Value> arguments) {
  return builder_.call_intrinsic(which, {overloads.begin(), overloads.size()}, result,
                                 {arguments.begin(), arguments.size()});
}

Value Lowerer::steps(Tree sequence) {
  const ir::MetadataId outer = builder_.place;
  Value last;
  for (const Tree step : sequence->children()) {
    if (outer) builder_.place = lines_->place(step->span, outer);
    last = value(step);
  }
  // What follows a block, such as the jump out of it, belongs to its last line.
  if (!sequence->type->is(Kind::Void)) builder_.place = outer;
  return last;
}

Value Lowerer::value(Tree node) {
  constexpr uintptr_t kCacheLine = 64;
  __builtin_prefetch(std::bit_cast<const void*>(read_ahead_));
  __builtin_prefetch(std::bit_cast<const void*>(read_ahead_ + kCacheLine));
  read_ahead_ += 2 * kCacheLine;
  if (node->is_constant()) return constant(node);
  if (node->is(Op::Sequence)) return steps(node);
  // Code after a jump gets a block that nothing reaches.
  if (!is_open_ && !node->is(Op::Label)) {
    if (node->is(Op::Goto)) return {};
    start(new_block());
  }
  switch (node->op) {
    case Op::Load: return load(node->last());
    case Op::Address: return address(node->last());
    case Op::Store: store(value(node->last()), node->child(0)); return {};
    case Op::Clear: {
      const Value at = address(node->last());
      fill_zeros(at, size_of(node->last()->type), node->last()->type);
      install_vtables(at, node->last()->type);
      return {};
    }
    case Op::Closure: {
      if (node->function().captures.empty()) return function(node->function());
      const Value bits = emit_.cast(Opcode::PtrToInt, value(node->last()), ir::kI64);
      return emit_.cast(Opcode::IntToPtr, binary(Opcode::Or, bits, integer(INT64_MIN)), ir::kPtr);
    }
    case Op::Bind: return frame_->slots[node->payload] = value(node->last());
    case Op::Use: return frame_->slots[node->payload];
    case Op::Convert: return convert(value(node->last()), node->last()->type, node->type);
    case Op::Arithmetic: return arithmetic(node);
    case Op::Negate: return builder_.unary(Opcode::FNeg, value(node->last()));
    case Op::Compare: return emit_.cast(Opcode::ZExt, compare(node), ir::kI8);
    case Op::Offset: {
      const Value base = value(node->child(0));
      const ir::TypeId stride = node->payload <= 8 && std::has_single_bit(node->payload)
                                    ? integer_type(node->payload)
                                    : module_.types.array(ir::kI8, node->payload);
      return emit_.offset(stride, base, value(node->last()));
    }
    case Op::Call:
    case Op::CallIndirect: return call(node);
    case Op::Assembly: assembly(node); return {};
    case Op::NextArgument: return builder_.next_argument(value(node->last()), scalar(node->type));
    case Op::And:
    case Op::Or:
    case Op::If: return choose(node);
    case Op::Consume: return {};
    default: control(node); return {};
  }
}

Value Lowerer::resize(Value bits, ir::TypeId to, bool is_signed) {
  const ir::TypeId from = module_.type_of(*body_, bits);
  if (from == to) return bits;
  const Opcode extension = is_signed ? Opcode::SExt : Opcode::ZExt;
  return emit_.cast(module_.types[to].bits < module_.types[from].bits ? Opcode::Trunc : extension,
                    bits, to);
}

Value Lowerer::convert(Value value, TypeRef from, TypeRef to) {
  const ir::TypeId target = scalar(to);
  if (scalar(from) == target) return value;
  if (from->is_address()) return emit_.cast(Opcode::PtrToInt, value, target);
  if (to->is_address())
    return emit_.cast(Opcode::IntToPtr, resize(value, ir::kI64, from->is_signed), target);
  if (from->is_integer()) {
    if (to->is_integer()) return resize(value, target, from->is_signed);
    return emit_.cast(from->is_signed ? Opcode::SIToFP : Opcode::UIToFP, value, target);
  }
  if (to->is(Kind::Float))
    return emit_.cast(to->bytes == 4 ? Opcode::FPTrunc : Opcode::FPExt, value, target);
  return intrinsic(to->is_signed ? ir::Intrinsic::FptosiSat : ir::Intrinsic::FptouiSat,
                   {target, scalar(from)}, target, {value});
}

Value Lowerer::arithmetic(Tree node) {
  const Value left = value(node->child(0));
  Value right = value(node->child(1));
  const TypeRef type = node->type;
  const auto either = [&](Opcode on_integers, Opcode on_floats) {
    return binary(type->is(Kind::Float) ? on_floats : on_integers, left, right);
  };
  switch (node->token) {
    case Token::Plus:
      if (!node->has(kNoWrap)) return either(Opcode::Add, Opcode::FAdd);
      return binary(Opcode::Add, left, right,
                    type->is_signed ? ir::kNoSignedWrap : ir::kNoUnsignedWrap);
    case Token::Minus: return either(Opcode::Sub, Opcode::FSub);
    case Token::Star: return either(Opcode::Mul, Opcode::FMul);
    case Token::Ampersand: return binary(Opcode::And, left, right);
    case Token::Bar: return binary(Opcode::Or, left, right);
    case Token::Caret: return binary(Opcode::Xor, left, right);
    case Token::ShiftLeft:
    case Token::ShiftRight: {
      const int mask = type->bytes * 8 - 1;
      const auto count = module_.integer_value(right);
      right = count ? module_.integer(scalar(type), *count & mask)
                    : binary(Opcode::And, right, module_.integer(scalar(type), mask));
      return binary(node->token == Token::ShiftLeft ? Opcode::Shl
                    : type->is_signed               ? Opcode::AShr
                                                    : Opcode::LShr,
                    left, right);
    }
    default:
      if (type->is_integer()) return divide(node, left, right);
      return binary(node->token == Token::Slash ? Opcode::FDiv : Opcode::FRem, left, right);
  }
}

Value Lowerer::divide(Tree node, Value left, Value right) {
  const ir::TypeId type = scalar(node->type);
  const bool is_signed = node->type->is_signed;
  const bool is_quotient = node->token == Token::Slash;
  const Opcode opcode = is_quotient ? (is_signed ? Opcode::SDiv : Opcode::UDiv)
                        : is_signed ? Opcode::SRem
                                    : Opcode::URem;
  const Value zero = module_.zero(type);
  const auto by_minus_one = [&] { return is_quotient ? binary(Opcode::Sub, zero, left) : zero; };
  if (node->count == 2) {
    return is_signed && module_.integer_value(right) == -1 ? by_minus_one()
                                                           : binary(opcode, left, right);
  }
  // One test sets aside both divisors that could trap: 0, and -1 if signed.
  const BlockId rare = new_block();
  const BlockId usual = new_block();
  const BlockId done = new_block();
  const Value one = module_.integer(type, 1);
  fork(is_signed ? emit_.compare(Predicate::Ule, binary(Opcode::Add, right, one), one)
                 : emit_.compare(Predicate::Eq, right, zero),
       rare, usual);
  mark_unlikely();
  start(rare);
  Value wrapped;
  const BlockId minus_one = new_block();
  if (is_signed) {
    const BlockId by_zero = new_block();
    fork(emit_.compare(Predicate::Eq, right, zero), by_zero, minus_one);
    start(minus_one);
    wrapped = by_minus_one();
    go(done);
    start(by_zero);
  }
  value(node->last());
  start(usual);
  const Value result = binary(opcode, left, right);
  if (!is_signed) return result;
  start(done);
  return merge(type, std::array<Value, 4>{wrapped, minus_one, result, usual});
}

Value Lowerer::compare(Tree node) {
  using enum Predicate;
  constexpr Predicate kOnFloats[] = {Oeq, Une, Olt, Ole, Ogt, Oge};
  constexpr Predicate kOnSigned[] = {Eq, Ne, Slt, Sle, Sgt, Sge};
  constexpr Predicate kOnUnsigned[] = {Eq, Ne, Ult, Ule, Ugt, Uge};
  const TypeRef type = node->child(0)->type;
  const Predicate* row = type->is(Kind::Float) ? kOnFloats
                         : type->is_signed     ? kOnSigned
                                               : kOnUnsigned;
  const Value left = value(node->child(0));
  return emit_.compare(row[static_cast<int>(node->token) - static_cast<int>(Token::Equal)], left,
                       value(node->last()));
}

}  // namespace dropforge::viper
