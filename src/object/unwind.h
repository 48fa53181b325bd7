// Call frame information: how to find the caller's frame from any instruction.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "object/object.h"

namespace dropforge::object {

/// One change to the unwind rules. Each kind is the assembler's `.cfi_` directive of that name.
struct UnwindStep {
  enum class Kind : uint8_t {
    DefCfa,
    DefCfaOffset,
    DefCfaRegister,
    Offset,
    Restore,
    RememberState,
    RestoreState,
  };

  uint32_t code_offset = 0;  ///< From the function's start to where the change takes effect.
  Kind kind = Kind::DefCfa;
  uint8_t dwarf_register = 0;
  int32_t offset = 0;
};

/// Appends the step's directive as one line.
void append_directive(std::string& listing, const UnwindStep& step);

/// For a function that has landing pads.
struct Personality {
  SymbolId routine_slot{};  ///< Holds the routine's address.
  SymbolId table{};         ///< What the routine reads.
};

/// Writes an object's `.eh_frame` section, which the first function creates.
class UnwindTable {
 public:
  explicit UnwindTable(Object& object) : object_(object) {}

  /// `function` is defined and has its size. The entry follows the code even when another object
  /// overrides the symbol.
  void add_function(SymbolId function, std::span<const UnwindStep> steps,
                    Personality personality = {});

 private:
  size_t common_entry_for(SymbolId routine_slot);

  std::vector<std::pair<SymbolId, size_t>> common_entries_;
  Object& object_;
  SectionId section_;
  SymbolId code_start_;  ///< A temporary at the start of the latest function's section.
};

}  // namespace dropforge::object
