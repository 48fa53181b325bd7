// The questions that passes ask about attributes.
#pragma once

#include <algorithm>

#include "ir/module.h"

namespace dropforge::opt {

/// Of a function's attributes, or of a call's.
inline bool has_function_attribute(const ir::Module& module, ir::AttributeListId list,
                                   ir::AttributeKind kind) {
  return module.attributes.has(module.attributes.at(list, ir::kFunctionSlot), kind);
}

inline bool has_function_attribute(const ir::Module& module, ir::GlobalId function,
                                   ir::AttributeKind kind) {
  return has_function_attribute(module, module[function].attributes, kind);
}

/// The attribute `"key"="text"`, or null.
inline const ir::Attribute* find_function_attribute(const ir::Module& module, ir::GlobalId function,
                                                    std::string_view key) {
  const StringId interned = module.strings.find(key);
  return interned
             ? module.attributes.find(
                   module.attributes.at(module[function].attributes, ir::kFunctionSlot), interned)
             : nullptr;
}

/// The attributes of a function's parameter.
inline ir::AttributeSetId parameter_attributes(const ir::Module& module, ir::GlobalId function,
                                               size_t index) {
  return module.attributes.at(module[function].attributes, ir::kFirstParameterSlot + index);
}

inline bool has_by_value_parameter(const ir::Module& module, ir::AttributeListId list) {
  return std::ranges::any_of(module.attributes[list], [&](ir::AttributeSetId set) {
    return module.attributes.has(set, ir::AttributeKind::ByVal);
  });
}

}  // namespace dropforge::opt
