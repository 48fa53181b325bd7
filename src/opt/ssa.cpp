// Joins are the iterated dominance frontier of the definitions. A reader finds the nearest marked
// dominator by binary search, so its cost does not depend on the depth of the dominator tree.
#include "opt/ssa.h"

#include <algorithm>

namespace dropforge::opt {

namespace {

constexpr int64_t kLeastBudget = 100'000, kBudgetPerInstruction = 10;
// Frontiers can grow with the square of the number of blocks, which is harmless up to here.
constexpr size_t kFewBlocks = 1000;

}  // namespace

void SsaBuilder::prepare() {
  has_frontiers_ = false;
  budget_ =
      kLeastBudget + kBudgetPerInstruction * static_cast<int64_t>(function_.body->inst_limit());
}

bool SsaBuilder::is_affordable() {
  if (budget_ < 0) return false;
  if (has_frontiers_ || function_.body->block_limit() <= kFewBlocks) return true;
  if (!find_frontiers(static_cast<size_t>(budget_))) budget_ = -1;
  return has_frontiers_;
}

bool SsaBuilder::find_frontiers(size_t most_pairs) {
  const ir::Cfg& cfg = function_.cfg();
  const DominatorTree<BlockId>& dominators = function_.dominators();
  SideTable<BlockId, BlockId> latest(cfg.node_count());
  frontier_pairs_.clear();
  for (const BlockId join : cfg.order()) {
    if (cfg.predecessors(join).size() < 2) continue;
    if (frontier_pairs_.size() > most_pairs) return false;
    for (BlockId runner : cfg.predecessors(join)) {
      for (; runner != dominators.parent(join) && latest[runner] != join;
           runner = dominators.parent(runner)) {
        latest[runner] = join;
        frontier_pairs_.emplace_back(runner, join);
      }
    }
  }
  frontiers_.build(cfg.node_count(), [&](auto add) {
    for (const auto& [block, join] : frontier_pairs_) add(block.index, join);
  });
  has_frontiers_ = true;
  return true;
}

void SsaBuilder::start_variable(TypeId type) {
  for (const Mark& old : marks_) mark_of_[old.block] = kNone;
  if (mark_of_.size() < function_.body->block_limit())
    mark_of_.resize(function_.body->block_limit(), kNone);
  marks_.clear();
  has_joins_ = false;
  type_ = type;
}

SsaBuilder::Mark& SsaBuilder::mark(BlockId block) {
  if (mark_of_[block] == kNone) {
    mark_of_[block] = static_cast<uint32_t>(marks_.size());
    marks_.push_back({block, function_.dominators().preorder(block)});
  }
  return marks_[mark_of_[block]];
}

void SsaBuilder::define(BlockId block, Value value) { mark(block).defined = value; }

void SsaBuilder::replace_accesses(std::span<const InstId> accesses) {
  ir::Body& body = *function_.body;
  exposed_loads_.clear();
  BlockId block;
  Value current;
  for (const InstId id : accesses) {
    const Inst& inst = body[id];
    if (block != inst.block) current = {};
    block = inst.block;
    if (inst.opcode == Opcode::Store) {
      current = inst.words[0];
      define(block, current);
      body.erase(id);
    } else if (current) {
      body.replace(id, body.resolve(current));
    } else {
      exposed_loads_.push_back(id);
    }
  }
  for (const InstId load : exposed_loads_)
    body.replace(load, body.resolve(at_entry(body[load].block)));
}

void SsaBuilder::place_joins() {
  has_joins_ = true;
  if (!has_frontiers_) find_frontiers(SIZE_MAX);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t at = 0; at < marks_.size(); ++at) {
    for (const BlockId join : frontiers_[marks_[at].block.index]) mark(join).is_join = true;
    budget_ -= std::ssize(frontiers_[marks_[at].block.index]);
  }
  std::ranges::sort(marks_, {}, &Mark::order);
  const DominatorTree<BlockId>& dominators = function_.dominators();
  for (uint32_t at = 0; at < marks_.size(); ++at) {
    uint32_t parent = at - 1;
    while (parent != kNone && !dominators.dominates(marks_[parent].block, marks_[at].block))
      parent = marks_[parent].parent;
    marks_[at].parent = parent;
    mark_of_[marks_[at].block] = at;
  }
}

Value SsaBuilder::phi_of(Mark& join) {
  if (!join.phi) unfilled_.push_back(join.phi = function_.insert_phi(join.block, type_));
  return join.phi;
}

// At the exit of `block`, which is none above the entry.
Value SsaBuilder::reaching(BlockId block) {
  const DominatorTree<BlockId>& dominators = function_.dominators();
  uint32_t at = kNone;
  if (block)
    at += static_cast<uint32_t>(
        std::ranges::upper_bound(marks_, dominators.preorder(block), {}, &Mark::order) -
        marks_.begin());
  while (at != kNone && !dominators.dominates(marks_[at].block, block)) at = marks_[at].parent;
  if (at == kNone) return function_.module.undef(type_);
  return marks_[at].defined ? marks_[at].defined : phi_of(marks_[at]);
}

Value SsaBuilder::with_phis_filled(Value value) {
  while (!unfilled_.empty()) {
    const InstId phi = unfilled_.back();
    unfilled_.pop_back();
    BlockId previous;
    for (const BlockId from : function_.cfg().predecessors(function_[phi].block)) {
      if (std::exchange(previous, from) != from) function_.add_incoming(phi, reaching(from), from);
      --budget_;
    }
  }
  return value;
}

Value SsaBuilder::at_entry(BlockId block) {
  const DominatorTree<BlockId>& dominators = function_.dominators();
  if (!has_joins_) {
    if (marks_.size() == 1 && marks_[0].block != block &&
        dominators.dominates(marks_[0].block, block))
      return marks_[0].defined;
    place_joins();
  }
  const bool is_join = mark_of_[block] != kNone && marks_[mark_of_[block]].is_join;
  return with_phis_filled(is_join ? phi_of(marks_[mark_of_[block]])
                                  : reaching(dominators.parent(block)));
}

Value SsaBuilder::at_exit(BlockId block) {
  const bool defines = mark_of_[block] != kNone && marks_[mark_of_[block]].defined;
  return defines ? marks_[mark_of_[block]].defined : at_entry(block);
}

}  // namespace dropforge::opt
