// Gathers compiled functions, in the module's order, and then the data, into an object.
#pragma once

#include "codegen/sections.h"
#include "codegen/target.h"

namespace dropforge::codegen {

class ObjectBuilder {
 public:
  /// `object` is the one that the context declared its symbols in.
  ObjectBuilder(const Context& context, object::Object& object)
      : context_(context),
        object_(object),
        sections_(context.module, object),
        unwind_table_(object) {}

  void add_function(ir::GlobalId function, const CompiledFunction& compiled);
  void finish(const DataRelocations& relocations);

 private:
  object::SymbolId routine_symbol(std::string_view name);

  const Context& context_;
  object::Object& object_;
  Sections sections_;
  object::UnwindTable unwind_table_;
  SideTable<StringId, object::SymbolId> routines_;
};

}  // namespace dropforge::codegen
