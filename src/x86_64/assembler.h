// Turns a stream of instructions, labels and jumps into one function's bytes, or into its text.
//
// Jumps and padding, whose sizes depend on each other, are left out of the stream at first.
// `finish` settles their sizes and splices them in, then appends the constants and jump tables.
#pragma once

#include <vector>

#include "codegen/listing.h"
#include "codegen/target.h"
#include "x86_64/encode.h"

namespace dropforge::x86_64 {

/// A function's blocks are its first labels. As a memory operand's base, one is rip-relative.
using Label = mir::BlockId;

class Assembler {
 public:
  explicit Assembler(const codegen::Context& context) : context_(context), listing_(context) {}

  void start(const mir::Function& function, VectorForms forms, codegen::CompiledFunction& output);
  void finish();

  void put(const mir::Inst& inst) {
    if (is_listing_) [[unlikely]] {
      return list(inst);
    }
    const Encoded encoded = encode(inst, forms_, stream_.room(kEncodingRoom));
    stream_.commit(encoded.end);
    if (encoded.relative != nullptr) note_reference(inst, encoded);
  }

  Label create_label() { return labels_.add({}); }
  void bind(Label label);
  void align(unsigned log2);
  void jump(Label target) { jump_with(kAlways, target); }
  void jump_if(Condition condition, Label target) {
    jump_with(static_cast<uint8_t>(condition), target);
  }

  enum class Transfer : uint8_t { Call = 0xe8, Jump = 0xe9 };
  void transfer(Transfer kind, mir::SymbolId target);
  /// Leaves the address in rax. Linkers recognise these exact bytes, and rewrite them.
  void call_for_thread_local(mir::SymbolId variable, mir::SymbolId resolver);

  void unwind(object::UnwindStep step);
  void mark_place(ir::MetadataId place);
  /// Only in a listing.
  void put_assembly(const mir::Inst& inst) { listing_.put_assembly(inst); }
  void put_no_ops(uint32_t bytes);
  /// Binds the record's label.
  void add_stack_map(codegen::StackMapRecord record);

  /// Memory that holds the number, in `size` aligned bytes.
  Label constant(const mir::Words& words, uint32_t size) {
    return data_.constant(words, size, [&] { return create_label(); });
  }
  /// Memory that holds each target's distance from `table`, in 32 bits.
  void jump_table(Label table, std::span<const mir::ListEntry> targets) {
    data_.add_table({table, targets});
  }

 private:
  static constexpr uint8_t kAlways = 16, kPadding = 17;

  /// A place in the stream, and how many gaps come before it.
  struct Mark {
    uint32_t offset = 0;
    uint32_t gaps = 0;
  };

  /// A jump, or padding.
  struct Gap {
    uint32_t offset;
    Label target;
    uint8_t kind;  ///< A condition, kAlways or kPadding.
    uint8_t size;
    uint8_t alignment;  ///< In bytes.
  };

  struct Reference {
    Mark field;
    mir::Value target;  ///< A label or a symbol.
    uint32_t relocation;
    int32_t addend;
  };

  Mark here() const { return {stream_.size(), static_cast<uint32_t>(gaps_.size())}; }
  uint32_t final_offset(Mark mark) const { return mark.offset + growth_[mark.gaps]; }
  void put_bytes(std::initializer_list<uint8_t> bytes);
  void note_reference(const mir::Inst& inst, Encoded encoded);
  void jump_with(uint8_t kind, Label target);
  void settle_gaps();
  void splice_gaps();
  void resolve_references();
  void list(const mir::Inst& inst);
  std::string text_of(mir::Value place) const { return listing_.text_of(place); }

  const codegen::Context& context_;
  const mir::Function* function_ = nullptr;
  codegen::CompiledFunction* output_ = nullptr;
  VectorForms forms_ = VectorForms::Sse;
  bool is_listing_ = false;

  Buffer<uint8_t> stream_;
  SideTable<Label, Mark> labels_;
  std::vector<Gap> gaps_;
  std::vector<uint32_t> growth_;  ///< The total size of the gaps before each, and of all.
  std::vector<Reference> references_;
  std::vector<Mark> unwind_marks_;
  std::vector<Mark> place_marks_;
  codegen::FunctionData data_;
  codegen::Listing listing_;
};

}  // namespace dropforge::x86_64
