#include "opt/trip_count.h"

namespace dropforge::opt {
namespace {

constexpr int kMostBlocksTried = 16;

bool is_strict(Predicate predicate) {
  return as_unsigned(predicate) != Predicate::Ule && as_unsigned(predicate) != Predicate::Uge;
}

// A test that allows the limit itself would hold for ever at the end of the type's range. One of
// the phi may also hold once more than the type can count, in a loop that another exit ends.
bool is_sure_to_fail(const Function& function, const ExitTest& test) {
  if (is_equality(test.predicate)) return test.predicate == Predicate::Ne;
  const bool wants_less = as_unsigned(test.predicate) == Predicate::Ult ||
                          as_unsigned(test.predicate) == Predicate::Ule;
  if (wants_less != test.rises) return false;
  return is_strict(test.predicate) || (test.tests_next && is_signed(test.predicate) &&
                                       function.has_flag(test.counter.next, ir::kNoSignedWrap));
}

std::optional<ExitTest> test_in(const Function& function, const Loops& loops, const LoopShape& loop,
                                BlockId block) {
  const size_t side = exit_side(function, loops, loop.id, block);
  const Value flag = side != 0 ? function.operand(function.terminator(block), 0) : Value();
  if (!function.is(flag, Opcode::ICmp)) return std::nullopt;
  Predicate predicate = function[flag.inst()].predicate();
  if (side == 1) predicate = inverse(predicate);
  Value tested = function.operand(flag, 0);
  Value limit = function.operand(flag, 1);
  if (!is_invariant(function, loops, loop.id, limit)) {
    std::swap(tested, limit);
    predicate = swapped(predicate);
  }
  const Value phi = function.is(tested, Opcode::Add) ? function.operand(tested, 0) : tested;
  if (!function.is(phi, Opcode::Phi) || function.block_of(phi) != loop.header ||
      function.width(function.type_of(phi)) < 8 || !is_invariant(function, loops, loop.id, limit))
    return std::nullopt;
  const std::optional<Counter> counter = as_counter(function, loops, loop, phi.inst());
  if (!counter || (tested != phi && tested != counter->next)) return std::nullopt;
  const std::optional<int64_t> step = function.number(counter->step);
  if (step != 1 && step != -1) return std::nullopt;
  const ExitTest test{block, *counter, tested != phi, step == 1, predicate, limit};
  return is_sure_to_fail(function, test) ? std::optional(test) : std::nullopt;
}

}  // namespace

size_t exit_side(const Function& function, const Loops& loops, LoopId loop, BlockId block) {
  const Inst& last = function[function.terminator(block)];
  if (last.opcode != Opcode::CondBr) return 0;
  return !loops.contains(loop, last.words[1].block())   ? 1
         : !loops.contains(loop, last.words[2].block()) ? 2
                                                        : 0;
}

std::optional<ExitTest> find_exit_test(const Function& function, const Loops& loops,
                                       const DominatorTree<BlockId>& dominators,
                                       const LoopShape& loop) {
  BlockId block = loop.latch;
  for (int tried = 0; tried < kMostBlocksTried && block != loop.preheader; ++tried) {
    if (loops.loop_of(block) == loop.id) {
      if (const std::optional<ExitTest> test = test_in(function, loops, loop, block)) return test;
    }
    block = dominators.parent(block);
  }
  return std::nullopt;
}

Value insert_repeat_count(Function& function, const LoopShape& loop, const ExitTest& test) {
  const InstId end = function.terminator(loop.preheader);
  const Counter& counter = test.counter;
  const TypeId type = function[counter.phi].type;
  const Value first = test.tests_next
                          ? function.insert(end, Opcode::Add, type, {counter.start, counter.step})
                          : counter.start;
  Value count = test.rises ? function.insert(end, Opcode::Sub, type, {test.limit, first})
                           : function.insert(end, Opcode::Sub, type, {first, test.limit});
  if (test.predicate == Predicate::Ne) return count;
  if (!is_strict(test.predicate))
    count = function.insert(end, Opcode::Add, type, {count, function.module.integer(type, 1)});

  // A step that cannot wrap leaves the count at zero where only the start passes the test. That is
  // what the loop's guard has usually tested, so the choice below goes away.
  const bool start_will_do =
      is_signed(test.predicate) && function.has_flag(counter.next, ir::kNoSignedWrap);
  const Value repeats = function.insert_compare(end, test.predicate,
                                                start_will_do ? counter.start : first, test.limit);
  return function.insert(end, Opcode::Select, type, {repeats, count, function.module.zero(type)});
}

}  // namespace dropforge::opt
