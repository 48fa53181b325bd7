// The public compile.h, on top of the driver's pipeline.
#include <utility>

#include "driver/application.h"
#include "driver/compile.h"
#include "driver/llvm_backend.h"
#include "driver/public_access.h"
#include "dropforge/compile.h"
#include "support/error.h"

namespace dropforge {
namespace {

driver::Program take_program(const Module& module) { return {std::move(detail::ir_of(module))}; }

driver::Options driver_options(const CompileOptions& options) {
  if (options.optimisation_level == 1 || options.optimisation_level > 3) {
    detail::usage_error("the optimisation level is 0, 2 or 3");
  }
  if (options.threads == 0) detail::usage_error("compiling takes at least one thread");
  return {.optimisation_level = options.optimisation_level,
          .triple = options.triple,
          .cpu = options.cpu,
          .features = options.features,
          .threads = options.threads,
          .writes_lines = options.writes_lines};
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): these own the module, and empty it.

std::string compile_object(Module module, const CompileOptions& options) {
  return driver::emit_object(take_program(module), driver_options(options));
}

std::string compile_assembly(Module module, const CompileOptions& options) {
  return driver::emit_text(take_program(module), driver_options(options),
                           driver::TextForm::Assembly);
}

struct JitCode::State {
  jit::Engine engine;
};

JitCode::JitCode(Module module, const JitOptions& options) : state_(std::make_unique<State>()) {
  jit::Engine& engine = state_->engine;
  for (const auto& [name, address] : options.symbols) engine.define(name, address);
  for (const std::string& library : options.libraries) engine.load_library(library);
  driver::compile_into(engine, take_program(module), driver_options(options.compile));
  engine.run_constructors();
}

// NOLINTEND(performance-unnecessary-value-param)

JitCode::JitCode(JitCode&&) noexcept = default;
JitCode& JitCode::operator=(JitCode&&) noexcept = default;
JitCode::~JitCode() = default;

void* JitCode::address_of(std::string_view name) const {
  if (state_ == nullptr) detail::usage_error("the code has been moved from");
  return state_->engine.address_of(name);  // Nothing is pending, so this only reads.
}

}  // namespace dropforge
