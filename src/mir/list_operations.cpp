#include "mir/list_operations.h"

#include <algorithm>

namespace dropforge::mir {
namespace {

// Pieces of one type, lowest first, are a vector of them; or of their lanes.
Value concatenate(Builder& builder, std::span<const Value> pieces) {
  const Type piece = builder.type_of(pieces[0]);
  std::vector<Value> lanes;
  for (const Value value : pieces) {
    for (const Value lane : piece.is_vector() ? builder.parts(value) : std::vector{value})
      lanes.push_back(lane);
  }
  return builder.join(Type::vector(piece.scalar(), lanes.size()), lanes);
}

ListResults merge(Builder& builder, const ListOperation& operation) {
  const Type whole = operation.results[0];
  std::vector<Value> pieces = operation.sources;
  const Type piece = builder.type_of(pieces[0]);
  if (std::ranges::any_of(pieces, [&](Value other) { return builder.type_of(other) != piece; }))
    return std::nullopt;
  if (operation.opcode == G_BUILD_VECTOR_TRUNC) {
    if (!piece.is_integer() || !whole.scalar().is_integer() || piece.bits() <= whole.bits())
      return std::nullopt;
    for (Value& lane : pieces) lane = builder.resize(lane, whole.scalar(), Extend::Any);
  }
  const Value joined = concatenate(builder, pieces);
  const Type type = builder.type_of(joined);
  const bool suits =
      operation.opcode == REG_SEQUENCE ? type.total_bits() == whole.total_bits()
      : operation.opcode == G_MERGE_VALUES
          ? type.total_bits() == whole.total_bits() && whole.is_integer()
          : type == whole && piece.is_vector() == (operation.opcode == G_CONCAT_VECTORS);
  if (!suits) return std::nullopt;
  return std::vector{builder.bitcast(joined, whole)};
}

ListResults unmerge(Builder& builder, const ListOperation& operation) {
  const Type piece = operation.results[0];
  const size_t count = operation.results.size();
  if (operation.sources.size() != 1 ||
      std::ranges::any_of(operation.results, [&](Type other) { return other != piece; }) ||
      builder.type_of(operation.sources[0]).total_bits() != piece.total_bits() * count)
    return std::nullopt;
  const uint32_t width = std::max(piece.lanes(), 1U);
  std::vector<Value> lanes = builder.parts(
      builder.bitcast(operation.sources[0], Type::vector(piece.scalar(), count * width)));
  if (!piece.is_vector()) return lanes;
  std::vector<Value> pieces(count);
  for (size_t index = 0; index < count; ++index)
    pieces[index] = builder.join(piece, std::span(lanes).subspan(index * width, width));
  return pieces;
}

// After the two vectors comes a constant for each lane of the result; -1 means any value.
ListResults shuffle_by_list(Builder& builder, const ListOperation& operation) {
  const Type result = operation.results[0];
  const Type source = builder.type_of(operation.sources[0]);
  if (operation.sources.size() != result.lanes() + 2 || !result.is_vector() ||
      !source.is_vector() || builder.type_of(operation.sources[1]) != source ||
      source.scalar() != result.scalar())
    return std::nullopt;
  std::vector<uint32_t> indices;
  for (const Value entry : std::span(operation.sources).subspan(2)) {
    const std::optional<int64_t> index = builder.integer_value(entry);
    if (!index || *index < -1 || *index >= int64_t{source.lanes()} * 2) return std::nullopt;
    indices.push_back(static_cast<uint32_t>(std::max<int64_t>(*index, 0)));
  }
  return std::vector{shuffle(builder, operation.sources[0], operation.sources[1], indices)};
}

}  // namespace

Value shuffle(Builder& builder, Value first, Value second, std::span<const uint32_t> indices) {
  const Type source = builder.type_of(first);
  std::vector<Value> lanes;
  lanes.reserve(indices.size());
  for (const uint32_t index : indices)
    lanes.push_back(builder.part(index < source.lanes() ? first : second, index % source.lanes()));
  return builder.join(Type::vector(source.scalar(), lanes.size()), lanes);
}

ListResults build_list_operation(Builder& builder, const ListOperation& operation) {
  if (operation.sources.empty() || std::ranges::count(operation.sources, Value()) != 0)
    return std::nullopt;
  if (names_intrinsic(operation.opcode)) return build_intrinsic(builder, operation);
  if (operation.results.empty()) return std::nullopt;
  if (operation.opcode == G_UNMERGE_VALUES) return unmerge(builder, operation);
  if (operation.results.size() != 1) return std::nullopt;
  if (operation.opcode == G_SHUFFLE_VECTOR) return shuffle_by_list(builder, operation);
  return merge(builder, operation);
}

}  // namespace dropforge::mir
