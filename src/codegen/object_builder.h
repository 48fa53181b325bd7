// Gathers compiled functions, in the module's order, and then the data, into an object.
#pragma once

#include <optional>

#include "codegen/exception_table.h"
#include "codegen/line_table.h"
#include "codegen/sections.h"
#include "codegen/stack_maps.h"
#include "codegen/target.h"

namespace dropforge::codegen {

class ObjectBuilder {
 public:
  /// `object` is the one that the context declared its symbols in.
  ObjectBuilder(const Context& context, object::Object& object, const DataRelocations& relocations);

  void add_function(ir::GlobalId function, const CompiledFunction& compiled);
  void finish();

 private:
  object::SymbolId routine_symbol(std::string_view name);
  void add_patchable_entry(const ir::Global& global, object::SectionId code, uint64_t offset,
                           std::string& listing);
  void add_mapping_symbols(object::SectionId code, uint64_t start,
                           const CompiledFunction& compiled);

  const Context& context_;
  object::Object& object_;
  Sections sections_;
  DataRelocations relocations_;
  object::UnwindTable unwind_table_;
  ExceptionTables exception_tables_;
  StackMaps stack_maps_;
  object::SectionId mapped_as_code_;  ///< Its last mapping symbol says so.
  std::optional<LineTable> line_table_;
  SideTable<StringId, object::SymbolId> routines_;
};

}  // namespace dropforge::codegen
