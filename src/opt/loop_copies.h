// The loop passes that copy blocks. Each returns whether it changed anything.
#pragma once

#include "opt/cloner.h"

namespace dropforge::opt {

/// Nothing if a block cannot be copied, or they are larger than `limit`.
std::optional<uint32_t> copying_cost(const Function& function, const ir::Cfg& cfg,
                                     std::span<const BlockId> blocks, uint32_t limit);

/// Copies a loop's test to before it, so that the test comes last and the body runs on every entry.
bool rotate_loops(Function& function, Cloner& cloner);

/// Replaces small innermost loops that run a known few times by that many copies of their body.
bool unroll_loops(Function& function, Cloner& cloner);

}  // namespace dropforge::opt
