#include "ir/attributes.h"

#include <algorithm>
#include <vector>

namespace dropforge::ir {

AttributeSetId AttributeTable::make_set(std::span<const Attribute> attributes) {
  if (const AttributeSetId known = sets_.find(attributes)) return known;

  std::vector<Attribute> unique;
  std::bitset<128> kinds;
  for (const Attribute& attribute : attributes) {
    const auto earlier = std::ranges::find_if(unique, [&](const Attribute& other) {
      return other.kind == attribute.kind && other.key == attribute.key;
    });
    if (earlier == unique.end()) {
      unique.push_back(attribute);
    } else {
      *earlier = attribute;
    }
    kinds.set(static_cast<size_t>(attribute.kind));
  }
  const AttributeSetId set = sets_.intern(unique);
  if (set) kinds_.set(set, kinds);
  return set;
}

AttributeListId AttributeTable::make_list(std::span<const AttributeSetId> slots) {
  while (!slots.empty() && !slots.back()) slots = slots.first(slots.size() - 1);
  return lists_.intern(slots);
}

AttributeListId AttributeTable::with_set(AttributeListId list, size_t slot, AttributeSetId set) {
  std::vector<AttributeSetId> slots(lists_[list].begin(), lists_[list].end());
  slots.resize(std::max(slots.size(), slot + 1));
  slots[slot] = set;
  return make_list(slots);
}

AttributeListId AttributeTable::with_attribute(AttributeListId list, size_t slot,
                                               const Attribute& attribute) {
  const std::span<const Attribute> present = sets_[at(list, slot)];
  std::vector<Attribute> attributes(present.begin(), present.end());
  attributes.push_back(attribute);
  return with_set(list, slot, make_set(attributes));
}

const Attribute* AttributeTable::find(AttributeSetId set, AttributeKind kind) const {
  return has(set, kind) ? &*std::ranges::find(sets_[set], kind, &Attribute::kind) : nullptr;
}

const Attribute* AttributeTable::find(AttributeSetId set, StringId key) const {
  if (!key) return nullptr;
  const std::span<const Attribute> attributes = sets_[set];
  const auto found = std::ranges::find(attributes, key, &Attribute::key);
  return found == attributes.end() ? nullptr : &*found;
}

}  // namespace dropforge::ir
