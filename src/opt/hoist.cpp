#include "opt/hoist.h"

#include <algorithm>

#include "opt/fold.h"

namespace dropforge::opt {
namespace {

constexpr size_t kMostWriters = 96, kMostAccesses = 256, kMostExits = 8, kMostKept = 8;
// Each level walks all the loops inside it again.
constexpr uint32_t kDeepest = 12;
// In a large loop, such as an interpreter's, a value hoisted from a rare path only takes a
// register.
constexpr size_t kLargeLoop = 40;

// An access's alignment and type need only be true where it ran.
void withdraw_promises(Inst& access) {
  access.detail = kUnaligned;
  access.words[2] = {};
}

}  // namespace

bool Hoister::survey() {
  writers_.clear();
  accesses_.clear();
  exits_.clear();
  may_not_return_ = false;
  last_certain_ = loop_.latch;
  for (const BlockId block : loops_->nodes(loop_.id)) {
    for (const InstId id : function_.body->insts(block)) {
      const Inst& inst = function_[id];
      if (inst.opcode != Opcode::Load && !has_trait(inst.opcode, ir::kEffects)) continue;
      const Effects effects = function_.effects(inst);
      may_not_return_ |= effects.has_others;
      if (effects.writes()) writers_.push_back(id);
      if (effects.writes() || effects.reads()) accesses_.push_back(id);
    }
    for (const BlockId next : cfg_->successors(block)) {
      const bool leaves = !loops_->contains(loop_.id, next);
      // An inner loop might never end.
      if (leaves || (next != loop_.header && cfg_->position(next) <= cfg_->position(block))) {
        last_certain_ = dominators_->common_dominator(last_certain_, block);
      }
      if (leaves && exits_.size() <= kMostExits && std::ranges::count(exits_, next) == 0)
        exits_.push_back(next);
    }
  }
  return writers_.size() <= kMostWriters;
}

bool Hoister::always_runs(InstId id) const {
  const BlockId block = function_[id].block;
  if (!may_not_return_) return dominators_->dominates(block, last_certain_);
  if (block != loop_.header) return false;
  int budget = 32;
  for (InstId before = function_[id].previous; before; before = function_[before].previous) {
    if (--budget < 0 || function_.effects(function_[before]).has_others) return false;
  }
  return true;
}

bool Hoister::is_safe_to_load(InstId access, const Location& location) const {
  if (always_runs(access) || aliases_.is_dereferenceable(location)) return true;
  if (may_not_return_) return false;
  // It was touched on the way in, and nothing since could have freed it.
  int budget = 48;
  for (BlockId block = loop_.preheader;; block = cfg_->predecessors(block)[0]) {
    for (InstId id = function_.terminator(block); id; id = function_[id].previous) {
      const Inst& inst = function_[id];
      if (--budget < 0 || function_.effects(inst).has_others) return false;
      if (Function::is_access(inst) && aliases_.accessed_by(inst).covers(location)) return true;
    }
    if (cfg_->predecessors(block).size() != 1) return false;
  }
}

bool Hoister::can_hoist(InstId id) const {
  const Inst& inst = function_[id];
  const bool is_rare =
      (*loops_)[loop_.id].size > kLargeLoop && !dominators_->dominates(inst.block, loop_.latch);
  if (is_rare || is_terminator(inst.opcode) || inst.opcode == Opcode::Phi ||
      inst.opcode == Opcode::Alloca)
    return false;
  for (const Value operand : function_.body->operands(inst)) {
    if (!is_invariant(function_.body->resolve(operand))) return false;
  }
  if (function_.is_speculatable(inst)) return true;
  if (inst.opcode != Opcode::Load) {
    const Effects effects = function_.effects(inst);
    return effects.is_removable() && (!effects.reads() || (knows_memory_ && writers_.empty())) &&
           always_runs(id);
  }
  if (inst.flags != 0 || !knows_memory_) return false;
  const Location location = aliases_.accessed_by(inst);
  const auto changes_it = [&](InstId writer) {
    return function_[writer].block && aliases_.may_write(function_[writer], location);
  };
  return std::ranges::none_of(writers_, changes_it) && is_safe_to_load(id, location);
}

// (invariant + variable) + invariant becomes (invariant + invariant) + variable.
void Hoister::regroup(InstId id) {
  const bool is_offset = function_.is_offset(id);
  if (!is_offset && (!function_.is(id, Opcode::Add) || function_[id].type != ir::kI64)) return;
  const auto is_same_kind = [&](Value value) {
    return is_offset ? function_.is_offset(value) : function_.is(value, Opcode::Add);
  };
  Value inner = function_.operand(id, 0);
  Value fixed = function_.operand(id, 1);
  if (!is_offset && is_invariant(inner)) std::swap(inner, fixed);
  if (!fixed.is_local() || !is_invariant(fixed) || !is_same_kind(inner) || is_invariant(inner) ||
      !function_.has_one_use(inner))
    return;
  Value also_fixed = function_.operand(inner, 0);
  Value variable = function_.operand(inner, 1);
  if (!is_offset && !is_invariant(also_fixed)) std::swap(also_fixed, variable);
  if (!is_invariant(also_fixed)) return;
  function_[id].flags = 0;
  const Value sum = function_.insert(function_.terminator(loop_.preheader), Inst(function_[id]),
                                     {also_fixed, fixed});
  std::ranges::copy(std::array{sum, variable}, function_.body->operands(id).begin());
}

// A variable that the loop sets either every time or never still has its first value in that case.
void Hoister::forget_earlier_choice(InstId select) {
  if (!is_invariant(function_.operand(select, 0))) return;
  for (const size_t side : {1, 2}) {
    const Value kept = function_.operand(select, side);
    if (function_.is(kept, Opcode::Phi) && function_.block_of(kept) == loop_.header &&
        function_.incoming(kept.inst(), loop_.latch) == select)
      function_[select].words[side] = function_.incoming(kept.inst(), loop_.preheader);
  }
}

void Hoister::hoist_reciprocal(InstId division) {
  const Inst inst = function_[division];
  const Value divisor = function_.operand(division, 1);
  if ((inst.flags & ir::kAllowReciprocal) == 0 || !is_invariant(divisor) ||
      (inst.type != ir::kFloat && inst.type != ir::kDouble))
    return;
  const Value reciprocal = function_.insert(function_.terminator(loop_.preheader), inst,
                                            {make_real(function_.module, inst.type, 1), divisor});
  function_[division].opcode = Opcode::FMul;
  function_[division].words[1] = reciprocal;
}

void Hoister::hoist() {
  for (const BlockId block : loops_->nodes(loop_.id)) {
    // What an inner loop could not hoist, this one cannot either.
    if (loops_->loop_of(block) != loop_.id) continue;
    for (const InstId id : function_.body->insts(block)) {
      if (function_.is(id, Opcode::Select)) forget_earlier_choice(id);
      if (can_hoist(id)) {
        if (function_.is(id, Opcode::Load) && !always_runs(id)) withdraw_promises(function_[id]);
        function_.move_before(function_.terminator(loop_.preheader), id);
      } else if (function_.is(id, Opcode::FDiv)) {
        hoist_reciprocal(id);
      } else {
        regroup(id);
      }
    }
  }
}

void Hoister::keep_in_register(InstId store) {
  ir::Body& body = *function_.body;
  Inst model = body[store];
  const Value address = function_.operand(store, 1);
  const TypeId type = function_.type_of(function_.operand(store, 0));
  const Location location = aliases_.accessed_by(model);
  // A store on every way out may not add a write that another thread could see.
  bool is_safe = aliases_.is_private(location.object) && aliases_.is_dereferenceable(location);
  if (may_not_return_ && !is_safe) return;
  members_.clear();
  for (const InstId id : accesses_) {
    const Inst& inst = body[id];
    if (!inst.block || !loops_->contains(loop_.id, inst.block)) continue;
    if (!aliases_.may_write(inst, location) && !aliases_.may_read(inst, location)) continue;
    if (!Function::is_plain_access(inst) || inst.extra() != model.extra()) return;
    const Location other = aliases_.accessed_by(inst);
    if (other.base != location.base || other.offset != location.offset ||
        function_.accessed_type(inst) != type)
      return;
    is_safe |= inst.opcode == Opcode::Store && always_runs(id);
    members_.push_back(id);
  }
  if (!is_safe) return;
  if (!always_runs(store)) withdraw_promises(model);

  Inst load{.opcode = Opcode::Load, .detail = model.detail, .type = type};
  load.set_extra(model.extra());
  ssa_.start_variable(type);
  ssa_.define(loop_.preheader,
              function_.insert(function_.terminator(loop_.preheader), load, {address}));
  ssa_.replace_accesses(members_);
  for (const BlockId exit : exits_) {
    const Value last = ssa_.at_entry(exit);
    function_.insert(function_.top_of(exit), model, {last, address});
  }
}

// A block that a loop leaves to gets no other predecessors, so that a store can go there.
void Hoister::dedicate_exits() {
  const ir::Cfg& cfg = function_.cfg();
  const Loops& loops = function_.loops();
  const size_t block_limit = function_.body->block_limit();
  for (const BlockId block : cfg.order()) {
    const LoopId loop = loops.loop_of(block);
    if (!loop || loops[loop].size > kLargeLoop ||
        function_[function_.terminator(block)].opcode != Opcode::CondBr)
      continue;
    for (const BlockId next : cfg.successors(block)) {
      const size_t ways_in = cfg.predecessors(next).size();
      if (loops.contains(loop, next) || ways_in == 1 || ways_in > kMostAccesses) continue;
      const BlockId edge = function_.add_block(next);
      function_.copy_incoming(next, block, edge);
      function_.retarget(block, next, edge);
    }
  }
  if (function_.body->block_limit() != block_limit) function_.tidy_flow();
}

void Hoister::run() {
  dedicate_exits();
  cfg_ = &function_.cfg();
  dominators_ = &function_.dominators();
  loops_ = &function_.loops();
  aliases_.find_private_objects();
  ssa_.prepare();
  for (const LoopShape& loop : shaped_loops(function_)) {
    if ((*loops_)[loop.id].depth > kDeepest) continue;
    loop_ = loop;
    knows_memory_ = survey();
    hoist();

    const auto is_dedicated = [&](BlockId exit) { return cfg_->predecessors(exit).size() == 1; };
    if (!knows_memory_ || accesses_.size() > kMostAccesses || exits_.size() > kMostExits ||
        !std::ranges::all_of(exits_, is_dedicated))
      continue;
    size_t kept = 0;
    for (const InstId writer : writers_) {
      const Inst& inst = function_[writer];
      if (inst.opcode != Opcode::Store || inst.flags != 0 ||
          !is_invariant(function_.operand(writer, 1)) || kept == kMostKept)
        continue;
      if (ssa_.is_affordable()) keep_in_register(writer);
      kept += function_[writer].block ? 0 : 1;
    }
  }
}

}  // namespace dropforge::opt
