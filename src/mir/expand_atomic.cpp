// Every atomic operation can be made of compare-and-exchange, and that of a call to libatomic.
#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

constexpr int kSequentiallyConsistent = 5;  // __ATOMIC_SEQ_CST

Value temporary(Builder& builder, Type type, Value content = {}) {
  const Value slot = builder.function().add_slot(type.bytes(), 16);
  if (content) builder.store(content, slot);
  return slot;
}

Results exchange_in_library(Builder& builder, const Operation& exchange) {
  const Value expected = temporary(builder, exchange.type, exchange.b);
  const Value order = builder.integer(kI32, kSequentiallyConsistent);
  const Value succeeded =
      builder.call_routine("__atomic_compare_exchange", kI1,
                           {builder.integer(kI64, exchange.type.bytes()),
                            builder.offset_address(exchange.a, exchange.offset), expected,
                            temporary(builder, exchange.type, exchange.c), order, order});
  return {builder.load(exchange.type, expected), succeeded};
}

Results access_in_library(Builder& builder, const Operation& access) {
  const bool is_load = access.opcode == G_LOAD;
  const Type type = is_load ? access.type : builder.type_of(access.a);
  const Value buffer = temporary(builder, type, is_load ? Value() : access.a);
  builder.call_routine(is_load ? "__atomic_load" : "__atomic_store", {},
                       {builder.integer(kI64, type.bytes()),
                        builder.offset_address(is_load ? access.a : access.b, access.offset),
                        buffer, builder.integer(kI32, kSequentiallyConsistent)});
  return is_load ? builder.load(type, buffer) : Value();
}

Value updated_value(Builder& builder, Opcode opcode, Value old, Value operand) {
  const auto apply = [&](Opcode arithmetic) { return builder.op(arithmetic, old, operand); };
  switch (opcode) {
    case G_ATOMICRMW_ADD: return apply(G_ADD);
    case G_ATOMICRMW_SUB: return apply(G_SUB);
    case G_ATOMICRMW_AND: return apply(G_AND);
    case G_ATOMICRMW_NAND: return builder.op(G_XOR, apply(G_AND), -1);
    case G_ATOMICRMW_OR: return apply(G_OR);
    case G_ATOMICRMW_XOR: return apply(G_XOR);
    case G_ATOMICRMW_MAX: return apply(G_SMAX);
    case G_ATOMICRMW_MIN: return apply(G_SMIN);
    case G_ATOMICRMW_UMAX: return apply(G_UMAX);
    case G_ATOMICRMW_UMIN: return apply(G_UMIN);
    case G_ATOMICRMW_FADD: return apply(G_FADD);
    case G_ATOMICRMW_FSUB: return apply(G_FSUB);
    case G_ATOMICRMW_FMAX: return apply(G_FMAXNUM);
    case G_ATOMICRMW_FMIN: return apply(G_FMINNUM);
    case G_ATOMICRMW_FMAXIMUM: return apply(G_FMAXIMUM);
    case G_ATOMICRMW_FMINIMUM: return apply(G_FMINIMUM);
    case G_ATOMICRMW_FMAXIMUMNUM: return apply(G_FMAXIMUMNUM);
    case G_ATOMICRMW_FMINIMUMNUM: return apply(G_FMINIMUMNUM);
    case G_ATOMICRMW_USUB_SAT: return apply(G_USUBSAT);
    case G_ATOMICRMW_USUB_COND: {
      const Value difference = apply(G_SUB);
      return builder.select(builder.compare(Predicate::Uge, old, operand), difference, old);
    }
    case G_ATOMICRMW_UINC_WRAP: {
      const Value next = builder.op(G_ADD, old, 1);
      const Value zero = builder.zero(builder.type_of(old));
      return builder.select(builder.compare(Predicate::Uge, old, operand), zero, next);
    }
    case G_ATOMICRMW_UDEC_WRAP: {
      // Zero wraps to the largest number, so one comparison covers both reasons to restart.
      const Value next = builder.op(G_SUB, old, 1);
      return builder.select(builder.compare(Predicate::Uge, next, operand), operand, next);
    }
    default: return operand;
  }
}

Value update_in_loop(Builder& builder, const Operation& update) {
  const Type bits = Type::integer(update.type.total_bits());
  const Value first_guess = builder.load(bits, update.a, update.offset, kVolatile);
  const BlockId before = builder.current_block();
  const BlockId retry = builder.create_block();
  const BlockId done = builder.create_block();
  builder.jump(retry);

  builder.start_block(retry);
  const Value guess = builder.phi(bits);
  const Value old = builder.bitcast(guess, update.type);
  const Value wanted = builder.bitcast(updated_value(builder, update.opcode, old, update.b), bits);
  const auto [seen, succeeded] =
      build_atomic(builder, {G_ATOMIC_CMPXCHG_WITH_SUCCESS, bits, update.a, guess, wanted,
                             update.detail, update.offset, 0, kI1});
  builder.set_incoming(guess, {{{first_guess, before}, {seen, builder.current_block()}}});
  builder.branch(succeeded, done, retry, Likelihood::Likely);

  builder.start_block(done);
  return builder.bitcast(seen, update.type);
}

}  // namespace

Results build_atomic(Builder& builder, const Operation& operation) {
  if ((operation.detail & kInLibrary) == 0) {
    const Type accessed =
        operation.opcode == G_STORE ? builder.type_of(operation.a) : operation.type;
    if (operation.ordering() == Ordering::NotAtomic || accessed.bytes() <= kPointer.bytes())
      return builder.build(operation);
    // A vector register may hold it, but not every CPU moves that at once.
    Operation in_library = operation;
    in_library.detail |= kInLibrary;
    return build_atomic(builder, in_library);
  }
  const Rewrite rewritten = expand_atomic(builder, operation);
  return rewritten ? *rewritten : builder.build(operation);
}

Rewrite expand_atomic(Builder& builder, const Operation& operation) {
  if (operation.opcode == G_LOAD || operation.opcode == G_STORE) {
    const bool is_load = operation.opcode == G_LOAD;
    const Type type = is_load ? operation.type : builder.type_of(operation.a);
    const Type bits = Type::integer(type.total_bits());
    if (type == bits || (operation.detail & kInLibrary) != 0)
      return access_in_library(builder, operation);
    if (is_load)
      return builder.bitcast(builder.load(bits, operation.a, operation.offset, operation.detail),
                             type);
    builder.store(builder.bitcast(operation.a, bits), operation.b, operation.offset,
                  operation.detail);
    return Results();
  }
  if (operation.opcode == G_ATOMIC_CMPXCHG_WITH_SUCCESS)
    return exchange_in_library(builder, operation);
  if (operation.opcode == G_ATOMIC_CMPXCHG) {
    Operation with_success = operation;
    with_success.opcode = G_ATOMIC_CMPXCHG_WITH_SUCCESS;
    with_success.second_type = kI1;
    return build_atomic(builder, with_success).first;
  }
  if (operation.opcode >= G_ATOMICRMW_XCHG && operation.opcode <= G_ATOMICRMW_USUB_SAT) {
    return update_in_loop(builder, operation);
  }
  return std::nullopt;
}

}  // namespace dropforge::mir
