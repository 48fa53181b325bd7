#include "codegen/sections.h"

#include <elf.h>

#include "support/text.h"

namespace dropforge::codegen {
namespace {

struct Usual {
  std::string_view name;
  uint64_t flags;
  std::string_view attribute{};  ///< With which `#pragma clang section` names another.
};

// In the order of Contents.
constexpr Usual kUsual[] = {
    {".text", SHF_ALLOC | SHF_EXECINSTR},
    {".rodata", SHF_ALLOC, "rodata-section"},
    {".data.rel.ro", SHF_ALLOC | SHF_WRITE, "relro-section"},
    {".data", SHF_ALLOC | SHF_WRITE, "data-section"},
    {".bss", SHF_ALLOC | SHF_WRITE, "bss-section"},
    {".tdata", SHF_ALLOC | SHF_WRITE | SHF_TLS},
    {".tbss", SHF_ALLOC | SHF_WRITE | SHF_TLS},
};

// Assemblers and linkers tell these types by name.
uint32_t type_by_name(std::string_view name) {
  constexpr std::pair<std::string_view, uint32_t> kTypes[] = {{".bss", SHT_NOBITS},
                                                              {".tbss", SHT_NOBITS},
                                                              {".init_array", SHT_INIT_ARRAY},
                                                              {".fini_array", SHT_FINI_ARRAY},
                                                              {".preinit_array", SHT_PREINIT_ARRAY},
                                                              {".note", SHT_NOTE}};
  for (const auto& [prefix, type] : kTypes) {
    if (name.starts_with(prefix) && (name.size() == prefix.size() || name[prefix.size()] == '.'))
      return type;
  }
  return SHT_PROGBITS;
}

}  // namespace

Sections::Sections(const ir::Module& module, object::Object& object)
    : module_(module), object_(object) {
  const ir::GlobalId used = module.find_global("llvm.used");
  if (!used || module[used].kind != ir::GlobalKind::Variable || module[used].is_declaration())
    return;
  const ir::Constant* list = module.constant_record(module[used].initializer);
  if (list == nullptr || list->kind != ir::ConstantKind::Aggregate) return;
  for (const ir::Value member : list->operands()) {
    if (member.is_global() && module[member.global()].name)
      is_retained_.set(module[member.global()].name, true);
  }
}

std::string_view Sections::section_asked_by(const ir::Global& global, Contents contents) const {
  if (global.section) return module_.strings[global.section];
  const std::string_view key = kUsual[static_cast<size_t>(contents)].attribute;
  if (!global.attributes || key.empty()) return {};
  const ir::Attribute* found = module_.attributes.find(
      module_.attributes.at(global.attributes, ir::kFunctionSlot), module_.strings.find(key));
  return found != nullptr ? module_.strings[found->text] : "";
}

object::SectionId Sections::for_global(const ir::Global& global, Contents contents) {
  const auto kind = static_cast<size_t>(contents);
  const bool is_retained = is_retained_.get(global.name);
  const std::string_view asked = section_asked_by(global, contents);
  if (asked.empty() && !global.comdat && !is_retained) {
    if (!usual_[kind]) usual_[kind] = named(std::string(kUsual[kind].name), contents, {});
    return usual_[kind];
  }
  // A linker drops or keeps whole sections, so what it must keep stays apart from the rest.
  const std::string_view suffix =
      global.comdat ? module_.strings[module_.comdats[global.comdat].name] : "retained";
  const object::SectionId id =
      named(asked.empty() ? concat(kUsual[kind].name, ".", suffix) : std::string(asked), contents,
            global.comdat);
  if (is_retained) object_.sections[id].flags |= SHF_GNU_RETAIN;
  return id;
}

object::SectionId Sections::named(std::string name, Contents contents, ir::ComdatId comdat) {
  object::SectionId& id = by_name_[{name, comdat}];
  if (!id) {
    if (comdat && !groups_.get(comdat)) {
      const ir::Comdat& record = module_.comdats[comdat];
      groups_.set(comdat,
                  object_.groups.add({object_.names.intern(module_.strings[record.name]),
                                      record.selection != ir::Comdat::Selection::NoDeduplicate}));
    }
    const uint32_t type = type_by_name(name);
    id =
        object_.sections.add({.name = std::move(name), .type = type, .group = groups_.get(comdat)});
  }
  object_.sections[id].flags |= kUsual[static_cast<size_t>(contents)].flags;
  return id;
}

}  // namespace dropforge::codegen
