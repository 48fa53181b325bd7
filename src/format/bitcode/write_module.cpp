// Writes a file's outer blocks, its globals, and the tables of types and attributes.
#include "format/bitcode.h"
#include "format/bitcode/attributes.h"
#include "format/bitcode/writer.h"
#include "ir/keywords.h"
#include "support/error.h"

namespace dropforge::format {
namespace bitcode {

using namespace ir;

Writer::Writer(const Module& module) : module_(module) {
  pool_.types = module.types;
  pool_.constants = module.constants;
  for (const GlobalId id : module.order) {
    if (!module[id].is_erased) globals_(id);
  }
  constants_.first_number = globals_.keys.size();
}

std::string Writer::write() {
  find_metadata();
  encode_metadata();
  for (const GlobalId id : globals_.keys) write_global(module_[id]);
  write_constants();
  module_value_count_ = constants_.first_number + constants_.values.size();
  write_metadata();
  for (const GlobalId id : globals_.keys) {
    if (module_[id].has_code()) write_body(id);
  }

  StreamWriter file;
  for (const char letter : kMagic) file.fixed(static_cast<uint8_t>(letter), 8);
  file.enter_block(BlockCode::Identification);
  file.record(kProducer, {}, "Dropforge");
  file.record(kEpoch, {0});
  file.end_block();

  file.enter_block(BlockCode::Module);
  file.record(ModuleCode::Version, {kModuleVersion});
  const auto write_text = [&](ModuleCode code, std::string_view text) {
    if (!text.empty()) file.record(code, {}, text);
  };
  write_text(ModuleCode::Triple, module_.triple);
  write_text(ModuleCode::DataLayout, module_.data_layout);
  write_text(ModuleCode::Assembly, module_.assembly);
  write_text(ModuleCode::SourceFile, module_.source_filename);
  write_tables(file);
  file.append(out_);
  file.end_block();

  file.enter_block(BlockCode::Strings);
  file.define(abbreviate(kStringTable, 0, kBlob));
  file.begin_abbreviated(0, {});
  file.blob(string_table_);
  file.end_block();
  return std::string(file.bytes());
}

void Writer::write_tables(StreamWriter& out) {
  define_short_forms(out);
  StreamWriter attributes(StreamWriter::kIdWidth);
  write_attributes(attributes);  // They may name more types.
  write_types(out);
  out.append(attributes);

  out.enter_block(BlockCode::AttachmentKinds);
  for (const StringId kind : attachment_kinds_.keys)
    out.record(MetadataCode::Kind, {attachment_kinds_(kind)}, module_.strings[kind]);
  out.end_block();

  out.enter_block(BlockCode::BundleTags);
  for (const auto tag : bundle_tags_.keys)
    out.record(kBundleTag, {}, module_.strings[StringId(tag.index - 1)]);
  out.end_block();

  // Two scopes have fixed numbers, and the module's own follow.
  out.enter_block(BlockCode::SyncScopes);
  for (const std::string_view name : {"singlethread", ""}) out.record(kSyncScopeName, {}, name);
  for (const StringId name : module_.sync_scopes)
    out.record(kSyncScopeName, {}, module_.strings[name]);
  out.end_block();
}

// Each type comes after its parts. Chains of named structs can be long, hence the explicit stack.
uint64_t Writer::number_new_type(TypeId type) {
  struct Visit {
    TypeId type;
    size_t next_part = 0;
  };
  type = pool_.types[type].canonical;
  std::vector<Visit> stack = {{type}};
  while (!stack.empty()) {
    const Type& record = pool_.types[stack.back().type];
    const size_t index = stack.back().next_part++;
    if (index > record.members.size()) {
      types_(stack.back().type);
      stack.pop_back();
      continue;
    }
    const TypeId part = index == 0 ? record.element : record.members[index - 1];
    if (part && !types_.has(part)) stack.push_back({part});
    if (stack.size() > pool_.types.size()) unsupported("a struct that contains itself");
  }
  return types_(type);
}

void Writer::write_types(StreamWriter& out) {
  out.enter_block(BlockCode::Types);
  out.record(TypeCode::Count, {types_.keys.size()});
  for (const TypeId id : types_.keys) {
    const Type& type = pool_.types[id];
    if (type.name) out.record(TypeCode::Name, {}, module_.strings[type.name]);
    const auto write = [&](TypeCode code, Words words) {
      if (type.element) words.push_back(types_(type.element));
      for (const TypeId member : type.members) words.push_back(types_(member));
      words.insert(words.end(), type.numbers.begin(), type.numbers.end());
      if (type.kind == TypeKind::ScalableVector) words.push_back(1);
      out.record(code, words);
    };
    switch (type.kind) {
      case TypeKind::Integer: write(TypeCode::Integer, {type.bits}); break;
      case TypeKind::Pointer: write(TypeCode::Pointer, {type.address_space()}); break;
      case TypeKind::Array: write(TypeCode::Array, {type.count}); break;
      case TypeKind::Vector:
      case TypeKind::ScalableVector: write(TypeCode::Vector, {type.count}); break;
      case TypeKind::Function: write(TypeCode::Function, {type.is_vararg}); break;
      case TypeKind::TargetExtension:
        write(TypeCode::TargetExtension, {type.members.size()});
        break;
      case TypeKind::Struct:
        write(type.is_opaque       ? TypeCode::Opaque
              : type.is_identified ? TypeCode::IdentifiedStruct
                                   : TypeCode::LiteralStruct,
              {type.is_packed});
        break;
      case TypeKind::RawText: unsupported("a type that is raw text, in bitcode");
      default: write(static_cast<TypeCode>(kPlainTypeCodes[id.index]), {});
    }
  }
  out.end_block();
}

// A group is a set in one slot, and a list names its groups.
void Writer::write_attributes(StreamWriter& out) {
  std::unordered_map<uint64_t, uint64_t> groups;
  std::vector<Words> lists;
  out.enter_block(BlockCode::AttributeGroups);
  for (const AttributeListId list : lists_.keys) {
    const std::span<const AttributeSetId> slots = module_.attributes[list];
    lists.emplace_back();
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      if (!slots[slot]) continue;
      const auto [group, is_new] =
          groups.try_emplace(uint64_t{slot} << 32 | slots[slot].index, groups.size() + 1);
      lists.back().push_back(group->second);
      if (!is_new) continue;
      words_.assign({group->second, encode_slot(slot)});
      for (const Attribute& attribute : module_.attributes[slots[slot]]) {
        append_attribute(words_, attribute, module_.strings,
                         [&](TypeId type) { return type_number(type); });
      }
      out.record(kAttributeGroup, words_);
    }
  }
  out.end_block();
  out.enter_block(BlockCode::AttributeLists);
  for (const Words& list : lists) out.record(kAttributeList, list);
  out.end_block();
}

void Writer::append_table_string(Words& words, StringId name) {
  words.insert(words.end(), {name ? string_table_.size() : 0, module_.strings[name].size()});
  string_table_ += module_.strings[name];
}

void Writer::write_global(const Global& global) {
  words_.clear();
  append_table_string(words_, global.name);
  for (const Property property : properties_of(global.kind)) {
    if (property == Property::Partition) {
      append_table_string(words_, global.partition);
    } else {
      words_.push_back(property_of(global, property));
    }
  }
  out_.record(kGlobalCodes[static_cast<size_t>(global.kind)], words_);
}

// A section, a collector or a comdat gets its record just before the first global that has it.
uint64_t Writer::announce(Numbering<StringId>& names, StringId name, ModuleCode code) {
  if (!name) return 0;
  if (!names.has(name)) out_.record(code, {}, module_.strings[name]);
  return names(name) + 1;
}

uint64_t Writer::comdat_number(ComdatId id) {
  if (!id) return 0;
  if (!comdats_.has(id)) {
    Words words;
    append_table_string(words, module_.comdats[id].name);
    words.push_back(static_cast<uint64_t>(module_.comdats[id].selection) + 1);
    out_.record(ModuleCode::Comdat, words);
  }
  return comdats_(id) + 1;
}

uint64_t Writer::property_of(const Global& global, Property property) {
  const auto optional_value = [&](Value value) { return value ? constant_number(value) + 1 : 0; };
  const uint64_t space = module_.types[global.type].address_space();
  switch (property) {
    case Property::ValueType: return type_number(global.value_type);
    case Property::ConstantAndSpace: return space << 2 | 2 | (global.is_constant ? 1 : 0);
    case Property::Space: return space;
    case Property::Convention: return static_cast<uint64_t>(global.convention);
    case Property::IsDeclaration: return global.is_declaration() ? 1 : 0;
    case Property::Initializer: return optional_value(global.initializer);
    case Property::Target: return constant_number(global.initializer);
    case Property::Linkage: return kLinkageCodes[static_cast<size_t>(global.linkage)];
    case Property::Align: return global.align.code;
    case Property::Section: return announce(sections_, global.section, ModuleCode::Section);
    case Property::Visibility: return static_cast<uint64_t>(global.visibility);
    case Property::ThreadLocal: return static_cast<uint64_t>(global.thread_local_mode);
    case Property::UnnamedAddress: return index_in(kUnnamedAddresses, global.unnamed_address);
    case Property::ExternallyInitialized: return global.is_externally_initialized ? 1 : 0;
    case Property::DllStorage: return static_cast<uint64_t>(global.dll_storage);
    case Property::Comdat: return comdat_number(global.comdat);
    case Property::Attributes: return attributes_number(global.attributes);
    case Property::DsoLocal: return global.is_dso_local || implies_dso_local(global) ? 1 : 0;
    case Property::Sanitizers: return global.sanitizers;
    case Property::Collector:
      return announce(collectors_, global.garbage_collector, ModuleCode::Collector);
    case Property::Prologue: return optional_value(global.prologue);
    case Property::Prefix: return optional_value(global.prefix);
    case Property::Personality: return optional_value(global.personality);
    case Property::CodeModel:
    case Property::Partition: break;
  }
  const std::string_view model = module_.strings[global.code_model];
  const size_t code = index_in(kCodeModels, model);
  if (code == std::size(kCodeModels)) unsupported(concat("the code model \"", model, '"'));
  return code;
}

}  // namespace bitcode

std::string write_bitcode(const ir::Module& module) {
  try {
    return bitcode::Writer(module).write();
  } catch (const Unsupported& error) {
    throw Unsupported({module.file}, error.message());
  }
}

}  // namespace dropforge::format
