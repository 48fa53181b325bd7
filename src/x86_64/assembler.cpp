#include "x86_64/assembler.h"

#include <elf.h>

#include <cstring>

#include "support/text.h"

namespace dropforge::x86_64 {
namespace {

constexpr uint8_t kShortJump = 2;
// Each round lengthens the jumps that the last one pushed out of reach. Real code needs two or
// three; after this many, all are made long, to keep the time linear.
constexpr int kMostRounds = 12;

void put_word(uint8_t* at, uint32_t word) { std::memcpy(at, &word, sizeof word); }

// The processor makers' recommended no-ops, of 1 to 9 bytes.
uint8_t* put_padding(uint8_t* out, size_t size) {
  constexpr uint8_t kNoOps[9][9] = {{0x90},
                                    {0x66, 0x90},
                                    {0x0f, 0x1f},
                                    {0x0f, 0x1f, 0x40},
                                    {0x0f, 0x1f, 0x44},
                                    {0x66, 0x0f, 0x1f, 0x44},
                                    {0x0f, 0x1f, 0x80},
                                    {0x0f, 0x1f, 0x84},
                                    {0x66, 0x0f, 0x1f, 0x84}};
  while (size != 0) {
    const size_t piece = std::min<size_t>(size, 9);
    out = std::copy_n(kNoOps[piece - 1], piece, out);
    size -= piece;
  }
  return out;
}

}  // namespace

void Assembler::start(const mir::Function& function, VectorForms forms,
                      codegen::CompiledFunction& output) {
  function_ = &function;
  forms_ = forms;
  output_ = &output;
  is_listing_ = context_.settings.writes_listing;
  stream_.clear();
  labels_.resize(function.blocks.size());
  gaps_.clear();
  references_.clear();
  unwind_marks_.clear();
  place_marks_.clear();
  output.places.clear();
  data_.clear();
  output.alignment = 16;
  output.relocations.clear();
  output.unwind_steps.clear();
  output.labels.clear();
  output.routines = function.routines;
  if (is_listing_) listing_.start(function, output.listing);
}

void Assembler::put_bytes(std::initializer_list<uint8_t> bytes) {
  stream_.commit(std::ranges::copy(bytes, stream_.room(bytes.size())).out);
}

void Assembler::note_reference(const mir::Inst& inst, Encoded encoded) {
  constexpr uint32_t kRelocations[] = {R_X86_64_PC32, R_X86_64_REX_GOTPCRELX, R_X86_64_GOTTPOFF,
                                       R_X86_64_TLSGD};
  const auto to_end = static_cast<uint32_t>(encoded.end - encoded.relative);
  const bool lacks_rex = inst.opcode == CALL_INDIRECT || inst.opcode == JUMP_INDIRECT;
  references_.push_back(
      {{stream_.size() - to_end, here().gaps},
       inst.operands[mir::kBase],
       lacks_rex && inst.scale != 0 ? R_X86_64_GOTPCRELX : kRelocations[inst.scale],
       static_cast<int32_t>(inst.offset - to_end)});
}

void Assembler::bind(Label label) {
  labels_[label] = here();
  if (is_listing_) listing_.bind(label);
}

void Assembler::align(unsigned log2) {
  output_->alignment = std::max(output_->alignment, 1U << log2);
  if (is_listing_) return append(output_->listing, "\t.p2align ", log2, "\n");
  gaps_.push_back({stream_.size(), {}, kPadding, 0, static_cast<uint8_t>(1U << log2)});
}

void Assembler::jump_with(uint8_t kind, Label target) {
  if (is_listing_) {
    return append(output_->listing, "\tj", kind == kAlways ? "mp" : kConditionNames[kind], "\t",
                  text_of(target), "\n");
  }
  gaps_.push_back({stream_.size(), target, kind, kShortJump, 1});
}

void Assembler::transfer(Transfer kind, mir::SymbolId target) {
  const bool is_indirect = function_->symbol_info(target).access == mir::Access::Indirect;
  // No linker will shorten the way in memory, so a stub would only add a jump.
  if (is_indirect && context_.settings.destination == codegen::Destination::Memory) {
    return put({.opcode = kind == Transfer::Call ? CALL_INDIRECT : JUMP_INDIRECT,
                .scale = static_cast<uint8_t>(Reach::GotEntry),
                .operands = {{{}, {}, {}, target}}});
  }
  if (is_listing_) {
    return append(output_->listing, kind == Transfer::Call ? "\tcall\t" : "\tjmp\t",
                  text_of(target), is_indirect ? "@PLT\n" : "\n");
  }
  references_.push_back({{stream_.size() + 1, here().gaps}, target, R_X86_64_PLT32, -4});
  put_bytes({static_cast<uint8_t>(kind), 0, 0, 0, 0});
}

void Assembler::call_for_thread_local(mir::SymbolId variable, mir::SymbolId resolver) {
  if (is_listing_) {
    return append(output_->listing, "\t.byte\t0x66\n\tleaq\t", text_of(variable),
                  "@TLSGD(%rip), %rdi\n\t.byte\t0x66, 0x66, 0x48\n\tcall\t", text_of(resolver),
                  "@PLT\n");
  }
  references_.push_back({{stream_.size() + 4, here().gaps}, variable, R_X86_64_TLSGD, -4});
  references_.push_back({{stream_.size() + 12, here().gaps}, resolver, R_X86_64_PLT32, -4});
  put_bytes({0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0, 0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0});
}

void Assembler::unwind(object::UnwindStep step) {
  if (is_listing_) return object::append_directive(output_->listing, step);
  output_->unwind_steps.push_back(step);
  unwind_marks_.push_back(here());
}

void Assembler::mark_place(ir::MetadataId place) {
  if (is_listing_) return append(output_->listing, codegen::kPlaceMark, place.index, "\n");
  output_->places.push_back({0, place});
  place_marks_.push_back(here());
}

void Assembler::put_no_ops(uint32_t bytes) {
  if (is_listing_) return append(output_->listing, "\t.nops\t", bytes, "\n");
  stream_.commit(put_padding(stream_.room(bytes), bytes));
}

void Assembler::add_stack_map(codegen::StackMapRecord record) {
  bind(record.label);
  output_->stack_maps.push_back(std::move(record));
}

void Assembler::list(const mir::Inst& inst) {
  constexpr std::string_view kReaches[] = {"", "@GOTPCREL", "@GOTTPOFF", "@TLSGD"};
  const mir::Value base = inst.operands[mir::kBase];
  const bool is_relative = base.is_block() || base.is_symbol();
  append_instruction(output_->listing, inst, forms_,
                     is_relative ? concat(text_of(base), kReaches[inst.scale]) : "");
}

// Padding counts at its largest until the jumps are settled, so that they only ever grow.
void Assembler::settle_gaps() {
  growth_.resize(gaps_.size() + 1);
  const auto add_up = [&](auto padding) {
    for (size_t index = 0; index < gaps_.size(); ++index) {
      Gap& gap = gaps_[index];
      if (gap.kind == kPadding) gap.size = padding(gap, gap.offset + growth_[index]);
      growth_[index + 1] = growth_[index] + gap.size;
    }
  };
  bool has_grown = true;
  for (int round = 0; has_grown; ++round) {
    add_up([](const Gap& gap, uint32_t) { return gap.alignment - 1; });
    has_grown = false;
    for (size_t index = 0; index < gaps_.size(); ++index) {
      Gap& gap = gaps_[index];
      if (gap.size != kShortJump || gap.kind == kPadding) continue;
      const int64_t distance =
          int64_t{final_offset(labels_[gap.target])} - (gap.offset + growth_[index + 1]);
      if (fits_signed(distance, 8) && round < kMostRounds) continue;
      gap.size = gap.kind == kAlways ? 5 : 6;
      has_grown = true;
    }
  }
  add_up([](const Gap& gap, uint32_t offset) { return -offset & (gap.alignment - 1); });
}

void Assembler::splice_gaps() {
  output_->code_size = final_offset(here());
  output_->bytes.resize(output_->code_size);
  uint8_t* const start = output_->bytes.data();
  uint8_t* out = start;
  uint32_t copied = 0;
  for (const Gap& gap : gaps_) {
    out = std::copy(stream_.begin() + copied, stream_.begin() + gap.offset, out);
    copied = gap.offset;
    if (gap.kind == kPadding) {
      out = put_padding(out, gap.size);
      continue;
    }
    const auto distance =
        static_cast<uint32_t>(final_offset(labels_[gap.target]) - (out - start) - gap.size);
    if (gap.size == kShortJump) {
      out[0] = gap.kind == kAlways ? 0xeb : 0x70 + gap.kind;
      out[1] = static_cast<uint8_t>(distance);
    } else {
      out[0] = gap.kind == kAlways ? 0xe9 : 0x0f;
      out[1] = 0x80 + gap.kind;
      put_word(out + gap.size - 4, distance);
    }
    out += gap.size;
  }
  std::copy(stream_.begin() + copied, stream_.end(), out);
}

void Assembler::resolve_references() {
  for (const Reference& reference : references_) {
    const uint32_t field = final_offset(reference.field);
    if (reference.target.is_block()) {
      put_word(&output_->bytes[field],
               final_offset(labels_[reference.target.block()]) + reference.addend - field);
    } else {
      output_->relocations.push_back({field, object::SymbolId(reference.target.index()),
                                      reference.relocation, reference.addend});
    }
  }
  for (size_t index = 0; index < place_marks_.size(); ++index)
    output_->places[index].offset = final_offset(place_marks_[index]);
  if (function_->handlers.personality) {
    for (const Label block : function_->layout)
      output_->block_offsets.set(block, final_offset(labels_[block]));
  }
  for (codegen::StackMapRecord& record : output_->stack_maps)
    record.offset = final_offset(labels_[record.label]);
  for (size_t index = 0; index < unwind_marks_.size(); ++index) {
    output_->unwind_steps[index].code_offset = final_offset(unwind_marks_[index]);
  }
}

void Assembler::finish() {
  settle_gaps();
  for (const mir::Label& label : function_->labels) {
    output_->labels.push_back({label.symbol, final_offset(labels_[label.block])});
  }
  if (is_listing_) return listing_.finish(data_);
  splice_gaps();
  data_.append_to(
      output_->bytes, 0xcc, [&](Label label, uint32_t offset) { labels_[label] = {offset, 0}; },
      [&](Label block) { return final_offset(labels_[block]); });
  resolve_references();
}

}  // namespace dropforge::x86_64
