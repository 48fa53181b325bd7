// Typed 32-bit indices, and the dense tables that they index.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace dropforge {

/// An index into one kind of table. The default value is "none", and is false.
template <typename Tag>
struct Id {
  static constexpr uint32_t kNone = UINT32_MAX;

  constexpr Id() = default;
  constexpr explicit Id(size_t position) : index(static_cast<uint32_t>(position)) {}
  constexpr explicit operator bool() const { return index != kNone; }
  friend constexpr auto operator<=>(Id, Id) = default;

  uint32_t index = kNone;
};

/// The ids 0 to count - 1, for range-for.
template <typename Key>
class IdRange {
 public:
  struct Iterator {
    Key operator*() const { return Key(index); }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
    size_t index;
  };

  explicit IdRange(size_t count) : count_(count) {}
  Iterator begin() const { return {0}; }
  Iterator end() const { return {count_}; }

 private:
  size_t count_;
};

/// A vector indexed by a typed id.
template <typename Key, typename T>
class SideTable : public std::vector<T> {
  using Base = std::vector<T>;

 public:
  using Base::Base;

  typename Base::reference operator[](Key key) { return Base::operator[](key.index); }
  typename Base::const_reference operator[](Key key) const { return Base::operator[](key.index); }
  bool contains(Key key) const { return key.index < this->size(); }
  IdRange<Key> ids() const { return IdRange<Key>(this->size()); }

  Key add(T value) {
    this->push_back(std::move(value));
    return Key(this->size() - 1);
  }

  /// With `set`, for tables that stay empty until something is stored.
  T get(Key key) const { return contains(key) ? (*this)[key] : T(); }

  void set(Key key, T value) {
    if (!contains(key)) this->resize(size_t{key.index} + 1);
    (*this)[key] = std::move(value);
  }

  size_t bytes_used() const { return this->capacity() * sizeof(T); }
};

}  // namespace dropforge
