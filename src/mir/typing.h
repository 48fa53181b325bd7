// The typing rules of core and generic opcodes, read from their signatures. They hold before
// legalisation, when the parser asks, as well as after, when the verifier does.
#pragma once

#include <string>

#include "mir/descriptor.h"

namespace dropforge::mir {

/// In the order of Inst::operands; none for a block or an absent operand.
using OperandTypes = std::array<Type, kOperandCount>;

/// What is wrong with these types for the opcode, or an empty string.
std::string find_type_fault(Opcode opcode, const OperandTypes& types);

}  // namespace dropforge::mir
