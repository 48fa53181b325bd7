// The `.llvm_stackmaps` section, in version 3 of LLVM's format.
#pragma once

#include <map>

#include "codegen/sections.h"
#include "codegen/target.h"

namespace dropforge::codegen {

class StackMaps {
 public:
  StackMaps(const Context& context, object::Object& object, const DataRelocations& relocations)
      : context_(context), object_(object), relocations_(relocations) {}

  /// The function is in the object already, and has records.
  void add_function(object::SymbolId function, const CompiledFunction& compiled);
  void finish(Sections& sections);

 private:
  void add_location(StackMapRecord::Location location);
  object::SymbolId name_listed_label(object::SymbolId function, mir::BlockId label);

  const Context& context_;
  object::Object& object_;
  DataRelocations relocations_;
  // The section's three tables, each with offsets from its own start.
  object::Section functions_;
  object::Section constants_;
  object::Section records_;
  uint32_t record_count_ = 0;
  std::map<int64_t, uint32_t> constant_indices_;
};

}  // namespace dropforge::codegen
