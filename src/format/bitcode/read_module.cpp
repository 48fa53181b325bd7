// Reads a file's outer blocks, its globals and its attributes.
#include <charconv>

#include "format/bitcode.h"
#include "format/bitcode/attributes.h"
#include "format/bitcode/reader.h"
#include "format/parser.h"
#include "format/upgrade.h"
#include "ir/keywords.h"
#include "support/error.h"

namespace dropforge::format {
namespace bitcode {

using namespace ir;

namespace {

constexpr unsigned kOldestLlvm = 19, kNewestLlvm = 22;
constexpr uint64_t kBaseAllowance = 16 << 20, kAllowancePerByte = 256;
/// Archivers may pad a file. No block is this short.
constexpr uint64_t kPaddingBits = 64;

bool is_lifetime_marker(Intrinsic intrinsic) {
  return intrinsic == Intrinsic::LifetimeStart || intrinsic == Intrinsic::LifetimeEnd;
}

/// The wrapper's 32-bit words are its magic number, a version, an offset, a size and a CPU type.
std::string_view unwrap(std::string_view bytes) {
  if (!bytes.starts_with(kWrapperMagic)) return bytes;
  require(bytes.size() >= 20, "the wrapper is cut short");
  const uint64_t offset = load_unaligned<uint32_t>(&bytes[8]);
  const uint64_t size = load_unaligned<uint32_t>(&bytes[12]);
  require(offset + size <= bytes.size(), "the wrapper is cut short");
  return bytes.substr(offset, size);
}

}  // namespace

Reader::Reader(std::string_view bytes, Module& module)
    : module_(module),
      stream_(bytes),
      allowance_(kBaseAllowance + kAllowancePerByte * bytes.size()) {}

void Reader::spend(uint64_t count, uint64_t bytes_each) {
  if (count > allowance_ / bytes_each)
    unsupported(concat("bitcode that unpacks to over ", kAllowancePerByte, " times its size"));
  allowance_ -= count * bytes_each;
}

void Reader::refuse_record(std::string_view kind) const {
  unsupported(concat("the ", kind, " record with code ", record_.code, " in bitcode"));
}

// The string table follows the module that needs it, so the module is skipped at first.
void Reader::read() {
  stream_.seek(kMagic.size() * 8);
  uint64_t module_position = 0;
  bool has_strings = false;
  while (stream_.bits_left() > kPaddingBits) {
    const uint64_t position = stream_.position();
    require(stream_.next(record_) == StreamReader::Entry::Block, "expected a block");
    switch (static_cast<BlockCode>(record_.code)) {
      case BlockCode::Identification: read_identification(); break;
      case BlockCode::Strings:
        has_strings = true;
        stream_.read_block(record_, [&] { string_table_ = record_.blob; });
        break;
      case BlockCode::Module:
        if (std::exchange(module_position, position) != 0)
          unsupported("bitcode with several modules");
        [[fallthrough]];
      default: stream_.skip_block();
    }
  }
  require(module_position != 0 && has_strings, "the file lacks a module or its string table");
  stream_.seek(module_position);
  stream_.next(record_);
  read_module();
}

void Reader::read_identification() {
  stream_.read_block(record_, [&] {
    if (record_.code == kEpoch && record_.take() != 0) unsupported("bitcode of a later epoch");
    if (record_.code != kProducer) return;
    const std::string producer = record_.take_text();
    if (!producer.starts_with("LLVM")) return;
    unsigned version = kNewestLlvm;
    std::from_chars(producer.data() + 4, producer.data() + producer.size(), version);
    if (version < kOldestLlvm || version > kNewestLlvm) {
      unsupported(concat("bitcode from LLVM ", version, "; Dropforge reads that of LLVM ",
                         kOldestLlvm, " to ", kNewestLlvm, ", and llvm-dis turns any into text"));
    }
  });
}

void Reader::read_module() {
  stream_.enter_block(record_.code);
  if (stream_.next(record_) != StreamReader::Entry::Record ||
      static_cast<ModuleCode>(record_.code) != ModuleCode::Version ||
      record_.take() != kModuleVersion) {
    unsupported("bitcode without a string table, from before LLVM 5");
  }
  for (auto entry = stream_.next(record_); entry != StreamReader::Entry::End;
       entry = stream_.next(record_)) {
    entry == StreamReader::Entry::Record ? read_module_record()
                                         : read_inner_block(static_cast<BlockCode>(record_.code));
  }
  finish_module();
}

void Reader::read_inner_block(BlockCode block) {
  const auto each = [&](auto on_record) { stream_.read_block(record_, on_record); };
  switch (block) {
    case BlockCode::BlockInfo: return each([] {});
    case BlockCode::Types: return read_types();
    case BlockCode::Constants: return read_constants();
    case BlockCode::Metadata: return read_metadata();
    case BlockCode::Function: return read_body();
    case BlockCode::AttributeGroups: return each([&] { read_attribute_group(); });
    case BlockCode::AttributeLists: return each([&] { read_attribute_list(); });
    case BlockCode::BundleTags: return each([&] { bundle_tags_.push_back(take_string()); });
    case BlockCode::SyncScopes: return each([&] { sync_scopes_.push_back(take_string()); });
    case BlockCode::AttachmentKinds:
      return each([&] {
        const uint64_t number = record_.take();
        require(!record_.empty(), "a kind of attachment has no name");
        attachment_kinds_[number] = take_string();
      });
    // Use lists, summaries and offsets say nothing about the program.
    default: return stream_.skip_block();
  }
}

StringId Reader::take_string() { return module_.strings.intern(record_.take_text()); }

StringId Reader::take_table_string() {
  const uint64_t start = record_.take();
  const uint64_t size = record_.take();
  if (size == 0) return {};
  require(start <= string_table_.size() && size <= string_table_.size() - start,
          "a name lies outside the string table");
  spend(size, 1);
  return module_.strings.intern(string_table_.substr(start, size));
}

void Reader::read_module_record() {
  const auto code = static_cast<ModuleCode>(record_.code);
  switch (code) {
    case ModuleCode::Triple: module_.triple = record_.take_text(); return;
    case ModuleCode::SourceFile: module_.source_filename = record_.take_text(); return;
    case ModuleCode::Section: return sections_.push_back(take_string());
    case ModuleCode::Collector: return collectors_.push_back(take_string());
    case ModuleCode::NamesOffset:
    case ModuleCode::Hash: return;
    case ModuleCode::DataLayout:
      module_.data_layout = record_.take_text();
      alloca_space_ = default_address_space(module_.data_layout, 'A');
      return;
    case ModuleCode::Assembly:
      module_.assembly = record_.take_text();
      if (!module_.assembly.empty() && !module_.assembly.ends_with('\n')) module_.assembly += '\n';
      return;
    case ModuleCode::Comdat: {
      const StringId name = take_table_string();
      const uint64_t selection = record_.take() - 1;
      require(name && !module_.find_comdat(name) && selection < std::size(kComdatSelectionNames),
              "a comdat is malformed");
      return comdats_.push_back(
          module_.comdats.add({name, static_cast<Comdat::Selection>(selection)}));
    }
    default:
      const size_t kind = index_in(kGlobalCodes, code);
      if (kind == std::size(kGlobalCodes)) refuse_record("module");
      read_global(static_cast<GlobalKind>(kind));
  }
}

void Reader::read_global(GlobalKind kind) {
  Global global{.kind = kind, .name = take_table_string()};
  require(!module_.find_global(global.name), "two globals have one name");
  for (const Property property : properties_of(kind)) {
    // A variable's record stops after its section if the rest is all zero.
    if (record_.empty() && kind == GlobalKind::Variable && property == Property::Visibility) break;
    read_property(global, property);
  }
  if (!record_.empty()) unsupported("a global with properties of a later LLVM");
  global.is_dso_local |= implies_dso_local(global);
  if (global.is_function()) {
    require(module_.types[global.value_type].kind == TypeKind::Function,
            "a function lacks a function type");
  }
  const GlobalId id = module_.add_global(std::move(global));
  values_.emplace_back(id);
  if (module_[id].body) {
    defined_functions_.push_back(id);
  } else if (kind == GlobalKind::Function) {
    upgrade_signature(module_[id].intrinsic, module_[id].value_type, module_[id].attributes);
  }
}

void Reader::read_property(Global& global, Property property) {
  if (property == Property::Partition) {
    global.partition = take_table_string();
    return;
  }
  const uint64_t word = record_.take();
  const auto below = [&](uint64_t limit) {
    require(word < limit, "a global's property is out of range");
    return word;
  };
  const auto optional_value = [&] { return word == 0 ? Value() : later(word - 1); };
  switch (property) {
    case Property::ValueType: global.value_type = item(types_, word); break;
    case Property::ConstantAndSpace:
      global.is_constant = (word & 1) != 0;
      global.type = pointer_type(word >> 2);
      break;
    case Property::Space: global.type = pointer_type(word); break;
    case Property::Convention:
      global.convention = static_cast<CallingConvention>(below(kConventionMask + 1));
      break;
    case Property::IsDeclaration:
      if (word == 0) global.body = BodyPointer(Body());
      break;
    case Property::Initializer: global.initializer = optional_value(); break;
    case Property::Target: global.initializer = later(word); break;
    case Property::Linkage:
      global.linkage = static_cast<Linkage>(index_in(kLinkageCodes, word));
      require(global.linkage <= Linkage::ExternWeak, "a linkage is unknown");
      break;
    case Property::Align: global.align = to_align(word); break;
    case Property::Section: global.section = optional_item(sections_, word); break;
    case Property::Visibility:
      global.visibility = static_cast<Visibility>(below(std::size(kVisibilityNames)));
      break;
    case Property::ThreadLocal:
      global.thread_local_mode = static_cast<ThreadLocal>(below(std::size(kThreadLocalNames)));
      break;
    case Property::UnnamedAddress:
      global.unnamed_address = kUnnamedAddresses[below(std::size(kUnnamedAddresses))];
      break;
    case Property::ExternallyInitialized: global.is_externally_initialized = word != 0; break;
    case Property::DllStorage:
      global.dll_storage = static_cast<DllStorage>(below(std::size(kDllStorageNames)));
      break;
    case Property::Comdat: global.comdat = optional_item(comdats_, word); break;
    case Property::Attributes: global.attributes = optional_item(attribute_lists_, word); break;
    case Property::DsoLocal: global.is_dso_local = word != 0; break;
    case Property::Sanitizers: global.sanitizers = below(2 * kSanitizeAddressDynInit); break;
    case Property::CodeModel:
      global.code_model = module_.strings.intern(kCodeModels[below(std::size(kCodeModels))]);
      break;
    case Property::Collector: global.garbage_collector = optional_item(collectors_, word); break;
    case Property::Prologue: global.prologue = optional_value(); break;
    case Property::Prefix: global.prefix = optional_value(); break;
    case Property::Personality: global.personality = optional_value(); break;
    case Property::Partition: break;
  }
}

TypeId Reader::pointer_type(uint64_t address_space) {
  require(address_space < 1U << 24, "an address space is out of range");
  return module_.types.pointer(address_space);
}

Align Reader::to_align(uint64_t code) {
  require(code <= kMaxAlignCode, "an alignment is invalid");
  return {static_cast<uint8_t>(code)};
}

// Of the intrinsics that we know, only the lifetime markers and the masked accesses have changed
// since LLVM 19. The latter lose their alignment, which only promised something.
void Reader::upgrade_signature(Intrinsic intrinsic, TypeId& type, AttributeListId& attributes) {
  const int alignment = old_alignment_position(intrinsic);
  if (!is_lifetime_marker(intrinsic) && alignment == 0) return;
  const Type old = module_.types[type];
  if (alignment != 0) {
    if (old.members.size() != 4 || old.is_vararg) return;
    std::vector<TypeId> kept(old.members.begin(), old.members.end());
    kept.erase(kept.begin() + alignment);
    type = module_.types.function(old.element, kept);
    const AttributeSetId own[] = {module_.attributes.at(attributes, kFunctionSlot)};
    attributes = module_.attributes.make_list(own);
    return;
  }
  if (old.members.size() != 2 || old.members[0] != kI64 || old.is_vararg) return;
  type = module_.types.function(old.element, old.members.subspan(1));
  const AttributeSetId slots[] = {module_.attributes.at(attributes, kFunctionSlot),
                                  {},
                                  module_.attributes.at(attributes, kFirstParameterSlot + 1)};
  attributes = module_.attributes.make_list(slots);
}

void Reader::finish_module() {
  require(bodies_read_ == defined_functions_.size(), "a function's body is missing");
  for (const GlobalId id : module_.order) {
    Global& global = module_[id];
    for (Value* value :
         {&global.initializer, &global.prologue, &global.prefix, &global.personality}) {
      if (*value) *value = item(values_, number_of_later(*value));
    }
    // When LLVM 22 upgrades a lifetime marker, it leaves behind one that takes only the size.
    if (is_lifetime_marker(global.intrinsic) && global.is_declaration() &&
        module_.name_of(id).ends_with(".i64")) {
      module_.erase_global(id);
    }
  }
  for (const ConstantId id : module_.constants.ids()) {
    const Constant& constant = module_.constants[id];
    if (constant.kind != ConstantKind::BlockAddress) continue;
    const Global& function = module_[constant.operands()[0].global()];
    require(
        function.has_code() && constant.operands()[1].block().index < function.body->block_limit(),
        "a blockaddress names no block");
  }
  module_.trim();
}

void Reader::read_attribute_group() {
  if (record_.code != kAttributeGroup) refuse_record("attribute");
  const uint64_t number = record_.take();
  const uint32_t slot = decode_slot(record_.take());
  std::vector<Attribute> attributes;
  while (!record_.empty()) {
    attributes.push_back(take_attribute(record_, module_.strings, [&] { return take_type(); }));
    if (attributes.size() > kMaxAttributes)
      unsupported(concat("more than ", kMaxAttributes, " attributes in one place"));
  }
  groups_[number] = {slot, module_.attributes.make_set(attributes)};
}

void Reader::read_attribute_list() {
  if (record_.code != kAttributeList) refuse_record("attribute");
  std::vector<AttributeSetId> slots;
  for (const uint64_t number : record_.take_rest()) {
    const auto found = groups_.find(number);
    require(found != groups_.end(), "an attribute group does not exist");
    const auto [slot, set] = found->second;
    if (slot >= slots.size()) {
      spend(size_t{slot} + 1 - slots.size(), sizeof(AttributeSetId));
      slots.resize(size_t{slot} + 1);
    }
    require(!std::exchange(slots[slot], set), "two attribute groups are for one place");
  }
  attribute_lists_.push_back(module_.attributes.make_list(slots));
}

}  // namespace bitcode

bool is_bitcode(std::string_view bytes) {
  return bytes.starts_with(bitcode::kMagic) || bytes.starts_with(bitcode::kWrapperMagic);
}

ir::Module read_bitcode(std::string_view bytes, const std::string& file) {
  // The reader's tables hold no more items than the file has bits, and are indexed by 32.
  constexpr size_t kMaxBytes = size_t{1} << 29;
  ir::Module module;
  module.file = file;
  std::optional<bitcode::Reader> reader;
  try {
    bytes = bitcode::unwrap(bytes);
    bitcode::require(bytes.starts_with(bitcode::kMagic), "this is not bitcode");
    if (bytes.size() >= kMaxBytes) unsupported("bitcode of 512 MiB or more");
    reader.emplace(bytes, module).read();
  } catch (const InvalidInput& error) {
    const std::string place = reader ? concat(", near byte ", reader->byte_position()) : "";
    throw InvalidInput({file}, error.kind(), error.message() + place);
  } catch (const Unsupported& error) {
    throw Unsupported({file}, error.message());
  }
  return module;
}

}  // namespace dropforge::format
