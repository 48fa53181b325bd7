#include "codegen/object_builder.h"

#include <bit>

#include "codegen/data.h"
#include "support/error.h"

namespace dropforge::codegen {

ObjectBuilder::ObjectBuilder(const Context& context, object::Object& object,
                             const DataRelocations& relocations)
    : context_(context),
      object_(object),
      sections_(context.module, object),
      relocations_(relocations),
      unwind_table_(object),
      exception_tables_(sections_, object, relocations) {
  if (context.settings.writes_lines) line_table_.emplace(context.module, object);
}

object::SymbolId ObjectBuilder::routine_symbol(std::string_view name) {
  const StringId id = object_.names.intern(name);
  if (!routines_.get(id)) routines_.set(id, object_.symbols.add({.name = id}));
  return routines_[id];
}

void ObjectBuilder::add_function(ir::GlobalId function, const CompiledFunction& compiled) {
  const ir::Global& global = context_.module[function];
  const object::SectionId section_id = sections_.for_global(global, Contents::Code);
  object::Section& section = object_.sections[section_id];
  const uint64_t alignment = std::max<uint64_t>(compiled.alignment, global.align.bytes());
  const uint64_t start = align_up(section.bytes.size(), alignment);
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
    append(object_.sections[section_id].listing, "\n\t.p2align ", std::countr_zero(alignment), "\n",
           listing);
    return;
  }
  section.bytes.resize(start);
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
}

void ObjectBuilder::finish() {
  emit_data(context_, relocations_, sections_, object_);
  if (line_table_) line_table_->finish(relocations_);
}

}  // namespace dropforge::codegen
