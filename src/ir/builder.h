// Builds well-typed instructions: ids in, ids out. Each method works out the result type, applies
// the rule in typing.h, and throws InvalidInput of kind "TypeError" before it changes the body.
//
// The ids must be valid, and locals must belong to the function that is being built.
#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"
#include "ir/typing.h"

namespace dropforge::ir {

[[noreturn, gnu::cold]] void type_error(std::string message);

/// Throws unless `operation` obeys its rule. The message shows the types involved.
void require_well_typed(const Module& module, TypeRules& rules, const Operation& operation);

/// Adds operands to a phi, switch, indirectbr or landingpad, and checks only those.
void extend(Module& module, TypeRules& rules, GlobalId function, InstId id,
            std::span<const Value> operands);

/// Declares the intrinsic if need be, under a name that ends in the `overloads`.
GlobalId declare_intrinsic(Module& module, Intrinsic intrinsic, std::span<const TypeId> overloads,
                           TypeId signature);

/// The result of getelementptr on operands of these types: the base's, or a vector of it.
TypeId gep_result(TypeTable& types, std::span<const TypeId> operand_types);

struct MemoryAccess {
  Align align{};
  Ordering ordering = Ordering::NotAtomic;
  bool is_volatile = false;
};

class Builder {
 public:
  /// Before `next`, or at the end of `block` if that is none.
  struct Position {
    GlobalId function{};
    BlockId block{};
    InstId next{};
  };

  Builder(Module& module, TypeRules& rules) : module_(module), rules_(rules) {}

  Position position;
  /// The `!dbg` of the instructions to come.
  MetadataId place;

  InstId binary(Opcode opcode, Value left, Value right, uint16_t flags = 0);
  /// fneg or freeze.
  InstId unary(Opcode opcode, Value operand, uint16_t flags = 0);
  InstId compare(Predicate predicate, Value left, Value right, uint16_t flags = 0);
  InstId cast(Opcode opcode, Value operand, TypeId type);
  InstId select(Value condition, Value if_true, Value if_false, uint16_t flags = 0);
  InstId phi(TypeId type, uint16_t flags = 0);

  /// `count` is none for one element.
  InstId allocate(TypeId type, Value count = {});
  InstId load(TypeId type, Value address, MemoryAccess access = {});
  InstId store(Value value, Value address, MemoryAccess access = {});
  InstId gep(TypeId element, Value base, std::span<const Value> indices, uint16_t flags = 0);
  InstId atomic_rmw(RmwOperation operation, Value address, Value value, Ordering ordering);
  InstId cmpxchg(Value address, Value expected, Value replacement, Ordering ordering,
                 Ordering on_failure);
  /// An empty scope is the whole system.
  InstId fence(Ordering ordering, std::string_view scope = {});
  InstId next_argument(Value list, TypeId type);  ///< va_arg
  /// What an alloca or a global variable holds. Any other pointer does not say, which is an error.
  TypeId pointee(Value address) const;

  InstId extract_value(Value aggregate, std::span<const uint32_t> indices);
  InstId insert_value(Value aggregate, Value member, std::span<const uint32_t> indices);
  InstId extract_element(Value vector, Value index);
  InstId insert_element(Value vector, Value element, Value index);
  InstId shuffle_vector(Value first, Value second, Value mask);

  /// A call of a function takes its convention and its parameters' and result's attributes.
  /// With two `labels`, the normal and the unwind block, it is an invoke.
  InstId call(TypeId signature, Value callee, std::span<const Value> arguments,
              std::span<const Value> labels = {});
  InstId call_intrinsic(Intrinsic intrinsic, std::span<const TypeId> overloads, TypeId result,
                        std::span<const Value> arguments);
  InstId landing_pad(TypeId type, uint16_t flags = 0);

  /// ret, br, switch, indirectbr, resume or unreachable, with the operands of opcodes.def.
  InstId terminate(Opcode opcode, std::span<const Value> operands = {});
  InstId comment(std::string_view text);

  TypeId type_of(Value value) const { return module_.type_of(body(), value); }

 private:
  Body& body() const { return *module_[position.function].body; }
  InstId emit(const Inst& inst, std::span<const Value> operands);
  /// For opcodes that keep their operands in the record.
  template <std::same_as<Value>... Operands>
  InstId emit(const Inst& inst, Operands... operands);
  void check(const Inst& inst, std::span<const Value> operands, const TypeId* types);
  InstId insert(InstId id);
  /// `first`, `middle` and `last` in one list, which lasts until the next is made.
  std::span<const Value> join(Value first, std::span<const Value> middle,
                              std::span<const Value> last = {});
  std::span<const TypeId> types_of(std::span<const Value> operands);

  Module& module_;
  TypeRules& rules_;
  std::vector<Value> operands_;
  std::vector<TypeId> types_;
};

}  // namespace dropforge::ir
