// An increment and its decrements may go when something else keeps the object alive between them.
// Any pointer may alias any other, so that holds only while no other decrement runs. As in Numba's
// calling convention, other calls are taken to borrow their arguments.
//
// Delaying a decrement is always safe. So within a block, those that stay sink to the last one
// that goes, and only the decrements of the blocks in between can stand in a pair's way.
#include "opt/refcount_pruning.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/cfg.h"

namespace dropforge::opt {
namespace {

using namespace ir;

/// Removing one pair can free the way for another. Sweeps alternate in direction, so that nests and
/// chains of any length each take one.
constexpr unsigned kMaxSweeps = 8;

class Pruner {
 public:
  Pruner(Module& module, const RefcountOptions& options)
      : module_(module),
        options_(options),
        increment_(module.find_global("NRT_incref")),
        decrement_(module.find_global("NRT_decref")),
        raise_marker_(module.strings.find("numba_exception_output")) {}

  void prune(GlobalId function) {
    if ((!increment_ && !decrement_) || !module_[function].has_code()) return;
    body_ = module_[function].body.get();
    build_cfg(*body_, cfg_);
    blocks_.assign(body_->block_limit(), {});
    is_removed_.assign(body_->inst_limit(), false);
    calls_.clear();
    for (const BlockId block : cfg_.order()) collect_calls(block);
    if (!calls_.empty() && (options_.patterns & ~RefcountOptions::kPerBlock) != 0) sweep();
    for (const BlockId block : cfg_.order()) rewrite(block);
  }

  RefcountStatistics statistics;

 private:
  /// The calls on one pointer in one block that are still there.
  struct Calls {
    std::vector<InstId> increments;
    std::vector<InstId> decrements;
  };

  enum class Role : uint8_t { Between, Releases, Raises };

  struct BlockState {
    std::vector<Value> incremented;
    uint32_t decrement_count = 0;
    bool stores_exception = false;
    bool has_removals = false;
    uint64_t search = 0;  ///< The last one to reach this block, which gave it its `role`.
    Role role = Role::Between;
  };

  static uint64_t key(BlockId block, Value pointer) {
    return uint64_t{block.index} << 32 | pointer.bits();
  }
  bool is_enabled(unsigned pattern) const { return (options_.patterns & pattern) != 0; }

  /// The pointer that `id` passes to `callee`, or none if it is no such call.
  Value argument_of(InstId id, GlobalId callee) const {
    const Inst& inst = (*body_)[id];
    if (inst.opcode != Opcode::Call || inst.type != kVoid ||
        inst.tail_kind() == TailKind::MustTail) {
      return {};
    }
    const std::span<const Value> operands = body_->operands(inst);
    return operands.size() == 2 && operands[0] == callee ? operands[1] : Value();
  }

  void remove(InstId id) {
    is_removed_[id] = true;
    blocks_[(*body_)[id].block].has_removals = true;
  }

  void remove_last(std::vector<InstId>& calls) {
    remove(calls.back());
    calls.pop_back();
  }

  /// Numba marks such a store. Once the optimiser has dropped the mark, it is known by what it
  /// does: it puts a pickled constant, which owns no references, where the second parameter points.
  bool stores_exception(InstId id) const {
    const Inst& store = (*body_)[id];
    if (store.opcode != Opcode::Store) return false;
    if (raise_marker_ && module_.metadata.find_attachment(body_->attachments(id), raise_marker_))
      return true;
    if (body_->argument_count() < 2 || store.words[1] != InstId(1)) return false;
    const auto is_pickled = [&](Value value) {
      return value.is_block() ||
             (value.is_global() && module_.name_of(value.global()).starts_with(".const.picklebuf"));
    };
    const Value stored = store.words[0];
    return stored.is_local() && (*body_)[stored.inst()].opcode == Opcode::Phi
               ? std::ranges::all_of(body_->operands(stored.inst()), is_pickled)
               : is_pickled(stored);
  }

  void collect_calls(BlockId block) {
    BlockState& state = blocks_[block];
    for (const InstId id : body_->insts(block)) {
      state.stores_exception |= stores_exception(id);
      const Value incremented = argument_of(id, increment_);
      const Value pointer = incremented ? incremented : argument_of(id, decrement_);
      if (!pointer) continue;
      if (is_enabled(RefcountOptions::kPerBlock) && module_.is_zero(pointer)) {
        remove(id);
        ++statistics.per_block;
        continue;
      }
      Calls& calls = calls_[key(block, pointer)];
      if (incremented && calls.increments.empty()) state.incremented.push_back(pointer);
      (incremented ? calls.increments : calls.decrements).push_back(id);
      if (!incremented) ++state.decrement_count;
      if (is_enabled(RefcountOptions::kPerBlock) && !calls.increments.empty() &&
          !calls.decrements.empty()) {
        remove_last(calls.increments);
        remove_last(calls.decrements);
        --state.decrement_count;
        statistics.per_block += 2;
      }
    }
  }

  void sweep() {
    cfg_.find_predecessors();
    const std::span<const BlockId> order = cfg_.order();
    bool has_changed = true;
    for (unsigned count = 0; count < kMaxSweeps && std::exchange(has_changed, false); ++count) {
      for (size_t index = 0; index < order.size(); ++index) {
        const BlockId head = order[count % 2 == 0 ? order.size() - 1 - index : index];
        if (blocks_[head].decrement_count != 0) continue;
        for (const Value pointer : std::views::reverse(blocks_[head].incremented)) {
          while (cancel_across_blocks(head, pointer)) has_changed = true;
        }
      }
    }
  }

  /// Whether the block sets Numba's exception and returns, releasing nothing on the way. Numba
  /// leaks its references there, so one fewer does no harm.
  bool raises(BlockId block) const {
    if (!blocks_[block].stores_exception) return false;
    if (cfg_.successors(block).size() == 1) block = cfg_.successors(block)[0];
    return blocks_[block].decrement_count == 0 &&
           info((*body_)[(*body_)[block].last].opcode).shape == Shape::Return;
  }

  /// Follows every path from `head` to a decrement of `pointer`, into `region_`.
  bool find_region(BlockId head, Value pointer) {
    ++search_;
    region_.assign(1, head);
    blocks_[head].search = search_;
    blocks_[head].role = Role::Between;
    for (size_t index = 0; index < region_.size(); ++index) {
      const BlockId block = region_[index];
      if (blocks_[block].role != Role::Between) continue;
      if (cfg_.successors(block).empty()) return false;
      for (const BlockId next : cfg_.successors(block)) {
        BlockState& state = blocks_[next];
        if (next == head) return false;
        if (std::exchange(state.search, search_) == search_) continue;
        if (region_.size() > options_.subgraph_limit) return false;
        region_.push_back(next);
        if (state.decrement_count != 0) {
          const auto found = calls_.find(key(next, pointer));
          if (found == calls_.end() || found->second.decrements.empty()) return false;
          state.role = Role::Releases;
        } else {
          const bool may_raise = is_enabled(RefcountOptions::kFanOutRaise);
          state.role = may_raise && raises(next) ? Role::Raises : Role::Between;
        }
      }
    }
    return true;
  }

  /// Whether each of the region's decrements runs only after an increment of its own.
  bool is_entered_only_at_head() const {
    const auto is_inside = [&](BlockId from) {
      return !cfg_.is_reachable(from) ||
             (blocks_[from].search == search_ && blocks_[from].role == Role::Between);
    };
    return std::ranges::all_of(std::span(region_).subspan(1), [&](BlockId block) {
      return blocks_[block].role == Role::Raises ||
             std::ranges::all_of(cfg_.predecessors(block), is_inside);
    });
  }

  /// The count of the narrowest enabled pattern that covers the region, or null.
  size_t* choose_pattern() {
    const auto count = [&](Role role) {
      return std::ranges::count(region_, role, [&](BlockId block) { return blocks_[block].role; });
    };
    const auto releases = count(Role::Releases);
    if (releases == 0) return nullptr;
    if (count(Role::Raises) == 0) {
      if (releases == 1 && is_enabled(RefcountOptions::kDiamond)) return &statistics.diamond;
      if (is_enabled(RefcountOptions::kFanOut)) return &statistics.fan_out;
    }
    return is_enabled(RefcountOptions::kFanOutRaise) ? &statistics.fan_out_raise : nullptr;
  }

  bool cancel_across_blocks(BlockId head, Value pointer) {
    std::vector<InstId>& increments = calls_[key(head, pointer)].increments;
    if (increments.empty() || !find_region(head, pointer) || !is_entered_only_at_head())
      return false;
    size_t* const removed = choose_pattern();
    if (removed == nullptr) return false;
    remove_last(increments);
    ++*removed;
    for (const BlockId block : region_) {
      if (blocks_[block].role != Role::Releases) continue;
      remove_last(calls_[key(block, pointer)].decrements);
      --blocks_[block].decrement_count;
      ++*removed;
    }
    return true;
  }

  void rewrite(BlockId block) {
    if (!blocks_[block].has_removals) return;
    Body& body = *body_;
    InstId anchor;  // What follows the last decrement that goes, and then each one that sinks.
    for (InstId id = body[block].last; id;) {
      const InstId previous = body[id].previous;
      const Value released = argument_of(id, decrement_);
      if (is_removed_[id]) {
        if (!anchor && released && !module_.is_zero(released)) anchor = body[id].next;
        body.erase(id);
      } else if (anchor && released) {
        body.detach(id);
        body.insert_before(anchor, id);
        anchor = id;
      }
      id = previous;
    }
  }

  Module& module_;
  const RefcountOptions& options_;
  GlobalId increment_;
  GlobalId decrement_;
  StringId raise_marker_;

  Body* body_ = nullptr;
  Cfg cfg_;
  SideTable<BlockId, BlockState> blocks_;
  SideTable<InstId, bool> is_removed_;
  std::unordered_map<uint64_t, Calls> calls_;
  std::vector<BlockId> region_;
  uint64_t search_ = 0;
};

}  // namespace

RefcountStatistics prune_refcounts(Module& module, const RefcountOptions& options,
                                   GlobalId function) {
  Pruner pruner(module, options);
  if (function) {
    pruner.prune(function);
  } else {
    for (const GlobalId id : module.order) pruner.prune(id);
  }
  return pruner.statistics;
}

}  // namespace dropforge::opt
