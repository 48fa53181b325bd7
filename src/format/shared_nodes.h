// Gives equal metadata nodes one id. The IR's own table does not, as its nodes may form cycles.
#pragma once

#include <algorithm>

#include "ir/metadata.h"

namespace dropforge::format {

class SharedNodes {
 public:
  /// `node` is not distinct.
  ir::MetadataId intern(ir::MetadataTable& table, const ir::MetadataNode& node) {
    const auto is_equal = [&](ir::MetadataId id) {
      const ir::MetadataNode& other = table[id];
      return other.kind == node.kind && other.name == node.name &&
             std::ranges::equal(other.fields, node.fields);
    };
    return index_.intern(hash_bytes(bytes_of(node.fields), hash_mix(0, node.name.index)), is_equal,
                         [&] { return table.add(node); });
  }

 private:
  HashIndex<ir::MetadataId> index_;
};

}  // namespace dropforge::format
