#include "driver/llvm_backend.h"

#include <cstdlib>
#include <utility>

#include "driver/target_choice.h"
#include "object/elf_writer.h"
#include "support/error.h"

namespace dropforge::driver {

bool requests_llvm(const Options& options) {
  if (options.backend != Backend::FromEnvironment) return options.backend == Backend::Llvm;
  const char* variable = std::getenv("DROPFORGE_BACKEND");
  const std::string_view name = variable != nullptr ? variable : "";
  if (name.empty() || name == "dropforge") return false;
  if (name == "llvm") return true;
  throw InvalidInput({}, "UsageError",
                     concat("DROPFORGE_BACKEND is '", name, "', not 'dropforge' or 'llvm'"));
}

bool uses_llvm(const ir::Module& module, const Options& options) {
  return requests_llvm(options) || (options.destination == Destination::Object &&
                                    !is_generated(choose_triple(module, options)));
}

std::string compile_with_llvm(const Program& program, const Options& options,
                              llvm_tools::Product product) {
  const std::string& file = program.module.file;
  if (!program.machine_text.empty()) throw Unsupported({file}, "machine IR with LLVM's back end");
  const target::Triple triple = choose_triple(program.module, options);
  if (options.destination != Destination::Object &&
      (triple.arch != target::Triple::host().arch ||
       triple.object_format != target::ObjectFormat::Elf)) {
    throw Unsupported({file}, concat("running or linking code for ", triple.text, " here"));
  }
  const llvm_tools::Machine machine{
      .triple = triple.text,
      .cpu = options.cpu,
      .features = options.features,
      // WebAssembly's position-independent code is a separate convention for dynamic linking.
      .relocation_model = triple.object_format == target::ObjectFormat::Wasm ? "" : "pic",
      .optimisation_level = options.optimisation_level};

  std::string text =
      emit_text(program, {.optimisation_level = 0, .timings = options.timings}, TextForm::Ir);
  if (options.optimisation_level > 0 && options.optimises_ir) {
    const std::string passes = concat("default<O", options.optimisation_level, '>');
    text = timed(options.timings, "LLVM's opt",
                 [&] { return llvm_tools::optimise(text, file, machine, passes); });
  }
  return timed(options.timings, "LLVM's llc",
               [&] { return llvm_tools::generate(text, file, machine, product); });
}

std::string emit_object(Program program, const Options& options) {
  if (uses_llvm(program.module, options))
    return compile_with_llvm(program, options, llvm_tools::Product::Object);
  const object::Object object = compile(std::move(program), options);
  return timed(options.timings, "write", [&] { return object::write_elf(object); });
}

}  // namespace dropforge::driver
