// The assembler takes any quoted name in a directive, but misreads many inside an instruction:
// "%rax" is a register, and a comma, `@` or quote ends the operand. So a name that needs quotes is
// only ever defined under that name. Operands use an alias, which `.weakref` makes stand for it.
#include "object/assembly_writer.h"

#include <elf.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "support/error.h"
#include "support/quoting.h"

namespace dropforge::object {
namespace {

/// With the symbol's index, the label of a temporary or the alias of a quoted name.
constexpr std::string_view kAliasPrefix = ".Lsym";

/// The compiler has judged what the CPU has, so the assembler need not.
constexpr std::string_view kAArch64Extensions = "\t.arch armv8.6-a+crypto+fp16+sve2\n";

bool is_name_letter(char letter) { return is_name_character(letter) && letter != '-'; }

bool is_plain(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && name[0] != '$' && name != "." &&
         std::ranges::all_of(name, is_name_letter);
}

bool is_printable(uint8_t byte) { return byte >= ' ' && byte <= '~'; }

bool is_anonymous(const Symbol& symbol) {
  return symbol.binding == Binding::Temporary || !symbol.name;
}

/// Appends a string literal.
void append_string(std::string& out, std::string_view bytes) {
  out += '"';
  for (const uint8_t byte : bytes) {
    if (byte == '"' || byte == '\\') out += '\\';
    if (is_printable(byte)) {
      out += static_cast<char>(byte);
    } else {
      append(out, '\\', byte >> 6, byte >> 3 & 7, byte & 7);
    }
  }
  out += '"';
}

/// Unlike a string literal, a quoted name has no numeric escapes.
std::string spell_name(std::string_view name) {
  if (name.starts_with(".L") || name.find_first_of(std::string_view("\n\r\0", 3)) != name.npos) {
    std::string message = "the symbol name ";
    append_string(message, name);
    unsupported(message + " in assembly text");
  }
  if (is_plain(name)) return std::string(name);
  std::string quoted = "\"";
  for (const char letter : name)
    append(quoted, letter == '"' || letter == '\\' ? "\\" : "", letter);
  return quoted + '"';
}

std::string flag_letters(const Section& section) {
  constexpr std::pair<uint64_t, char> kLetters[] = {
      {SHF_ALLOC, 'a'},   {SHF_WRITE, 'w'}, {SHF_EXECINSTR, 'x'}, {SHF_MERGE, 'M'},
      {SHF_STRINGS, 'S'}, {SHF_TLS, 'T'},   {SHF_EXCLUDE, 'e'},   {SHF_GNU_RETAIN, 'R'}};
  std::string letters = section.group ? "G" : "";
  for (const auto& [flag, letter] : kLetters) {
    if ((section.flags & flag) != 0) letters += letter;
  }
  return letters;
}

std::string type_name(const Section& section) {
  switch (section.type) {
    case SHT_PROGBITS: return "progbits";
    case SHT_NOBITS: return "nobits";
    case SHT_NOTE: return "note";
    case SHT_INIT_ARRAY: return "init_array";
    case SHT_FINI_ARRAY: return "fini_array";
    case SHT_PREINIT_ARRAY: return "preinit_array";
    case SHT_X86_64_UNWIND: return "unwind";
    default: return concat(section.type);
  }
}

std::string_view type_name(const Symbol& symbol) {
  switch (symbol.kind) {
    case SymbolKind::Function: return "function";
    case SymbolKind::Data: return "object";
    case SymbolKind::ThreadLocal: return "tls_object";
    case SymbolKind::IndirectFunction: return "gnu_indirect_function";
    case SymbolKind::Unknown: break;
  }
  return "notype";
}

class AssemblyWriter {
 public:
  explicit AssemblyWriter(const Object& object)
      : object_(object), is_used_(object.symbols.size()), labels_(object.sections.size()) {}

  std::string write() {
    if (!object_.source_name.empty()) {
      out_ += "\t.file ";
      append_string(out_, object_.source_name);
      out_ += '\n';
    }
    if (object_.arch == target::Arch::AArch64) out_ += kAArch64Extensions;
    if (!object_.preamble.empty())
      append(out_, object_.preamble,
             object_.arch == target::Arch::X86_64 ? "\n\t.att_syntax\n" : "\n");
    index_symbols();
    for (const SymbolId id : object_.symbols.ids()) write_attributes(id);
    for (const SectionId id : object_.sections.ids()) {
      write_section_header(id);
      if (object_.sections[id].listing.empty()) {
        write_data(id);
      } else {
        write_listing(object_.sections[id].listing);
      }
    }
    out_ += "\n\t.section .note.GNU-stack,\"\",@progbits\n";
    return std::move(out_);
  }

 private:
  void index_symbols() {
    for (const SymbolId id : object_.symbols.ids()) {
      const Symbol& symbol = object_.symbols[id];
      if (symbol.section) labels_[symbol.section].push_back(id);
      if (is_anonymous(symbol)) continue;
      by_name_.set(symbol.name, id);
      has_aliases_ |= !is_plain(object_.names[symbol.name]);
    }
    for (const Section& section : object_.sections) {
      for (const Relocation& relocation : section.relocations) is_used_[relocation.symbol] = true;
      // A listing comes without relocations, so its words tell which symbols it uses.
      for (std::string_view rest = section.listing; !rest.empty();) {
        const std::string_view word = leading_word(rest);
        rest.remove_prefix(std::max<size_t>(word.size(), 1));
        if (const SymbolId id = symbol_spelled(word)) is_used_[id] = true;
      }
    }
  }

  static std::string_view leading_word(std::string_view text) {
    if (text.starts_with('$')) return {};  // The mark of an immediate.
    return {text.begin(), std::ranges::find_if_not(text, is_name_letter)};
  }

  SymbolId symbol_spelled(std::string_view word) const {
    if (word.empty()) return {};
    if (!word.starts_with(kAliasPrefix)) return by_name_.get(object_.names.find(word));
    SymbolId id;
    std::from_chars(word.data() + kAliasPrefix.size(), word.data() + word.size(), id.index);
    return object_.symbols.contains(id) ? id : SymbolId();
  }

  /// The symbol as a label or directive names it.
  std::string defining_name(SymbolId id) const {
    const Symbol& symbol = object_.symbols[id];
    return is_anonymous(symbol) ? concat(kAliasPrefix, id.index)
                                : spell_name(object_.names[symbol.name]);
  }

  void write_attributes(SymbolId id) {
    const Symbol& symbol = object_.symbols[id];
    if (!symbol.is_defined() && !is_used_[id]) return;
    const std::string name = defining_name(id);
    if (name.starts_with('"'))
      append(out_, "\t.weakref ", kAliasPrefix, id.index, ", ", name, '\n');
    if (symbol.binding == Binding::Weak) append(out_, "\t.weak ", name, '\n');
    // An undefined symbol is global unasked, except that `.weakref` made it weak.
    if (symbol.binding == Binding::Global && (symbol.is_defined() || name.starts_with('"'))) {
      append(out_, "\t.globl ", name, '\n');
    }
    if (symbol.visibility == Visibility::Hidden) append(out_, "\t.hidden ", name, '\n');
    if (symbol.visibility == Visibility::Protected) append(out_, "\t.protected ", name, '\n');
    if (symbol.is_common) {
      append(out_, "\t.comm ", name, ", ", symbol.size, ", ", symbol.offset, '\n');
    } else if (symbol.section && symbol.kind != SymbolKind::Unknown &&
               (!is_anonymous(symbol) || symbol.kind == SymbolKind::IndirectFunction)) {
      append(out_, "\t.type ", name, ", @", type_name(symbol), '\n');
    }
  }

  void write_section_header(SectionId id) {
    const Section& section = object_.sections[id];
    if (by_name_.get(object_.names.find(section.name))) {
      unsupported(
          concat("a symbol and a section both named '", section.name, "' in assembly text"));
    }
    out_ += "\n\t.section ";
    append_string(out_, section.name);
    append(out_, ",\"", flag_letters(section), "\",@", type_name(section));
    if ((section.flags & SHF_MERGE) != 0) append(out_, ',', section.entry_size);
    if (section.group) {
      const Group& group = object_.groups[section.group];
      out_ += ',';
      append_string(out_, object_.names[group.signature]);
      if (group.deduplicates) out_ += ",comdat";
    }
    // The assembler would otherwise continue the earlier section of this name.
    if (section_count_[concat(section.group.index, ' ', section.name)]++ > 0) {
      append(out_, ",unique,", id.index);
    }
    append(out_, "\n\t.balign ", section.alignment, '\n');
  }

  /// Copies the listing, but with real names where it defines or sizes an alias.
  void write_listing(std::string_view listing) {
    if (!has_aliases_) {
      out_ += listing;
      return;
    }
    while (!listing.empty()) {
      const std::string_view line = take_until(listing, '\n');
      const size_t start = std::min(line.find(kAliasPrefix), line.size());
      const std::string_view before = line.substr(0, start);
      const std::string_view alias = leading_word(line.substr(start));
      std::string after(line.substr(start + alias.size()));
      const SymbolId id = symbol_spelled(alias);
      if (!id || is_anonymous(object_.symbols[id])) {
        append(out_, line, '\n');
      } else if (before.empty()) {
        // The size is measured from a third label: neither name nor alias is safe in arithmetic.
        append(out_, alias, ".start:\n", defining_name(id), after, '\n');
      } else if (before.starts_with("\t.size") || before.starts_with("\t.set")) {
        if (before.starts_with("\t.size")) after += ".start";
        append(out_, before, defining_name(id), after, '\n');
      } else {
        append(out_, line, '\n');
      }
    }
  }

  void write_data(SectionId id) {
    const Section& section = object_.sections[id];
    std::vector<SymbolId>& labels = labels_[id];
    std::ranges::stable_sort(labels, {},
                             [&](SymbolId label) { return object_.symbols[label].offset; });
    std::vector<Relocation> relocations = section.relocations;
    std::ranges::sort(relocations, {}, &Relocation::offset);

    uint64_t position = 0;
    auto relocation = relocations.begin();
    const auto write_up_to = [&](uint64_t end) {
      for (; relocation != relocations.end() && relocation->offset < end; ++relocation) {
        write_bytes(section, position, relocation->offset);
        position = relocation->offset + write_relocation(*relocation);
      }
      write_bytes(section, position, end);
      position = std::max(position, end);
    };
    for (const SymbolId label : labels) {
      const Symbol& symbol = object_.symbols[label];
      const std::string name = defining_name(label);
      write_up_to(std::min(symbol.offset, section.size()));
      if (position == symbol.offset) {
        append(out_, name, ":\n");
      } else {  // An alias can point into a relocated word, or past the end.
        append(out_, "\t.set ", name, ", . + ", static_cast<int64_t>(symbol.offset - position),
               '\n');
      }
      if (!is_anonymous(symbol)) append(out_, "\t.size ", name, ", ", symbol.size, '\n');
    }
    write_up_to(section.size());
  }

  /// Returns the number of bytes that it stands for.
  unsigned write_relocation(const Relocation& relocation) {
    const uint32_t type = relocation.type;
    const auto is = [&](uint32_t on_x86, uint32_t on_aarch64) {
      return type == (object_.arch == target::Arch::X86_64 ? on_x86 : on_aarch64);
    };
    const bool is_wide = is(R_X86_64_64, R_AARCH64_ABS64) || is(R_X86_64_PC64, R_AARCH64_PREL64);
    const bool is_relative =
        is(R_X86_64_PC32, R_AARCH64_PREL32) || is(R_X86_64_PC64, R_AARCH64_PREL64);
    if (!is_wide && !is_relative && !is(R_X86_64_32, R_AARCH64_ABS32)) {
      unsupported(concat("relocation type ", type, " in the assembly text of data"));
    }
    out_ += is_wide ? "\t.quad " : "\t.long ";
    append_symbol(out_, object_, relocation.symbol);
    if (relocation.subtracted) {
      out_ += '-';
      append_symbol(out_, object_, relocation.subtracted);
    }
    if (relocation.addend != 0) append(out_, relocation.addend > 0 ? "+" : "", relocation.addend);
    out_ += is_relative ? "-.\n" : "\n";
    return is_wide ? 8 : 4;
  }

  void write_bytes(const Section& section, uint64_t start, uint64_t end) {
    constexpr size_t kTextLine = 64;
    constexpr size_t kByteLine = 16;
    if (start >= end) return;
    if (section.type == SHT_NOBITS) return append(out_, "\t.zero ", end - start, '\n');
    std::string_view rest = bytes_of(std::span(section.bytes).subspan(start, end - start));
    while (!rest.empty()) {
      size_t count = std::min(rest.find_first_not_of('\0'), rest.size());
      if (count == rest.size() || count >= kByteLine) {
        append(out_, "\t.zero ", count);
      } else if (const std::string_view text = rest.substr(0, kTextLine);
                 std::ranges::count_if(text, is_printable) * 3 >= std::ssize(text) * 2) {
        count = text.size();
        out_ += "\t.ascii ";
        append_string(out_, text);
      } else {
        count = std::min(rest.size(), kByteLine);
        for (size_t at = 0; at < count; ++at) {
          append(out_, at == 0 ? "\t.byte " : ", ", static_cast<uint8_t>(rest[at]) + 0);
        }
      }
      out_ += '\n';
      rest.remove_prefix(count);
    }
  }

  const Object& object_;
  SideTable<SymbolId, bool> is_used_;
  SideTable<SectionId, std::vector<SymbolId>> labels_;
  SideTable<StringId, SymbolId> by_name_;
  std::unordered_map<std::string, uint32_t> section_count_;  ///< By group and name.
  bool has_aliases_ = false;
  std::string out_;
};

}  // namespace

std::string write_assembly(const Object& object) { return AssemblyWriter(object).write(); }

void append_symbol(std::string& listing, const Object& object, SymbolId symbol) {
  const std::string_view name = object.names[object.symbols[symbol].name];
  if (!is_anonymous(object.symbols[symbol]) && is_plain(name)) {
    listing += name;
  } else {
    append(listing, kAliasPrefix, symbol.index);
  }
}

}  // namespace dropforge::object
