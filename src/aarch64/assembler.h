// Turns a stream of instructions and labels into one function's bytes, and perhaps its text.
//
// Each reference to a label is first taken to be in reach, as it nearly always is. If `finish`
// finds otherwise, the function is emitted again with longer sequences in those places. The GNU
// assembler relaxes nothing, so text takes the same rounds.
#pragma once

#include <vector>

#include "aarch64/encode.h"
#include "aarch64/forms.h"
#include "codegen/listing.h"
#include "codegen/target.h"

namespace dropforge::aarch64 {

/// A function's blocks are its first labels.
using Label = mir::BlockId;

/// A relocation, and the operator that asks for it in text.
struct Modifier {
  uint32_t relocation;
  std::string_view text{};
};

class Assembler {
 public:
  explicit Assembler(const codegen::Context& context)
      : is_listing_(context.settings.writes_listing), listing_(context) {}

  /// Calls `emit_code()` until all is in reach. It must emit the same each time.
  void assemble(const mir::Function& function, codegen::CompiledFunction& output, auto emit_code) {
    is_far_.clear();
    round_ = 0;
    do {
      start(function, output);
      emit_code();
    } while (!finish());
  }

  void put(const mir::Inst& inst, std::string_view place = {}) {
    words_.push_back(encode(inst));
    if (is_listing_) [[unlikely]] {
      append_instruction(output_->listing, inst, place);
    }
  }
  void put(const mir::Inst& inst, Modifier modifier, mir::SymbolId symbol, int64_t addend = 0);
  /// Tells the linker that the next instruction calls the variable's descriptor.
  void mark_descriptor_call(mir::SymbolId variable);

  void load_integer(mir::Value to, uint64_t number, unsigned size);
  /// Either register may be sp. It may use x16, which `from` is not.
  void add(mir::Value to, mir::Value from, int64_t number);
  /// A load or store whose offset may be any. It may use x16.
  void access(mir::Inst inst);

  Label create_label() { return labels_.add(0); }
  void bind(Label label);
  void align(unsigned log2);
  /// A branch, ADR or a load of a literal. Out of reach, the last two use x16 and x17.
  void refer(const mir::Inst& inst, Label target);
  void jump(Label target) { refer({B}, target); }

  void unwind(object::UnwindStep step);
  void mark_place(ir::MetadataId place);
  /// Only in a listing. Each statement is taken for one instruction.
  void put_assembly(const mir::Inst& inst);
  void put_no_ops(uint32_t count);
  /// Binds the record's label.
  void add_stack_map(codegen::StackMapRecord record);

  Label constant(uint64_t low, uint64_t high, uint32_t size) {
    return data_.constant({low, high}, size, [&] { return create_label(); });
  }
  void jump_table(Label table, std::span<const mir::ListEntry> targets) {
    data_.add_table({table, targets});
  }

 private:
  struct Reference {
    uint32_t offset;
    Label target;
    Field field;       ///< None for a whole word.
    uint32_t ordinal;  ///< Among the calls of `refer`.
  };

  uint32_t here() const { return words_.size() * 4; }
  void start(const mir::Function& function, codegen::CompiledFunction& output);
  bool finish();
  bool resolve_references();
  void put_reference(const mir::Inst& inst, Label target, uint32_t ordinal);
  void put_far_address(mir::Value to, Label target);

  const bool is_listing_;
  const mir::Function* function_ = nullptr;
  codegen::CompiledFunction* output_ = nullptr;

  Buffer<uint32_t> words_;
  SideTable<Label, uint32_t> labels_;
  std::vector<Reference> references_;
  std::vector<bool> is_far_;  ///< By ordinal; empty in the first round.
  uint32_t next_ordinal_ = 0;
  int round_ = 0;
  codegen::FunctionData data_;
  codegen::Listing listing_;
};

/// The conditional branch that is taken when this one is not.
mir::Inst opposite_branch(mir::Inst branch);

}  // namespace dropforge::aarch64
