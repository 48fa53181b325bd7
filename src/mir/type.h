// The type of a machine value, in one word. Pointers are 64-bit integers here.
#pragma once

#include <cstdint>
#include <string>

namespace dropforge::mir {

/// What legality is decided on.
enum class TypeClass : uint8_t {
  None,
  I1,
  I8,
  I16,
  I32,
  I64,
  Odd,   ///< Any other integer below 64 bits.
  Wide,  ///< An integer above 64 bits.
  F16,
  BF16,
  F32,
  F64,
  F80,
  F128,
  Vector,
  Aggregate,  ///< Exists only while an IR function is translated.
};

using ClassSet = uint16_t;

template <typename... Classes>
constexpr ClassSet class_set(Classes... classes) {
  return static_cast<ClassSet>((0U | ... | (1U << static_cast<unsigned>(classes))));
}

class Type {
 public:
  static constexpr uint32_t kMaxBits = (1U << 14) - 1;
  static constexpr uint32_t kMaxLanes = (1U << 10) - 1;

  constexpr Type() = default;
  constexpr Type(TypeClass scalar, uint32_t bits)
      : word_(static_cast<uint32_t>(scalar) * 0x11 | bits << 8) {}

  /// Throws Unsupported beyond the limits, as does `vector`.
  static constexpr Type integer(uint32_t bits) {
    switch (bits) {
      case 1: return {TypeClass::I1, bits};
      case 8: return {TypeClass::I8, bits};
      case 16: return {TypeClass::I16, bits};
      case 32: return {TypeClass::I32, bits};
      case 64: return {TypeClass::I64, bits};
      default:
        if (bits > kMaxBits) refuse_width(bits);
        return {bits < 64 ? TypeClass::Odd : TypeClass::Wide, bits};
    }
  }
  static Type vector(Type element, uint64_t lanes);

  constexpr TypeClass type_class() const { return static_cast<TypeClass>(word_ & 15); }
  constexpr bool is_in(ClassSet set) const { return (set >> (word_ & 15) & 1) != 0; }
  constexpr bool is_vector() const { return type_class() == TypeClass::Vector; }
  constexpr bool is_wide() const { return type_class() == TypeClass::Wide; }
  constexpr bool is_integer() const {
    return type_class() >= TypeClass::I1 && type_class() <= TypeClass::Wide;
  }
  constexpr bool is_float() const {
    return type_class() >= TypeClass::F16 && type_class() <= TypeClass::F128;
  }

  /// Of a scalar, or of one lane.
  constexpr uint32_t bits() const { return word_ >> 8 & kMaxBits; }
  /// Zero for a scalar.
  constexpr uint32_t lanes() const { return word_ >> 22; }
  constexpr uint32_t total_bits() const { return is_vector() ? bits() * lanes() : bits(); }
  constexpr uint32_t bytes() const { return (total_bits() + 7) / 8; }
  /// A vector's element, or the type itself.
  constexpr Type scalar() const { return {static_cast<TypeClass>(word_ >> 4 & 15), bits()}; }
  /// `element`, or a vector of it with as many lanes as this type.
  Type with_scalar(Type element) const { return is_vector() ? vector(element, lanes()) : element; }
  /// The integers of the same shape and width.
  Type as_integer() const { return with_scalar(integer(bits())); }

  constexpr explicit operator bool() const { return word_ != 0; }
  friend constexpr bool operator==(Type, Type) = default;

  std::string text() const;

 private:
  [[noreturn]] static void refuse_width(uint32_t bits);

  uint32_t word_ = 0;  // From the low end: class 4, scalar class 4, bits 14, lanes 10.
};

inline constexpr Type kI1 = Type::integer(1), kI8 = Type::integer(8), kI16 = Type::integer(16),
                      kI32 = Type::integer(32), kI64 = Type::integer(64),
                      kI128 = Type::integer(128);
inline constexpr Type kF16{TypeClass::F16, 16}, kBF16{TypeClass::BF16, 16},
    kF32{TypeClass::F32, 32}, kF64{TypeClass::F64, 64}, kF80{TypeClass::F80, 80},
    kF128{TypeClass::F128, 128};
/// The contents of a wide vector register. Like f128, it is only loaded, stored and copied.
inline constexpr Type kV256{TypeClass::F128, 256};
inline constexpr Type kPointer = kI64;
inline constexpr Type kAggregate{TypeClass::Aggregate, 0};

/// The bits of a float's fraction field. For f80 that includes its explicit integer bit.
constexpr uint32_t fraction_bits(Type type) {
  constexpr uint8_t kBits[] = {10, 7, 23, 52, 64, 112};
  return kBits[static_cast<size_t>(type.scalar().type_class()) -
               static_cast<size_t>(TypeClass::F16)];
}

}  // namespace dropforge::mir
