// Checks what selection, register allocation and emission take for granted about a function in SSA
// form. It trusts that indices lie within their tables, as the Builder and the parser ensure.
#pragma once

#include <optional>
#include <string>

#include "mir/machine.h"

namespace dropforge::mir {

struct Fault {
  uint32_t position;  ///< An index into the code. An empty block has that of what follows it.
  std::string problem;
};

std::optional<Fault> find_fault(const Function& function, const Machine& machine);

/// For code that the compiler made: a fault is an InternalError that quotes the instruction.
void verify(const Function& function, const Machine& machine);

/// No generic instruction remains, other than G_PHI and G_BR.
bool is_selected(const Function& function);

}  // namespace dropforge::mir
