#pragma once

#include "mir/builder.h"

namespace dropforge::aarch64 {

void lower_inline_assembly(mir::Builder& builder, mir::Assembly& assembly);

}  // namespace dropforge::aarch64
