// Asks the processor what it is. In a virtual machine each `cpuid` traps to the hypervisor and
// costs tens of microseconds, so a leaf is read only when needed, and once.
#include "target/host_cpu.h"

#include <algorithm>
#include <array>

#include "support/text.h"
#include "target/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace dropforge::target {
namespace {

#if defined(__x86_64__)

enum Register : uint8_t { Eax, Ebx, Ecx, Edx };
using Leaf = std::array<uint32_t, 4>;

/// All zero if the processor lacks the leaf.
template <uint32_t Number, uint32_t Subleaf = 0>
const Leaf& leaf() {
  static const Leaf kValues = [] {
    constexpr uint32_t kExtended = 0x80000000;
    Leaf values{};
    // Every x86-64 processor has the first two leaves of both ranges.
    if constexpr ((Number & ~kExtended) > 1) {
      if (leaf<Number & kExtended>()[Eax] < Number) return values;
    }
    __cpuid_count(Number, Subleaf, values[Eax], values[Ebx], values[Ecx], values[Edx]);
    return values;
  }();
  return kValues;
}

/// The register files that the kernel saves, as bits of XCR0.
uint32_t saved_state() {
  constexpr uint32_t kOsXsave = 1U << 27;
  if ((leaf<1>()[Ecx] & kOsXsave) == 0) return 0;
  uint32_t low = 0;
  uint32_t high = 0;
  asm("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

constexpr uint32_t kYmm = 0x6;
constexpr uint32_t kZmm = 0xe6;
constexpr uint32_t kTiles = 0x60000;

struct HostFeature {
  std::string_view name;
  const Leaf& (*read)();
  Register word;
  uint8_t bit;
  uint32_t needs_state = 0;

  bool is_present() const {
    return (read()[word] >> bit & 1) != 0 &&
           (needs_state == 0 || (saved_state() & needs_state) == needs_state);
  }
};

constexpr HostFeature kHostFeatures[] = {
    {"64bit", leaf<0x80000001>, Edx, 29},
    {"adx", leaf<7>, Ebx, 19},
    {"aes", leaf<1>, Ecx, 25},
    {"amx-bf16", leaf<7>, Edx, 22, kTiles},
    {"amx-int8", leaf<7>, Edx, 25, kTiles},
    {"amx-tile", leaf<7>, Edx, 24, kTiles},
    {"avx", leaf<1>, Ecx, 28, kYmm},
    {"avx2", leaf<7>, Ebx, 5, kYmm},
    {"avx512bf16", leaf<7, 1>, Eax, 5, kZmm},
    {"avx512bitalg", leaf<7>, Ecx, 12, kZmm},
    {"avx512bw", leaf<7>, Ebx, 30, kZmm},
    {"avx512cd", leaf<7>, Ebx, 28, kZmm},
    {"avx512dq", leaf<7>, Ebx, 17, kZmm},
    {"avx512f", leaf<7>, Ebx, 16, kZmm},
    {"avx512fp16", leaf<7>, Edx, 23, kZmm},
    {"avx512ifma", leaf<7>, Ebx, 21, kZmm},
    {"avx512vbmi", leaf<7>, Ecx, 1, kZmm},
    {"avx512vbmi2", leaf<7>, Ecx, 6, kZmm},
    {"avx512vl", leaf<7>, Ebx, 31, kZmm},
    {"avx512vnni", leaf<7>, Ecx, 11, kZmm},
    {"avx512vp2intersect", leaf<7>, Edx, 8, kZmm},
    {"avx512vpopcntdq", leaf<7>, Ecx, 14, kZmm},
    {"avxifma", leaf<7, 1>, Eax, 23, kYmm},
    {"avxvnni", leaf<7, 1>, Eax, 4, kYmm},
    {"bmi", leaf<7>, Ebx, 3},
    {"bmi2", leaf<7>, Ebx, 8},
    {"clflushopt", leaf<7>, Ebx, 23},
    {"clwb", leaf<7>, Ebx, 24},
    {"clzero", leaf<0x80000008>, Ebx, 0},
    {"cmov", leaf<1>, Edx, 15},
    {"crc32", leaf<1>, Ecx, 20},
    {"cx16", leaf<1>, Ecx, 13},
    {"cx8", leaf<1>, Edx, 8},
    {"f16c", leaf<1>, Ecx, 29, kYmm},
    {"fma", leaf<1>, Ecx, 12, kYmm},
    {"fma4", leaf<0x80000001>, Ecx, 16, kYmm},
    {"fsgsbase", leaf<7>, Ebx, 0},
    {"fxsr", leaf<1>, Edx, 24},
    {"gfni", leaf<7>, Ecx, 8},
    {"invpcid", leaf<7>, Ebx, 10},
    {"lzcnt", leaf<0x80000001>, Ecx, 5},
    {"mmx", leaf<1>, Edx, 23},
    {"movbe", leaf<1>, Ecx, 22},
    {"movdir64b", leaf<7>, Ecx, 28},
    {"movdiri", leaf<7>, Ecx, 27},
    {"pclmul", leaf<1>, Ecx, 1},
    {"pku", leaf<7>, Ecx, 4},
    {"popcnt", leaf<1>, Ecx, 23},
    {"prfchw", leaf<0x80000001>, Ecx, 8},
    {"rdpid", leaf<7>, Ecx, 22},
    {"rdrnd", leaf<1>, Ecx, 30},
    {"rdseed", leaf<7>, Ebx, 18},
    {"rtm", leaf<7>, Ebx, 11},
    {"sahf", leaf<0x80000001>, Ecx, 0},
    {"serialize", leaf<7>, Edx, 14},
    {"sha", leaf<7>, Ebx, 29},
    {"sse", leaf<1>, Edx, 25},
    {"sse2", leaf<1>, Edx, 26},
    {"sse3", leaf<1>, Ecx, 0},
    {"sse4.1", leaf<1>, Ecx, 19},
    {"sse4.2", leaf<1>, Ecx, 20},
    {"sse4a", leaf<0x80000001>, Ecx, 6},
    {"ssse3", leaf<1>, Ecx, 9},
    {"tbm", leaf<0x80000001>, Ecx, 21},
    {"vaes", leaf<7>, Ecx, 9, kYmm},
    {"vpclmulqdq", leaf<7>, Ecx, 10, kYmm},
    {"x87", leaf<1>, Edx, 0},
    {"xop", leaf<0x80000001>, Ecx, 11, kYmm},
    {"xsave", leaf<1>, Ecx, 26, kYmm},
    {"xsavec", leaf<13, 1>, Eax, 1, kYmm},
    {"xsaveopt", leaf<13, 1>, Eax, 0, kYmm},
    {"xsaves", leaf<13, 1>, Eax, 3, kYmm},
};

/// The model numbers of Intel's family 6.
struct IntelModels {
  std::string_view name;
  std::array<uint8_t, 6> models;
};

constexpr IntelModels kIntelModels[] = {
    {"core2", {0x0f, 0x16}},
    {"penryn", {0x17, 0x1d}},
    {"nehalem", {0x1a, 0x1e, 0x1f, 0x2e}},
    {"westmere", {0x25, 0x2c, 0x2f}},
    {"sandybridge", {0x2a, 0x2d}},
    {"ivybridge", {0x3a, 0x3e}},
    {"haswell", {0x3c, 0x3f, 0x45, 0x46}},
    {"broadwell", {0x3d, 0x47, 0x4f, 0x56}},
    {"skylake", {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}},
    {"skylake-avx512", {0x55}},
    {"cannonlake", {0x66}},
    {"icelake-client", {0x7d, 0x7e}},
    {"icelake-server", {0x6a, 0x6c}},
    {"tigerlake", {0x8c, 0x8d}},
    {"rocketlake", {0xa7}},
    {"alderlake", {0x97, 0x9a}},
    {"gracemont", {0xbe}},
    {"raptorlake", {0xb7, 0xba, 0xbf}},
    {"meteorlake", {0xaa, 0xac}},
    {"arrowlake", {0xb5, 0xc5}},
    {"arrowlake-s", {0xc6}},
    {"lunarlake", {0xbd}},
    {"pantherlake", {0xcc}},
    {"sapphirerapids", {0x8f}},
    {"emeraldrapids", {0xcf}},
    {"graniterapids", {0xad}},
    {"graniterapids-d", {0xae}},
    {"bonnell", {0x1c, 0x26, 0x27, 0x35, 0x36}},
    {"silvermont", {0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5d}},
    {"goldmont", {0x5c, 0x5f}},
    {"goldmont-plus", {0x7a}},
    {"tremont", {0x86, 0x8a, 0x96, 0x9c}},
    {"sierraforest", {0xaf}},
    {"grandridge", {0xb6}},
    {"clearwaterforest", {0xdd}},
    {"knl", {0x57}},
    {"knm", {0x85}},
};

std::string_view intel_name(uint32_t family, uint32_t model) {
  if (family != 6 || model == 0) return "generic";
  // Three generations of Xeon share one model number.
  if (model == 0x55 && host_has_feature("avx512bf16")) return "cooperlake";
  if (model == 0x55 && host_has_feature("avx512vnni")) return "cascadelake";
  for (const IntelModels& row : kIntelModels) {
    if (std::ranges::count(row.models, model) != 0) return row.name;
  }
  return "generic";
}

std::string_view amd_name(uint32_t family, uint32_t model) {
  switch (family) {
    case 0x0f: return host_has_feature("sse3") ? "k8-sse3" : "k8";
    case 0x10:
    case 0x12: return "amdfam10";
    case 0x14: return "btver1";
    case 0x15:
      if (model >= 0x60) return "bdver4";
      if (model >= 0x30) return "bdver3";
      return model >= 0x10 || model == 0x02 ? "bdver2" : "bdver1";
    case 0x16: return "btver2";
    case 0x17: return model >= 0x30 ? "znver2" : "znver1";
    case 0x19: return model >= 0x60 || (model >= 0x10 && model < 0x20) ? "znver4" : "znver3";
    case 0x1a: return "znver5";
    default: return "generic";
  }
}

std::string_view detect_name() {
  const uint32_t signature = leaf<1>()[Eax];
  const uint32_t base_family = signature >> 8 & 0xf;
  const uint32_t family = base_family + (base_family == 0xf ? signature >> 20 & 0xff : 0);
  const uint32_t model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
  if (leaf<0>()[Ebx] == signature_INTEL_ebx) return intel_name(family, model);
  if (leaf<0>()[Ebx] == signature_AMD_ebx) return amd_name(family, model);
  return "generic";
}

#else

struct HostFeature {
  std::string_view name;
  unsigned long capabilities;

  bool is_present() const { return (getauxval(AT_HWCAP) & capabilities) == capabilities; }
};

constexpr HostFeature kHostFeatures[] = {
    {"aes", HWCAP_AES | HWCAP_PMULL},
    {"crc", HWCAP_CRC32},
    {"dotprod", HWCAP_ASIMDDP},
    {"fp-armv8", HWCAP_FP},
    {"fullfp16", HWCAP_FPHP},
    {"lse", HWCAP_ATOMICS},
    {"neon", HWCAP_ASIMD},
    {"sha2", HWCAP_SHA1 | HWCAP_SHA2},
    {"sve", HWCAP_SVE},
};

std::string_view detect_name() { return "generic"; }

#endif

static_assert(std::ranges::is_sorted(kHostFeatures, {}, &HostFeature::name));

}  // namespace

bool host_has_feature(std::string_view name) {
  const HostFeature* row = std::ranges::lower_bound(kHostFeatures, name, {}, &HostFeature::name);
  return row != std::end(kHostFeatures) && row->name == name && row->is_present();
}

std::string host_cpu_name() { return std::string(detect_name()); }

std::string host_cpu_features() {
  std::string list;
  for (const HostFeature& feature : kHostFeatures) {
    append(list, list.empty() ? "" : ",", feature.is_present() ? '+' : '-', feature.name);
  }
  return list;
}

}  // namespace dropforge::target
