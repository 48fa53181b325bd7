#include "opt/vector/plan.h"

#include <algorithm>

#include "opt/fold.h"

namespace dropforge::opt {
namespace {

class Planner {
 public:
  Planner(Function& function, const Aliases& aliases, const VectorOptions& options)
      : function_(function),
        aliases_(aliases),
        options_(options),
        cfg_(function.cfg()),
        loops_(function.loops()),
        dominators_(function.dominators()) {}

  // Needs no counts of uses.
  std::optional<VectorPlan> start(const LoopShape& loop) {
    if (!loops_[loop.id].is_innermost || !gather_instructions(loop) ||
        is_cold_loop(function_, cfg_, loop))
      return std::nullopt;
    widen_exit_test(loop);
    const std::optional<ExitTest> test = find_exit_test(function_, loops_, dominators_, loop);
    if (!test || test->block != loop.latch || is_remainder(loop, *test)) return std::nullopt;
    return VectorPlan{loop, *test};
  }

  std::optional<VectorPlan> plan(const LoopShape& loop) {
    std::optional<VectorPlan> started = start(loop);
    if (!started) return std::nullopt;
    VectorPlan& plan = *started;
    describe_blocks(plan);
    if (!classify_phis(plan) || !describe_accesses(plan) || !find_needed(plan)) return std::nullopt;
    choose_widths(function_, options_, find_dependences(function_, aliases_, plan), plan);
    if (plan.widths.empty()) return std::nullopt;
    return started;
  }

 private:
  struct Use {
    uint32_t inside = 0;
    bool is_needed = false;
  };

  bool is_inside(const LoopShape& loop, Value value) const {
    return !is_invariant(function_, loops_, loop.id, value);
  }

  // The quick refusals, which most loops meet.
  bool gather_instructions(const LoopShape& loop) {
    insts_.clear();
    for (const BlockId block : loops_.nodes(loop.id)) {
      if (function_.is_pinned(block) ||
          (block != loop.latch && exit_side(function_, loops_, loop.id, block) != 0))
        return false;
      for (const InstId id : function_.body->insts(block)) {
        const Inst& inst = function_[id];
        const bool is_access = Function::is_access(inst);
        const bool is_flow = inst.opcode == Opcode::Phi || inst.opcode == Opcode::Br ||
                             inst.opcode == Opcode::CondBr;
        if (is_access ? inst.flags != 0 : !is_flow && !function_.is_speculatable(inst))
          return false;
        if (insts_.size() == options_.largest_loop) return false;
        insts_.push_back(id);
      }
    }
    // Branches that go round inside the loop make no loop of their own if they are irreducible.
    return std::ranges::all_of(loops_.nodes(loop.id).subspan(1), [&](BlockId block) {
      return std::ranges::all_of(cfg_.predecessors(block), [&](BlockId from) {
        return loops_.position(from) < loops_.position(block);
      });
    });
  }

  // A counter that was widened is still tested at its old width.
  void widen_exit_test(const LoopShape& loop) {
    const InstId branch = function_.terminator(loop.latch);
    const Value flag =
        function_.is(branch, Opcode::CondBr) ? function_.operand(branch, 0) : Value();
    if (!function_.is(flag, Opcode::ICmp)) return;
    const Predicate predicate = function_[flag.inst()].predicate();
    for (const size_t side : {0, 1}) {
      const Value narrow = function_.operand(flag, side);
      const Value limit = function_.operand(flag, 1 - side);
      if (!function_.is(narrow, Opcode::Trunc) || !is_inside(loop, narrow) ||
          is_inside(loop, limit))
        continue;
      const bool by_sign = function_.has_flag(narrow, ir::kNoSignedWrap);
      if (!by_sign && (is_signed(predicate) || !function_.has_flag(narrow, ir::kNoUnsignedWrap)))
        continue;
      const Value wide = function_.operand(narrow, 0);
      const Inst extension{.opcode = by_sign ? Opcode::SExt : Opcode::ZExt,
                           .type = function_.type_of(wide)};
      Value extended = fold(function_, extension, {{limit}});
      if (!extended)
        extended = function_.insert(function_.terminator(loop.preheader), extension, {limit});
      function_[flag.inst()].words[side] = wide;
      function_[flag.inst()].words[1 - side] = extended;
      return;
    }
  }

  // It takes over from a vector loop just before it, which we or another compiler made.
  bool is_remainder(const LoopShape& loop, const ExitTest& test) const {
    constexpr size_t kFarthest = 12;
    if (!function_.block_of(test.counter.start)) return false;
    std::vector<BlockId> before{loop.preheader};
    for (size_t at = 0; at < before.size() && at < kFarthest; ++at) {
      const BlockId block = before[at];
      if (loops_.loop_of(block) == loops_[loop.id].parent) {
        if (loops_.is_header(block)) continue;
        const std::span<const BlockId> sources = cfg_.predecessors(block);
        for (const BlockId from : sources.first(std::min(sources.size(), kFarthest))) {
          if (std::ranges::count(before, from) == 0) before.push_back(from);
        }
        continue;
      }
      // A loop that comes later in the source does not count on from where this one stopped.
      if (dominators_.dominates(function_.block_of(test.counter.start), block)) continue;
      for (const InstId id : function_.body->insts(block)) {
        if (function_.module.types[function_[id].type].is_vector()) return true;
      }
    }
    return false;
  }

  void describe_blocks(VectorPlan& plan) const {
    for (const BlockId id : loops_.nodes(plan.loop.id)) {
      VectorPlan::Block& block = plan.blocks.emplace_back(id);
      block.is_conditional = !dominators_.dominates(id, plan.loop.latch);
      if (id == plan.loop.header) continue;
      for (const BlockId from : cfg_.predecessors(id)) {
        if (std::ranges::count(block.predecessors, from) == 0) block.predecessors.push_back(from);
      }
    }
  }

  // Each phi of the header must be a counter or a reduction.
  bool classify_phis(VectorPlan& plan) {
    for (const InstId id : insts_) uses_.set(id, {});
    for (const InstId id : insts_) {
      for (const Value operand : function_.body->operands(id)) {
        if (is_inside(plan.loop, operand)) ++uses_[operand.inst()].inside;
      }
    }
    const auto is_used_outside = [&](InstId id) {
      return function_.use_counts[id] > uses_[id].inside;
    };
    std::vector<InstId> carriers;
    std::vector<InstId> members;
    bool is_understood = true;
    function_.for_each_phi(plan.loop.header, [&](InstId phi) {
      const std::optional<Counter> counter = as_counter(function_, loops_, plan.loop, phi);
      if (counter && (function_.width(function_[phi].type) >= 8 || function_[phi].type == ir::kPtr))
        return plan.counters.push_back(*counter);
      const std::optional<Reduction> reduction =
          as_reduction(function_, plan.loop, insts_, phi, members);
      if (!reduction) {
        is_understood = false;
        return;
      }
      plan.reductions.push_back(*reduction);
      carriers.insert(carriers.end(), members.begin(), members.end());
    });
    std::ranges::sort(carriers);
    if (!is_understood || std::ranges::adjacent_find(carriers) != carriers.end()) return false;
    plan.keeps_last_iteration = std::ranges::any_of(insts_, [&](InstId id) {
      return is_used_outside(id) && std::ranges::count(plan.reductions, id, &Reduction::next) == 0;
    });
    return true;
  }

  bool describe_accesses(VectorPlan& plan) {
    Recurrences recurrences(function_, loops_, plan.loop);
    for (const InstId id : insts_) {
      if (!Function::is_access(function_[id])) continue;
      const Location location = aliases_.accessed_by(function_[id]);
      if (function_.type_of(location.base) != ir::kPtr || location.size > sizeof(uint64_t) ||
          (is_inside(plan.loop, location.base) && !recurrences.has(location.base)))
        return false;
      plan.accesses.push_back(
          {.inst = id,
           .address = location.base,
           .offset = location.offset,
           .size = static_cast<int64_t>(location.size),
           .is_store = function_.is(id, Opcode::Store),
           .is_conditional = !dominators_.dominates(function_[id].block, plan.loop.latch)});
    }
    for (Access& access : plan.accesses) {
      const Access& first = *std::ranges::find(plan.accesses, access.address, &Access::address);
      access.recurrence = &first == &access ? recurrences.of(access.address) : first.recurrence;
      access.step = function_.number(access.recurrence.step);
      // What another access reaches in every iteration can be read.
      const auto covers = [&](const Access& other) {
        return !other.is_conditional && other.address == access.address &&
               other.offset == access.offset && other.size >= access.size;
      };
      if (!access.is_store && std::ranges::any_of(plan.accesses, covers))
        access.is_conditional = false;
      if (access.is_conditional &&
          (access.step != access.size || access.size < 4 || !options_.target.has_masked_access))
        return false;
      if (access.is_store &&
          (!access.step || (*access.step < access.size && *access.step > -access.size)))
        return false;
    }
    return true;
  }

  static bool is_lane(TypeId type) {
    return type.index <= ir::kI64.index || type == ir::kFloat || type == ir::kDouble ||
           type == ir::kPtr;
  }

  // Addresses follow from the counters, so what only computes them is not needed.
  bool find_needed(VectorPlan& plan) {
    const auto need = [&](Value value) {
      if (is_inside(plan.loop, value)) uses_[value.inst()].is_needed = true;
    };
    for (const Reduction& reduction : plan.reductions) need(reduction.next);
    for (size_t at = insts_.size(); at-- > 0;) {
      const InstId id = insts_[at];
      const Inst& inst = function_[id];
      if (inst.opcode == Opcode::CondBr && inst.block != plan.loop.latch) need(inst.words[0]);
      if (inst.opcode != Opcode::Store && !uses_[id].is_needed) continue;
      const bool is_access = Function::is_access(inst);
      const TypeId type = is_access ? function_.accessed_type(inst) : inst.type;
      if (!is_lane(type) || (is_access && type == ir::kI1)) return false;
      plan.needed.push_back(id);
      if (inst.opcode == Opcode::Store) need(inst.words[0]);
      if (is_access || (inst.opcode == Opcode::Phi && inst.block == plan.loop.header)) continue;
      for (const Value operand : function_.body->operands(id)) {
        if (!operand.is_block() && !is_lane(function_.type_of(operand))) return false;
        need(operand);
      }
    }
    std::ranges::reverse(plan.needed);
    return !plan.needed.empty();
  }

  Function& function_;
  const Aliases& aliases_;
  const VectorOptions& options_;
  const ir::Cfg& cfg_;
  const Loops& loops_;
  const DominatorTree<BlockId>& dominators_;
  std::vector<InstId> insts_;
  SideTable<InstId, Use> uses_;
};

}  // namespace

bool may_have_vector_loops(Function& function, const Aliases& aliases,
                           const VectorOptions& options) {
  Planner planner(function, aliases, options);
  bool has_any = false;
  for (const LoopShape& loop : shaped_loops(function)) has_any |= planner.start(loop).has_value();
  return has_any;
}

std::vector<VectorPlan> plan_vector_loops(Function& function, const Aliases& aliases,
                                          const VectorOptions& options) {
  Planner planner(function, aliases, options);
  std::vector<VectorPlan> plans;
  for (const LoopShape& loop : shaped_loops(function)) {
    if (std::optional<VectorPlan> plan = planner.plan(loop)) plans.push_back(std::move(*plan));
  }
  return plans;
}

}  // namespace dropforge::opt
