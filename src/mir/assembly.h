// An inline assembly statement, with its constraints parsed but not yet met.
#pragma once

#include <string_view>
#include <vector>

#include "mir/value.h"

namespace dropforge::mir {

struct AssemblyOperand {
  std::string_view codes;  ///< "r", "rm", "{ax}", ...; empty for a tied input.
  bool is_output = false;
  bool is_indirect = false;  ///< `value` is the address of the operand.
  int tied_to = -1;          ///< The output that shares this input's place.
  int label = 0;             ///< If not zero, the operand is this one of the targets.
  Type type{};               ///< None for an indirect operand that no register could hold.
  Value value{};             ///< For an output that is not indirect, the target fills it in.
};

struct Assembly {
  std::string_view text;
  bool is_intel_dialect = false;
  std::vector<AssemblyOperand> operands;  ///< As the text numbers them.
  std::vector<std::string_view> clobbers;
  /// Of `asm goto`: where it falls through, then its labels. The caller starts these blocks.
  std::vector<BlockId> targets;
};

}  // namespace dropforge::mir
