// The architecture always comes first. The other parts are recognised by their spelling, not by
// their position, which is what lets short forms such as `wasm32-wasi` parse.
#include "target/triple.h"

#include <utility>

#include "support/text.h"

namespace dropforge::target {
namespace {

constexpr std::string_view kUnknown = "unknown";

// Each list holds words between spaces. `a=b` says that `a` is another spelling of `b`.
constexpr std::string_view kArchitectures =
    "x86_64 amd64=x86_64 x86_64h=x86_64 aarch64 arm64=aarch64 arm64e=aarch64 arm64ec=aarch64 "
    "aarch64_be aarch64_32 arm64_32=aarch64_32 i386 i486=i386 i586=i386 i686=i386 i786=i386 arm "
    "armeb xscale=arm thumb thumbeb riscv32 riscv64 wasm32 wasm64 nvptx nvptx64 amdgcn r600 "
    "powerpc powerpcspe=powerpc ppc=powerpc ppc32=powerpc powerpcle ppcle=powerpcle powerpc64 "
    "ppc64=powerpc64 "
    "powerpc64le ppc64le=powerpc64le s390x systemz=s390x mips mipseb=mips mipsisa32r6=mips mipsel "
    "mipsisa32r6el=mipsel mips64 mips64eb=mips64 mipsisa64r6=mips64 mips64el "
    "mipsisa64r6el=mips64el loongarch32 loongarch64 sparc sparcel sparcv9 sparc64=sparcv9 "
    "bpf=bpfel bpfel bpfeb avr msp430 hexagon lanai m68k csky arc xcore xtensa ve spir spir64 "
    "spirv spirv32 spirv64 dxil";

/// Architectures whose name may be followed by a version, as in `armv7a` and `spirv1.5`.
constexpr std::string_view kVersioned = "arm armeb thumb thumbeb spirv spirv32 spirv64 dxil";

constexpr std::string_view kVendors =
    "pc apple ibm nvidia amd intel mesa suse oe scei sie=scei fsl img mti csr meta";

constexpr std::string_view kSystems =
    "linux darwin macosx macos=macosx ios tvos watchos xros visionos=xros driverkit bridgeos "
    "windows win32=windows mingw=windows cygwin=windows msys=windows uefi freebsd netbsd openbsd "
    "dragonfly kfreebsd solaris haiku hurd fuchsia aix zos rtems serenity hermit liteos ps4 ps5 "
    "wasi wasip1 wasip2 wasip3 emscripten cuda nvcl amdhsa amdpal mesa3d vulkan shadermodel";

constexpr std::string_view kEnvironments =
    "gnu gnut64 gnuabin32 gnuabi64 gnueabi gnueabit64 gnueabihf gnueabihft64 gnuf32 gnuf64 gnusf "
    "gnux32 gnu_ilp32 code16 eabi eabihf android musl muslabin32 muslabi64 musleabi musleabihf "
    "muslx32 msvc itanium cygnus coreclr simulator macabi ohos llvm opencl compute pixel vertex "
    "library";

/// `xcoff` precedes `coff`, as parts are matched by their ends.
constexpr std::pair<std::string_view, ObjectFormat> kFormatSuffixes[] = {
    {"xcoff", ObjectFormat::XCoff}, {"coff", ObjectFormat::Coff},   {"elf", ObjectFormat::Elf},
    {"goff", ObjectFormat::Goff},   {"macho", ObjectFormat::MachO}, {"wasm", ObjectFormat::Wasm},
    {"spirv", ObjectFormat::SpirV},
};

struct Match {
  std::string_view name = kUnknown;
  size_t length = 0;  ///< How much of the part was matched.
};

/// The longest word of `list` that starts `part`; what follows it is usually a version.
Match match_prefix(std::string_view list, std::string_view part) {
  Match best;
  while (!list.empty()) {
    std::string_view name = take_until(list, ' ');
    const std::string_view spelling = take_until(name, '=');
    if (spelling.size() > best.length && part.starts_with(spelling)) {
      best = {name.empty() ? spelling : name, spelling.size()};
    }
  }
  return best;
}

std::string_view match_whole(std::string_view list, std::string_view part) {
  const Match match = match_prefix(list, part);
  return match.length == part.size() ? match.name : kUnknown;
}

void parse_architecture(std::string_view part, Triple& triple) {
  std::string_view name = match_whole(kArchitectures, part);
  if (name == kUnknown) {
    const Match match = match_prefix(kVersioned, part);
    const std::string_view version = part.substr(match.length);
    if (version.starts_with('v') || version.starts_with('1')) name = match.name;
    if (version.ends_with("eb") && name == "arm") name = "armeb";
    if (version.ends_with("eb") && name == "thumb") name = "thumbeb";
  }
  triple.arch_name = name;
  if (name != kUnknown && part.starts_with(name)) triple.sub_arch = part.substr(name.size());
  if (name == "x86_64") triple.arch = Arch::X86_64;
  if (name == "aarch64") triple.arch = Arch::AArch64;
}

void parse_part(std::string_view part, Triple& triple) {
  const auto fill = [](std::string& field, std::string_view name) {
    if (field != kUnknown || name == kUnknown) return false;
    field = name;
    return true;
  };
  for (const auto& [suffix, format] : kFormatSuffixes) {
    if (triple.object_format == ObjectFormat::Unknown && part.ends_with(suffix)) {
      triple.object_format = format;
    }
  }
  if (fill(triple.vendor, match_whole(kVendors, part))) return;
  if (fill(triple.os, match_prefix(kSystems, part).name)) {
    if (part.starts_with("mingw")) triple.environment = "gnu";
    if (part.starts_with("cygwin") || part.starts_with("msys")) triple.environment = "cygnus";
    return;
  }
  fill(triple.environment, match_prefix(kEnvironments, part).name);
}

ObjectFormat default_format(const Triple& triple) {
  if (triple.arch_name.starts_with("wasm")) return ObjectFormat::Wasm;
  if (triple.arch_name.starts_with("spirv")) return ObjectFormat::SpirV;
  if (triple.arch_name == "dxil") return ObjectFormat::DxContainer;
  if (match_whole("darwin macosx ios tvos watchos xros driverkit bridgeos", triple.os) !=
      kUnknown) {
    return ObjectFormat::MachO;
  }
  if (triple.os == "windows" || triple.os == "uefi") return ObjectFormat::Coff;
  if (triple.os == "aix") return ObjectFormat::XCoff;
  if (triple.os == "zos") return ObjectFormat::Goff;
  return ObjectFormat::Elf;
}

}  // namespace

Triple Triple::parse(std::string_view text) {
  Triple triple;
  triple.text = text;
  triple.vendor = triple.os = triple.environment = kUnknown;
  parse_architecture(take_until(text, '-'), triple);
  while (!text.empty()) parse_part(take_until(text, '-'), triple);

  if (triple.object_format == ObjectFormat::Unknown) triple.object_format = default_format(triple);
  if (triple.environment == kUnknown) {
    if (triple.os == "windows" && triple.object_format == ObjectFormat::Coff) {
      triple.environment = "msvc";
    }
    if (triple.text == triple.arch_name && triple.arch_name.starts_with("mips")) {
      triple.environment = triple.arch_name.starts_with("mips64") ? "gnuabi64" : "gnu";
    }
  }
  return triple;
}

Triple Triple::host() {
#if defined(__x86_64__) && defined(__linux__)
  constexpr std::string_view kName = "x86_64-unknown-linux-gnu";
#elif defined(__aarch64__) && defined(__linux__)
  constexpr std::string_view kName = "aarch64-unknown-linux-gnu";
#else
#error "Dropforge runs on x86-64 and AArch64 Linux"
#endif
  // Never destroyed: other threads may still compile while the process exits.
  static const auto* const kHost = new Triple(parse(kName));
  return *kHost;
}

std::string_view name_of(ObjectFormat format) {
  switch (format) {
    case ObjectFormat::Coff: return "COFF";
    case ObjectFormat::DxContainer: return "DXContainer";
    case ObjectFormat::Elf: return "ELF";
    case ObjectFormat::Goff: return "GOFF";
    case ObjectFormat::MachO: return "MachO";
    case ObjectFormat::SpirV: return "SPIRV";
    case ObjectFormat::Wasm: return "Wasm";
    case ObjectFormat::XCoff: return "XCOFF";
    case ObjectFormat::Unknown: break;
  }
  return "Unknown";
}

}  // namespace dropforge::target
