#include "codegen/object_builder.h"

#include <bit>

#include "codegen/data.h"
#include "object/assembly_writer.h"
#include "object/bytes.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

struct NoOp {
  uint32_t bits;
  uint32_t size;
};

NoOp shortest_no_op(target::Arch arch) {
  return arch == target::Arch::AArch64 ? NoOp{0xd503201f, 4} : NoOp{0x90, 1};
}

}  // namespace

ObjectBuilder::ObjectBuilder(const Context& context, object::Object& object,
                             const DataRelocations& relocations)
    : context_(context),
      object_(object),
      sections_(context.module, object),
      relocations_(relocations),
      unwind_table_(object),
      exception_tables_(sections_, object, relocations),
      stack_maps_(context, object, relocations) {
  if (context.settings.writes_lines) line_table_.emplace(context.module, object);
}

object::SymbolId ObjectBuilder::routine_symbol(std::string_view name) {
  const StringId id = object_.names.intern(name);
  if (routines_.get(id)) return routines_[id];
  const object::SymbolId own(context_.symbols.find(name).index);
  const bool is_own = own && object_.symbols[own].binding != object::Binding::Temporary;
  routines_.set(id, is_own ? own : object_.symbols.add({.name = id}));
  return routines_[id];
}

// In a listing, the entry's label is appended.
void ObjectBuilder::add_patchable_entry(const ir::Global& global, object::SectionId code,
                                        uint64_t offset, std::string& listing) {
  const object::SymbolId entry = object_.symbols.add(
      {.section = code, .offset = offset, .binding = object::Binding::Temporary});
  object::append_symbol(listing, object_, entry);
  listing += ":\n";
  object::Section& table = object_.sections[sections_.named("__patchable_function_entries",
                                                            Contents::Relocated, global.comdat)];
  table.alignment = 8;
  table.relocations.push_back({table.bytes.size(), entry, relocations_.absolute64});
  object::put(table.bytes, 0, 8);
}

// They tell AArch64's disassemblers and linkers which bytes are instructions.
void ObjectBuilder::add_mapping_symbols(object::SectionId code, uint64_t start,
                                        const CompiledFunction& compiled) {
  const auto add = [&](std::string_view name, uint64_t offset) {
    object_.symbols.add({.name = object_.names.intern(name),
                         .section = code,
                         .offset = offset,
                         .binding = object::Binding::Local});
  };
  if (std::exchange(mapped_as_code_, code) != code) add("$x", start - compiled.prefix_nops * 4ULL);
  if (compiled.bytes.size() == compiled.code_size) return;
  add("$d", start + compiled.code_size);
  mapped_as_code_ = {};
}

void ObjectBuilder::add_function(ir::GlobalId function, const CompiledFunction& compiled) {
  const ir::Global& global = context_.module[function];
  const object::SectionId section_id = sections_.for_global(global, Contents::Code);
  const uint64_t alignment = std::max<uint64_t>(compiled.alignment, global.align.bytes());
  const NoOp no_op = shortest_no_op(object_.arch);
  const uint64_t prefix_size = uint64_t{compiled.prefix_nops} * no_op.size;
  const uint64_t start = align_up(object_.sections[section_id].size() + prefix_size, alignment);
  std::string entry_label;
  if (compiled.is_patchable)
    add_patchable_entry(global, section_id, start - prefix_size, entry_label);
  object::Section& section = object_.sections[section_id];
  section.alignment = std::max(section.alignment, alignment);

  const object::SymbolId own_symbol(function.index);
  const auto define = [&](object::SymbolId id, uint32_t offset) {
    object_.symbols[id].section = section_id;
    object_.symbols[id].offset = start + offset;
  };
  define(own_symbol, 0);
  object_.symbols[own_symbol].size = compiled.code_size;
  for (const CompiledFunction::Label& label : compiled.labels)
    define(object::SymbolId(label.symbol.index), label.offset);

  if (context_.settings.writes_listing) {
    std::string listing =
        compiled.handlers.personality
            ? exception_tables_.add_to_listing(mir::SymbolId(function.index), compiled)
            : compiled.listing;
    if (line_table_) listing = line_table_->annotate(function, listing);
    std::string& out = object_.sections[section_id].listing;
    append(out, "\n\t.p2align ", std::countr_zero(alignment), "\n");
    if (start != prefix_size) append(out, "\t.zero\t", start - prefix_size, "\n");
    out += entry_label;
    for (uint32_t count = 0; count < compiled.prefix_nops; ++count) out += "\tnop\n";
    out += listing;
    if (!compiled.stack_maps.empty()) stack_maps_.add_function(own_symbol, compiled);
    return;
  }
  section.bytes.resize(start - prefix_size);
  while (section.bytes.size() < start) object::put(section.bytes, no_op.bits, no_op.size);
  section.bytes.insert(section.bytes.end(), compiled.bytes.begin(), compiled.bytes.end());
  const size_t module_symbols = context_.symbols.size();
  for (object::Relocation relocation : compiled.relocations) {
    relocation.offset += start;
    if (relocation.symbol.index >= module_symbols) {
      relocation.symbol =
          routine_symbol(compiled.routines[relocation.symbol.index - module_symbols]);
    }
    section.relocations.push_back(relocation);
  }
  unwind_table_.add_function(
      own_symbol, compiled.unwind_steps,
      compiled.handlers.personality ? exception_tables_.add(compiled) : object::Personality());
  if (line_table_) line_table_->add_function(function, compiled);
  if (!compiled.stack_maps.empty()) stack_maps_.add_function(own_symbol, compiled);
  if (object_.arch == target::Arch::AArch64) add_mapping_symbols(section_id, start, compiled);
}

void ObjectBuilder::finish() {
  emit_data(context_, relocations_, sections_, object_);
  stack_maps_.finish(sections_);
  if (line_table_) line_table_->finish(relocations_);
}

}  // namespace dropforge::codegen
