// Memory is little-endian, and may be read at any alignment.
#include <algorithm>
#include <bit>
#include <utility>

#include "mir/legalise.h"
#include "support/error.h"

namespace dropforge::mir {
namespace {

constexpr uint32_t kMostInlineMoves = 8;
constexpr int64_t kLargestWordCopy = 32;

Type whole_bytes(Type type) { return Type::integer(type.bytes() * 8); }

int32_t offset_by(const Operation& operation, uint32_t bytes) {
  return static_cast<int32_t>(static_cast<uint32_t>(operation.offset) + bytes);
}

// Calls `visit(offset, type)` for power-of-two integers that cover `bytes` exactly.
template <typename Visit>
void for_each_piece(uint32_t bytes, Visit visit) {
  for (uint32_t at = 0; at < bytes;) {
    const uint32_t size = std::min(8U, std::bit_floor(bytes - at));
    visit(at, Type::integer(size * 8));
    at += size;
  }
}

Value load_in_pieces(Builder& builder, const Operation& load) {
  const Type type = load.type;
  if (type.is_vector() && type.bits() % 8 == 0) {
    std::vector<Value> lanes(type.lanes());
    for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] =
          builder.load(type.scalar(), load.a, offset_by(load, lane * type.bits() / 8), load.detail);
    }
    return builder.join(type, lanes);
  }
  if (!type.is_integer()) {
    return builder.bitcast(
        builder.load(Type::integer(type.total_bits()), load.a, load.offset, load.detail), type);
  }
  if (!type.is_wide() && builder.machine().is_legal(G_LOAD, whole_bytes(type), kPointer)) {
    return builder.resize(builder.load(whole_bytes(type), load.a, load.offset, load.detail), type,
                          Extend::Any);
  }
  std::vector<Value> limbs;
  for_each_piece(type.bytes(), [&](uint32_t at, Type piece_type) {
    const Value loaded = builder.load(piece_type, load.a, offset_by(load, at), load.detail);
    const Value piece = builder.resize(loaded, kI64, Extend::Zero);
    if (at % 8 == 0) {
      limbs.push_back(piece);
    } else {
      limbs.back() = builder.op(G_OR, limbs.back(), builder.op(G_SHL, piece, int64_t{at % 8} * 8));
    }
  });
  return from_limbs(builder, type, limbs);
}

void store_in_pieces(Builder& builder, const Operation& store) {
  const Type type = builder.type_of(store.a);
  if (type.is_vector() && type.bits() % 8 == 0) {
    for (uint32_t lane = 0; lane < type.lanes(); ++lane) {
      builder.store(builder.part(store.a, lane), store.b, offset_by(store, lane * type.bits() / 8),
                    store.detail);
    }
  } else if (!type.is_integer()) {
    builder.store(builder.bitcast(store.a, Type::integer(type.total_bits())), store.b, store.offset,
                  store.detail);
  } else if (type.bits() % 8 != 0 && !type.is_wide()) {
    builder.store(builder.resize(store.a, whole_bytes(type), Extend::Zero), store.b, store.offset,
                  store.detail);
  } else {
    const std::vector<Value> limbs =
        limbs_of(builder, store.a, type.bits() % 8 != 0 ? Extend::Zero : Extend::Any);
    for_each_piece(type.bytes(), [&](uint32_t at, Type piece_type) {
      Value piece = limbs[at / 8];
      if (at % 8 != 0) piece = builder.op(G_LSHR, piece, int64_t{at % 8} * 8);
      builder.store(builder.resize(piece, piece_type, Extend::Any), store.b, offset_by(store, at),
                    store.detail);
    });
  }
}

// Calls `visit(offset, type)` for moves that cover `bytes`. The last may overlap the one before.
template <typename Visit>
void for_each_move(uint32_t bytes, Type widest, Visit visit) {
  for (uint32_t at = 0; at < bytes;) {
    const uint32_t rest = bytes - at;
    const uint32_t size = std::min({widest.bytes(), std::bit_ceil(rest), std::bit_floor(bytes)});
    visit(static_cast<int32_t>(std::min(at, bytes - size)),
          size == widest.bytes() ? widest : Type::integer(size * 8));
    at += size;
  }
}

// The length, if it is constant and short enough for moves of `widest`.
std::optional<uint32_t> inline_length(Builder& builder, const Operation& operation, Type widest) {
  const std::optional<int64_t> length = builder.integer_value(operation.c);
  const bool is_forced = operation.opcode == G_MEMCPY_INLINE || operation.immediate != 0;
  const uint64_t limit = is_forced ? 1U << 20 : kMostInlineMoves * widest.bytes();
  if (length && static_cast<uint64_t>(*length) <= limit) return static_cast<uint32_t>(*length);
  if (is_forced) unsupported("an inline copy whose length is variable or above 1 MiB");
  return std::nullopt;
}

void copy_memory(Builder& builder, const Operation& copy) {
  // A small object was probably just written field by field, and a load that spans several stores
  // has to wait for them all to reach the cache.
  const bool is_small = builder.integer_value(copy.c).value_or(INT64_MAX) <= kLargestWordCopy;
  const Type widest = is_small ? kI64 : builder.machine().widest_move;
  const std::optional<uint32_t> length = inline_length(builder, copy, widest);
  if (!length) {
    builder.call_routine(describe(copy.opcode).library.view(), {}, {copy.a, copy.b, copy.c});
    return;
  }
  // A move reads everything before it writes anything.
  std::array<std::pair<Value, int32_t>, kMostInlineMoves> held;
  size_t held_count = 0;
  for_each_move(*length, widest, [&](int32_t at, Type type) {
    const Value piece = builder.load(type, copy.b, at, copy.detail);
    if (copy.opcode == G_MEMMOVE) {
      held[held_count++] = {piece, at};
    } else {
      builder.store(piece, copy.a, at, copy.detail);
    }
  });
  for (const auto& [piece, at] : std::span(held).first(held_count))
    builder.store(piece, copy.a, at, copy.detail);
}

void fill_memory(Builder& builder, const Operation& fill) {
  constexpr uint64_t kEveryByte = 0x0101010101010101;
  const Value byte = builder.resize(fill.b, kI8, Extend::Zero);
  const std::optional<int64_t> known = builder.integer_value(byte);
  const Type widest = known ? builder.machine().widest_move : kI64;
  const std::optional<uint32_t> length = inline_length(builder, fill, widest);
  if (!length) {
    builder.call_routine("memset", {}, {fill.a, builder.resize(byte, kI32, Extend::Zero), fill.c});
    return;
  }
  const uint64_t word = static_cast<uint8_t>(known.value_or(0)) * kEveryByte;
  const Value spread =
      known ? Value()
            : builder.op(G_MUL, builder.resize(byte, kI64, Extend::Zero), int64_t{kEveryByte});
  for_each_move(*length, widest, [&](int32_t at, Type type) {
    const Value piece = known ? builder.from_words(type, {{word, word}})
                              : builder.resize(spread, type, Extend::Any);
    builder.store(piece, fill.a, at, fill.detail);
  });
}

// The type in memory of an extending load or a truncating store, whose immediate is its width.
Type narrow_type(const Operation& access, Type wide) {
  const uint32_t bits = immediate_within(access, 1, wide.bits() - 1);
  if (wide.is_integer()) return Type::integer(bits);
  for (const Type real : {kF16, kF32, kF64, kF80}) {
    if (real.bits() == bits) return wide.with_scalar(real);
  }
  unsupported(concat("a float of ", bits, " bits"));
}

Value load_extending(Builder& builder, const Operation& load, Opcode extension) {
  const Operation plain{G_LOAD,     narrow_type(load, load.type), load.a, {}, {}, load.detail,
                        load.offset};
  return builder.convert(extension, load.type, build_atomic(builder, plain).first);
}

// Bit 0 of the immediate says that the step comes before the access; the rest is the plain form's.
Results access_indexed(Builder& builder, Operation access, Opcode plain) {
  const bool is_store = plain == G_STORE;
  Value& base = is_store ? access.b : access.a;
  const Value next = builder.op(G_PTR_ADD, base, std::exchange(is_store ? access.c : access.b, {}));
  if (is_store || plain == G_LOAD) immediate_within(access, 0, 1);
  if ((access.immediate & 1) != 0) base = next;
  access.opcode = plain;
  access.immediate &= ~1;
  access.second_type = {};
  if (is_store) access.type = {};
  const Value loaded = build_atomic(builder, access).first;
  return is_store ? Results(next) : Results(loaded, next);
}

}  // namespace

Rewrite expand_compound_access(Builder& builder, const Operation& operation) {
  switch (operation.opcode) {
    case G_SEXTLOAD: return load_extending(builder, operation, G_SEXT);
    case G_ZEXTLOAD: return load_extending(builder, operation, G_ZEXT);
    case G_FPEXTLOAD: return load_extending(builder, operation, G_FPEXT);
    case G_FPTRUNCSTORE: {
      const Type narrow = narrow_type(operation, builder.type_of(operation.a));
      const Value stored = builder.convert(G_FPTRUNC, narrow, operation.a);
      return build_atomic(
          builder, {G_STORE, {}, stored, operation.b, {}, operation.detail, operation.offset});
    }
    case G_INDEXED_LOAD: return access_indexed(builder, operation, G_LOAD);
    case G_INDEXED_SEXTLOAD: return access_indexed(builder, operation, G_SEXTLOAD);
    case G_INDEXED_ZEXTLOAD: return access_indexed(builder, operation, G_ZEXTLOAD);
    case G_INDEXED_STORE: return access_indexed(builder, operation, G_STORE);
    default: return std::nullopt;
  }
}

Rewrite expand_memory(Builder& builder, const Operation& operation) {
  if (operation.ordering() != Ordering::NotAtomic) return std::nullopt;
  switch (operation.opcode) {
    case G_LOAD: return load_in_pieces(builder, operation);
    case G_STORE: store_in_pieces(builder, operation); break;
    case G_MEMCPY:
    case G_MEMCPY_INLINE:
    case G_MEMMOVE: copy_memory(builder, operation); break;
    case G_MEMSET: fill_memory(builder, operation); break;
    case G_BZERO:
      fill_memory(builder,
                  {G_MEMSET, {}, operation.a, builder.zero(kI8), operation.b, operation.detail});
      break;
    default: return std::nullopt;
  }
  return Results();
}

}  // namespace dropforge::mir
