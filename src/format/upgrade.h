// Rewrites the intrinsics of older LLVMs, so that a module holds only LLVM 22's signatures.
#pragma once

#include <vector>

#include "ir/module.h"

namespace dropforge::format {

/// An argument of a call, or a parameter of a declaration, which has no value.
struct Argument {
  ir::TypeId type;
  ir::AttributeSetId attributes;
  ir::Value value;
};

/// Calls of these become debug records.
constexpr bool is_debug_intrinsic(ir::Intrinsic intrinsic) {
  return intrinsic == ir::Intrinsic::DbgDeclare || intrinsic == ir::Intrinsic::DbgValue ||
         intrinsic == ir::Intrinsic::DbgLabel;
}

/// Which of its four arguments a masked access took its alignment in; 0 for any other intrinsic.
constexpr int old_alignment_position(ir::Intrinsic intrinsic) {
  using enum ir::Intrinsic;
  if (intrinsic == MaskedLoad || intrinsic == MaskedGather) return 1;
  return intrinsic == MaskedStore || intrinsic == MaskedScatter ? 2 : 0;
}

/// Whether `arguments` were in an older form, and have been changed.
bool upgrade_arguments(ir::Module& module, ir::Intrinsic intrinsic,
                       std::vector<Argument>& arguments);

/// An old lifetime marker could take any pointer; now it must name an alloca. Looks through casts
/// for one, and erases the call if there is none.
void upgrade_lifetime_marker(const ir::Module& module, ir::Body& body, ir::InstId call);

/// Drops pointees from the name: `llvm.memset.p0i8.i64` becomes `llvm.memset.p0.i64`.
void upgrade_intrinsic_name(ir::Module& module, ir::GlobalId function);

}  // namespace dropforge::format
