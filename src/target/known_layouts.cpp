// The data layout string of each triple, letter for letter as LLVM 22 writes it.
#include "support/error.h"
#include "target/data_layout.h"

namespace dropforge::target {
namespace {

/// The address spaces of Microsoft's `__ptr32` and `__ptr64`.
constexpr std::string_view kSizedPointers = "-p270:32:32-p271:32:32-p272:64:64";

/// Architectures whose layout does not depend on the rest of the triple.
constexpr std::pair<std::string_view, std::string_view> kFixedLayouts[] = {
    {"riscv32", "e-m:e-p:32:32-i64:64-n32-S128"},
    {"riscv64", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"},
    {"loongarch64", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"},
    {"bpfel", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"},
    {"bpfeb", "E-m:e-p:64:64-i64:64-i128:128-n32:64-S128"},
    {"sparcv9", "E-m:e-i64:64-i128:128-n32:64-S128"},
    {"nvptx", "e-p:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"},
    {"nvptx64", "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"},
    {"amdgcn",
     "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-"
     "p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-"
     "v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"},
};

std::string_view mangling(const Triple& triple) {
  switch (triple.object_format) {
    case ObjectFormat::MachO: return "-m:o";
    case ObjectFormat::Coff: return triple.arch_name == "i386" ? "-m:x" : "-m:w";
    case ObjectFormat::XCoff: return "-m:a";
    default: return "-m:e";
  }
}

std::string x86_64_layout(const Triple& triple) {
  return concat("e", mangling(triple), triple.environment.ends_with("x32") ? "-p:32:32" : "",
                kSizedPointers, "-i64:64-i128:128-f80:128-n8:16:32:64-S128");
}

std::string i386_layout(const Triple& triple) {
  const bool is_windows = triple.os == "windows";
  const bool aligns_long_double =
      triple.object_format == ObjectFormat::MachO || triple.environment == "msvc";
  return concat("e", mangling(triple), "-p:32:32", kSizedPointers,
                is_windows ? "-i64:64-i128:128" : "-i128:128-f64:32:64",
                aligns_long_double ? "-f80:128" : "-f80:32", "-n8:16:32",
                is_windows ? "-a:0:32-S32" : "-S128");
}

std::string aarch64_layout(const Triple& triple) {
  std::string_view small_types = "-i8:8:32-i16:16:32";
  if (triple.object_format == ObjectFormat::MachO) small_types = "";
  if (triple.object_format == ObjectFormat::Coff) small_types = "-p:64:64-i32:32";
  return concat(triple.arch_name.ends_with("_be") ? "E" : "e", mangling(triple),
                triple.environment == "gnu_ilp32" ? "-p:32:32" : "", kSizedPointers, small_types,
                "-i64:64-i128:128-n32:64-S128-Fn32");
}

std::string arm_layout(const Triple& triple) {
  return concat(triple.arch_name.ends_with("eb") ? "E" : "e", mangling(triple), "-p:32:32-Fi8",
                triple.os == "ios" ? "-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32"
                                   : "-i64:64-v128:64:128-a:0:32-n32-S64");
}

std::string powerpc64_layout(const Triple& triple) {
  const bool is_little_endian = triple.arch_name.ends_with("le");
  const bool has_function_descriptors =
      !is_little_endian && triple.environment != "musl" && !triple.os.ends_with("bsd");
  return concat(
      is_little_endian ? "e" : "E", mangling(triple), has_function_descriptors ? "-Fi64" : "-Fn32",
      "-i64:64-i128:128-n32:64", triple.os == "aix" ? "-f64:32:64" : "",
      triple.os == "aix" || triple.os == "linux" ? "-S128-v256:256:256-v512:512:512" : "");
}

std::string mips_layout(const Triple& triple) {
  const std::string_view order = triple.arch_name.ends_with("el") ? "e" : "E";
  if (!triple.arch_name.starts_with("mips64")) {
    return concat(order, "-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64");
  }
  return concat(order, "-m:e", triple.environment.ends_with("abin32") ? "-p:32:32" : "",
                "-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128");
}

std::string wasm_layout(const Triple& triple) {
  return concat("e-m:e", triple.arch_name == "wasm64" ? "-p:64:64" : "-p:32:32",
                "-p10:8:8-p20:8:8-i64:64-i128:128", triple.os == "emscripten" ? "-f128:64" : "",
                "-n32:64-S128-ni:1:10:20");
}

}  // namespace

std::string DataLayout::text_for(const Triple& triple) {
  const std::string_view arch = triple.arch_name;
  const bool is_elf = triple.object_format == ObjectFormat::Elf;
  if (arch == "x86_64") return x86_64_layout(triple);
  if (arch == "i386") return i386_layout(triple);
  if (arch == "aarch64" || arch == "aarch64_be") return aarch64_layout(triple);
  if (arch.starts_with("arm") || arch.starts_with("thumb")) {
    // Apple's other systems choose among three ABIs by processor.
    if (triple.object_format != ObjectFormat::MachO || triple.os == "ios") {
      return arm_layout(triple);
    }
  }
  if (arch.starts_with("powerpc64")) return powerpc64_layout(triple);
  if (arch == "powerpc" && is_elf) return "E-m:e-p:32:32-Fn32-i64:64-n32";
  if (arch == "s390x" && is_elf)
    return "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64";
  if (arch.starts_with("mips")) return mips_layout(triple);
  if (arch.starts_with("wasm")) return wasm_layout(triple);
  for (const auto& [name, layout] : kFixedLayouts) {
    if (name == arch) return std::string(layout);
  }
  unsupported(concat("the data layout of target '", triple.text, "'"));
}

}  // namespace dropforge::target
