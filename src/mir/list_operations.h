// The operations that an Operation has no room for: those with any number of sources or results,
// and the intrinsics that have no opcode. None of them is ever legal, so none reaches a target.
#pragma once

#include <string_view>
#include <vector>

#include "mir/builder.h"

namespace dropforge::mir {

struct ListOperation {
  Opcode opcode = ERASED;
  std::string_view intrinsic{};  ///< For the G_INTRINSIC opcodes: LLVM's name, without "llvm.".
  std::vector<Type> results{};
  std::vector<Value> sources{};
};

/// The values of the results; nothing if the operands do not suit the operation.
using ListResults = std::optional<std::vector<Value>>;

constexpr bool names_intrinsic(Opcode opcode) {
  return opcode >= G_INTRINSIC && opcode <= G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS;
}
constexpr bool is_list_operation(Opcode opcode) {
  return (opcode >= G_MERGE_VALUES && opcode <= G_CONCAT_VECTORS) || opcode == G_UNMERGE_VALUES ||
         opcode == G_SHUFFLE_VECTOR || opcode == REG_SEQUENCE || names_intrinsic(opcode);
}

ListResults build_list_operation(Builder& builder, const ListOperation& operation);

bool is_known_intrinsic(std::string_view name);
/// The part of `build_list_operation` for those that name an intrinsic.
ListResults build_intrinsic(Builder& builder, const ListOperation& call);

/// Each lane is the one that its index names, counting through the sources; -1 names any value.
Value shuffle(Builder& builder, std::span<const Value> sources, std::span<const int32_t> indices);
/// The same for `count` lanes in a row.
Value take_lanes(Builder& builder, std::span<const Value> sources, uint32_t first, uint32_t count);

}  // namespace dropforge::mir
