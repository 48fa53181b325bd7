#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace dropforge {

class DisjointSets {
 public:
  void reset(size_t count) {
    parents_.resize(count);
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  uint32_t find(uint32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  /// `kept`'s representative stands for both afterwards.
  void join(uint32_t kept, uint32_t absorbed) { parents_[find(absorbed)] = find(kept); }

 private:
  std::vector<uint32_t> parents_;
};

}  // namespace dropforge
