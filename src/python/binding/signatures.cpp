#include "python/binding/signatures.h"

#include <algorithm>

#include "ir/printer.h"
#include "python/binding/handles.h"
#include "support/text.h"

namespace dropforge::python {
namespace {

Scalar scalar_of(const ir::Type& type) {
  switch (type.kind) {
    case ir::TypeKind::Float: return {Kind::Float, 32};
    case ir::TypeKind::Double: return {Kind::Double, 64};
    case ir::TypeKind::Pointer: return {Kind::Pointer, 64};
    case ir::TypeKind::Integer:
      return type.bits <= 64 ? Scalar{Kind::Integer, static_cast<uint8_t>(type.bits)} : Scalar();
    default: return {};
  }
}

Parameter describe(const ir::Module& module, ir::TypeId id, ir::AttributeSetId attributes) {
  using ir::AttributeKind;
  const auto has = [&](AttributeKind kind) { return module.attributes.has(attributes, kind); };
  const ir::Type& type = module.types[id];
  Parameter parameter{.type = scalar_of(type),
                      .is_unsigned = has(AttributeKind::ZeroExt) || id == ir::kI1,
                      .is_read_only = has(AttributeKind::ReadOnly) || has(AttributeKind::ReadNone)};
  // These change where the argument goes.
  if (has(AttributeKind::ByVal) || has(AttributeKind::InAlloca) || has(AttributeKind::Nest) ||
      has(AttributeKind::SwiftSelf) || has(AttributeKind::SwiftError)) {
    parameter.type = {};
  }
  return parameter;
}

Signature signature_of(const ir::Module& module, ir::GlobalId id) {
  const ir::Global& function = module[id];
  const ir::Type& type = module.types[function.value_type];
  const auto attributes = [&](size_t slot) {
    return module.attributes.at(function.attributes, slot);
  };
  Signature signature{.name = std::string(module.name_of(id)),
                      .text = print_type(module, function.value_type),
                      .result = describe(module, type.element, attributes(ir::kResultSlot))};
  using Convention = ir::CallingConvention;
  if (function.convention != Convention::C && function.convention != Convention::Fast &&
      function.convention != Convention::X86_64SysV) {
    signature.problem = "its calling convention is not C's";
  } else if (type.is_vararg) {
    signature.problem = "it is variadic";
  } else if (signature.result.type.kind == Kind::Void && type.element != ir::kVoid) {
    signature.problem = concat("it returns ", print_type(module, type.element));
  }

  size_t next_integer = 0, next_float = kIntegerRegisters, next_stack = kFirstStackWord;
  signature.parameters.reserve(type.members.size());
  for (size_t index = 0; index < type.members.size(); ++index) {
    Parameter parameter =
        describe(module, type.members[index], attributes(ir::kFirstParameterSlot + index));
    if (parameter.type.kind == Kind::Void) {
      signature.problem = concat("parameter ", index + 1, " is not a plain number or pointer");
    }
    const bool is_float = parameter.type.kind == Kind::Float || parameter.type.kind == Kind::Double;
    size_t& next_register = is_float ? next_float : next_integer;
    const bool has_register = next_register < (is_float ? kFirstStackWord : kIntegerRegisters);
    parameter.word = has_register ? next_register++ : next_stack++;
    signature.parameters.push_back(parameter);
  }
  if (next_stack > kFrameWords) signature.problem = "it has too many parameters";
  signature.uses_stack = next_stack > kFirstStackWord;
  return signature;
}

}  // namespace

bool takes_pointers(const Signature& signature) {
  return std::ranges::any_of(signature.parameters,
                             [](const Parameter& each) { return each.type.kind == Kind::Pointer; });
}

void set_pointees(Signature& signature, const std::vector<std::string>& pointees) {
  constexpr std::pair<std::string_view, Scalar> kChecked[] = {{"i16", {Kind::Integer, 16}},
                                                              {"i32", {Kind::Integer, 32}},
                                                              {"i64", {Kind::Integer, 64}},
                                                              {"float", {Kind::Float, 32}},
                                                              {"double", {Kind::Double, 64}}};
  for (size_t index = 0; index < std::min(pointees.size(), signature.parameters.size()); ++index) {
    for (const auto& [name, scalar] : kChecked) {
      if (pointees[index] == name) signature.parameters[index].pointee = scalar;
    }
  }
}

std::vector<Signature> list_signatures(const ModuleHandle& handle) {
  const auto lock = lock_with_gil(handle.shared->mutex);
  const ir::Module& module = handle.shared->ir;
  std::vector<Signature> signatures;
  for (const ir::GlobalId id : module.order) {
    const ir::Global& global = module[id];
    if (global.has_code() && global.name && !ir::is_local(global.linkage) &&
        global.linkage != ir::Linkage::AvailableExternally) {
      signatures.push_back(signature_of(module, id));
    }
  }
  return signatures;
}

}  // namespace dropforge::python
