// Storage for both trees. A node is a fixed header followed directly by its children's addresses,
// bumped out of large chunks: no allocation per node, and nothing to destroy.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace dropforge::viper {

/// Gives a header with a `count` access to the children that follow it.
template <typename Header>
struct Branching {  // NOLINT(bugprone-crtp-constructor-accessibility): nodes are aggregates.
  std::span<const Header* const> children(size_t first = 0) const {
    const auto* self = static_cast<const Header*>(this);
    return {reinterpret_cast<const Header* const*>(self + 1) + first, self->count - first};
  }
  const Header* child(size_t index) const { return children()[index]; }
  const Header* last() const { return children().back(); }
};

class NodePool {
 public:
  template <typename Header>
  [[gnu::always_inline]] Header* make(const Header& header,
                                      std::span<const Header* const> children) {
    const size_t size = sizeof(Header) + children.size_bytes();
    if (size > room_) [[unlikely]] {
      add_chunk(size);
    }
    auto* node = new (next_) Header(header);
    node->count = children.size();
    auto* slot = reinterpret_cast<const Header**>(node + 1);
    for (const Header* child : children) *slot++ = child;
    next_ += size;
    room_ -= size;
    return node;
  }

 private:
  [[gnu::noinline]] void add_chunk(size_t least) {
    constexpr size_t kLargestChunk = size_t{1} << 20;
    chunk_size_ = std::min(chunk_size_ * 2, kLargestChunk);
    room_ = std::max(least, chunk_size_);
    next_ = chunks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(room_)).get();
  }

  std::vector<std::unique_ptr<std::byte[]>> chunks_;
  std::byte* next_ = nullptr;
  size_t room_ = 0;
  size_t chunk_size_ = size_t{16} << 10;
};

/// A tree is made from the leaves up and walked from the root down, which defeats the processor's
/// own prefetching. Does nothing if the nodes lie in different chunks.
inline void prefetch_between(const void* first, const void* last) {
  constexpr uintptr_t kLine = 64, kLargest = uintptr_t{64} << 10;
  const uintptr_t size = std::bit_cast<uintptr_t>(last) - std::bit_cast<uintptr_t>(first);
  for (uintptr_t at = 0; size <= kLargest && at < size; at += kLine) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + at, 0, 2);
  }
}

/// Sets a variable until the end of the scope.
template <typename T>
class [[nodiscard]] Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value) : variable_(variable), saved_(variable) {
    variable = value;
  }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

}  // namespace dropforge::viper
