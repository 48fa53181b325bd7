#include <gtest/gtest.h>

#include "support/error.h"
#include "target/cpu.h"
#include "target/data_layout.h"
#include "target/triple.h"
#include "tools.h"

namespace dropforge::target {
namespace {

std::string parts_of(std::string_view text) {
  const Triple triple = Triple::parse(text);
  return concat(triple.arch_name, "|", triple.sub_arch, "|", triple.vendor, "|", triple.os, "|",
                triple.environment, "|", name_of(triple.object_format));
}

/// The quoted text that follows `key` in what clang makes of an empty function.
std::string ask_clang(std::string_view flags, const std::string& key) {
  const std::string module = test::Workspace().run(
      concat("echo 'void f(){}' | clang-22 -cc1 ", flags, " -emit-llvm -x c - -o -"));
  std::string_view rest = std::string_view(module).substr(module.find(key) + key.size() + 1);
  return std::string(take_until(rest, '"'));
}

TEST(Triple, HasThePartsThatLlvmGivesIt) {
  EXPECT_EQ(parts_of("x86_64-linux-gnu"), "x86_64||unknown|linux|gnu|ELF");
  EXPECT_EQ(parts_of("x86_64h-apple-darwin21.1"), "x86_64|h|apple|darwin|unknown|MachO");
  EXPECT_EQ(parts_of("amd64-pc-win32"), "x86_64||pc|windows|msvc|COFF");
  EXPECT_EQ(parts_of("i686-w64-mingw32"), "i386||unknown|windows|gnu|COFF");
  EXPECT_EQ(parts_of("x86_64-pc-windows-msvc-elf"), "x86_64||pc|windows|msvc|ELF");
  EXPECT_EQ(parts_of("arm64-apple-macosx14.0"), "aarch64||apple|macosx|unknown|MachO");
  EXPECT_EQ(parts_of("armv7a-none-linux-gnueabihf"), "arm|v7a|unknown|linux|gnueabihf|ELF");
  EXPECT_EQ(parts_of("thumbv7em-none-eabihf"), "thumb|v7em|unknown|unknown|eabihf|ELF");
  EXPECT_EQ(parts_of("wasm32-wasip1"), "wasm32||unknown|wasip1|unknown|Wasm");
  EXPECT_EQ(parts_of("ppc64-ibm-aix7.2"), "powerpc64||ibm|aix|unknown|XCOFF");
  EXPECT_EQ(parts_of("spirv1.5-unknown-vulkan"), "spirv|1.5|unknown|vulkan|unknown|SPIRV");
  EXPECT_EQ(parts_of("armada"), "unknown||unknown|unknown|unknown|ELF");
  EXPECT_EQ(parts_of(""), "unknown||unknown|unknown|unknown|ELF");
}

TEST(DataLayout, OfEachTripleIsClangs) {
  if (!test::has_llvm()) GTEST_SKIP() << "needs LLVM";
  std::string_view triples =
      "x86_64-pc-linux-gnu x86_64-pc-linux-gnux32 x86_64-apple-macosx x86_64-pc-windows-msvc "
      "i386-pc-linux-gnu i686-pc-windows-msvc i686-w64-windows-gnu i386-apple-darwin "
      "aarch64-unknown-linux-gnu aarch64_be-unknown-linux-gnu arm64-apple-macosx "
      "aarch64-pc-windows-msvc armv7-unknown-linux-gnueabihf armebv7-unknown-linux-gnueabi "
      "armv7-apple-ios thumbv7-pc-windows-msvc riscv32 riscv64 wasm32 wasm64 nvptx nvptx64 "
      "wasm32-unknown-emscripten powerpc-unknown-linux powerpc64-unknown-linux-gnu "
      "powerpc64le-unknown-linux-gnu powerpc64-ibm-aix powerpc64le-unknown-freebsd s390x mips "
      "mips64el loongarch64 sparcv9 bpfel bpfeb amdgcn-amd-amdhsa";
  while (!triples.empty()) {
    const std::string_view triple = take_until(triples, ' ');
    const std::string text = DataLayout::text_for(Triple::parse(triple));
    EXPECT_EQ(text, ask_clang(concat("-triple ", triple), "datalayout = ")) << triple;
    EXPECT_NO_THROW(DataLayout::parse(text)) << triple;
  }
  EXPECT_THROW(DataLayout::text_for(Triple::parse("abacus")), Unsupported);
}

TEST(DataLayout, FillsGapsAsLangRefSays) {
  const DataLayout defaults = DataLayout::parse("");
  EXPECT_EQ(defaults.integer_alignment(1), (Alignment{1, 1}));
  EXPECT_EQ(defaults.integer_alignment(24), (Alignment{4, 4}));
  EXPECT_EQ(defaults.integer_alignment(256), (Alignment{4, 8}));
  EXPECT_EQ(defaults.float_alignment(80), (Alignment{16, 16}));
  EXPECT_EQ(defaults.vector_alignment(192), (Alignment{32, 32}));

  const DataLayout layout = DataLayout::parse("E-p:32:32-p7:160:256:256:32-i64:64-a:0:32-A5");
  EXPECT_TRUE(layout.is_big_endian());
  EXPECT_EQ(layout.pointer_bits(3), 32U);
  EXPECT_EQ(layout.pointer_bits(7), 160U);
  EXPECT_EQ(layout.index_bits(7), 32U);
  EXPECT_EQ(layout.integer_alignment(128), (Alignment{8, 8}));
  EXPECT_EQ(layout.aggregate_alignment(), (Alignment{1, 4}));
  EXPECT_EQ(layout.alloca_address_space(), 5U);
}

TEST(DataLayout, RejectsMalformedText) {
  for (const char* text : {"e-", "-e", "x", "e1", "i32", "i0:8", "i32:24", "i32:64:32", "i8:16",
                           "i32:32:", "p:32:32:32:64", "m:q", "n8:x", "Fx8", "i99999999999:8"}) {
    EXPECT_THROW(DataLayout::parse(text), InvalidInput) << text;
  }
}

Features listed(std::string_view list) {
  Features features;
  features.apply(list);
  return features;
}

TEST(Features, OfEachCpuAreClangs) {
  for (const char* cpu :
       {"x86-64",    "x86-64-v2",      "x86-64-v3", "x86-64-v4", "k8-sse3", "nocona",
        "amdfam10",  "core2",          "atom",      "btver1",    "btver2",  "penryn",
        "tremont",   "sandybridge",    "ivybridge", "bdver1",    "bdver3",  "knl",
        "alderlake", "sapphirerapids", "znver3",    "znver5"}) {
    const std::string list =
        ask_clang(concat("-triple x86_64 -target-cpu ", cpu), "\"target-features\"=");
    EXPECT_TRUE(Features::of_cpu(Arch::X86_64, cpu) == listed(list)) << cpu;
  }
  EXPECT_THROW(Features::of_cpu(Arch::X86_64, "abacus"), InvalidInput);
}

TEST(Features, FollowImplications) {
  EXPECT_TRUE(listed("+avx512vnni").has(Feature::Fma));
  EXPECT_TRUE(listed("+avx2,+bmi,-sse4.1,+unheard-of") == listed("+ssse3,+bmi"));
  EXPECT_TRUE(listed("+avx512vl,-fma") == listed("+avx2,+f16c"));
  EXPECT_TRUE(listed("+avx,-sse") == Features());
}

#if defined(__x86_64__)
TEST(Host, IsWhatClangDetects) {
  if (!test::has_llvm()) GTEST_SKIP() << "needs LLVM";
  const std::string job = test::Workspace().run("clang-22 -march=native -### -x c /dev/null 2>&1");
  if (host_cpu_name() != "generic") {
    EXPECT_NE(job.find(concat("\"-target-cpu\" \"", host_cpu_name(), '"')), std::string::npos);
  }
  const std::string features = host_cpu_features();
  for (std::string_view rest = features; !rest.empty();) {
    const std::string_view feature = take_until(rest, ',');
    if (feature == "+x87") continue;  // Clang takes it for granted.
    EXPECT_NE(job.find(concat('"', feature, '"')), std::string::npos) << feature;
  }
  EXPECT_TRUE(Features::of_cpu(Arch::X86_64, "native") == listed(features));
}
#endif

}  // namespace
}  // namespace dropforge::target
