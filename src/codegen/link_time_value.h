// A scalar constant as a linker can compute it.
#pragma once

#include "codegen/context.h"

namespace dropforge::codegen {

/// `added` - `subtracted` + `number`, where either symbol may be none.
struct LinkTimeValue {
  object::SymbolId added{};
  object::SymbolId subtracted{};
  int64_t number = 0;
};

/// For a pointer or an integer of at most 64 bits. Throws Unsupported if it has no such form.
LinkTimeValue evaluate(const Context& context, ir::Value constant);

}  // namespace dropforge::codegen
