// The module linker, with LLVM's rules.
#pragma once

#include "ir/module.h"

namespace dropforge::ir {

/// Copies `source` into `destination`, whose ids all stay valid: a definition that wins takes the
/// id of the global that it replaces. The source's declarations and its private, internal, linkonce
/// and available_externally definitions are copied only if something needs them.
///
/// A conflict throws InvalidInput of kind "LinkError", and leaves `destination` as it was. The cost
/// is linear in the source and in the appending arrays that it extends.
void link_modules(Module& destination, const Module& source);

}  // namespace dropforge::ir
