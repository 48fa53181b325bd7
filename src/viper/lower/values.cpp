// Places and values. `load` and `store` are the only code that touches a place's memory, so
// volatile, byte order and bit-fields hold for every expression alike.
#include "support/bits.h"
#include "viper/lower/lowerer.h"

namespace dropforge::viper {
namespace {

using ir::Opcode;

bool is_volatile(TypeRef type) {
  return type->is(Kind::Array) ? is_volatile(type->element) : (type->qualifiers & kVolatile) != 0;
}

ir::TypeId integer_type(unsigned bytes) {
  return ir::TypeId(ir::kI8.index + std::countr_zero(bytes));
}

}  // namespace

ir::TypeId Lowerer::scalar(TypeRef type) {
  if (type->is_integer()) return integer_type(type->bytes);
  if (type->is(Kind::Float)) return type->bytes == 4 ? ir::kFloat : ir::kDouble;
  return ir::kPtr;
}

Value Lowerer::allocate(uint64_t size, uint32_t alignment) {
  const Scoped place(builder_.position,
                     {builder_.position.function, body_->entry(), end_of_allocas_});
  const ir::InstId slot = builder_.allocate(module_.types.array(ir::kI8, size));
  (*body_)[slot].detail = ir::Align::of(alignment).code;
  return slot;
}

Value Lowerer::allocate(TypeRef type) {
  if (type->is_aggregate()) return allocate(size_of(type), alignment_of(type));
  const Scoped place(builder_.position,
                     {builder_.position.function, body_->entry(), end_of_allocas_});
  return builder_.allocate(scalar(type));
}

Value Lowerer::displaced(Value address, uint64_t bytes) {
  return bytes == 0
             ? address
             : builder_.gep(ir::kI8, address, std::array{integer(static_cast<int64_t>(bytes))});
}

Value Lowerer::intrinsic(ir::Intrinsic which, std::initializer_list<ir::TypeId> overloads,
                         ir::TypeId result, std::initializer_list<Value> arguments) {
  return builder_.call_intrinsic(which, {overloads.begin(), overloads.size()}, result,
                                 {arguments.begin(), arguments.size()});
}

Value Lowerer::address(Tree place) {
  if (place->is(Op::Member)) return displaced(address(place->last()), place->payload);
  if (!place->is(Op::Variable)) return value(place->last());
  Variable& named = place->variable();
  return named.global != nullptr ? variable(named) : addresses_[Id<Variable>(named.index)];
}

/// Between a value and its bits in memory; the same step in both directions.
Value Lowerer::reorder(Value bits, TypeRef type) {
  if ((type->qualifiers & kBigEndian) == 0 || type->bytes == 1) return bits;
  const ir::TypeId whole = integer_type(type->bytes);
  if (type->is_integer()) return intrinsic(ir::Intrinsic::Bswap, {whole}, whole, {bits});
  bits = builder_.cast(type->is_address() ? Opcode::PtrToInt : Opcode::BitCast, bits, whole);
  bits = intrinsic(ir::Intrinsic::Bswap, {whole}, whole, {bits});
  return builder_.cast(type->is_address() ? Opcode::IntToPtr : Opcode::BitCast, bits, scalar(type));
}

Value Lowerer::load(Value address, TypeRef type) {
  if (type->is_aggregate()) return address;
  const ir::TypeId held = scalar(type);
  const Value bits =
      reorder(builder_.load(held, address, {.is_volatile = is_volatile(type)}), type);
  if (type->bit_width == 0) return bits;
  const int spare = type->bytes * 8 - type->bit_width;
  const Value raised =
      builder_.binary(Opcode::Shl, bits, module_.integer(held, spare - type->bit_offset));
  return builder_.binary(type->is_signed ? Opcode::AShr : Opcode::LShr, raised,
                         module_.integer(held, spare));
}

void Lowerer::store(Value value, Value address, TypeRef type) {
  if (type->is_aggregate()) return copy(address, value, size_of(type), type);
  const ir::MemoryAccess access{.is_volatile = is_volatile(type)};
  if (type->bit_width != 0) {
    const ir::TypeId held = scalar(type);
    const auto mask = static_cast<int64_t>(low_mask(type->bit_width) << type->bit_offset);
    const Value others =
        builder_.binary(Opcode::And, reorder(builder_.load(held, address, access), type),
                        module_.integer(held, ~mask));
    value = builder_.binary(Opcode::Shl, value, module_.integer(held, type->bit_offset));
    value = builder_.binary(Opcode::Or, others,
                            builder_.binary(Opcode::And, value, module_.integer(held, mask)));
  }
  builder_.store(reorder(value, type), address, access);
}

void Lowerer::copy(Value to, Value from, uint64_t size, TypeRef type) {
  if (size == 0) return;
  intrinsic(ir::Intrinsic::Memcpy, {ir::kPtr, ir::kPtr, ir::kI64}, ir::kVoid,
            {to, from, integer(static_cast<int64_t>(size)),
             module_.integer(ir::kI1, is_volatile(type) ? 1 : 0)});
}

void Lowerer::fill_zeros(Value address, uint64_t size, TypeRef type) {
  if (!type->is_aggregate()) return store(module_.zero(scalar(type)), address, type);
  if (size == 0) return;
  intrinsic(ir::Intrinsic::Memset, {ir::kPtr, ir::kI64}, ir::kVoid,
            {address, module_.zero(ir::kI8), integer(static_cast<int64_t>(size)),
             module_.integer(ir::kI1, is_volatile(type) ? 1 : 0)});
}

void Lowerer::install_vtables(Value address, TypeRef type) {
  if (!holds_vtable(type)) return;
  if (type->is(Kind::Class)) {
    if (type->record->is_virtual) builder_.store(vtable(*type->record), address);
    for (const Field& field : type->record->fields) {
      if (holds_vtable(field.type)) install_vtables(displaced(address, field.offset), field.type);
    }
    return;
  }
  // Each element starts as a copy of the first.
  install_vtables(address, type->element);
  const uint64_t element = size_of(type->element);
  for (uint64_t done = 1; done < type->length; done *= 2) {
    copy(displaced(address, done * element), address, std::min(done, type->length - done) * element,
         type);
  }
}

Value Lowerer::value(Tree node) {
  if (node->is_constant()) return constant(node);
  if (node->is(Op::Sequence)) {
    Value last;
    for (const Tree step : node->children()) last = value(step);
    return last;
  }
  // Code after a jump gets a block that nothing reaches.
  if (!is_open() && !node->is(Op::Label)) {
    if (node->is(Op::Goto)) return {};
    start(new_block());
  }
  switch (node->op) {
    case Op::Load: {
      const Tree place = node->last();
      const Value at = address(place);
      if (!node->type->is_aggregate() || !is_volatile(place->type)) return load(at, place->type);
      const Value snapshot = allocate(node->type);
      store(at, snapshot, place->type);
      return snapshot;
    }
    case Op::Address: return address(node->last());
    case Op::Store: {
      const Value stored = value(node->last());
      store(stored, address(node->child(0)), node->child(0)->type);
      return {};
    }
    case Op::Clear: {
      const Value at = address(node->last());
      fill_zeros(at, size_of(node->last()->type), node->last()->type);
      install_vtables(at, node->last()->type);
      return {};
    }
    case Op::Closure: {
      if (node->function().captures.empty()) return function(node->function());
      const Value bits = builder_.cast(Opcode::PtrToInt, value(node->last()), ir::kI64);
      return builder_.cast(Opcode::IntToPtr, builder_.binary(Opcode::Or, bits, integer(INT64_MIN)),
                           ir::kPtr);
    }
    case Op::Bind: return slots_[node->payload] = value(node->last());
    case Op::Use: return slots_[node->payload];
    case Op::Convert: return convert(value(node->last()), node->last()->type, node->type);
    case Op::Arithmetic: return arithmetic(node);
    case Op::Negate: return builder_.unary(Opcode::FNeg, value(node->last()));
    case Op::Compare: return builder_.cast(Opcode::ZExt, compare(node), ir::kI8);
    case Op::Offset: {
      const Value base = value(node->child(0));
      const ir::TypeId stride = node->payload <= 8 && std::has_single_bit(node->payload)
                                    ? integer_type(node->payload)
                                    : module_.types.array(ir::kI8, node->payload);
      return builder_.gep(stride, base, std::array{value(node->last())});
    }
    case Op::Call:
    case Op::CallIndirect: {
      const Value result = call(node);
      if (!is_open() && !node->type->is(Kind::Void)) start(new_block());
      return result;
    }
    case Op::NextArgument: return builder_.next_argument(value(node->last()), scalar(node->type));
    case Op::And:
    case Op::Or:
    case Op::If: return choose(node);
    case Op::Consume: return {};
    default: control(node); return {};
  }
}

Value Lowerer::resize(Value bits, ir::TypeId to, bool is_signed) {
  const ir::TypeId from = builder_.type_of(bits);
  if (from == to) return bits;
  return builder_.cast(to < from   ? Opcode::Trunc
                       : is_signed ? Opcode::SExt
                                   : Opcode::ZExt,
                       bits, to);
}

Value Lowerer::convert(Value value, TypeRef from, TypeRef to) {
  const ir::TypeId target = scalar(to);
  if (scalar(from) == target) return value;
  if (from->is_address()) return builder_.cast(Opcode::PtrToInt, value, target);
  if (to->is_address())
    return builder_.cast(Opcode::IntToPtr, resize(value, ir::kI64, from->is_signed), target);
  if (from->is_integer()) {
    if (to->is_integer()) return resize(value, target, from->is_signed);
    return builder_.cast(from->is_signed ? Opcode::SIToFP : Opcode::UIToFP, value, target);
  }
  if (to->is(Kind::Float))
    return builder_.cast(to->bytes == 4 ? Opcode::FPTrunc : Opcode::FPExt, value, target);
  return intrinsic(to->is_signed ? ir::Intrinsic::FptosiSat : ir::Intrinsic::FptouiSat,
                   {target, scalar(from)}, target, {value});
}

Value Lowerer::arithmetic(Tree node) {
  const Value left = value(node->child(0));
  Value right = value(node->child(1));
  const TypeRef type = node->type;
  const auto either = [&](Opcode on_integers, Opcode on_floats) {
    return builder_.binary(type->is(Kind::Float) ? on_floats : on_integers, left, right);
  };
  switch (node->token) {
    case Token::Plus: return either(Opcode::Add, Opcode::FAdd);
    case Token::Minus: return either(Opcode::Sub, Opcode::FSub);
    case Token::Star: return either(Opcode::Mul, Opcode::FMul);
    case Token::Ampersand: return builder_.binary(Opcode::And, left, right);
    case Token::Bar: return builder_.binary(Opcode::Or, left, right);
    case Token::Caret: return builder_.binary(Opcode::Xor, left, right);
    case Token::ShiftLeft:
    case Token::ShiftRight: {
      const int mask = type->bytes * 8 - 1;
      const auto count = module_.integer_value(right);
      right = count ? module_.integer(scalar(type), *count & mask)
                    : builder_.binary(Opcode::And, right, module_.integer(scalar(type), mask));
      return builder_.binary(node->token == Token::ShiftLeft ? Opcode::Shl
                             : type->is_signed               ? Opcode::AShr
                                                             : Opcode::LShr,
                             left, right);
    }
    default:
      if (type->is_integer()) return divide(node, left, right);
      return builder_.binary(node->token == Token::Slash ? Opcode::FDiv : Opcode::FRem, left,
                             right);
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
  const auto by_minus_one = [&] {
    return is_quotient ? builder_.binary(Opcode::Sub, zero, left) : zero;
  };
  if (node->count == 2) {
    return is_signed && module_.integer_value(right) == -1 ? by_minus_one()
                                                           : builder_.binary(opcode, left, right);
  }
  // One test sets aside both divisors that could trap: 0, and -1 if signed.
  const BlockId rare = new_block();
  const BlockId usual = new_block();
  const BlockId done = new_block();
  const Value one = module_.integer(type, 1);
  fork(is_signed ? builder_.compare(Predicate::Ule, builder_.binary(Opcode::Add, right, one), one)
                 : builder_.compare(Predicate::Eq, right, zero),
       rare, usual);
  (*body_)[(*body_)[builder_.position.block].last].detail =
      static_cast<uint8_t>(Likelihood::Unlikely);
  start(rare);
  Value wrapped;
  const BlockId minus_one = new_block();
  if (is_signed) {
    const BlockId by_zero = new_block();
    fork(builder_.compare(Predicate::Eq, right, zero), by_zero, minus_one);
    start(minus_one);
    wrapped = by_minus_one();
    go(done);
    start(by_zero);
  }
  value(node->last());
  start(usual);
  const Value result = builder_.binary(opcode, left, right);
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
  return builder_.compare(row[static_cast<int>(node->token) - static_cast<int>(Token::Equal)], left,
                          value(node->last()));
}

}  // namespace dropforge::viper
