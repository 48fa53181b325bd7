// A function's language-specific data area: what its personality routine reads to find the landing
// pad for a call, and the types that it handles.
#pragma once

#include <map>

#include "codegen/sections.h"
#include "codegen/target.h"

namespace dropforge::codegen {

/// Covers all the code of a function that is laid out, in order.
std::vector<CallRange> find_call_ranges(const mir::Function& function);

class ExceptionTables {
 public:
  ExceptionTables(Sections& sections, object::Object& object, const DataRelocations& relocations)
      : sections_(sections), object_(object), relocations_(relocations) {}

  /// Adds the table to the object.
  object::Personality add(const CompiledFunction& compiled);
  /// Or to the function's own listing, which it returns.
  std::string add_to_listing(mir::SymbolId function, const CompiledFunction& compiled);

 private:
  /// A pointer to the symbol, so that the table itself needs no relocation at load time.
  object::SymbolId slot_for(mir::SymbolId symbol);

  Sections& sections_;
  object::Object& object_;
  DataRelocations relocations_;
  std::map<mir::SymbolId, object::SymbolId> slots_;
};

}  // namespace dropforge::codegen
