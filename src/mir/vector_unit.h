// What a target can do to one vector register. packed.h builds vectors of any shape on it.
//
// A vector register has no lanes of its own: its type is the smallest of f32, f64, f128 and v256
// that holds the bytes that matter, and the bytes above are undefined. So each request says what
// the lanes are, in a vector type that fits one register. A source may be a constant, or wider than
// it needs to be. A request that returns a Value returns none if the CPU has no good way.
#pragma once

#include <algorithm>

#include "mir/machine.h"

namespace dropforge::mir {

/// For each byte of a result, the byte of two source registers that it takes.
struct BytePattern {
  static constexpr int kAny = -1;
  static constexpr int kSecond = kV256.bytes();  ///< Where the second source starts.

  template <typename Source>
  static BytePattern of(uint32_t size, Source source_of) {
    BytePattern pattern{size};
    for (uint32_t at = 0; at < pattern.from.size(); ++at)
      pattern.from[at] = static_cast<int16_t>(at < size ? source_of(static_cast<int>(at)) : kAny);
    return pattern;
  }

  /// Whether `holds(at, from[at])` for each byte that matters.
  template <typename Holds>
  bool all(Holds holds) const {
    for (int at = 0; at < static_cast<int>(size); ++at) {
      if (from[at] != kAny && !holds(at, int{from[at]})) return false;
    }
    return true;
  }
  template <typename Source>
  bool matches(Source source_of) const {
    return all([&](int at, int source) { return source == source_of(at); });
  }
  /// Each byte that matters becomes `change(at, from[at])`.
  template <typename Change>
  BytePattern with(Change change) const {
    return of(size, [&](int at) { return from[at] == kAny ? kAny : change(at, int{from[at]}); });
  }

  /// The source of the result's lane `index`, with lanes of `width` bytes on both sides.
  int lane(int width, int index) const {
    for (int at = index * width; at < (index + 1) * width; ++at) {
      if (from[at] != kAny) return from[at] / width;
    }
    return kAny;
  }
  bool moves_whole_lanes(int width) const {
    return matches([&](int at) { return lane(width, at / width) * width + at % width; });
  }
  bool has_one_source() const {
    return all([](int, int source) { return source < kSecond; });
  }
  BytePattern with_sources_swapped() const {
    return with([](int, int source) { return source ^ kSecond; });
  }

  uint32_t size = 0;
  std::array<int16_t, kV256.bytes()> from{};
};

class VectorUnit {
 public:
  VectorUnit() = default;
  VectorUnit(const VectorUnit&) = delete;
  VectorUnit& operator=(const VectorUnit&) = delete;
  virtual ~VectorUnit() = default;

  static constexpr Type register_type(uint32_t bytes) {
    return bytes <= 4 ? kF32 : bytes <= 8 ? kF64 : bytes <= 16 ? kF128 : kV256;
  }

  void attach(Builder& builder) { builder_ = &builder; }

  /// An operation whose sources and result all have `operation.type`.
  virtual Value apply(const Operation& operation) = 0;
  /// Shifts every lane by one scalar.
  virtual Value shift(Opcode opcode, Type type, Value source, Value count) = 0;
  /// Gives a mask: each lane is all ones or all zeros. The predicate is not a constant one.
  virtual Value compare(Predicate predicate, Type type, Value a, Value b) = 0;
  virtual Value blend(Type type, Value mask, Value if_true, Value if_false) = 0;
  /// The integer whose bit i is lane i of a mask. Its other bits are undefined.
  virtual Value mask_bits(Type type, Value mask) = 0;

  /// G_SEXT, G_ZEXT, and the conversions that have a float on either side. Never none for the
  /// first two.
  virtual Value convert(Opcode opcode, Type to, Type from, Value source) = 0;
  /// Halves the lanes of `from`, which fills `low` and goes on in `high`, if that is not none. The
  /// opcode is G_TRUNC, which is never none, or one that saturates.
  virtual Value narrow(Opcode opcode, Type from, Value low, Value high) = 0;
  /// One of the G_VECREDUCE opcodes, where that beats halving the vector.
  virtual Value reduce(Opcode /*opcode*/, Type /*type*/, Value /*source*/) { return {}; }

  // None of these four fails. Lanes are integers, f32 or f64.
  virtual Value splat(Type type, Value scalar) = 0;
  virtual Value extract(Type type, Value source, uint32_t lane) = 0;
  virtual Value insert(Type type, Value source, Value scalar, uint32_t lane) = 0;
  Value shuffle(BytePattern pattern, Value first, Value second = {});

  /// These touch no memory for the lanes that are off, and a load makes them zero. The mask fills
  /// 16 or 32 bytes.
  virtual bool has_masked_access(Type /*lane*/) const { return false; }
  virtual Value load_masked(Type /*type*/, Value /*address*/, Value /*mask*/) { return {}; }
  virtual void store_masked(Type /*type*/, Value /*source*/, Value /*address*/, Value /*mask*/) {}

  Value constant(uint32_t bytes, Words words);
  /// A constant with the low bits of `number` in each lane.
  Value repeated(Type type, uint64_t number);
  /// The same low bytes, in a register or constant of exactly this type.
  Value retyped(Value source, Type type);

  uint32_t register_bytes = 16;  ///< Of the widest register that has arithmetic.

 protected:
  /// The pattern takes from `first`, moves something, and uses `second` unless that is none.
  virtual Value permute(const BytePattern& pattern, Value first, Value second) = 0;

  Builder& builder() const { return *builder_; }
  /// The instruction that defines `value`, if it has this opcode.
  std::optional<Inst> defined_by(Value value, Opcode opcode) const;
  /// A constant's bytes, through a copy too.
  std::optional<Words> known_words(Value value) const;
  /// Copies a leaf, as a target's instructions take none. None stays none.
  Value in_register(Value value);

 private:
  Builder* builder_ = nullptr;
};

}  // namespace dropforge::mir
