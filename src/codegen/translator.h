// IR to generic machine IR, in one walk over the reachable blocks in reverse postorder.
//
// The function is verified. An aggregate becomes the flat list of its leaves: the scalars and
// vectors in it. The jobs are spread over translate*.cpp.
#pragma once

#include <map>
#include <vector>

#include "codegen/context.h"
#include "codegen/function_policy.h"
#include "codegen/slot_contents.h"
#include "ir/cfg.h"
#include "mir/builder.h"

namespace dropforge::codegen {

class Translator {
 public:
  Translator(const Context& context, mir::Builder& builder);

  /// Fills the builder's function.
  void translate(ir::GlobalId function, const ir::Cfg& cfg, const FunctionPolicy& policy);

 private:
  /// A machine block that branches to an IR block with phis. One IR edge may make several.
  struct Edge {
    mir::BlockId from;
    ir::BlockId origin;
    uint32_t next;
  };

  /// The exception and its selector, at a landing pad.
  struct Pad {
    uint32_t actions = 0;
    std::array<mir::Value, 2> phis;
    std::array<std::vector<mir::Incoming>, 2> inputs;
  };

  struct SwitchRange {
    int64_t low;
    int64_t high;
    ir::BlockId target;
  };
  class SwitchLowering;

  static constexpr uint32_t kNoEdge = UINT32_MAX;

  mir::Value value(ir::Value operand) {
    if (operand.is_local()) return values_[operand.inst()];
    if (operand.is_small_int()) {
      return mir::Value::immediate(static_cast<mir::TypeClass>(operand.small_int_type().index + 1),
                                   operand.small_int_value());
    }
    return translate_constant(operand);
  }
  ir::TypeId type_of(ir::Value operand) const { return module_.type_of(*body_, operand); }

  /// Calls `visit(TypeId, offset)` for each leaf of a type, which need not be an aggregate.
  template <typename Visit>
  void for_each_leaf(ir::TypeId id, uint64_t offset, Visit&& visit) const {
    const ir::Type& type = module_.types[id];
    if (!type.is_aggregate()) return visit(id, offset);
    if (layout_.leaf_count(id) == 0) return;
    for (uint64_t index = 0; index < type.member_count(); ++index) {
      for_each_leaf(type.member(index), offset + layout_.offset(id, index), visit);
    }
  }
  /// An aggregate whose leaves are `make(mir::Type, offset)`, or that one value for any other type.
  template <typename Make>
  mir::Value make_leaves(ir::TypeId type, Make make) {
    if (const mir::Type whole = context_.machine_type(type); whole != mir::kAggregate)
      return make(whole, 0);
    const size_t start = leaves_.size();
    for_each_leaf(type, 0, [&](ir::TypeId leaf, uint64_t offset) {
      leaves_.push_back(make(context_.machine_type(leaf), static_cast<int32_t>(offset)));
    });
    return join_leaves(start);
  }
  mir::Value join_leaves(size_t start);
  mir::Value leaf(mir::Value whole, size_t index) const {
    return builder_.type_of(whole) == mir::kAggregate ? builder_.part(whole, index) : whole;
  }

  // translate.cpp
  void prepare_blocks(const ir::Cfg& cfg);
  void translate_block(ir::BlockId block);
  void limit_growth() const;
  void mark_place(ir::InstId id, ir::MetadataId& current);
  mir::Value translate_rare(const ir::Inst& inst);
  mir::Value translate_arithmetic(ir::Opcode opcode, mir::Type type, mir::Value a, mir::Value b);
  mir::Value translate_alloca(const ir::Inst& inst);
  mir::Value translate_address(ir::TypeId result, ir::TypeId element,
                               std::span<const ir::Value> operands);
  mir::Value translate_atomic(const ir::Inst& inst);
  mir::Value translate_member(const ir::Inst& inst);
  mir::Value translate_shuffle(const ir::Inst& inst);
  mir::Value load(ir::TypeId type, mir::Value address, uint8_t flags);
  void store(ir::TypeId type, mir::Value stored, mir::Value address, uint8_t flags);
  /// The machine block for a branch that is about to end the current one.
  mir::BlockId edge_to(ir::BlockId target);
  void fill_phis(ir::BlockId block);

  // translate_constant.cpp
  mir::Value translate_constant(ir::Value constant);
  mir::Value translate_expression(const ir::Constant& constant);

  // translate_call.cpp
  void translate_arguments();
  mir::Value translate_call(const ir::Inst& inst);
  bool is_library_square_root(const ir::Inst& call, const ir::Global& callee) const;
  mir::Value translate_square_root(ir::Value callee, mir::Value argument);
  void translate_return(ir::Value returned);
  void describe(std::vector<mir::Argument>& list, ir::TypeId type, mir::Value whole,
                ir::AttributeSetId attributes, ir::AttributeSetId declared = {});
  bool has_convention_attribute(ir::AttributeSetId set) const {
    return set && affects_convention_[set] != 0;
  }
  mir::Value collect(ir::TypeId type, const mir::Argument*& next);
  bool is_in_tail_position(const ir::Inst& call) const;
  void check_convention(ir::CallingConvention convention, const ir::Global* function) const;
  mir::Value callee_address(ir::Value callee);

  // translate_assembly.cpp
  mir::Assembly read_constraints(const ir::Inst& inst, const ir::Constant& source);
  mir::Value translate_inline_assembly(const ir::Inst& inst, const ir::Constant& source);

  // translate_runtime.cpp
  void open_function();
  bool wants_stack_guard() const;
  void check_stack_guard();
  void call_hooks(const FunctionPolicy::Hooks& hooks);
  std::optional<mir::Value> translate_runtime_intrinsic(const ir::Inst& inst,
                                                        std::string_view name);
  std::vector<mir::ListEntry> map_items(std::span<const ir::Value> arguments, size_t first_live);
  mir::Value translate_patch_point(const ir::Inst& inst);

  // translate_exceptions.cpp
  int32_t type_number(ir::Value type_info);
  Pad& pad_of(ir::BlockId block);
  void translate_invoke(ir::InstId id);
  mir::Value translate_landing_pad(const ir::Inst& inst);
  void translate_resume(const ir::Inst& inst);
  void fill_landing_pads();

  // translate_intrinsic.cpp
  std::string_view trap_handler(const ir::Inst& call) const;
  mir::Value translate_listed_intrinsic(const ir::Inst& inst, ir::GlobalId callee);
  mir::Value translate_intrinsic(const ir::Inst& inst, ir::GlobalId callee);

  // translate_switch.cpp
  void translate_switch(const ir::Inst& inst);

  const Context& context_;
  const ir::Module& module_;
  const ir::TypeLayout& layout_;
  mir::Builder& builder_;

  SideTable<ir::AttributeSetId, uint8_t> affects_convention_;

  const ir::Global* function_ = nullptr;
  const ir::Body* body_ = nullptr;
  FunctionPolicy policy_;
  ir::BlockId block_;
  mir::Value result_address_;  ///< Where to return to, or the `sret` argument.
  bool returns_through_memory_ = false;
  bool block_has_ended_ = false;  ///< By a tail call.
  bool has_dropped_edges_ = false;
  mir::BlockId unwind_block_;  ///< While an invoke is translated.
  std::map<uint32_t, Pad> pads_;
  uint32_t constant_depth_ = 0;

  SideTable<ir::InstId, mir::Value> values_;
  SideTable<ir::BlockId, uint32_t> first_edge_;
  SideTable<ir::BlockId, ir::Value> incoming_;
  SlotContents slot_contents_;
  std::vector<ir::BlockId> phi_blocks_;
  std::vector<Edge> edges_;
  /// Constants that feed phis are translated in the entry block, because some need code.
  SideTable<ir::ConstantId, mir::Value> phi_constants_;
  SideTable<ir::GlobalId, mir::Value> phi_globals_;
  std::vector<mir::Incoming> inputs_;
  std::vector<mir::Value> leaves_;
  std::vector<mir::Argument> arguments_;
  std::vector<mir::Argument> results_;
  FlowGraph<mir::BlockId> machine_graph_;
  std::vector<SwitchRange> ranges_;
  std::vector<mir::ListEntry> targets_;
};

}  // namespace dropforge::codegen
