// What becomes of each core and generic opcode on a target.
#pragma once

#include <string>

#include "mir/builder.h"

namespace dropforge::mir {

/// Why the opcode is refused on every target; empty if it is not.
std::string_view refusal_reason(Opcode opcode);

/// It only tells other tools or stages something, and makes no code here.
bool is_marker(Opcode opcode);

/// The opcode that this one is another spelling of, or itself. The patchable ones put
/// PATCHABLE_FUNCTION_EXIT before it.
constexpr Opcode plain_form(Opcode opcode) {
  return opcode == PHI                   ? G_PHI
         : opcode == PATCHABLE_RET       ? RETURN
         : opcode == PATCHABLE_TAIL_CALL ? TAIL_CALL
                                         : opcode;
}

/// Found by building the opcode on ordinary types and looking at the code that comes out:
/// "instruction", "lowered" by the target, "expansion", "library", "marker", or "refused: " and the
/// reason. Overwrites the builder's function.
std::string find_standing(Builder& builder, Opcode opcode);

}  // namespace dropforge::mir
