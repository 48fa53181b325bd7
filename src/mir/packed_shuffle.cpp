// Every movement of lanes comes down to shuffling the bytes of two registers into one.
#include <numeric>

#include "mir/packed.h"

namespace dropforge::mir {
namespace {

constexpr int32_t kAny = BytePattern::kAny;
constexpr int32_t kStride = BytePattern::kSecond;  // Byte b of source register r is r * this + b.

std::vector<int32_t> counting(uint32_t first, uint32_t count) {
  std::vector<int32_t> indices(count);
  std::iota(indices.begin(), indices.end(), static_cast<int32_t>(first));
  return indices;
}

Type plain_lanes(Type type) { return type.bits() == 16 ? type.as_integer() : type; }

}  // namespace

// Loading part of a value again is cheaper than shuffling it down, and may fold into its user.
Value Packer::load_again(Value loaded, uint32_t first, Type type) {
  constexpr uint32_t kFarthest = 64;
  const Function& function = builder_.function();
  if (!loaded.is_virtual() || function[loaded].defined_by != G_LOAD) return {};
  const uint32_t position = function[loaded].definition;
  const Inst load = function.code[position];
  if (load.detail != 0 || function.code.size() - position > kFarthest ||
      position < function.blocks[builder_.current_block()].begin ||
      first + type.bytes() > function[loaded].type.bytes() || !fits_signed(load.offset, 31))
    return {};
  for (uint32_t at = position; at < function.code.size(); ++at) {
    const Inst& later = function.code[at];
    if (builder_.machine().constraints[later.opcode].has(kEffects) ||
        (later.opcode == G_LOAD && later.detail != 0))
      return {};
  }
  return builder_.load(type, load.operands[1], load.offset + static_cast<int32_t>(first));
}

Value Packer::extract(Value vector, uint32_t lane) {
  const Packed packed = open(vector);
  const uint32_t most = unit_.register_bytes * 8 / packed.type.bits();
  const Type share = plain_lanes(shares(packed.type)[lane / most]);
  const Value source = packed.registers[lane / most];
  const uint32_t first = lane % most * share.scalar().bytes();
  Value scalar = load_again(source, first, share.scalar());
  if (source.is_constant()) {
    const uint64_t word = builder_.function().words_of(source)[first / 8];
    scalar = builder_.from_words(share.scalar(), {{word >> first % 8 * 8}});
  }
  if (!scalar) scalar = unit_.extract(share, source, lane % most);
  const Type wanted = builder_.type_of(vector).scalar();
  return wanted == kI1 ? builder_.resize(scalar, kI1, Extend::Any)
                       : builder_.bitcast(scalar, wanted);
}

Value Packer::insert(Value vector, Value scalar, uint32_t lane) {
  const Type type = builder_.type_of(vector);
  std::vector<Value> scalars;
  if (has_scalars(vector)) {
    scalars = builder_.parts(vector);
    scalars[lane] = scalar;
    // A chain that builds a vector of floats ends here, and they are better joined as a tree.
    const bool ends_chain = type.scalar().is_float() && lane + 1 == type.lanes();
    if (type.scalar() == kI1 || ends_chain || (is_constant(vector) && scalar.is_leaf()))
      return builder_.join(type, scalars);
  }
  Packed packed = open(vector);
  const uint32_t most = unit_.register_bytes * 8 / packed.type.bits();
  const Type share = plain_lanes(shares(packed.type)[lane / most]);
  const bool is_mask = type.scalar() == kI1;
  scalar = is_mask ? builder_.resize(scalar, share.scalar(), Extend::Sign) : as_plain_lane(scalar);
  Value& changed = packed.registers[lane / most];
  changed = unit_.insert(share, changed, scalar, lane % most);
  if (is_mask) return close_mask(std::move(packed));
  const Value registers = group(std::move(packed));
  const Value result = builder_.add_group(type, scalars);
  builder_.group_of(result).as_made = builder_.group_of(result).for_phis = registers;
  return result;
}

// Places the bytes that come from the `used` registers, and leaves the others undefined.
Value Packer::merge(uint32_t size, std::span<const int32_t> bytes, std::span<const Value> registers,
                    std::span<const int32_t> used) {
  const auto rank_of = [&](int at) {
    const int32_t source = bytes[at] == kAny ? kAny : bytes[at] / kStride;
    return static_cast<size_t>(std::ranges::find(used, source) - used.begin());
  };
  if (used.size() <= 2) {
    const BytePattern pattern = BytePattern::of(size, [&](int at) {
      const size_t rank = rank_of(at);
      return rank == used.size() ? kAny : static_cast<int>(rank) * kStride + bytes[at] % kStride;
    });
    return unit_.shuffle(pattern, registers[used.front()], registers[used.back()]);
  }
  const size_t half = (used.size() + 1) / 2;
  const Value left = merge(size, bytes, registers, used.first(half));
  const Value right = merge(size, bytes, registers, used.subspan(half));
  const BytePattern blend = BytePattern::of(size, [&](int at) {
    const size_t rank = rank_of(at);
    return rank == used.size() ? kAny : rank < half ? at : kStride + at;
  });
  return unit_.shuffle(blend, left, right);
}

Packed Packer::pick(std::span<const Packed> sources, std::span<const int32_t> indices) {
  const Type lane = sources[0].type.scalar();
  const uint32_t width = lane.bytes();
  std::vector<Value> registers;
  std::vector<int32_t> starts;  // Of each lane.
  for (const Packed& source : sources) {
    for (uint32_t at = 0; at < source.type.bytes(); at += width) {
      const size_t number = registers.size() + at / unit_.register_bytes;
      starts.push_back(static_cast<int32_t>(number * kStride + at % unit_.register_bytes));
    }
    registers.insert(registers.end(), source.registers.begin(), source.registers.end());
  }

  Packed result{Type::vector(lane, indices.size())};
  std::vector<int32_t> bytes;
  std::vector<int32_t> used;
  for (const Type share : shares(result.type)) {
    bytes.clear();
    used.clear();
    for (const int32_t index : indices.first(share.lanes())) {
      for (int32_t at = 0; at < static_cast<int32_t>(width); ++at)
        bytes.push_back(index < 0 ? kAny : starts[index] + at);
      if (index >= 0 && std::ranges::count(used, starts[index] / kStride) == 0)
        used.push_back(starts[index] / kStride);
    }
    indices = indices.subspan(share.lanes());
    const auto is_not_next = [](int32_t one, int32_t next) { return next != one + 1; };
    const Type type = VectorUnit::register_type(share.bytes());
    Value made = used.empty() ? unit_.constant(share.bytes(), {}) : Value();
    if (used.size() == 1 && bytes[0] != kAny &&
        type.bytes() < builder_.type_of(registers[used[0]]).bytes() &&
        std::ranges::adjacent_find(bytes, is_not_next) == bytes.end())
      made = load_again(registers[used[0]], bytes[0] % kStride, type);
    result.registers.push_back(made ? made : merge(share.bytes(), bytes, registers, used));
  }
  return result;
}

Value Packer::shuffle(std::span<const Value> sources, std::span<const int32_t> indices) {
  const bool is_mask = builder_.type_of(sources[0]).scalar() == kI1;
  const uint32_t bits = open(sources[0]).type.bits();
  std::vector<Packed> opened;
  for (const Value source : sources)
    opened.push_back(is_mask ? mask_of_width(source, bits) : open(source));
  Packed picked = pick(opened, indices);
  // Any bits will do for an undefined lane, except in a mask.
  if (!is_mask) return close(std::move(picked));
  if (std::ranges::min(indices) >= 0) return close_mask(std::move(picked));
  return builder_.compare(Predicate::Slt, close(std::move(picked)), 0);
}

Packed Packer::slice(const Packed& source, uint32_t first, uint32_t count) {
  if (count == source.type.lanes()) return source;
  return pick({&source, 1}, counting(first, count));
}

Packed Packer::concatenate(std::span<const Packed> pieces) {
  Packed whole{pieces[0].type};
  uint32_t lanes = 0;
  bool is_aligned = true;
  for (const Packed& piece : pieces) {
    is_aligned &= lanes * whole.type.scalar().bytes() % unit_.register_bytes == 0;
    lanes += piece.type.lanes();
    whole.registers.insert(whole.registers.end(), piece.registers.begin(), piece.registers.end());
  }
  whole.type = Type::vector(whole.type.scalar(), lanes);
  if (is_aligned) return whole;
  if (pieces.size() == 2) return pick(pieces, counting(0, lanes));
  const size_t half = std::bit_ceil(pieces.size()) / 2;
  return concatenate({{concatenate(pieces.first(half)), concatenate(pieces.subspan(half))}});
}

// A CPU may pass wider registers than it has arithmetic for.
Value Packer::bytes_of(Value vector, uint32_t first, Type type) {
  const Packed packed = open(vector);
  const uint32_t size = std::min(type.bytes(), packed.type.bytes() - first);
  const std::span registers = std::span(packed.registers).subspan(first / unit_.register_bytes);
  const auto width = static_cast<int>(unit_.register_bytes);
  const BytePattern pattern = BytePattern::of(size, [&](int at) {
    const int from = static_cast<int>(first) % width + at;
    return from / width * kStride + from % width;
  });
  const Value second = pattern.has_one_source() ? Value() : registers[1];
  return unit_.retyped(unit_.shuffle(pattern, registers[0], second), type);
}

Value Packer::from_bytes(Type vector, std::span<const Value> registers) {
  const uint32_t size = builder_.type_of(registers[0]).bytes();
  Packed packed{vector};
  uint32_t first = 0;
  for (const Type share : shares(vector)) {
    const auto start = static_cast<int>(first % size);
    const BytePattern pattern = BytePattern::of(share.bytes(), [&](int at) {
      const int from = start + at;
      return from / static_cast<int>(size) * kStride + from % static_cast<int>(size);
    });
    const Value second = pattern.has_one_source() ? Value() : registers[first / size + 1];
    packed.registers.push_back(unit_.shuffle(pattern, registers[first / size], second));
    first += share.bytes();
  }
  return close(std::move(packed));
}

}  // namespace dropforge::mir
