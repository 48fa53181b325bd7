// The AArch64 instruction table: operand roles, encoding and assembly text from one row each.
#pragma once

#include "mir/function.h"

namespace dropforge::aarch64 {

// Numbered as in the encoding, with the vector registers from 32. The emitter keeps x16 and x17 for
// itself, and x18 is left to the platform.
inline constexpr mir::Physical kX0 = 0, kX1 = 1, kX8 = 8, kX9 = 9, kX15 = 15, kX16 = 16, kX17 = 17,
                               kX19 = 19, kFp = 29, kLr = 30, kSp = 31, kV0 = 32;
inline constexpr mir::RegisterSet kGeneralRegisters = 0x1ff8'ffff,
                                  kVectorRegisters = 0xffff'ffff'0000'0000;
/// Of these vector registers, only the low 64 bits are saved.
inline constexpr mir::RegisterSet kCalleeSaved = 0x0000'ff00'1ff8'0000;

inline constexpr std::string_view kRegisterNames[] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10", "x11", "x12",
    "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25",
    "x26", "x27", "x28", "x29", "x30", "sp",  "v0",  "v1",  "v2",  "v3",  "v4",  "v5",  "v6",
    "v7",  "v8",  "v9",  "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19",
    "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31"};

/// As encoded: flipping bit 0 negates one.
enum class Condition : uint8_t { Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le };
inline constexpr std::string_view kConditionNames[] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs",
                                                       "vc", "hi", "ls", "ge", "lt", "gt", "le"};

#define TARGET_ROWS "aarch64/instructions.def"
#include "mir/target_rows.inc"

/// The lowest bit of the field for each of the first four operands, and for the condition.
struct Layout {
  static constexpr uint8_t kUnused = 255;

  std::array<uint8_t, 4> registers{kUnused, kUnused, kUnused, kUnused};
  uint8_t condition = 12;
  bool negates_condition = false;
  bool repeats_source = false;  ///< Operand 1 goes at bit 16 as well.
};

/// Which values of Inst::size a row takes, and how the encoding shows them.
struct Sizing {
  static constexpr uint8_t kInField = 0, kOfAccess = 30;

  uint8_t sizes = 0;       ///< A set; empty if the row ignores the size.
  uint8_t at = kInField;   ///< The lowest bit of the size, unless the row's field shows it.
  uint32_t wide_bits = 0;  ///< Set for 8 bytes.
};

/// What Inst::immediate means, or else the rest of the instruction.
enum class Field : uint8_t {
  None,
  Shift,           ///< Less than the operation's width.
  Extend,          ///< A left shift of 0 to 4.
  Addend,          ///< 12 bits, perhaps shifted left by 12.
  Mask,            ///< From `encode_mask`.
  Left,            ///< A count.
  Right,           ///< A count.
  Extract,         ///< From `bit_field`.
  Insert,          ///< From `bit_field`.
  Wide,            ///< 16 bits, and above them which quarter of the register they fill.
  Flags,           ///< N, Z, C and V.
  NumberAndFlags,  ///< The same, and five bits to compare with above them.
  Float,           ///< From `encode_float`.
  Hint,            ///< What to prefetch for.
  Pair,            ///< An offset in bytes.
  Barrier,         ///< Which accesses it orders.
  HintNumber,
  LaneLeft,   ///< A count.
  LaneRight,  ///< A count, from one to the lane's width.
  LaneSize,   ///< Nothing: the field shows only the size.
  Lane,       ///< An index.
  TwoLanes,   ///< From `lane_pair`.
  Byte,       ///< An index.
  EachLane,   ///< 8 bits.
  Memory,
  MemoryUxtw,
  MemorySxtw,
  // Inst::offset is the distance in bytes.
  Distance26,
  Distance19,
  BitAndDistance14,
};

struct Encoding {
  uint32_t bits;
  Sizing sizing;
  Layout layout;
  Field field;
  bool is_conditional;
  mir::InlineText<34> text;

  constexpr bool takes_size(unsigned size) const {
    return sizing.sizes == 0 || (sizing.sizes >> size & 1) != 0;
  }
  /// Of a vector row: it works on 128 bits.
  constexpr bool is_whole() const { return (bits >> 30 & 1) != 0; }
  constexpr bool is_memory() const { return field >= Field::Memory && field <= Field::MemorySxtw; }
};
static_assert(sizeof(Encoding) == 56);

extern const std::array<Encoding, static_cast<size_t>(Row::Count)> kEncodings;
inline const Encoding& encoding_of(mir::Opcode opcode) {
  return kEncodings[opcode - mir::kFirstTargetOpcode];
}

std::span<const mir::Descriptor> target_descriptors();
/// For every opcode, generic ones included.
const mir::Constraints* all_constraints();

}  // namespace dropforge::aarch64
