// Puts vector loops before the scalar one, which stays for the remainder and for when they may not
// run:
//
//   too few trips, or arrays overlap ──────────────────────────┐
//   each vector loop, unless too few trips are left for it     │
//   trips are left ────────────────────────────────────── scalar loop
//   exit ──────────────────────────────────────────────────────┘
#include "opt/vector/widen.h"

namespace dropforge::opt {
namespace {

class Vectoriser {
 public:
  Vectoriser(Function& function, const VectorPlan& plan)
      : function_(function), plan_(plan), loop_(plan.loop), block_(plan.loop.preheader) {}

  void run() {
    Value trips = insert_repeat_count(function_, loop_, plan_.test);
    if (function_.type_of(trips) != ir::kI64)
      trips = function_.insert(end(), Opcode::ZExt, ir::kI64, {trips});
    const Value repeats = trips;
    trips = apply(Opcode::Add, repeats, number(1));
    const Value available = plan_.keeps_last_iteration ? repeats : trips;

    Progress progress{number(0)};
    for (const Reduction& reduction : plan_.reductions)
      progress.results.push_back(function_.incoming(reduction.phi, loop_.preheader));
    scalar_ = function_.add_block(loop_.header);
    const Progress resumed = add_phis(scalar_);
    go_on_if(compare(Predicate::Uge, available, number(plan_.widths.back())), scalar_, resumed,
             progress);
    if (!plan_.checks.empty())
      go_on_if(insert_overlap_checks(function_, plan_, trips, end()), scalar_, resumed, progress);
    for (const uint32_t lanes : plan_.widths)
      progress = add_vector_loop(lanes, available, progress);

    add_inputs(resumed, progress, block_);
    if (plan_.keeps_last_iteration) {
      function_.set_jump(block_, scalar_);
    } else {
      function_.set_branch(block_, compare(Predicate::Ne, progress.iterations, trips), scalar_,
                           add_exit(progress));
    }
    for (const Counter& counter : plan_.counters) {
      const Value start = insert_counter_value(function_, function_.terminator(scalar_), counter,
                                               resumed.iterations);
      function_.add_incoming(counter.phi, start, scalar_);
    }
    for (size_t at = 0; at < plan_.reductions.size(); ++at)
      function_.add_incoming(plan_.reductions[at].phi, resumed.results[at], scalar_);
  }

 private:
  InstId end() const { return function_.terminator(block_); }
  Value number(int64_t number) const { return function_.module.integer(ir::kI64, number); }
  Value apply(Opcode opcode, Value left, Value right) {
    return function_.insert(end(), opcode, ir::kI64, {left, right});
  }
  Value compare(Predicate predicate, Value left, Value right) {
    return function_.insert_compare(end(), predicate, left, right);
  }

  Progress add_phis(BlockId block) {
    Progress phis{function_.insert_phi(block, ir::kI64)};
    for (const Reduction& reduction : plan_.reductions)
      phis.results.emplace_back(function_.insert_phi(block, function_[reduction.phi].type));
    return phis;
  }
  void add_inputs(const Progress& phis, const Progress& inputs, BlockId from) {
    function_.add_incoming(phis.iterations.inst(), inputs.iterations, from);
    for (size_t at = 0; at < phis.results.size(); ++at)
      function_.add_incoming(phis.results[at].inst(), inputs.results[at], from);
  }

  // Continues in a new block, or else takes `progress` to the phis of another.
  void go_on_if(Value condition, BlockId otherwise, const Progress& phis,
                const Progress& progress) {
    const BlockId next = function_.add_block(otherwise);
    add_inputs(phis, progress, block_);
    function_.set_branch(block_, condition, next, otherwise, Likelihood::Plausible);
    block_ = next;
  }

  Progress add_vector_loop(uint32_t lanes, Value available, const Progress& start) {
    const BlockId joined = function_.add_block(scalar_);
    const Progress phis = add_phis(joined);
    // Each width divides the ones before it, so what they have done is a multiple of this one too.
    const Value limit = apply(Opcode::And, available, number(-int64_t{lanes}));
    const bool must_run = lanes == plan_.widths.back() && lanes == plan_.widths.front();
    if (!must_run) go_on_if(compare(Predicate::Ne, limit, start.iterations), joined, phis, start);
    const BlockId after = function_.add_block(joined);
    const BlockId body = function_.add_block(after);
    function_.set_jump(block_, body);
    add_inputs(phis, widen(function_, plan_, {block_, body, after, lanes}, start, limit), after);
    block_ = joined;
    return phis;
  }

  // A block on the scalar loop's way out, where its results meet those of the vector loops.
  BlockId add_exit(const Progress& finished) {
    const Inst last = function_[function_.terminator(loop_.latch)];
    const BlockId exit = last.words[last.words[1] == Value(loop_.header) ? 2 : 1].block();
    const BlockId joined = function_.add_block(exit);
    function_.retarget(loop_.latch, exit, joined);
    function_.copy_incoming(exit, loop_.latch, joined);
    for (size_t at = 0; at < plan_.reductions.size(); ++at) {
      const InstId result = plan_.reductions[at].next;
      const InstId phi = function_.insert_phi(joined, function_[result].type);
      function_.add_incoming(phi, finished.results[at], block_);
      function_.add_incoming(phi, copy_for_loop(result), loop_.latch);
      function_.body->replace(result, phi);
    }
    return joined;
  }

  // Gives the loop's own uses a copy, so that the original has only those outside.
  InstId copy_for_loop(InstId original) {
    ir::Body& body = *function_.body;
    const std::vector<Value> operands(body.operands(original).begin(),
                                      body.operands(original).end());
    const InstId copy = body.create(Inst(body[original]), operands);
    body.insert_before(original, copy);
    function_.copy_place(body, original, copy);
    for (const VectorPlan::Block& block : plan_.blocks) {
      for (const InstId id : body.insts(block.id))
        std::ranges::replace(body.operands(id), Value(original), Value(copy));
    }
    return copy;
  }

  Function& function_;
  const VectorPlan& plan_;
  const LoopShape& loop_;
  BlockId block_;   ///< Where code goes next.
  BlockId scalar_;  ///< The scalar loop's new preheader.
};

}  // namespace

void vectorise(Function& function, std::span<const VectorPlan> plans) {
  for (const VectorPlan& plan : plans) Vectoriser(function, plan).run();
  function.tidy_flow();
}

}  // namespace dropforge::opt
