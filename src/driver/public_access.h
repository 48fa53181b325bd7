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
  Module* owner = nullptr;  ///< Follows the module as it is moved.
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

  ir::Inst& inst() const { return body()[value.inst()]; }
  ir::Global& global() const { return module[value.global()]; }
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

  static std::vector<ir::TypeId> ids(const Scope& scope, List<Type> types) {
    std::vector<ir::TypeId> list;
    for (const Type& type : types) list.push_back(id(scope, type));
    return list;
  }

  static Resolved resolve(const Value& handle) {
    Resolved resolved{scope(handle.state_), ir::Value::from_bits(handle.bits_)};
    require_live(resolved.module, handle);
    if (is_in_body(resolved.value)) resolved.function = ir::GlobalId(handle.function_);
    return resolved;
  }

  /// A value that may be used in `scope`.
  static ir::Value id(const Scope& scope, const Value& handle) {
    if (handle.state_ != scope.state) refuse_foreign(handle.state_);
    require_live(scope.module, handle);
    const ir::Value value = ir::Value::from_bits(handle.bits_);
    if (is_in_body(value) && handle.function_ != scope.function.index) {
      usage_error(scope.function ? "the value belongs to another function"
                                 : "a constant is needed here");
    }
    return value;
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
  [[gnu::always_inline]] static void require_live(const ir::Module& module, const Value& handle) {
    const ir::Value value = ir::Value::from_bits(handle.bits_);
    if (!is_in_body(value)) {
      if (value.is_global() && module[value.global()].is_erased) refuse_stale();
      return;
    }
    const ir::Global& function = module[ir::GlobalId(handle.function_)];
    if (!function.body || function.body_generation != handle.generation_) refuse_stale();
    if (value.is_block()) {
      if (!function.body->is_attached(value.block())) refuse_stale();
      return;
    }
    const ir::Opcode opcode = (*function.body)[value.inst()].opcode;
    if (opcode == ir::Opcode::Erased || opcode == ir::Opcode::Forward) refuse_stale();
  }
  [[noreturn, gnu::cold]] static void refuse_foreign(const StatePointer& state) {
    scope(state);
    usage_error("the handle belongs to another module");
  }
  [[noreturn, gnu::cold]] static void refuse_stale() {
    usage_error("the handle is stale: what it named has been erased or replaced");
  }
};

// These also check the kind of what the handle names.

[[noreturn, gnu::cold]] void refuse_kind(const Value& handle, std::string_view needed);

inline Resolved resolve_block(const Value& handle) {
  const Resolved resolved = Access::resolve(handle);
  if (!resolved.value.is_block()) refuse_kind(handle, "a block");
  return resolved;
}
Resolved resolve_instruction(const Value& handle);
Resolved resolve_global(const Value& handle);
ir::Value constant_id(const Scope& scope, const Value& handle);
ir::MetadataId metadata_id(const Scope& scope, const Value& handle);

// From the words and numbers of the public interface to the IR's codes.

/// The index of `word`. The error says what it should have been, and lists the choices.
size_t find_keyword(std::string_view what, std::span<const std::string_view> names,
                    std::string_view word);
uint16_t parse_flag_words(ir::Opcode opcode, std::string_view words);
inline uint16_t parse_flags(ir::Opcode opcode, std::string_view words) {
  return words.empty() ? 0 : parse_flag_words(opcode, words);
}
ir::Align to_align(uint64_t bytes);
ir::CallingConvention to_convention(std::string_view name);

/// `list` and the attribute, which is checked against its place and the `type` there.
ir::AttributeListId with_attribute(const Scope& scope, ir::AttributeListId list, size_t slot,
                                   ir::TypeId type, const Attribute& attribute);
ir::AttachmentsId with_attachment(const Scope& scope, ir::AttachmentsId list, std::string_view kind,
                                  ir::MetadataId node);
/// Throws a TypeError unless such a type can exist.
void require_valid(const Scope& scope, const ir::Type& type);
/// Call it before the function's body goes.
void forget_local_names(const Scope& scope, ir::GlobalId function);
void rename_local(const Scope& scope, ir::Value local, std::string_view name);

/// The IR behind a public module. To take it, move from it and then destroy the module.
inline ir::Module& ir_of(const Module& module) { return Access::scope(module).module; }

}  // namespace dropforge::detail
