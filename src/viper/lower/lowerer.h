// Scalars are IR values. An aggregate is its address, and its memory is plain bytes, since the
// checker has worked out every offset. A local that is assigned once is its value; the others live
// in allocas, which the optimiser promotes, and are loaded at most once between two calls or jumps.
#pragma once

#include "support/error.h"
#include "viper/lower/abi.h"
#include "viper/lower/emitter.h"
#include "viper/lower/lines.h"
#include "viper/lower/lower.h"

namespace dropforge::viper {

class Lowerer {
 public:
  Lowerer(const Unit& unit, const SyntaxStore& store, const LowerSettings& settings,
          ir::Module& module);
  void run();

 private:
  using Values = ShortList<Value, 16>;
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

  /// One function's body, which may be lowered in the middle of another's.
  struct Frame {
    Function* function = nullptr;
    Frame* caller = nullptr;
    size_t depth = 0;  ///< How many cleanups of its callers enclose it.
    std::vector<Value> slots;
    std::vector<BlockId> labels;
    BlockId exit;  ///< Returns what `result` holds.
    Value result;
  };

  struct Local {
    Value home;  ///< Its address, or its value if it is one.
    /// What it holds, for as long as `stretch_` stays the same.
    Value content;
    uint32_t stretch = 0;
  };

  /// An address that was worked out in the current stretch.
  struct Displacement {
    Value base;
    Value result;
    uint32_t stretch = 0;
    uint64_t bytes = 0;
  };

  // globals.cpp
  ir::GlobalId declare(Linked& entity, ir::Global global, const std::string& name);
  ir::GlobalId function(Function& function);
  void apply(const Attributes& attributes, ir::GlobalId id, bool is_declaration);
  ir::GlobalId c_entry(Function& function);
  ir::GlobalId variable(Variable& variable);
  ir::GlobalId vtable(Class& record);

  void define_main();
  void list_handlers(std::string_view name, const std::vector<Value>& handlers);

  // constants.cpp
  Value string(std::string_view text);
  Value constant(Tree node);
  Value initial_value(Tree node, TypeRef type);
  ir::GlobalId private_constant(Value content, uint32_t alignment);

  // functions.cpp
  const Signature& signature(const Function& function);
  void begin_function(ir::GlobalId id);
  void end_function();
  void enter(Frame& frame);
  void define(Function& function);
  void define_wrapper(Function& function, ir::GlobalId wrapper);
  void allocate_locals(Function& function, Value environment);
  void receive_parameters(Function& function);
  void skip_if_run_before(const Function& initialiser);
  void return_value(Value value);

  // calls.cpp
  Value call(Tree node);
  bool can_inline(const Function& callee) const;
  Value inline_call(Tree node);
  Value snapshot(Tree operand);
  Value emit_call(const Signature& shape, Value callee, std::span<const Value> arguments);
  Value call_closure(TypeRef type, Value callee, Values& arguments);
  void stop_if_raised(Target target);
  void panic_if_raised();
  void assembly(Tree node);

  // memory.cpp
  Value allocate(ir::TypeId type, uint32_t alignment);
  Value allocate(uint64_t size, uint32_t alignment);
  Value allocate(TypeRef type);
  Value allocate_words(TypeRef type);
  Value displaced(Value address, uint64_t bytes);
  Value& local(const Variable& variable) { return locals_[variable.index].home; }
  Value address(Tree place);
  Value load(const Variable& variable);
  Value load(Tree place);
  void store(Value value, Tree place);
  void assign(const Variable& variable, Value value);
  Value load(Value address, TypeRef type);
  void store(Value value, Value address, TypeRef type);
  void describe_access(Tree place);
  Value reorder(Value bits, TypeRef type);
  Value load_unit(Value address, TypeRef type);
  void store_bits(Value value, Value address, TypeRef type);
  void copy_reordered(Value to, Value from, TypeRef type, bool is_store);
  void move_bytes(ir::Intrinsic which, Value to, Value source, uint64_t size, TypeRef type);
  void copy(Value to, Value from, uint64_t size, TypeRef type);
  void fill_zeros(Value address, uint64_t size, TypeRef type);
  void install_vtables(Value address, TypeRef type);

  // values.cpp
  Value integer(int64_t number) { return module_.integer(ir::kI64, number); }
  Value intrinsic(ir::Intrinsic which, std::initializer_list<ir::TypeId> overloads,
                  ir::TypeId result, std::initializer_list<Value> arguments);
  Value binary(ir::Opcode opcode, Value left, Value right, uint16_t flags = 0) {
    return emit_.binary(opcode, module_.type_of(*body_, left), left, right, flags);
  }
  Value value(Tree node);
  Value steps(Tree sequence);
  Value resize(Value bits, ir::TypeId to, bool is_signed);
  Value convert(Value value, TypeRef from, TypeRef to);
  Value arithmetic(Tree node);
  Value divide(Tree node, Value left, Value right);
  Value compare(Tree node);

  // control.cpp
  BlockId new_block() { return body_->create_block(); }
  void start(BlockId block);
  void terminate(ir::Opcode opcode, std::span<const Value> operands = {});
  void mark_unlikely();
  void go(BlockId block);
  void fork(Value condition, BlockId then, BlockId otherwise);
  Value merge(ir::TypeId type, std::span<const Value> edges);
  void branch(Tree condition, BlockId then, BlockId otherwise);
  Target label(uint64_t id);
  BlockId direct_target(Tree node);
  void jump(Target target);
  Target raise_target();
  Value choose(Tree node);
  void leave(Tree node);
  void control(Tree node);
  void guard(Tree node);
  void resume(const Cleanup& cleanup);

  const Unit& unit_;
  const StringTable& names_;
  Product product_;
  ir::Module& module_;
  ir::TypeRules rules_;
  ir::Builder builder_;
  Abi abi_;
  std::optional<Lines> lines_;
  SideTable<Id<Linked>, ir::GlobalId> globals_;
  SideTable<Id<Linked>, ir::GlobalId> c_entries_;
  SideTable<ir::GlobalId, uint8_t> defined_;
  std::vector<Local> locals_;                 ///< By Variable::index.
  SideTable<ir::ConstantId, Value> strings_;  ///< The global that holds each text.
  std::vector<Function*> queue_;
  std::vector<Function*> wrappers_;
  ir::GlobalId memcpy_;
  ir::GlobalId memset_;
  /// Type-based aliasing for a list's fields, and for its elements.
  ir::AttachmentsId list_accesses_[2];
  /// Every body is built in this one and then copied, so that only one grows.
  ir::BodyPointer scratch_{ir::Body()};

  // Of the function being lowered.
  ir::Body* body_ = nullptr;
  Emitter emit_{builder_, body_};
  ir::InstId last_alloca_;
  bool is_open_ = false;  ///< Whether the block has no terminator yet.
  uint32_t stretch_ = 0;  ///< Changes with each block and each call.
  std::array<Displacement, 8> displacements_;
  /// Runs through the tree of the function that comes next, which was made long ago and is walked
  /// in an order that the processor cannot foresee. Each node here fetches a line of it.
  uintptr_t read_ahead_ = 0;
  Frame outermost_;
  Frame* frame_ = &outermost_;
  std::vector<Cleanup> cleanups_;
  Target handler_;
  size_t inlined_calls_ = 0;
};

}  // namespace dropforge::viper
