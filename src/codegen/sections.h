// Finds or creates the section that a global belongs in.
#pragma once

#include <map>
#include <string>

#include "ir/module.h"
#include "object/object.h"

namespace dropforge::codegen {

enum class Contents : uint8_t { Code, ReadOnly, Relocated, Data, Zero, ThreadData, ThreadZero };

class Sections {
 public:
  Sections(const ir::Module& module, object::Object& object);

  /// Honours the global's own section, its comdat, and `llvm.used`.
  object::SectionId for_global(const ir::Global& global, Contents contents);
  object::SectionId named(std::string name, Contents contents, ir::ComdatId comdat);

 private:
  std::string_view section_asked_by(const ir::Global& global, Contents contents) const;

  const ir::Module& module_;
  object::Object& object_;
  std::array<object::SectionId, 7> usual_{};
  std::map<std::pair<std::string, ir::ComdatId>, object::SectionId> by_name_;
  SideTable<ir::ComdatId, object::GroupId> groups_;
  SideTable<StringId, bool> is_retained_;  ///< By the name of a global.
};

}  // namespace dropforge::codegen
