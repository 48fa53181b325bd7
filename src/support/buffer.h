// A vector of plain records for the back end's hot streams. It can grow at either end, because
// passes that walk backwards write their output back to front, and it never clears its storage.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

namespace dropforge {

template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  T* begin() { return begin_; }
  T* end() { return end_; }
  const T* begin() const { return begin_; }
  const T* end() const { return end_; }
  uint32_t size() const { return static_cast<uint32_t>(end_ - begin_); }
  bool empty() const { return begin_ == end_; }
  T& operator[](size_t index) { return begin_[index]; }
  const T& operator[](size_t index) const { return begin_[index]; }
  T& back() { return end_[-1]; }

  void clear() { begin_ = end_ = base(); }
  void clear_for_prepending() { begin_ = end_ = limit_; }
  void truncate(size_t size) { end_ = begin_ + size; }

  T& push_back(const T& item) {
    if (end_ == limit_) [[unlikely]] {
      const T saved = item;
      grow(1, Side::Back);
      return *end_++ = saved;
    }
    return *end_++ = item;
  }

  /// `item` is not in this buffer.
  T& push_front(const T& item) {
    if (begin_ == base()) [[unlikely]] {
      grow(1, Side::Front);
    }
    return *--begin_ = item;
  }

  /// Room for `count` records at the end; `commit` says how far it was filled.
  T* room(size_t count) {
    if (static_cast<size_t>(limit_ - end_) < count) [[unlikely]] {
      grow(count, Side::Back);
    }
    return end_;
  }
  void commit(T* new_end) { end_ = new_end; }

  void swap(Buffer& other) noexcept {
    storage_.swap(other.storage_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

 private:
  enum class Side : bool { Front, Back };

  T* base() const { return reinterpret_cast<T*>(storage_.get()); }

  [[gnu::noinline]] void grow(size_t count, Side side) {
    const size_t used = size();
    const size_t capacity = std::max<size_t>(64, (used + count) * 2);
    auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity * sizeof(T));
    T* const start =
        reinterpret_cast<T*>(larger.get()) + (side == Side::Back ? 0 : capacity - used);
    if (used != 0) std::memcpy(start, begin_, used * sizeof(T));
    storage_ = std::move(larger);
    begin_ = start;
    end_ = start + used;
    limit_ = base() + capacity;
  }

  std::unique_ptr<std::byte[]> storage_;
  T* begin_ = nullptr;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

}  // namespace dropforge
