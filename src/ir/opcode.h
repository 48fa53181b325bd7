// One row per opcode, read by the parser, printer, builder, verifier and optimiser.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace dropforge::ir {

enum class Opcode : uint8_t {
#define OPCODE(name, ...) name,
#include "ir/opcodes.def"
#undef OPCODE
};

/// Opcodes of one shape share their syntax and their typing rule.
enum class Shape : uint8_t {
  Placeholder,
  Return,
  Branch,
  Switch,
  IndirectBr,
  Unreachable,
  Resume,
  Call,
  LandingPad,
  Funclet,
  IntBinary,
  FloatUnary,
  FloatBinary,
  Compare,
  Cast,
  Alloca,
  Load,
  Store,
  Fence,
  CmpXchg,
  AtomicRMW,
  GetElementPtr,
  Phi,
  Select,
  Freeze,
  VAArg,
  ExtractValue,
  InsertValue,
  ExtractElement,
  InsertElement,
  ShuffleVector,
  DebugRecord,
  Text,
};

/// Which keywords may follow the opcode.
enum class FlagSet : uint8_t { None, Wrap, Exact, Disjoint, NonNegative, SameSign, Gep, FastMath };

// The bits of Inst::flags and Constant::flags. Each set has its own meaning for them.
inline constexpr uint16_t kNoUnsignedWrap = 1, kNoSignedWrap = 2;
inline constexpr uint16_t kExact = 1, kDisjoint = 1, kNonNegative = 1, kSameSign = 1;
inline constexpr uint16_t kNoUnsignedSignedWrap = 2, kInBounds = 4;  // With kNoUnsignedWrap.
inline constexpr uint16_t kReassociate = 1, kNoNaNs = 2, kNoInfinities = 4, kNoSignedZeros = 8,
                          kAllowReciprocal = 16, kContract = 32, kApproximateFunctions = 64,
                          kFast = 127;
inline constexpr uint16_t kInAlloca = 1, kSwiftError = 2;
inline constexpr uint16_t kCleanup = 1, kUnwindsToBlock = 1, kArgumentList = 1;

struct FlagName {
  std::string_view text;
  uint16_t bits;
};

/// In printing order. A name that implies others ("fast", "inbounds") comes before them.
std::span<const FlagName> flag_names(FlagSet set);

inline constexpr uint8_t kTerminator = 1;
inline constexpr uint8_t kEffects = 2;  ///< Must stay even when its result is unused.
inline constexpr uint8_t kCommutes = 4;
inline constexpr uint8_t kMayTrap = 8;            ///< Must not run on a path where it did not.
inline constexpr uint8_t kInert = 16;             ///< Makes no code, and may stand among phis.
inline constexpr uint8_t kHoldsAttachments = 32;  ///< In `extra`; see Body::attachments.
inline constexpr uint8_t kPooled = 255;

struct OpcodeInfo {
  Shape shape;
  uint8_t operand_count;
  FlagSet flag_set;
  uint8_t traits;
};

inline constexpr OpcodeInfo kOpcodeInfo[] = {
#define OPCODE(name, text, shape, operands, flags, traits) \
  {Shape::shape, operands, FlagSet::flags, traits},
#include "ir/opcodes.def"
#undef OPCODE
};

inline constexpr std::string_view kOpcodeNames[] = {
#define OPCODE(name, text, ...) text,
#include "ir/opcodes.def"
#undef OPCODE
};

constexpr const OpcodeInfo& info(Opcode opcode) { return kOpcodeInfo[static_cast<size_t>(opcode)]; }
constexpr std::string_view name_of(Opcode opcode) {
  return kOpcodeNames[static_cast<size_t>(opcode)];
}
constexpr bool has_trait(Opcode opcode, uint8_t trait) {
  return (info(opcode).traits & trait) != 0;
}
constexpr bool is_terminator(Opcode opcode) { return has_trait(opcode, kTerminator); }

}  // namespace dropforge::ir
