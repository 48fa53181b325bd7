#pragma once

#include "mir/builder.h"
#include "x86_64/x87.h"

namespace dropforge::x86_64 {

void lower_inline_assembly(mir::Builder& builder, X87& x87, mir::Assembly& assembly);

}  // namespace dropforge::x86_64
