// Builds generic machine IR that is legal from the start.
//
// Each operation is looked up in the target's table. A legal one is appended; any other is widened,
// split, expanded or turned into a call on the spot (legalise.h), through this same builder.
//
// An integer narrower than its register has undefined high bits. A value that no register holds is
// a list of parts: a vector's lanes, the 64-bit limbs of a wide integer or of a float that the
// target has no register for, or an aggregate's members. Most vectors are also packed (packed.h).
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "mir/machine.h"

namespace dropforge::mir {

/// What a phi takes from one predecessor. A value of none is undefined.
struct Incoming {
  Value value;
  BlockId block;
};

class Builder {
 public:
  Builder(Function& function, Machine& machine) : function_(function), machine_(machine) {}

  Function& function() { return function_; }
  Machine& machine() { return machine_; }

  /// Call after Function::reset.
  void reset();

  // Blocks are laid out in the order in which they are started.
  BlockId create_block() { return function_.blocks.add({}); }
  void start_block(BlockId block);
  BlockId current_block() const { return function_.layout.back(); }
  void finish() { function_.blocks[current_block()].end = function_.code.size(); }

  Type type_of(Value value) const {
    if (value.is_parts()) return groups_[value.index()].type;
    return value ? function_.type_of(value) : Type();
  }
  bool fits_register(Type type) const { return type.is_in(machine_.register_classes); }

  bool is_packed(Type type) const {
    using enum TypeClass;
    return type.lanes() > 1 && machine_.vector_unit != nullptr &&
           type.scalar().is_in(class_set(I1, I8, I16, I32, I64, F16, BF16, F32, F64));
  }

  // Any operation.
  Results build(const Operation& operation) { return build(operation, type_of(operation.a)); }
  [[gnu::always_inline]] Results build(const Operation& operation, Type source_type) {
    if (!machine_.is_legal(operation.opcode, operation.type, source_type)) [[unlikely]] {
      return legalise(Operation(operation));
    }
    return append_legal(operation);
  }
  /// For a target that finds an operation legal on a closer look.
  [[gnu::always_inline]] Results append_legal(const Operation& operation) {
    const Value first = operation.type ? define(operation.type, operation.opcode) : Value();
    const Value second =
        operation.second_type ? define(operation.second_type, operation.opcode) : Value();
    count_use(operation.a);
    count_use(operation.b);
    count_use(operation.c);
    function_.code.push_back({.opcode = operation.opcode,
                              .detail = operation.detail,
                              .operands = {first, operation.a, operation.b, operation.c, second},
                              .offset = operation.offset,
                              .immediate = operation.immediate});
    return {first, second};
  }

  // Shorthands. The result has the type of `a` unless one is given.
  Value op(Opcode opcode, Value a, Value b = {}, Value c = {});
  Value op(Opcode opcode, Value a, int64_t number) {
    return op(opcode, a, integer(type_of(a), number));
  }
  Value convert(Opcode opcode, Type type, Value value);
  /// For an operation whose second result is a carry or an overflow.
  Results with_flag(Opcode opcode, Value a, Value b, Value carry = {});
  Value compare(Predicate predicate, Value a, Value b);
  Value compare(Predicate predicate, Value a, int64_t number) {
    return compare(predicate, a, integer(type_of(a), number));
  }
  Value select(Value condition, Value if_true, Value if_false);
  /// Truncates or extends an integer, or does nothing.
  Value resize(Value value, Type type, Extend extension);
  Value bitcast(Value value, Type type);
  Value offset_address(Value base, int64_t offset);

  [[gnu::always_inline]] Value load(Type type, Value address, int32_t offset = 0,
                                    uint8_t flags = 0) {
    return build({G_LOAD, type, address, {}, {}, flags, offset}, kPointer).first;
  }
  [[gnu::always_inline]] void store(Value value, Value address, int32_t offset = 0,
                                    uint8_t flags = 0) {
    build({G_STORE, {}, value, address, {}, flags, offset}, type_of(value));
  }

  void jump(BlockId target);
  void branch(Value condition, BlockId if_true, BlockId if_false, Likelihood likelihood = {});

  /// Phis open their block. Their inputs may be given at any later time, once.
  Value phi(Type type);
  void set_incoming(Value phi, std::span<const Incoming> inputs);

  /// Calls a run-time routine by the C convention. `result` may be none.
  Value call_routine(std::string_view name, Type result, std::initializer_list<Value> arguments);

  /// Appends a core or target instruction as it is. Its results come from `define`, called just
  /// before.
  void append(Inst inst, std::span<const ListEntry> list = {});
  Value define(Type type, Opcode opcode) {
    function_.registers.push_back({type, function_.code.size(), 0, opcode});
    return Value::reg(function_.registers.size() - 1 + kPhysicalLimit);
  }

  // Constants of any type. A vector gets the number in each lane.
  Value integer(Type type, int64_t number) {
    return type.type_class() <= TypeClass::Odd ? function_.integer(type, number)
                                               : split_integer(type, number);
  }
  /// A scalar from its bits, lowest word first and zero-extended.
  Value from_words(Type type, std::span<const uint64_t> words);
  Value zero(Type type);
  /// `number` is zero, infinite, or normal and exact in `type`.
  Value real(Type type, double number);
  /// The integer with bits `from` to `to` - 1 set.
  Value bit_range(Type type, uint32_t from, uint32_t to);
  std::optional<int64_t> integer_value(Value value) const { return function_.integer_value(value); }

  /// Instructions and parts so far, which is what the function costs in memory.
  size_t size() const { return size_t{function_.code.size()} + parts_.size(); }

  // Parts.
  Value join(Type type, std::span<const Value> parts);
  Value splat(Type vector, Value element);
  uint32_t part_count(Value whole) {
    const Group& group = group_of(whole);
    return group.as_made ? group.type.lanes() : group.count;
  }
  /// Taking a lane of a packed vector may make code.
  Value part(Value whole, size_t index) {
    const Group& group = group_of(whole);
    return group.count == 0 ? extract_lane(whole, index) : parts_[group.start + index];
  }
  std::vector<Value> parts(Value whole);
  /// How many parts a value of this type has, and of which type.
  static std::pair<uint32_t, Type> part_shape(Type type);

 private:
  friend class Packer;

  struct Group {
    Type type;
    uint32_t start;
    uint32_t count;  ///< Zero for a packed vector whose scalars are not at hand.
    /// A packed vector's registers, as groups. The two differ only for a mask.
    Value as_made{};
    Value for_phis{};
  };

  Group& group_of(Value whole) { return groups_[whole.index()]; }
  Value add_group(Type type, std::span<const Value> parts);
  Value extract_lane(Value vector, size_t lane);

  void count_use(Value value) {
    if (value.is_virtual()) ++function_[value].use_count;
  }
  Results legalise(const Operation& operation);
  Value split_integer(Type type, int64_t number);

  Function& function_;
  Machine& machine_;
  Buffer<Group> groups_;
  Buffer<Value> parts_;
};

/// Copies a leaf, as a target's instructions take none. None stays none.
Value in_register(Builder& builder, Value value);

/// What a register that was given `value` holds when it is read as `type`; any further bits are
/// zero.
Value with_same_low_bits(Builder& builder, Value value, Type type);

}  // namespace dropforge::mir
