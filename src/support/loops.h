// The natural loops of a flow graph. A cycle with several entries is not a loop here.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "support/dominators.h"
#include "support/id.h"

namespace dropforge {

using LoopId = Id<struct LoopTag>;

template <typename Node>
class LoopForest {
 public:
  struct Loop {
    Node header;
    LoopId parent{};
    uint32_t depth = 1;
    uint32_t begin = 0;  ///< Its range of `order`.
    uint32_t size = 0;
    bool is_innermost = true;
  };

  void build(const FlowGraph<Node>& graph, const DominatorTree<Node>& dominators) {
    loops_.clear();
    outermost_.clear();
    loop_of_.assign(graph.node_count(), {});
    const std::span<const Node> nodes = graph.order();
    for (size_t at = nodes.size(); at-- > 0;) {
      for (const Node from : graph.predecessors(nodes[at])) {
        if (graph.is_reachable(from) && dominators.dominates(nodes[at], from))
          pending_.push_back(from);
      }
      if (!pending_.empty()) gather_loop(graph, nodes[at]);
    }
    arrange(nodes);
  }

  /// Inner loops have lower ids than the loops around them.
  IdRange<LoopId> ids() const { return loops_.ids(); }
  size_t size() const { return loops_.size(); }
  const Loop& operator[](LoopId id) const { return loops_[id]; }

  /// The innermost one, or none; also for a node that was added later.
  LoopId loop_of(Node node) const {
    return node.index < loop_of_.size() ? loop_of_[node.index] : LoopId();
  }
  uint32_t depth(Node node) const { return loop_of(node) ? loops_[loop_of(node)].depth : 0; }
  bool is_header(Node node) const { return loop_of(node) && loops_[loop_of(node)].header == node; }
  bool contains(LoopId loop, Node node) const {
    return loop_of(node) && position_[node.index] - loops_[loop].begin < loops_[loop].size;
  }

  /// A reverse postorder in which each loop's nodes are consecutive.
  std::span<const Node> order() const { return order_; }
  std::span<const Node> nodes(LoopId loop) const {
    return order().subspan(loops_[loop].begin, loops_[loop].size);
  }
  uint32_t position(Node node) const { return position_[node.index]; }

 private:
  LoopId find_outermost(LoopId loop) {
    while (outermost_[loop] != loop) loop = outermost_[loop] = outermost_[outermost_[loop]];
    return loop;
  }

  // Walks back from the latches in `pending_`, stepping over the loops that are known already.
  void gather_loop(const FlowGraph<Node>& graph, Node header) {
    const LoopId loop = loops_.add({.header = header, .size = 1});
    outermost_.push_back(loop);
    loop_of_[header.index] = loop;
    while (!pending_.empty()) {
      Node node = pending_.back();
      pending_.pop_back();
      if (!loop_of_[node.index]) {
        loop_of_[node.index] = loop;
        ++loops_[loop].size;
      } else if (const LoopId inner = find_outermost(loop_of_[node.index]); inner != loop) {
        loops_[inner].parent = outermost_[inner] = loop;
        loops_[loop].size += loops_[inner].size;
        loops_[loop].is_innermost = false;
        node = loops_[inner].header;
      } else {
        continue;
      }
      for (const Node from : graph.predecessors(node)) {
        if (graph.is_reachable(from)) pending_.push_back(from);
      }
    }
  }

  void arrange(std::span<const Node> nodes) {
    order_.resize(nodes.size());
    position_.resize(loop_of_.size());
    next_free_.resize(loops_.size());
    uint32_t next_outside = 0;
    const auto take = [&](LoopId within, uint32_t count) {
      uint32_t& next = within ? next_free_[within] : next_outside;
      return std::exchange(next, next + count);
    };
    for (const Node node : nodes) {
      const LoopId id = loop_of_[node.index];
      if (is_header(node)) {
        Loop& loop = loops_[id];
        loop.depth = loop.parent ? loops_[loop.parent].depth + 1 : 1;
        next_free_[id] = loop.begin = take(loop.parent, loop.size);
      }
      position_[node.index] = take(id, 1);
      order_[position_[node.index]] = node;
    }
  }

  SideTable<LoopId, Loop> loops_;
  SideTable<LoopId, LoopId> outermost_;
  SideTable<LoopId, uint32_t> next_free_;
  std::vector<LoopId> loop_of_;
  std::vector<uint32_t> position_;
  std::vector<Node> order_;
  std::vector<Node> pending_;
};

}  // namespace dropforge
