#include "opt/declared_effects.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

using ir::AttributeKind;

constexpr Effects kOnArguments =
    Effects::only(&Effects::reads_arguments, &Effects::writes_arguments);
constexpr Effects kOnErrno = Effects::only(&Effects::writes_errno);

// Each also with the suffix f or l.
constexpr std::string_view kMaths[] = {"acos", "asin", "atan", "atan2", "cbrt",  "cos", "cosh",
                                       "exp",  "exp2", "fmod", "hypot", "ldexp", "log", "log10",
                                       "log2", "pow",  "sin",  "sinh",  "sqrt",  "tan", "tanh"};

// The text is like "read, argmem: readwrite, inaccessiblemem: none".
Effects parse_memory(std::string_view text) {
  std::string_view by_default = "none";
  std::optional<std::string_view> arguments;
  std::optional<std::string_view> error_number;
  std::optional<std::string_view> hidden;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    if (item.find(':') == std::string_view::npos) {
      by_default = item;
    } else if (const std::string_view access = item.substr(item.find(':'));
               item.find("argmem") != std::string_view::npos) {
      arguments = access;
    } else if (item.find("errnomem") != std::string_view::npos) {
      error_number = access;
    } else if (!hidden || hidden->ends_with("none")) {
      hidden = access;
    } else if (!access.ends_with("none") && access != hidden) {
      hidden = "readwrite";  // Several kinds of state are hidden.
    }
  }
  const auto allows = [&](std::optional<std::string_view> access, std::string_view verb) {
    return access.value_or(by_default).find(verb) != std::string_view::npos;
  };
  // Hidden state that it reads may change at any other call. Writing that state counts as writing
  // errno, the least write that a reading call cannot pass.
  const bool reads_any =
      allows({}, "read") || allows(error_number, "read") || allows(hidden, "read");
  const bool writes_any = allows({}, "write");
  return {.reads_any = reads_any,
          .writes_any = writes_any,
          .reads_arguments = reads_any || allows(arguments, "read"),
          .writes_arguments = writes_any || allows(arguments, "write"),
          .writes_errno = writes_any || allows(error_number, "write") || allows(hidden, "write"),
          .has_others = writes_any || allows(hidden, "write")};
}

}  // namespace

DeclaredEffects::DeclaredEffects(const ir::Module& module, const Library& library)
    : module_(module),
      knows_library_(library.is_standard()),
      by_set_(module.attributes.set_count()) {}

// The caller copies a `byval` argument, whatever the callee promises.
Effects DeclaredEffects::of_attributes(ir::AttributeListId list) {
  Effects effects = of_set(module_.attributes.at(list, ir::kFunctionSlot));
  effects.reads_arguments = effects.reads_arguments || has_by_value_parameter(module_, list);
  return effects;
}

Effects DeclaredEffects::of_set(ir::AttributeSetId set) {
  if (!set) return {};
  if (by_set_[set]) return *by_set_[set];
  const auto has = [&](AttributeKind kind) { return module_.attributes.has(set, kind); };
  Effects effects;
  if (const ir::Attribute* memory = module_.attributes.find(set, AttributeKind::Memory))
    effects = parse_memory(module_.strings[memory->text]);
  if (has(AttributeKind::ReadNone)) effects = Effects::none();
  if (has(AttributeKind::ReadOnly)) effects = effects & kReads;
  effects.has_others |= !has(AttributeKind::WillReturn) || !has(AttributeKind::NoUnwind);
  by_set_[set] = effects;
  return effects;
}

Effects DeclaredEffects::of_function(ir::GlobalId function) {
  const ir::Global& global = module_[function];
  const Effects stated = of_attributes(global.attributes);
  if (global.intrinsic != ir::Intrinsic::None) {
    switch (info(global.intrinsic).effect) {
      case ir::IntrinsicEffect::Pure: return Effects::none();
      // Those of va_list also touch what the list points at.
      case ir::IntrinsicEffect::Memory:
        return is_block_operation(global.intrinsic) ? kOnArguments : Effects();
      default: return {};
    }
  }
  if (!knows_library_ || global.has_code() ||
      has_function_attribute(module_, global.attributes, AttributeKind::NoBuiltin))
    return stated;
  const ir::Type& type = module_.types[global.value_type];
  std::string_view name = module_.name_of(function);
  if (!module_.types[type.element].is_float() || std::ranges::count(type.members, ir::kPtr) != 0)
    return stated;
  if (type.element != ir::kDouble) {
    if (!name.ends_with(type.element == ir::kFloat ? 'f' : 'l')) return stated;
    name.remove_suffix(1);
  }
  return std::ranges::binary_search(kMaths, name) ? stated & kOnErrno : stated;
}

}  // namespace dropforge::opt
