// Type-based alias analysis, from the `!tbaa` tags that C and C++ front ends put on accesses.
#pragma once

#include <vector>

#include "ir/module.h"

namespace dropforge::opt {

class Tbaa {
 public:
  /// Interns the lists that `stripped` returns.
  explicit Tbaa(ir::Module& module);

  /// Just the tag: other attachments make promises that moving or merging an access could break.
  ir::AttachmentsId stripped(ir::AttachmentsId attachments) const {
    return stripped_.get(attachments);
  }

  bool may_alias(ir::AttachmentsId one, ir::AttachmentsId other) const {
    return !one || !other || one == other || tags_may_alias(tags_[one], tags_[other]);
  }

 private:
  using NodeId = Id<struct NodeTag>;

  /// A struct's field; or a scalar type's parent, at offset 0.
  struct Field {
    NodeId type;
    uint32_t offset;
  };

  struct Tag {
    NodeId base{};
    NodeId access{};
    uint64_t offset = 0;
  };

  NodeId read_type(const ir::Module& module, ir::MetadataId node, unsigned depth);
  Tag read_tag(const ir::Module& module, ir::MetadataId node);
  std::span<const Field> fields(NodeId type) const { return nodes_[type].subspan(1); }
  NodeId parent(NodeId type) const {
    return fields(type).empty() ? NodeId() : fields(type)[0].type;
  }
  NodeId common_ancestor(NodeId one, NodeId other) const;
  std::optional<bool> overlaps_within(const Tag& outer, const Tag& inner, NodeId common) const;
  bool tags_may_alias(const Tag& one, const Tag& other) const;

  /// Interned by content, as LLVM's nodes are. The first entry holds the name.
  ListInterner<NodeId, Field> nodes_;
  SideTable<ir::MetadataId, std::optional<NodeId>> known_;
  SideTable<ir::AttachmentsId, Tag> tags_;
  SideTable<ir::AttachmentsId, ir::AttachmentsId> stripped_;
};

}  // namespace dropforge::opt
