// The items of STACKMAP and PATCHPOINT: the entries of their lists that have no register.
//
// The first is the record's number, and the second how many bytes may be patched. Each other is a
// constant, the address of a slot, or a slot's contents. So no allocator has to know of them.
#pragma once

#include "mir/builder.h"

namespace dropforge::mir {

inline constexpr int64_t kLargestPatch = 65535;

constexpr bool has_stack_map(Opcode opcode) { return opcode == STACKMAP || opcode == PATCHPOINT; }

inline bool is_frame_address(const Function& function, Value value) {
  return value.is_slot() || (value.is_constant() && function.constant(value).base.is_slot());
}

/// Stores the value in a slot of its own, unless the map can state it.
inline ListEntry make_map_item(Builder& builder, Value value) {
  if (builder.integer_value(value) || is_frame_address(builder.function(), value)) return {value};
  const uint32_t size = builder.type_of(value).bytes();
  const SlotId slot = builder.function().add_slot(size, size > 8 ? 16 : 8);
  builder.store(value, slot);
  return {.value = slot, .is_stored = true};
}

}  // namespace dropforge::mir
