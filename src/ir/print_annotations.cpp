// Prints attributes and metadata. Groups and nodes get their numbers when first mentioned.
#include <ranges>

#include "ir/print_state.h"

namespace dropforge::ir {

void Printer::write_attribute(const Attribute& attribute, uint8_t position) {
  write(' ');
  if (attribute.kind == AttributeKind::String) {
    write_string(attribute.key);
    if (!attribute.text) return;
    write('=');
    return write_string(attribute.text);
  }
  const AttributeInfo& about = kAttributeInfo[static_cast<size_t>(attribute.kind)];
  write(about.name);
  switch (about.argument) {
    case AttributeArgument::None: return;
    case AttributeArgument::Number:
      if (position == kOnFunction) return write('=', attribute.number);
      if (attribute.kind == AttributeKind::Align) return write(' ', attribute.number);
      return write('(', attribute.number, ')');
    case AttributeArgument::Type: return write('(', attribute.type, ')');
    case AttributeArgument::Text:
      if (attribute.text) write('(', module_.strings[attribute.text], ')');
      return;
  }
}

void Printer::write_attributes(AttributeListId list, size_t slot) {
  for (const Attribute& attribute : module_.attributes[module_.attributes.at(list, slot)]) {
    write_attribute(attribute, slot == kResultSlot ? kOnResult : kOnParameter);
  }
}

Printer::Number Printer::number_group(AttributeListId list) {
  const AttributeSetId set = module_.attributes.at(list, kFunctionSlot);
  if (set && !group_numbers_.get(set)) {
    group_numbers_.set(set, Number(groups_.size()));
    groups_.push_back(set);
  }
  return group_numbers_.get(set);
}

void Printer::write_group_reference(AttributeListId list) {
  if (const Number number = number_group(list)) write(" #", number.index);
}

void Printer::write_groups() {
  if (!groups_.empty()) write('\n');
  for (const AttributeSetId set : groups_) {
    write("attributes #", group_numbers_[set].index, " = {");
    for (const Attribute& attribute : module_.attributes[set]) {
      write_attribute(attribute, kOnFunction);
    }
    write(" }\n");
  }
}

bool Printer::prints_inline(const MetadataNode& node) const {
  if (node.kind != MetadataNode::Kind::Specialised) return node.kind == MetadataNode::Kind::String;
  const std::string_view name = module_.strings[node.name];
  return name.empty() || name == "DIExpression" || name == "DIArgList";
}

// Numbers all that `root` reaches, in preorder. Chains can be long, hence the explicit stack.
Printer::Number Printer::number_metadata(MetadataId root) {
  if (const Number known = node_numbers_.get(root)) return known;
  node_numbers_.resize(module_.metadata.size());
  node_stack_.push_back(root);
  while (!node_stack_.empty()) {
    const MetadataId id = node_stack_.back();
    node_stack_.pop_back();
    if (!node_numbers_.contains(id) || node_numbers_[id]) continue;
    const MetadataNode& node = module_.metadata[id];
    // An inline node's number only marks it as visited.
    node_numbers_[id] = Number(nodes_.size());
    if (!prints_inline(node)) nodes_.push_back(id);
    for (const MetadataField& field : std::views::reverse(node.fields)) {
      if (field.node()) node_stack_.push_back(field.node());
    }
  }
  return node_numbers_.get(root);
}

void Printer::write_metadata(MetadataId id) {
  if (!exists(id)) return write("<none>");
  const MetadataNode& node = module_.metadata[id];
  if (prints_inline(node)) return write_node(node);
  write('!', number_metadata(id).index);
}

void Printer::write_node(const MetadataNode& node) {
  if (node.kind == MetadataNode::Kind::Undefined) return write("<undefined>");
  if (node.kind == MetadataNode::Kind::String) {
    write('!');
    return write_string(node.name);
  }
  const Nested nested(*this);
  // A specialised node without a name is the `{...}` that lists a GenericDINode's operands.
  if (node.kind == MetadataNode::Kind::Tuple || node.name) write('!', module_.strings[node.name]);
  write(node.name ? '(' : '{');
  write_list(node.fields, [&](const MetadataField& field) {
    if (field.name) write(module_.strings[field.name], ": ");
    switch (field.kind) {
      case MetadataField::Kind::Null: return write("null");
      case MetadataField::Kind::Node: return write_metadata(field.node());
      case MetadataField::Kind::String:
        if (!field.name) write('!');
        return write_string(field.string());
      case MetadataField::Kind::Constant: return write(field.constant());
      case MetadataField::Kind::Integer: return write(field.payload);
      case MetadataField::Kind::Word: return write(module_.strings[field.string()]);
    }
  });
  write(node.name ? ')' : '}');
}

void Printer::write_metadata_name(StringId name) {
  write('!');
  bool is_first = true;
  for (const char letter : module_.strings[name]) {
    if (is_name_character(letter) && !(is_first && is_digit(letter))) {
      write(letter);
    } else {
      write('\\');
      append_hex(out_, static_cast<uint8_t>(letter), 2);
    }
    is_first = false;
  }
}

void Printer::write_attachments(AttachmentsId attachments, std::string_view separator) {
  for (const Attachment& attachment : module_.metadata.attachments[attachments]) {
    write(separator);
    write_metadata_name(attachment.kind);
    write(' ');
    write_metadata(attachment.node);
  }
}

void Printer::write_metadata_definitions() {
  if (!module_.metadata.named.empty()) write('\n');
  for (const NamedMetadata& named : module_.metadata.named) {
    write_metadata_name(named.name);
    write(" = !{");
    write_list(named.nodes, [&](MetadataId id) { write_metadata(id); });
    write("}\n");
  }
  if (!nodes_.empty()) write('\n');
  for (size_t number = 0; number < nodes_.size(); ++number) {
    const MetadataNode& node = module_.metadata[nodes_[number]];
    write('!', number, node.is_distinct ? " = distinct " : " = ");
    write_node(node);
    write('\n');
  }
}

}  // namespace dropforge::ir
