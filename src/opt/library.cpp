#include "opt/library.h"

#include <algorithm>

#include "support/text.h"

namespace dropforge::opt {
namespace {

using ir::Intrinsic;

struct MathsFunction {
  std::string_view name;  ///< In C, for double; and after "llvm.".
  Intrinsic intrinsic;
  size_t argument_count = 1;
  bool helps_pow = false;
};

constexpr MathsFunction kMaths[] = {
    {"ceil", Intrinsic::Ceil},          {"copysign", Intrinsic::Copysign, 2},
    {"exp2", Intrinsic::Exp2, 1, true}, {"fabs", Intrinsic::FAbs, 1, true},
    {"floor", Intrinsic::Floor},        {"rint", Intrinsic::Rint},
    {"sqrt", Intrinsic::Sqrt, 1, true}, {"trunc", Intrinsic::Trunc}};

}  // namespace

Library::Library(ir::Module& module, const target::Features& features) : module_(module) {
  for (const ir::CallSiteId site : IdRange<ir::CallSiteId>(module.call_site_count())) {
    if (has_function_attribute(module, module[site].attributes, ir::AttributeKind::NoBuiltin))
      is_standard_ = false;
  }
  if (!is_standard_) return;
  declare(Intrinsic::Memset, "llvm.memset.p0.i64", ir::kVoid,
          {{ir::kPtr, ir::kI8, ir::kI64, ir::kI1}});
  declare_maths(ir::kFloat, features);
  declare_maths(ir::kDouble, features);
}

void Library::declare(Intrinsic intrinsic, std::string_view name, ir::TypeId result,
                      std::span<const ir::TypeId> parameters) {
  const ir::TypeId type = module_.types.function(result, parameters);
  const ir::GlobalId existing = module_.find_global(name);
  if (existing && (module_[existing].value_type != type || module_[existing].has_code())) return;
  const ir::GlobalId function = existing ? existing
                                         : module_.add_global({.kind = ir::GlobalKind::Function,
                                                               .name = module_.strings.intern(name),
                                                               .value_type = type});
  const ir::CallSiteId site = module_.intern(
      {.function_type = type, .argument_count = static_cast<uint32_t>(parameters.size())});
  entries_.emplace_back(intrinsic, parameters[0], Callee{function, site},
                        static_cast<bool>(existing));
}

void Library::declare_maths(ir::TypeId type, const target::Features& features) {
  const std::string_view suffix = type == ir::kFloat ? ".f32" : ".f64";
  const auto name_of = [&](std::string_view stem) { return concat("llvm.", stem, suffix); };
  const auto has = [&](std::string_view stem) {
    return static_cast<bool>(module_.find_global(name_of(stem)));
  };
  const std::array both{type, type};
  if (features.has(target::Feature::Fma))
    declare(Intrinsic::FMulAdd, name_of("fmuladd"), type, {{type, type, type}});
  if (has("sin") && has("cos"))
    declare(Intrinsic::Sincos, type == ir::kFloat ? "sincosf" : "sincos", ir::kVoid,
            {{type, ir::kPtr, ir::kPtr}});
  const bool has_pow = has("pow");
  for (const MathsFunction& maths : kMaths) {
    const std::span<const ir::TypeId> parameters = std::span(both).first(maths.argument_count);
    const ir::GlobalId named =
        module_.find_global(concat(maths.name, type == ir::kFloat ? "f" : ""));
    const bool is_called = named && module_[named].is_declaration() &&
                           module_[named].value_type == module_.types.function(type, parameters) &&
                           !has_function_attribute(module_, named, ir::AttributeKind::NoBuiltin);
    if (is_called) equivalents_.set(named, maths.intrinsic);
    // The module's own function of that name may do something else, or be what calls `pow`.
    const bool is_taken = named && !module_[named].is_declaration();
    if (is_called || (has_pow && maths.helps_pow && !is_taken))
      declare(maths.intrinsic, name_of(maths.name), type, parameters);
  }
}

const Library::Entry* Library::find(Intrinsic intrinsic, ir::TypeId type) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.intrinsic == intrinsic && entry.type == type;
  });
  return found != entries_.end() ? &*found : nullptr;
}

Library::Callee Library::use(Intrinsic intrinsic, ir::TypeId type) const {
  const Entry* entry = find(intrinsic, type);
  if (entry == nullptr) return {};
  entry->is_used.store(true, std::memory_order_relaxed);
  return entry->callee;
}

// A module that defines memset could come to call it from within.
bool Library::may_call_memset(ir::GlobalId caller) const {
  const ir::GlobalId own = module_.find_global("memset");
  // Another thread may be rewriting its blocks, so any body counts as a definition.
  const bool is_external = !own || (module_[own].is_function() && !module_[own].body);
  return find(Intrinsic::Memset, ir::kPtr) != nullptr && is_external &&
         find_function_attribute(module_, caller, "no-builtins") == nullptr &&
         find_function_attribute(module_, caller, "no-builtin-memset") == nullptr;
}

std::vector<ir::GlobalId> Library::declarations() const {
  std::vector<ir::GlobalId> functions;
  functions.reserve(entries_.size());
  for (const Entry& entry : entries_) functions.push_back(entry.callee.function);
  return functions;
}

void Library::remove_unused() {
  for (const Entry& entry : entries_) {
    if (!entry.is_used) module_.erase_global(entry.callee.function);
  }
  entries_.clear();
}

}  // namespace dropforge::opt
