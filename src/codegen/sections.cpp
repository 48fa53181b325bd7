#include "codegen/sections.h"

#include <elf.h>

#include "support/text.h"

namespace dropforge::codegen {
namespace {

struct Usual {
  std::string_view name;
  uint64_t flags;
};

// In the order of Contents.
constexpr Usual kUsual[] = {
    {".text", SHF_ALLOC | SHF_EXECINSTR},
    {".rodata", SHF_ALLOC},
    {".data.rel.ro", SHF_ALLOC | SHF_WRITE},
    {".data", SHF_ALLOC | SHF_WRITE},
    {".bss", SHF_ALLOC | SHF_WRITE},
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

object::SectionId Sections::for_global(const ir::Global& global, Contents contents) {
  const auto kind = static_cast<size_t>(contents);
  if (global.section)
    return named(std::string(module_.strings[global.section]), contents, global.comdat);
  if (global.comdat) {
    return named(
        concat(kUsual[kind].name, ".", module_.strings[module_.comdats[global.comdat].name]),
        contents, global.comdat);
  }
  if (!usual_[kind]) usual_[kind] = named(std::string(kUsual[kind].name), contents, {});
  return usual_[kind];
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
