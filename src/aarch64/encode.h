// One instruction as a word or as text. Its registers are physical, and its immediate fits.
//
// In a row's text, % and a letter start a placeholder:
//   r f, then an operand's number   a general or a float register of the instruction's size
//   w x b h s d q v, the same       that view of the register; operand z is the zero register
//   i  the immediate    <  a left shift by it, if any    @  the condition    m  the memory operand
//   z  a narrow access's suffix    Z  the same, with one for words    l  a label or a symbol
//   a y, then an operand's number   a vector of the row's width: of its lanes, or of bytes
//   p A F, the same    with lanes twice as wide: of the row's width, of 128 bits, or just one
//   e E, the same      the lane that the immediate names; the second of two
//   t  the arrangement of `a`    2  "2", if the row is for 128 bits
#pragma once

#include <string>

#include "aarch64/table.h"

namespace dropforge::aarch64 {

uint32_t encode(const mir::Inst& inst);

/// The bits that stand for a distance, in a row with that field.
uint32_t encode_distance(Field field, int64_t distance);
bool reaches(Field field, int64_t distance);

/// Whether Inst::immediate is one that the row can hold.
bool has_valid_immediate(const mir::Inst& inst);

/// One line. `place` is the text of its label or symbol.
void append_instruction(std::string& out, const mir::Inst& inst, std::string_view place);

}  // namespace dropforge::aarch64
