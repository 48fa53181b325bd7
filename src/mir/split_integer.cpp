// Wide integers as 64-bit limbs. The top limb's spare bits are undefined, like any narrow
// integer's.
#include <algorithm>

#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

using Limbs = std::vector<Value>;

constexpr Value kZero = Value::immediate(TypeClass::I64, 0);

// Extension leaves many limbs zero, and it pays to notice.
Value limb_op(Builder& builder, Opcode opcode, Value left, Value right) {
  if (left != kZero && right != kZero) return builder.op(opcode, left, right);
  if (opcode == G_AND || opcode == G_MUL || opcode == G_UMULH) return kZero;
  return left == kZero ? right : left;
}

Value fill_limb(Builder& builder, Value top, Extend extension) {
  return extension == Extend::Sign ? builder.op(G_ASHR, top, 63) : kZero;
}

// left += right or left -= right, from limb `first` up.
void accumulate(Builder& builder, Opcode opcode, Limbs& left, const Limbs& right,
                size_t first = 0) {
  const bool is_add = opcode == G_ADD;
  Value carry;
  for (size_t index = first; index < left.size(); ++index) {
    if (!carry && (right[index] == kZero || (is_add && left[index] == kZero))) {
      left[index] = limb_op(builder, G_ADD, left[index], right[index]);
    } else if (!carry && index + 1 == left.size()) {
      left[index] = builder.op(opcode, left[index], right[index]);
    } else {
      const Opcode step = carry ? (is_add ? G_UADDE : G_USUBE) : (is_add ? G_UADDO : G_USUBO);
      const Results sum = builder.with_flag(step, left[index], right[index], carry);
      left[index] = sum.first;
      carry = sum.second;
    }
  }
}

Limbs multiply(Builder& builder, const Limbs& left, const Limbs& right) {
  const size_t count = left.size();
  Limbs product(count, kZero);
  Limbs row(count);
  for (size_t shift = 0; shift < count; ++shift) {
    for (const Opcode half : {G_MUL, G_UMULH}) {
      const size_t first = shift + (half == G_UMULH ? 1 : 0);
      for (size_t index = first; index < count; ++index) {
        row[index] = limb_op(builder, half, left[index - first], right[shift]);
      }
      accumulate(builder, G_ADD, product, row, first);
    }
  }
  return product;
}

Limbs shift(Builder& builder, const Operation& operation) {
  const bool is_left = operation.opcode == G_SHL;
  const Extend extension = is_left                      ? Extend::Any
                           : operation.opcode == G_ASHR ? Extend::Sign
                                                        : Extend::Zero;
  Limbs limbs = limbs_of(builder, operation.a, extension);
  const size_t count = limbs.size();
  const Value fill = fill_limb(builder, limbs.back(), extension);
  // Reversed, a left shift moves limbs the same way as a right shift.
  if (is_left) std::ranges::reverse(limbs);
  const auto at = [&](size_t index) { return index < count ? limbs[index] : fill; };

  const Value amount = builder.part(operation.b, 0);
  const std::optional<int64_t> known = builder.integer_value(amount);
  if (known) {
    for (size_t index = 0; index < count; ++index)
      limbs[index] = at(index + static_cast<uint64_t>(*known) / 64);
  } else {
    for (size_t step = 1; step < count; step *= 2) {
      const Value moves = builder.compare(
          Predicate::Ne, builder.op(G_AND, amount, static_cast<int64_t>(step * 64)), 0);
      for (size_t index = 0; index < count; ++index)
        limbs[index] = builder.select(moves, at(index + step), limbs[index]);
    }
  }
  if (!known || *known % 64 != 0) {
    const Value within = known ? builder.integer(kI64, *known & 63) : builder.op(G_AND, amount, 63);
    for (size_t index = 0; index < count; ++index) {
      const Value next = at(index + 1);
      if (next == fill && limbs[index] == fill) continue;
      if (next == fill && (index + 1 == count || fill == kZero)) {
        limbs[index] = builder.op(operation.opcode, limbs[index], within);
      } else if (is_left) {
        limbs[index] = builder.op(G_FSHL, limbs[index], next, within);
      } else {
        limbs[index] = builder.op(G_FSHR, next, limbs[index], within);
      }
    }
  }
  if (is_left) std::ranges::reverse(limbs);
  return limbs;
}

Value compare(Builder& builder, const Operation& operation) {
  const Predicate predicate = operation.predicate();
  const Extend extension = is_signed(predicate) ? Extend::Sign : Extend::Zero;
  const Limbs left = limbs_of(builder, operation.a, extension);
  const Limbs right = limbs_of(builder, operation.b, extension);
  if (is_equality(predicate)) {
    Value difference = kZero;
    for (size_t index = 0; index < left.size(); ++index) {
      difference =
          limb_op(builder, G_OR, difference, limb_op(builder, G_XOR, left[index], right[index]));
    }
    return builder.compare(predicate, difference, kZero);
  }
  // The highest limb that differs decides.
  Value result = builder.compare(as_unsigned(predicate), left[0], right[0]);
  for (size_t index = 1; index < left.size(); ++index) {
    const Predicate here = index + 1 == left.size() ? predicate : as_unsigned(predicate);
    const Value decided = builder.compare(here, left[index], right[index]);
    result =
        builder.select(builder.compare(Predicate::Eq, left[index], right[index]), result, decided);
  }
  return result;
}

// Schoolbook division, a bit at a time: the dividend shifts out as the quotient shifts in.
Results divide_unsigned(Builder& builder, Value dividend, Value divisor) {
  const Type type = builder.type_of(dividend);
  const Value zero = builder.zero(type);
  const BlockId before = builder.current_block();
  const BlockId loop = builder.create_block();
  const BlockId done = builder.create_block();
  builder.jump(loop);

  builder.start_block(loop);
  const Value steps = builder.phi(kI32);
  const Value quotient = builder.phi(type);
  const Value remainder = builder.phi(type);
  const Value overflows = builder.compare(Predicate::Slt, remainder, zero);
  const Value next_bit = builder.op(G_LSHR, quotient, type.bits() - 1);
  const Value trial = builder.op(G_OR, builder.op(G_SHL, remainder, 1), next_bit);
  const Value fits = builder.op(G_OR, overflows, builder.compare(Predicate::Uge, trial, divisor));
  const Value new_remainder = builder.select(fits, builder.op(G_SUB, trial, divisor), trial);
  const Value new_bit = builder.resize(fits, type, Extend::Zero);
  const Value new_quotient = builder.op(G_OR, builder.op(G_SHL, quotient, 1), new_bit);
  const Value steps_left = builder.op(G_SUB, steps, 1);
  builder.set_incoming(steps, {{{builder.integer(kI32, type.bits()), before}, {steps_left, loop}}});
  builder.set_incoming(quotient, {{{dividend, before}, {new_quotient, loop}}});
  builder.set_incoming(remainder, {{{zero, before}, {new_remainder, loop}}});
  builder.branch(builder.compare(Predicate::Ne, steps_left, 0), loop, done);

  builder.start_block(done);
  return {new_quotient, new_remainder};
}

Rewrite divide(Builder& builder, const Operation& operation) {
  if (operation.type.bits() <= 128) return std::nullopt;  // The run-time library has these.
  const bool wants_quotient = operation.opcode == G_SDIV || operation.opcode == G_UDIV;
  if (operation.opcode == G_UDIV || operation.opcode == G_UREM) {
    const Results both = divide_unsigned(builder, operation.a, operation.b);
    return wants_quotient ? both.first : both.second;
  }
  const Value dividend = builder.op(G_ABS, operation.a);
  const Results both = divide_unsigned(builder, dividend, builder.op(G_ABS, operation.b));
  const Value magnitude = wants_quotient ? both.first : both.second;
  const Value signs = wants_quotient ? builder.op(G_XOR, operation.a, operation.b) : operation.a;
  const Value negated = builder.op(G_SUB, builder.zero(operation.type), magnitude);
  return builder.select(builder.compare(Predicate::Slt, signs, 0), negated, magnitude);
}

Value resize(Builder& builder, const Operation& operation) {
  const Extend extension = operation.opcode == G_SEXT   ? Extend::Sign
                           : operation.opcode == G_ZEXT ? Extend::Zero
                                                        : Extend::Any;
  Limbs limbs = limbs_of(builder, operation.a, extension);
  const size_t count = divide_up(operation.type.bits(), 64);
  if (count > limbs.size()) limbs.resize(count, fill_limb(builder, limbs.back(), extension));
  return from_limbs(builder, operation.type, limbs);
}

}  // namespace

std::vector<Value> limbs_of(Builder& builder, Value value, Extend extension) {
  if (!value.is_parts()) return {builder.resize(value, kI64, extension)};
  Limbs limbs = builder.parts(value);
  const uint32_t top_bits = builder.type_of(value).bits() % 64;
  if (top_bits != 0 && extension != Extend::Any) {
    limbs.back() = builder.resize(
        builder.resize(limbs.back(), Type::integer(top_bits), Extend::Any), kI64, extension);
  }
  return limbs;
}

Value from_limbs(Builder& builder, Type type, std::span<const Value> limbs) {
  if (builder.fits_register(type)) return builder.resize(limbs[0], type, Extend::Any);
  return builder.join(type, limbs.first(Builder::part_shape(type).first));
}

Rewrite split_integer(Builder& builder, const Operation& operation) {
  if (!operation.type.is_wide() && !builder.type_of(operation.a).is_wide()) return std::nullopt;
  const auto result = [&](const Limbs& limbs) { return builder.join(operation.type, limbs); };
  switch (operation.opcode) {
    case G_AND:
    case G_OR:
    case G_XOR: {
      Limbs limbs = builder.parts(operation.a);
      for (size_t index = 0; index < limbs.size(); ++index) {
        limbs[index] =
            limb_op(builder, operation.opcode, limbs[index], builder.part(operation.b, index));
      }
      return result(limbs);
    }
    case G_ADD:
    case G_SUB: {
      Limbs limbs = builder.parts(operation.a);
      accumulate(builder, operation.opcode, limbs, builder.parts(operation.b));
      return result(limbs);
    }
    case G_MUL:
      return result(multiply(builder, builder.parts(operation.a), builder.parts(operation.b)));
    case G_SHL:
    case G_LSHR:
    case G_ASHR: return result(shift(builder, operation));
    case G_SDIV:
    case G_UDIV:
    case G_SREM:
    case G_UREM: return divide(builder, operation);
    case G_ICMP: return compare(builder, operation);
    case G_TRUNC:
    case G_ANYEXT:
    case G_ZEXT:
    case G_SEXT: return resize(builder, operation);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
