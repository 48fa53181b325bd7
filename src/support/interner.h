// Equal strings or lists get equal ids, so that comparing them is comparing integers.
#pragma once

#include <span>
#include <string_view>

#include "support/arena.h"
#include "support/hash.h"
#include "support/hash_index.h"
#include "support/id.h"

namespace dropforge {

/// Interns lists of padding-free records. The empty list is the id "none". Views never dangle.
template <typename Key, typename T>
class ListInterner {
 public:
  Key intern(std::span<const T> items) {
    if (items.empty()) return {};
    return index_.intern(hash_bytes(bytes_of(items)), equal_to(items),
                         [&] { return lists_.add(arena_.store(items)); });
  }

  /// None if the list was never interned.
  Key find(std::span<const T> items) const {
    return index_.find(hash_bytes(bytes_of(items)), equal_to(items));
  }

  std::span<const T> operator[](Key key) const { return key ? lists_[key] : std::span<const T>(); }
  size_t size() const { return lists_.size(); }
  void trim() { lists_.shrink_to_fit(); }

  size_t bytes_used() const {
    return arena_.bytes_used() + lists_.bytes_used() + index_.bytes_used();
  }

 private:
  auto equal_to(std::span<const T> items) const {
    return [this, items](Key key) { return equal_bytes(bytes_of(lists_[key]), bytes_of(items)); };
  }

  Arena arena_;
  SideTable<Key, std::span<const T>> lists_;
  HashIndex<Key> index_;
};

using StringId = Id<struct StringTag>;

/// The empty string is the id "none".
class StringTable {
 public:
  StringId intern(std::string_view text) { return strings_.intern(text); }
  StringId find(std::string_view text) const { return strings_.find(text); }
  std::string_view operator[](StringId id) const { return bytes_of(strings_[id]); }
  size_t size() const { return strings_.size(); }
  void trim() { strings_.trim(); }
  size_t bytes_used() const { return strings_.bytes_used(); }

 private:
  ListInterner<StringId, char> strings_;
};

}  // namespace dropforge
