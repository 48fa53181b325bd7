// What one STACKMAP or PATCHPOINT tells a run-time system, once the frame is laid out.
#pragma once

#include <vector>

#include "mir/function.h"

namespace dropforge::codegen {

struct StackMapRecord {
  struct Location {
    enum class Kind : uint8_t { Direct = 2, Indirect, Constant, ConstantIndex };  // As stored.

    Kind kind = Kind::Constant;
    uint16_t size = 8;
    uint16_t dwarf_register = 0;
    int64_t number = 0;  ///< The constant, or the offset from the register.
  };

  /// `locate(SlotId)` gives a slot's DWARF register and its offset from that.
  StackMapRecord(const mir::Function& function, const mir::Inst& inst, mir::BlockId start,
                 auto locate)
      : label(start) {
    for (const mir::ListEntry& entry : function.list(inst)) {
      if (entry.fixed != mir::kNoRegister) continue;
      if (const auto number = function.integer_value(entry.value)) {
        locations.push_back({.number = *number});
        continue;
      }
      const mir::Constant address = entry.value.is_slot() ? mir::Constant{.base = entry.value}
                                                          : function.constant(entry.value);
      const auto [base, distance] = locate(address.base.slot());
      const uint32_t size = entry.is_stored ? function.slots[address.base.slot()].size : 8;
      locations.push_back({entry.is_stored ? Location::Kind::Indirect : Location::Kind::Direct,
                           static_cast<uint16_t>(size), base,
                           distance + static_cast<int64_t>(address.low)});
    }
    id = locations[0].number;
    patch_bytes = static_cast<uint32_t>(locations[1].number);
    locations.erase(locations.begin(), locations.begin() + 2);
  }

  mir::BlockId label;   ///< The assembler's, for the first byte that may be patched.
  uint32_t offset = 0;  ///< Of that label.
  uint64_t id = 0;
  uint32_t patch_bytes = 0;
  std::vector<Location> locations;
};

}  // namespace dropforge::codegen
