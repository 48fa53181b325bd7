#include "driver/compile.h"

#include <algorithm>
#include <numeric>

#include "codegen/failure.h"
#include "codegen/function_compiler.h"
#include "codegen/object_builder.h"
#include "driver/backends.h"
#include "driver/llvm_backend.h"
#include "driver/machine_file.h"
#include "driver/system_assembler.h"
#include "driver/target_choice.h"
#include "format/bitcode.h"
#include "ir/excerpts.h"
#include "ir/linker.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "mir/printer.h"
#include "mir/verifier.h"
#include "object/assembly_writer.h"
#include "object/elf_reader.h"
#include "opt/inline_forced.h"
#include "opt/pipeline.h"
#include "support/parallel.h"

namespace dropforge::driver {
namespace {

// Everything that one thread needs to take functions through the pipeline.
class Worker {
 public:
  Worker(const codegen::Context& context, const MachineFile& machine_file, const Options& options)
      : module_(context.module),
        is_optimised_(context.settings.optimises && options.optimises_ir && machine_file.empty()),
        machine_file_(machine_file),
        timings_(options.timings != nullptr ? &own_timings : nullptr),
        verifier_(module_),
        compiler_(context, make_backend(context), timings_) {
    compiler_.set_trace(options.trace);
    if (options.checks_allocation) compiler_.check_allocations();
  }

  void compile(ir::GlobalId function, codegen::CompiledFunction& output) {
    codegen::within(module_, function, [&] {
      build_generic(function);
      compiler_.select();  // Only target opcodes and moves remain.
      compiler_.allocate_and_emit(output);
    });
  }

  void print(ir::GlobalId function, TextForm form, std::string& out) {
    codegen::within(module_, function, [&] {
      build_generic(function);
      const mir::Function& code = compiler_.builder().function();
      // Selecting again could drop dead copies, and the text would not print as it was read.
      const bool was_selected = machine_file_.replaces(function) && mir::is_selected(code);
      if (form == TextForm::Mir && !was_selected) compiler_.select();
      timed(timings_, "verify", [&] { mir::verify(code, compiler_.target()); });
      timed(timings_, "print", [&] { mir::print_function(out, code, compiler_.target()); });
    });
  }

  void build_generic(ir::GlobalId function) {
    // Verifying here, and not ahead, brings the function into the cache just once.
    timed(timings_, "verify", [&] { verify(function); });
    compiler_.prepare(function);
    if (machine_file_.replaces(function)) {
      timed(timings_, "parse", [&] { machine_file_.parse(function, compiler_.builder()); });
    } else {
      compiler_.translate(function, verifier_.cfg());
    }
  }

  const codegen::DataRelocations& data_relocations() { return compiler_.target().data_relocations; }

  Timings own_timings;

 private:
  // What the optimiser made is verified as well, so that a slip of its own cannot become wrong
  // code.
  void verify(ir::GlobalId function) {
    try {
      verifier_.verify(function);
    } catch (const InvalidInput& failure) {
      if (!is_optimised_) throw;
      throw InternalError(failure.place(),
                          concat("the optimiser made invalid IR: ", failure.message()));
    }
  }

  const ir::Module& module_;
  const bool is_optimised_;
  const MachineFile& machine_file_;
  Timings* timings_;
  ir::FunctionVerifier verifier_;
  codegen::FunctionCompiler compiler_;
};

enum class Output : bool { Bytes, Listing };

// One run of the back end over a module whose globals are verified.
class Compilation {
 public:
  Compilation(const Program& program, const Options& options, Output output)
      : module_(program.module),
        options_(options),
        target_(choose_target(module_, options)),
        layout_(module_.types, target_.data_layout),
        object_{.arch = target_.arch, .source_name = module_.source_filename},
        context_(module_, layout_,
                 {.destination = options.destination,
                  .features = target_.features,
                  .feature_list = options.features,
                  .optimises = options.optimisation_level > 0,
                  .writes_listing = output == Output::Listing,
                  .writes_lines = options.writes_lines},
                 object_),
        machine_file_(program, context_) {
    object_.preamble = module_.assembly;
    ir::FunctionVerifier verifier(module_);
    for (const ir::GlobalId id : module_.order) {
      if (!module_[id].has_code()) continue;
      if (codegen::Context::is_emitted(module_[id])) {
        functions_.push_back(id);
      } else {
        verifier.verify(id);
      }
    }
  }

  object::Object make_object() {
    Worker first(context_, machine_file_, options_);
    codegen::ObjectBuilder builder(context_, object_, first.data_relocations());
    if (options_.threads <= 1 || functions_.size() <= 1) {
      codegen::CompiledFunction compiled;
      for (const ir::GlobalId function : functions_) {
        first.compile(function, compiled);
        timed(options_.timings, "object", [&] { builder.add_function(function, compiled); });
      }
    } else {
      const std::vector<codegen::CompiledFunction> compiled = compile_in_parallel(first);
      timed(options_.timings, "object", [&] {
        for (size_t index = 0; index < functions_.size(); ++index)
          builder.add_function(functions_[index], compiled[index]);
      });
    }
    collect_timings(first);
    timed(options_.timings, "object", [&] { builder.finish(); });
    return std::move(object_);
  }

  std::string print_machine_ir(TextForm form) {
    Worker worker(context_, machine_file_, options_);
    std::string functions;
    for (const ir::GlobalId function : functions_) {
      functions += '\n';
      worker.print(function, form, functions);
    }
    collect_timings(worker);
    return timed(options_.timings, "print",
                 [&] { return print_machine_header(module_) + functions; });
  }

  void check_machine_functions() {
    Worker worker(context_, machine_file_, options_);
    for (const ir::GlobalId function : functions_) {
      if (!machine_file_.replaces(function)) continue;
      codegen::within(module_, function, [&] { worker.build_generic(function); });
    }
  }

 private:
  std::vector<codegen::CompiledFunction> compile_in_parallel(Worker& first) {
    std::vector<codegen::CompiledFunction> compiled(functions_.size());
    std::vector<std::unique_ptr<Worker>> others(
        std::min<size_t>(options_.threads, functions_.size()));
    // The largest first, so that the threads finish together.
    std::vector<size_t> schedule(functions_.size());
    std::iota(schedule.begin(), schedule.end(), 0);
    std::ranges::stable_sort(schedule, std::greater(), [&](size_t index) {
      return module_[functions_[index]].body->inst_limit();
    });
    for_each_in_parallel(functions_.size(), others.size(), [&](size_t turn, size_t thread) {
      const size_t index = schedule[turn];
      if (thread != 0 && !others[thread])
        others[thread] = std::make_unique<Worker>(context_, machine_file_, options_);
      (thread == 0 ? first : *others[thread]).compile(functions_[index], compiled[index]);
    });
    for (const std::unique_ptr<Worker>& worker : others) {
      if (worker) collect_timings(*worker);
    }
    return compiled;
  }

  void collect_timings(const Worker& worker) const {
    if (options_.timings != nullptr) options_.timings->add(worker.own_timings);
  }

  const ir::Module& module_;
  const Options& options_;
  TargetChoice target_;
  ir::TypeLayout layout_;
  object::Object object_;
  codegen::Context context_;
  MachineFile machine_file_;
  std::vector<ir::GlobalId> functions_;
};

void verify_functions(const ir::Module& module, unsigned threads) {
  std::vector<std::unique_ptr<ir::FunctionVerifier>> verifiers(
      std::clamp<size_t>(module.order.size(), 1, std::max(threads, 1U)));
  for_each_in_parallel(module.order.size(), verifiers.size(), [&](size_t index, size_t thread) {
    if (!verifiers[thread]) verifiers[thread] = std::make_unique<ir::FunctionVerifier>(module);
    verifiers[thread]->verify(module.order[index]);
  });
}

// The IR bodies in a machine IR file only hold places, so nothing may be concluded from them.
bool wants_optimising(const Program& program, const Options& options) {
  return options.optimisation_level > 0 && options.optimises_ir && program.machine_text.empty();
}

// Verifies the globals, and for the optimiser the functions too.
void verify_and_optimise(Program& program, const Options& options) {
  timed(options.timings, "verify", [&] { ir::verify_globals(program.module); });
  if (!wants_optimising(program, options)) return;
  timed(options.timings, "verify", [&] { verify_functions(program.module, options.threads); });
  const TargetChoice target = choose_target(program.module, options);
  opt::optimise(program.module, target.data_layout,
                {.threads = options.threads,
                 .timings = options.timings,
                 .trace = options.trace,
                 .keeps_places = options.writes_lines,
                 .level = options.optimisation_level,
                 .arch = target.arch,
                 .features = target.features});
}

std::string flow_graphs_of(const ir::Module& module) {
  ir::Excerpts excerpts(module, {});
  std::string graphs;
  for (const ir::GlobalId id : module.order) {
    if (module[id].has_code())
      graphs += excerpts.flow_graph(id, ir::Excerpts::Detail::Instructions);
  }
  return graphs;
}

Compilation start(Program& program, const Options& options, Output output) {
  verify_and_optimise(program, options);
  if (options.optimises_ir && program.machine_text.empty()) {
    const target::DataLayout layout = choose_target(program.module, options).data_layout;
    timed(options.timings, "inline", [&] { opt::inline_forced_calls(program.module, layout); });
  }
  return timed(options.timings, "object", [&] { return Compilation(program, options, output); });
}

std::string assembly_of(Program& program, const Options& options) {
  const object::Object listing = start(program, options, Output::Listing).make_object();
  try {
    return object::write_assembly(listing);
  } catch (const Unsupported& failure) {
    throw Unsupported({program.module.file}, std::string(failure.message()));
  }
}

}  // namespace

Program load(std::string_view text, const std::string& file, Timings* timings) {
  return timed(timings, "parse", [&] { return parse_program(text, file); });
}

void link(Program& program, Program other) {
  for (const Program* each : {&program, &other}) {
    if (!each->machine_text.empty())
      throw Unsupported({each->module.file}, "linking machine IR with other inputs");
  }
  ir::verify(other.module);
  ir::link_modules(program.module, other.module);
}

void check(const Program& program, const Options& options) {
  ir::verify(program.module);
  if (!program.machine_text.empty())
    Compilation(program, options, Output::Bytes).check_machine_functions();
}

object::Object compile(Program program, const Options& options) {
  if (requests_llvm(options))
    return object::read_elf(compile_with_llvm(program, options, llvm_tools::Product::Object));
  if (!needs_assembler(program)) return start(program, options, Output::Bytes).make_object();
  const std::string text = assembly_of(program, options);
  const target::Arch arch = choose_triple(program.module, options).arch;
  return timed(options.timings, "assemble",
               [&] { return assemble(text, program.module.file, arch); });
}

std::string emit_text(Program program, const Options& options, TextForm form) {
  // The places that the optimiser can keep serve a line table, but are not valid debug information;
  // and in machine IR their numbers would not survive.
  Options without_lines = options;
  without_lines.writes_lines = false;
  switch (form) {
    case TextForm::Ir:
    case TextForm::Bitcode:
    case TextForm::FlowGraphs: {
      if (!program.machine_text.empty())
        throw Unsupported({program.module.file}, "turning machine IR back into IR");
      verify_and_optimise(program, without_lines);
      timed(options.timings, "verify", [&] { verify_functions(program.module, options.threads); });
      return timed(options.timings, "print", [&] {
        if (form == TextForm::FlowGraphs) return flow_graphs_of(program.module);
        return form == TextForm::Ir ? ir::print_module(program.module)
                                    : format::write_bitcode(program.module);
      });
    }
    case TextForm::Assembly:
      if (uses_llvm(program.module, options))
        return compile_with_llvm(program, options, llvm_tools::Product::Assembly);
      return assembly_of(program, options);
    default: return start(program, without_lines, Output::Listing).print_machine_ir(form);
  }
}

}  // namespace dropforge::driver
