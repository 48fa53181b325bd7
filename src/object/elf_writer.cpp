// The file is planned first and then written into one buffer of its final size. Sections come in
// this order: groups (which must precede their members), contents, relocations, and the tables.
// One string table names both sections and symbols.
#include "object/elf_writer.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "support/bits.h"
#include "support/error.h"

namespace dropforge::object {
namespace {

static_assert(std::endian::native == std::endian::little, "records are copied as they are");

/// Whether "section + offset" can stand in for a defined symbol in this relocation.
bool can_use_section(const Object& object, const Relocation& relocation) {
  const Symbol& symbol = object.symbols[relocation.symbol];
  if (symbol.kind == SymbolKind::IndirectFunction) return false;
  // A linker that merges constants finds the one meant by its offset, which an addend would shift.
  if ((object.sections[symbol.section].flags & SHF_MERGE) != 0 && relocation.addend != 0) {
    return false;
  }
  switch (relocation.type) {  // The two architectures' numbers do not overlap.
    case R_AARCH64_ABS64:
    case R_AARCH64_PREL32:
    case R_AARCH64_ADR_PREL_PG_HI21:
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_X86_64_64:
    case R_X86_64_32:
    case R_X86_64_32S:
    case R_X86_64_PC32:
    case R_X86_64_PC64:
    case R_X86_64_PLT32: return true;
    default: return false;  // GOT and TLS entries belong to a symbol.
  }
}

uint8_t elf_type(const Symbol& symbol) {
  if (symbol.kind == SymbolKind::ThreadLocal) return STT_TLS;
  if (!symbol.is_defined()) return STT_NOTYPE;
  switch (symbol.kind) {
    case SymbolKind::Function: return STT_FUNC;
    case SymbolKind::Data: return STT_OBJECT;
    case SymbolKind::IndirectFunction: return STT_GNU_IFUNC;
    default: return STT_NOTYPE;
  }
}

uint8_t elf_binding(const Symbol& symbol) {
  if (symbol.is_local()) return STB_LOCAL;
  return symbol.binding == Binding::Weak ? STB_WEAK : STB_GLOBAL;
}

uint8_t elf_visibility(const Symbol& symbol) {
  if (symbol.visibility == Visibility::Default) return STV_DEFAULT;
  return symbol.visibility == Visibility::Hidden ? STV_HIDDEN : STV_PROTECTED;
}

class ElfWriter {
 public:
  ElfWriter(const Object& object, const Addresses& addresses)
      : object_(object),
        addresses_(addresses),
        groups_(object.groups.size()),
        sections_(object.sections.size()),
        symbol_index_(object.symbols.size()) {}

  std::string write() {
    number_sections();
    build_symbol_table();
    build_section_headers();
    return assemble();
  }

 private:
  struct GroupPlan {
    uint32_t header = 0;  ///< Zero for a group without sections, which is left out.
    uint32_t signature = 0;
    std::vector<uint32_t> words;
  };
  struct SectionPlan {
    uint32_t header = 0;
    uint32_t relocation_header = 0;
    uint32_t symbol = 0;
    bool needs_symbol = false;
  };

  void number_sections() {
    uint32_t next = 1;
    for (const Section& section : object_.sections) {
      if (!section.group || groups_[section.group].header != 0) continue;
      groups_[section.group].header = next++;
      groups_[section.group].words = {object_.groups[section.group].deduplicates ? GRP_COMDAT : 0U};
    }
    for (SectionPlan& plan : sections_) plan.header = next++;
    for (const SectionId id : sections_.ids()) {
      if (!object_.sections[id].relocations.empty()) sections_[id].relocation_header = next++;
    }
    symbol_table_header_ = next;
  }

  bool is_section_relative(const Relocation& relocation) const {
    const Symbol& symbol = object_.symbols[relocation.symbol];
    if (symbol.binding != Binding::Temporary) return false;
    expect(static_cast<bool>(symbol.section), "a relocation names an undefined temporary");
    return can_use_section(object_, relocation);
  }

  SideTable<SymbolId, bool> find_listed_symbols() {
    SideTable<SymbolId, bool> is_listed(object_.symbols.size());
    for (const SymbolId id : is_listed.ids()) {
      const Symbol& symbol = object_.symbols[id];
      is_listed[id] = symbol.is_defined() && symbol.binding != Binding::Temporary;
    }
    for (const Section& section : object_.sections) {
      for (const Relocation& relocation : section.relocations) {
        if (is_section_relative(relocation)) {
          sections_[object_.symbols[relocation.symbol].section].needs_symbol = true;
        } else {
          is_listed[relocation.symbol] = true;
        }
      }
    }
    return is_listed;
  }

  void build_symbol_table() {
    const SideTable<SymbolId, bool> is_listed = find_listed_symbols();
    symbols_.reserve(object_.symbols.size() + 2);
    symbols_.emplace_back();
    if (!object_.source_name.empty()) {
      symbols_.push_back(
          {.st_name = add_name(object_.source_name), .st_info = STT_FILE, .st_shndx = SHN_ABS});
    }
    for (SectionPlan& plan : sections_) {
      if (plan.needs_symbol) plan.symbol = add_entry({.st_info = STT_SECTION}, plan.header);
    }

    // A group is named through a symbol: the one of that name, or else one made for the purpose.
    SideTable<StringId, SymbolId> by_name;
    for (const SymbolId id : is_listed.ids()) {
      const StringId name = object_.symbols[id].name;
      if (!groups_.empty() && is_listed[id] && name) by_name.set(name, id);
    }
    for (const GroupId id : groups_.ids()) {
      const StringId name = object_.groups[id].signature;
      if (groups_[id].header == 0 || by_name.get(name)) continue;
      groups_[id].signature =
          add_entry({.st_name = add_name(object_.names[name])}, groups_[id].header);
    }

    for (const SymbolId id : is_listed.ids()) {
      if (is_listed[id] && object_.symbols[id].is_local()) add_symbol(id);
    }
    first_global_ = symbols_.size();
    for (const SymbolId id : is_listed.ids()) {
      if (is_listed[id] && !object_.symbols[id].is_local()) add_symbol(id);
    }
    for (const GroupId id : groups_.ids()) {
      const SymbolId signature = by_name.get(object_.groups[id].signature);
      if (signature) groups_[id].signature = symbol_index_[signature];
    }
  }

  void add_symbol(SymbolId id) {
    const Symbol& symbol = object_.symbols[id];
    expect(!symbol.is_local() || symbol.section, "a local symbol has no section");
    const Elf64_Sym entry{
        .st_name = symbol.binding == Binding::Temporary ? add_name(concat(".L", id.index))
                                                        : add_name(object_.names[symbol.name]),
        .st_info = static_cast<uint8_t>(ELF64_ST_INFO(elf_binding(symbol), elf_type(symbol))),
        .st_other = elf_visibility(symbol),
        .st_value = symbol.is_defined() ? symbol.offset : 0,
        .st_size = symbol.is_defined() ? symbol.size : 0,
    };
    symbol_index_[id] = add_entry(entry, symbol.section ? sections_[symbol.section].header : 0);
    if (symbol.is_common) symbols_.back().st_shndx = SHN_COMMON;
    uses_gnu_extensions_ |= elf_type(symbol) == STT_GNU_IFUNC;
  }

  uint32_t add_entry(Elf64_Sym entry, uint32_t section_header) {
    entry.st_shndx = section_header < SHN_LORESERVE ? section_header : SHN_XINDEX;
    if (entry.st_shndx == SHN_XINDEX) {
      wide_indices_.resize(symbols_.size());
      wide_indices_.push_back(section_header);
    }
    symbols_.push_back(entry);
    return symbols_.size() - 1;
  }

  uint32_t add_name(std::string_view name) {
    if (name.find('\0') != std::string_view::npos) unsupported("a name with a null byte in ELF");
    const size_t offset = names_.size();
    if (offset > UINT32_MAX) unsupported("more than 4 GB of symbol names");
    append(names_, name, '\0');
    return offset;
  }

  void build_section_headers() {
    headers_.resize(symbol_table_header_);
    contents_.resize(symbol_table_header_);
    for (const SectionId id : sections_.ids()) describe_section(id);
    for (const GroupPlan& group : groups_) {
      if (group.header == 0) continue;
      headers_[group.header] = {.sh_name = add_name(".group"),
                                .sh_type = SHT_GROUP,
                                .sh_size = std::span(group.words).size_bytes(),
                                .sh_link = symbol_table_header_,
                                .sh_info = group.signature,
                                .sh_addralign = 4,
                                .sh_entsize = 4};
      contents_[group.header] = group.words.data();
    }

    add_table(".symtab", SHT_SYMTAB, std::span<const Elf64_Sym>(symbols_)).sh_info = first_global_;
    if (!wide_indices_.empty()) {
      wide_indices_.resize(symbols_.size());
      add_table(".symtab_shndx", SHT_SYMTAB_SHNDX, std::span<const uint32_t>(wide_indices_))
          .sh_link = symbol_table_header_;
    }
    add_table(".note.GNU-stack", SHT_PROGBITS, std::span<const char>());
    // This table holds its own name, so its bytes are final only once it is added.
    add_table(".strtab", SHT_STRTAB, std::span<const char>());
    headers_.back().sh_size = names_.size();
    contents_.back() = names_.data();
    headers_[symbol_table_header_].sh_link = headers_.size() - 1;
  }

  void describe_section(SectionId id) {
    const Section& section = object_.sections[id];
    const SectionPlan& plan = sections_[id];
    const uint64_t group_flag = section.group ? SHF_GROUP : 0;
    if (section.group) groups_[section.group].words.push_back(plan.header);
    if (plan.relocation_header != 0) {
      if (section.group) groups_[section.group].words.push_back(plan.relocation_header);
      headers_[plan.relocation_header] = {
          .sh_name = static_cast<uint32_t>(names_.size()),
          .sh_type = SHT_RELA,
          .sh_flags = SHF_INFO_LINK | group_flag,
          .sh_size = section.relocations.size() * sizeof(Elf64_Rela),
          .sh_link = symbol_table_header_,
          .sh_info = plan.header,
          .sh_addralign = alignof(Elf64_Rela),
          .sh_entsize = sizeof(Elf64_Rela)};
      names_ += ".rela";  // The section's own name follows, and serves both.
    }
    headers_[plan.header] = {.sh_name = add_name(section.name),
                             .sh_type = section.type,
                             .sh_flags = section.flags | group_flag,
                             .sh_addr = addresses_.get(id),
                             .sh_size = section.size(),
                             .sh_addralign = section.alignment,
                             .sh_entsize = section.entry_size};
    expect(section.type == SHT_NOBITS || section.zero_size == 0, "only SHT_NOBITS has a zero size");
    if (section.type != SHT_NOBITS) contents_[plan.header] = section.bytes.data();
    uses_gnu_extensions_ |= (section.flags & SHF_GNU_RETAIN) != 0;
  }

  template <typename Entry>
  Elf64_Shdr& add_table(std::string_view name, uint32_t type, std::span<const Entry> entries) {
    contents_.push_back(entries.data());
    return headers_.emplace_back(Elf64_Shdr{.sh_name = add_name(name),
                                            .sh_type = type,
                                            .sh_size = entries.size_bytes(),
                                            .sh_addralign = alignof(Entry),
                                            .sh_entsize = sizeof(Entry) > 1 ? sizeof(Entry) : 0});
  }

  std::string assemble() {
    uint64_t end = sizeof(Elf64_Ehdr);
    for (Elf64_Shdr& header : std::span(headers_).subspan(1)) {
      header.sh_offset = align_up(end, std::clamp<uint64_t>(header.sh_addralign, 1, 16));
      if (header.sh_type != SHT_NOBITS) end = header.sh_offset + header.sh_size;
    }
    const Elf64_Ehdr header = file_header(align_up(end, alignof(Elf64_Shdr)));

    std::string file(header.e_shoff + std::span(headers_).size_bytes(), '\0');
    std::memcpy(file.data(), &header, sizeof header);
    std::memcpy(&file[header.e_shoff], headers_.data(), std::span(headers_).size_bytes());
    for (size_t index = 0; index < headers_.size(); ++index) {
      if (contents_[index] == nullptr) continue;
      std::memcpy(&file[headers_[index].sh_offset], contents_[index], headers_[index].sh_size);
    }
    for (const SectionId id : sections_.ids()) {
      write_relocations(object_.sections[id],
                        &file[headers_[sections_[id].relocation_header].sh_offset]);
    }
    return file;
  }

  Elf64_Ehdr file_header(uint64_t headers_offset) {
    if (object_.arch == target::Arch::Other) unsupported("ELF objects for this architecture");
    Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_version = EV_CURRENT,
        .e_shoff = headers_offset,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr)};
    header.e_ident[EI_OSABI] = uses_gnu_extensions_ ? ELFOSABI_GNU : ELFOSABI_NONE;
    header.e_machine = object_.arch == target::Arch::X86_64 ? EM_X86_64 : EM_AARCH64;
    if (headers_.size() < SHN_LORESERVE) {
      header.e_shnum = headers_.size();
      header.e_shstrndx = headers_.size() - 1;
    } else {  // Numbers too large for the file header move into the null section's.
      headers_[0].sh_size = headers_.size();
      headers_[0].sh_link = headers_.size() - 1;
      header.e_shstrndx = SHN_XINDEX;
    }
    return header;
  }

  void write_relocations(const Section& section, char* out) const {
    for (const Relocation& relocation : section.relocations) {
      uint64_t index = symbol_index_[relocation.symbol];
      uint64_t addend = relocation.addend;
      if (is_section_relative(relocation)) {
        const Symbol& symbol = object_.symbols[relocation.symbol];
        index = sections_[symbol.section].symbol;
        addend += symbol.offset;
      }
      const Elf64_Rela entry{relocation.offset, ELF64_R_INFO(index, relocation.type),
                             static_cast<int64_t>(addend)};
      std::memcpy(out, &entry, sizeof entry);
      out += sizeof entry;
    }
  }

  const Object& object_;
  const Addresses& addresses_;
  SideTable<GroupId, GroupPlan> groups_;
  SideTable<SectionId, SectionPlan> sections_;
  SideTable<SymbolId, uint32_t> symbol_index_;
  uint32_t symbol_table_header_ = 0;
  uint32_t first_global_ = 0;
  bool uses_gnu_extensions_ = false;

  std::string names_ = std::string(1, '\0');
  std::vector<Elf64_Sym> symbols_;
  std::vector<uint32_t> wide_indices_;  ///< The section numbers that do not fit in a symbol.
  std::vector<Elf64_Shdr> headers_;
  std::vector<const void*> contents_;  ///< Per header, the bytes to copy, if any.
};

}  // namespace

std::string write_elf(const Object& object, const Addresses& addresses) {
  return ElfWriter(object, addresses).write();
}

}  // namespace dropforge::object
