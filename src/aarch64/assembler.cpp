#include "aarch64/assembler.h"

#include <elf.h>

#include <cstring>

#include "aarch64/immediates.h"
#include "support/error.h"

namespace dropforge::aarch64 {
namespace {

// Each round may push more out of reach. After this many all is made far, to keep the time linear.
constexpr int kMostRounds = 3;

}  // namespace

mir::Inst opposite_branch(mir::Inst branch) {
  if (branch.opcode == B_IF)
    return with_condition(branch, negated(static_cast<Condition>(branch.detail)));
  branch.opcode = variant(CBZ, (branch.opcode - CBZ) ^ 1);
  return branch;
}

void Assembler::start(const mir::Function& function, codegen::CompiledFunction& output) {
  function_ = &function;
  output_ = &output;
  words_.clear();
  labels_.resize(function.blocks.size());
  references_.clear();
  next_ordinal_ = 0;
  data_.clear();
  output.alignment = 16;
  output.relocations.clear();
  output.unwind_steps.clear();
  output.labels.clear();
  output.places.clear();
  output.stack_maps.clear();
  output.routines = function.routines;
  if (is_listing_) listing_.start(function, output.listing);
}

void Assembler::put(const mir::Inst& inst, Modifier modifier, mir::SymbolId symbol,
                    int64_t addend) {
  output_->relocations.push_back(
      {here(), object::SymbolId(symbol.index), modifier.relocation, addend});
  if (!is_listing_) return put(inst);
  std::string place = concat(modifier.text, listing_.text_of(symbol));
  if (addend != 0) append(place, addend > 0 ? "+" : "", addend);
  put(inst, place);
}

void Assembler::mark_descriptor_call(mir::SymbolId variable) {
  output_->relocations.push_back(
      {here(), object::SymbolId(variable.index), R_AARCH64_TLSDESC_CALL});
  if (is_listing_) append(output_->listing, "\t.tlsdesccall ", listing_.text_of(variable), "\n");
}

// movz or movn sets all the quarters that are zeros or ones, and movk each other one.
void Assembler::load_integer(mir::Value to, uint64_t number, unsigned size) {
  if (size == kWord) number &= UINT32_MAX;
  if (number <= 0xffff) return put(make(MOVZ, kWord, to, {}, {}, static_cast<int32_t>(number)));
  if (number >> 32 == 0) size = kWord;
  const int quarters = size == kWord ? 2 : 4;
  const auto quarter = [&](int index) {
    return static_cast<int32_t>(number >> 16 * index & 0xffff);
  };
  int zeros = 0;
  int ones = 0;
  for (int index = 0; index < quarters; ++index) {
    zeros += quarter(index) == 0 ? 1 : 0;
    ones += quarter(index) == 0xffff ? 1 : 0;
  }
  if (ones == quarters) return put(make(MOVN, size, to));
  if (std::max(zeros, ones) < quarters - 1) {
    if (const auto mask = encode_mask(number, size))
      return put(make(MOV_MASK, size, to, {}, {}, *mask));
  }
  const int32_t background = ones > zeros ? 0xffff : 0;
  mir::Opcode row = ones > zeros ? MOVN : MOVZ;
  for (int index = 0; index < quarters; ++index) {
    if (quarter(index) == background) continue;
    const int32_t bits = row == MOVN ? quarter(index) ^ 0xffff : quarter(index);
    put(make(std::exchange(row, MOVK), size, to, to, {}, index << 16 | bits));
  }
}

void Assembler::add(mir::Value to, mir::Value from, int64_t number) {
  const uint64_t magnitude = number < 0 ? -static_cast<uint64_t>(number) : number;
  const mir::Opcode row = number < 0 ? SUB : ADD;
  if (magnitude >> 24 != 0) {
    load_integer(reg(kX16), magnitude, kDouble);
    // Only the extended forms take sp, and no frame reaches 4 GiB.
    const Form form = from == reg(kSp) || to == reg(kSp) ? Form::Uxtw : Form::Lsl;
    return put(make(variant(row, form), kDouble, to, from, reg(kX16)));
  }
  const auto add_part = [&](uint64_t part) {
    put(make(variant(row, Form::Immediate), kDouble, to, std::exchange(from, to), {},
             static_cast<int32_t>(part)));
  };
  if (magnitude > 0xfff) add_part(magnitude & 0xfff000);
  if ((magnitude & 0xfff) != 0 || from != to) add_part(magnitude & 0xfff);
}

void Assembler::access(mir::Inst inst) {
  if (!is_offset(inst.offset, inst.size)) [[unlikely]] {
    const int32_t low = is_offset(inst.offset & 0xfff, inst.size) ? inst.offset & 0xfff : 0;
    add(reg(kX16), inst.operands[mir::kBase], int64_t{inst.offset} - low);
    inst.operands[mir::kBase] = reg(kX16);
    inst.offset = low;
  }
  put(inst);
}

void Assembler::bind(Label label) {
  labels_[label] = here();
  if (is_listing_) listing_.bind(label);
}

void Assembler::align(unsigned log2) {
  output_->alignment = std::max(output_->alignment, 1U << log2);
  while ((here() & low_mask(log2)) != 0) put({NOP});
}

void Assembler::put_reference(const mir::Inst& inst, Label target, uint32_t ordinal) {
  references_.push_back({here(), target, encoding_of(inst.opcode).field, ordinal});
  put(inst, is_listing_ ? listing_.text_of(target) : "");
}

// The distance is a word among the instructions, so that this too needs no relocation.
void Assembler::put_far_address(mir::Value to, Label target) {
  put({.opcode = ADR, .operands = {to}, .offset = 12}, ".+12");
  put(make_access(LOAD_SIGNED, kWord, reg(kX16), {}, {to}));
  put({.opcode = B, .offset = 8}, ".+8");
  references_.push_back({here(), target, Field::None, 0});
  words_.push_back(0);
  if (is_listing_) append(output_->listing, "\t.long\t", listing_.text_of(target), "-.\n");
  put(make(ADD, kDouble, to, to, reg(kX16)));
}

void Assembler::refer(const mir::Inst& inst, Label target) {
  const uint32_t ordinal = next_ordinal_++;
  if (is_far_.empty() || !is_far_[ordinal] || inst.opcode == B) [[likely]] {
    return put_reference(inst, target, ordinal);
  }
  if (inst.opcode == ADR) return put_far_address(inst.result(), target);
  if (inst.opcode >= LITERAL_S) {
    put_far_address(reg(kX17), target);
    return put(
        make_access(LOAD_FLOAT, kWord + inst.opcode - LITERAL_S, inst.result(), {}, {reg(kX17)}));
  }
  mir::Inst skip = opposite_branch(inst);
  skip.offset = 8;
  put(skip, ".+8");
  put_reference({B}, target, ordinal);
}

void Assembler::unwind(object::UnwindStep step) {
  if (is_listing_) return object::append_directive(output_->listing, step);
  step.code_offset = here();
  output_->unwind_steps.push_back(step);
}

void Assembler::mark_place(ir::MetadataId place) {
  if (is_listing_) return append(output_->listing, codegen::kPlaceMark, place.index, "\n");
  output_->places.push_back({here(), place});
}

void Assembler::put_assembly(const mir::Inst& inst) {
  for (size_t count = listing_.put_assembly(inst); count > 0; --count) words_.push_back(0);
}

void Assembler::put_no_ops(uint32_t count) {
  for (; count > 0; --count) put({NOP});
}

void Assembler::add_stack_map(codegen::StackMapRecord record) {
  bind(record.label);
  if (!is_listing_) record.offset = here();
  output_->stack_maps.push_back(std::move(record));
}

bool Assembler::resolve_references() {
  bool all_reach = true;
  for (const Reference& reference : references_) {
    const int64_t distance = int64_t{labels_[reference.target]} - reference.offset;
    uint32_t word = words_[reference.offset / 4];
    if (reference.field == Field::None) {
      word = static_cast<uint32_t>(distance);
    } else if (reaches(reference.field, distance)) {
      word |= encode_distance(reference.field, distance);
    } else {
      if (reference.field == Field::Distance26) unsupported("a function of 128 MiB or more");
      is_far_.resize(next_ordinal_);
      is_far_[reference.ordinal] = true;
      all_reach = false;
    }
    std::memcpy(&output_->bytes[reference.offset], &word, sizeof word);
  }
  return all_reach;
}

bool Assembler::finish() {
  output_->code_size = here();
  output_->bytes.resize(here());
  std::memcpy(output_->bytes.data(), words_.begin(), here());
  data_.append_to(
      output_->bytes, 0, [&](Label label, uint32_t offset) { labels_[label] = offset; },
      [&](Label block) { return labels_[block]; });
  if (!resolve_references()) {
    if (++round_ == kMostRounds) is_far_.assign(next_ordinal_, true);
    return false;
  }
  for (const mir::Label& label : function_->labels)
    output_->labels.push_back({label.symbol, labels_[label.block]});
  if (function_->handlers.personality) {
    for (const Label block : function_->layout) output_->block_offsets.set(block, labels_[block]);
  }
  if (is_listing_) listing_.finish(data_);
  return true;
}

}  // namespace dropforge::aarch64
