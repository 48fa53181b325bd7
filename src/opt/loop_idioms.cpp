#include "opt/loop_idioms.h"

#include <algorithm>
#include <bit>

#include "opt/recurrences.h"
#include "opt/trip_count.h"

namespace dropforge::opt {
namespace {

constexpr size_t kMostCounters = 8, kLargestIdiom = 16;

// Calls `change` for each loop that has an exit test.
template <typename Change>
bool change_counted_loops(Function& function, Change change) {
  const ir::Cfg& cfg = function.cfg();
  const Loops& loops = function.loops();
  const DominatorTree<BlockId>& dominators = function.dominators();
  bool has_changed = false;
  for (const LoopId id : loops.ids()) {
    const std::optional<LoopShape> loop = shape_of(cfg, loops, id);
    if (!loop || !function.is(function.terminator(loop->preheader), Opcode::Br)) continue;
    if (const std::optional<ExitTest> test = find_exit_test(function, loops, dominators, *loop))
      has_changed |= change(loops, *loop, *test);
  }
  return has_changed;
}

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
  const Inst compare{.opcode = Opcode::ICmp,
                     .detail = static_cast<uint8_t>(leaves_if_true ? Predicate::Eq : Predicate::Ne),
                     .type = ir::kI1};
  const InstId branch = function.terminator(test.block);
  function[index.next].flags = 0;  // Its last step may overflow, which did not matter so far.
  const Value flag = function.insert(branch, compare, {index.next, end});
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

// The byte that every byte of the value is, or none.
Value repeated_byte(const Function& function, Value value) {
  const TypeId type = function.type_of(value);
  if (type == ir::kI8) return value;
  if (type.index > ir::kPtr.index || type == ir::kI1 || type == ir::kX86Fp80) return {};
  if (function.number(value) == -1) return function.module.integer(ir::kI8, -1);
  return value == function.module.zero(type) ? function.module.zero(ir::kI8) : Value();
}

bool fill_before(Function& function, const Loops& loops, const LoopShape& loop,
                 const ExitTest& test, InstId store) {
  const Library& library = function.facts.library;
  const Value content = function.operand(store, 0);
  const Value address = function.operand(store, 1);
  const Value byte = repeated_byte(function, content);
  Recurrences recurrences(function, loops, loop);
  if (!byte || !is_invariant(function, loops, loop.id, content) || !recurrences.has(address) ||
      function[test.counter.phi].type != ir::kI64 || !library.may_call_memset(function.id))
    return false;
  const Recurrence places = recurrences.of(address);
  const auto size = static_cast<int64_t>(function.layout.store_size(function.type_of(content)));
  if (function.number(places.step) != size) return false;
  const Value trips = recurrences.insert(Opcode::Add, insert_repeat_count(function, loop, test),
                                         function.module.integer(ir::kI64, 1));
  const Value bytes = recurrences.insert(Opcode::Mul, trips, places.step);
  const Library::Callee callee = library.use_memset();
  Inst call{.opcode = Opcode::Call};
  call.set_extra(callee.site.index);
  function.insert(function.terminator(loop.preheader), call,
                  {callee.function, places.start, byte, bytes, function.module.zero(ir::kI1)});
  function.body->erase(store);
  return true;
}

// The values that a loop of one block ends with, where a formula gives them.
class Finals {
 public:
  Finals(Function& function, const Loops& loops, const LoopShape& loop)
      : function_(function), loop_(loop), recurrences_(function, loops, loop) {}

  bool has(Value value) const { return recurrences_.has(value) || sum_phi(value); }

  Value of(Value value, Value repeats) {
    const auto apply = [&](Opcode opcode, Value left, Value right) {
      return recurrences_.insert(opcode, left, right);
    };
    if (recurrences_.has(value)) {
      const Recurrence own = recurrences_.of(value);
      return apply(function_.type_of(value) == ir::kPtr ? Opcode::GetElementPtr : Opcode::Add,
                   own.start, apply(Opcode::Mul, own.step, repeats));
    }
    const Value phi = sum_phi(value);
    const Recurrence term = recurrences_.of(other_operand(value, phi));
    // r * (r + 1) / 2, halving the even factor first so that no bit is lost.
    const Value one = function_.module.integer(ir::kI64, 1);
    const Value half =
        apply(Opcode::Add, apply(Opcode::LShr, repeats, one), apply(Opcode::And, repeats, one));
    const Value steps = apply(Opcode::Mul, half, apply(Opcode::Or, repeats, one));
    const Value starts = apply(Opcode::Mul, term.start, apply(Opcode::Add, repeats, one));
    return apply(Opcode::Add, function_.incoming(phi.inst(), loop_.preheader),
                 apply(Opcode::Add, starts, apply(Opcode::Mul, term.step, steps)));
  }

 private:
  Value other_operand(Value sum, Value phi) const {
    return function_.operand(sum, function_.operand(sum, 0) == phi ? 1 : 0);
  }

  // The phi that this addition carries forward, if what it adds steps with the loop; or none.
  Value sum_phi(Value value) const {
    if (!function_.is(value, Opcode::Add)) return {};
    for (const size_t index : {0, 1}) {
      const Value phi = function_.operand(value, index);
      if (function_.is(phi, Opcode::Phi) && function_.block_of(phi) == loop_.header &&
          function_.incoming(phi.inst(), loop_.latch) == value &&
          recurrences_.has(other_operand(value, phi)))
        return phi;
    }
    return {};
  }

  Function& function_;
  LoopShape loop_;
  Recurrences recurrences_;
};

bool replace_idiom(Function& function, const Loops& loops, const LoopShape& loop,
                   const ExitTest& test) {
  if (loops[loop.id].size != 1) return false;
  InstId store;
  std::vector<InstId> results;
  std::vector<Value> operands;
  for (const InstId id : function.body->insts(loop.header)) {
    const Inst& inst = function[id];
    if (inst.opcode == Opcode::Store && inst.flags == 0 && !store) {
      store = id;
    } else if (inst.opcode != Opcode::Phi && inst.opcode != Opcode::CondBr &&
               !function.is_speculatable(inst)) {
      return false;
    }
    if (results.size() == kLargestIdiom || !function.use_counts.contains(id)) return false;
    results.push_back(id);
    for (const Value operand : function.body->operands(inst)) operands.push_back(operand);
  }
  std::erase_if(results, [&](InstId id) {
    return std::ranges::count(operands, Value(id)) == function.use_counts[id];
  });
  Finals finals(function, loops, loop);
  const auto is_known = [&](InstId id) {
    return function[test.counter.phi].type == ir::kI64 && finals.has(id);
  };
  if (!std::ranges::all_of(results, is_known) ||
      (store && !fill_before(function, loops, loop, test, store)))
    return false;

  // The block is left to run once, for nothing.
  const Value repeats = insert_repeat_count(function, loop, test);
  operands.clear();
  for (const InstId id : results) operands.push_back(finals.of(id, repeats));
  for (size_t at = 0; at < results.size(); ++at) function.body->replace(results[at], operands[at]);
  const size_t side = exit_side(function, loops, loop.id, loop.header);
  function[function.terminator(loop.header)].words[0] =
      function.module.integer(ir::kI1, side == 1 ? 1 : 0);
  return true;
}

}  // namespace

bool merge_counters(Function& function) {
  const DominatorTree<BlockId>& dominators = function.dominators();
  return change_counted_loops(function,
                              [&](const Loops& loops, const auto& loop, const auto& test) {
                                return merge_counters_of(function, loops, dominators, loop, test);
                              });
}

bool replace_loop_idioms(Function& function) {
  return change_counted_loops(function,
                              [&](const Loops& loops, const auto& loop, const auto& test) {
                                return replace_idiom(function, loops, loop, test);
                              });
}

}  // namespace dropforge::opt
