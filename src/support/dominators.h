// The dominator tree, by the Semi-NCA algorithm of Georgiadis and Tarjan.
#pragma once

#include <algorithm>
#include <vector>

#include "support/flow_graph.h"

namespace dropforge {

/// Queries are about reachable nodes only.
template <typename Node>
class DominatorTree {
 public:
  /// The graph has its predecessors.
  void build(const FlowGraph<Node>& graph) {
    find_semidominators(graph);
    nodes_.assign(graph.node_count(), {});
    for (uint32_t number = 1; number < search_.size(); ++number) {
      Search& current = search_[number];
      while (current.dominator > current.semi) {
        current.dominator = search_[current.dominator].dominator;
      }
      nodes_[current.node.index].parent = search_[current.dominator].node;
    }
    number_subtrees(graph.order());
  }

  /// None for the entry.
  Node parent(Node node) const { return nodes_[node.index].parent; }
  uint32_t depth(Node node) const { return nodes_[node.index].depth; }

  /// A numbering in which each node comes just before all that it dominates.
  uint32_t preorder(Node node) const { return nodes_[node.index].first; }

  /// A node dominates itself.
  bool dominates(Node upper, Node lower) const {
    const Entry& entry = nodes_[upper.index];
    return nodes_[lower.index].first - entry.first < entry.size;
  }

  Node common_dominator(Node left, Node right) const {
    while (!dominates(left, right)) left = parent(left);
    return left;
  }

 private:
  // Indexed, like all its numbers, by preorder.
  struct Search {
    Node node;
    uint32_t ancestor;
    uint32_t dominator;
    uint32_t semi;
    uint32_t lowest_semi;  ///< On the compressed path up to `ancestor`.
  };

  struct Entry {
    Node parent{};
    uint32_t depth = 0;
    uint32_t first = 0;  ///< The subtree takes `size` consecutive numbers from here.
    uint32_t size = 1;
    uint32_t next_free = 1;
  };

  void find_semidominators(const FlowGraph<Node>& graph) {
    search_.resize(graph.order().size());
    for (const Node node : graph.order()) {
      const uint32_t number = graph.preorder(node);
      const uint32_t parent = number == 0 ? 0 : graph.preorder(graph.search_parent(node));
      search_[number] = {node, parent, parent, parent, number};
    }
    for (auto number = static_cast<uint32_t>(search_.size()); --number > 0;) {
      Search& current = search_[number];
      for (const Node predecessor : graph.predecessors(current.node)) {
        if (!graph.is_reachable(predecessor)) continue;
        const uint32_t from = graph.preorder(predecessor);
        current.semi = std::min(current.semi, from <= number ? from : compress(from, number));
      }
      current.lowest_semi = current.semi;
    }
  }

  // The lowest semidominator among `start` and its ancestors that are numbered above `limit`.
  uint32_t compress(uint32_t start, uint32_t limit) {
    uint32_t top = start;
    for (; search_[top].ancestor > limit; top = search_[top].ancestor) path_.push_back(top);
    for (; !path_.empty(); path_.pop_back()) {
      Search& below = search_[path_.back()];
      below.lowest_semi = std::min(below.lowest_semi, search_[top].lowest_semi);
      below.ancestor = search_[top].ancestor;
      top = path_.back();
    }
    return search_[start].lowest_semi;
  }

  void number_subtrees(std::span<const Node> order) {
    for (size_t at = order.size(); --at > 0;) {
      const Entry& entry = nodes_[order[at].index];
      nodes_[entry.parent.index].size += entry.size;
    }
    for (const Node node : order.subspan(1)) {
      Entry& entry = nodes_[node.index];
      Entry& above = nodes_[entry.parent.index];
      entry.depth = above.depth + 1;
      entry.first = above.next_free;
      entry.next_free = entry.first + 1;
      above.next_free += entry.size;
    }
  }

  std::vector<Search> search_;
  std::vector<uint32_t> path_;
  std::vector<Entry> nodes_;
};

}  // namespace dropforge
