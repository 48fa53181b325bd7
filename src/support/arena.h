// Append-only storage whose contents never move or change, so views into it stay valid.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dropforge {

/// A copy shares the chunks written so far and appends to chunks of its own. Tables of views can
/// therefore be copied member by member.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena& other) : chunks_(other.chunks_), reserved_(other.reserved_) {}
  Arena(Arena&& other) noexcept { swap(other); }
  Arena& operator=(Arena other) noexcept {
    swap(other);
    return *this;
  }
  ~Arena() = default;

  template <typename T>
  std::span<const T> store(std::span<const T> items) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (items.empty()) return {};
    void* memory = allocate(items.size_bytes(), alignof(T));
    std::memcpy(memory, items.data(), items.size_bytes());
    return {static_cast<const T*>(memory), items.size()};
  }

  size_t bytes_used() const { return reserved_; }

 private:
  void* allocate(size_t size, size_t alignment) {
    if (std::align(alignment, size, next_, room_) == nullptr) return allocate_in_new_chunk(size);
    void* memory = next_;
    next_ = static_cast<std::byte*>(next_) + size;
    room_ -= size;
    return memory;
  }

  void* allocate_in_new_chunk(size_t size);
  void swap(Arena& other) noexcept;

  std::vector<std::shared_ptr<std::byte[]>> chunks_;
  void* next_ = nullptr;
  size_t room_ = 0;
  size_t reserved_ = 0;
};

}  // namespace dropforge
