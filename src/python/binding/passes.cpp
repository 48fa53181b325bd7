// The few steps that llvmlite's many named passes come down to.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "driver/llvm_backend.h"
#include "driver/target_choice.h"
#include "format/parser.h"
#include "ir/names.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "opt/dead_globals.h"
#include "opt/pipeline.h"
#include "opt/refcount_pruning.h"
#include "python/binding/debug_information.h"
#include "python/binding/handles.h"
#include "python/binding/interface.h"
#include "support/text.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;

/// The name and the seconds of each stage that ran.
using StageTimes = std::vector<std::pair<std::string_view, double>>;

/// The patterns, and the limit on a search.
using Pruning = std::pair<unsigned, size_t>;
using Pruned = std::tuple<size_t, size_t, size_t, size_t>;

Pruned as_tuple(const opt::RefcountStatistics& pruned) {
  return {pruned.per_block, pruned.diamond, pruned.fan_out, pruned.fan_out_raise};
}

/// Holds a module for one step on it, or on one of its functions.
class Step {
 public:
  explicit Step(const ModuleHandle& module) : shared_(*module.shared), work_(shared_.mutex) {}
  explicit Step(const ValueHandle& function)
      : shared_(*function.shared), work_(shared_.mutex), only_(function.as_function()) {}

  std::pair<StageTimes, Pruned> optimise(const Machine& machine, unsigned level, bool vectorises,
                                         const std::optional<Pruning>& pruning, bool is_timed) {
    if (only_) return {tidy(machine, is_timed), {}};
    opt::RefcountStatistics pruned;
    StageTimes times = run(is_timed, [&](Timings* timings) {
      if (driver::uses_llvm(shared_.ir, machine.options))
        return timed(timings, "LLVM's opt", [&] { optimise_with_llvm(machine, level); });
      const driver::TargetChoice target = driver::choose_target(shared_.ir, machine.options);
      opt::Settings settings{.timings = timings,
                             .keeps_places = has_debug_information(shared_.ir),
                             .level = level,
                             .arch = target.arch,
                             .features = target.features,
                             .vectorises = vectorises,
                             .marks_functions = true,
                             .is_for_reading = true};
      if (pruning) settings.refcounts = {pruning->first, pruning->second};
      pruned = opt::optimise(shared_.ir, target.data_layout, settings);
      name_vector_loops();
    });
    return {std::move(times), as_tuple(pruned)};
  }

  StageTimes tidy(const Machine& machine, bool is_timed) {
    return run(is_timed, [&](Timings* timings) {
      if (driver::uses_llvm(shared_.ir, machine.options)) return;
      opt::tidy(shared_.ir, layout_for(machine), only_,
                {.timings = timings,
                 .keeps_places = has_debug_information(shared_.ir),
                 .is_for_reading = true});
    });
  }

  void remove_dead_globals() {
    run(false, [&](Timings*) { opt::remove_dead_globals(shared_.ir); });
  }

  Pruned prune_refcounts(unsigned patterns, size_t subgraph_limit) {
    shared_.ensure_verified();  // It stays so.
    const opt::RefcountStatistics pruned =
        opt::prune_refcounts(shared_.ir, {patterns, subgraph_limit}, only_);
    if (pruned.total() != 0) retire_handles();
    return as_tuple(pruned);
  }

  void name_values() {
    for_each_definition([&](ir::Global& function) {
      ir::Body& body = *function.body;
      ir::LocalNames names(body);
      const auto name = [&](ir::Value local, std::string_view wanted) {
        if (!local_name(body, local)) names.rename(shared_.ir.strings, body, local, wanted);
      };
      for (const ir::InstId id : IdRange<ir::InstId>(body.argument_count())) name(id, "arg");
      for (const ir::BlockId block : body.blocks()) {
        name(block, "bb");
        for (const ir::InstId id : body.insts(block)) {
          if (body[id].type != ir::kVoid) name(id, "i");
        }
      }
    });
  }

 private:
  template <typename Visit>
  void for_each_definition(Visit visit) {
    for (const ir::GlobalId id : only_ ? std::span(&only_, 1) : std::span(shared_.ir.order)) {
      if (shared_.ir[id].has_code()) visit(shared_.ir[id]);
    }
  }

  // Programs and people look for LLVM's name, to see whether a loop was vectorised.
  void name_vector_loops() {
    for_each_definition([&](ir::Global& function) {
      ir::Body& body = *function.body;
      std::optional<ir::LocalNames> names;
      for (const ir::BlockId block : body.blocks()) {
        if (local_name(body, block) || !is_vector_loop(body, block)) continue;
        if (!names) names.emplace(body);
        names->rename(shared_.ir.strings, body, block, "vector.body");
      }
    });
  }

  bool is_vector_loop(const ir::Body& body, ir::BlockId block) const {
    if (std::ranges::count(body.operands(body[block].last), ir::Value(block)) == 0) return false;
    for (const ir::InstId id : body.insts(block)) {
      for (const ir::Value operand : body.operands(id)) {
        if (shared_.ir.types[shared_.ir.type_of(body, operand)].is_vector()) return true;
      }
    }
    return false;
  }

  void retire_handles() {
    for_each_definition([](ir::Global& function) { ++function.body_generation; });
  }

  template <typename Transform>
  StageTimes run(bool is_timed, Transform transform) {
    if (only_ && !shared_.ir[only_].has_code()) return {};
    Timings timings;
    shared_.ensure_verified();
    shared_.is_verified = false;
    retire_handles();
    transform(is_timed ? &timings : nullptr);
    if (only_) {
      // This spares the next function's step from verifying the whole module again.
      ir::FunctionVerifier(shared_.ir).verify(only_);
      shared_.is_verified = true;
    }

    StageTimes times;
    for (const Timings::Stage& stage : timings.stages()) {
      times.emplace_back(stage.name, std::chrono::duration<double>(stage.time).count());
    }
    return times;
  }

  target::DataLayout layout_for(const Machine& machine) const {
    return driver::choose_target(shared_.ir, {.triple = machine.options.triple}).data_layout;
  }

  void optimise_with_llvm(const Machine& machine, unsigned level) {
    const std::string file = shared_.ir.file;
    llvm_tools::Machine description = describe_for_llvm(machine);
    description.triple = driver::choose_triple(shared_.ir, machine.options).text;
    const std::string text = llvm_tools::optimise(print_module(shared_.ir), file, description,
                                                  concat("default<O", level, '>'));
    shared_.ir = format::parse_module(text, file);
    ++shared_.generation;
  }

  SharedModule& shared_;
  LongWork<std::mutex> work_;
  ir::GlobalId only_;
};

template <typename Unit>
void add_steps(nb::module_& module) {
  module.def(
      "optimise",
      [](const Unit& unit, const Machine& machine, unsigned level, bool vectorises,
         const std::optional<Pruning>& pruning, bool is_timed) {
        return Step(unit).optimise(machine, level, vectorises, pruning, is_timed);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("tidy", [](const Unit& unit, const Machine& machine, bool is_timed) {
    return Step(unit).tidy(machine, is_timed);
  });
  module.def("prune_refcounts", [](const Unit& unit, unsigned patterns, size_t subgraph_limit) {
    return Step(unit).prune_refcounts(patterns, subgraph_limit);
  });
  module.def("name_values", [](const Unit& unit) { Step(unit).name_values(); });
}

}  // namespace

void init_passes(nb::module_& module) {
  add_steps<ModuleHandle>(module);
  add_steps<ValueHandle>(module);
  module.def("remove_dead_globals",
             [](const ModuleHandle& unit) { Step(unit).remove_dead_globals(); });
}

}  // namespace dropforge::python
