// Where every way into a block has just stored to one place, a single store of a phi does; and
// where each has just loaded a value, a single load through a phi. The arms are then often small
// enough to become a select.
#include "opt/alias.h"
#include "opt/flow_cleanup.h"

namespace dropforge::opt {
namespace {

constexpr size_t kMostArms = 4;
constexpr int kFarthest = 8, kDeepestAddress = 8;

// The plain load or store that is the last thing to touch memory before a jump, or none.
InstId last_access(const Function& function, BlockId block, Opcode opcode) {
  InstId id = function.terminator(block);
  if (!function.is(id, Opcode::Br)) return {};
  for (int step = 0; step < kFarthest && (id = function[id].previous); ++step) {
    if (function.is(id, opcode) && function[id].flags == 0) return id;
    if (!function.is_speculatable(function[id])) break;
  }
  return {};
}

// Each arm may have computed the address for itself.
bool is_same_computation(const Function& function, Value one, Value other, int depth) {
  if (one == other) return true;
  if (depth == kDeepestAddress || !function.block_of(one) || !function.block_of(other))
    return false;
  const Inst& left = function[one.inst()];
  const Inst& right = function[other.inst()];
  const ir::Shape shape = info(left.opcode).shape;
  const bool is_plain = shape == ir::Shape::IntBinary || shape == ir::Shape::Cast ||
                        shape == ir::Shape::Compare || shape == ir::Shape::Select ||
                        (Function::is_offset(left) && Function::is_offset(right));
  if (!is_plain || !function.is_speculatable(left) || left.opcode != right.opcode ||
      left.detail != right.detail || left.flags != right.flags || left.type != right.type)
    return false;
  for (size_t index = 0; index < function.body->operands(left).size(); ++index) {
    if (!is_same_computation(function, function.operand(one, index), function.operand(other, index),
                             depth + 1))
      return false;
  }
  return true;
}

// Moves what computes `value` up to the end of `head`, unless it is at hand there.
void raise_computation(Function& function, const DominatorTree<BlockId>& dominators, Value value,
                       BlockId head) {
  const BlockId home = function.block_of(value);
  if (!home || dominators.dominates(home, head)) return;
  for (size_t index = 0; index < function.body->operands(value.inst()).size(); ++index)
    raise_computation(function, dominators, function.operand(value, index), head);
  function.move_before(function.terminator(head), value.inst());
}

// A slot could then not be promoted. Of some globals, the survey found that nothing points to them,
// which must stay true.
bool may_pass_through_phi(Function& function, Value address) {
  const Value object = Aliases(function).locate(address).object;
  return function.type_of(address) == ir::kPtr && !function.is(object, Opcode::Alloca) &&
         !(object.is_global() && function.facts.has_no_pointers(object.global()));
}

}  // namespace

bool FlowCleanup::merge_stores(BlockId join) {
  const std::span<const BlockId> arms = cfg_->predecessors(join);
  if (arms.size() < 2 || arms.size() > kMostArms) return false;
  std::array<InstId, kMostArms> stores;
  const auto type_stored = [&](InstId id) { return function_.type_of(function_.operand(id, 0)); };
  for (size_t at = 0; at < arms.size(); ++at) {
    const InstId store = stores[at] = last_access(function_, arms[at], Opcode::Store);
    if (!store || cfg_->position(arms[at]) >= cfg_->position(join) ||
        type_stored(store) != type_stored(stores[0]) || type_stored(store).index > ir::kPtr.index ||
        function_[store].extra() != function_[stores[0]].extra() ||
        !is_same_computation(function_, function_.operand(stores[0], 1),
                             function_.operand(store, 1), 0))
      return false;
  }

  // What the arms' addresses have in common is used in each, and so is at hand above them all.
  const DominatorTree<BlockId>& dominators = function_.dominators();
  const Value address = function_.operand(stores[0], 1);
  raise_computation(function_, dominators, address, dominators.parent(join));
  Inst merged = function_[stores[0]];
  const InstId phi = function_.insert_phi(join, type_stored(stores[0]));
  for (size_t at = 0; at < arms.size(); ++at) {
    function_.add_incoming(phi, function_.operand(stores[at], 0), arms[at]);
    if (merged.detail != function_[stores[at]].detail) merged.detail = kUnaligned;
    function_.body->erase(stores[at]);
  }
  function_.insert(function_.top_of(join), merged, {phi, address});
  return true;
}

bool FlowCleanup::merge_loads(BlockId join) {
  const std::span<const BlockId> arms = cfg_->predecessors(join);
  if (arms.size() != 2 || cfg_->position(arms[0]) >= cfg_->position(join) ||
      cfg_->position(arms[1]) >= cfg_->position(join))
    return false;
  const InstId phi = function_.first(join);
  if (!function_.is(phi, Opcode::Phi)) return false;
  std::array<InstId, 2> loads;
  for (const size_t at : {0, 1}) {
    loads[at] = last_access(function_, arms[at], Opcode::Load);
    if (!loads[at] || function_.incoming(phi, arms[at]) != loads[at] ||
        !function_.has_one_use(loads[at]) ||
        !may_pass_through_phi(function_, function_.operand(loads[at], 0)))
      return false;
  }
  Inst merged = function_[loads[0]];
  if (merged.extra() != function_[loads[1]].extra()) return false;
  if (merged.detail != function_[loads[1]].detail) merged.detail = kUnaligned;
  const InstId address = function_.insert_phi(join, ir::kPtr);
  for (const size_t at : {0, 1})
    function_.add_incoming(address, function_.operand(loads[at], 0), arms[at]);
  function_.body->replace(phi, function_.insert(function_.top_of(join), merged, {address}));
  return true;
}

bool FlowCleanup::merge_accesses() {
  cfg_ = &function_.cfg();
  bool has_changed = false;
  for (const BlockId block : cfg_->order()) {
    has_changed |= merge_stores(block) || (function_.facts.is_eager && merge_loads(block));
  }
  return has_changed;
}

}  // namespace dropforge::opt
