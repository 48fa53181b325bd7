#include "opt/pipeline.h"

#include <algorithm>

#include "ir/function_features.h"
#include "opt/canonicalise.h"
#include "opt/compact.h"
#include "opt/counters.h"
#include "opt/dead_code.h"
#include "opt/dead_globals.h"
#include "opt/flow_cleanup.h"
#include "opt/fusion.h"
#include "opt/hoist.h"
#include "opt/inline.h"
#include "opt/late.h"
#include "opt/likelihoods.h"
#include "opt/loop_copies.h"
#include "opt/loop_idioms.h"
#include "opt/promote.h"
#include "opt/queries.h"
#include "opt/ranges.h"
#include "opt/simplify.h"
#include "opt/strength.h"
#include "opt/summary.h"
#include "opt/vector/plan.h"
#include "opt/versioning.h"
#include "support/parallel.h"

namespace dropforge::opt {
namespace {

// One thread's passes, with their scratch.
class Optimiser {
 public:
  Optimiser(Facts& facts, const Settings& settings)
      : settings_(settings),
        timings_(settings.timings != nullptr ? &own_timings : nullptr),
        function_(facts) {}

  // Needs nothing of other functions, and shows where the addresses of globals go.
  void enter_ssa_form(ir::GlobalId id) {
    function_.open(id);
    pass("canonicalise", [&] { canonicalise(function_); });
    if (function_.facts[id].is_optimised_copy) return;
    promote();
    pass("canonicalise", [&] { apply_expectations(function_); });
  }

  // Leaves the function as its callers should see it. One that is likely to vanish into its only
  // caller is just tidied, as all the rest would be done to it again there.
  Summary optimise(ir::GlobalId id) {
    function_.open(id);
    if (!function_.facts[id].is_optimised_copy) inline_and_simplify();
    pass("canonicalise", [&] { compact(function_); });
    Summary summary = pass("inline", [&] { return summarise(function_); });
    summary.inlined_depth = inliner_.take_inlined_depth();
    return summary;
  }

  void answer_queries(ir::GlobalId id) {
    function_.open(id);
    if (!pass("simplify", [&] { return opt::answer_queries(function_); })) return;
    promote();  // A slot's address may have gone nowhere else.
    remove_dead_code();
    simplify(Loads::Forward);
    transform();
  }

  // Once nothing will inline it any more. If it has loops to vectorise, the rest must wait for
  // that.
  std::vector<VectorPlan> prepare_for_back_end(ir::GlobalId id) {
    function_.open(id);
    if (function_.facts[id].is_optimised_copy) {
      pass("late", [&] { finish(function_); });
      return {};
    }
    remove_dead_code();
    if (function_.facts.is_called_just_once(id)) transform();
    if (!has_loops()) {
      complete();
      return {};
    }
    if (can_copy_blocks()) specialise_loops();
    std::vector<VectorPlan> plans = has_loops() ? plan_vectors() : std::vector<VectorPlan>();
    if (plans.empty()) complete_loops();
    return plans;
  }

  void vectorise(ir::GlobalId id, std::span<const VectorPlan> plans) {
    function_.open(id);
    pass("vectorise", [&] { opt::vectorise(function_, plans); });
  }

  void complete_vectorised(ir::GlobalId id) {
    function_.open(id);
    remove_dead_code();
    simplify(Loads::Keep);
    complete_loops();
  }

  void tidy(ir::GlobalId id) {
    enter_ssa_form(id);
    remove_dead_code();
    simplify(Loads::Forward);
    restructure();
    pass("dead code", [&] { dead_code_.remove_stores(); });
    remove_dead_code();
    pass("late", [&] { finish(function_); });
  }

  Timings own_timings;
  RefcountStatistics pruned;

 private:
  using Loads = Simplifier::Loads;

  template <typename Pass>
  std::invoke_result_t<Pass> pass(std::string_view name, Pass run) {
    return run_pass(timings_, settings_.trace, name, run, [&] { return function_.text(); });
  }

  bool is_eager() const { return function_.facts.is_eager; }
  bool promote() {
    return pass("promote", [&] { return promoter_.run(); });
  }
  void remove_dead_code() {
    pass("dead code", [&] { dead_code_.remove(); });
  }
  bool has_loops() {
    return pass("loops", [&] {
      return function_.cfg().order().size() > 1 && function_.loops().size() != 0;
    });
  }

  void simplify(Loads loads) {
    pass("simplify", [&] { simplifier_.run(loads); });
    remove_dead_code();
    pass("flow", [&] { flow_.merge_blocks(); });
  }

  bool inline_calls() {
    if (!pass("inline", [&] { return inliner_.run(); })) return false;
    promote();
    remove_dead_code();
    return true;
  }

  void inline_and_simplify() {
    remove_dead_code();
    if (function_.module[function_.id].personality)
      pass("inline", [&] { inliner_.drop_needless_unwinding(); });
    if (pass("inline", [&] { return inliner_.has_candidates(); })) {
      simplify(Loads::Keep);  // Finds constant arguments, and calls that never run.
      // A function that was passed as an argument may now be called by name.
      if (inline_calls() && is_eager() && inliner_.has_indirect_calls()) {
        simplify(Loads::Forward);
        inline_calls();
      }
    }
    simplify(Loads::Forward);
    if (!function_.facts.is_called_just_once(function_.id)) transform();
  }

  // Without the calls that it removes, more blocks can be threaded and more loads hoisted.
  bool prune_refcounts() {
    if (!settings_.refcounts) return false;
    remove_dead_code();
    const RefcountStatistics removed = pass("refcounts", [&] {
      return opt::prune_refcounts(function_.module, *settings_.refcounts, function_.id);
    });
    pruned += removed;
    if (removed.total() != 0) remove_dead_code();
    return removed.total() != 0;
  }

  bool can_copy_blocks() {
    // Copying blocks needs SSA form to be repaired, which cannot stop halfway.
    ssa_.prepare();
    return ssa_.is_affordable();
  }

  void transform() {
    bool has_changed = promote();
    if (has_changed) remove_dead_code();
    has_changed |= prune_refcounts();
    const bool can_copy = can_copy_blocks();
    has_changed |= can_copy && restructure();
    if (prune_refcounts() && can_copy) {
      simplify(Loads::Forward);
      restructure();
    }
    if (can_copy && has_loops()) {
      optimise_loops();
    } else if (has_changed) {
      simplify(Loads::Forward);
    }
    pass("dead code", [&] { dead_code_.remove_stores(); });
    remove_dead_code();
  }

  // Each round may open the way for another, as with a chain of && and ||.
  bool restructure() {
    constexpr int kMostRounds = 3;
    const auto tidy_if = [&](bool has_changed) {
      if (!has_changed) return false;
      remove_dead_code();
      pass("flow", [&] { flow_.merge_blocks(); });
      return true;
    };
    for (int round = 0; round < kMostRounds; ++round) {
      const bool has_threaded = tidy_if(pass("flow", [&] { return flow_.thread_jumps(); }));
      if (round == 0 || is_eager()) tidy_if(pass("flow", [&] { return flow_.merge_accesses(); }));
      if (!tidy_if(pass("flow", [&] { return flow_.make_selects(); })) && !has_threaded)
        return round > 0;
      if (round == 0) simplify(Loads::Keep);
    }
    return true;
  }

  // Runs a pass on loops in their usual shape, and tidies up if it changed anything.
  template <typename Pass>
  bool loop_pass(Pass run) {
    if (!pass("loops", [&] { return shape_loops(function_), run(); })) return false;
    simplify(Loads::Keep);
    return true;
  }

  void hoist() {
    pass("loops", [&] {
      shape_loops(function_);
      hoister_.run();
    });
  }

  void optimise_loops() {
    loop_pass([&] { return rotate_loops(function_, cloner_); });
    // Unrolling an inner loop can make the one around it small and innermost.
    constexpr int kMostRounds = 3;
    for (int round = 0; round < kMostRounds; ++round) {
      if (!loop_pass([&] { return unroll_loops(function_, cloner_); })) break;
      if (promote()) remove_dead_code();
    }
    if (has_loops()) {
      if (pass("loops", [&] { return widen_counters(function_); })) simplify(Loads::Keep);
      constexpr size_t kLargestRanged = 1500;
      if ((is_eager() || function_.body->inst_limit() <= kLargestRanged) &&
          loop_pass([&] { return apply_ranges(function_); }) && is_eager())
        restructure();
      hoist();
    }
    simplify(Loads::Forward);
  }

  // These make loops larger, or harder to read, and so wait until inlining is over. They leave the
  // hot ones with one counter, no checks, and addresses that step with the counter.
  void specialise_loops() {
    const uint32_t largest_speculated = is_eager() ? 600 : 100;
    const uint32_t largest_unswitched = is_eager() ? 120 : 30;
    const int most_rounds = is_eager() ? 3 : 1;

    bool has_versions =
        loop_pass([&] { return speculate_in_loops(function_, cloner_, largest_speculated); });
    for (int round = 0; round < most_rounds; ++round) {
      if (!loop_pass([&] { return unswitch_loops(function_, cloner_, largest_unswitched); })) break;
      has_versions = true;
    }
    if (has_versions) {
      if (is_eager()) restructure();
      hoist();
      simplify(Loads::Forward);
    }
    if (is_eager())
      loop_pass([&] { return version_for_unit_strides(function_, cloner_, largest_unswitched); });
    loop_pass([&] { return replace_loop_idioms(function_); });
    // Phis that the merge has made equal show as such only once their inputs are simplified.
    if (loop_pass([&] { return merge_counters(function_); })) simplify(Loads::Keep);
  }

  void complete_loops() {
    if (has_loops() &&
        pass("loops", [&] { return shape_loops(function_), reduce_strength(function_); })) {
      remove_dead_code();
      simplify(Loads::Keep);
    }
    remove_dead_code();
    complete();
  }

  // The counts of uses are exact.
  void complete() {
    if (pass("late", [&] { return fuse_operations(function_); })) remove_dead_code();
    pass("late", [&] {
      split_rare_branches(function_);
      delay_counter_steps(function_);
      sink_values(function_);
      mark_tail_calls(function_);
      guess_branches(function_);
      finish(function_);
    });
  }

  std::vector<VectorPlan> plan_vectors() {
    using enum ir::AttributeKind;
    const ir::Module& module = function_.module;
    const ir::AttributeSetId attributes =
        module.attributes.at(module[function_.id].attributes, ir::kFunctionSlot);
    const auto has = [&](auto... kinds) { return (function_.has_attribute(kinds) || ...); };
    if (!settings_.vectorises || has(OptSize, MinSize, NoImplicitFloat)) return {};
    VectorOptions options{.largest_loop = is_eager() ? 400U : 120U, .is_eager = is_eager()};
    if (!pass("vectorise", [&] {
          return shape_loops(function_), may_have_vector_loops(function_, aliases_, options);
        }))
      return {};
    options.target = VectorTarget::of(
        settings_.arch,
        ir::features_of(module, attributes, settings_.arch, settings_.features).usable);
    remove_dead_code();
    if (pass("late", [&] { return fuse_operations(function_); })) remove_dead_code();
    return pass("vectorise", [&] {
      aliases_.find_private_objects();
      return plan_vector_loops(function_, aliases_, options);
    });
  }

  const Settings& settings_;
  Timings* timings_;
  Function function_;
  Aliases aliases_{function_};
  SsaBuilder ssa_{function_};
  Cloner cloner_{function_, ssa_};
  Promoter promoter_{function_, ssa_};
  Simplifier simplifier_{function_, aliases_};
  DeadCode dead_code_{function_, aliases_};
  FlowCleanup flow_{function_, cloner_};
  Inliner inliner_{function_};
  Hoister hoister_{function_, aliases_, ssa_};
};

void drop_debug_attachment(ir::Module& module, ir::Global& function) {
  const std::span<const ir::Attachment> all = module.metadata.attachments[function.attachments];
  std::vector<ir::Attachment> kept(all.begin(), all.end());
  std::erase_if(kept, [&](const ir::Attachment& attachment) {
    return module.strings[attachment.kind] == "dbg";
  });
  function.attachments = module.metadata.attachments.intern(kept);
}

}  // namespace

RefcountStatistics optimise(ir::Module& module, const target::DataLayout& data_layout,
                            const Settings& settings) {
  timed(settings.timings, "globals", [&] { remove_dead_globals(module); });
  ir::TypeLayout layout(module.types, data_layout);
  Facts facts =
      timed(settings.timings, "globals", [&] { return Facts(module, layout, settings.features); });
  layout.update();
  facts.keeps_places = settings.keeps_places;
  facts.is_for_reading = settings.is_for_reading;
  facts.is_eager = settings.level >= 3;
  for (const ir::GlobalId id : facts.functions()) {
    if (!settings.keeps_places) drop_debug_attachment(module, module[id]);
  }

  // Where the order is free, the largest go first, so that the threads finish together.
  const auto largest_first = [&] {
    std::vector<ir::GlobalId> order(facts.functions().begin(), facts.functions().end());
    std::erase_if(order, [&](ir::GlobalId id) { return module[id].is_erased; });
    if (settings.threads > 1)
      std::ranges::sort(order, std::greater(),
                        [&](ir::GlobalId id) { return module[id].body->inst_limit(); });
    return order;
  };
  std::vector<std::unique_ptr<Optimiser>> optimisers(
      std::clamp<size_t>(facts.functions().size(), 1, std::max(settings.threads, 1U)));
  const auto for_each_function = [&](std::span<const ir::GlobalId> functions, auto work) {
    const ir::ConstantTable::Sharing sharing(module.constants, optimisers.size());
    for_each_in_parallel(functions.size(), optimisers.size(), [&](size_t index, size_t thread) {
      if (!optimisers[thread]) optimisers[thread] = std::make_unique<Optimiser>(facts, settings);
      work(*optimisers[thread], functions[index]);
    });
  };
  for_each_function(largest_first(),
                    [&](Optimiser& optimiser, ir::GlobalId id) { optimiser.enter_ssa_form(id); });
  timed(settings.timings, "globals", [&] { facts.survey_uses(); });
  for_each_function(facts.functions(), [&](Optimiser& optimiser, ir::GlobalId id) {
    try {
      facts.publish(id, optimiser.optimise(id));
    } catch (...) {
      facts.publish(id, {});  // Another thread may be waiting for it.
      throw;
    }
  });
  if (declares_queries(module)) {
    for_each_function(largest_first(),
                      [](Optimiser& optimiser, ir::GlobalId id) { optimiser.answer_queries(id); });
  }
  timed(settings.timings, "globals",
        [&] { remove_dead_globals(module, facts.library.declarations()); });
  SideTable<ir::GlobalId, std::vector<VectorPlan>> plans(module.global_limit());
  for_each_function(largest_first(), [&](Optimiser& optimiser, ir::GlobalId id) {
    plans[id] = optimiser.prepare_for_back_end(id);
  });

  // New types and declarations are added by one thread, in the module's order.
  std::vector<ir::GlobalId> vectorised;
  std::ranges::copy_if(facts.functions(), std::back_inserter(vectorised),
                       [&](ir::GlobalId id) { return !plans[id].empty(); });
  if (!vectorised.empty()) {
    if (!optimisers[0]) optimisers[0] = std::make_unique<Optimiser>(facts, settings);
    for (const ir::GlobalId id : vectorised) optimisers[0]->vectorise(id, plans[id]);
    layout.update();
    for_each_function(vectorised, [&](Optimiser& optimiser, ir::GlobalId id) {
      optimiser.complete_vectorised(id);
    });
  }

  facts.library.remove_unused();
  if (settings.marks_functions) facts.mark_as_optimised();

  RefcountStatistics pruned;
  for (const std::unique_ptr<Optimiser>& optimiser : optimisers) {
    if (!optimiser) continue;
    pruned += optimiser->pruned;
    if (settings.timings != nullptr) settings.timings->add(optimiser->own_timings);
  }
  return pruned;
}

void tidy(ir::Module& module, const target::DataLayout& data_layout, ir::GlobalId only,
          const Settings& settings) {
  ir::TypeLayout layout(module.types, data_layout);
  Facts facts(module, layout);
  layout.update();
  facts.is_for_reading = settings.is_for_reading;
  facts.survey_uses();
  for (const ir::GlobalId id : facts.functions()) facts.publish(id, {});
  facts.keeps_places = settings.keeps_places;
  const auto optimiser = std::make_unique<Optimiser>(facts, settings);
  for (const ir::GlobalId id : facts.functions()) {
    if (only ? id != only : facts[id].is_optimised_copy) continue;
    if (!settings.keeps_places) drop_debug_attachment(module, module[id]);
    optimiser->tidy(id);
  }
  facts.library.remove_unused();
  if (settings.timings != nullptr) settings.timings->add(optimiser->own_timings);
}

}  // namespace dropforge::opt
