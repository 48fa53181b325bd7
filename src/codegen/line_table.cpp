#include "codegen/line_table.h"

#include <elf.h>

#include <cstring>

#include "object/bytes.h"
#include "support/leb128.h"
#include "support/text.h"

namespace dropforge::codegen {
namespace {

using Bytes = std::vector<uint8_t>;
using object::put;

enum LineCode : uint8_t {
  Extended,
  Copy,
  AdvancePc,
  AdvanceLine,
  SetFile,
  SetColumn,
  SetPrologueEnd = 10
};
enum ExtendedCode : uint8_t { EndSequence = 1, SetAddress };

constexpr uint8_t kVersion = 4;
constexpr uint8_t kUnitEntry = 1, kFunctionEntry = 2;
// clang-format off
constexpr uint8_t kAbbreviations[] = {
    kUnitEntry, 0x11, 1,      // A compile unit, with children:
    0x03, 0x08, 0x13, 0x0b,   // its name as a string, its language as a byte,
    0x10, 0x17,               // the offset of its line table,
    0x11, 0x01, 0x12, 0x06,   // its first address and its length.
    0, 0,
    kFunctionEntry, 0x2e, 0,  // A subprogram: its name, first address and length.
    0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0, 0,
    0};
constexpr uint8_t kLineParameters[] = {
    1, 1, 1,                  // Addresses count in bytes, and rows are statements.
    0, 1, 13,                 // No special opcodes are used; 12 are standard, with these many operands:
    0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1,
    0};                       // No directories.
// clang-format on
constexpr uint8_t kLanguageC = 2;

void put_string(Bytes& out, std::string_view text) {
  out.insert(out.end(), text.begin(), text.begin() + std::min(text.size(), text.find('\0')));
  out.push_back(0);
}

// Runs `write`, and puts the 32-bit length of what it wrote before that.
template <typename Write>
void with_length(Bytes& out, Write write) {
  const size_t start = out.size();
  put(out, 0, 4);
  write();
  const auto length = static_cast<uint32_t>(out.size() - start - 4);
  std::memcpy(&out[start], &length, sizeof length);
}

std::string assembler_string(std::string_view text) {
  std::string quoted = "\"";
  for (const uint8_t byte : text) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      quoted += static_cast<char>(byte);
    } else {
      append(quoted, '\\', byte >> 6, byte >> 3 & 7, byte & 7);
    }
  }
  return quoted + '"';
}

}  // namespace

const ir::MetadataField* SourceMap::field(ir::MetadataId node, std::string_view name) const {
  if (!node) return nullptr;
  for (const ir::MetadataField& each : module_.metadata[node].fields) {
    if (module_.strings[each.name] == name) return &each;
  }
  return nullptr;
}

SourceMap::SourceMap(const ir::Module& module) : module_(module) {
  const StringId kind = module.strings.find("DIFile");
  for (const ir::MetadataId id : module.metadata.ids()) {
    if (!kind || module.metadata[id].name != kind ||
        module.metadata[id].kind != ir::MetadataNode::Kind::Specialised)
      continue;
    const auto text = [&](std::string_view name) {
      const ir::MetadataField* found = field(id, name);
      return found != nullptr && found->kind == ir::MetadataField::Kind::String
                 ? module.strings[found->string()]
                 : "";
    };
    const std::string_view name = text("filename");
    if (name.empty()) continue;
    files_.push_back(name.starts_with('/') || text("directory").empty()
                         ? std::string(name)
                         : concat(text("directory"), "/", name));
    file_numbers_.set(id, static_cast<uint32_t>(files_.size()));
  }
}

SourceMap::Line SourceMap::line_of(ir::MetadataId place) const {
  const auto number = [&](std::string_view name) {
    const ir::MetadataField* found = field(place, name);
    return found != nullptr && found->kind == ir::MetadataField::Kind::Integer ? found->payload : 0;
  };
  const ir::MetadataField* file = field(place, "file");
  if (const ir::MetadataField* scope = field(place, "scope"); file == nullptr && scope != nullptr)
    file = field(scope->node(), "file");
  if (file == nullptr || number("line") == 0) return {};
  return {file_numbers_.get(file->node()), number("line"), number("column")};
}

SourceMap::Line LineTable::opening_line(ir::GlobalId function) const {
  return map_.line_of(
      module_.metadata.find_attachment(module_[function].attachments, module_.strings.find("dbg")));
}

void LineTable::add_function(ir::GlobalId function, const CompiledFunction& compiled) {
  const SourceMap::Line opening = opening_line(function);
  if (opening.file == 0) return;
  const object::SymbolId symbol(function.index);
  Unit& unit = units_[object_.symbols[symbol].section];
  unit.functions.push_back(symbol);
  Bytes& out = unit.program;
  out.insert(out.end(), {Extended, 9, SetAddress});
  unit.sequence_starts.emplace_back(out.size(), symbol);
  put(out, 0, 8);

  SourceMap::Line state{1, 1, 0};
  uint32_t address = 0;
  const auto step = [&](LineCode code, uint32_t operand) {
    out.push_back(code);
    append_uleb128(out, operand);
  };
  const auto add_row = [&](uint32_t offset, SourceMap::Line line) {
    if (line.file != state.file) step(SetFile, line.file);
    if (line.column != state.column) step(SetColumn, line.column);
    step(AdvancePc, offset - std::exchange(address, offset));
    out.push_back(AdvanceLine);
    append_sleb128(out, int64_t{line.line} - std::exchange(state, line).line);
    out.push_back(Copy);
  };
  add_row(0, opening);
  bool is_first = true;
  for (size_t index = 0; index < compiled.places.size(); ++index) {
    const auto [offset, place] = compiled.places[index];
    const SourceMap::Line line = map_.line_of(place);
    const bool has_no_code =
        index + 1 < compiled.places.size() && compiled.places[index + 1].offset == offset;
    if (line.file == 0 || has_no_code) continue;
    if (std::exchange(is_first, false)) out.push_back(SetPrologueEnd);
    add_row(offset, line);
  }
  step(AdvancePc, compiled.code_size - address);
  out.insert(out.end(), {Extended, 1, EndSequence});
}

void LineTable::finish(const DataRelocations& relocations) {
  if (units_.empty()) return;
  const auto start_of = [&](object::SectionId section) {
    return object_.symbols.add({.section = section, .binding = object::Binding::Temporary});
  };
  const auto add_section = [&](const char* name) {
    return start_of(object_.sections.add({.name = name, .type = SHT_PROGBITS}));
  };
  const std::array starts{add_section(".debug_abbrev"), add_section(".debug_line"),
                          add_section(".debug_info")};
  const auto section = [&](size_t index) -> object::Section& {
    return object_.sections[object_.symbols[starts[index]].section];
  };
  section(0).bytes.assign(std::begin(kAbbreviations), std::end(kAbbreviations));
  object::Section& lines = section(1);
  object::Section& info = section(2);

  for (const auto& [code_section, unit] : units_) {
    // By the section, so that the entries stay with this code when another object overrides a
    // symbol.
    const object::SymbolId code = start_of(code_section);
    const auto offset_of = [&](object::SymbolId function) {
      return static_cast<int64_t>(object_.symbols[function].offset);
    };
    const auto refer = [&](object::SymbolId symbol, int64_t addend, size_t size) {
      info.relocations.push_back({info.bytes.size(), symbol,
                                  size == 8 ? relocations.absolute64 : relocations.absolute32,
                                  addend});
      put(info.bytes, 0, size);
    };
    with_length(info.bytes, [&, &unit = unit, code_section = code_section] {
      put(info.bytes, kVersion, 2);
      refer(starts[0], 0, 4);
      info.bytes.insert(info.bytes.end(), {8, kUnitEntry});
      put_string(info.bytes,
                 module_.source_filename.empty() ? module_.file : module_.source_filename);
      info.bytes.push_back(kLanguageC);
      refer(starts[1], std::ssize(lines.bytes), 4);
      refer(code, 0, 8);
      put(info.bytes, object_.sections[code_section].size(), 4);
      for (const object::SymbolId function : unit.functions) {
        info.bytes.push_back(kFunctionEntry);
        put_string(info.bytes, object_.names[object_.symbols[function].name]);
        refer(code, offset_of(function), 8);
        put(info.bytes, object_.symbols[function].size, 4);
      }
      info.bytes.push_back(0);
    });
    with_length(lines.bytes, [&, &unit = unit] {
      put(lines.bytes, kVersion, 2);
      with_length(lines.bytes, [&] {
        lines.bytes.insert(lines.bytes.end(), std::begin(kLineParameters),
                           std::end(kLineParameters));
        for (const std::string& file : map_.files()) {
          put_string(lines.bytes, file);
          put(lines.bytes, 0, 3);  // No directory, time or size.
        }
        lines.bytes.push_back(0);
      });
      for (const auto& [at, function] : unit.sequence_starts) {
        lines.relocations.push_back(
            {lines.bytes.size() + at, code, relocations.absolute64, offset_of(function)});
      }
      lines.bytes.insert(lines.bytes.end(), unit.program.begin(), unit.program.end());
    });
  }
}

std::string LineTable::annotate(ir::GlobalId function, std::string_view listing) {
  std::string text;
  for (size_t index = 0; !has_listed_files_ && index < map_.files().size(); ++index) {
    append(object_.preamble, "\t.file ", index + 1, " ", assembler_string(map_.files()[index]),
           "\n");
  }
  has_listed_files_ = true;
  const auto locate = [&](SourceMap::Line line) {
    if (line.file != 0) append(text, "\t.loc ", line.file, " ", line.line, " ", line.column, "\n");
  };
  locate(opening_line(function));
  for (size_t mark = listing.find(kPlaceMark); mark != std::string_view::npos;
       mark = listing.find(kPlaceMark)) {
    text += listing.substr(0, mark);
    listing.remove_prefix(mark + kPlaceMark.size());
    ir::MetadataId place;
    std::from_chars(listing.data(), listing.data() + listing.size(), place.index);
    if (place.index < module_.metadata.size()) locate(map_.line_of(place));
    listing.remove_prefix(listing.find('\n') + 1);
  }
  return text += listing;
}

}  // namespace dropforge::codegen
