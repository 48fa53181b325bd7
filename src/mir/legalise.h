// Rewrites one operation that the target lacks into others, which the builder legalises in turn.
// Each rewrite is written once, in generic opcodes, for all targets. A stage returns nothing for an
// operation that is not its business.
#pragma once

#include <optional>
#include <vector>

#include "mir/builder.h"

namespace dropforge::mir {

/// Tries the stages in order. Throws Unsupported, naming the operation, if none applies.
Results legalise(Builder& builder, const Operation& operation);

/// Builder::build for an operation with memory flags: it honours kInLibrary, whatever the type.
Results build_atomic(Builder& builder, const Operation& operation);

using Rewrite = std::optional<Results>;

/// Vectors that are packed into registers; and the compound operations on them.
Rewrite operate_on_packed(Builder& builder, const Operation& operation);
Rewrite expand_packed(Builder& builder, const Operation& operation);
/// Loads, stores, copies and fills.
Rewrite expand_memory(Builder& builder, const Operation& operation);
Rewrite expand_atomic(Builder& builder, const Operation& operation);
/// Extending, truncating and indexed loads and stores.
Rewrite expand_compound_access(Builder& builder, const Operation& operation);
/// Strict floating point, its environment, and the clock.
Rewrite expand_strict(Builder& builder, const Operation& operation);
/// Bit fields, subregisters and subvectors.
Rewrite expand_fields(Builder& builder, const Operation& operation);
/// Anything on vectors, lane by lane.
Rewrite split_vector(Builder& builder, const Operation& operation);
/// The basic operations on wide integers, limb by limb.
Rewrite split_integer(Builder& builder, const Operation& operation);
/// Compound integer operations, at any width.
Rewrite expand_integer(Builder& builder, const Operation& operation);
Rewrite expand_bits(Builder& builder, const Operation& operation);
Rewrite expand_float(Builder& builder, const Operation& operation);
Rewrite expand_conversion(Builder& builder, const Operation& operation);
/// The conversions that neither a CPU nor the run-time library can be relied on for.
Rewrite expand_rounding(Builder& builder, const Operation& operation);
/// Calls to the compiler's run-time library and to libm.
Rewrite call_library(Builder& builder, const Operation& operation);

/// Its signature has one shape throughout, and nothing that reaches across lanes.
bool works_by_lane(Opcode opcode);
/// What a G_VECREDUCE opcode does to two lanes.
Opcode reduction_step(Opcode reduction);
/// Each byte of an integer becomes the number of its ones.
Value count_ones_by_byte(Builder& builder, Value word);
/// Builds a float operation that runs where it stands even if unused, for the exceptions it raises.
Value build_strictly(Builder& builder, const Operation& operation);
/// The operation's immediate. Throws Unsupported unless it is from `lowest` to `highest`.
uint32_t immediate_within(const Operation& operation, int64_t lowest, int64_t highest);
/// Two to the power of an i32 that is not negative; infinity if that is too large for `type`.
Value power_of_two(Builder& builder, Type type, Value exponent);

/// An integer as 64-bit limbs, lowest first, with the bits above its width filled as asked.
std::vector<Value> limbs_of(Builder& builder, Value value, Extend extension);
/// The integer, or float held in parts, made of the lowest limbs.
Value from_limbs(Builder& builder, Type type, std::span<const Value> limbs);

}  // namespace dropforge::mir
