#include "support/float_format.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/bits.h"

namespace dropforge {
namespace {

__extension__ using Wide = unsigned __int128;

constexpr int kDoubleFraction = kDoubleFormat.fraction_bits;

// value * 2^shift, rounded.
Wide scale(uint64_t value, int shift) {
  if (shift >= 0) return Wide{value} << shift;
  const int dropped = std::min(-shift, 63);
  const uint64_t kept = value >> dropped;
  const uint64_t rest = value & low_mask(dropped);
  const uint64_t half = uint64_t{1} << (dropped - 1);
  return kept + (rest > half || (rest == half && kept % 2 == 1) ? 1 : 0);
}

// The exponent and fraction fields, without a leading bit.
Wide encode_magnitude(double number, FloatFormat format) {
  const int widening = format.fraction_bits - kDoubleFraction;
  const Wide infinity = Wide{low_mask(format.exponent_bits)} << format.fraction_bits;
  if (number == 0) return 0;
  if (std::isinf(number)) return infinity;
  if (std::isnan(number)) {
    const Wide payload = std::bit_cast<uint64_t>(number) & low_mask(kDoubleFraction);
    if (widening >= 0) return infinity | payload << widening;
    return infinity | payload >> -widening | Wide{1} << (format.fraction_bits - 1);
  }
  int exponent = 0;
  const double fraction = std::frexp(std::fabs(number), &exponent);
  const auto significand = static_cast<uint64_t>(std::ldexp(fraction, kDoubleFraction + 1));
  // One less than the biased exponent: adding the significand's leading bit makes up the rest, and
  // so does a carry out of rounding. Below zero the number is subnormal.
  const int field = exponent - 2 + static_cast<int>(low_mask(format.exponent_bits - 1));
  const Wide bits = (Wide(std::max(field, 0)) << format.fraction_bits) +
                    scale(significand, widening + std::min(field, 0));
  return std::min(bits, infinity);
}

}  // namespace

std::array<uint64_t, 2> encode(double number, FloatFormat format) {
  Wide bits = encode_magnitude(number, format);
  int width = format.exponent_bits + format.fraction_bits;
  if (format.stores_leading_bit) {
    const Wide exponent = bits >> format.fraction_bits;
    const Wide fraction = bits - (exponent << format.fraction_bits);
    bits = (exponent << 1 | (exponent != 0 ? 1 : 0)) << format.fraction_bits | fraction;
    ++width;
  }
  if (std::signbit(number)) bits |= Wide{1} << width;
  return {static_cast<uint64_t>(bits), static_cast<uint64_t>(bits >> 64)};
}

}  // namespace dropforge
