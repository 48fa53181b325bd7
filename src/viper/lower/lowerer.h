// Scalars are IR values. An aggregate is its address, and its memory is plain bytes, since the
// checker has worked out every offset. Locals live in allocas, which the optimiser promotes.
#pragma once

#include <unordered_map>

#include "ir/builder.h"
#include "support/error.h"
#include "viper/lower/lower.h"

namespace dropforge::viper {

using ir::BlockId;
using ir::Value;

class Lowerer {
 public:
  Lowerer(const Unit& unit, const StringTable& names, Product product, ir::Module& module)
      : unit_(unit),
        names_(names),
        product_(product),
        module_(module),
        rules_(module),
        builder_(module, rules_) {}
  void run();

 private:
  /// How the System V ABI passes one value: in these registers, or in memory if there are none.
  struct Passing {
    ir::TypeId parts[2];
    uint8_t count = 0;
    bool is_in_memory = false;
  };
  struct Signature {
    ir::TypeId type;
    ir::AttributeListId attributes;
    Passing result;
    std::vector<Passing> parameters;
  };
  enum class Environment : uint8_t { Without, With };
  /// Where a jump goes, and how many cleanups enclose that block.
  struct Target {
    BlockId block;
    size_t depth = 0;
  };
  /// A cleanup is lowered once. Each jump through it stores its number, and resumes afterwards.
  struct Cleanup {
    BlockId block;
    Value selector;
    std::vector<Target> exits;
  };

  // globals.cpp
  ir::GlobalId declare(Linked& entity, ir::Global global, const std::string& name);
  ir::GlobalId function(Function& function);
  ir::GlobalId c_entry(Function& function);
  ir::GlobalId variable(Variable& variable);
  ir::GlobalId vtable(Class& record);
  Value string(std::string_view text);
  Value constant(Tree node);
  Value initial_value(Tree node, TypeRef type);
  ir::GlobalId private_constant(Value content, uint32_t alignment);
  void define_main();
  void list_handlers(std::string_view name, const std::vector<Value>& handlers);

  // calls.cpp
  static Passing classify(TypeRef type);
  const Signature& signature(TypeRef type, Environment environment);
  static Environment environment_of(const Function& function);
  void begin_function(ir::GlobalId id);
  void define(Function& function);
  void define_wrapper(Function& function, ir::GlobalId wrapper);
  void allocate_locals(Function& function, Value environment);
  void return_value(Value value);
  Value call(Tree node);
  Value emit_call(const Signature& shape, Value callee, std::span<const Value> arguments);
  Value call_closure(TypeRef type, Value callee, std::vector<Value>& arguments);
  void stop_if_raised();

  // values.cpp
  static ir::TypeId scalar(TypeRef type);
  Value integer(int64_t number) { return module_.integer(ir::kI64, number); }
  Value allocate(uint64_t size, uint32_t alignment);
  Value allocate(TypeRef type);
  Value displaced(Value address, uint64_t bytes);
  Value intrinsic(ir::Intrinsic which, std::initializer_list<ir::TypeId> overloads,
                  ir::TypeId result, std::initializer_list<Value> arguments);
  Value address(Tree place);
  Value reorder(Value bits, TypeRef type);
  Value load(Value address, TypeRef type);
  void store(Value value, Value address, TypeRef type);
  void copy(Value to, Value from, uint64_t size, TypeRef type);
  void fill_zeros(Value address, uint64_t size, TypeRef type);
  void install_vtables(Value address, TypeRef type);
  Value value(Tree node);
  Value resize(Value bits, ir::TypeId to, bool is_signed);
  Value convert(Value value, TypeRef from, TypeRef to);
  Value arithmetic(Tree node);
  Value divide(Tree node, Value left, Value right);
  Value compare(Tree node);

  // control.cpp
  BlockId new_block() { return body_->create_block(); }
  void start(BlockId block);
  bool is_open() const;
  void go(BlockId block);
  void fork(Value condition, BlockId then, BlockId otherwise);
  Value merge(ir::TypeId type, std::span<const Value> edges);
  void branch(Tree condition, BlockId then, BlockId otherwise);
  Target label(uint64_t id);
  BlockId direct_target(Tree node);
  void jump(Target target);
  Target raise_target();
  Value choose(Tree node);
  void control(Tree node);
  void guard(Tree node);

  const Unit& unit_;
  const StringTable& names_;
  Product product_;
  ir::Module& module_;
  ir::TypeRules rules_;
  ir::Builder builder_;
  SideTable<Id<Linked>, ir::GlobalId> globals_;
  SideTable<Id<Linked>, ir::GlobalId> c_entries_;
  SideTable<Id<Variable>, Value> addresses_;
  std::unordered_map<std::string_view, Value> strings_;
  std::map<std::pair<TypeRef, Environment>, Signature> signatures_;
  std::vector<Function*> queue_;
  std::vector<Function*> wrappers_;

  // Of the function being lowered.
  Function* function_ = nullptr;
  ir::Body* body_ = nullptr;
  ir::InstId end_of_allocas_;
  std::vector<Value> slots_;
  std::vector<BlockId> labels_;
  std::vector<Cleanup> cleanups_;
  Target handler_;
  BlockId exit_;  ///< Returns what `result_` holds.
  Value result_;
};

}  // namespace dropforge::viper
