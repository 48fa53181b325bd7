// Builds SSA form for one variable at a time, adding only the phis that some reader needs.
#pragma once

#include <vector>

#include "opt/function.h"
#include "support/buckets.h"

namespace dropforge::opt {

class SsaBuilder {
 public:
  explicit SsaBuilder(Function& function) : function_(function) {}

  /// Call once the flow graph is as it will stay, with every block reachable.
  void prepare();
  /// False once more variables could take more than linear time, in phis or in finding their
  /// places.
  bool is_affordable();

  void start_variable(TypeId type);
  /// The variable's value at the end of the block. All definitions come before any reading.
  void define(BlockId block, Value value);
  /// Takes the stores as definitions, and replaces the loads. Those of one block are together, and
  /// in order.
  void replace_accesses(std::span<const InstId> accesses);
  Value at_entry(BlockId block);
  Value at_exit(BlockId block);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  /// A block that defines the variable, or where definitions meet.
  struct Mark {
    BlockId block;
    uint32_t order;
    uint32_t parent = kNone;  ///< The nearest mark that dominates it.
    Value defined{};
    bool is_join = false;
    InstId phi{};
  };

  bool find_frontiers(size_t most_pairs);
  void place_joins();
  Mark& mark(BlockId block);
  Value reaching(BlockId block);
  Value phi_of(Mark& join);
  Value with_phis_filled(Value value);

  Function& function_;
  int64_t budget_ = 0;
  bool has_frontiers_ = false;
  bool has_joins_ = false;
  TypeId type_;
  Buckets<BlockId> frontiers_;
  std::vector<std::pair<BlockId, BlockId>> frontier_pairs_;
  SideTable<BlockId, uint32_t> mark_of_;
  std::vector<Mark> marks_;
  std::vector<InstId> unfilled_;
  std::vector<InstId> exposed_loads_;
};

}  // namespace dropforge::opt
