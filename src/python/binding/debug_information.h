#pragma once

#include "ir/module.h"

namespace dropforge::python {

/// Such a module keeps its source lines through passes, and its code gets a line table.
bool has_debug_information(const ir::Module& module);

/// llvmlite's builder writes the fields of a node in alphabetical order, and programs expect to
/// read them back in LLVM's.
void order_debug_fields(ir::Module& module);

}  // namespace dropforge::python
