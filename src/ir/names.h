// Choosing names that nothing else has. A taken name gets a suffix from a counter that only grows,
// so a thousand requests for one name cost no more than a thousand different names.
#pragma once

#include <string_view>

#include "ir/module.h"

namespace dropforge::ir {

/// None for an empty name.
StringId unique_global_name(Module& module, std::string_view wanted);
StringId unique_struct_name(Module& module, std::string_view wanted);

/// The names of one function's arguments, blocks and instructions.
class LocalNames {
 public:
  explicit LocalNames(const Body& body);

  /// An empty name removes the one that it has.
  void rename(StringTable& strings, Body& body, Value local, std::string_view wanted);

 private:
  struct Entry {
    StringId name;
    Value owner;  ///< The last to be given the name, which it may since have lost.
  };
  using EntryId = Id<struct LocalNameTag>;

  Value& owner_of(StringId name);

  SideTable<EntryId, Entry> entries_;
  HashIndex<EntryId> index_;
  size_t next_suffix_ = 1;
};

/// Of an argument, instruction or block.
inline StringId local_name(const Body& body, Value local) {
  return local.is_block() ? body.block_names.get(local.block()) : body.names.get(local.inst());
}

}  // namespace dropforge::ir
