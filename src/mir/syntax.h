// What the printer, the parser and the verifier agree on. docs/machine-ir.md describes the text.
#pragma once

#include <string_view>
#include <utility>

#include "mir/function.h"

namespace dropforge::mir {

inline constexpr std::string_view kBlockPrefix = "bb.", kSlotPrefix = "stack.";
inline constexpr std::string_view kSpecialSlotNames[kFirstLocalSlot] = {"incoming", "outgoing",
                                                                        "top"};
inline constexpr std::string_view kLikelihoodNames[] = {"", "likely", "unlikely", "plausible",
                                                        "doubtful"};

inline constexpr std::pair<std::string_view, uint8_t> kMemoryFlags[] = {
    {"volatile", kVolatile}, {"singlethread", kSingleThread}, {"library", kInLibrary}};

inline constexpr std::pair<std::string_view, bool FrameNeeds::*> kFrameFlags[] = {
    {"frame_pointer", &FrameNeeds::keeps_frame_pointer},
    {"dynamic", &FrameNeeds::is_dynamic},
    {"returns_twice", &FrameNeeds::calls_returns_twice},
    {"saves_all", &FrameNeeds::saves_all_registers},
    {"naked", &FrameNeeds::is_naked}};

inline constexpr std::pair<std::string_view, uint16_t FrameNeeds::*> kFrameCounts[] = {
    {"prefix_nops", &FrameNeeds::prefix_nops}, {"entry_nops", &FrameNeeds::entry_nops}};

/// Its operand is the index of a text.
constexpr bool is_assembly(Opcode opcode) { return opcode == INLINEASM || opcode == INLINEASM_BR; }

/// The place in Inst::operands of the first or second result.
constexpr size_t result_position(size_t ordinal) { return ordinal == 0 ? kResult : kSecond; }

/// Whether the source that has this letter in the signature is in memory.
constexpr bool is_memory_operand(char letter, Value operand) {
  return letter == 'M' || (may_be_memory(letter) && !operand);
}

/// A generic branch keeps its Likelihood in Inst::detail, and a target's in Inst::immediate.
constexpr bool has_likelihood(const Descriptor& descriptor) {
  return descriptor.sources().ends_with("LL") && !descriptor.has_extra('*');
}

enum class ListKind : uint8_t { None, Inputs, Targets, Registers };

constexpr ListKind list_kind(Opcode opcode, const Descriptor& descriptor) {
  if (!descriptor.constraints.has(kHasList)) return ListKind::None;
  if (opcode == G_PHI) return ListKind::Inputs;
  if ((opcode >= ARGUMENTS && opcode <= RETURN) || is_assembly(opcode) || opcode == STACKMAP ||
      opcode == PATCHPOINT)
    return ListKind::Registers;
  if (opcode >= kFirstTargetOpcode && !descriptor.constraints.has(kTerminator))
    return ListKind::Registers;
  return descriptor.constraints.has(kTerminator) && opcode >= G_ASSERT_SEXT ? ListKind::Targets
                                                                            : ListKind::None;
}

}  // namespace dropforge::mir
