// Places a function's stack slots below one aligned address, the top of its locals.
#pragma once

#include "mir/function.h"

namespace dropforge::codegen {

struct LocalArea {
  /// The strictest alignment that any slot or outgoing argument needs.
  static uint32_t alignment_of(const mir::Function& function);

  /// The end of the area that is next to the register that addresses it.
  enum class Anchor : bool { Bottom, Top };

  /// `reserved` bytes below the top are in use already. Throws Unsupported from 2 GiB on.
  void lay_out(const mir::Function& function, uint32_t reserved, Anchor anchor);

  SideTable<mir::SlotId, uint32_t> depths;  ///< How far below the top each local slot starts.
  uint32_t size = 0;                        ///< With `reserved`.
};

}  // namespace dropforge::codegen
