// An open-addressing set of ids. The records live in the caller's table, which compares them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace dropforge {

template <typename Key>
class HashIndex {
 public:
  /// The id for which `matches(id)` holds, or none.
  template <typename Matches>
  Key find(uint64_t hash, Matches matches) const {
    return slots_.empty() ? Key() : slots_[probe(static_cast<uint32_t>(hash), matches)].key;
  }

  /// The id for which `matches(id)` holds, or the one that `create()` adds to the caller's table.
  /// `create` must not use this index.
  template <typename Matches, typename Create>
  Key intern(uint64_t hash, Matches matches, Create create) {
    if (count_ * 3 >= slots_.size() * 2) [[unlikely]] {
      grow();
    }
    Slot& slot = slots_[probe(static_cast<uint32_t>(hash), matches)];
    if (!slot.key) {
      slot = {create(), static_cast<uint32_t>(hash)};
      ++count_;
    }
    return slot.key;
  }

  /// Costs in proportion to what was stored, however large the index once grew.
  void clear() {
    if (count_ == 0) return;
    size_t size = slots_.size();
    while (size > kSmallest && size > count_ * 8) size /= 2;
    slots_.assign(size, Slot());
    count_ = 0;
  }

  size_t bytes_used() const { return slots_.capacity() * sizeof(Slot); }

 private:
  static constexpr size_t kSmallest = 32;

  struct Slot {
    Key key;
    uint32_t hash = 0;
  };

  template <typename Matches>
  size_t probe(uint32_t hash, Matches matches) const {
    const size_t mask = slots_.size() - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (!slot.key || (slot.hash == hash && matches(slot.key))) return at;
    }
  }

  [[gnu::noinline]] void grow() {
    std::vector<Slot> old(std::max(kSmallest, slots_.size() * 2));
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.key) slots_[probe(slot.hash, [](Key) { return false; })] = slot;
    }
  }

  std::vector<Slot> slots_;
  size_t count_ = 0;
};

}  // namespace dropforge
