#include "ir/names.h"

#include "support/text.h"

namespace dropforge::ir {
namespace {

template <typename IsTaken>
StringId unique_name(StringTable& strings, std::string_view wanted, size_t& suffix,
                     IsTaken is_taken) {
  StringId name = strings.intern(wanted);
  while (name && is_taken(name)) name = strings.intern(concat(wanted, ".", suffix++));
  return name;
}

}  // namespace

StringId unique_global_name(Module& module, std::string_view wanted) {
  size_t suffix = module.global_limit();
  return unique_name(module.strings, wanted, suffix,
                     [&](StringId name) { return module.find_global(name); });
}

StringId unique_struct_name(Module& module, std::string_view wanted) {
  size_t suffix = module.types.size();
  return unique_name(module.strings, wanted, suffix,
                     [&](StringId name) { return module.types.find_struct(name); });
}

LocalNames::LocalNames(const Body& body) {
  for (const InstId id : body.names.ids()) {
    if (body.names[id]) owner_of(body.names[id]) = id;
  }
  for (const BlockId id : body.block_names.ids()) {
    if (body.block_names[id]) owner_of(body.block_names[id]) = id;
  }
}

Value& LocalNames::owner_of(StringId name) {
  const EntryId id = index_.intern(
      hash_mix(0, name.index), [&](EntryId entry) { return entries_[entry].name == name; },
      [&] { return entries_.add({name, {}}); });
  return entries_[id].owner;
}

void LocalNames::rename(StringTable& strings, Body& body, Value local, std::string_view wanted) {
  const StringId name = unique_name(strings, wanted, next_suffix_, [&](StringId candidate) {
    Value& owner = owner_of(candidate);
    if (owner && owner != local && local_name(body, owner) == candidate) return true;
    owner = local;
    return false;
  });
  if (local.is_block()) {
    body.block_names.set(local.block(), name);
  } else {
    body.names.set(local.inst(), name);
  }
}

}  // namespace dropforge::ir
