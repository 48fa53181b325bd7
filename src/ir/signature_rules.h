// What a function type must satisfy beyond its own shape: the attributes on it, the signature of
// the intrinsic that it declares, the constraints of the inline assembly that it calls.
#pragma once

#include <string>
#include <string_view>

#include "ir/typing.h"

namespace dropforge::ir {

// These two return an empty string if all is well.

/// One set, for the function itself, or for a result or parameter of type `type`.
std::string attribute_problem(const Module& module, TypeRules& rules, AttributeSetId set,
                              size_t slot, TypeId type);
/// A list, as far as the signature's own parameters go. A vararg call has more arguments.
std::string attribute_problem(const Module& module, TypeRules& rules, AttributeListId list,
                              const Type& signature, size_t argument_count);

/// Whether `signature` is an instance of the intrinsic's row in intrinsics.def.
bool matches_intrinsic(const TypeTable& types, Intrinsic intrinsic, const Type& signature);
/// Bit n is set if argument n must be a constant.
uint32_t immediate_arguments(Intrinsic intrinsic);

Problem constraint_problem(const TypeTable& types, std::string_view constraints,
                           const Type& signature, size_t indirect_label_count);

}  // namespace dropforge::ir
