// What the vectoriser has found out about a loop that it will vectorise.
//
// The loop is innermost, leaves only at its latch, and has a trip count that is known before it
// starts. A plan names only values and blocks, so it outlasts the analyses that it came from.
#pragma once

#include <algorithm>
#include <vector>

#include "opt/alias.h"
#include "opt/recurrences.h"
#include "opt/trip_count.h"
#include "target/cpu.h"

namespace dropforge::opt {

/// What decides the cost of an operation on vectors.
struct VectorTarget {
  static VectorTarget of(target::Arch arch, const target::Features& features);

  uint32_t register_bytes = 16;
  bool has_dword_arithmetic = true;  ///< Products, extremes and blends of 32-bit lanes; rounding.
  bool has_variable_shifts = true;
  bool has_masked_access = false;
  bool converts_quadwords = true;
};

/// A phi of the header that gathers one value from each iteration, in any order.
struct Reduction {
  InstId phi;
  InstId next;
  ir::Intrinsic reduce;  ///< One of llvm.vector.reduce.
};

struct Access {
  InstId inst;
  Value address;  ///< Without its constant offset, so that neighbours share it.
  int64_t offset = 0;
  int64_t size = 0;
  Recurrence recurrence{};        ///< Of `address`.
  std::optional<int64_t> step{};  ///< In bytes, if it is constant.
  bool is_store = false;
  bool is_conditional = false;

  bool is_contiguous() const { return step == size || step == -size; }
};

struct VectorPlan {
  struct Block {
    BlockId id;
    std::vector<BlockId> predecessors{};  ///< None for the header.
    bool is_conditional = false;
  };

  LoopShape loop;
  ExitTest test;
  std::vector<Block> blocks{};  ///< In reverse postorder.
  std::vector<Counter> counters{};
  std::vector<Reduction> reductions{};
  std::vector<Access> accesses{};  ///< In the order in which they run.
  /// Indices of accesses, earlier first, that must be found not to overlap when the loop starts.
  std::vector<std::pair<uint32_t, uint32_t>> checks{};
  std::vector<InstId> needed{};  ///< What is needed for each lane, in the order in which it runs.
  /// The last iteration is left to the scalar loop, as it leaves values for the code after it.
  bool keeps_last_iteration = false;
  /// The lanes of each vector loop, widest first. Each takes what the one before left over.
  std::vector<uint32_t> widths{};

  const Block& block(BlockId id) const { return *std::ranges::find(blocks, id, &Block::id); }
  const Access& access(InstId inst) const {
    return *std::ranges::find(accesses, inst, &Access::inst);
  }
};

struct VectorOptions {
  VectorTarget target;
  uint32_t largest_loop = 0;  ///< In instructions.
  bool is_eager = false;      ///< Spends more code on unrolling and on remainders.
};

/// A quick look at loops that have their usual shape. It may leave dead code.
bool may_have_vector_loops(Function& function, const Aliases& aliases,
                           const VectorOptions& options);
/// Dead code must just have been removed as well. It may leave new dead code.
std::vector<VectorPlan> plan_vector_loops(Function& function, const Aliases& aliases,
                                          const VectorOptions& options);

/// Adds types and declarations to the module, so no other thread may be using that.
void vectorise(Function& function, std::span<const VectorPlan> plans);

// The steps of planning.

/// `insts` are the loop's, in order. `members` gets those that carry the partial result.
std::optional<Reduction> as_reduction(const Function& function, const LoopShape& loop,
                                      std::span<const InstId> insts, InstId phi,
                                      std::vector<InstId>& members);
/// Fills in the checks, and returns the most lanes that may run at once; zero if none may.
uint32_t find_dependences(const Function& function, const Aliases& aliases, VectorPlan& plan);
/// Computes before `position` whether the plan's checks pass, for a loop of that many trips.
Value insert_overlap_checks(Function& function, const VectorPlan& plan, Value trips,
                            InstId position);
/// Fills in the widths, unless vectors would be no faster.
void choose_widths(const Function& function, const VectorOptions& options, uint32_t most_lanes,
                   VectorPlan& plan);

}  // namespace dropforge::opt
