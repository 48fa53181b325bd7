#include "codegen/stack_maps.h"

#include "object/assembly_writer.h"
#include "object/bytes.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

using object::put;

constexpr uint8_t kVersion = 3;
constexpr std::string_view kStartName = "__LLVM_StackMaps";

void pad(std::vector<uint8_t>& bytes) { bytes.resize(align_up(bytes.size(), 8)); }

}  // namespace

void StackMaps::add_location(StackMapRecord::Location location) {
  if (!fits_signed(location.number, 32)) {
    const auto [found, is_new] =
        constant_indices_.try_emplace(location.number, constant_indices_.size());
    if (is_new) put(constants_.bytes, location.number, 8);
    location = {.kind = StackMapRecord::Location::Kind::ConstantIndex, .number = found->second};
  }
  put(records_.bytes, static_cast<uint8_t>(location.kind), 2);
  put(records_.bytes, location.size, 2);
  put(records_.bytes, location.dwarf_register, 4);
  put(records_.bytes, location.number, 4);
}

object::SymbolId StackMaps::name_listed_label(object::SymbolId function, mir::BlockId label) {
  const object::SectionId code = object_.symbols[function].section;
  const object::SymbolId alias =
      object_.symbols.add({.section = code, .binding = object::Binding::Temporary});
  std::string& listing = object_.sections[code].listing;
  listing += "\t.set\t";
  object::append_symbol(listing, object_, alias);
  append(listing, ", ", block_label(mir::SymbolId(function.index), label), "\n");
  return alias;
}

void StackMaps::add_function(object::SymbolId function, const CompiledFunction& compiled) {
  functions_.relocations.push_back({functions_.bytes.size(), function, relocations_.absolute64});
  put(functions_.bytes, 0, 8);
  put(functions_.bytes, compiled.frame_size, 8);
  put(functions_.bytes, compiled.stack_maps.size(), 8);
  for (const StackMapRecord& record : compiled.stack_maps) {
    if (record.locations.size() > UINT16_MAX) unsupported("a stack map of more than 65535 values");
    std::vector<uint8_t>& bytes = records_.bytes;
    put(bytes, record.id, 8);
    if (context_.settings.writes_listing) {
      records_.relocations.push_back({.offset = bytes.size(),
                                      .symbol = name_listed_label(function, record.label),
                                      .type = relocations_.absolute32,
                                      .subtracted = function});
    }
    put(bytes, record.offset, 6);
    put(bytes, record.locations.size(), 2);
    for (const StackMapRecord::Location& location : record.locations) add_location(location);
    pad(bytes);
    put(bytes, 0, 8);  // No register is live after it.
    ++record_count_;
  }
}

void StackMaps::finish(Sections& sections) {
  if (record_count_ == 0) return;
  const object::SectionId id = sections.named(".llvm_stackmaps", Contents::Relocated, {});
  object::Section& section = object_.sections[id];
  section.alignment = 8;
  pad(section.bytes);

  // The module reaches its own maps by declaring this name.
  const object::Symbol start{.name = object_.names.intern(kStartName),
                             .section = id,
                             .offset = section.bytes.size(),
                             .binding = object::Binding::Local,
                             .kind = object::SymbolKind::Data};
  if (const mir::SymbolId declared = context_.symbols.find(kStartName); !declared) {
    object_.symbols.add(start);
  } else if (object::Symbol& symbol = object_.symbols[object::SymbolId(declared.index)];
             !symbol.is_defined()) {
    symbol = start;
  }

  put(section.bytes, kVersion, 4);
  put(section.bytes, functions_.relocations.size(), 4);
  put(section.bytes, constant_indices_.size(), 4);
  put(section.bytes, record_count_, 4);
  for (const object::Section* table : {&functions_, &constants_, &records_}) {
    for (object::Relocation relocation : table->relocations) {
      relocation.offset += section.bytes.size();
      section.relocations.push_back(relocation);
    }
    section.bytes.insert(section.bytes.end(), table->bytes.begin(), table->bytes.end());
  }
}

}  // namespace dropforge::codegen
