// The standard modules, which the build copies from stdlib/ into the binary.
#include "viper/check/checker.h"

namespace dropforge::viper {

std::string_view library_source(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> kModules[] = {
#include "viper_library.inc"
  };
  for (const auto& [known, text] : kModules) {
    if (known == name) return text;
  }
  return {};
}

}  // namespace dropforge::viper
