#pragma once

#include "ir/body.h"
#include "support/flow_graph.h"

namespace dropforge::ir {

using Cfg = FlowGraph<BlockId>;

/// Every attached block ends in a terminator whose targets are attached blocks of this body.
inline void build_cfg(const Body& body, Cfg& cfg) {
  cfg.build(body.block_limit(), body.entry(), [&](BlockId block, auto add) {
    if (body.is_attached(block)) body.for_each_successor(block, add);
  });
}

}  // namespace dropforge::ir
