// What every stage knows about an opcode. Generic opcodes are listed in opcodes.def; a target
// continues the numbering with the rows of its instruction table.
//
// A signature reads "results=sources extras". Results take operands 0 and 4, sources 1 to 3.
//   Generic operands, where a capital stands for one type throughout:
//     T U  any type      I J  integers      F G  floats      V  a vector      e  V's element
//     c  i1, one per lane      C  like c, or a lone i1      p  a pointer      L  a block
//   Target operands; a capital may be a memory operand instead, whose base and index take 3 and 4:
//     r  a general register of the instruction's size      b w d q  one of 8, 16, 32 or 64 bits
//     x  a vector register      M  memory only      _  unused
//   Extras:
//     #  an immediate      ?  a predicate      @  a target's condition      %  a size
//     !  an offset and memory flags      *  a list
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "mir/value.h"

namespace dropforge::mir {

// Unscoped, so that targets can add opcodes and expansions read like the text form.
// NOLINTNEXTLINE(performance-enum-size)
enum Opcode : uint16_t {
#define OPCODE(name, ...) name,
#include "mir/opcodes.def"
#undef OPCODE
  kFirstTargetOpcode,
  kOpcodeLimit = 0xffff,
};

constexpr bool is_generic(Opcode opcode) {
  return opcode >= G_ASSERT_SEXT && opcode < kFirstTargetOpcode;
}

using Traits = uint16_t;
inline constexpr Traits kEffects = 1;  ///< Stays even if unused, and no load moves across it.
inline constexpr Traits kTerminator = 2;
inline constexpr Traits kCommutes = 4;
inline constexpr Traits kCall = 8;              ///< Clobbers the caller-saved registers.
inline constexpr Traits kTied = 16;             ///< The result overwrites operand 1's register.
inline constexpr Traits kEarlyClobber = 32;     ///< The result shares no source's register.
inline constexpr Traits kFoldsReload = 64;      ///< A spilled operand 2 may be read from its slot.
inline constexpr Traits kJumpsToLabels = 1024;  ///< Its targets are reached by their addresses.
inline constexpr Traits kPure = 2048;  ///< A target's instruction that may go if it is unused.
// These follow from the rest of the descriptor.
inline constexpr Traits kSecondResult = 128;
inline constexpr Traits kHasList = 256;
inline constexpr Traits kHasFixed = 512;

/// What fills the new high bits when an integer is widened.
enum class Extend : uint8_t { None, Any, Zero, Sign };

inline constexpr size_t kOperandCount = 5;
using FixedRegisters = std::array<Physical, kOperandCount>;
inline constexpr FixedRegisters kNoneFixed = {kNoRegister, kNoRegister, kNoRegister, kNoRegister,
                                              kNoRegister};

/// The part of a descriptor that passes read for every instruction.
struct Constraints {
  Traits traits = 0;
  FixedRegisters fixed = kNoneFixed;
  Extend widening = Extend::None;

  constexpr bool has(Traits wanted) const { return (traits & wanted) != 0; }
};
static_assert(sizeof(Constraints) == 8);

/// Text that lives in the table itself, so that loading the library relocates nothing.
template <size_t Capacity>
class InlineText {
 public:
  constexpr InlineText() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): written as a literal in tables.
  constexpr InlineText(const char* text) {
    for (; text[size_] != '\0'; ++size_) letters_[size_] = text[size_];
  }
  constexpr std::string_view view() const { return {letters_.data(), size_}; }

 private:
  std::array<char, Capacity> letters_{};
  uint8_t size_ = 0;
};

struct Descriptor {
  InlineText<39> name;
  InlineText<11> signature;
  InlineText<11> library;  ///< The routine's name, without the marks of its type.
  Constraints constraints;

  constexpr std::string_view results() const { return signature.view().substr(0, equals()); }
  constexpr std::string_view sources() const {
    const std::string_view rest = signature.view().substr(equals() + 1);
    return rest.substr(0, rest.find(' '));
  }
  constexpr bool has_extra(char mark) const {
    return signature.view().find(mark) != std::string_view::npos;
  }

  constexpr Descriptor with_derived_traits() const {
    Descriptor complete = *this;
    if (results().size() == 2) complete.constraints.traits |= kSecondResult;
    if (has_extra('*')) complete.constraints.traits |= kHasList;
    if (constraints.fixed != kNoneFixed) complete.constraints.traits |= kHasFixed;
    return complete;
  }

 private:
  constexpr size_t equals() const { return signature.view().find('='); }
};

constexpr bool may_be_memory(char letter) {
  return std::string_view("RBWDQXM").find(letter) != std::string_view::npos;
}

/// For a target's constant tables; all else calls `describe`.
constexpr std::array<Descriptor, kFirstTargetOpcode> make_generic_descriptors() {
  return {
#define OPCODE(name, signature, traits, widening, library)                      \
  Descriptor{#name, signature, library, {traits, kNoneFixed, Extend::widening}} \
      .with_derived_traits(),
#include "mir/opcodes.def"
#undef OPCODE
  };
}

/// `opcode` is not a target's.
const Descriptor& describe(Opcode opcode);

}  // namespace dropforge::mir
