// Operations on packed vectors: each register's share goes to the vector unit. What that lacks is
// expanded into other operations on whole vectors where that pays, and otherwise goes lane by lane.
#include <bit>

#include "mir/legalise.h"
#include "mir/packed.h"

namespace dropforge::mir {
namespace {

class Operator {
 public:
  Operator(Builder& builder, const Operation& operation)
      : builder_(builder),
        unit_(*builder.machine().vector_unit),
        packer_(builder),
        operation_(operation),
        source_(builder.type_of(operation.a)) {}

  Rewrite run();

 private:
  // Calls `make(share, index)` for each register. Nothing if that gives none.
  template <typename Make>
  std::optional<Packed> each_register(Type type, Make make) {
    Packed result{type};
    for (const Type share : packer_.shares(type)) {
      result.registers.push_back(make(share, result.registers.size()));
      if (!result.registers.back()) return std::nullopt;
    }
    return result;
  }

  // A constant mask is free at any width.
  uint32_t mask_width(Value one, Value other) {
    return packer_.open(packer_.is_constant(one) ? other : one).type.bits();
  }
  Packed operand(Value value, uint32_t mask_bits) {
    if (!value) return {};
    return builder_.type_of(value).scalar() == kI1 ? packer_.mask_of_width(value, mask_bits)
                                                   : packer_.open(value);
  }
  Rewrite finish(const std::optional<Packed>& result) {
    if (!result) return std::nullopt;
    return operation_.type.scalar() == kI1 ? packer_.close_mask(*result) : packer_.close(*result);
  }
  static Rewrite unless_none(Value value) { return value ? Rewrite(value) : std::nullopt; }

  Rewrite apply();
  Rewrite shift();
  Rewrite compare();
  Rewrite select();
  Rewrite extract();
  Rewrite insert();
  Rewrite reduce();

  Builder& builder_;
  VectorUnit& unit_;
  Packer packer_;
  const Operation& operation_;
  Type source_;
};

Rewrite Operator::apply() {
  const Opcode opcode = operation_.opcode;
  const bool is_mask = source_.scalar() == kI1;
  if (is_mask && opcode != G_AND && opcode != G_OR && opcode != G_XOR) return std::nullopt;
  const uint32_t bits = is_mask ? mask_width(operation_.a, operation_.b) : 0;
  const std::array sources{operand(operation_.a, bits), operand(operation_.b, bits),
                           operand(operation_.c, bits)};
  return finish(each_register(sources[0].type, [&](Type share, size_t index) {
    const auto source = [&](size_t at) {
      return sources[at].type ? sources[at].registers[index] : Value();
    };
    return unit_.apply({opcode, share, source(0), source(1), source(2)});
  }));
}

Rewrite Operator::shift() {
  const Value count = packer_.uniform(operation_.b);
  if (!count || source_.scalar() == kI1) return std::nullopt;
  // A count beyond the width gives poison.
  if (const std::optional<int64_t> known = builder_.integer_value(count);
      known && (*known <= 0 || *known >= source_.bits()))
    return operation_.a;
  const Packed source = packer_.open(operation_.a);
  return finish(each_register(source_, [&](Type share, size_t index) {
    return unit_.shift(operation_.opcode, share, source.registers[index], count);
  }));
}

Rewrite Operator::compare() {
  if (source_.scalar() == kI1) return std::nullopt;
  const Packed a = packer_.open(operation_.a);
  const Packed b = packer_.open(operation_.b);
  return finish(each_register(source_, [&](Type share, size_t index) {
    return unit_.compare(operation_.predicate(), share, a.registers[index], b.registers[index]);
  }));
}

Rewrite Operator::select() {
  const Value mask = source_.is_vector()
                         ? operation_.a
                         : builder_.splat(operation_.type.with_scalar(kI1), operation_.a);
  const bool is_of_masks = operation_.type.scalar() == kI1;
  const uint32_t bits = is_of_masks ? mask_width(mask, operation_.b) : operation_.type.bits();
  const std::array sources{operand(mask, bits), operand(operation_.b, bits),
                           operand(operation_.c, bits)};
  return finish(each_register(sources[1].type, [&](Type share, size_t index) {
    return unit_.blend(share, sources[0].registers[index], sources[1].registers[index],
                       sources[2].registers[index]);
  }));
}

// An index out of range gives poison, so any lane will do.
Rewrite Operator::extract() {
  if (const std::optional<int64_t> known = builder_.integer_value(operation_.b)) {
    const uint64_t lane = *known & low_mask(builder_.type_of(operation_.b).bits());
    return builder_.part(operation_.a, lane % source_.lanes());
  }
  if (source_.scalar() == kI1) return std::nullopt;
  const uint32_t lanes = std::bit_ceil(source_.lanes());
  const uint32_t width = operation_.type.bytes();
  const Value slot = builder_.function().add_slot(uint64_t{lanes} * width, 16);
  builder_.store(operation_.a, slot);
  const Value index =
      builder_.op(G_AND, builder_.resize(operation_.b, kI64, Extend::Zero), lanes - 1);
  const Value offset = builder_.op(G_SHL, index, std::countr_zero(width));
  return builder_.load(operation_.type, builder_.op(G_PTR_ADD, slot, offset));
}

Rewrite Operator::insert() {
  if (const std::optional<int64_t> known = builder_.integer_value(operation_.c)) {
    const uint64_t lane = *known & low_mask(builder_.type_of(operation_.c).bits());
    return packer_.insert(operation_.a, operation_.b, lane % source_.lanes());
  }
  const uint32_t bits = std::max(source_.bits(), source_.lanes() > 256 ? 16U : 8U);
  const Type numbers = source_.with_scalar(Type::integer(bits));
  const Value index =
      builder_.splat(numbers, builder_.resize(operation_.c, numbers.scalar(), Extend::Zero));
  const Value steps =
      builder_.build({.opcode = G_STEP_VECTOR, .type = numbers, .immediate = 1}).first;
  return builder_.select(builder_.compare(Predicate::Eq, index, steps),
                         builder_.splat(source_, operation_.b), operation_.a);
}

Rewrite Operator::reduce() {
  const Opcode step = reduction_step(operation_.opcode);
  if (source_.scalar() == kI1) {
    if (step != G_AND && step != G_OR) return std::nullopt;
    const Value bits = builder_.bitcast(operation_.a, Type::integer(source_.lanes()));
    return step == G_OR ? builder_.compare(Predicate::Ne, bits, 0)
                        : builder_.compare(Predicate::Eq, bits, -1);
  }
  if (source_.lanes() % 2 != 0 || source_.lanes() == 2) return std::nullopt;
  const Packed source = packer_.open(operation_.a);
  if (source.registers.size() == 1) {
    if (const Value reduced = unit_.reduce(operation_.opcode, source_, source.registers[0]))
      return reduced;
  }
  const uint32_t half = source_.lanes() / 2;
  const Value low = packer_.close(packer_.slice(source, 0, half));
  const Value high = packer_.close(packer_.slice(source, half, half));
  return builder_.convert(operation_.opcode, operation_.type, builder_.op(step, low, high));
}

Rewrite Operator::run() {
  const Opcode opcode = operation_.opcode;
  if (opcode >= G_VECREDUCE_FADD && opcode <= G_VECREDUCE_UMIN) return reduce();
  const bool is_plain_access = operation_.ordering() == Ordering::NotAtomic;
  switch (opcode) {
    case G_LOAD:
      if (!is_plain_access || operation_.type.scalar() == kI1) return std::nullopt;
      return packer_.close(packer_.load(operation_));
    case G_STORE:
      if (!is_plain_access || source_.scalar() == kI1) return std::nullopt;
      packer_.store(operation_);
      return Results();
    case G_BITCAST: return unless_none(packer_.bitcast(operation_.a, operation_.type));
    case G_SELECT: return builder_.is_packed(operation_.type) ? select() : std::nullopt;
    case G_EXTRACT_VECTOR_ELT: return extract();
    case G_INSERT_VECTOR_ELT: return insert();
    default: break;
  }
  if (!works_by_lane(opcode) || describe(opcode).constraints.has(kEffects)) return std::nullopt;

  Rewrite done;
  const auto is_alike = [&](Value other) { return !other || builder_.type_of(other) == source_; };
  if (builder_.is_packed(source_) && builder_.is_packed(operation_.type)) {
    if (opcode == G_ICMP || opcode == G_FCMP) {
      done = compare();
    } else if (operation_.type != source_) {
      done = unless_none(packer_.convert(operation_));
    } else if (is_alike(operation_.b) && is_alike(operation_.c) && !operation_.second_type) {
      if (opcode == G_SHL || opcode == G_LSHR || opcode == G_ASHR) done = shift();
      if (!done) done = apply();
    }
    if (!done) done = expand_packed(builder_, operation_);
  }
  return done;
}

}  // namespace

Rewrite operate_on_packed(Builder& builder, const Operation& operation) {
  if (!builder.is_packed(operation.type) && !builder.is_packed(builder.type_of(operation.a)))
    return std::nullopt;
  return Operator(builder, operation).run();
}

}  // namespace dropforge::mir
