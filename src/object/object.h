// A relocatable object in memory. The back end fills one; the ELF writer, the assembly writer and
// the JIT read it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/id.h"
#include "support/interner.h"
#include "target/triple.h"

namespace dropforge::object {

using SectionId = Id<struct SectionTag>;
using SymbolId = Id<struct SymbolTag>;
using GroupId = Id<struct GroupTag>;

struct Relocation {
  uint64_t offset = 0;
  SymbolId symbol;
  uint32_t type = 0;  ///< ELF's number: R_X86_64_PC32, ...
  int64_t addend = 0;
  /// Only for assembly text: a label in a listing, whose place the assembler has yet to find.
  SymbolId subtracted{};
};

struct Section {
  std::string name;
  uint32_t type = 0;   ///< ELF's number: SHT_PROGBITS, SHT_NOBITS, SHT_INIT_ARRAY, ...
  uint64_t flags = 0;  ///< ELF's bits: SHF_ALLOC, SHF_WRITE, SHF_EXECINSTR, SHF_TLS, ...
  uint64_t alignment = 1;
  uint64_t entry_size = 0;
  GroupId group;
  std::vector<uint8_t> bytes;
  uint64_t zero_size = 0;  ///< The size of an SHT_NOBITS section, which has no bytes.
  std::vector<Relocation> relocations;

  /// For assembly output, the text of a code section, labels and `.size` lines included. It stands
  /// in for the bytes.
  std::string listing;

  uint64_t size() const { return bytes.size() + zero_size; }
};

enum class Binding : uint8_t {
  Temporary,  ///< Local, and left out of symbol tables: relocations use its section instead.
  Local,
  Global,
  Weak,
};
enum class SymbolKind : uint8_t { Unknown, Function, Data, ThreadLocal, IndirectFunction };
enum class Visibility : uint8_t { Default, Hidden, Protected };

struct Symbol {
  StringId name;        ///< A temporary may have none.
  SectionId section;    ///< None if undefined or common.
  uint64_t offset = 0;  ///< For a common symbol, its alignment.
  uint64_t size = 0;
  Binding binding = Binding::Global;
  SymbolKind kind = SymbolKind::Unknown;
  Visibility visibility = Visibility::Default;
  bool is_common = false;

  bool is_defined() const { return static_cast<bool>(section) || is_common; }
  bool is_local() const { return binding == Binding::Temporary || binding == Binding::Local; }
};

/// Sections that a linker keeps or drops together.
struct Group {
  StringId signature;
  bool deduplicates = true;  ///< GRP_COMDAT.
};

/// An undefined symbol that no relocation names is ignored by every reader.
struct Object {
  target::Arch arch = target::Arch::X86_64;
  std::string source_name;
  std::string preamble;  ///< For assembly output, text that comes before all sections.
  StringTable names;
  SideTable<SectionId, Section> sections;
  SideTable<SymbolId, Symbol> symbols;
  SideTable<GroupId, Group> groups;
};

}  // namespace dropforge::object
