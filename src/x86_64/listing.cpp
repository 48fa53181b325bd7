// The part of the Assembler that writes text for the GNU assembler.
#include <bit>

#include "object/assembly_writer.h"
#include "support/text.h"
#include "x86_64/assembler.h"

namespace dropforge::x86_64 {

std::string Assembler::text_of(mir::Value place) const {
  if (place.is_block()) return codegen::block_label(function_->symbol, place.block());
  if (place.index() >= context_.symbols.size())
    return std::string(function_->symbol_info(place.symbol()).name);
  std::string text;
  object::append_symbol(text, context_.object, object::SymbolId(place.index()));
  return text;
}

void Assembler::list(const mir::Inst& inst) {
  constexpr std::string_view kReaches[] = {"", "@GOTPCREL", "@GOTTPOFF", "@TLSGD"};
  const mir::Value base = inst.operands[mir::kBase];
  const bool is_relative = base.is_block() || base.is_symbol();
  append_instruction(output_->listing, inst, forms_,
                     is_relative ? concat(text_of(base), kReaches[inst.scale]) : "");
}

void Assembler::list_start() {
  output_->listing = concat(text_of(function_->symbol), ":\n\t.cfi_startproc\n");
}

void Assembler::list_label(Label label) {
  append(output_->listing, text_of(label), ":\n");
  for (const mir::Label& named : function_->labels) {
    if (named.block == label) append(output_->listing, text_of(named.symbol), ":\n");
  }
}

void Assembler::list_finish() {
  std::string& out = output_->listing;
  const std::string name = text_of(function_->symbol);
  append(out, "\t.cfi_endproc\n\t.size\t", name, ", .-", name, "\n");
  for (const PooledConstant& constant : constants_) {
    append(out, "\t.p2align ", std::countr_zero(constant.size), "\n", text_of(constant.label),
           ":\n", constant.size == 4 ? "\t.long\t" : "\t.quad\t", constant.low);
    if (constant.size == 16) append(out, ", ", constant.high);
    out += '\n';
  }
  for (const Table& table : tables_) {
    const std::string origin = text_of(table.label);
    append(out, "\t.p2align 2\n", origin, ":\n");
    for (const mir::ListEntry& target : table.targets)
      append(out, "\t.long\t", text_of(target.value), "-", origin, "\n");
  }
}

}  // namespace dropforge::x86_64
