// Attributes of functions, results and parameters, interned as sets and as lists of sets.
#pragma once

#include <bitset>
#include <span>
#include <string_view>

#include "ir/value.h"
#include "support/interner.h"

namespace dropforge::ir {

enum class AttributeKind : uint32_t {
#define ATTRIBUTE(name, ...) name,
#include "ir/attributes.def"
#undef ATTRIBUTE
  String,  ///< `"key"="text"`
};

enum class AttributeArgument : uint8_t {
  None,
  Number,  ///< In `number`: `align 8`, `dereferenceable(4)`.
  Type,    ///< In `type`: `byval(%s)`.
  Text,    ///< In `text`, as LLVM prints it between the parentheses: `memory(argmem: read)`.
};

// Where an attribute may stand.
inline constexpr uint8_t kOnFunction = 1, kOnResult = 2, kOnParameter = 4;

struct AttributeInfo {
  std::string_view name;
  AttributeArgument argument;
  uint8_t positions;
};

inline constexpr AttributeInfo kAttributeInfo[] = {
#define ATTRIBUTE(name, text, argument, positions) {text, AttributeArgument::argument, positions},
#include "ir/attributes.def"
#undef ATTRIBUTE
};

struct Attribute {
  AttributeKind kind = AttributeKind::String;
  TypeId type{};
  StringId key{};
  StringId text{};
  uint64_t number = 0;
};

using AttributeSetId = Id<struct AttributeSetTag>;    ///< None is the empty set.
using AttributeListId = Id<struct AttributeListTag>;  ///< None has only empty sets.

/// Positions in an attribute list.
inline constexpr size_t kFunctionSlot = 0, kResultSlot = 1, kFirstParameterSlot = 2;

class AttributeTable {
 public:
  /// Keeps the order. Of two attributes with one kind or key, the later replaces the earlier.
  AttributeSetId make_set(std::span<const Attribute> attributes);
  AttributeListId make_list(std::span<const AttributeSetId> slots);
  AttributeListId with_set(AttributeListId list, size_t slot, AttributeSetId set);
  AttributeListId with_attribute(AttributeListId list, size_t slot, const Attribute& attribute);

  std::span<const Attribute> operator[](AttributeSetId set) const { return sets_[set]; }
  /// Without the empty sets at its end.
  std::span<const AttributeSetId> operator[](AttributeListId list) const { return lists_[list]; }
  size_t set_count() const { return sets_.size(); }
  size_t list_count() const { return lists_.size(); }

  AttributeSetId at(AttributeListId list, size_t slot) const {
    const std::span<const AttributeSetId> slots = lists_[list];
    return slot < slots.size() ? slots[slot] : AttributeSetId();
  }

  bool has(AttributeSetId set, AttributeKind kind) const {
    return set && kinds_[set][static_cast<size_t>(kind)];
  }
  /// Null if absent.
  const Attribute* find(AttributeSetId set, AttributeKind kind) const;
  const Attribute* find(AttributeSetId set, StringId key) const;

  size_t bytes_used() const {
    return sets_.bytes_used() + lists_.bytes_used() + kinds_.bytes_used();
  }

 private:
  ListInterner<AttributeSetId, Attribute> sets_;
  ListInterner<AttributeListId, AttributeSetId> lists_;
  SideTable<AttributeSetId, std::bitset<128>> kinds_;
};
static_assert(static_cast<size_t>(AttributeKind::String) < 128);

}  // namespace dropforge::ir
