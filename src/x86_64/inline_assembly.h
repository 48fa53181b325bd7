// Meets the constraints of inline assembly by giving each operand a fixed register, so that to the
// allocator the statement is like a call, and its text is final at once.
#pragma once

#include "codegen/context.h"
#include "mir/builder.h"

namespace dropforge::x86_64 {

void lower_inline_assembly(const codegen::Context& context, mir::Builder& builder,
                           mir::Assembly& assembly);

}  // namespace dropforge::x86_64
