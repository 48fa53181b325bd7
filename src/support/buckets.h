// Items grouped by a small integer key, in one array, by a stable counting sort.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dropforge {

template <typename T>
class Buckets {
 public:
  /// `for_each_item(add)` calls `add(key, item)`; it runs twice, and must do the same both times.
  template <typename ForEachItem>
  void build(size_t key_count, ForEachItem for_each_item) {
    starts_.assign(key_count + 2, 0);
    for_each_item([&](size_t key, const T&) { ++starts_[key + 2]; });
    for (size_t key = 2; key < starts_.size(); ++key) starts_[key] += starts_[key - 1];
    items_.resize(starts_.back());
    for_each_item([&](size_t key, const T& item) { items_[starts_[key + 1]++] = item; });
  }

  std::span<T> operator[](size_t key) {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }
  std::span<const T> operator[](size_t key) const {
    return {items_.data() + starts_[key], items_.data() + starts_[key + 1]};
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<T> items_;
};

}  // namespace dropforge
