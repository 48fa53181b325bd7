// Finds the one instruction that makes a pattern of bytes, or else looks them up in a table.
#include "aarch64/immediates.h"
#include "aarch64/neon.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

constexpr int kSecond = BytePattern::kSecond;

// The lane that the row puts in `lane`, counting on from its first source to its second.
int source_lane(Opcode row, int lane, int count) {
  const int second = row == VUZP2 || row == VTRN2 || row == VZIP2 ? 1 : 0;
  if (row == VUZP1 || row == VUZP2) return lane * 2 + second;
  const int within =
      row == VTRN1 || row == VTRN2 ? lane / 2 * 2 + second : lane / 2 + second * count / 2;
  return lane % 2 * count + within;
}

int first_that_matters(const BytePattern& pattern) {
  const auto matters = [](int source) { return source != BytePattern::kAny; };
  return static_cast<int>(std::ranges::find_if(pattern.from, matters) - pattern.from.begin());
}

}  // namespace

Value Neon::permute_one(const Pattern& pattern, Value source) {
  const Type result = register_type(pattern.size);
  const bool fills_whole = pattern.size > 8;
  const int start = first_that_matters(pattern);
  for (unsigned size = kDouble + 1; size-- > 0;) {
    const int width = 1 << size;
    const int lane = pattern.from[start] / width;
    if (pattern.matches([&](int at) { return lane * width + at % width; }))
      return put_giving(result, variant(VDUP_LANE, fills_whole || width == 8), size, {source},
                        lane);
    for (const auto& [row, group] : {std::pair{VREV16, 2}, {VREV32, 4}, {VREV64, 8}}) {
      const int flipped = group - width;
      if (flipped > 0 && pattern.matches([&](int at) { return at ^ flipped; }))
        return put_giving(result, variant(row, fills_whole), size, {source});
    }
  }
  return {};
}

// With instructions that take `span` bytes of each source. The two may be one.
Value Neon::permute_two(const Pattern& pattern, uint32_t span, Value first, Value second) {
  const Type result = register_type(pattern.size);
  const auto bytes = static_cast<int>(span);
  const auto byte_at = [&](int joined) {
    return joined % bytes + (joined >= bytes && first != second ? kSecond : 0);
  };
  for (unsigned size = span == 16 ? kDouble + 1 : kDouble; size-- > 0;) {
    const int width = 1 << size;
    for (const Opcode row : {VZIP1, VZIP2, VUZP1, VUZP2, VTRN1, VTRN2}) {
      const auto source_of = [&](int at) {
        return byte_at(source_lane(row, at / width, bytes / width) * width + at % width);
      };
      if (pattern.matches(source_of))
        return put_giving(result, variant(row, span == 16), size, {first, second});
    }
  }
  const int start = first_that_matters(pattern);
  const int distance = (pattern.from[start] - start) & (bytes - 1);
  if (!pattern.matches([&](int at) { return byte_at(at + distance); })) return {};
  return put_giving(result, variant(VEXT, span == 16), 0, {first, second}, distance);
}

// All stays as it is in `first`, but for one lane.
Value Neon::replace_lane(const Pattern& pattern, Value first, Value second) {
  int moved = 0;
  while (pattern.from[moved] == moved || pattern.from[moved] == Pattern::kAny) ++moved;
  for (unsigned size = 0; size <= kDouble; ++size) {
    const int width = 1 << size;
    const int from = pattern.from[moved] / width * width;
    const auto source_of = [&](int at) {
      return at / width == moved / width ? from + at % width : at;
    };
    if (!pattern.matches(source_of)) continue;
    return put_giving(register_type(std::max<uint32_t>(pattern.size, width)), VINS_LANE, size,
                      {first, from >= kSecond ? second : first},
                      lane_pair(moved / width, from % kSecond / width));
  }
  return {};
}

// An index beyond its table leaves the byte as it was.
Value Neon::look_up(const Pattern& pattern, Value first, Value second) {
  const Type type = Type::vector(kI8, pattern.size);
  const auto table_of = [&](auto byte_for) {
    Words words{};
    for (uint32_t at = 0; at < pattern.size; ++at)
      words[at / 8] |= uint64_t{static_cast<uint8_t>(byte_for(pattern.from[at]))} << at % 8 * 8;
    return constant(pattern.size, words);
  };
  if (pattern.all([](int at, int source) { return source % kSecond == at; }))
    return put(VBSL, type,
               {table_of([](int from) { return from < kSecond ? -1 : 0; }), first, second});
  const Value found = put(VTBL, type, {first, table_of([](int from) { return from; })});
  if (first == second) return found;
  return put(VTBX, type, {found, second, table_of([](int from) { return from - kSecond; })});
}

Value Neon::permute(const Pattern& pattern, Value first, Value second) {
  if (!second) {
    if (const Value made = permute_one(pattern, first)) return made;
    second = first;
  }
  const auto either_way = [&](auto attempt) {
    const Value made = attempt(pattern, first, second);
    return made || first == second ? made : attempt(pattern.with_sources_swapped(), second, first);
  };
  for (uint32_t span = pattern.size > 8 ? 16 : 8; span <= 16; span *= 2) {
    const auto attempt = [&](const Pattern& wanted, Value one, Value other) {
      return permute_two(wanted, span, one, other);
    };
    if (const Value made = either_way(attempt)) return made;
  }
  const Value made = either_way([&](const Pattern& wanted, Value one, Value other) {
    return replace_lane(wanted, one, other);
  });
  return made ? made : look_up(pattern, first, second);
}

}  // namespace dropforge::aarch64
