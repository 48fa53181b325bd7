#include "opt/counters.h"

#include <algorithm>
#include <bit>

#include "opt/trip_count.h"

namespace dropforge::opt {
namespace {

constexpr size_t kMostCounters = 8;

void widen(Function& function, const LoopShape& loop, const Counter& counter, Opcode extension) {
  const uint16_t promise = extension == Opcode::SExt ? ir::kNoSignedWrap : ir::kNoUnsignedWrap;
  const TypeId narrow = function[counter.phi].type;
  const InstId way_in = function.terminator(loop.preheader);
  const InstId wide = function.insert_phi(loop.header, ir::kI64);
  const Value step = function.insert(way_in, extension, ir::kI64, {counter.step});
  const Value next = function.insert(
      counter.next, {.opcode = Opcode::Add, .flags = promise, .type = ir::kI64}, {wide, step});
  function.add_incoming(wide, function.insert(way_in, extension, ir::kI64, {counter.start}),
                        loop.preheader);
  function.add_incoming(wide, next, loop.latch);
  // The promise on each truncation is what lets an extension of it fold away.
  const Inst truncation{.opcode = Opcode::Trunc, .flags = promise, .type = narrow};
  function.body->replace(counter.next, function.insert(counter.next, truncation, {next}));
  function.body->replace(counter.phi,
                         function.insert(function.top_of(loop.header), truncation, {wide}));
}

// Its phi, its step and the test use each other, and nothing else does.
bool only_counts_trips(const Function& function, const ExitTest& test) {
  return function.has_one_use(function.operand(function.terminator(test.block), 0)) &&
         function.use_counts.get(test.counter.phi) + function.use_counts.get(test.counter.next) ==
             3;
}

// The index moves by one, so it meets its last value no sooner than the old test fails.
void test_index_instead(Function& function, const Loops& loops, const LoopShape& loop,
                        const ExitTest& test, const Counter& index) {
  const InstId way_in = function.terminator(loop.preheader);
  const Opcode advance = function.number(index.step) == 1 ? Opcode::Add : Opcode::Sub;
  Value start = index.start;
  if (!function.number(start)) {
    // Nothing has depended on it so far, so it may be undefined.
    start = function.insert(way_in, Opcode::Freeze, ir::kI64, {start});
    const std::span<Value> entries = function.body->operands(index.phi);
    entries[entries[1] == Value(loop.preheader) ? 0 : 2] = start;
  }
  const Value last = function.insert(way_in, advance, ir::kI64,
                                     {start, insert_repeat_count(function, loop, test)});
  const Value end = function.insert(way_in, Opcode::Add, ir::kI64, {last, index.step});
  const bool leaves_if_true = exit_side(function, loops, loop.id, test.block) == 1;
  const InstId branch = function.terminator(test.block);
  function[index.next].flags = 0;  // Its last step may overflow, which did not matter so far.
  const Value flag = function.insert_compare(branch, leaves_if_true ? Predicate::Eq : Predicate::Ne,
                                             index.next, end);
  function[branch].words[0] = flag;
}

bool merge_counters_of(Function& function, const Loops& loops,
                       const DominatorTree<BlockId>& dominators, const LoopShape& loop,
                       const ExitTest& test) {
  if (function[test.counter.phi].type != ir::kI64) return false;
  std::vector<Counter> others;
  function.for_each_phi(loop.header, [&](InstId phi) {
    if (phi == test.counter.phi || function[phi].type != ir::kI64 || others.size() == kMostCounters)
      return;
    if (const std::optional<Counter> counter = as_counter(function, loops, loop, phi))
      others.push_back(*counter);
  });
  const auto index = std::ranges::find_if(others, [&](const Counter& counter) {
    const std::optional<int64_t> step = function.number(counter.step);
    return (step == 1 || step == -1) &&
           dominators.dominates(function[counter.next].block, test.block);
  });
  const bool changes_test = index != others.end() && only_counts_trips(function, test);
  if (changes_test) test_index_instead(function, loops, loop, test, *index);

  const Counter kept = changes_test ? *index : test.counter;
  bool has_merged = false;
  for (const Counter& other : others) {
    // An address mode does such a multiplication for nothing.
    const int64_t scale = function.number(other.step).value_or(0);
    if (other.phi == kept.phi || function.number(kept.step) != 1 || scale < 1 || scale > 8 ||
        !std::has_single_bit(static_cast<uint64_t>(scale)) || !function.number(other.start) ||
        !function.number(kept.start))
      continue;
    const InstId top = function.top_of(loop.header);
    const Value trip = function.insert(top, Opcode::Sub, ir::kI64, {kept.phi, kept.start});
    const Value distance = function.insert(top, Opcode::Mul, ir::kI64, {trip, other.step});
    function.body->replace(other.phi,
                           function.insert(top, Opcode::Add, ir::kI64, {distance, other.start}));
    has_merged = true;
  }
  return changes_test || has_merged;
}

// Something that runs after the counter's step may still read its phi.
bool outlives_step(const Function& function, const Counter& counter, BlockId latch) {
  constexpr int kFarthest = 32;
  InstId id = function.terminator(latch);
  for (int step = 0; id && step < kFarthest; ++step, id = function[id].previous) {
    if (id == counter.next) return false;
    if (std::ranges::count(function.body->operands(function[id]), Value(counter.phi)) != 0) break;
  }
  return true;
}

void delay_step(Function& function, const Counter& counter, BlockId latch) {
  const InstId last = function.terminator(latch);
  const Value flag = function.is(last, Opcode::CondBr) ? function.operand(last, 0) : Value();
  const bool moves_test = function.is(flag, Opcode::ICmp) && function.has_one_use(flag) &&
                          function.block_of(flag) == latch;
  const auto reads_it = [&](Value user) {
    return std::ranges::count(function.body->operands(user.inst()), Value(counter.next));
  };
  const bool has_other_users = function.use_counts.get(counter.next) !=
                               reads_it(counter.phi) + (moves_test ? reads_it(flag) : 0);
  if (has_other_users && !function.facts.is_eager) return;
  if (moves_test) function.move_before(last, flag.inst());
  const InstId position = moves_test ? flag.inst() : last;
  if (!has_other_users) return function.move_before(position, counter.next);
  const Value second_step =
      function.insert(position, Inst(function[counter.next]), {counter.phi, counter.step});
  for (const InstId user : {counter.phi, moves_test ? flag.inst() : counter.phi})
    std::ranges::replace(function.body->operands(user), Value(counter.next), second_step);
}

}  // namespace

bool widen_counters(Function& function) {
  const size_t inst_limit = function.body->inst_limit();
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  // For each phi, how something that is computed from it is extended.
  SideTable<InstId, Opcode> extensions(function.body->inst_limit(), Opcode::Erased);
  const auto note = [&](const auto& self, Value value, Opcode extension, int depth) -> void {
    const Opcode opcode = function.opcode(value);
    if (opcode == Opcode::Phi && extensions[value.inst()] != Opcode::SExt)
      extensions[value.inst()] = extension;
    if (depth == 0 || (opcode != Opcode::Add && opcode != Opcode::Sub && opcode != Opcode::Mul &&
                       opcode != Opcode::Shl))
      return;
    if (!function.has_flag(value, ir::kNoSignedWrap)) return;
    for (const size_t index : {0, 1})
      self(self, function.operand(value, index), extension, depth - 1);
  };
  for (const BlockId block : cfg.order()) {
    if (!loops.loop_of(block)) continue;
    for (const InstId id : function.body->insts(block)) {
      const Opcode opcode = function[id].opcode;
      if ((opcode == Opcode::SExt || opcode == Opcode::ZExt) && function[id].type == ir::kI64)
        note(note, function.operand(id, 0), opcode, 3);
    }
  }
  for (const LoopShape& loop : shaped_loops(function)) {
    std::vector<Counter> counters;
    function.for_each_phi(loop.header, [&](InstId phi) {
      if (function[phi].type != ir::kI32 || extensions.get(phi) < Opcode::Trunc) return;
      if (const std::optional<Counter> counter = as_counter(function, loops, loop, phi))
        counters.push_back(*counter);
    });
    for (const Counter& counter : counters) {
      if (extensions[counter.phi] == Opcode::ZExt &&
          function.has_flag(counter.next, ir::kNoUnsignedWrap)) {
        widen(function, loop, counter, Opcode::ZExt);
      } else if (function.has_flag(counter.next, ir::kNoSignedWrap)) {
        widen(function, loop, counter, Opcode::SExt);
      }
    }
  }
  return function.body->inst_limit() != inst_limit;
}

bool merge_counters(Function& function) {
  const Loops& loops = function.loops();
  const DominatorTree<BlockId>& dominators = function.dominators();
  bool has_changed = false;
  for_each_counted_loop(function, [&](const LoopShape& loop, const ExitTest& test) {
    has_changed |= merge_counters_of(function, loops, dominators, loop, test);
  });
  return has_changed;
}

void delay_counter_steps(Function& function) {
  const ir::Cfg& cfg = function.cfg();
  if (cfg.order().size() == 1) return;
  const Loops& loops = function.loops();
  for (const LoopId id : loops.ids()) {
    const std::span<const BlockId> ways_in = cfg.predecessors(loops[id].header);
    if (ways_in.size() != 2) continue;
    const size_t back = loops.contains(id, ways_in[0]) ? 0 : 1;
    const LoopShape loop{id, loops[id].header, ways_in[1 - back], ways_in[back]};
    if (loops.loop_of(loop.latch) != id) continue;
    function.for_each_phi(loop.header, [&](InstId phi) {
      const std::optional<Counter> counter = as_counter(function, loops, loop, phi);
      if (counter && function.number(counter->step) &&
          outlives_step(function, *counter, loop.latch))
        delay_step(function, *counter, loop.latch);
    });
  }
}

}  // namespace dropforge::opt
