// A control-flow graph over dense node numbers, shared by the IR and machine IR. Its storage is
// reused when it is rebuilt, so a warm instance does not allocate.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dropforge {

template <typename Node>
class FlowGraph {
 public:
  /// `for_each_successor(node, add)` calls `add(Node)` once per edge, so an edge may repeat.
  template <typename ForEachSuccessor>
  void build(size_t node_count, Node entry, ForEachSuccessor for_each_successor) {
    successor_starts_.resize(node_count + 1);
    successors_.clear();
    for (size_t node = 0; node < node_count; ++node) {
      successor_starts_[node] = static_cast<uint32_t>(successors_.size());
      for_each_successor(Node(node), [this](Node target) { successors_.push_back(target); });
    }
    successor_starts_[node_count] = static_cast<uint32_t>(successors_.size());
    find_order(entry);
  }

  /// Needed before `predecessors` is read.
  void find_predecessors() {
    predecessor_starts_.assign(node_count() + 2, 0);
    for (const Node target : successors_) ++predecessor_starts_[target.index + 2];
    for (size_t at = 2; at < predecessor_starts_.size(); ++at) {
      predecessor_starts_[at] += predecessor_starts_[at - 1];
    }
    predecessors_.resize(successors_.size());
    for (size_t node = 0; node < node_count(); ++node) {
      for (const Node target : successors(Node(node))) {
        predecessors_[predecessor_starts_[target.index + 1]++] = Node(node);
      }
    }
  }

  /// Before `find_predecessors`, once such nodes have lost their edges.
  void drop_edges_of_unreachable() {
    uint32_t kept = 0;
    for (size_t node = 0; node < node_count(); ++node) {
      const std::span<const Node> targets = successors(Node(node));
      successor_starts_[node] = kept;
      if (!is_reachable(Node(node))) continue;
      for (const Node target : targets) successors_[kept++] = target;
    }
    successor_starts_.back() = kept;
    successors_.resize(kept);
  }

  size_t node_count() const { return successor_starts_.size() - 1; }
  std::span<const Node> successors(Node node) const {
    return slice(successors_, successor_starts_, node);
  }
  /// One per edge, in ascending order, unreachable ones included.
  std::span<const Node> predecessors(Node node) const {
    return slice(predecessors_, predecessor_starts_, node);
  }

  /// The reachable nodes in reverse postorder: each comes after its dominators, and a node's first
  /// successor tends to follow it.
  std::span<const Node> order() const { return std::span(order_).subspan(order_start_); }
  bool is_reachable(Node node) const { return visits_[node.index].preorder != kUnvisited; }
  /// A reachable node's index in `order`.
  uint32_t position(Node node) const { return visits_[node.index].cursor - order_start_; }

  /// The depth-first search behind `order`: when it reached a node, and from where.
  uint32_t preorder(Node node) const { return visits_[node.index].preorder; }
  Node search_parent(Node node) const { return visits_[node.index].parent; }

 private:
  static constexpr uint32_t kUnvisited = UINT32_MAX;

  struct Visit {
    uint32_t preorder = kUnvisited;
    uint32_t cursor = 0;  ///< Past the next successor to try; once finished, the index in `order_`.
    Node parent{};
  };

  static std::span<const Node> slice(const std::vector<Node>& nodes,
                                     const std::vector<uint32_t>& starts, Node node) {
    return {nodes.data() + starts[node.index], nodes.data() + starts[node.index + 1]};
  }

  void find_order(Node entry) {
    visits_.assign(node_count(), {});
    order_.resize(node_count());
    order_start_ = static_cast<uint32_t>(node_count());
    uint32_t reached = 0;
    visits_[entry.index] = {reached++, successor_starts_[entry.index + 1], {}};
    for (Node node = entry; node;) {
      Visit& visit = visits_[node.index];
      if (visit.cursor == successor_starts_[node.index]) {
        visit.cursor = --order_start_;
        order_[order_start_] = node;
        node = visit.parent;
      } else if (const Node next = successors_[--visit.cursor]; !is_reachable(next)) {
        visits_[next.index] = {reached++, successor_starts_[next.index + 1], node};
        node = next;
      }
    }
  }

  std::vector<uint32_t> successor_starts_;
  std::vector<uint32_t> predecessor_starts_;
  std::vector<Node> successors_;
  std::vector<Node> predecessors_;
  std::vector<Visit> visits_;
  std::vector<Node> order_;
  uint32_t order_start_ = 0;
};

}  // namespace dropforge
