// Target triples, such as x86_64-unknown-linux-gnu, with the names that LLVM gives their parts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dropforge::target {

/// The architectures that a back end exists or is planned for; all others are `Other`.
enum class Arch : uint8_t { X86_64, AArch64, Other };

enum class ObjectFormat : uint8_t {
  Unknown,
  Coff,
  DxContainer,
  Elf,
  Goff,
  MachO,
  SpirV,
  Wasm,
  XCoff
};

struct Triple {
  /// Any text parses, in normal form or short (`x86_64-linux-gnu`); unknown parts are "unknown".
  static Triple parse(std::string_view text);
  static Triple host();

  std::string text;  ///< As given.
  Arch arch = Arch::Other;
  std::string arch_name;
  std::string sub_arch;
  std::string vendor;
  std::string os;
  std::string environment;
  ObjectFormat object_format = ObjectFormat::Unknown;
};

/// "ELF", "COFF", "MachO", ...
std::string_view name_of(ObjectFormat format);

}  // namespace dropforge::target
