// What a function's attributes, its module's flags and the compile's target features ask of the
// function's code. Whatever they ask for and the back end does not do is refused here, by name.
#pragma once

#include <array>
#include <string_view>

#include "codegen/target.h"

namespace dropforge::codegen {

struct FunctionPolicy {
  using Hooks = std::array<std::string_view, 2>;  ///< A profiler's routines; empty for none.

  target::Features features;
  bool fuses_multiply_add = false;
  bool keeps_frame_pointer = false;
  bool makes_tail_calls = false;
  bool makes_jump_tables = false;
  bool spares_vector_registers = false;  ///< Only floats and vectors may change them.
  bool is_naked = false;
  bool calls_fentry = false;
  uint32_t forced_alignment = 0;  ///< Of the stack, whatever the caller has left; zero for none.
  uint16_t prefix_nops = 0;
  uint16_t entry_nops = 0;
  Hooks entry_hooks{};
  Hooks exit_hooks{};
};

/// `attributes` are the function's own.
FunctionPolicy read_policy(const Context& context, const Target& target,
                           ir::AttributeSetId attributes);

}  // namespace dropforge::codegen
