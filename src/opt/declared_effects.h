// What attributes, the table of intrinsics and the C standard promise about a call.
#pragma once

#include <optional>

#include "opt/facts.h"

namespace dropforge::opt {

class DeclaredEffects {
 public:
  DeclaredEffects(const ir::Module& module, const Library& library);

  Effects of_function(ir::GlobalId function);
  Effects of_attributes(ir::AttributeListId list);

 private:
  Effects of_set(ir::AttributeSetId set);

  const ir::Module& module_;
  bool knows_library_;
  SideTable<ir::AttributeSetId, std::optional<Effects>> by_set_;
};

}  // namespace dropforge::opt
