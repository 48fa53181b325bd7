// Counting, reversing and rotating bits, and multiplying without carries, at any width.
#include <algorithm>
#include <bit>

#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

constexpr int64_t kAlternateBits = 0x5555555555555555;
constexpr int64_t kAlternatePairs = 0x3333333333333333;
constexpr int64_t kAlternateNibbles = 0x0f0f0f0f0f0f0f0f;

// The smallest of i32, i64 and the whole numbers of limbs that holds the type.
Type container_of(Type type) {
  return type.bits() <= 32 ? kI32 : Type::integer(static_cast<uint32_t>(align_up(type.bits(), 64)));
}

Value count_ones_in_word(Builder& builder, Value word) {
  const Value bytes = count_ones_by_byte(builder, word);
  return builder.op(G_LSHR, builder.op(G_MUL, bytes, 0x0101010101010101),
                    builder.type_of(word).bits() - 8);
}

Value count_ones(Builder& builder, Value value, Type type) {
  if (!type.is_wide()) {
    const Value word = builder.resize(value, container_of(type), Extend::Zero);
    return builder.resize(count_ones_in_word(builder, word), type, Extend::Any);
  }
  Value total;
  for (const Value limb : limbs_of(builder, value, Extend::Zero)) {
    const Value count = builder.op(G_CTPOP, limb);
    total = total ? builder.op(G_ADD, total, count) : count;
  }
  return builder.resize(total, type, Extend::Zero);
}

Rewrite count_zeros(Builder& builder, const Operation& operation) {
  const bool is_leading = operation.opcode == G_CTLZ || operation.opcode == G_CTLZ_ZERO_POISON;
  const Opcode of_nonzero = is_leading ? G_CTLZ_ZERO_POISON : G_CTTZ_ZERO_POISON;
  const Type type = operation.type;
  const Type container = container_of(type);
  if (container != type) {
    // Ones in the spare bits stop the count at the type's width.
    const uint32_t spare = container.bits() - type.bits();
    Value value = builder.resize(operation.a, container, Extend::Any);
    if (is_leading) value = builder.op(G_SHL, value, spare);
    const uint32_t first_spare = is_leading ? 0 : type.bits();
    value = builder.op(G_OR, value, builder.bit_range(container, first_spare, first_spare + spare));
    return builder.resize(builder.op(of_nonzero, value), type, Extend::Any);
  }
  if (operation.opcode == of_nonzero && !type.is_wide()) return std::nullopt;

  std::vector<Value> words = type.is_wide() ? builder.parts(operation.a) : std::vector{operation.a};
  if (!is_leading) std::ranges::reverse(words);
  const Type word_type = builder.type_of(words[0]);
  Value count = builder.integer(word_type, type.bits());
  int64_t skipped = type.bits();
  for (const Value word : words) {
    skipped -= word_type.bits();
    Value here = builder.op(of_nonzero, word);
    if (skipped != 0) here = builder.op(G_ADD, here, skipped);
    count = builder.select(builder.compare(Predicate::Ne, word, 0), here, count);
  }
  return builder.resize(count, type, Extend::Zero);
}

Rewrite reverse(Builder& builder, const Operation& operation) {
  const Type type = operation.type;
  const Type container = container_of(type);
  if (container != type) {
    const Value reversed =
        builder.op(operation.opcode, builder.resize(operation.a, container, Extend::Any));
    return builder.resize(builder.op(G_LSHR, reversed, container.bits() - type.bits()), type,
                          Extend::Any);
  }
  if (type.is_wide()) {
    std::vector<Value> limbs = builder.parts(operation.a);
    std::ranges::reverse(limbs);
    for (Value& limb : limbs) limb = builder.op(operation.opcode, limb);
    return builder.join(type, limbs);
  }
  if (operation.opcode == G_BSWAP) return std::nullopt;
  Value value = builder.op(G_BSWAP, operation.a);
  int64_t distance = 4;
  for (const int64_t mask : {kAlternateNibbles, kAlternatePairs, kAlternateBits}) {
    const Value down = builder.op(G_AND, builder.op(G_LSHR, value, distance), mask);
    value = builder.op(G_OR, down, builder.op(G_SHL, builder.op(G_AND, value, mask), distance));
    distance /= 2;
  }
  return value;
}

Value funnel_shift(Builder& builder, Opcode opcode, Value high, Value low, Value amount) {
  const Type type = builder.type_of(high);
  const uint32_t bits = type.bits();
  const bool is_left = opcode == G_FSHL;
  if (bits == 1) return is_left ? high : low;
  const Value shift = std::has_single_bit(bits) ? builder.op(G_AND, amount, bits - 1)
                                                : builder.op(G_UREM, amount, bits);
  // The other side moves by width - shift, in two steps because that may be the whole width.
  const Value rest = builder.op(G_SUB, builder.integer(type, bits - 1), shift);
  const Value upper = is_left ? builder.op(G_SHL, high, shift)
                              : builder.op(G_SHL, builder.op(G_SHL, high, 1), rest);
  const Value lower = is_left ? builder.op(G_LSHR, builder.op(G_LSHR, low, 1), rest)
                              : builder.op(G_LSHR, low, shift);
  return builder.op(G_OR, upper, lower);
}

Value count_redundant_signs(Builder& builder, Value value, Type type) {
  const Value signs = builder.op(G_ASHR, value, type.bits() - 1);
  return builder.op(G_SUB, builder.op(G_CTLZ, builder.op(G_XOR, value, signs)), 1);
}

// With only every fourth bit of each factor, an ordinary product's carries stay in the gaps.
Value multiply_words_without_carries(Builder& builder, Value a, Value b) {
  constexpr uint32_t kPhases = 4;
  const auto phase_of = [&](Value word, uint32_t phase) {
    return builder.op(G_AND, word, static_cast<int64_t>(uint64_t{0x1111111111111111} << phase));
  };
  std::array<Value, kPhases> left;
  std::array<Value, kPhases> right;
  for (uint32_t phase = 0; phase < kPhases; ++phase) {
    left[phase] = phase_of(a, phase);
    right[phase] = phase_of(b, phase);
  }
  Value product;
  for (uint32_t phase = 0; phase < kPhases; ++phase) {
    Value sum = builder.op(G_MUL, left[0], right[phase]);
    for (uint32_t step = 1; step < kPhases; ++step) {
      sum = builder.op(G_XOR, sum, builder.op(G_MUL, left[step], right[(phase - step) % kPhases]));
    }
    product = product ? builder.op(G_OR, product, phase_of(sum, phase)) : phase_of(sum, phase);
  }
  return product;
}

// The high half of a limbs' product is the low half for their mirror images, mirrored.
Value multiply_without_carries(Builder& builder, const Operation& operation) {
  const std::vector<Value> left = limbs_of(builder, operation.a, Extend::Any);
  const std::vector<Value> right = limbs_of(builder, operation.b, Extend::Any);
  std::vector<Value> product(left.size());
  const auto add = [&](size_t index, Value term) {
    product[index] = product[index] ? builder.op(G_XOR, product[index], term) : term;
  };
  for (size_t index = 0; index < product.size(); ++index) {
    for (size_t step = 0; step <= index; ++step) {
      add(index, multiply_words_without_carries(builder, left[step], right[index - step]));
      if (index + 1 == product.size()) continue;
      const Value mirrored_left = builder.op(G_BITREVERSE, left[step]);
      const Value mirrored = multiply_words_without_carries(
          builder, mirrored_left, builder.op(G_BITREVERSE, right[index - step]));
      add(index + 1, builder.op(G_LSHR, builder.op(G_BITREVERSE, mirrored), 1));
    }
  }
  return from_limbs(builder, operation.type, product);
}

}  // namespace

Value count_ones_by_byte(Builder& builder, Value word) {
  const auto masked = [&](Value value, int64_t shift, int64_t mask) {
    return builder.op(G_AND, shift == 0 ? value : builder.op(G_LSHR, value, shift), mask);
  };
  const Value pairs = builder.op(G_SUB, word, masked(word, 1, kAlternateBits));
  const Value low_pairs = masked(pairs, 0, kAlternatePairs);
  const Value nibbles = builder.op(G_ADD, low_pairs, masked(pairs, 2, kAlternatePairs));
  return masked(builder.op(G_ADD, nibbles, builder.op(G_LSHR, nibbles, 4)), 0, kAlternateNibbles);
}

Rewrite expand_bits(Builder& builder, const Operation& operation) {
  switch (operation.opcode) {
    case G_CTPOP: return count_ones(builder, operation.a, operation.type);
    case G_CTLZ:
    case G_CTLZ_ZERO_POISON:
    case G_CTTZ:
    case G_CTTZ_ZERO_POISON: return count_zeros(builder, operation);
    case G_CTLS: return count_redundant_signs(builder, operation.a, operation.type);
    case G_CLMUL: return multiply_without_carries(builder, operation);
    case G_BSWAP:
    case G_BITREVERSE: return reverse(builder, operation);
    case G_ROTL: return funnel_shift(builder, G_FSHL, operation.a, operation.a, operation.b);
    case G_ROTR: return funnel_shift(builder, G_FSHR, operation.a, operation.a, operation.b);
    case G_FSHL:
    case G_FSHR:
      return funnel_shift(builder, operation.opcode, operation.a, operation.b, operation.c);
    default: return std::nullopt;
  }
}

}  // namespace dropforge::mir
