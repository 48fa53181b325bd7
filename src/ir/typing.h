// The typing rule of every instruction, written once for the builder, the verifier and constant
// expressions. A rule returns null, or a literal that says what is wrong.
#pragma once

#include <span>

#include "ir/module.h"

namespace dropforge::ir {

using Problem = const char*;

/// An instruction with the wrong number of operands, or an id or code that names nothing. Every
/// rule tests for this first, so an instruction with any other problem can be printed.
inline constexpr char kMalformed[] = "the instruction is malformed";

constexpr Problem unless(bool holds, Problem problem) { return holds ? nullptr : problem; }

/// An instruction that need not be in a body yet. Its operands and its type exist.
struct Operation {
  const Inst& inst;
  std::span<const Value> operands;
  const TypeId* types;     ///< Of the operands.
  TypeId function_result;  ///< Of the enclosing function.
};

/// Whether `type` may be made of the types that it names, which exist.
Problem type_problem(const TypeTable& types, const Type& type);

/// What a register can hold: anything but void, labels, metadata and functions.
inline bool is_value_type(const Type& type) {
  return type.kind != TypeKind::Function &&
         (type.kind < TypeKind::Void || type.kind > TypeKind::Metadata);
}

/// The member that extractvalue's indices select, or none.
TypeId member_type(const TypeTable& types, TypeId aggregate, std::span<const uint32_t> indices);

/// Both are scalars, or vectors of one length.
bool have_same_shape(const Type& left, const Type& right);

/// The module may grow while this is in use, but a struct's body must not be replaced.
class TypeRules {
 public:
  explicit TypeRules(const Module& module) : module_(module), types_(module.types) {}

  [[gnu::always_inline]] Problem check(const Operation& operation) {
    // Plain loads, stores and branches are most of any program.
    const Inst& inst = operation.inst;
    const TypeId* types = operation.types;
    const bool is_plain = inst.flags == 0 && inst.detail <= kLargestAlign.code;
    if (inst.opcode == Opcode::Load) {
      if (is_plain && types[0] == kPtr && inst.type <= kPtr) return nullptr;
    } else if (inst.opcode == Opcode::Store) {
      if (is_plain && types[1] == kPtr && types[0] <= kPtr && inst.type == kVoid) return nullptr;
    } else if (inst.opcode == Opcode::Br) {
      if (types[0] == kLabel && inst.type == kVoid) return nullptr;
    }
    return check_by_shape(operation);
  }

  /// False for opaque and self-containing structs too. Scalable vectors are sized.
  bool is_sized(TypeId type) { return type <= kPtr || size_class(type) >= SizeClass::Fixed; }
  bool has_fixed_size(TypeId type) { return type <= kPtr || size_class(type) == SizeClass::Fixed; }

  bool is_integer_like(TypeId type) const { return type <= kI128 || scalar(type).is_integer(); }
  bool is_float_like(TypeId type) const { return scalar(type).is_float(); }
  bool is_pointer_like(TypeId type) const { return type == kPtr || scalar(type).is_pointer(); }
  /// Floats, vectors of them, and arrays and uniform structs of those.
  bool takes_fast_math(TypeId type) const;

  static constexpr Align kLargestAlign = Align::of(uint64_t{1} << 32);

 private:
  enum class SizeClass : uint8_t { Unknown, Pending, Unsized, Fixed, Scalable };

  const Type& scalar(TypeId type) const { return types_[types_.scalar_of(type)]; }
  SizeClass size_class(TypeId type) {
    const SizeClass known = size_classes_.get(type);
    return known != SizeClass::Unknown ? known : find_size_class(type);
  }
  SizeClass find_size_class(TypeId root);

  Problem check_by_shape(const Operation& operation);
  Problem check_control(const Operation& operation) const;
  Problem check_switch(const Operation& operation) const;
  Problem check_call(const Operation& operation) const;
  Problem check_landing_pad(const Operation& operation) const;
  Problem check_compare(const Operation& operation) const;
  Problem check_cast(const Operation& operation) const;
  Problem check_bitcast(TypeId from, TypeId to) const;
  Problem check_alloca(const Operation& operation);
  Problem check_access(const Operation& operation);
  Problem check_atomic(const Operation& operation) const;
  Problem check_atomic_type(TypeId type) const;
  Problem check_gep(const Operation& operation);
  Problem check_phi(const Operation& operation) const;
  Problem check_select(const Operation& operation) const;
  Problem check_member(const Operation& operation) const;
  Problem check_element(const Operation& operation) const;
  Problem check_shuffle(const Operation& operation) const;
  Problem check_fast_math(const Inst& inst) const;
  bool has_valid_memory_codes(const Inst& inst) const;

  const Module& module_;
  const TypeTable& types_;
  SideTable<TypeId, SizeClass> size_classes_;
};

}  // namespace dropforge::ir
