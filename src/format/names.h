// What `%x`, `@7` or `!3` stands for while text is read. A name is already a small number, its
// StringId, so names and numbers alike index arrays.
#pragma once

#include <algorithm>
#include <compare>
#include <map>
#include <vector>

#include "support/interner.h"

namespace dropforge::format {

struct Name {
  static Name of(StringId string) { return {string.index, 0}; }
  static Name numbered(uint32_t number) { return {number, 1}; }

  /// None for a number.
  StringId string() const { return is_numbered ? StringId() : StringId(index); }
  /// `""`, which a definition may write to take the next number.
  bool is_empty() const { return !is_numbered && index == StringId::kNone; }
  friend auto operator<=>(const Name&, const Name&) = default;

  uint32_t index = StringId::kNone;
  uint32_t is_numbered = 0;  ///< 0 or 1. Without padding, a Name stays in one register.
};

/// Where a name was used before its definition, for the error if none follows.
struct Mention {
  Name name;
  const char* where;
};

/// Looking a name up adds a default slot for it, which invalidates references to other slots.
template <typename Slot>
class NameTable {
 public:
  /// Numbers may have gaps. One too large for a text of this size does not size an array.
  explicit NameTable(size_t text_size) : dense_limit_(text_size / 8 + 1024) {}

  [[gnu::always_inline]] Slot& operator[](Name name) {
    Dense& dense = dense_[name.is_numbered];
    return name.index < dense.size ? dense.slots[name.index] : add(dense, name);
  }

 private:
  struct Dense {
    std::vector<Slot> slots;
    size_t size = 0;  ///< Spares the hot path a division.
  };

  [[gnu::noinline]] Slot& add(Dense& dense, Name name) {
    if (name.index >= dense_limit_) return sparse_[name];
    constexpr size_t kStep = 32;
    dense.size = std::min(dense_limit_, name.index + kStep);
    dense.slots.resize(dense.size);
    return dense.slots[name.index];
  }

  Dense dense_[2];
  size_t dense_limit_;
  std::map<Name, Slot> sparse_;
};

}  // namespace dropforge::format
