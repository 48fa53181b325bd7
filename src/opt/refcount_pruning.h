// Removes calls of Numba's `NRT_incref` and `NRT_decref` that cancel each other.
#pragma once

#include <cstddef>

#include "ir/module.h"

namespace dropforge::opt {

struct RefcountOptions {
  // The patterns, with the values of llvmlite's RefPruneSubpasses.
  static constexpr unsigned kPerBlock = 1;     ///< Both in one block; also calls on null.
  static constexpr unsigned kDiamond = 2;      ///< In two blocks that always run together.
  static constexpr unsigned kFanOut = 4;       ///< One increment, and a decrement on each path.
  static constexpr unsigned kFanOutRaise = 8;  ///< The same, but paths that raise may lack theirs.
  static constexpr unsigned kAll = 15;

  unsigned patterns = kAll;
  /// The most blocks that the search from one increment may visit.
  size_t subgraph_limit = 1000;
};

/// How many calls each pattern removed.
struct RefcountStatistics {
  size_t per_block = 0;
  size_t diamond = 0;
  size_t fan_out = 0;
  size_t fan_out_raise = 0;

  size_t total() const { return per_block + diamond + fan_out + fan_out_raise; }
  void operator+=(const RefcountStatistics& other) {
    per_block += other.per_block;
    diamond += other.diamond;
    fan_out += other.fan_out;
    fan_out_raise += other.fan_out_raise;
  }
};

/// Prunes one function, or without one all of them. The module must be valid, and stays so.
RefcountStatistics prune_refcounts(ir::Module& module, const RefcountOptions& options = {},
                                   ir::GlobalId function = {});

}  // namespace dropforge::opt
