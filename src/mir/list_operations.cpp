#include "mir/list_operations.h"

#include <algorithm>
#include <numeric>

#include "mir/packed.h"

namespace dropforge::mir {
namespace {

// Pieces of one type, lowest first, are a vector of them; or of their lanes.
Value concatenate(Builder& builder, std::span<const Value> pieces) {
  const Type piece = builder.type_of(pieces[0]);
  if (!piece.is_vector()) return builder.join(Type::vector(piece, pieces.size()), pieces);
  const Type whole = Type::vector(piece.scalar(), pieces.size() * piece.lanes());
  return take_lanes(builder, pieces, 0, whole.lanes());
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
  const Value whole =
      builder.bitcast(operation.sources[0], Type::vector(piece.scalar(), count * width));
  if (!piece.is_vector()) return builder.parts(whole);
  std::vector<Value> pieces(count);
  for (uint32_t index = 0; index < count; ++index)
    pieces[index] = take_lanes(builder, {{whole}}, index * width, width);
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
  std::vector<int32_t> indices;
  for (const Value entry : std::span(operation.sources).subspan(2)) {
    const std::optional<int64_t> index = builder.integer_value(entry);
    if (!index || *index < -1 || *index >= int64_t{source.lanes()} * 2) return std::nullopt;
    indices.push_back(static_cast<int32_t>(*index));
  }
  return std::vector{shuffle(builder, std::span(operation.sources).first(2), indices)};
}

}  // namespace

Value shuffle(Builder& builder, std::span<const Value> sources, std::span<const int32_t> indices) {
  const Type type = Type::vector(builder.type_of(sources[0]).scalar(), indices.size());
  const auto scalar_at = [&](uint32_t index) {
    const Value* source = sources.data();
    for (; index >= builder.part_count(*source); ++source) index -= builder.part_count(*source);
    return builder.part(*source, index);
  };
  const auto is_packed = [&](Value source) { return builder.is_packed(builder.type_of(source)); };
  if (builder.is_packed(type) && std::ranges::all_of(sources, is_packed)) {
    Packer packer(builder);
    const int32_t highest = std::ranges::max(indices);
    const auto is_same = [&](int32_t index) { return index < 0 || index == highest; };
    if (highest >= 0 && std::ranges::all_of(indices, is_same) && packer.has_scalars(sources[0]))
      return builder.splat(type, scalar_at(highest));
    if (!std::ranges::all_of(sources, [&](Value source) { return packer.is_constant(source); }))
      return packer.shuffle(sources, indices);
  }
  std::vector<Value> lanes;
  lanes.reserve(indices.size());
  for (const int32_t index : indices) lanes.push_back(scalar_at(std::max(index, 0)));
  return builder.join(type, lanes);
}

Value take_lanes(Builder& builder, std::span<const Value> sources, uint32_t first, uint32_t count) {
  std::vector<int32_t> indices(count);
  std::iota(indices.begin(), indices.end(), static_cast<int32_t>(first));
  return shuffle(builder, sources, indices);
}

ListResults build_list_operation(Builder& builder, const ListOperation& operation) {
  const auto is_unusable = [&](Value source) {
    return !source || builder.type_of(source) == kV256;
  };
  if (std::ranges::any_of(operation.sources, is_unusable) ||
      std::ranges::count(operation.results, kV256) != 0)
    return std::nullopt;
  if (names_intrinsic(operation.opcode)) return build_intrinsic(builder, operation);
  if (operation.sources.empty() || operation.results.empty()) return std::nullopt;
  if (operation.opcode == G_UNMERGE_VALUES) return unmerge(builder, operation);
  if (operation.results.size() != 1) return std::nullopt;
  if (operation.opcode == G_SHUFFLE_VECTOR) return shuffle_by_list(builder, operation);
  return merge(builder, operation);
}

}  // namespace dropforge::mir
