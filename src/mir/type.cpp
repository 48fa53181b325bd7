#include "mir/type.h"

#include "support/error.h"

namespace dropforge::mir {

Type Type::vector(Type element, uint64_t lanes) {
  if (lanes > kMaxLanes)
    unsupported(concat("a vector of ", lanes, " lanes (the limit is ", kMaxLanes, ")"));
  Type type;
  type.word_ = (element.word_ & ~15U) | static_cast<uint32_t>(TypeClass::Vector) |
               static_cast<uint32_t>(lanes) << 22;
  return type;
}

void Type::refuse_width(uint32_t bits) {
  unsupported(concat("an integer of ", bits, " bits (the limit is ", kMaxBits, ")"));
}

std::string Type::text() const {
  if (is_vector()) return concat("<", lanes(), " x ", scalar().text(), ">");
  if (*this == kBF16) return "bf16";
  if (*this == kV256) return "v256";
  if (is_float() || is_integer()) return concat(is_float() ? "f" : "i", bits());
  return *this ? "aggregate" : "none";
}

}  // namespace dropforge::mir
