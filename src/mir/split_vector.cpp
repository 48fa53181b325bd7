#include "mir/legalise.h"

namespace dropforge::mir {
namespace {

Results apply_to_each_lane(Builder& builder, const Operation& operation) {
  const uint32_t count = operation.type.lanes();
  std::vector<Value> firsts(count);
  std::vector<Value> seconds(count);
  for (uint32_t lane = 0; lane < count; ++lane) {
    Operation scalar = operation;
    scalar.type = operation.type.scalar();
    scalar.second_type = operation.second_type.scalar();
    for (Value* source : {&scalar.a, &scalar.b, &scalar.c}) {
      if (builder.type_of(*source).is_vector()) *source = builder.part(*source, lane);
    }
    const Results results = builder.build(scalar);
    firsts[lane] = results.first;
    seconds[lane] = results.second;
  }
  return {builder.join(operation.type, firsts),
          operation.second_type ? builder.join(operation.second_type, seconds) : Value()};
}

// Lane 0 takes the lowest bits.
Value pack(Builder& builder, std::span<const Value> lanes) {
  const Type lane_type = builder.type_of(lanes[0]).as_integer();
  if (lanes.size() == 1) return builder.bitcast(lanes[0], lane_type);
  const Type whole = Type::integer(lane_type.bits() * static_cast<uint32_t>(lanes.size()));
  const size_t half = lanes.size() / 2;
  const Value low = builder.resize(pack(builder, lanes.first(half)), whole, Extend::Zero);
  const Value high = builder.resize(pack(builder, lanes.subspan(half)), whole, Extend::Zero);
  return builder.op(G_OR, low,
                    builder.op(G_SHL, high, static_cast<int64_t>(half * lane_type.bits())));
}

Value unpack(Builder& builder, Value bits, Type vector) {
  std::vector<Value> lanes(vector.lanes());
  for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
    const Value shifted =
        lane == 0 ? bits : builder.op(G_LSHR, bits, int64_t{lane} * vector.bits());
    lanes[lane] = builder.bitcast(
        builder.resize(shifted, Type::integer(vector.bits()), Extend::Any), vector.scalar());
  }
  return builder.join(vector, lanes);
}

Results reinterpret(Builder& builder, const Operation& cast) {
  const Type from = builder.type_of(cast.a);
  if (from.lanes() == cast.type.lanes()) return apply_to_each_lane(builder, cast);
  const Value bits = from.is_vector() ? pack(builder, builder.parts(cast.a))
                                      : builder.bitcast(cast.a, from.as_integer());
  return cast.type.is_vector() ? unpack(builder, bits, cast.type)
                               : builder.bitcast(bits, cast.type);
}

// An index out of range gives poison, so any lane will do.
Value is_lane(Builder& builder, Value index, uint32_t lane) {
  if (const auto known = builder.integer_value(index))
    return builder.integer(kI1, *known == lane ? 1 : 0);
  return builder.compare(Predicate::Eq, index, lane);
}

Value extract_lane(Builder& builder, const Operation& extract) {
  const Value index = builder.resize(extract.b, kI32, Extend::Zero);
  Value found = builder.part(extract.a, 0);
  for (uint32_t lane = 1; lane < builder.part_count(extract.a); ++lane) {
    found = builder.select(is_lane(builder, index, lane), builder.part(extract.a, lane), found);
  }
  return found;
}

Value insert_lane(Builder& builder, const Operation& insert) {
  const Value index = builder.resize(insert.c, kI32, Extend::Zero);
  std::vector<Value> lanes = builder.parts(insert.a);
  for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
    lanes[lane] = builder.select(is_lane(builder, index, lane), insert.b, lanes[lane]);
  }
  return builder.join(insert.type, lanes);
}

Value reduce(Builder& builder, const Operation& reduction) {
  Value total = reduction.b ? reduction.a : Value();
  for (const Value lane : builder.parts(reduction.b ? reduction.b : reduction.a)) {
    total = total ? builder.op(reduction_step(reduction.opcode), total, lane) : lane;
  }
  return total;
}

Rewrite count_up(Builder& builder, const Operation& steps) {
  if (!steps.type.scalar().is_integer()) return std::nullopt;
  std::vector<Value> lanes(steps.type.lanes());
  for (uint32_t lane = 0; lane < lanes.size(); ++lane)
    lanes[lane] = builder.integer(steps.type.scalar(), int64_t{lane} * steps.immediate);
  return builder.join(steps.type, lanes);
}

// The chosen lanes are stored over the third source. The others go to a spare place after it.
Value compress(Builder& builder, const Operation& operation) {
  const auto stride = static_cast<int32_t>(operation.type.scalar().bytes());
  std::vector<Value> lanes = builder.parts(operation.c);
  const auto count = static_cast<int32_t>(lanes.size());
  const Value slot = builder.function().add_slot(int64_t{count + 1} * stride, 16);
  for (int32_t lane = 0; lane < count; ++lane) builder.store(lanes[lane], slot, lane * stride);
  const Value spare = builder.offset_address(slot, int64_t{count} * stride);
  Value cursor = slot;
  for (int32_t lane = 0; lane < count; ++lane) {
    const Value is_chosen = builder.part(operation.b, lane);
    builder.store(builder.part(operation.a, lane), builder.select(is_chosen, cursor, spare));
    cursor = builder.select(is_chosen, builder.offset_address(cursor, stride), cursor);
  }
  for (int32_t lane = 0; lane < count; ++lane)
    lanes[lane] = builder.load(operation.type.scalar(), slot, lane * stride);
  return builder.join(operation.type, lanes);
}

}  // namespace

Opcode reduction_step(Opcode reduction) {
  // In the order of the opcodes.
  constexpr Opcode kSteps[] = {G_FADD,     G_FMUL,     G_FADD, G_FMUL, G_FMAXNUM, G_FMINNUM,
                               G_FMAXIMUM, G_FMINIMUM, G_ADD,  G_MUL,  G_AND,     G_OR,
                               G_XOR,      G_SMAX,     G_SMIN, G_UMAX, G_UMIN};
  return kSteps[reduction - G_VECREDUCE_SEQ_FADD];
}

bool works_by_lane(Opcode opcode) {
  return describe(opcode).signature.view().find_first_of("UVep*") == std::string_view::npos &&
         !describe(opcode).sources().empty();
}

Rewrite split_vector(Builder& builder, const Operation& operation) {
  if (operation.opcode >= G_VECREDUCE_SEQ_FADD && operation.opcode <= G_VECREDUCE_UMIN) {
    return reduce(builder, operation);
  }
  if (!operation.type.is_vector() && !builder.type_of(operation.a).is_vector()) return std::nullopt;
  switch (operation.opcode) {
    case G_BITCAST: return reinterpret(builder, operation);
    case G_EXTRACT_VECTOR_ELT: return extract_lane(builder, operation);
    case G_INSERT_VECTOR_ELT: return insert_lane(builder, operation);
    case G_SPLAT_VECTOR: return builder.splat(operation.type, operation.a);
    case G_STEP_VECTOR: return count_up(builder, operation);
    case G_VECTOR_COMPRESS: return compress(builder, operation);
    default:
      if (!works_by_lane(operation.opcode)) return std::nullopt;
      return apply_to_each_lane(builder, operation);
  }
}

}  // namespace dropforge::mir
