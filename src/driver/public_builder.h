// What an IRBuilder keeps between calls, and the steps that its methods share.
#pragma once

#include "driver/public_access.h"
#include "dropforge/builder.h"
#include "ir/builder.h"
#include "support/text.h"

namespace dropforge {

/// Valid from IRBuilder::ready to the end of the method that called it.
class IRBuilder::State {
 public:
  explicit State(const detail::Scope& at)
      : owner(at.state), scope{owner, at.module}, core(at.module, at.rules()) {}

  ir::Value id(const Value& value) const { return detail::Access::id(scope, value); }
  ir::TypeId id(const Type& type) const { return detail::Access::id(scope, type); }

  /// Lasts until the next list.
  std::span<const ir::Value> ids(List<Value> values) {
    list_.clear();
    for (const Value& value : values) list_.push_back(id(value));
    return list_;
  }

  /// A result of type void takes no name.
  template <typename Handle = Instruction>
  Handle wrap(ir::InstId inst, Name name = {}) const {
    if (!name.empty() && scope.body()[inst].type != ir::kVoid)
      detail::rename_local(scope, inst, name);
    return detail::Access::wrap<Handle>(scope, inst);
  }

  Type pointee(const Value& pointer) const {
    return detail::Access::wrap(scope, core.pointee(id(pointer)));
  }

  template <typename... Operands>
  Instruction terminate(ir::Opcode opcode, const Operands&... operands) {
    return wrap(
        core.terminate(opcode, std::array<ir::Value, sizeof...(operands)>{id(operands)...}));
  }

  Instruction binary(ir::Opcode opcode, const Value& lhs, const Value& rhs, Name name, Flags flags);
  Instruction compare(Predicate predicate, const Value& lhs, const Value& rhs, Name name,
                      Flags flags);
  Value cast(ir::Opcode opcode, const Value& value, const Type& type, Name name);
  /// For an intrinsic that returns the type of its first argument, and is named after it.
  Instruction intrinsic(ir::Intrinsic which, List<Value> arguments, Name name);
  Instruction with_overflow(ir::Intrinsic which, const Value& lhs, const Value& rhs, Name name);

  const detail::StatePointer owner;
  detail::Scope scope;
  ir::Builder core;

 private:
  std::vector<ir::Value> list_;
};

}  // namespace dropforge
