// A calling convention divides each argument among registers and stack positions. Turning the
// argument into those pieces and back is the same for every convention.
#pragma once

#include <span>

#include "mir/builder.h"

namespace dropforge::codegen {

/// The Argument::alignment of an aggregate's member: a word's, whatever its type.
inline constexpr uint32_t kMemberAlignment = 8;

/// One register's or stack position's share of an argument.
struct Piece {
  mir::Type type;
  uint32_t argument;
  mir::Physical reg = mir::kNoRegister;
  int32_t offset = 0;  ///< On the stack.
  mir::Value value{};
  mir::Type widened{};   ///< If set, the vector goes as this one, which has wider lanes.
  bool is_lane = false;  ///< The vector has a piece for each lane.
};

/// What the arguments so far have taken.
struct Usage {
  /// Returns the offset.
  int32_t take_stack(uint32_t size, uint32_t alignment);

  uint32_t general = 0;
  uint32_t vector = 0;
  uint32_t stack = 0;
  uint32_t stack_alignment = 16;
};

/// Fills in the pieces' values. Anything that changes type goes as its bits, from the lowest.
void take_apart(mir::Builder& builder, std::span<const mir::Argument> arguments,
                std::span<Piece> pieces);
/// Fills in the arguments' values.
void put_together(mir::Builder& builder, std::span<mir::Argument> arguments,
                  std::span<const Piece> pieces);

/// Stores the pieces that have no register where the callee will find them. It may call memcpy.
void store_outgoing(mir::Builder& builder, const mir::Call& call, const Usage& usage,
                    std::span<Piece> pieces);
/// Gives values to the pieces that have no register.
void load_incoming(mir::Builder& builder, std::span<const mir::Argument> arguments,
                   std::span<Piece> pieces);

/// For a call that passes on what a variadic function has saved in `area`.
void reload_unnamed(mir::Builder& builder, mir::Value area, std::span<const Piece> saved,
                    std::vector<mir::ListEntry>& entries);

/// For a call that `is_tail`: appends a TAIL_CALL if it can be one. `own` is what the current
/// function's named parameters take.
bool try_tail_call(mir::Builder& builder, const mir::Call& call, const Usage& usage,
                   const Usage& own, std::span<const mir::ListEntry> entries);

/// Appends a CALL, or an INVOKE if `unwind` is set. `entries` lists its arguments, and is used up.
/// Gives values to the results that are in registers.
void append_call(mir::Builder& builder, mir::Value named_callee, mir::BlockId unwind,
                 std::vector<mir::ListEntry>& entries, std::span<Piece> results);

}  // namespace dropforge::codegen
