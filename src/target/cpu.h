// CPU names and feature sets, spelled as LLVM spells them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "target/triple.h"

namespace dropforge::target {

/// The features that a back end asks about. Others are known by name only.
enum class Feature : uint8_t {
  Sse2,
  Sse3,
  Ssse3,
  Sse41,
  Sse42,
  Popcnt,
  Cx16,
  Avx,
  Avx2,
  Fma,
  F16c,
  Bmi,
  Bmi2,
  Lzcnt,
  Movbe,
  Avx512f,
  Avx512vl,
  Avx512bw,
  Avx512dq,
  X87,
  Lse,  ///< AArch64's atomic instructions.
};

class Features {
 public:
  /// `cpu` is empty or "generic" for the baseline, "native", or one of LLVM's names.
  /// Throws InvalidInput, without a place, on an unknown name.
  static Features of_cpu(Arch arch, std::string_view cpu);
  static bool is_known_cpu(Arch arch, std::string_view cpu);

  /// Applies "+avx2,-fma": enabling a feature enables what it needs, and disabling one disables
  /// what needs it. Unknown names are ignored, as LLVM ignores them.
  void apply(std::string_view list);

  void add(const Features& other) { bits_ |= other.bits_; }

  bool has(Feature feature) const { return (bits_ >> static_cast<unsigned>(feature) & 1) != 0; }
  bool operator==(const Features&) const = default;

 private:
  uint64_t bits_ = 0;
};

/// "znver3", "skylake", ...; "generic" when the processor is unknown.
std::string host_cpu_name();

/// Every feature that we can detect, as "+avx,-avx512f,...".
std::string host_cpu_features();

}  // namespace dropforge::target
