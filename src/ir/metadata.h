// Metadata nodes, and the lists that attach them to instructions and globals.
//
// Debug-info nodes are stored by field name rather than by a schema, so that one that Dropforge
// does not read still survives a round trip. Nodes may form cycles, and are not interned here.
#pragma once

#include <span>
#include <vector>

#include "ir/value.h"
#include "support/interner.h"

namespace dropforge::ir {

/// An element of a tuple, or a field of a specialised node.
struct MetadataField {
  enum class Kind : uint32_t {
    Null,
    Node,      ///< payload: a MetadataId.
    String,    ///< payload: a StringId.
    Constant,  ///< payload: the bits of a Value, written with its type.
    Integer,   ///< payload: the number, which is written bare and is not negative.
    Word,      ///< payload: a StringId, written bare: `DW_TAG_member`, `true`, `-1`, `A | B`.
  };

  static MetadataField of(MetadataId node) { return {{}, Kind::Node, node.index}; }
  static MetadataField of(StringId string) { return {{}, Kind::String, string.index}; }
  static MetadataField of(Value constant) { return {{}, Kind::Constant, constant.bits()}; }

  MetadataId node() const { return kind == Kind::Node ? MetadataId(payload) : MetadataId(); }
  StringId string() const { return StringId(payload); }
  Value constant() const { return kind == Kind::Constant ? Value::from_bits(payload) : Value(); }
  bool operator==(const MetadataField&) const = default;

  StringId name{};  ///< None in a tuple or a DIExpression.
  Kind kind = Kind::Null;
  uint32_t payload = 0;
};

struct MetadataNode {
  enum class Kind : uint8_t {
    Undefined,    ///< Mentioned, but not yet defined.
    Tuple,        ///< `!{...}`
    Specialised,  ///< `!DILocation(...)`, with `name` "DILocation".
    String,       ///< `!"..."` as an operand of a call, with the string in `name`.
  };

  Kind kind = Kind::Undefined;
  bool is_distinct = false;
  StringId name{};
  std::span<const MetadataField> fields{};
};

struct Attachment {
  StringId kind;  ///< "tbaa", without the `!`.
  MetadataId node;
};
using AttachmentsId = Id<struct AttachmentsTag>;

struct NamedMetadata {
  StringId name;
  std::vector<MetadataId> nodes;
};

class MetadataTable {
 public:
  MetadataId reserve() { return nodes_.add({}); }

  /// Copies the fields.
  void define(MetadataId id, MetadataNode node) {
    node.fields = arena_.store(node.fields);
    nodes_[id] = node;
  }

  MetadataId add(const MetadataNode& node) {
    const MetadataId id = reserve();
    define(id, node);
    return id;
  }

  const MetadataNode& operator[](MetadataId id) const { return nodes_[id]; }
  size_t size() const { return nodes_.size(); }
  IdRange<MetadataId> ids() const { return nodes_.ids(); }

  MetadataId find_attachment(AttachmentsId list, StringId kind) const {
    for (const Attachment& attachment : attachments[list]) {
      if (attachment.kind == kind) return attachment.node;
    }
    return {};
  }

  /// A new list is empty.
  std::vector<MetadataId>& named_list(StringId name) {
    for (NamedMetadata& list : named) {
      if (list.name == name) return list.nodes;
    }
    named.push_back({name, {}});
    return named.back().nodes;
  }

  void trim() { nodes_.shrink_to_fit(); }
  size_t bytes_used() const {
    return nodes_.bytes_used() + arena_.bytes_used() + attachments.bytes_used();
  }

  ListInterner<AttachmentsId, Attachment> attachments;
  std::vector<NamedMetadata> named;

 private:
  SideTable<MetadataId, MetadataNode> nodes_;
  Arena arena_;
};

}  // namespace dropforge::ir
