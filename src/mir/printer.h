// Writes machine functions as text. Registers and blocks are numbered in the order of the layout,
// so the text does not depend on how a function came to be.
#pragma once

#include <string>

#include "mir/machine.h"

namespace dropforge::mir {

/// `function` is verified.
void print_function(std::string& out, const Function& function, const Machine& machine);

/// For messages, so the instruction may be invalid. Each call numbers the whole function.
std::string print_instruction(const Function& function, const Machine& machine, const Inst& inst);

}  // namespace dropforge::mir
