#pragma once

#include "mir/builder.h"

namespace dropforge::mir {

/// G_SDIV, G_UDIV, G_SREM or G_UREM; without a division instruction if the divisor is a constant.
Value build_division(Builder& builder, Opcode opcode, Value dividend, Value divisor);

}  // namespace dropforge::mir
