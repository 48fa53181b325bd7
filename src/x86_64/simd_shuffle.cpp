// Finds instructions for a pattern of bytes. Most shuffles stay within each 128-bit half, so a
// pattern that crosses halves first gathers the halves that it needs.
#include "x86_64/simd.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.
using target::Feature;

namespace {

constexpr int kHalf = 16;
constexpr int kAny = BytePattern::kAny;
constexpr int kSecond = BytePattern::kSecond;
constexpr uint64_t kZeroByte = 0x80;  // In the control of pshufb.

// Two bits for each of four lanes, from `first` on. One that does not matter stays where it is.
int32_t selectors(const BytePattern& pattern, int width, int first = 0) {
  int32_t immediate = 0;
  for (int index = 0; index < 4; ++index) {
    const int source = pattern.lane(width, first + index);
    immediate |= (source == kAny ? index : source % 4) << index * 2;
  }
  return immediate;
}

// A bit for each lane that comes from the second source.
int32_t second_lanes(const BytePattern& pattern, int width, int count) {
  int32_t bits = 0;
  for (int index = 0; index < count; ++index)
    bits |= pattern.lane(width, index) * width >= kSecond ? 1 << index : 0;
  return bits;
}

template <typename Byte>
Words words_of_bytes(Byte byte_at) {
  Words words{};
  for (int at = 0; at < kSecond; ++at) words[at / 8] |= uint64_t{byte_at(at)} << at % 8 * 8;
  return words;
}

// The 16 bytes that describe both halves, if they do the same.
std::optional<BytePattern> repeated_half(const BytePattern& pattern) {
  const BytePattern local = pattern.with([](int, int source) { return source & ~kHalf; });
  const BytePattern half = BytePattern::of(
      kHalf, [&](int at) { return std::max(local.from[at], local.from[at + kHalf]); });
  if (!local.matches([&](int at) { return half.from[at % kHalf]; })) return std::nullopt;
  return half;
}

// How far the first byte that matters moves down.
int distance_of(const BytePattern& pattern) {
  int at = 0;
  while (pattern.from[at] == kAny) ++at;
  return pattern.from[at] % kSecond - at;
}

// The row that interleaves lanes in this way, or ERASED. The second source starts at `second`.
Opcode interleaving(const BytePattern& pattern, int second) {
  for (unsigned form = 8; form-- > 0;) {
    const int width = 1 << form % 4;
    const int start = form < 4 ? 0 : kHalf / 2;
    if (pattern.matches([&](int at) {
          return start + at / width / 2 * width + at % width + at / width % 2 * second;
        }))
      return variant(PUNPCKLBW, form);
  }
  return ERASED;
}

BytePattern only_from(const BytePattern& pattern, int start) {
  return pattern.with(
      [&](int, int source) { return source / kSecond * kSecond == start ? source - start : kAny; });
}

BytePattern in_place(const BytePattern& pattern) {
  return pattern.with([](int at, int source) { return source / kSecond * kSecond + at; });
}

}  // namespace

// Looks through the instructions that only put halves together.
Simd::Half Simd::locate(Half half) {
  while (true) {
    const std::optional<Inst> joined = defined_by(half.reg, VINSERTF128);
    const std::optional<Inst> blended = defined_by(half.reg, BLENDPS);
    if (joined && joined->immediate == 1) {
      half = {joined->operands[half.is_high ? 2 : 1]};
    } else if (blended && blended->immediate == 0xf0) {
      half.reg = blended->operands[half.is_high ? 2 : 1];
    } else {
      const std::optional<Words> words = half.is_high ? known_words(half.reg) : std::nullopt;
      return words ? Half{constant(kHalf, {(*words)[2], (*words)[3]})} : half;
    }
  }
}

Value Simd::in_low_half(Half half) {
  half = locate(half);
  if (!half.is_high) return half.reg;
  return put_giving(kF128, make(VEXTRACTF128, kYmm, {}, {}, half.reg, 1));
}

// Either may be none.
Value Simd::join(Half low, Half high) {
  if (!high.reg) return in_low_half(low);
  if (high.is_high && (!low.reg || (low.reg == high.reg && !low.is_high))) return high.reg;
  high = locate(high);
  low = low.reg ? locate(low) : Half{high.reg};
  if (!low.is_high) {
    return high.is_high ? put(BLENDPS, kSecond, low.reg, high.reg, 0xf0)
                        : put(VINSERTF128, kSecond, low.reg, high.reg, 1);
  }
  return put(VPERM2F128, kSecond, low.reg, high.reg, high.is_high ? 0x31 : 0x21);
}

Value Simd::blend_in_place(const Pattern& pattern, Value first, Value second) {
  const uint32_t bytes = pattern.size;
  if (has(Feature::Sse41) && pattern.moves_whole_lanes(4))
    return put(BLENDPS, bytes, first, second, second_lanes(pattern, 4, 8));
  if (const std::optional<Pattern> half = repeated_half(pattern);
      half && has(Feature::Sse41) && half->moves_whole_lanes(2))
    return put(PBLENDW, bytes, first, second, second_lanes(*half, 2, 8));
  const Words mask =
      words_of_bytes([&](int at) { return pattern.from[at] >= kSecond ? 0xffU : 0U; });
  return blend(Type::vector(kI8, bytes), constant(bytes, mask), second, first);
}

// Bytes that do not matter become zero.
Value Simd::permute_bytes(const Pattern& pattern, Value source) {
  const Words control = words_of_bytes([&](int at) {
    return pattern.from[at] == kAny ? kZeroByte : uint64_t{15} & pattern.from[at];
  });
  return put(PSHUFB, pattern.size, source,
             constant(std::max<uint32_t>(pattern.size, kHalf), control));
}

// The next two look for one instruction, and give none if there is none.
Value Simd::permute_one(uint32_t bytes, const Pattern& repeated, Value source) {
  if (repeated.moves_whole_lanes(4))
    return put_unary(PSHUFD, bytes, source, selectors(repeated, 4));
  for (const int start : {0, 8}) {
    const auto stays = [&](int at, int from) {
      return at / 8 == start / 8 ? from / 8 == at / 8 : from == at;
    };
    if (repeated.moves_whole_lanes(2) && repeated.all(stays))
      return put_unary(start == 0 ? PSHUFLW : PSHUFHW, bytes, source,
                       selectors(repeated, 2, start / 2));
  }
  if (const int distance = distance_of(repeated);
      repeated.matches([&](int at) { return at + distance; }))
    return put(distance > 0 ? PSRLDQ : PSLLDQ, bytes, source, {}, std::abs(distance));
  const Opcode row = interleaving(repeated, 0);
  return row != ERASED ? put(row, bytes, source, source) : Value();
}

Value Simd::permute_two(uint32_t bytes, const Pattern& repeated, Value first, Value second) {
  if (const Opcode row = interleaving(repeated, kSecond); row != ERASED)
    return put(row, bytes, first, second);
  if (repeated.moves_whole_lanes(4) &&
      repeated.all([](int at, int source) { return at / 8 == source / kSecond; }))
    return put(SHUFPS, bytes, first, second, selectors(repeated, 4));
  const int distance = distance_of(repeated) & (kHalf - 1);
  const auto slid = [&](int at) {
    return (at + distance) / kHalf * kSecond + (at + distance) % kHalf;
  };
  if (has(Feature::Ssse3) && repeated.matches(slid))
    return put(PALIGNR, bytes, second, first, distance);
  return {};
}

// SSE2 has no instruction for any pattern of bytes or words.
Value Simd::permute_slowly(const Pattern& pattern, Value first, Value second) {
  if (!second) second = first;
  const int width = pattern.moves_whole_lanes(2) ? 2 : 1;
  const Type lanes = Type::vector(Type::integer(width * 8), kHalf / width);
  for (const int start : {0, width}) {
    const auto alternate = [&](int at) {
      return at / 8 * kSecond + at % 8 / width * width * 2 + at % width + start;
    };
    if (!pattern.matches(alternate)) continue;
    const auto down = [&](Value source) {
      return start == 0 ? source : put(PSRLDQ, kHalf, source, {}, start);
    };
    const Value low = down(first);
    return narrow(G_TRUNC, lanes.with_scalar(Type::integer(width * 16)), low, down(second));
  }
  // Doubling the lanes of one half makes whole words of them, or whole doublewords.
  for (const int start : {0, kHalf / 2}) {
    const Pattern doubled = pattern.with([&](int at, int source) {
      return (source - start) / width * width * 2 + at % (width * 2);
    });
    if (pattern.all([&](int, int source) { return source / 8 == start / 8; }) &&
        doubled.moves_whole_lanes(width * 2)) {
      const Opcode row = variant(start == 0 ? PUNPCKLBW : PUNPCKHBW, width - 1);
      return shuffle(doubled, put(row, kHalf, first, first));
    }
  }
  Value result = first;
  for (int index = 0; index < kHalf / width; ++index) {
    const int source = pattern.lane(width, index);
    if (source == kAny || source == index) continue;
    const Value scalar =
        extract(lanes, source * width < kSecond ? first : second, source % (kHalf / width));
    result = insert(lanes, result, scalar, index);
  }
  return result;
}

Value Simd::permute_within(const Pattern& pattern, Value first, Value second) {
  const uint32_t bytes = pattern.size;
  const std::optional<Pattern> half = repeated_half(pattern);
  const bool is_blend = pattern.all([](int at, int source) { return source % kSecond == at; });
  if (second && is_blend && has(Feature::Sse41) && pattern.moves_whole_lanes(4))
    return blend_in_place(pattern, first, second);
  if (half) {
    Value made =
        second ? permute_two(bytes, *half, first, second) : permute_one(bytes, *half, first);
    if (second && !made) made = permute_two(bytes, half->with_sources_swapped(), second, first);
    if (made) return made;
  }
  if (second && is_blend) return blend_in_place(pattern, first, second);
  if (second && pattern.moves_whole_lanes(4)) {
    const Value left = shuffle(only_from(pattern, 0), first);
    return blend_in_place(in_place(pattern), left, shuffle(only_from(pattern, kSecond), second));
  }
  if (!has(Feature::Ssse3)) return permute_slowly(pattern, first, second);
  const Value left = permute_bytes(only_from(pattern, 0), first);
  return second ? put(POR, bytes, left, permute_bytes(only_from(pattern, kSecond), second)) : left;
}

// One instruction that moves lanes across the halves, or none.
Value Simd::permute_across(const Pattern& pattern, Value source) {
  for (unsigned form = 4; form-- > 0;) {
    if (pattern.matches([&](int at) { return at % (1 << form); }))
      return put_unary(variant(VPBROADCASTB, form), pattern.size, source);
  }
  const Type result = register_type(pattern.size);
  if (pattern.moves_whole_lanes(8))
    return put_giving(result, make(VPERMQ, kYmm, {}, {}, source, selectors(pattern, 8)));
  if (!pattern.moves_whole_lanes(4)) return {};
  const Words indices = words_of_bytes([&](int at) {
    return at % 4 == 0 ? static_cast<unsigned>(std::max(pattern.lane(4, at / 4), 0)) : 0U;
  });
  return put_giving(result, make(VPERMD, kYmm, {}, constant(kSecond, indices), source));
}

// Each half of the result may draw on all four halves of the sources.
Value Simd::permute_by_halves(const Pattern& pattern, Value first, Value second) {
  std::array<std::vector<int>, 2> needed;
  const Pattern ranks = pattern.with([&](int at, int source) {
    std::vector<int>& list = needed[at / kHalf];
    if (std::ranges::count(list, source / kHalf) == 0) list.push_back(source / kHalf);
    return std::ranges::find(list, source / kHalf) - list.begin();
  });
  const auto gathered = [&](size_t rank) {
    const auto half = [&](const std::vector<int>& list) {
      return rank < list.size() ? Half{list[rank] < 2 ? first : second, list[rank] % 2 != 0}
                                : Half();
    };
    return half(needed[0]).reg || half(needed[1]).reg ? join(half(needed[0]), half(needed[1]))
                                                      : Value();
  };
  const auto from_pair = [&](int pair) {
    const Pattern local = pattern.with([&](int at, int source) {
      const int rank = ranks.from[at];
      return rank / 2 == pair ? rank % 2 * kSecond + (at & kHalf) + source % kHalf : kAny;
    });
    const Value one = gathered(static_cast<size_t>(pair) * 2);
    return shuffle(local, one, gathered(static_cast<size_t>(pair) * 2 + 1));
  };
  const Value front = from_pair(0);
  if (needed[0].size() <= 2 && needed[1].size() <= 2) return front;
  const Value back = from_pair(1);
  return shuffle(ranks.with([](int at, int rank) { return rank / 2 * kSecond + at; }), front, back);
}

Value Simd::permute(const Pattern& pattern, Value first, Value second) {
  if (pattern.all([](int at, int source) { return (source & kHalf) == (at & kHalf); })) {
    if (pattern.size > kHalf) return permute_within(pattern, first, second);
    return permute_within(pattern, in_low_half({first}), second ? in_low_half({second}) : second);
  }
  const bool needs_one_half =
      pattern.size <= kHalf && pattern.all([](int, int source) { return source / kHalf == 1; });
  if (!pattern.moves_whole_lanes(kHalf) && !needs_one_half) {
    if (!second) {
      if (const Value made = permute_across(pattern, first)) return made;
    } else if (pattern.size > kHalf && pattern.moves_whole_lanes(4)) {
      const Value left = shuffle(only_from(pattern, 0), first);
      return blend_in_place(in_place(pattern), left, shuffle(only_from(pattern, kSecond), second));
    }
  }
  return permute_by_halves(pattern, first, second);
}

}  // namespace dropforge::x86_64
