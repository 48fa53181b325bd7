#include "opt/strength.h"

#include <bit>

#include "opt/fold.h"
#include "opt/loop_shape.h"

namespace dropforge::opt {
namespace {

constexpr int kMostNewCounters = 5, kDeepest = 8;

// Values in one loop that are `invariant + counter * invariant`, for one counter each.
class Reducer {
 public:
  explicit Reducer(Function& function)
      : function_(function),
        loops_(function.loops()),
        dominators_(function.dominators()),
        terms_(function.body->inst_limit()) {}

  bool run() {
    for (const LoopShape& loop : shaped_loops(function_)) {
      if (loops_[loop.id].is_innermost) visit(loop);
    }
    for (const auto& [id, replacement] : replacements_) function_.body->replace(id, replacement);
    return !replacements_.empty();
  }

 private:
  struct Term {
    LoopId loop{};
    uint32_t counter = 0;
    uint8_t depth = 0;
    /// Instructions, not counting what an address mode or a constant addend does.
    uint8_t work = 0;
    bool multiplies = false;
  };

  void visit(const LoopShape& loop) {
    loop_ = loop;
    new_counters_ = 0;
    counters_.clear();
    function_.for_each_phi(loop.header, [&](InstId phi) {
      const std::optional<Counter> counter = as_counter(function_, loops_, loop, phi);
      if (!counter || function_.width(function_[phi].type) < 32) return;
      terms_.set(phi, {loop.id, static_cast<uint32_t>(counters_.size())});
      counters_.push_back(*counter);
    });
    if (counters_.empty()) return;
    for (const BlockId block : loops_.nodes(loop.id)) {
      if (loops_.loop_of(block) != loop.id) continue;
      for (const InstId id : function_.body->insts(block)) {
        if (function_[id].opcode == Opcode::Phi || classify(id)) continue;
        for (size_t index = 0; index < function_.body->operands(id).size(); ++index)
          reduce(function_.operand(id, index));
      }
    }
  }

  bool is_term(Value value) const {
    return value.is_local() && terms_.get(value.inst()).loop == loop_.id;
  }
  bool is_invariant(Value value) const {
    return opt::is_invariant(function_, loops_, loop_.id, value);
  }

  bool classify(InstId id) {
    const Opcode opcode = function_[id].opcode;
    const bool is_offset = function_.is_offset(id);
    if (!is_offset && opcode != Opcode::Add && opcode != Opcode::Sub && opcode != Opcode::Mul &&
        opcode != Opcode::Shl)
      return false;
    const Value left = function_.operand(id, 0);
    const Value right = function_.operand(id, 1);
    const bool is_left = is_term(left);
    if (is_left ? !is_invariant(right)
                : !is_term(right) || !is_invariant(left) || opcode == Opcode::Shl)
      return false;
    const std::optional<int64_t> number = function_.number(right);
    // A constant offset costs nothing, and addresses that differ by one should share the rest.
    if ((is_offset && number) || (opcode == Opcode::Shl && !number)) return false;
    Term term = terms_[(is_left ? left : right).inst()];
    if (++term.depth > kDeepest) return false;
    term.multiplies |= opcode == Opcode::Mul;
    const bool is_free =
        (opcode == Opcode::Shl && *number <= 3 && term.depth == 1) || (is_offset && !is_left);
    term.work += is_free ? 0 : 1;
    terms_.set(id, term);
    return true;
  }

  Value emit(const Inst& inst, Value left, Value right) {
    Inst plain = inst;
    plain.flags = 0;
    return function_.insert(function_.terminator(loop_.preheader), plain, {left, right});
  }

  // The term's value, before the loop, if its counter were `start`.
  Value evaluate(Value value, Value start) {
    if (!is_term(value)) return value;
    if (function_.is(value, Opcode::Phi)) return start;
    const Value left = evaluate(function_.operand(value, 0), start);
    const Value right = evaluate(function_.operand(value, 1), start);
    return emit(function_[value.inst()], left, right);
  }

  // How much the term grows when its counter grows by `step`.
  Value growth(Value value, Value step) {
    if (function_.is(value, Opcode::Phi)) return step;
    const Inst inst = function_[value.inst()];
    const bool is_left = is_term(function_.operand(value, 0));
    const Value inner = growth(function_.operand(value, is_left ? 0 : 1), step);
    const bool is_negated = inst.opcode == Opcode::Sub && !is_left;
    if (!is_negated && inst.opcode != Opcode::Mul && inst.opcode != Opcode::Shl) return inner;
    const Value left = is_negated ? function_.module.zero(inst.type) : inner;
    const Value right = is_negated ? inner : function_.operand(value, is_left ? 1 : 0);
    const Value folded = fold(function_, inst, {{left, right}});
    return folded ? folded : emit(inst, left, right);
  }

  void reduce(Value value) {
    if (!is_term(value)) return;
    const InstId id = value.inst();
    const Term term = terms_[id];
    const bool is_address = function_.is_offset(value);
    if (term.work == 0 || (!is_address && !term.multiplies)) return;
    const Counter counter = counters_[term.counter];
    const TypeId type = function_[id].type;
    const TypeId counted = function_[counter.phi].type;
    const Inst add =
        is_address ? Function::offset_record(type) : Inst{.opcode = Opcode::Add, .type = type};

    const std::optional<int64_t> scale =
        function_.number(growth(value, function_.module.integer(counted, 1)));
    if (is_address && scale > 0 && scale <= 8 &&
        std::has_single_bit(static_cast<uint64_t>(*scale))) {
      const Value base = evaluate(value, function_.module.zero(counted));
      const Value shift =
          function_.module.integer(counted, std::countr_zero(static_cast<uint64_t>(*scale)));
      const Value index = function_.insert(id, Opcode::Shl, counted, {counter.phi, shift});
      return replace(id, function_.insert(id, add, {base, index}));
    }
    if (new_counters_ == kMostNewCounters ||
        !dominators_.dominates(function_[id].block, loop_.latch))
      return;
    ++new_counters_;
    const InstId phi = function_.insert_phi(loop_.header, type);
    const Value step = growth(value, counter.step);
    function_.add_incoming(phi, evaluate(value, counter.start), loop_.preheader);
    function_.add_incoming(
        phi, function_.insert(function_.terminator(loop_.latch), add, {phi, step}), loop_.latch);
    replace(id, phi);
  }

  // Terms that were built on this one still need its old form, so it goes only at the end.
  void replace(InstId id, Value replacement) {
    terms_[id].work = 0;
    replacements_.emplace_back(id, replacement);
  }

  Function& function_;
  const Loops& loops_;
  const DominatorTree<BlockId>& dominators_;
  LoopShape loop_;
  int new_counters_ = 0;
  std::vector<Counter> counters_;
  SideTable<InstId, Term> terms_;
  std::vector<std::pair<InstId, Value>> replacements_;
};

}  // namespace

bool reduce_strength(Function& function) { return Reducer(function).run(); }

}  // namespace dropforge::opt
