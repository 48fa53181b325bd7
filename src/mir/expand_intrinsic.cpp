// The vector intrinsics that have no opcode.
//
// A masked access that the CPU lacks needs no branch: a lane that is off is pointed at a scratch
// slot.
#include <algorithm>
#include <bit>

#include "mir/list_operations.h"
#include "mir/packed.h"

namespace dropforge::mir {
namespace {

// Where a masked access finds each lane.
enum class Placement : uint8_t { Consecutive, Packed, Scattered };

class Expansion {
 public:
  Expansion(Builder& builder, const ListOperation& call) : builder_(builder), call_(call) {}

  template <Placement Where>
  ListResults load() {
    const Type vector = source(2);
    if (!has_types({vector}, {pointers(Where, vector), vector.with_scalar(kI1), vector}) ||
        !has_addressable_lanes(vector))
      return std::nullopt;
    if (Where == Placement::Consecutive && builder_.is_packed(vector)) {
      const std::vector<Value>& sources = call_.sources;
      if (const Value loaded = Packer(builder_).load_masked(sources[0], sources[1], sources[2]))
        return std::vector{loaded};
    }
    std::vector<Value> lanes = builder_.parts(call_.sources[2]);
    for_each_address(Where, call_.sources[0], call_.sources[1], vector,
                     [&](uint32_t lane, Value is_on, Value address) {
                       const Value loaded = builder_.load(vector.scalar(), address);
                       lanes[lane] = builder_.select(is_on, loaded, lanes[lane]);
                     });
    return std::vector{builder_.join(vector, lanes)};
  }

  template <Placement Where>
  ListResults store() {
    const Type vector = source(0);
    if (!has_types({}, {vector, pointers(Where, vector), vector.with_scalar(kI1)}) ||
        !has_addressable_lanes(vector))
      return std::nullopt;
    if (Where == Placement::Consecutive && builder_.is_packed(vector) &&
        Packer(builder_).store_masked(call_.sources[0], call_.sources[1], call_.sources[2]))
      return std::vector<Value>();
    for_each_address(Where, call_.sources[1], call_.sources[2], vector,
                     [&](uint32_t lane, Value, Value address) {
                       builder_.store(builder_.part(call_.sources[0], lane), address);
                     });
    return std::vector<Value>();
  }

  ListResults reverse() {
    const Type vector = source(0);
    if (!vector.is_vector() || !has_types({vector}, {vector})) return std::nullopt;
    return std::vector{pick(vector, [&](uint32_t lane) { return vector.lanes() - 1 - lane; })};
  }

  ListResults splice_left() { return splice(constant(2)); }
  ListResults splice_right() { return splice(source(0).lanes() - constant(2)); }
  // The older form counts from the right if its distance is negative.
  ListResults splice_signed() {
    return splice(constant(2) < 0 ? source(0).lanes() + constant(2) : constant(2));
  }

  ListResults interleave() {
    const Type half = source(0);
    if (!half.is_vector()) return std::nullopt;
    const Type whole = Type::vector(half.scalar(), uint64_t{half.lanes()} * 2);
    if (!has_types({whole}, {half, half})) return std::nullopt;
    return std::vector{
        pick(whole, [&](uint32_t lane) { return lane / 2 + lane % 2 * half.lanes(); })};
  }

  ListResults deinterleave() {
    const Type half = result();
    if (!half.is_vector() ||
        !has_types({half, half}, {Type::vector(half.scalar(), uint64_t{half.lanes()} * 2)}))
      return std::nullopt;
    return std::vector{pick(half, [](uint32_t lane) { return lane * 2; }),
                       pick(half, [](uint32_t lane) { return lane * 2 + 1; })};
  }

  // Lane i is whether base + i < limit, without wrapping.
  ListResults active_lanes() {
    const Type mask = result();
    const Type index = source(0);
    if (!mask.is_vector() || !index.is_integer() ||
        !has_types({mask.with_scalar(kI1)}, {index, index}))
      return std::nullopt;
    const Value room = builder_.resize(builder_.op(G_USUBSAT, call_.sources[1], call_.sources[0]),
                                       Type::integer(std::max(index.bits(), 32U)), Extend::Zero);
    std::vector<Value> lanes(mask.lanes());
    for (uint32_t lane = 0; lane < lanes.size(); ++lane)
      lanes[lane] = builder_.compare(Predicate::Ugt, room, lane);
    return std::vector{builder_.join(mask, lanes)};
  }

  ListResults count_zero_lanes() {
    const Type vector = source(0);
    const Type type = result();
    if (!vector.is_vector() || !vector.scalar().is_integer() || !type.is_integer() ||
        !has_types({type}, {vector, kI1}))
      return std::nullopt;
    Value count = builder_.integer(type, vector.lanes());
    for (uint32_t lane = vector.lanes(); lane-- > 0;) {
      const Value is_set =
          builder_.compare(Predicate::Ne, builder_.part(call_.sources[0], lane), 0);
      count = builder_.select(is_set, builder_.integer(type, lane), count);
    }
    return std::vector{count};
  }

 private:
  Type result() const { return call_.results.empty() ? Type() : call_.results[0]; }
  Type source(size_t index) const {
    return index < call_.sources.size() ? builder_.type_of(call_.sources[index]) : Type();
  }
  // A source that is no constant reads as a number that is never in range.
  int64_t constant(size_t index) const {
    return source(index) == kI32 ? builder_.integer_value(call_.sources[index]).value_or(INT32_MAX)
                                 : INT32_MAX;
  }
  bool has_types(std::initializer_list<Type> results, std::initializer_list<Type> sources) const {
    return std::ranges::equal(call_.results, results) &&
           std::ranges::equal(call_.sources, sources, {},
                              [&](Value value) { return builder_.type_of(value); });
  }

  static Type pointers(Placement where, Type vector) {
    return where == Placement::Scattered ? vector.with_scalar(kPointer) : kPointer;
  }
  static bool has_addressable_lanes(Type vector) {
    return vector.is_vector() && vector.bits() >= 8 && std::has_single_bit(vector.bits());
  }

  // Calls `visit(lane, is_on, address)` in the order of the lanes.
  template <typename Visit>
  void for_each_address(Placement where, Value base, Value mask, Type vector, Visit visit) {
    const uint32_t size = vector.scalar().bytes();
    const Value scratch = builder_.function().add_slot(size, 8);
    Value cursor = base;
    for (uint32_t lane = 0; lane < vector.lanes(); ++lane) {
      const Value is_on = builder_.part(mask, lane);
      if (where == Placement::Scattered) cursor = builder_.part(base, lane);
      if (where == Placement::Consecutive)
        cursor = builder_.offset_address(base, int64_t{lane} * size);
      visit(lane, is_on, builder_.select(is_on, cursor, scratch));
      if (where == Placement::Packed)
        cursor = builder_.select(is_on, builder_.offset_address(cursor, size), cursor);
    }
  }

  // Shuffles the first source, followed by the second if there is one.
  template <typename Index>
  Value pick(Type type, Index index_of) {
    std::vector<int32_t> indices(type.lanes());
    for (uint32_t lane = 0; lane < indices.size(); ++lane)
      indices[lane] = static_cast<int32_t>(index_of(lane));
    return shuffle(builder_, std::span(call_.sources).first(source(1) ? 2 : 1), indices);
  }

  ListResults splice(int64_t first) {
    const Type vector = source(0);
    if (!vector.is_vector() || !has_types({vector}, {vector, vector, kI32}) || first < 0 ||
        first > vector.lanes())
      return std::nullopt;
    return std::vector{
        pick(vector, [&](uint32_t lane) { return lane + static_cast<uint32_t>(first); })};
  }

  Builder& builder_;
  const ListOperation& call_;
};

struct Row {
  InlineText<23> name;
  ListResults (Expansion::*expand)();
};

constexpr Row kIntrinsics[] = {
    {"masked.load", &Expansion::load<Placement::Consecutive>},
    {"masked.expandload", &Expansion::load<Placement::Packed>},
    {"masked.gather", &Expansion::load<Placement::Scattered>},
    {"masked.store", &Expansion::store<Placement::Consecutive>},
    {"masked.compressstore", &Expansion::store<Placement::Packed>},
    {"masked.scatter", &Expansion::store<Placement::Scattered>},
    {"vector.reverse", &Expansion::reverse},
    {"vector.splice", &Expansion::splice_signed},
    {"vector.splice.left", &Expansion::splice_left},
    {"vector.splice.right", &Expansion::splice_right},
    {"vector.interleave2", &Expansion::interleave},
    {"vector.deinterleave2", &Expansion::deinterleave},
    {"get.active.lane.mask", &Expansion::active_lanes},
    {"experimental.cttz.elts", &Expansion::count_zero_lanes},
};

const Row* find_row(std::string_view name) {
  return std::ranges::find(kIntrinsics, name, [](const Row& row) { return row.name.view(); });
}

}  // namespace

bool is_known_intrinsic(std::string_view name) { return find_row(name) != std::end(kIntrinsics); }

ListResults build_intrinsic(Builder& builder, const ListOperation& call) {
  if (!is_known_intrinsic(call.intrinsic)) return builder.machine().lower_intrinsic(builder, call);
  return (Expansion(builder, call).*find_row(call.intrinsic)->expand)();
}

}  // namespace dropforge::mir
