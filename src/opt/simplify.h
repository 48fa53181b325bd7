// The optimiser's main walk. In reverse postorder, it folds constants, applies peepholes, reuses
// equal values, forwards loads and decides branches, skipping blocks that this makes unreachable.
//
// A peephole returns what replaces the instruction, or none. It makes new instructions through
// `make`, which simplifies and numbers them in turn. The jobs are spread over simplify.cpp,
// simplify_memory.cpp and peephole_*.cpp.
#pragma once

#include "opt/conditions.h"
#include "opt/load_merging.h"

namespace dropforge::opt {

class Simplifier {
 public:
  Simplifier(Function& function, Aliases& aliases)
      : function_(function),
        module_(function.module),
        aliases_(aliases),
        memory_(function, aliases),
        conditions_(function) {}

  /// Following memory is a third of the walk's time, so a walk that only tidies up leaves it out.
  enum class Loads : bool { Keep, Forward };

  /// Leaves dead instructions and unresolved operands behind.
  void run(Loads loads);

 private:
  /// An instruction that may not exist yet. It has no effects.
  struct Expression {
    Inst inst;
    Value a{};
    Value b{};
    Value c{};
  };

  /// A sum of one variable term, which may be none, and a constant.
  struct Sum {
    Value term;
    int64_t constant = 0;
  };

  // simplify.cpp
  bool is_live_edge(BlockId from, BlockId to) const;
  void enter(BlockId block);
  Value simplify_phi(InstId phi);
  Value carried_value(Value input, BlockId from) const;
  Value find_twin(InstId phi) const;
  void visit(InstId id);
  void visit_call(InstId id);
  void visit_branch(InstId id);
  void visit_switch(InstId id);
  Value simplify(Expression& expression);
  Value number(const Inst& inst, std::span<const Value> operands, InstId existing,
               uint32_t state = 0);
  Value make(Expression expression);
  Value make(Opcode opcode, Value a, Value b, uint16_t flags = 0) {
    return make({{.opcode = opcode, .flags = flags, .type = type_of(a)}, a, b});
  }
  Value make(Opcode opcode, Value a, int64_t b, uint16_t flags = 0) {
    return make(opcode, a, constant(type_of(a), b), flags);
  }
  Value make_cast(Opcode opcode, Value value, TypeId type) {
    return make({{.opcode = opcode, .type = type}, value});
  }
  Value make_compare(Predicate predicate, Value a, Value b);
  Value make_compare(Predicate predicate, Value a, int64_t b) {
    return make_compare(predicate, a, constant(type_of(a), b));
  }
  Value make_select(Value flag, Value if_true, Value if_false) {
    return make({{.opcode = Opcode::Select, .type = type_of(if_true)}, flag, if_true, if_false});
  }
  Value make_offset(Value base, Value offset) {
    return make({Function::offset_record(type_of(base)), base, offset});
  }
  Value make_not(Value flag) { return make(Opcode::Xor, flag, -1); }
  /// Truncates, extends by `extension`, or does nothing.
  Value make_resized(Value value, TypeId type, Opcode extension);

  // simplify_memory.cpp
  void visit_load(InstId id);
  void visit_store(InstId id);
  Value known_content(const Location& location, TypeId type);
  Value reinterpret(Value value, TypeId type);
  void lower_short_copy(InstId call);

  // peephole_integer.cpp
  Value simplify_add(const Expression& add);
  Value simplify_subtract(const Expression& subtract);
  Value simplify_multiply(const Expression& multiply);
  Value simplify_divide(const Expression& divide);
  Value simplify_shift(const Expression& shift);
  Value simplify_and(const Expression& both);
  Value simplify_or(const Expression& either);
  Value simplify_xor(const Expression& different);
  Value simplify_logic(const Expression& logic);
  Value simplify_range_test(const Expression& logic);
  Value simplify_integer(const Expression& expression);

  // peephole_cast.cpp
  Value simplify_truncate(const Expression& cast);
  Value simplify_zero_extend(const Expression& cast);
  Value simplify_sign_extend(const Expression& cast);
  Value simplify_cast(const Expression& cast);
  Sum split_constant(Value value, int depth);
  Value simplify_offset(const Expression& offset);
  Value simplify_member(const Expression& extract);
  Value simplify_lane(const Expression& extract);
  Value simplify_checked(const Expression& extract);

  // peephole_float.cpp
  Value reassociate(const Expression& expression);
  Value simplify_float(const Expression& expression);
  Value simplify_maths(InstId id);
  Value simplify_power(const Inst& call, Value base, Value power);
  Value make_half_power(const Inst& call, Value base);
  /// None if the intrinsic is not declared.
  Value make_maths(ir::Intrinsic intrinsic, std::span<const Value> arguments, uint16_t flags);

  // peephole_compare.cpp
  Value compare_unconverted(const Expression& compare);
  Value simplify_compare(Expression& compare);
  Value simplify_compare_with_number(Predicate predicate, Value left, int64_t right);
  Value simplify_equality(Predicate predicate, Value left, int64_t right);
  Value simplify_compare_of_choice(Predicate predicate, Value choice, int64_t right);
  Value simplify_floored(const Expression& select);
  Value simplify_select(const Expression& select);
  bool is_never_null(Value pointer) const;
  std::optional<bool> known_flag(Value flag) const;

  TypeId type_of(Value value) const { return function_.type_of(value); }
  uint32_t width(Value value) const { return function_.width(type_of(value)); }
  Value constant(TypeId type, int64_t number) const { return module_.integer(type, number); }
  static Value truth(bool holds) { return Value::small_int(ir::kI1, holds ? -1 : 0); }
  bool is(Value value, Opcode opcode) const { return function_.is(value, opcode); }
  Value first(Value value) const { return function_.operand(value, 0); }
  Value second(Value value) const { return function_.operand(value, 1); }
  /// The constant second operand of an instruction with this opcode.
  std::optional<int64_t> with_constant(Value value, Opcode opcode) const {
    return function_.constant_operand(value, opcode);
  }

  struct Numbered {
    InstId inst;
    uint32_t older;
    uint32_t state = 0;  ///< Of memory, for a call that reads it.
  };
  using NumberId = Id<Numbered>;

  Function& function_;
  ir::Module& module_;
  Aliases& aliases_;
  MemoryStates memory_;
  LoadMerger load_merger_{function_, memory_};
  Conditions conditions_;
  const ir::Cfg* cfg_ = nullptr;
  const DominatorTree<BlockId>* dominators_ = nullptr;

  BlockId block_;
  InstId cursor_;  ///< New instructions go before it.
  Loads loads_ = Loads::Keep;
  int depth_ = 0;
  SideTable<BlockId, uint8_t> is_live_;
  SideTable<BlockId, BlockId> only_successor_;  ///< Of a block whose branch was decided.
  SideTable<NumberId, Numbered> newest_;        ///< For each distinct expression.
  std::vector<Numbered> older_;
  HashIndex<NumberId> numbers_;
  std::vector<std::pair<InstId, uint32_t>> remaining_loads_;  ///< With the state of memory at each.
};

}  // namespace dropforge::opt
