// The file may come from a damaged cache, so every offset and index is checked before its use.
#include "object/elf_reader.h"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/error.h"

namespace dropforge::object {
namespace {

/// LLVM's list of address-taken symbols: a hint, by indices that do not survive reading.
constexpr uint32_t kAddressSignificanceTable = 0x6fff4c03;

void require(bool holds, const char* problem) {
  if (!holds) throw InvalidInput({}, "ObjectError", problem);
}

SymbolKind kind_of(const Elf64_Sym& entry) {
  switch (ELF64_ST_TYPE(entry.st_info)) {
    case STT_FUNC: return SymbolKind::Function;
    case STT_OBJECT:
    case STT_COMMON: return SymbolKind::Data;
    case STT_TLS: return SymbolKind::ThreadLocal;
    case STT_GNU_IFUNC: return SymbolKind::IndirectFunction;
    default: return SymbolKind::Unknown;
  }
}

Binding binding_of(const Elf64_Sym& entry) {
  if (ELF64_ST_TYPE(entry.st_info) == STT_SECTION) return Binding::Temporary;
  switch (ELF64_ST_BIND(entry.st_info)) {
    case STB_LOCAL: return Binding::Local;
    case STB_WEAK:
    case STB_GNU_UNIQUE: return Binding::Weak;
    default: return Binding::Global;
  }
}

Visibility visibility_of(const Elf64_Sym& entry) {
  switch (ELF64_ST_VISIBILITY(entry.st_other)) {
    case STV_DEFAULT: return Visibility::Default;
    case STV_PROTECTED: return Visibility::Protected;
    default: return Visibility::Hidden;
  }
}

class ElfReader {
 public:
  explicit ElfReader(std::string_view file) : file_(file) {}

  Object read() {
    read_headers();
    read_sections();
    read_symbols();
    for (const Elf64_Shdr& header : headers_) {
      if (header.sh_type == SHT_GROUP) read_group(header);
      if (header.sh_type == SHT_RELA) read_relocations(header);
    }
    return std::move(object_);
  }

 private:
  std::string_view slice(uint64_t offset, uint64_t size) const {
    require(offset <= file_.size() && size <= file_.size() - offset, "the ELF file is cut short");
    return file_.substr(offset, size);
  }

  template <typename Entry>
  std::vector<Entry> table(uint64_t offset, uint64_t size) const {
    const std::string_view bytes = slice(offset, size);
    require(size % sizeof(Entry) == 0, "a table ends inside an entry");
    std::vector<Entry> entries(size / sizeof(Entry));
    if (size != 0) std::memcpy(entries.data(), bytes.data(), size);
    return entries;
  }

  template <typename Entry>
  std::vector<Entry> table(const Elf64_Shdr& header) const {
    return table<Entry>(header.sh_offset, header.sh_size);
  }

  std::string_view name_at(uint32_t table_index, uint32_t offset) const {
    require(table_index < headers_.size(), "a string table is missing");
    const std::string_view names =
        slice(headers_[table_index].sh_offset, headers_[table_index].sh_size);
    const size_t end = names.find('\0', offset);
    require(end != std::string_view::npos, "a name lies outside its string table");
    return names.substr(offset, end - offset);
  }

  void read_headers() {
    require(file_.starts_with(ELFMAG), "not an ELF file");
    const Elf64_Ehdr header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64)) {
      unsupported("an ELF file for another machine than x86-64 or AArch64");
    }
    require(header.e_type == ET_REL, "the ELF file is not a relocatable object");
    require(header.e_shentsize == sizeof(Elf64_Shdr), "section headers have the wrong size");
    object_.arch = header.e_machine == EM_X86_64 ? target::Arch::X86_64 : target::Arch::AArch64;

    const Elf64_Shdr overflow = table<Elf64_Shdr>(header.e_shoff, sizeof(Elf64_Shdr)).front();
    const uint64_t count = header.e_shnum != 0 ? header.e_shnum : overflow.sh_size;
    require(count <= file_.size(), "the ELF file is cut short");
    headers_ = table<Elf64_Shdr>(header.e_shoff, count * sizeof(Elf64_Shdr));
    section_names_ = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : overflow.sh_link;
  }

  void read_sections() {
    uint64_t total_size = 0;
    section_ids_.resize(headers_.size());
    for (size_t index = 1; index < headers_.size(); ++index) {
      const Elf64_Shdr& header = headers_[index];
      if (header.sh_type != SHT_NOBITS)
        total_size += slice(header.sh_offset, header.sh_size).size();
      require(total_size <= file_.size(), "sections overlap");
      switch (header.sh_type) {
        case SHT_SYMTAB: symbol_table_ = header; break;
        case SHT_SYMTAB_SHNDX: wide_indices_ = table<uint32_t>(header); break;
        case SHT_REL: unsupported("ELF relocations without addends");
        case SHT_NULL:
        case SHT_STRTAB:
        case SHT_RELA:
        case SHT_GROUP:
        case kAddressSignificanceTable: break;
        default: section_ids_[index] = read_section(header);
      }
    }
  }

  SectionId read_section(const Elf64_Shdr& header) {
    Section section{.name = std::string(name_at(section_names_, header.sh_name)),
                    .type = header.sh_type,
                    .flags = header.sh_flags & ~uint64_t{SHF_GROUP | SHF_LINK_ORDER},
                    .alignment = std::max<uint64_t>(header.sh_addralign, 1),
                    .entry_size = header.sh_entsize};
    require(std::has_single_bit(section.alignment), "an alignment is not a power of two");
    if (section.name == ".note.GNU-stack") {
      if ((section.flags & SHF_EXECINSTR) != 0) unsupported("an executable stack");
      return {};
    }
    if (header.sh_type == SHT_NOBITS) {
      section.zero_size = header.sh_size;
    } else {
      section.bytes = table<uint8_t>(header);
    }
    return object_.sections.add(std::move(section));
  }

  void read_symbols() {
    entries_ = table<Elf64_Sym>(symbol_table_);
    symbol_ids_.resize(entries_.size());
    for (size_t index = 1; index < entries_.size(); ++index) {
      const Elf64_Sym& entry = entries_[index];
      const std::string_view name = name_at(symbol_table_.sh_link, entry.st_name);
      if (ELF64_ST_TYPE(entry.st_info) == STT_FILE) {
        object_.source_name = name;
        continue;
      }
      if (entry.st_shndx == SHN_ABS) unsupported(concat("the absolute symbol '", name, "'"));
      const Symbol symbol{.name = object_.names.intern(name),
                          .section = section_at(header_index_of(index)),
                          .offset = entry.st_value,
                          .size = entry.st_size,
                          .binding = binding_of(entry),
                          .kind = kind_of(entry),
                          .visibility = visibility_of(entry),
                          .is_common = entry.st_shndx == SHN_COMMON};
      // Such a symbol lies in a section that is not kept; it names a group, for example.
      if (symbol.is_local() && !symbol.section) continue;
      require(symbol.is_local() || symbol.name, "a global symbol has no name");
      require(symbol.is_defined() || entry.st_shndx == SHN_UNDEF, "a symbol's section is missing");
      require(!symbol.is_common || std::has_single_bit(symbol.offset),
              "an alignment is not a power of two");
      symbol_ids_[index] = object_.symbols.add(symbol);
    }
  }

  uint32_t header_index_of(size_t symbol_index) const {
    const uint32_t index = entries_[symbol_index].st_shndx;
    if (index != SHN_XINDEX) return index < SHN_LORESERVE ? index : 0;
    require(symbol_index < wide_indices_.size(), "a symbol's section number is missing");
    return wide_indices_[symbol_index];
  }

  SectionId section_at(uint32_t index) const {
    require(index < section_ids_.size(), "a section number is out of range");
    return section_ids_[index];
  }

  void read_group(const Elf64_Shdr& header) {
    const std::vector<uint32_t> words = table<uint32_t>(header);
    require(!words.empty() && header.sh_info < entries_.size(), "a section group is malformed");
    std::string_view signature = name_at(symbol_table_.sh_link, entries_[header.sh_info].st_name);
    if (const SectionId named = section_at(header_index_of(header.sh_info));
        signature.empty() && named) {
      signature = object_.sections[named].name;
    }
    const GroupId group =
        object_.groups.add({object_.names.intern(signature), (words[0] & GRP_COMDAT) != 0});
    for (const uint32_t member : std::span(words).subspan(1)) {
      if (const SectionId id = section_at(member)) object_.sections[id].group = group;
    }
  }

  void read_relocations(const Elf64_Shdr& header) {
    const SectionId id = section_at(header.sh_info);
    require(static_cast<bool>(id), "relocations apply to no section");
    Section& section = object_.sections[id];
    for (const Elf64_Rela& entry : table<Elf64_Rela>(header)) {
      const uint32_t type = ELF64_R_TYPE(entry.r_info);
      if (type == 0) continue;  // R_*_NONE.
      const uint64_t index = ELF64_R_SYM(entry.r_info);
      require(index < symbol_ids_.size() && symbol_ids_[index], "a relocation names no symbol");
      require(entry.r_offset < section.bytes.size(), "a relocation lies outside its section");
      section.relocations.push_back({entry.r_offset, symbol_ids_[index], type, entry.r_addend});
    }
  }

  std::string_view file_;
  Object object_;
  std::vector<Elf64_Shdr> headers_;
  uint32_t section_names_ = 0;
  Elf64_Shdr symbol_table_{};
  std::vector<Elf64_Sym> entries_;
  std::vector<uint32_t> wide_indices_;
  std::vector<SectionId> section_ids_;
  std::vector<SymbolId> symbol_ids_;
};

}  // namespace

Object read_elf(std::string_view file) { return ElfReader(file).read(); }

}  // namespace dropforge::object
