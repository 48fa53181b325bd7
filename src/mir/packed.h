// Vectors of any shape, packed into as many registers as they need.
//
// A vector is packed if the target has a vector unit, and it has two or more lanes of i1, of a
// whole machine integer, or of a float up to f64. Its lanes fill one register after another. A
// vector of i1 is a mask, whose lanes are all ones or all zeros, and as wide as what it was made
// from.
//
// The builder also remembers the scalars that a vector was made of. Whichever of the two forms goes
// unused is dropped in selection. Any other vector is only its scalars.
#pragma once

#include <optional>
#include <vector>

#include "mir/builder.h"
#include "mir/vector_unit.h"

namespace dropforge::mir {

struct Packed {
  Type type;  ///< Never of i1.
  std::vector<Value> registers{};
};

class Packer {
 public:
  explicit Packer(Builder& builder) : builder_(builder), unit_(*builder.machine().vector_unit) {}

  // packed.cpp: the representation.

  Packed open(Value vector) const;
  /// The value of the same type.
  Value close(Packed packed);
  Value close_mask(Packed packed);
  /// For Builder::join: gives its registers to a vector that has only scalars so far.
  void pack(Value vector);
  Value phi(Type type);

  /// Each register's share of a vector.
  std::vector<Type> shares(Type type) const;
  /// A mask with lanes of this many bits.
  Packed mask_of_width(Value mask, uint32_t bits);
  /// The scalar that is known to be in every lane, or none.
  Value uniform(Value vector) const;
  bool is_constant(Value vector) const;
  bool has_scalars(Value vector) const { return builder_.group_of(vector).count != 0; }

  // packed_shuffle.cpp: moving lanes. An index of -1 leaves a lane undefined.

  Value extract(Value vector, uint32_t lane);
  Value insert(Value vector, Value scalar, uint32_t lane);
  /// The indices count on from one source to the next. The sources have one type of lane.
  Value shuffle(std::span<const Value> sources, std::span<const int32_t> indices);
  Packed pick(std::span<const Packed> sources, std::span<const int32_t> indices);
  Packed slice(const Packed& source, uint32_t first, uint32_t count);
  Packed concatenate(std::span<const Packed> pieces);
  /// As many of a vector's bytes as one register of this type holds; and the reverse.
  Value bytes_of(Value vector, uint32_t first, Type type);
  Value from_bytes(Type vector, std::span<const Value> registers);

  // packed_memory.cpp

  Packed load(const Operation& load);
  void store(const Operation& store);
  /// None, or false, if the CPU cannot.
  Value load_masked(Value address, Value mask, Value others);
  bool store_masked(Value stored, Value address, Value mask);

  // packed_convert.cpp. Each returns none if it must go lane by lane.

  Packed resize(Packed source, uint32_t bits, Extend extension);
  Value convert(const Operation& cast);
  Value bitcast(Value source, Type type);

 private:
  Type usual_mask_type(Type type) const;
  Packed pack_scalars(Type type, std::span<const Value> scalars);
  Value pack_register(Type type, std::span<const Value> scalars);
  Value as_plain_lane(Value scalar);
  Value group(Packed packed);

  Value merge(uint32_t size, std::span<const int32_t> bytes, std::span<const Value> registers,
              std::span<const int32_t> used);
  Value load_again(Value loaded, uint32_t first, Type type);

  Value load_register(const Operation& load, uint32_t first, uint32_t bytes);
  void store_register(const Operation& store, Value source, uint32_t first, uint32_t bytes);
  Packed access_mask(Value mask, uint32_t bits);

  std::optional<Packed> convert_registers(Opcode opcode, Type lane, const Packed& source);
  std::optional<Packed> halve(Opcode opcode, const Packed& source);
  Value resize_integers(const Operation& cast);
  Value integer_to_float(const Operation& cast);
  Value float_to_integer(const Operation& cast);
  Value mask_to_bits(Value mask);
  Value mask_from_bits(Value bits, Type type);

  Builder& builder_;
  VectorUnit& unit_;
};

}  // namespace dropforge::mir
