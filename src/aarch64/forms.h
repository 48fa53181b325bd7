// Shorthands for the common shapes of instruction.
#pragma once

#include "aarch64/table.h"

namespace dropforge::aarch64 {

/// Values of Inst::size.
inline constexpr unsigned kWord = 2, kDouble = 3, kQuad = 4;

/// The forms of an arithmetic instruction's last operand, in the order of their rows. Logic has
/// those up to Immediate.
enum class Form : uint8_t { Lsl, Lsr, Asr, Immediate, Uxtb, Uxth, Uxtw, Sxtb, Sxth, Sxtw };

/// How a load or store reads its index, in the order of the rows.
enum class IndexForm : uint8_t { Whole, Uxtw, Sxtw };

/// It has an offset or an index, never both.
struct Address {
  mir::Value base{};
  int32_t offset = 0;
  mir::Value index{};
  uint8_t scale = 0;  ///< Zero, or the size of the access.
  IndexForm form = IndexForm::Whole;
};

constexpr mir::Value reg(mir::Physical number) { return mir::Value::reg(number); }

constexpr bool is_vector_register(mir::Value value) {
  return value.is_physical() && value.physical() >= kV0;
}

/// Operands in the order of the signature; those that a row lacks are none.
inline mir::Inst make(mir::Opcode opcode, unsigned size, mir::Value result, mir::Value first = {},
                      mir::Value second = {}, int32_t immediate = 0) {
  return {.opcode = opcode,
          .size = static_cast<uint8_t>(size & 15),
          .operands = {result, first, second},
          .immediate = immediate};
}

/// A load has a result, and a store a value to store.
inline mir::Inst make_access(mir::Opcode opcode, unsigned size, mir::Value result,
                             mir::Value stored, const Address& address) {
  return {.opcode = variant(opcode, address.form),
          .size = static_cast<uint8_t>(size & 15),
          .scale = static_cast<uint8_t>(address.scale & 15),
          .operands = {result, stored, {}, address.base, address.index},
          .offset = address.offset};
}

inline mir::Inst with_third(mir::Inst inst, mir::Value third) {
  inst.operands[3] = third;
  return inst;
}

inline mir::Inst with_condition(mir::Inst inst, Condition condition) {
  inst.detail = static_cast<uint8_t>(condition);
  return inst;
}

constexpr bool acquires(Ordering ordering) {
  return ordering >= Ordering::Acquire && ordering != Ordering::Release;
}
constexpr bool releases(Ordering ordering) { return ordering >= Ordering::Release; }

}  // namespace dropforge::aarch64
