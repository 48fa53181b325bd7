// Only the features that a back end asks about have a bit. Another name matters for what it
// implies: "+avx512vnni" switches AVX-512 on, and "-sse" switches everything above it off.
#include "target/cpu.h"

#include <sys/auxv.h>

#include <algorithm>
#include <optional>

#include "support/error.h"
#include "target/host_cpu.h"

namespace dropforge::target {
namespace {

using enum Feature;
using Mask = uint64_t;

template <typename... Each>
constexpr Mask mask_of(Each... features) {
  return (... | (Mask{1} << static_cast<unsigned>(features)));
}

// Each of these is a feature together with all that it needs.
constexpr Mask kSse2 = mask_of(Sse2);
constexpr Mask kSse3 = kSse2 | mask_of(Sse3);
constexpr Mask kSsse3 = kSse3 | mask_of(Ssse3);
constexpr Mask kSse41 = kSsse3 | mask_of(Sse41);
constexpr Mask kSse42 = kSse41 | mask_of(Sse42);
constexpr Mask kAvx = kSse42 | mask_of(Avx);
constexpr Mask kAvx2 = kAvx | mask_of(Avx2);
constexpr Mask kAvx512f = kAvx2 | mask_of(Fma, F16c, Avx512f);
constexpr Mask kAvx512bw = kAvx512f | mask_of(Avx512bw);
constexpr Mask kAvx10 = kAvx512bw | mask_of(Avx512vl, Avx512dq);

struct FeatureRow {
  std::string_view name;
  Mask needs = 0;
  Mask own = 0;  ///< What disabling it clears, along with all that needs that.
};

constexpr FeatureRow tracked(std::string_view name, Feature feature, Mask needs = 0) {
  return {name, needs | mask_of(feature), mask_of(feature)};
}

constexpr FeatureRow kFeatureRows[] = {
    {"aes", kSse2},
    tracked("avx", Avx, kAvx),
    {"avx10.1", kAvx10},
    {"avx10.1-256", kAvx10},
    {"avx10.1-512", kAvx10},
    {"avx10.2", kAvx10},
    tracked("avx2", Avx2, kAvx),
    {"avx512bf16", kAvx512bw},
    {"avx512bitalg", kAvx512bw},
    tracked("avx512bw", Avx512bw, kAvx512f),
    {"avx512cd", kAvx512f},
    tracked("avx512dq", Avx512dq, kAvx512f),
    tracked("avx512f", Avx512f, kAvx512f),
    {"avx512fp16", kAvx512bw},
    {"avx512ifma", kAvx512f},
    {"avx512vbmi", kAvx512bw},
    {"avx512vbmi2", kAvx512bw},
    tracked("avx512vl", Avx512vl, kAvx512f),
    {"avx512vnni", kAvx512f},
    {"avx512vp2intersect", kAvx512f},
    {"avx512vpopcntdq", kAvx512f},
    {"avxifma", kAvx2},
    {"avxneconvert", kAvx2},
    {"avxvnni", kAvx2},
    {"avxvnniint16", kAvx2},
    {"avxvnniint8", kAvx2},
    tracked("bmi", Bmi),
    tracked("bmi2", Bmi2),
    tracked("cx16", Cx16),
    tracked("f16c", F16c, kAvx),
    tracked("fma", Fma, kAvx),
    {"fma4", kAvx},
    {"gfni", kSse2},
    tracked("lse", Lse),
    tracked("lzcnt", Lzcnt),
    tracked("movbe", Movbe),
    {"pclmul", kSse2},
    tracked("popcnt", Popcnt),
    {"sha", kSse2},
    {"sha512", kAvx2},
    {"sm3", kAvx},
    {"sm4", kAvx2},
    {"sse", 0, kSse2},
    tracked("sse2", Sse2),
    tracked("sse3", Sse3, kSse2),
    tracked("sse4.1", Sse41, kSsse3),
    tracked("sse4.2", Sse42, kSse41),
    {"sse4a", kSse3},
    tracked("ssse3", Ssse3, kSse3),
    {"vaes", kAvx2},
    {"vpclmulqdq", kAvx},
    tracked("x87", X87),
    {"xop", kAvx},
};
static_assert(std::ranges::is_sorted(kFeatureRows, {}, &FeatureRow::name));

Mask features_that_need(Mask needed) {
  Mask dependents = 0;
  for (const FeatureRow& row : kFeatureRows) {
    if ((row.needs & needed) != 0) dependents |= row.own;
  }
  return dependents;
}

constexpr Mask kLevel1 = kSse2 | mask_of(X87);
constexpr Mask kLevel2 = kLevel1 | kSse42 | mask_of(Popcnt, Cx16);
constexpr Mask kLevel3 = kLevel2 | kAvx2 | mask_of(Fma, F16c, Bmi, Bmi2, Lzcnt, Movbe);

struct CpuRow {
  Mask features;
  std::string_view names;
};

constexpr CpuRow kX86Cpus[] = {
    {kLevel1, "x86-64 generic k8 opteron athlon64 athlon-fx"},
    {kLevel2, "x86-64-v2 nehalem corei7 westmere"},
    {kLevel3,
     "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake gracemont "
     "arrowlake arrowlake-s lunarlake pantherlake wildcatlake sierraforest grandridge "
     "clearwaterforest bdver4 znver1 znver2 znver3"},
    {kLevel3 | kAvx10,
     "x86-64-v4 skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client "
     "icelake-server rocketlake tigerlake sapphirerapids emeraldrapids graniterapids "
     "graniterapids-d diamondrapids novalake znver4 znver5"},
    {kLevel3 | kAvx512f, "knl knm"},
    {kLevel1 | kSse3, "k8-sse3 opteron-sse3 athlon64-sse3"},
    {kLevel1 | kSse3 | mask_of(Cx16), "nocona"},
    {kLevel1 | kSse3 | mask_of(Cx16, Popcnt, Lzcnt), "amdfam10 barcelona"},
    {kLevel1 | kSsse3 | mask_of(Cx16), "core2"},
    {kLevel1 | kSsse3 | mask_of(Cx16, Movbe), "bonnell atom"},
    {kLevel1 | kSsse3 | mask_of(Cx16, Popcnt, Lzcnt), "btver1"},
    {kLevel1 | kSse41 | mask_of(Cx16), "penryn"},
    {kLevel2 | mask_of(Movbe), "silvermont slm goldmont goldmont-plus tremont"},
    {kLevel2 | kAvx, "sandybridge corei7-avx"},
    {kLevel2 | kAvx | mask_of(F16c), "ivybridge core-avx-i"},
    {kLevel2 | kAvx | mask_of(Lzcnt), "bdver1"},
    {kLevel2 | kAvx | mask_of(Lzcnt, F16c, Bmi, Fma), "bdver2 bdver3"},
    {kLevel2 | kAvx | mask_of(Lzcnt, F16c, Bmi, Movbe), "btver2"},
};

std::optional<Mask> find_x86_cpu(std::string_view cpu) {
  for (const CpuRow& row : kX86Cpus) {
    for (std::string_view names = row.names; !names.empty();) {
      if (take_until(names, ' ') == cpu) return row.features;
    }
  }
  return std::nullopt;
}

// The families that implement Armv8.1 or later, and the older members that they have.
bool has_atomic_instructions(std::string_view cpu) {
  constexpr std::string_view kFamilies[] = {"ampere", "apple-m", "cortex-a", "cortex-x",
                                            "neoverse"};
  constexpr std::string_view kOlder[] = {"cortex-a34", "cortex-a35", "cortex-a53",
                                         "cortex-a57", "cortex-a72", "cortex-a73"};
#ifdef __aarch64__
  if (cpu == "native") return (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0;
#endif
  return std::ranges::any_of(kFamilies, [&](auto family) { return cpu.starts_with(family); }) &&
         std::ranges::count(kOlder, cpu) == 0;
}

}  // namespace

bool Features::is_known_cpu(Arch arch, std::string_view cpu) {
  if (cpu == "native") return arch == Triple::host().arch;
  // For another architecture, a name that is not known stands for the baseline.
  return arch != Arch::X86_64 || cpu.empty() || find_x86_cpu(cpu).has_value();
}

Features Features::of_cpu(Arch arch, std::string_view cpu) {
  if (!is_known_cpu(arch, cpu)) {
    throw InvalidInput({}, "TargetError", concat("'", cpu, "' is not a CPU of this target"));
  }
  Features features;
  if (arch == Arch::AArch64 && has_atomic_instructions(cpu)) features.bits_ = mask_of(Lse);
  if (arch != Arch::X86_64) return features;
  if (cpu == "native") {
    for (const FeatureRow& row : kFeatureRows) {
      if (row.needs != 0 && row.own != 0 && host_has_feature(row.name)) features.bits_ |= row.own;
    }
  } else {
    features.bits_ = cpu.empty() ? kLevel1 : *find_x86_cpu(cpu);
  }
  return features;
}

void Features::apply(std::string_view list) {
  while (!list.empty()) {
    std::string_view name = take_until(list, ',');
    const bool disables = name.starts_with('-');
    if (disables || name.starts_with('+')) name.remove_prefix(1);
    const FeatureRow* row = std::ranges::lower_bound(kFeatureRows, name, {}, &FeatureRow::name);
    if (row == std::end(kFeatureRows) || row->name != name) continue;
    if (!disables) {
      bits_ |= row->needs;
    } else if ((bits_ & row->own) != 0) {
      bits_ &= ~features_that_need(row->own);
    }
  }
}

}  // namespace dropforge::target
