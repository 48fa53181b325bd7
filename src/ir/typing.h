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

/// What a struct, phi or select can hold.
inline bool is_member_type(const Type& type) {
  return is_value_type(type) && type.kind != TypeKind::Token;
}

/// The member that extractvalue's indices select, or none.
TypeId member_type(const TypeTable& types, TypeId aggregate, std::span<const uint32_t> indices);

/// Both are scalars, or vectors of one length.
bool have_same_shape(const Type& left, const Type& right);

/// The module may grow while this is in use, but a struct's body must not be replaced.
class TypeRules {
 public:
  explicit TypeRules(const Module& module) : module_(module), types_(module.types) {}

  Problem check(const Operation& operation);
  /// The same, for a caller that knows the shape: all but that shape's rule compiles away.
  Problem check(Shape shape, const Operation& operation);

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
  static constexpr char kWrongResult[] = "the result type does not follow from the operands";
  static constexpr char kMismatch[] = "the operands must have the same type";
  static constexpr char kNeedsIntegers[] = "the operands must be integers or vectors of integers";
  static constexpr char kNeedsFloats[] = "the operands must be floats or vectors of floats";
  static constexpr char kNeedsAddress[] = "the address must be a pointer";
  static constexpr char kNeedsBlock[] = "a branch target must be a block";
  static constexpr char kNeedsValue[] = "void, labels, metadata and functions are not values";

  static Problem expect_result(const Inst& inst, TypeId type) {
    return unless(inst.type == type, kWrongResult);
  }

  enum class SizeClass : uint8_t { Unknown, Pending, Unsized, Fixed, Scalable };

  /// A load or store of a number or pointer, neither volatile nor atomic: most of any program.
  static bool is_plain_access(const Inst& inst, TypeId address, TypeId value) {
    return inst.flags == 0 && inst.detail <= kLargestAlign.code && address == kPtr && value <= kPtr;
  }
  const Type& scalar(TypeId type) const { return types_[types_.scalar_of(type)]; }
  SizeClass size_class(TypeId type) {
    const SizeClass known = size_classes_.get(type);
    return known != SizeClass::Unknown ? known : find_size_class(type);
  }
  SizeClass find_size_class(TypeId root);

  static Problem check_funclet(const Operation& operation);
  static Problem check_debug_record(const Operation& operation);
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

[[gnu::always_inline]] inline Problem TypeRules::check(Shape shape, const Operation& operation) {
  const Inst& inst = operation.inst;
  const TypeId* types = operation.types;
  switch (shape) {
    case Shape::Placeholder: return kMalformed;
    case Shape::Return:
    case Shape::IndirectBr:
    case Shape::Unreachable:
    case Shape::Resume: return check_control(operation);
    case Shape::Branch:
      if (operation.operands.size() == 1) {
        return types[0] == kLabel ? expect_result(inst, kVoid) : kNeedsBlock;
      }
      if (types[0] != kI1) return "a branch's condition must be i1";
      return types[1] == kLabel && types[2] == kLabel ? expect_result(inst, kVoid) : kNeedsBlock;
    case Shape::Switch: return check_switch(operation);
    case Shape::Call: return check_call(operation);
    case Shape::LandingPad: return check_landing_pad(operation);
    case Shape::Funclet: return check_funclet(operation);
    case Shape::IntBinary:
      if (types[0] != types[1]) return kMismatch;
      return is_integer_like(types[0]) ? expect_result(inst, types[0]) : kNeedsIntegers;
    case Shape::FloatBinary:
      if (types[0] != types[1]) return kMismatch;
      [[fallthrough]];
    case Shape::FloatUnary:
      return is_float_like(types[0]) ? expect_result(inst, types[0]) : kNeedsFloats;
    case Shape::Compare: return check_compare(operation);
    case Shape::Cast: return check_cast(operation);
    case Shape::Alloca: return check_alloca(operation);
    case Shape::Load:
      return is_plain_access(inst, types[0], inst.type) ? nullptr : check_access(operation);
    case Shape::Store:
      if (is_plain_access(inst, types[1], types[0])) return expect_result(inst, kVoid);
      return check_access(operation);
    case Shape::Fence:
    case Shape::CmpXchg:
    case Shape::AtomicRMW: return check_atomic(operation);
    case Shape::GetElementPtr: return check_gep(operation);
    case Shape::Phi: return check_phi(operation);
    case Shape::Select: return check_select(operation);
    case Shape::Freeze:
      return is_member_type(types_[types[0]]) ? expect_result(inst, types[0]) : kNeedsValue;
    case Shape::VAArg:
      if (!types_[types[0]].is_pointer()) return kNeedsAddress;
      return unless(is_sized(inst.type), "va_arg needs a sized type");
    case Shape::ExtractValue:
    case Shape::InsertValue: return check_member(operation);
    case Shape::ExtractElement:
    case Shape::InsertElement: return check_element(operation);
    case Shape::ShuffleVector: return check_shuffle(operation);
    case Shape::DebugRecord: return check_debug_record(operation);
    case Shape::Text:
      return unless(!inst.text() || inst.text().index < module_.strings.size(), kMalformed);
  }
  return kMalformed;
}

}  // namespace dropforge::ir
