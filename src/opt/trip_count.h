// How often a loop runs, where a counter and a bound that does not change decide that.
#pragma once

#include "opt/loop_shape.h"

namespace dropforge::opt {

/// A branch that runs in every iteration, and stays in the loop while `tested predicate limit`.
/// The counter is an integer that goes up or down by one, towards the limit.
struct ExitTest {
  BlockId block;
  Counter counter;
  bool tests_next;  ///< What is tested is the counter after its step, and not its phi.
  bool rises;
  Predicate predicate;
  Value limit;
};

/// The index among a conditional branch's operands of the target that leaves the loop, or zero.
size_t exit_side(const Function& function, const Loops& loops, LoopId loop, BlockId block);

/// The last such test on the way to the latch. Other exits may end the loop sooner.
std::optional<ExitTest> find_exit_test(const Function& function, const Loops& loops,
                                       const DominatorTree<BlockId>& dominators,
                                       const LoopShape& loop);

/// Calls `visit(loop, test)` for each loop that has such a test. It must leave the edges alone.
template <typename Visit>
void for_each_counted_loop(Function& function, Visit visit) {
  for (const LoopShape& loop : shaped_loops(function)) {
    if (const std::optional<ExitTest> test =
            find_exit_test(function, function.loops(), function.dominators(), loop))
      visit(loop, *test);
  }
}

/// Computes in the preheader how many times the test lets the loop go on: one less than its trips.
/// The result is unsigned, and has the counter's type.
Value insert_repeat_count(Function& function, const LoopShape& loop, const ExitTest& test);

}  // namespace dropforge::opt
