// The x86-64 instruction table: operand roles, encoding and assembly text from one row each.
#pragma once

#include <string>

#include "mir/function.h"

namespace dropforge::x86_64 {

// Numbered as in the encoding, with the vector registers from 16.
inline constexpr mir::Physical kRax = 0, kRcx = 1, kRdx = 2, kRbx = 3, kRsp = 4, kRbp = 5, kRsi = 6,
                               kRdi = 7, kR8 = 8, kR9 = 9, kR10 = 10, kR11 = 11, kXmm0 = 16;
inline constexpr mir::RegisterSet kGeneralRegisters = 0xffff, kVectorRegisters = 0xffff0000,
                                  kCalleeSaved = 0xf028;

inline constexpr std::string_view kRegisterNames[] = {
    "rax",  "rcx",  "rdx",  "rbx",  "rsp",   "rbp",   "rsi",   "rdi",   "r8",    "r9",   "r10",
    "r11",  "r12",  "r13",  "r14",  "r15",   "xmm0",  "xmm1",  "xmm2",  "xmm3",  "xmm4", "xmm5",
    "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"};

/// As encoded: flipping bit 0 negates one. The last two take two tests, and only BRANCH has them.
enum class Condition : uint8_t {
  O,
  No,
  B,
  Ae,
  E,
  Ne,
  Be,
  A,
  S,
  Ns,
  P,
  Np,
  L,
  Ge,
  Le,
  G,
  OrderedEqual,
  NeOrP
};
inline constexpr std::string_view kConditionNames[] = {"o",  "no", "b",  "ae", "e",   "ne",
                                                       "be", "a",  "s",  "ns", "p",   "np",
                                                       "l",  "ge", "le", "g",  "oeq", "une"};

/// How a memory operand reaches its symbol. It is kept in Inst::scale, as there is no index.
enum class Reach : uint8_t { Direct, GotEntry, TlsOffset, TlsDescriptor };
inline constexpr std::string_view kReachNames[] = {"", "got", "tls_offset", "tls_descriptor"};

#define TARGET_ROWS "x86_64/instructions.def"
#include "mir/target_rows.inc"

/// Which operand goes in each field of the encoding.
struct Layout {
  static constexpr uint8_t kUnused = 255;
  enum class Kind : uint8_t { ModRm, InOpcode, Bare, BareWithModRm, Pseudo };

  Kind kind = Kind::ModRm;
  uint8_t reg = kUnused;  ///< If unused, the row's extension goes here.
  uint8_t rm = kUnused;
  uint8_t vex = kUnused;
  /// The operands in AT&T order, after any immediate: r for reg, m for rm, v for vex.
  mir::InlineText<3> order{};
};

// Which values of Inst::size a row takes. With a choice, the size decides prefixes and, in its byte
// form, bit 0 of the opcode.
inline constexpr uint8_t kUnsized = 0, kSize32 = 4, kSize64 = 8, kWordSizes = 12, kAnySize = 15;
inline constexpr uint8_t kSize128 = 16, kSize256 = 32, kVectorSizes = 48;

inline constexpr uint32_t kImmediate8 = 1;
inline constexpr uint32_t kImmediate = 2;       ///< Of the operation's size, at most 32 bits.
inline constexpr uint32_t kShortImmediate = 4;  ///< The same, but one byte if it fits.
inline constexpr uint32_t kImmediate64 = 8;     ///< Inst::offset holds the high half.
inline constexpr uint32_t kAnyImmediate = 15;
inline constexpr uint32_t kAccumulator = 16;  ///< Has a form for rax without ModRM.
inline constexpr uint32_t kShiftsByOne = 32;  ///< Has a form for the count 1.
inline constexpr uint32_t kSwapsRegisters =
    64;  ///< Between registers, assemblers use its store form.
inline constexpr uint32_t kConditional = 128;
inline constexpr uint32_t kSse = 256;
inline constexpr uint32_t kVex = 512;
inline constexpr uint32_t kSuffix = 1024;  ///< The mnemonic ends in the size's letter.
inline constexpr uint32_t kByCl = 2048;
inline constexpr uint32_t kStar = 4096;
inline constexpr uint32_t kSetsFlags = 8192;
inline constexpr uint32_t kReadsFlags = 16384;
inline constexpr uint32_t kPacked = 1U << 15;     ///< The selector may fold a load into it.
inline constexpr uint32_t kWide = 1U << 16;       ///< Has the W bit whatever its size.
inline constexpr uint32_t kNarrowRm = 1U << 17;   ///< That operand is an xmm register at any size.
inline constexpr uint32_t kNarrowReg = 1U << 18;  ///< The same.
inline constexpr uint32_t kRegisterInImmediate = 1U << 19;  ///< Operand 3 goes there.
inline constexpr uint32_t kReadsDouble = 1U << 20;  ///< At 256 bits, twice what `reads` says.
/// For a memory operand that is smaller than the operation.
constexpr uint32_t reads(uint32_t bytes) { return bytes << 24; }

struct Encoding {
  Layout layout;
  uint8_t prefix;
  uint8_t map;
  uint8_t opcode;
  uint8_t extension;
  uint8_t sizes;
  /// The signature's letter for each field's operand, in lower case; 'm' if it is always memory.
  char reg_letter;
  char rm_letter;
  uint32_t flags;
  mir::InlineText<19> mnemonic;

  constexpr bool has(uint32_t wanted) const { return (flags & wanted) != 0; }
  /// log2 of the operation's bytes; 2 where there are none to speak of.
  constexpr unsigned size_of(const mir::Inst& inst) const {
    return sizes == kSize64 ? 3 : sizes <= kSize32 ? 2 : inst.size;
  }
  constexpr uint32_t memory_bytes(const mir::Inst& inst) const {
    const uint32_t stated = flags / reads(1);
    return stated == 0 ? 1U << inst.size : stated << (has(kReadsDouble) ? inst.size - 4 : 0);
  }
  constexpr bool is_memory(const mir::Inst& inst) const {
    return rm_letter == 'm' || !inst.operands[layout.rm];
  }
};
static_assert(sizeof(Encoding) == 40);

extern const std::array<Encoding, static_cast<size_t>(Row::Count)> kEncodings;
inline const Encoding& encoding_of(mir::Opcode opcode) {
  return kEncodings[opcode - mir::kFirstTargetOpcode];
}

enum class VectorForms : bool { Sse, Avx };

std::span<const mir::Descriptor> target_descriptors();
/// For every opcode, generic ones included.
const mir::Constraints* constraints_for(VectorForms forms);

}  // namespace dropforge::x86_64
