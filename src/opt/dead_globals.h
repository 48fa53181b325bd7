#pragma once

#include "ir/module.h"

namespace dropforge::opt {

/// Erases the globals that no other module can need, and that nothing which stays refers to.
void remove_dead_globals(ir::Module& module, std::span<const ir::GlobalId> kept = {});

}  // namespace dropforge::opt
