#include "ir/intrinsics.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace dropforge::ir {
namespace {

constexpr IntrinsicInfo kIntrinsics[] = {
    {"", "", IntrinsicEffect::Unknown},
    {"", "", IntrinsicEffect::Unknown},
#define INTRINSIC(name, text, signature, effect) {text, signature, IntrinsicEffect::effect},
#include "ir/intrinsics.def"
#undef INTRINSIC
};

constexpr std::string_view name_at(uint16_t index) { return kIntrinsics[index].name; }

constexpr auto kByName = [] {
  std::array<uint16_t, std::size(kIntrinsics)> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, name_at);
  return order;
}();

// Tells "llvm.memcpy.p0.p0.i64" from "llvm.memcpy.element.unordered.atomic", which is not memcpy.
bool is_type_suffix(std::string_view part) {
  if (part == "isVoid" || part.starts_with("s_") || part.starts_with("sl_")) return true;
  const size_t digit = part.find_first_of("0123456789");
  constexpr std::string_view kPrefixes[] = {"i", "f", "bf", "ppcf", "p", "v", "nxv", "a"};
  return digit != std::string_view::npos &&
         std::ranges::count(kPrefixes, part.substr(0, digit)) != 0;
}

}  // namespace

const IntrinsicInfo& info(Intrinsic intrinsic) {
  return kIntrinsics[static_cast<size_t>(intrinsic)];
}

Intrinsic find_intrinsic(std::string_view function_name) {
  constexpr std::string_view kPrefix = "llvm.";
  if (!function_name.starts_with(kPrefix)) return Intrinsic::None;
  const std::string_view name = function_name.substr(kPrefix.size());

  // The base name ends where the first type suffix begins.
  size_t end = name.find('.');
  while (end != std::string_view::npos) {
    const size_t next = name.find('.', end + 1);
    if (is_type_suffix(name.substr(end + 1, next - end - 1))) break;
    end = next;
  }
  const std::string_view base = name.substr(0, end);
  const auto* found = std::ranges::lower_bound(kByName, base, {}, name_at);
  if (base.empty() || found == kByName.end() || name_at(*found) != base) return Intrinsic::Unknown;
  return static_cast<Intrinsic>(*found);
}

}  // namespace dropforge::ir
