// The `dropforge` command: files and exit statuses around the driver's pipeline.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <optional>

#include "cli/heap.h"
#include "cli/invocation.h"
#include "cli/viper.h"
#include "driver/application.h"
#include "driver/compile.h"
#include "driver/files.h"
#include "driver/llvm_backend.h"
#include "driver/system_linker.h"
#include "driver/target_choice.h"
#include "support/error.h"

namespace dropforge::cli {
namespace {

driver::Options options_for(const Invocation& invocation, Timings& timings) {
  driver::Options options{.optimisation_level = invocation.optimisation_level,
                          .triple = invocation.triple,
                          .cpu = invocation.cpu,
                          .threads = invocation.threads,
                          .writes_lines = invocation.writes_lines,
                          .timings = invocation.times_passes ? &timings : nullptr};
  if (invocation.triple == "project" && !invocation.inputs.empty()) {
    options.triple = read_project(invocation.inputs.front()).triple;
  }
  if (!invocation.backend.empty()) {
    options.backend =
        invocation.backend == "llvm" ? driver::Backend::Llvm : driver::Backend::Dropforge;
  }
  options.checks_allocation = invocation.checks_allocation;
  if (invocation.product == Product::Executable) {
    options.destination = driver::Destination::Executable;
  } else if (invocation.product == Product::SharedLibrary) {
    options.destination = driver::Destination::SharedLibrary;
  }
  return options;
}

struct Inputs {
  driver::Program program;
  std::vector<std::string> objects;  ///< Each once.
};

Inputs load_inputs(const Invocation& invocation, const driver::Options& options,
                   const std::string& output = {}) {
  Timings* timings = options.timings;
  std::vector<std::string> objects;
  const auto load = [&](const std::string& path) {
    if (is_viper(path)) return load_viper(path, invocation, options, output, objects);
    const auto file = timed(timings, "read", [&] { return driver::InputFile(path); });
    // An empty text is a module, but hardly the one that was meant to run.
    const bool needs_main = invocation.action != Action::Check && invocation.inputs.size() == 1 &&
                            invocation.product == Product::Executable;
    if (file.text().empty() && (needs_main || path.ends_with(".bc")))
      throw InvalidInput({driver::input_name(path)}, "FileError", "the file is empty");
    return driver::load(file.text(), driver::input_name(path), timings);
  };
  Inputs inputs{load(invocation.inputs.front())};
  if (invocation.inputs.size() > 1) driver::check(inputs.program, options);
  for (const std::string& path : std::span(invocation.inputs).subspan(1)) {
    if (is_object(path) && options.destination != driver::Destination::Object) {
      objects.push_back(path);
    } else {
      driver::link(inputs.program, load(path));
    }
  }
  for (const std::string& path : objects) {
    const auto is_same = [&](const std::string& other) {
      return driver::is_same_file(path, other);
    };
    if (std::ranges::none_of(inputs.objects, is_same) &&
        std::ranges::none_of(invocation.libraries, is_same)) {
      inputs.objects.push_back(path);
    }
  }
  return inputs;
}

std::vector<std::string> libraries_for(const Inputs& inputs, const Invocation& invocation,
                                       const std::string& output) {
  std::vector<std::string> libraries = inputs.objects;
  // A path, so that the linker does not take it for a library's name.
  for (std::string& each : libraries) each = std::filesystem::path(".") / each;
  libraries.insert(libraries.end(), invocation.libraries.begin(), invocation.libraries.end());
  const ir::GlobalId user = inputs.program.module.find_global("dropforge_create");
  if (user && inputs.program.module[user].is_declaration() &&
      std::ranges::none_of(libraries, [](const std::string& each) {
        return each.find("dropforge.a") != std::string::npos || each == "dropforge";
      })) {
    std::ranges::move(libraries_for_c_interface(output), std::back_inserter(libraries));
  }
  return libraries;
}

std::string output_path(const Invocation& invocation) {
  if (!invocation.output.empty()) return invocation.output;
  const std::string& input = invocation.inputs.front();
  if (invocation.product == Product::Executable && is_viper(input)) {
    const std::filesystem::path output = read_project(input).output;
    std::error_code ignored;  // The linker says so if the folder is missing.
    std::filesystem::create_directories(output.parent_path(), ignored);
    if (!output.empty()) return output;
  }
  std::string stem = input == driver::kStandardStream ? "a" : input.substr(input.rfind('/') + 1);
  stem = stem.substr(0, stem.rfind('.'));
  switch (invocation.product) {
    case Product::Executable: return "a.out";
    case Product::SharedLibrary: return concat("lib", stem, ".so");
    case Product::Interface: return stem + ".vpi";
    case Product::Object: return stem + ".o";
    case Product::Assembly: return stem + ".s";
    case Product::Bitcode: return stem + ".bc";
    default: return std::string(driver::kStandardStream);
  }
}

driver::TextForm text_form(Product product) {
  switch (product) {
    case Product::Ir: return driver::TextForm::Ir;
    case Product::Bitcode: return driver::TextForm::Bitcode;
    case Product::FlowGraphs: return driver::TextForm::FlowGraphs;
    case Product::GenericMir: return driver::TextForm::GenericMir;
    case Product::Mir: return driver::TextForm::Mir;
    default: return driver::TextForm::Assembly;
  }
}

/// Nobody should take LLVM's work for Dropforge's without having asked for it.
void announce_llvm(const ir::Module& module, const driver::Options& options) {
  if (driver::requests_llvm(options) || !driver::uses_llvm(module, options)) return;
  std::fprintf(stderr, "dropforge: note: code for %s is left to LLVM's tools\n",
               driver::choose_triple(module, options).text.c_str());
}

void build(const Invocation& invocation, const driver::Options& options) {
  const std::string output = output_path(invocation);
  for (const std::string& input : invocation.inputs) {
    if (driver::is_same_file(input, output)) {
      throw InvalidInput({output}, "FileError", "the output would overwrite an input");
    }
  }
  Inputs inputs = load_inputs(invocation, options, output);
  driver::Program& program = inputs.program;
  if (invocation.product == Product::Interface) return;
  if (invocation.product == Product::Object || invocation.product == Product::Assembly)
    announce_llvm(program.module, options);

  if (options.destination != driver::Destination::Object) {
    const target::Arch arch = driver::choose_triple(program.module, options).arch;
    const driver::LinkRequest request{
        .output = output,
        .is_shared_library = invocation.product == Product::SharedLibrary,
        .libraries = libraries_for(inputs, invocation, output),
        .arch = arch};
    const std::string object = driver::emit_object(std::move(program), options);
    const std::string warnings =
        timed(options.timings, "link", [&] { return driver::link_with_system(object, request); });
    std::fputs(warnings.c_str(), stderr);
  } else if (invocation.product == Product::Object) {
    const std::string object = driver::emit_object(std::move(program), options);
    timed(options.timings, "write", [&] { driver::write_file(output, object); });
  } else {
    const std::string text =
        driver::emit_text(std::move(program), options, text_form(invocation.product));
    timed(options.timings, "write", [&] { driver::write_file(output, text); });
  }
}

void print_timings(const Timings& timings) {
  const auto print = [](std::string_view name, std::chrono::duration<double, std::milli> time) {
    std::fprintf(stderr, "%10.3f ms  %s\n", time.count(), std::string(name).c_str());
  };
  std::chrono::nanoseconds total{0};
  for (const Timings::Stage& stage : timings.stages()) {
    print(stage.name, stage.time);
    total += stage.time;
  }
  print("total", total);
}

/// Does all but run the program, which it returns if there is one.
std::optional<driver::Application> perform(const Invocation& invocation) {
  Timings timings;
  driver::Options options = options_for(invocation, timings);
  const PassTrace trace{invocation.print_after, [](std::string_view text) {
                          std::fwrite(text.data(), 1, text.size(), stderr);
                        }};
  if (!trace.pass.empty()) {
    options.trace = &trace;
    options.threads = 1;
  }
  std::optional<driver::Application> application;
  if (invocation.action != Action::Run)
    prepare_heap(invocation.inputs);  // A program keeps its own.
  switch (invocation.action) {
    case Action::Run: {
      Inputs inputs = load_inputs(invocation, options);
      application.emplace(std::move(inputs.program), options, invocation.libraries, inputs.objects);
      break;
    }
    case Action::Build: build(invocation, options); break;
    case Action::Check: driver::check(load_inputs(invocation, options).program, options); break;
    case Action::Prompt: run_prompt(invocation, options); break;
    case Action::Opcodes:
      driver::write_file(std::string(driver::kStandardStream), driver::describe_opcodes());
      break;
  }
  if (invocation.times_passes) print_timings(timings);
  return application;
}

int fail(int status, const char* message) {
  std::fprintf(stderr, "%s\n", message);
  return status;
}

int dispatch(Invocation invocation) {
  std::optional<driver::Application> application;
  try {
    application = perform(invocation);
  } catch (const Reported&) {
    return kBadInput;
  } catch (const InternalError& error) {
    return fail(kInternalError, error.what());
  } catch (const Error& error) {
    return fail(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kBadInput, "dropforge: out of memory");
  } catch (const std::exception& error) {
    return fail(kInternalError, concat("InternalError: ", error.what()).c_str());
  }
  if (!application) return 0;

  // The program's exceptions are its own, so it runs outside the `try`. And it ends by `exit`,
  // which leaves its memory in place for its other threads and for buffers that it gave to stdio.
  std::vector<std::string>& arguments = invocation.program_arguments;
  arguments.insert(arguments.begin(), invocation.inputs.front());
  std::exit(application->run(std::move(arguments)));
}

}  // namespace
}  // namespace dropforge::cli

int main(int argc, char** argv) {
  auto parsed = dropforge::cli::parse_command_line({argv + (argc > 0 ? 1 : 0), argv + argc});
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  return dropforge::cli::dispatch(std::move(std::get<dropforge::cli::Invocation>(parsed)));
}
