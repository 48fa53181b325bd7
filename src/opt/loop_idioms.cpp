#include "opt/loop_idioms.h"

#include <algorithm>

#include "opt/recurrences.h"
#include "opt/trip_count.h"

namespace dropforge::opt {
namespace {

constexpr size_t kLargestIdiom = 16;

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
  function.insert(function.terminator(loop.preheader),
                  Function::call_record(callee.site, ir::kVoid),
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

bool replace_loop_idioms(Function& function) {
  const Loops& loops = function.loops();
  bool has_changed = false;
  for_each_counted_loop(function, [&](const LoopShape& loop, const ExitTest& test) {
    has_changed |= replace_idiom(function, loops, loop, test);
  });
  return has_changed;
}

}  // namespace dropforge::opt
