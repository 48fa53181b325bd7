// A vector whose first few items lie in the object itself. The checker builds a short list for
// nearly every construct, and those should not each cost an allocation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>

namespace dropforge::viper {

template <typename T, size_t Room>
class ShortList {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  ShortList() {}  // NOLINT(modernize-use-equals-default): `{}` must not clear the room.
  explicit ShortList(size_t size) { resize(size); }
  ShortList(std::initializer_list<T> items) { insert(end(), items); }
  ShortList(const ShortList& other) { *this = other; }
  ShortList& operator=(const ShortList& other) {
    if (this == &other) return *this;
    size_ = 0;
    insert(end(), other.begin(), other.end());
    return *this;
  }
  ~ShortList() = default;

  T* data() { return items_; }
  const T* data() const { return items_; }
  T* begin() { return items_; }
  const T* begin() const { return items_; }
  T* end() { return items_ + size_; }
  const T* end() const { return items_ + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }

  void push_back(T item) {
    reserve(size_ + 1);
    items_[size_++] = item;
  }
  void pop_back() { --size_; }
  void resize(size_t size) {
    while (size_ < size) push_back(T());
    size_ = size;
  }
  /// The new items must not lie in this list.
  void insert(const T* position, const T* first, const T* last) {
    const size_t index = position - items_;
    const size_t count = last - first;
    reserve(size_ + count);
    if (index < size_) std::copy_backward(begin() + index, end(), end() + count);
    for (T* slot = items_ + index; first != last;) *slot++ = *first++;
    size_ += count;
  }
  void insert(const T* position, std::initializer_list<T> items) {
    insert(position, items.begin(), items.end());
  }
  void prepend(T item) { insert(begin(), &item, &item + 1); }

 private:
  void reserve(size_t size) {
    if (size > capacity_) [[unlikely]] {
      grow(size);
    }
  }
  [[gnu::noinline]] void grow(size_t size) {
    capacity_ = size * 2;
    auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity_ * sizeof(T));
    items_ = std::uninitialized_copy(begin(), end(), reinterpret_cast<T*>(larger.get())) - size_;
    heap_ = std::move(larger);
  }

  alignas(T) std::byte room_[Room * sizeof(T)];
  T* items_ = reinterpret_cast<T*>(room_);
  size_t size_ = 0;
  size_t capacity_ = Room;
  std::unique_ptr<std::byte[]> heap_;
};

}  // namespace dropforge::viper
