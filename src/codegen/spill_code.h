// The moves that allocators insert. Each carries its width in Inst::size.
#pragma once

#include <algorithm>
#include <bit>

#include "mir/function.h"

namespace dropforge::codegen {

/// A general register is always saved whole, so what is known about its high bits survives.
inline uint32_t spill_bytes(mir::Type type) {
  return mir::needs_vector_register(type) ? type.bytes() : 8;
}

inline mir::SlotId add_spill_slot(mir::Function& function, mir::Type type) {
  return function.slots.add({spill_bytes(type), std::min(spill_bytes(type), 16U)});
}

inline uint8_t spill_size(mir::Type type) {
  return static_cast<uint8_t>(std::countr_zero(spill_bytes(type)));
}

/// Only vector registers that are wider than f128 need their type.
inline mir::Inst make_copy(mir::Physical to, mir::Value from, mir::Type type = mir::kI64) {
  return {.opcode = mir::COPY,
          .size = static_cast<uint8_t>(type == mir::kV256 ? 5 : 0),
          .operands = {mir::Value::reg(to), from}};
}

/// `from` is a physical register or an immediate.
inline mir::Inst make_spill(mir::SlotId slot, mir::Value from, mir::Type type) {
  return {.opcode = mir::SPILL,
          .size = static_cast<uint8_t>(spill_size(type) & 15),
          .operands = {{{}, from, slot}}};
}

inline mir::Inst make_reload(mir::Value to, mir::SlotId slot, mir::Type type) {
  return {.opcode = mir::RELOAD,
          .size = static_cast<uint8_t>(spill_size(type) & 15),
          .operands = {to, slot}};
}

}  // namespace dropforge::codegen
