#pragma once

#include "opt/function.h"

namespace dropforge::opt {

/// The bits of an integer of at most 64 bits that may be set, by a look at the last few
/// instructions that computed it. Those above its width are clear.
uint64_t possible_bits(const Function& function, Value value);

bool is_non_negative(const Function& function, Value value);

}  // namespace dropforge::opt
