// What a function's landing pads handle, in the terms of the Itanium C++ ABI.
#pragma once

#include <vector>

#include "mir/value.h"

namespace dropforge::mir {

struct Handlers {
  SymbolId personality{};  ///< None if the function has no landing pads.
  /// Type n is at index n - 1. None catches everything.
  std::vector<SymbolId> types;
  /// Lists of types, each ending in 0. The filter -n starts at index n - 1.
  std::vector<uint32_t> filters;
  /// For each landing pad, in order: types to catch, filters, and 0 for a clean-up.
  std::vector<std::vector<int32_t>> actions;
  /// For the block that an INVOKE unwinds to, its index in `actions`.
  SideTable<BlockId, uint32_t> actions_of_block;
};

}  // namespace dropforge::mir
