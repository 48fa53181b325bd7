// Storage for both trees. A node is a fixed header followed directly by its children's addresses,
// bumped out of large chunks: no allocation per node, and nothing to destroy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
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
    auto* node = new (allocate(sizeof(Header) + children.size_bytes())) Header(header);
    node->count = children.size();
    auto* slot = reinterpret_cast<const Header**>(node + 1);
    for (const Header* child : children) *slot++ = child;
    return node;
  }

  /// For a record without children, that is to lie among the nodes that use it.
  template <typename Record>
  Record& add(const Record& record) {
    static_assert(std::is_trivially_destructible_v<Record> && sizeof(Record) % sizeof(void*) == 0);
    return *new (allocate(sizeof(Record))) Record(record);
  }

  struct Mark {
    size_t chunks = 0;
    std::byte* next = nullptr;
  };
  Mark mark() const { return {chunks_.size(), next_}; }
  /// Gives up all that was made since the mark. Only room in the newest chunk is used again.
  void rewind(Mark mark) {
    next_ = mark.chunks == chunks_.size() ? mark.next : chunks_.back().get();
  }

 private:
  [[gnu::always_inline]] std::byte* allocate(size_t size) {
    if (size > static_cast<size_t>(end_ - next_)) [[unlikely]] {
      add_chunk(size);
    }
    return std::exchange(next_, next_ + size);
  }

  [[gnu::noinline]] void add_chunk(size_t least) {
    constexpr size_t kLargestChunk = size_t{1} << 20;
    chunk_size_ = std::min(chunk_size_ * 2, kLargestChunk);
    const size_t size = std::max(least, chunk_size_);
    next_ = chunks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size)).get();
    end_ = next_ + size;
  }

  std::vector<std::unique_ptr<std::byte[]>> chunks_;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
  size_t chunk_size_ = size_t{16} << 10;
};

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
