// Reads a piece of text into a module that exists, for builders that are handed raw text. The text
// may name the module's globals and structs. After an error, the module is fit only to be dropped.
#pragma once

#include <string_view>

#include "ir/module.h"

namespace dropforge::format {

/// `text` is without the type, and holds no `blockaddress`.
ir::Value parse_constant(std::string_view text, ir::TypeId type, ir::Module& module);

/// `position` is kOnFunction, kOnResult or kOnParameter. Groups such as `#0` are not allowed.
ir::AttributeSetId parse_attributes(std::string_view text, uint8_t position, ir::Module& module);

}  // namespace dropforge::format
