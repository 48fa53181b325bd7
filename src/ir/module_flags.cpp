#include "ir/module_flags.h"

#include <algorithm>

namespace dropforge::ir {

const MetadataField* find_module_flag(const Module& module, std::string_view name) {
  if (module.metadata.named.empty()) return nullptr;
  const auto flags = std::ranges::find(
      module.metadata.named, module.strings.find("llvm.module.flags"), &NamedMetadata::name);
  if (flags == module.metadata.named.end()) return nullptr;
  for (const MetadataId flag : flags->nodes) {
    const std::span<const MetadataField> fields = module.metadata[flag].fields;
    if (fields.size() == 3 && fields[1].kind == MetadataField::Kind::String &&
        module.strings[fields[1].string()] == name)
      return &fields[2];
  }
  return nullptr;
}

}  // namespace dropforge::ir
