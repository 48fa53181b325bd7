#pragma once

#include "ir/module.h"
#include "support/error.h"

namespace dropforge::codegen {

/// Runs `work`. A failure that has no place yet gets that of the global, and its name.
template <typename Work>
void within(const ir::Module& module, ir::GlobalId global, Work work) {
  const auto placed = [&]<typename Failure>(const Failure& failure) {
    if (!failure.place().file.empty() || failure.place().line != 0) return failure;
    return Failure(module.place_of(global),
                   concat(failure.message(), ", in @", module.name_of(global)));
  };
  try {
    work();
  } catch (const Unsupported& failure) {
    throw placed(failure);
  } catch (const InternalError& failure) {
    throw placed(failure);
  }
}

}  // namespace dropforge::codegen
