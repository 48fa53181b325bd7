// One instruction as bytes or as AT&T text. Its registers are physical. A memory operand's base is
// a register, none, or anything else for a place relative to the next instruction.
#pragma once

#include <string>

#include "x86_64/table.h"

namespace dropforge::x86_64 {

/// The encoder may write, though not use, this many bytes.
inline constexpr size_t kEncodingRoom = 24;

struct Encoded {
  uint8_t* end;
  uint8_t* relative;  ///< The 32-bit field that is left for a rip-relative distance, or null.
};

/// Where there is a choice of encodings, this makes the GNU assembler's.
Encoded encode(const mir::Inst& inst, VectorForms forms, uint8_t* out);

/// With its `%`. `size` is log2 of the bytes meant, which for a vector register matters only if it
/// is 32.
void append_register(std::string& out, mir::Physical reg, unsigned size);

/// One line. `place` is the text for a rip-relative base: "table" or "errno@GOTTPOFF".
void append_instruction(std::string& out, const mir::Inst& inst, VectorForms forms,
                        std::string_view place);

}  // namespace dropforge::x86_64
