// The bridge between the public handles and the ids that they stand for. Every handle is checked
// here, so what lies behind this file never sees a null, stale or foreign id.
#pragma once

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "dropforge/ir.h"
#include "ir/module.h"
#include "ir/names.h"
#include "ir/typing.h"

namespace dropforge::detail {

/// Shared by a Module and its handles, which outlive the contents but not this record.
struct ModuleState {
  struct Contents {
    explicit Contents(ir::Module given) : module(std::move(given)) {}

    ir::Module module;
    ir::TypeRules rules{module};
    /// By function and generation, from the first time that something in the body is named.
    std::unordered_map<uint64_t, ir::LocalNames> local_names;
  };

  std::unique_ptr<Contents> contents;
};
using StatePointer = std::shared_ptr<ModuleState>;

[[noreturn, gnu::cold]] void usage_error(std::string_view message);

/// Where a handle is used: a module, and perhaps one of its functions. It has been checked.
struct Scope {
  const StatePointer& state;
  ir::Module& module;
  ir::GlobalId function{};

  ir::Body& body() const { return *module[function].body; }
  ir::TypeRules& rules() const { return state->contents->rules; }
};

/// A checked handle, and the scope that it lives in.
struct Resolved : Scope {
  ir::Value value;
};

struct Access {
  static Scope scope(const StatePointer& state) {
    if (state == nullptr) usage_error("the handle is null, or the module has been moved from");
    if (state->contents == nullptr) usage_error("the handle's module no longer exists");
    return {state, state->contents->module};
  }
  static Scope scope(const Module& module) { return scope(module.state_); }
  static Scope scope(const Type& type) { return scope(type.state_); }

  static ir::TypeId id(const Scope& scope, const Type& type) {
    if (type.state_ != scope.state) refuse_foreign(type.state_);
    return ir::TypeId(type.id_);
  }

  static Resolved resolve(const Value& handle) {
    Resolved resolved{scope(handle.state_), ir::Value::from_bits(handle.bits_)};
    if (is_in_body(resolved.value)) {
      resolved.function = ir::GlobalId(handle.function_);
      const ir::Global& function = resolved.module[resolved.function];
      if (!function.body || function.body_generation != handle.generation_) refuse_stale();
      const bool is_gone = resolved.value.is_block()
                               ? !function.body->is_attached(resolved.value.block())
                               : is_erased((*function.body)[resolved.value.inst()]);
      if (is_gone) refuse_stale();
    } else if (resolved.value.is_global() && resolved.module[resolved.value.global()].is_erased) {
      refuse_stale();
    }
    return resolved;
  }

  /// A value that may be used in `scope`.
  static ir::Value id(const Scope& scope, const Value& handle) {
    if (handle.state_ != scope.state) refuse_foreign(handle.state_);
    const Resolved resolved = resolve(handle);
    if (resolved.function && resolved.function != scope.function) {
      usage_error(scope.function ? "the value belongs to another function"
                                 : "a constant is needed here");
    }
    return resolved.value;
  }

  static Type wrap(const Scope& scope, ir::TypeId id) {
    Type type;
    type.state_ = scope.state;
    type.id_ = id.index;
    return type;
  }

  /// None gives the null handle.
  template <typename Handle = Value>
  static Handle wrap(const Scope& scope, ir::Value value) {
    Handle handle;
    if (!value) return handle;
    handle.state_ = scope.state;
    handle.bits_ = value.bits();
    if (is_in_body(value)) {
      handle.function_ = scope.function.index;
      handle.generation_ = scope.module[scope.function].body_generation;
    }
    return handle;
  }

 private:
  static bool is_in_body(ir::Value value) { return value.is_local() || value.is_block(); }
  static bool is_erased(const ir::Inst& inst) {
    return inst.opcode == ir::Opcode::Erased || inst.opcode == ir::Opcode::Forward;
  }
  [[noreturn, gnu::cold]] static void refuse_foreign(const StatePointer& state) {
    scope(state);
    usage_error("the handle belongs to another module");
  }
  [[noreturn, gnu::cold]] static void refuse_stale() {
    usage_error("the handle is stale: what it named has been erased or replaced");
  }
};

/// The IR behind a public module. To take it, move from it and then destroy the module.
inline ir::Module& ir_of(const Module& module) { return Access::scope(module).module; }

}  // namespace dropforge::detail
