// Loads and stores of packed vectors touch exactly the vector's bytes, in pieces of falling size.
#include <bit>

#include "mir/packed.h"

namespace dropforge::mir {
namespace {

constexpr uint32_t kHalf = 16;

int32_t offset_by(const Operation& access, uint32_t bytes) {
  return static_cast<int32_t>(static_cast<uint32_t>(access.offset) + bytes);
}

// A register of `total` bytes, seen as integers of `size`.
Type pieces_of(uint32_t total, uint32_t size) {
  return Type::vector(Type::integer(size * 8), divide_up(total, size));
}

}  // namespace

Value Packer::load_register(const Operation& load, uint32_t first, uint32_t bytes) {
  const auto read = [&](Type type, uint32_t at) {
    return builder_.load(type, load.a, offset_by(load, first + at), load.detail);
  };
  uint32_t done = bytes < 4 ? 0 : std::bit_floor(bytes);
  Value loaded = done == 0 ? unit_.constant(bytes, {}) : read(VectorUnit::register_type(done), 0);
  if (done == kHalf && bytes > kHalf) {
    const BytePattern joined = BytePattern::of(bytes, [](int at) {
      return at < int{kHalf} ? at : at - int{kHalf} + BytePattern::kSecond;
    });
    return unit_.shuffle(joined, loaded, load_register(load, first + kHalf, bytes - kHalf));
  }
  for (uint32_t size = 0; done < bytes; done += size) {
    size = std::bit_floor(bytes - done);
    const Type pieces = pieces_of(bytes, size);
    loaded = unit_.insert(pieces, loaded, read(pieces.scalar(), done), done / size);
  }
  return loaded;
}

void Packer::store_register(const Operation& store, Value source, uint32_t first, uint32_t bytes) {
  const auto write = [&](Value piece, uint32_t at) {
    builder_.store(piece, store.b, offset_by(store, first + at), store.detail);
  };
  uint32_t done = bytes < 4 ? 0 : std::bit_floor(bytes);
  if (done != 0) write(unit_.retyped(source, VectorUnit::register_type(done)), 0);
  if (done == kHalf && bytes > kHalf) {
    const BytePattern upper = BytePattern::of(bytes - kHalf, [](int at) { return at + kHalf; });
    return store_register(store, unit_.shuffle(upper, source), first + kHalf, bytes - kHalf);
  }
  for (uint32_t size = 0; done < bytes; done += size) {
    size = std::bit_floor(bytes - done);
    write(unit_.extract(pieces_of(bytes, size), source, done / size), done);
  }
}

Packed Packer::load(const Operation& load) {
  Packed packed{load.type};
  for (const Type share : shares(load.type)) {
    const auto first = static_cast<uint32_t>(packed.registers.size()) * unit_.register_bytes;
    packed.registers.push_back(load_register(load, first, share.bytes()));
  }
  return packed;
}

void Packer::store(const Operation& store) {
  const Packed packed = open(store.a);
  const std::vector<Type> types = shares(packed.type);
  for (uint32_t index = 0; index < types.size(); ++index) {
    store_register(store, packed.registers[index], index * unit_.register_bytes,
                   types[index].bytes());
  }
}

// The lanes beyond the vector must be off.
Packed Packer::access_mask(Value mask, uint32_t bits) {
  Packed packed = mask_of_width(mask, bits);
  const uint32_t bytes = shares(packed.type).back().bytes();
  if (bytes % kHalf == 0) return packed;
  const auto size = static_cast<uint32_t>(align_up(bytes, kHalf));
  const BytePattern cleared = BytePattern::of(
      size, [&](int at) { return at < static_cast<int>(bytes) ? at : at + BytePattern::kSecond; });
  packed.registers.back() =
      unit_.shuffle(cleared, packed.registers.back(), unit_.constant(size, {}));
  return packed;
}

Value Packer::load_masked(Value address, Value mask, Value others) {
  Packed packed{builder_.type_of(others)};
  if (!unit_.has_masked_access(packed.type.scalar())) return {};
  const Packed masks = access_mask(mask, packed.type.bits());
  for (const Type share : shares(packed.type)) {
    const size_t index = packed.registers.size();
    const auto first = static_cast<int64_t>(index * unit_.register_bytes);
    packed.registers.push_back(
        unit_.load_masked(share, builder_.offset_address(address, first), masks.registers[index]));
  }
  const Value loaded = close(std::move(packed));
  const bool wants_zero = std::ranges::all_of(open(others).registers, [&](Value each) {
    return each.is_constant() && builder_.function().words_of(each) == Words{};
  });
  return wants_zero ? loaded : builder_.select(mask, loaded, others);
}

bool Packer::store_masked(Value stored, Value address, Value mask) {
  const Packed packed = open(stored);
  if (!unit_.has_masked_access(packed.type.scalar())) return false;
  const Packed masks = access_mask(mask, packed.type.bits());
  const std::vector<Type> types = shares(packed.type);
  for (uint32_t index = 0; index < types.size(); ++index) {
    const Value place = builder_.offset_address(address, int64_t{index} * unit_.register_bytes);
    unit_.store_masked(types[index], packed.registers[index], place, masks.registers[index]);
  }
  return true;
}

}  // namespace dropforge::mir
