// `alwaysinline` holds where nothing is optimised too, wherever a program could tell: the function
// is `available_externally`, and so may be in no library; or the module asks for frame or return
// addresses. To inline the others as well would double the time of some unoptimised compiles.
#pragma once

#include "ir/module.h"
#include "target/data_layout.h"

namespace dropforge::opt {

/// Inlines each such call that can be, and erases the callees that are then dead. The module's
/// globals are verified; the functions that it touches, it verifies itself. The places that it
/// copies serve a line table, but are not valid debug information.
void inline_forced_calls(ir::Module& module, const target::DataLayout& data_layout);

}  // namespace dropforge::opt
