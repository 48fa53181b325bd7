#include "codegen/listing.h"

#include <algorithm>
#include <bit>

#include "codegen/target.h"
#include "object/assembly_writer.h"
#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::codegen {

std::string Listing::text_of(mir::Value place) const {
  if (place.is_block()) return block_label(function_->symbol, place.block());
  if (place.index() >= context_.symbols.size())
    return std::string(function_->symbol_info(place.symbol()).name);
  std::string text;
  object::append_symbol(text, context_.object, object::SymbolId(place.index()));
  return text;
}

void Listing::start(const mir::Function& function, std::string& out) {
  function_ = &function;
  out_ = &out;
  out = concat(text_of(function_->symbol), ":\n\t.cfi_startproc\n");
}

void Listing::bind(mir::BlockId label) {
  append(*out_, text_of(label), ":\n");
  for (const mir::Label& named : function_->labels) {
    if (named.block == label) append(*out_, text_of(named.symbol), ":\n");
  }
}

// None unless `text` opens with the reference to a symbol or a label, which it then loses.
mir::Value Listing::take_reference(std::string_view& text, const mir::Inst& inst) const {
  constexpr std::string_view kSymbol = "{@", kLabel = "{label ";
  std::string_view rest = text;
  mir::Value found;
  if (rest.starts_with(kSymbol)) {
    rest.remove_prefix(kSymbol.size());
    if (const mir::SymbolId id = context_.symbols.find(take_name(rest).value_or(""))) found = id;
  } else if (rest.starts_with(kLabel)) {
    size_t number = SIZE_MAX;
    rest = {std::from_chars(&rest[kLabel.size() - 1] + 1, rest.end(), number).ptr, rest.end()};
    for (const mir::ListEntry& entry : function_->list(inst)) {
      if (entry.value.is_block() && number-- == 0) found = entry.value;
    }
  }
  if (!found || !rest.starts_with('}')) return {};
  text = rest.substr(1);
  return found;
}

size_t Listing::put_assembly(const mir::Inst& inst) {
  const std::string& text = function_->assembly_texts[inst.operands[1].immediate_value()];
  *out_ += '\t';
  for (std::string_view rest = text; !rest.empty();) {
    if (const mir::Value place = take_reference(rest, inst)) {
      *out_ += text_of(place);
    } else {
      *out_ += rest.front();
      rest.remove_prefix(1);
    }
  }
  *out_ += '\n';
  return std::ranges::count(text, '\n') + std::ranges::count(text, ';') + 1;
}

void Listing::finish(const FunctionData& data) {
  std::string& out = *out_;
  const std::string name = text_of(function_->symbol);
  append(out, "\t.cfi_endproc\n\t.size\t", name, ", .-", name, "\n");
  for (const FunctionData::Constant& constant : data.constants()) {
    append(out, "\t.p2align ", std::countr_zero(constant.alignment()), "\n",
           text_of(constant.label), ":\n", constant.size == 4 ? "\t.long\t" : "\t.quad\t",
           constant.words[0]);
    for (uint32_t index = 1; index < constant.size / 8; ++index)
      append(out, ", ", constant.words[index]);
    out += '\n';
  }
  for (const FunctionData::Table& table : data.tables()) {
    const std::string origin = text_of(table.label);
    append(out, "\t.p2align 2\n", origin, ":\n");
    for (const mir::ListEntry& target : table.targets)
      append(out, "\t.long\t", text_of(target.value), "-", origin, "\n");
  }
}

}  // namespace dropforge::codegen
