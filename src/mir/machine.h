// What building machine IR needs from a target: which operations it has, and how it calls.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mir/assembly.h"
#include "mir/function.h"

namespace dropforge::mir {

class Builder;
class VectorUnit;
struct ListOperation;

/// A generic instruction before it is legal: any type may appear.
struct Operation {
  Opcode opcode = ERASED;
  Type type{};  ///< Of the first result.
  Value a{};
  Value b{};
  Value c{};
  uint8_t detail = 0;
  int32_t offset = 0;
  int32_t immediate = 0;
  Type second_type{};

  Predicate predicate() const { return static_cast<Predicate>(detail); }
  Ordering ordering() const { return static_cast<Ordering>(detail & kOrderingMask); }
};

struct Results {
  // NOLINTNEXTLINE(google-explicit-constructor): most operations have one result.
  Results(Value only = {}, Value other = {}) : first(only), second(other) {}
  Value first;
  Value second;
};

/// An operation is legal when its result and its first source have classes in these sets.
/// TypeClass::None stands for one that it lacks.
struct Legality {
  ClassSet result = 0;
  ClassSet source = 0;
};

/// A scalar or vector that is passed or returned. Aggregates are passed member by member.
struct Argument {
  Value value{};
  Type type{};
  Extend extension = Extend::None;
  bool is_by_value = false;  ///< `value` points at `size` bytes, which are copied to the stack.
  bool is_static_chain = false;
  bool is_result_address = false;
  uint32_t size = 0;
  uint32_t alignment = 0;  ///< On the stack; zero for the type's own.
  /// In the first member of an array whose members have one type: how many there are.
  uint32_t array_length = 0;
};

struct Call {
  Value callee{};
  std::span<const Argument> arguments{};
  std::span<Argument> results{};  ///< Their values are filled in.
  bool is_vararg = false;
  BlockId unwind{};      ///< If set, it is an INVOKE, and what follows goes in a new block.
  bool is_tail = false;  ///< Nothing of the caller's frame is needed, and it returns these results.
  /// Also, its parameters are the caller's: it reuses their stack space, and gets the unnamed ones.
  bool must_be_tail = false;
};

enum class Arity : bool { Fixed, Variadic };

/// Each thread has its own, configured for the function at hand.
class Machine {
 public:
  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  /// Gets the first try at each operation that is not legal. Nothing means "as usual".
  virtual std::optional<Results> lower(Builder& builder, const Operation& operation) = 0;

  /// Starts the entry block, and fills in the values.
  virtual void lower_arguments(Builder& builder, std::span<Argument> arguments, Arity arity) = 0;
  /// True if it became a tail call, which ends the block.
  virtual bool lower_call(Builder& builder, const Call& call) = 0;
  virtual void lower_return(Builder& builder, std::span<const Argument> results) = 0;
  /// If not, the caller passes memory for them.
  virtual bool returns_in_registers(std::span<const Argument> results) const = 0;

  /// Appends INLINEASM or INLINEASM_BR, and fills in the outputs. By default it is refused.
  virtual void lower_assembly(Builder& builder, Assembly& assembly);

  /// Appends one of the target's own intrinsics, and gives its results. Nothing if it is not known.
  virtual std::optional<std::vector<Value>> lower_intrinsic(Builder& /*builder*/,
                                                            const ListOperation& /*call*/) {
    return std::nullopt;
  }

  /// What is wrong with a target instruction beyond its signature, or nothing.
  virtual std::string_view find_fault(const Function& function, const Inst& inst) const = 0;

  const Descriptor& descriptor(Opcode opcode) const {
    return opcode < kFirstTargetOpcode ? describe(opcode)
                                       : target_descriptors[opcode - kFirstTargetOpcode];
  }
  bool is_legal(Opcode opcode, Type result, Type source) const {
    return result.is_in(legality[opcode].result) && source.is_in(legality[opcode].source);
  }
  bool is_vector_register(Physical reg) const {
    return (vector_registers & register_bit(reg)) != 0;
  }

  std::array<Legality, kFirstTargetOpcode> legality{};
  ClassSet register_classes = 0;             ///< A value of any other class is held in parts.
  VectorUnit* vector_unit = nullptr;         ///< Without one, vectors are taken apart into scalars.
  Type widest_move;                          ///< For short copies and fills.
  const Constraints* constraints = nullptr;  ///< Indexed by any opcode.
  std::span<const Descriptor> target_descriptors;
  std::span<const std::string_view> register_names;
  std::span<const std::string_view> condition_names;
  std::span<const std::string_view> reach_names;  ///< For Inst::scale, where the base is a symbol.
  /// Where a landing pad finds the exception and its selector; none if there is no INVOKE.
  std::array<Physical, 2> exception_registers{kNoRegister, kNoRegister};
  RegisterSet vector_registers = 0;
  RegisterSet reserved_registers = 0;  ///< Those that no list may name.
};

/// Floats and vectors live in vector registers, and integers in general ones.
constexpr bool needs_vector_register(Type type) { return !type.is_integer(); }

}  // namespace dropforge::mir
