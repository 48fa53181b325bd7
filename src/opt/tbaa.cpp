#include "opt/tbaa.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

// Anything deeper, a cycle included, counts as malformed: it may alias everything.
constexpr unsigned kDeepest = 64;

}  // namespace

Tbaa::Tbaa(ir::Module& module) {
  const StringId kind = module.strings.find("tbaa");
  if (!kind) return;
  for (ir::AttachmentsId list(0); list.index < module.metadata.attachments.size(); ++list.index) {
    const ir::MetadataId node = module.metadata.find_attachment(list, kind);
    const Tag tag = node ? read_tag(module, node) : Tag();
    tags_.push_back(tag);
    stripped_.push_back(tag.base ? module.metadata.attachments.intern({{{kind, node}}})
                                 : ir::AttachmentsId());
  }
}

Tbaa::NodeId Tbaa::read_type(const ir::Module& module, ir::MetadataId node, unsigned depth) {
  if (!node || depth > kDeepest) return {};
  if (const std::optional<NodeId> known = known_.get(node)) return *known;
  known_.set(node, NodeId());
  const std::span<const ir::MetadataField> operands = module.metadata[node].fields;
  if (operands.empty() || operands[0].kind != ir::MetadataField::Kind::String ||
      module.metadata[node].is_distinct)
    return {};

  std::vector<Field> content{{{}, operands[0].payload}};
  for (size_t at = 1; at < operands.size(); at += 2) {
    const NodeId type = read_type(module, operands[at].node(), depth + 1);
    const int64_t offset = at + 1 < operands.size()
                               ? module.integer_value(operands[at + 1].constant()).value_or(-1)
                               : 0;
    if (!type || offset < 0 || offset > UINT32_MAX) return {};
    content.push_back({type, static_cast<uint32_t>(offset)});
  }
  return *(known_[node] = nodes_.intern(content));
}

Tbaa::Tag Tbaa::read_tag(const ir::Module& module, ir::MetadataId node) {
  const std::span<const ir::MetadataField> operands = module.metadata[node].fields;
  if (operands.size() < 3) return {};
  const NodeId base = read_type(module, operands[0].node(), 0);
  const NodeId access = read_type(module, operands[1].node(), 0);
  const std::optional<int64_t> offset = module.integer_value(operands[2].constant());
  return base && access && offset ? Tag{base, access, static_cast<uint64_t>(*offset)} : Tag();
}

// A parent is interned before its children, so the higher id is never the ancestor.
Tbaa::NodeId Tbaa::common_ancestor(NodeId one, NodeId other) const {
  while (one && other && one != other) {
    NodeId& lower = one > other ? one : other;
    lower = parent(lower);
  }
  return one == other ? one : NodeId();
}

// Nothing unless `inner`'s base object can be a part of `outer`'s.
std::optional<bool> Tbaa::overlaps_within(const Tag& outer, const Tag& inner, NodeId common) const {
  if (outer.base == outer.access && outer.access == common) return true;
  uint64_t offset = outer.offset;
  for (NodeId type = outer.base; type;) {
    if (type == inner.base)
      return offset == inner.offset || type == outer.access || inner.base == inner.access;
    const std::span<const Field> members = fields(type);
    const auto after = std::ranges::upper_bound(members, offset, {}, &Field::offset);
    if (after == members.begin()) break;
    offset -= after[-1].offset;
    type = after[-1].type;
  }
  return std::nullopt;
}

bool Tbaa::tags_may_alias(const Tag& one, const Tag& other) const {
  const NodeId common = common_ancestor(one.access, other.access);
  if (!common) return true;
  if (const std::optional<bool> overlaps = overlaps_within(one, other, common)) return *overlaps;
  return overlaps_within(other, one, common).value_or(false);
}

}  // namespace dropforge::opt
