// What attributes, the table of intrinsics and the C standard promise about a call.
#pragma once

#include <optional>

#include "opt/facts.h"

namespace dropforge::opt {

class DeclaredEffects {
 public:
  explicit DeclaredEffects(const ir::Module& module) : module_(module), by_set_(module.attributes.set_count()) {}

  Effects of_function(ir::GlobalId function);
  Effects of_attributes(ir::AttributeListId list);

 private:
  const ir::Module& module_;
  SideTable<ir::AttributeSetId, std::optional<Effects>> by_set_;
};

}  // namespace dropforge::opt
