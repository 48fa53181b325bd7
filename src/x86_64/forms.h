// Shorthands for the common shapes of instruction.
#pragma once

#include <algorithm>
#include <optional>

#include "x86_64/table.h"

namespace dropforge::x86_64 {

inline constexpr unsigned kDword = 2, kQword = 3, kXmm = 4, kYmm = 5;

struct Address {
  mir::Value base{};
  int32_t offset = 0;
  mir::Value index{};
  uint8_t scale = 0;  ///< log2; or a Reach, if the base is a symbol.
};

/// What goes in the r/m field: a register, or else memory.
struct Source {
  // NOLINTBEGIN(google-explicit-constructor): either will do as a source.
  Source(mir::Value value = {}) : reg(value) {}
  Source(const Address& address) : memory(address) {}
  // NOLINTEND(google-explicit-constructor)

  mir::Value reg;
  Address memory;
};

constexpr mir::Value reg(mir::Physical number) { return mir::Value::reg(number); }

/// Operands in the order of the signature; those that a row lacks are none.
inline mir::Inst make(mir::Opcode opcode, unsigned size, mir::Value result, mir::Value first = {},
                      const Source& second = {}, int32_t immediate = 0) {
  return {.opcode = opcode,
          .size = static_cast<uint8_t>(size & 15),
          .scale = static_cast<uint8_t>(second.memory.scale & 15),
          .operands = {result, first, second.reg, second.memory.base, second.memory.index},
          .offset = second.memory.offset,
          .immediate = immediate};
}

inline mir::Inst with_condition(mir::Inst inst, Condition condition) {
  inst.detail = static_cast<uint8_t>(condition);
  return inst;
}

/// Of a vector register; `size` is log2 of 4 to 32 bytes.
constexpr mir::Opcode vector_load(unsigned size) { return variant(LOAD_SS, size - kDword); }
constexpr mir::Opcode vector_store(unsigned size) { return variant(STORE_SS, size - kDword); }

/// The immediate of cmpss and cmpps, if they have the predicate with the operands in this order.
inline std::optional<int32_t> mask_test(Predicate predicate) {
  using enum Predicate;
  constexpr std::array kTests{Oeq, Olt, Ole, Uno, Une, FUge, FUgt, Ord};
  const auto* found = std::ranges::find(kTests, predicate);
  if (found == kTests.end()) return std::nullopt;
  return static_cast<int32_t>(found - kTests.begin());
}

/// The immediate of roundss and roundps. Bit 3 keeps them from raising "inexact".
constexpr std::optional<int32_t> rounding_immediate(mir::Opcode opcode) {
  switch (opcode) {
    case mir::G_FRINT: return 4;
    case mir::G_INTRINSIC_ROUNDEVEN: return 8;
    case mir::G_FFLOOR: return 9;
    case mir::G_FCEIL: return 10;
    case mir::G_INTRINSIC_TRUNC: return 11;
    case mir::G_FNEARBYINT: return 12;
    default: return std::nullopt;
  }
}

/// How to test the flags after comparing two floats, which are exchanged first if so marked.
struct FloatTest {
  Condition condition;
  bool swaps = false;
};

/// Not for the predicates that are always or never true.
constexpr FloatTest float_test(Predicate predicate) {
  using enum Condition;
  constexpr FloatTest kTests[] = {{OrderedEqual}, {A},  {Ae}, {A, true}, {Ae, true},
                                  {Ne},           {Np}, {P},  {E},       {B, true},
                                  {Be, true},     {B},  {Be}, {NeOrP}};
  return kTests[static_cast<size_t>(predicate) - 1];
}

}  // namespace dropforge::x86_64
