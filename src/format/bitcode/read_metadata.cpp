// Reads metadata blocks. Strings, wrapped values and nodes share one numbering, whose entries are
// called slots here. Only a node may be mentioned before its record.
#include "format/bitcode/reader.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;
using Kind = MetadataField::Kind;

void Reader::read_metadata() {
  std::string list_name;
  stream_.read_block(record_, [&] { read_metadata_record(list_name); });
  require(slots_.size() == defined_slots_, "a metadata node is never defined");
}

void Reader::read_metadata_record(std::string& list_name) {
  fields_.clear();
  switch (const auto code = static_cast<MetadataCode>(record_.code)) {
    case MetadataCode::Strings: return read_metadata_strings();
    case MetadataCode::IndexOffset:
    case MetadataCode::Index: return;
    case MetadataCode::Name: list_name = record_.take_text(); return;
    case MetadataCode::NamedList:
      return read_named_list(module_.strings.intern(std::exchange(list_name, {})));
    case MetadataCode::Value: {
      take_type();
      const uint64_t number = record_.take();
      if (number < values_.size() && values_[number].is_constant())
        return add_slot(MetadataField::of(values_[number]));
      return add_slot({.kind = Kind::Word, .payload = number_of_later(later(number))});
    }
    case MetadataCode::ArgumentList:
      while (!record_.empty()) fields_.push_back(slot(record_.take()));
      argument_lists_.push_back(fields_);
      return add_slot(
          {.kind = Kind::Integer, .payload = static_cast<uint32_t>(argument_lists_.size() - 1)});
    case MetadataCode::GlobalAttachment: {
      const Value owner = item(values_, record_.take());
      require(owner.is_global(), "an attachment belongs to no global");
      module_[owner.global()].attachments = take_attachments();
      return;
    }
    case MetadataCode::Tuple:
    case MetadataCode::DistinctTuple:
      for (const uint64_t number : record_.take_rest())
        fields_.push_back(number == 0 ? MetadataField() : field(number - 1));
      return define_node({.kind = MetadataNode::Kind::Tuple,
                          .is_distinct = code == MetadataCode::DistinctTuple,
                          .fields = fields_});
    default: return define_node(read_debug_node());
  }
}

// The blob holds the lengths as a stream of their own, and from an offset on the letters.
void Reader::read_metadata_strings() {
  const uint64_t count = record_.take();
  const uint64_t offset = record_.take_below(record_.blob.size() + 1, "strings are cut short");
  StreamReader lengths(record_.blob.substr(0, offset));
  std::string_view letters = record_.blob.substr(offset);
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t length = lengths.variable(6);
    require(length <= letters.size(), "strings are cut short");
    add_slot(MetadataField::of(module_.strings.intern(letters.substr(0, length))));
    letters.remove_prefix(length);
  }
}

void Reader::read_named_list(StringId name) {
  require(name && !is_list_name_.get(name), "a list of metadata lacks a name of its own");
  is_list_name_.set(name, true);
  NamedMetadata list{name, {}};
  while (!record_.empty()) list.nodes.push_back(node(record_.take()));
  module_.metadata.named.push_back(std::move(list));
}

void Reader::add_slot(MetadataField slot) {
  if (defined_slots_ == slots_.size()) slots_.emplace_back();
  require(slots_[defined_slots_].kind == Kind::Null, "metadata is used before its definition");
  slots_[defined_slots_++] = slot;
}

void Reader::define_node(const MetadataNode& node) {
  module_.metadata.define(slot(defined_slots_).node(), node);
  ++defined_slots_;
}

MetadataField Reader::slot(uint64_t number) {
  if (number >= slots_.size()) {
    require(number - defined_slots_ <= stream_.bits_left(), "a metadata node does not exist");
    slots_.resize(number + 1);
  }
  if (slots_[number].kind == Kind::Null)
    slots_[number] = MetadataField::of(module_.metadata.reserve());
  return slots_[number];
}

// What a node may hold.
MetadataField Reader::field(uint64_t number) {
  const MetadataField found = slot(number);
  if (found.kind == Kind::Word || found.kind == Kind::Integer)
    unsupported("a local value or !DIArgList as metadata, outside a debug record");
  return found;
}

MetadataId Reader::node(uint64_t number) {
  const MetadataId id = slot(number).node();
  require(static_cast<bool>(id), "expected a metadata node");
  return id;
}

// A node or a string, as the argument of a call.
Value Reader::metadata_operand(uint64_t number) {
  const MetadataField found = field(number);
  if (found.kind == Kind::Constant)
    unsupported("a value wrapped as metadata, outside debug information");
  if (found.kind == Kind::Node) return found.node();
  return intern_node({.kind = MetadataNode::Kind::String, .name = found.string()});
}

MetadataId Reader::intern_node(const MetadataNode& node) {
  return shared_nodes_.intern(module_.metadata, node);
}

AttachmentsId Reader::take_attachments() {
  attachments_.clear();
  while (!record_.empty()) {
    const auto kind = attachment_kinds_.find(record_.take());
    require(kind != attachment_kinds_.end(), "a kind of attachment does not exist");
    attachments_.push_back({kind->second, node(record_.take())});
  }
  return module_.metadata.attachments.intern(attachments_);
}

// An instruction's place is a DILocation's record without the first word, but with a scope that
// is one too high.
MetadataId Reader::read_place() {
  std::array<uint64_t, 8> words{};
  require(record_.size() > kLocationScope && record_.size() < words.size(), "a place is malformed");
  std::ranges::copy(record_.take_rest(), words.begin() + 1);
  --words[kLocationScope];
  record_.code = static_cast<uint64_t>(MetadataCode::Location);
  record_.assign(words);
  fields_.clear();
  return intern_node(read_debug_node());
}

}  // namespace dropforge::format::bitcode
