#include "ir/importer.h"

#include <algorithm>

#include "ir/names.h"

namespace dropforge::ir {

Importer::Importer(Module& destination, const Module& source,
                   std::function<GlobalId(GlobalId)> import_global)
    : destination_(destination),
      source_(source),
      import_global_(std::move(import_global)),
      types_(source.types.size()) {
  for (const TypeId id : IdRange<TypeId>(kX86Amx.index + 1)) types_[id] = id;
}

StringId Importer::import(StringId id) {
  if (id && !strings_.get(id)) strings_.set(id, destination_.strings.intern(source_.strings[id]));
  return strings_.get(id);
}

TypeId Importer::import(TypeId id) {
  if (!id || types_[id]) return types_.get(id);
  struct Visit {
    TypeId id;
    bool is_expanded = false;
  };
  std::vector<Visit> stack{{id}};
  while (!stack.empty()) {
    const auto [current, is_expanded] = stack.back();
    const Type& type = source_.types[current];
    if (is_expanded || types_[current]) {
      if (is_expanded) finish_type(current);
      stack.pop_back();
    } else if (open_structs_.get(current) != 0) {
      // It contains itself. That is for the verifier to report, so it is copied as it is.
      types_[current] = new_struct(type);
    } else {
      stack.back().is_expanded = true;
      if (type.is_identified) open_structs_.set(current, 1);
      if (type.element) stack.push_back({type.element});
      for (const TypeId member : type.members) stack.push_back({member});
    }
  }
  return types_[id];
}

// Its members have been imported.
void Importer::finish_type(TypeId id) {
  Type type = source_.types[id];
  const std::vector<TypeId> members = import_all(type.members);
  if (!type.is_identified) {
    type.members = members;
    type.element = import(type.element);
    type.name = import(type.name);
    types_[id] = destination_.types.intern(type);
    return;
  }
  if (!types_[id]) types_[id] = import_struct(type, members);
  if (!type.is_opaque && destination_.types[types_[id]].is_opaque) {
    destination_.types.set_body(types_[id], members, {.is_packed = type.is_packed});
  }
}

TypeId Importer::import_struct(const Type& type, std::span<const TypeId> fields) {
  const TypeId namesake = type.name ? destination_.types.find_struct(import(type.name)) : TypeId();
  if (!namesake) return new_struct(type);
  const Type& other = destination_.types[namesake];
  const bool is_same =
      other.is_packed == type.is_packed && std::ranges::equal(other.members, fields);
  return type.is_opaque || other.is_opaque || is_same ? namesake : new_struct(type);
}

TypeId Importer::new_struct(const Type& type) {
  const StringId name = unique_struct_name(destination_, source_.strings[type.name]);
  return destination_.types.identified_struct(name);
}

Value Importer::import(Value value) {
  switch (value.kind()) {
    case Value::Kind::Global: return import_global_(value.global());
    case Value::Kind::Metadata: return import(value.metadata());
    case Value::Kind::Constant: {
      const Value known = constants_.get(value.constant());
      return known ? known : import_constant(value.constant());
    }
    default: return value;
  }
}

Value Importer::import_constant(ConstantId root) {
  constants_.resize(source_.constants.size());
  std::vector<ConstantId> stack{root};
  while (!stack.empty()) {
    const ConstantId id = stack.back();
    if (constants_[id]) {
      stack.pop_back();
      continue;
    }
    Constant constant = source_.constants[id];
    const auto operands = constant.has_operands() ? constant.operands() : std::span<const Value>();
    for (const Value operand : operands) {
      if (operand.is_interned_constant() && !constants_[operand.constant()]) {
        stack.push_back(operand.constant());
      }
    }
    if (stack.back() != id) continue;

    const std::vector<Value> imported = import_all(operands);
    if (constant.has_operands()) constant.payload = bytes_of<Value>(imported);
    constant.type = import(constant.type);
    constant.element_type = import(constant.element_type);
    constant.text = import(constant.text);
    constants_[id] = destination_.constants.intern(constant);
  }
  return constants_[root];
}

AttributeSetId Importer::import(AttributeSetId id) {
  if (!id || attribute_sets_.get(id)) return attribute_sets_.get(id);
  std::vector<Attribute> attributes;
  for (const Attribute& attribute : source_.attributes[id]) {
    attributes.push_back({attribute.kind, import(attribute.type), import(attribute.key),
                          import(attribute.text), attribute.number});
  }
  attribute_sets_.set(id, destination_.attributes.make_set(attributes));
  return attribute_sets_[id];
}

AttributeListId Importer::import(AttributeListId id) {
  return destination_.attributes.make_list(import_all(source_.attributes[id]));
}

CallSiteId Importer::import(CallSiteId id) {
  if (const CallSiteId known = call_sites_.get(id)) return known;
  CallSite site = source_[id];
  site.function_type = import(site.function_type);
  site.attributes = import(site.attributes);
  const std::span<const uint32_t> original = source_.index_lists[site.bundles];
  std::vector<uint32_t> bundles(original.begin(), original.end());
  for (size_t at = 0; at < bundles.size(); at += 2)
    bundles[at] = import(StringId(bundles[at])).index;
  site.bundles = destination_.index_lists.intern(bundles);
  call_sites_.set(id, destination_.intern(site));
  return call_sites_[id];
}

MetadataId Importer::import(MetadataId id) {
  if (id && !nodes_.get(id)) {
    nodes_.set(id, destination_.metadata.reserve());
    undefined_nodes_.push_back(id);
  }
  return nodes_.get(id);
}

MetadataField Importer::import(MetadataField field) {
  field.name = import(field.name);
  switch (field.kind) {
    case MetadataField::Kind::Node: field.payload = import(field.node()).index; break;
    case MetadataField::Kind::Constant: field.payload = import(field.constant()).bits(); break;
    case MetadataField::Kind::String:
    case MetadataField::Kind::Word: field.payload = import(field.string()).index; break;
    default: break;
  }
  return field;
}

void Importer::finish_metadata() {
  while (!undefined_nodes_.empty()) {
    const MetadataId id = undefined_nodes_.back();
    undefined_nodes_.pop_back();
    MetadataNode node = source_.metadata[id];
    const std::vector<MetadataField> fields = import_all(node.fields);
    node.fields = fields;
    node.name = import(node.name);
    destination_.metadata.define(nodes_[id], node);
  }
}

AttachmentsId Importer::import(AttachmentsId id) {
  if (!id || attachments_.get(id)) return attachments_.get(id);
  std::vector<Attachment> list;
  for (const Attachment& attachment : source_.metadata.attachments[id]) {
    list.push_back({import(attachment.kind), import(attachment.node)});
  }
  attachments_.set(id, destination_.metadata.attachments.intern(list));
  return attachments_[id];
}

void Importer::import_details(Inst& inst) {
  inst.type = import(inst.type);
  switch (info(inst.opcode).shape) {
    case Shape::Call: inst.set_extra(import(inst.call_site()).index); break;
    case Shape::Text: inst.set_extra(import(inst.text()).index); break;
    case Shape::Alloca:
    case Shape::GetElementPtr: inst.set_extra(import(inst.element_type()).index); break;
    case Shape::ExtractValue:
    case Shape::InsertValue:
      inst.set_extra(destination_.index_lists.intern(source_.index_lists[inst.indices()]).index);
      break;
    case Shape::Load:
    case Shape::Store:
    case Shape::Fence:
    case Shape::CmpXchg:
    case Shape::AtomicRMW: {
      MemoryFlags memory = inst.memory();
      if (memory.scope == 0) break;
      memory.scope = destination_.sync_scope(import(source_.sync_scopes[memory.scope - 1]));
      inst.set_memory(memory);
      break;
    }
    default: break;
  }
}

void Importer::import_in_place(Body& body) {
  for (const InstId id : IdRange<InstId>(body.inst_limit())) {
    import_details(body[id]);
    for (Value& operand : body.operands(id)) {
      if (!operand.is_local()) operand = import(operand);
    }
    if (const AttachmentsId list = body.attachments(id)) body.set_attachments(id, import(list));
  }
  for (StringId& name : body.names) name = import(name);
  for (StringId& name : body.block_names) name = import(name);
  for (MetadataId& place : body.places) place = import(place);
  for (Spelling& spelling : body.spellings) {
    spelling = {import(spelling.type), import(spelling.flags)};
  }
}

}  // namespace dropforge::ir
