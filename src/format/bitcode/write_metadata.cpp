// Finds, numbers and writes the module's metadata. Nodes come after what they refer to, but for
// cycles, since LLVM reads those fastest.
#include <ranges>

#include "format/bitcode/writer.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;
using NodeKind = MetadataNode::Kind;

void Writer::find_metadata() {
  is_found_.resize(module_.metadata.size());
  is_list_found_.resize(module_.metadata.attachments.size());
  for (const NamedMetadata& list : module_.metadata.named) {
    for (const MetadataId id : list.nodes) add_metadata(id);
  }
  for (const GlobalId id : globals_.keys) {
    add_attachments(module_[id].attachments);
    if (module_[id].has_code() && module_.metadata.size() != 0) find_metadata(*module_[id].body);
  }
}

void Writer::find_metadata(const Body& body) {
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) {
      if (!has_trait(body[id].opcode, kInert)) add_attachments(body.attachments(id));
      // An instruction's record spells out its place, and refers only to that one's scopes.
      if (const MetadataId place = body.places.get(id)) {
        for (const MetadataField& field : module_.metadata[place].fields) {
          if (field.node() && !is_found_[field.node()]) add_metadata(field.node());
        }
      }
      if (info(body[id].opcode).operand_count != kPooled) continue;
      for (const Value operand : body.operands(id)) {
        if (operand.is_metadata()) add_metadata(operand.metadata());
      }
    }
  }
}

void Writer::add_attachments(AttachmentsId list) {
  if (!list || is_list_found_[list]) return;
  is_list_found_[list] = true;
  for (const Attachment& attachment : module_.metadata.attachments[list])
    add_metadata(attachment.node);
}

// Chains can be long, hence the explicit stack. On it, "none" says that the node below is next.
void Writer::add_metadata(MetadataId root) {
  if (is_found_[root]) return;
  stack_.push_back(root);
  const auto pop = [&] {
    const MetadataId id = stack_.back();
    stack_.pop_back();
    return id;
  };
  while (!stack_.empty()) {
    const MetadataId id = pop();
    if (!id) {
      nodes_(pop());
      continue;
    }
    if (is_found_[id]) continue;
    is_found_[id] = true;
    const MetadataNode& node = module_.metadata[id];
    if (node.kind == NodeKind::Undefined) unsupported("metadata that is not defined, in bitcode");
    if (node.kind == NodeKind::String) string_reference(node.name);
    // A specialised node without a name is only a part of its GenericDINode.
    if (node.kind == NodeKind::Tuple || (node.kind == NodeKind::Specialised && node.name))
      stack_.insert(stack_.end(), {id, MetadataId()});
    for (const MetadataField& field : std::views::reverse(node.fields)) {
      if (field.node() && !is_found_[field.node()]) stack_.push_back(field.node());
    }
  }
}

// A reference resolves to the id plus one, or zero for null.

Writer::Reference Writer::string_reference(StringId string) {
  return {Range::Strings, strings_(Id<StringId>(string.index + 1))};
}

Writer::Reference Writer::constant_reference(Value value) {
  const auto [entry, is_new] =
      wrapped_numbers_.try_emplace(value.bits(), wrapped_constants_.size());
  if (is_new) {
    wrapped_constants_.push_back(value);
    constant_number(value);
  }
  return {Range::Constants, entry->second};
}

Writer::Reference Writer::reference(MetadataField field) {
  switch (field.kind) {
    case MetadataField::Kind::Null: return {};
    case MetadataField::Kind::String: return string_reference(field.string());
    case MetadataField::Kind::Constant: {
      // Metadata does not keep a global from being erased.
      const Value value = field.constant();
      if (value.is_global() && module_[value.global()].is_erased) return {};
      return constant_reference(value);
    }
    case MetadataField::Kind::Node:
      if (nodes_.has(field.node())) return {Range::Nodes, nodes_(field.node())};
      if (module_.metadata[field.node()].kind == NodeKind::String)
        return string_reference(module_.metadata[field.node()].name);
      [[fallthrough]];
    default: unsupported("a bare word or list where bitcode needs metadata");
  }
}

void Writer::encode_metadata() {
  constexpr size_t kUsualWords = 12;
  encoded_.reserve(nodes_.keys.size() * kUsualWords);
  encoded_nodes_.reserve(nodes_.keys.size());
  for (const MetadataId id : nodes_.keys) {
    const MetadataNode& node = module_.metadata[id];
    auto code =
        static_cast<uint64_t>(node.is_distinct ? MetadataCode::DistinctTuple : MetadataCode::Tuple);
    if (node.kind == NodeKind::Tuple) {
      for (const MetadataField& field : node.fields) encoded_.push_back(reference(field));
    } else {
      code = encode_debug_node(node);
    }
    encoded_nodes_.push_back({code, encoded_.size()});
  }
  const uint64_t first_constant = 1 + strings_.keys.size();
  const uint64_t first_expression = first_constant + wrapped_constants_.size();
  const uint64_t first_node = first_expression + expression_bounds_.size();
  range_starts_ = {0, 1, first_constant, first_expression, first_node};
  module_metadata_count_ = first_node - 1 + nodes_.keys.size();
}

void Writer::write_metadata() {
  out_.enter_block(BlockCode::Metadata);
  write_metadata_strings();
  for (const Value value : wrapped_constants_)
    out_.record(MetadataCode::Value, {type_number(type_of(value)), constant_number(value)});
  for (const uint64_t bound : expression_bounds_)
    out_.record(MetadataCode::Expression, {kExpressionVersion, kSignedConstantOperation, bound});
  size_t next = 0;
  for (const auto& [code, end] : encoded_nodes_) {
    words_.resize(end - next);
    for (uint64_t& word : words_) word = resolve(encoded_[next++]);
    out_.record(code, words_);
  }

  for (const NamedMetadata& list : module_.metadata.named) {
    out_.record(MetadataCode::Name, {}, module_.strings[list.name]);
    words_.clear();
    for (const MetadataId id : list.nodes) words_.push_back(metadata_number(id));
    out_.record(MetadataCode::NamedList, words_);
  }
  for (const GlobalId id : globals_.keys) {
    if (!module_[id].attachments || module_[id].has_code()) continue;
    words_.assign({globals_(id)});
    append_attachments(module_[id].attachments);
    out_.record(MetadataCode::GlobalAttachment, words_);
  }
  out_.end_block();
}

void Writer::write_metadata_strings() {
  if (strings_.keys.empty()) return;
  StreamWriter lengths;
  std::string letters;
  for (const auto key : strings_.keys) {
    const std::string_view text = module_.strings[StringId(key.index - 1)];
    lengths.variable(text.size());
    letters += text;
  }
  lengths.align();
  out_.define(abbreviate(MetadataCode::Strings, 2, kBlob));
  out_.begin_abbreviated(0, Words{strings_.keys.size(), lengths.bytes().size()});
  out_.blob(concat(lengths.bytes(), letters));
}

void Writer::append_attachments(AttachmentsId list) {
  for (const Attachment& attachment : module_.metadata.attachments[list])
    words_.insert(words_.end(),
                  {attachment_kinds_(attachment.kind), metadata_number(attachment.node)});
}

// A DILocation's record without the first word, but with a scope that is one too high.
void Writer::write_place(MetadataId place) {
  encoded_.clear();
  const MetadataNode& node = module_.metadata[place];
  if (node.kind != NodeKind::Specialised ||
      encode_debug_node(node) != static_cast<uint64_t>(MetadataCode::Location)) {
    unsupported("a !dbg attachment that is no DILocation, in bitcode");
  }
  words_.resize(encoded_.size() - 1);
  for (size_t next = 1; uint64_t& word : words_) word = resolve(encoded_[next++]);
  ++words_[kLocationScope - 1];
  emit(BodyCode::Place);
}

}  // namespace dropforge::format::bitcode
