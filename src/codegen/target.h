// The interface that a back end fills. Each thread has its own instance, which keeps its scratch.
#pragma once

#include <bit>
#include <string>
#include <vector>

#include "codegen/context.h"
#include "codegen/stack_map_record.h"
#include "mir/machine.h"
#include "object/unwind.h"
#include "support/text.h"

namespace dropforge::codegen {

/// Of a set that is not empty.
inline mir::Physical lowest(mir::RegisterSet set) {
  return static_cast<mir::Physical>(std::countr_zero(set));
}

struct RegisterFile {
  mir::RegisterSet general = 0;  ///< What may be allocated, in each bank.
  mir::RegisterSet vector = 0;
  mir::RegisterSet caller_saved = 0;
  mir::Physical scratch = 0;  ///< A vector register, for moves that need a temporary.

  mir::RegisterSet bank_of(mir::Type type) const {
    return mir::needs_vector_register(type) ? vector : general;
  }
};

/// Consecutive blocks whose calls unwind to one place.
struct CallRange {
  mir::BlockId first{};  ///< None from the start of the function.
  mir::BlockId end{};    ///< None to its end.
  mir::BlockId pad{};    ///< None if they unwind to the caller.
};

/// What a listing calls a block.
inline std::string block_label(mir::SymbolId function, mir::BlockId block) {
  return concat(".Lb", function.index, "_", block.index);
}

/// In a listing, starts a line that stands for a SOURCE_PLACE; its number follows.
inline constexpr std::string_view kPlaceMark = "\t#place ";

/// One function's code. Offsets count from its start.
struct CompiledFunction {
  struct Label {
    mir::SymbolId symbol;
    uint32_t offset;
  };

  struct SourcePlace {
    uint32_t offset;
    ir::MetadataId place;
  };

  std::vector<uint8_t> bytes;  ///< The code, then its constants and jump tables.
  uint32_t code_size = 0;
  uint32_t alignment = 1;
  /// A symbol beyond the module's is an index into `routines`.
  std::vector<object::Relocation> relocations;
  std::vector<std::string> routines;
  std::vector<object::UnwindStep> unwind_steps;
  std::vector<Label> labels;
  std::vector<SourcePlace> places;
  SideTable<mir::BlockId, uint32_t> block_offsets;  ///< Only for a function with landing pads.
  std::string listing;  ///< Text in place of all the above, from the function's label on.
  std::vector<StackMapRecord> stack_maps;
  uint64_t frame_size = 0;  ///< For stack maps: without a return address that a call pushes.

  // The target leaves these alone.
  uint16_t prefix_nops = 0;
  bool is_patchable = false;
  mir::Handlers handlers;
  std::vector<CallRange> call_ranges;
};

/// The relocations that data needs, by ELF's numbers.
struct DataRelocations {
  uint32_t absolute64;
  uint32_t absolute32;
  uint32_t relative64;
  uint32_t relative32;
};

class Target : public mir::Machine {
 public:
  /// Sets the tables up for one function's CPU. Cheap if that has not changed.
  virtual void configure(const target::Features& features) = 0;

  /// Replaces generic instructions by the target's. COPY, G_PHI, G_BR and those of calls remain.
  virtual void select(mir::Function& function) = 0;

  /// The registers that this function's frame leaves to the allocator.
  virtual RegisterFile registers_for(const mir::Function& function) const = 0;

  /// Lays out the frame and writes the code of a function whose registers are allocated.
  virtual void emit(const mir::Function& function, CompiledFunction& output) = 0;

  void allow(std::initializer_list<mir::Opcode> opcodes, mir::ClassSet result,
             mir::ClassSet source) {
    for (const mir::Opcode opcode : opcodes) legality[opcode] = {result, source};
  }

  /// Set before `configure`: only floats and vectors may change vector registers.
  bool spares_vector_registers = false;

  DataRelocations data_relocations{};
  bool always_fuses_multiply_add = false;  ///< Every CPU of the architecture can.
  bool links_frames_that_call = false;     ///< Only a leaf needs asking to keep a frame pointer.
};

}  // namespace dropforge::codegen
