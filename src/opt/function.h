// The function that is being optimised: matching, editing, and analyses that are kept until an edit
// spoils them. One per thread, reused.
//
// Between `canonicalise` and `finish` the IR has a narrower form. Every scalar address is
// `getelementptr i8, base, i64 offset`, called an offset here; and a phi has one entry for each
// predecessor, however many edges come from it.
#pragma once

#include <initializer_list>
#include <optional>

#include "ir/cfg.h"
#include "opt/facts.h"
#include "support/loops.h"

namespace dropforge::opt {

using ir::BlockId;
using ir::Inst;
using ir::InstId;
using ir::Opcode;
using ir::TypeId;
using ir::Value;
using Loops = LoopForest<BlockId>;

/// The `detail` of a load or store that promises no alignment.
inline constexpr uint8_t kUnaligned = ir::Align::of(1).code;

class Function {
 public:
  explicit Function(Facts& facts) : facts(facts), module(facts.module), layout(facts.layout) {}

  void open(ir::GlobalId function) {
    id = function;
    body = module[function].body.get();
    flow_changed();
  }

  Inst& operator[](InstId inst) { return (*body)[inst]; }
  const Inst& operator[](InstId inst) const { return (*body)[inst]; }
  InstId terminator(BlockId block) const { return (*body)[block].last; }
  InstId first(BlockId block) const { return (*body)[block].first; }
  InstId first_after_phis(BlockId block) const;

  /// The first instruction that others may be put before.
  InstId top_of(BlockId block) const {
    const InstId inst = first_after_phis(block);
    return (*body)[inst].opcode == Opcode::LandingPad ? (*body)[inst].next : inst;
  }

  // Matching. Values that come out of these are resolved.

  TypeId type_of(Value value) const { return module.type_of(*body, value); }
  /// Of an integer type that fits a word; zero for any other type.
  uint32_t width(TypeId type) const {
    const ir::Type& record = module.types[type];
    return record.is_integer() && record.bits <= 64 ? record.bits : 0;
  }
  std::optional<int64_t> number(Value value) const {
    return value.is_local() ? std::nullopt : module.integer_value(value);
  }
  /// Erased for anything but a local.
  Opcode opcode(Value value) const {
    return value.is_local() ? (*body)[value.inst()].opcode : Opcode::Erased;
  }
  bool is(Value value, Opcode wanted) const { return opcode(value) == wanted; }
  bool has_flag(Value value, uint16_t flag) const {
    return ((*body)[value.inst()].flags & flag) != 0;
  }
  Value operand(Value value, size_t index) const {
    return body->resolve(body->operands((*body)[value.inst()])[index]);
  }
  /// The second operand of `value`, if that has this opcode and the operand is a number.
  std::optional<int64_t> constant_operand(Value value, Opcode wanted) const {
    return is(value, wanted) ? number(operand(value, 1)) : std::nullopt;
  }
  bool is_offset(Value value) const {
    return is(value, Opcode::GetElementPtr) && is_offset((*body)[value.inst()]);
  }
  static bool is_offset(const Inst& inst) {
    return inst.opcode == Opcode::GetElementPtr && inst.detail == kOffsetMark;
  }
  /// The base and the distance, which are not resolved.
  std::span<const Value, 2> offset_operands(Value offset) const {
    const Inst& inst = (*body)[offset.inst()];
    // This lets the compiler leave out the look-up of how many operands there are.
    if (inst.opcode != Opcode::GetElementPtr) __builtin_unreachable();
    return body->operands(inst).first<2>();
  }
  static bool is_access(const Inst& inst) {
    return inst.opcode == Opcode::Load || inst.opcode == Opcode::Store;
  }
  /// Neither volatile nor atomic.
  static bool is_plain_access(const Inst& inst) { return is_access(inst) && inst.flags == 0; }
  Value address_of(const Inst& access) const {
    return body->resolve(access.words[access.opcode == Opcode::Load ? 0 : 1]);
  }
  TypeId accessed_type(const Inst& access) const {
    return access.opcode == Opcode::Load ? access.type : type_of(body->resolve(access.words[0]));
  }
  /// None for what is not an instruction.
  BlockId block_of(Value value) const {
    return value.is_local() ? (*body)[value.inst()].block : BlockId();
  }

  /// None unless it is a direct call whose type is the callee's.
  ir::GlobalId callee(const Inst& call) const;
  ir::Intrinsic intrinsic(const Inst& inst) const {
    const ir::GlobalId target = inst.opcode == Opcode::Call ? callee(inst) : ir::GlobalId();
    return target ? module[target].intrinsic : ir::Intrinsic::None;
  }
  /// The attribute is on the function that is being optimised.
  bool has_attribute(ir::AttributeKind kind) const {
    return has_function_attribute(module, id, kind);
  }
  bool may_unwind(const Inst& inst) const;
  /// Of any instruction.
  Effects effects(const Inst& inst) const;
  /// It neither traps nor touches memory, so it may run where it did not.
  bool is_speculatable(const Inst& inst) const;
  /// Roughly, in machine instructions.
  uint32_t cost(const Inst& inst) const;
  /// Two copies of it do what it did.
  bool can_duplicate(const Inst& inst) const;

  /// As of the last removal of dead code; new instructions count as used once.
  bool has_one_use(Value value) const {
    return value.is_local() && use_counts.get(value.inst()) <= 1;
  }
  SideTable<InstId, uint32_t> use_counts;

  // Editing.

  InstId insert(InstId before, const Inst& inst, std::initializer_list<Value> operands) {
    const InstId added = body->create(inst, operands);
    body->insert_before(before, added);
    copy_place(*body, before, added);
    return added;
  }
  InstId insert(InstId before, Opcode opcode, TypeId type, std::initializer_list<Value> operands) {
    return insert(before, {.opcode = opcode, .type = type}, operands);
  }
  InstId insert_compare(InstId before, Predicate predicate, Value left, Value right) {
    const Inst inst{
        .opcode = Opcode::ICmp, .detail = static_cast<uint8_t>(predicate), .type = ir::kI1};
    return insert(before, inst, {left, right});
  }
  void copy_place(const ir::Body& source, InstId from, InstId to) {
    if (source.places.contains(from)) body->places.set(to, source.places[from]);
  }
  static Inst offset_record(TypeId pointer);
  static Inst call_record(ir::CallSiteId site, TypeId result, uint16_t flags = 0) {
    Inst call{.opcode = Opcode::Call, .flags = flags, .type = result};
    call.set_extra(site.index);
    return call;
  }
  /// At the top of the entry block.
  InstId insert_slot(TypeId type, ir::Align alignment = {});
  Value insert_offset(InstId before, Value base, int64_t offset);
  InstId insert_phi(BlockId block, TypeId type) {
    return insert(first(block), Opcode::Phi, type, {});
  }
  void move_before(InstId position, InstId moved) {
    body->detach(moved);
    body->insert_before(position, moved);
  }
  /// At the end of the layout, with a jump to `target`.
  BlockId add_block(BlockId target);
  void set_jump(BlockId block, BlockId target);
  void set_branch(BlockId block, Value condition, BlockId if_true, BlockId if_false,
                  Likelihood likelihood = {});
  void retarget(BlockId block, BlockId from, BlockId to);

  template <typename Visit>
  void for_each_phi(BlockId block, Visit visit) const {
    for (const InstId inst : body->insts(block)) {
      if ((*body)[inst].opcode != Opcode::Phi) return;
      visit(inst);
    }
  }
  /// An entry for a block that no longer is a predecessor may stay until `tidy_flow`. Of two
  /// entries for one block, the later counts.
  Value incoming(InstId phi, BlockId from) const;
  void add_incoming(InstId phi, Value value, BlockId from) {
    body->append_operand(phi, value);
    body->append_operand(phi, from);
  }

  /// The phis of `block` take from `added` what they take from `model`.
  void copy_incoming(BlockId block, BlockId model, BlockId added);

  /// As it stands between two passes.
  std::string text();

  // Analyses.

  void flow_changed() { has_cfg_ = has_dominators_ = has_loops_ = false; }
  /// After edges were removed: deletes what is unreachable, and phi entries for edges that are
  /// gone.
  void tidy_flow();
  const ir::Cfg& cfg();
  const DominatorTree<BlockId>& dominators();
  const Loops& loops();
  /// Has `blockaddress` constants that name it, so it must stay.
  bool is_pinned(BlockId block) const { return facts.is_address_taken(id, block); }

  Facts& facts;
  ir::Module& module;
  const ir::TypeLayout& layout;
  ir::GlobalId id;
  ir::Body* body = nullptr;

 private:
  static constexpr uint8_t kOffsetMark = 1;

  void empty_unreachable(BlockId block);

  ir::Cfg cfg_;
  DominatorTree<BlockId> dominators_;
  Loops loops_;
  bool has_cfg_ = false;
  bool has_dominators_ = false;
  bool has_loops_ = false;
  SideTable<BlockId, uint32_t> stamps_;
  uint32_t stamp_ = 0;
};

}  // namespace dropforge::opt
