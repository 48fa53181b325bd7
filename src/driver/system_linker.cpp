#include "driver/system_linker.h"

#include <climits>
#include <cstdlib>

#include "driver/files.h"
#include "support/error.h"
#include "support/process.h"

namespace dropforge::driver {
namespace {

using Command = std::vector<std::string>;

/// Keeps `cc` from reading a path as an option or as an `@file` of options.
std::string as_operand(const std::string& path) {
  return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

void add_library(Command& command, const std::string& library) {
  const bool is_path = library.find('/') != std::string::npos;
  const bool is_file = is_path || library.find(".so") != library.npos || library.ends_with(".a");
  char resolved[PATH_MAX];
  if (is_file && realpath(library.c_str(), resolved) != nullptr) {
    // Recording the folder lets the result find the library from anywhere, as `run` did.
    const std::string path = resolved;
    command.insert(command.end(),
                   {path, "-Xlinker", "-rpath", "-Xlinker", path.substr(0, path.rfind('/') + 1)});
  } else {
    command.push_back(is_path ? as_operand(library) : concat(is_file ? "-l:" : "-l", library));
  }
}

}  // namespace

std::string tool_for(target::Arch arch, std::string_view name) {
  if (arch == target::Triple::host().arch) return std::string(name);
  return concat(arch == target::Arch::AArch64 ? "aarch64" : "x86_64", "-linux-gnu-",
                name == "cc" ? "gcc" : name);
}

std::string link_with_system(std::string_view elf, const LinkRequest& request) {
  const TemporaryFile input(".o", elf);
  Command command = {tool_for(request.arch, "cc"), as_operand(input.path()), "-o",
                     as_operand(request.output)};
  if (request.is_shared_library) command.emplace_back("-shared");
  for (const std::string& library : request.libraries) add_library(command, library);
  command.insert(command.end(), {"-Wl,--as-needed", "-lm"});
  if (elf.find("__atomic_") != elf.npos) command.emplace_back("-latomic");

  const ProcessOutcome outcome = run_process(std::move(command));
  if (!outcome.failure.empty()) throw InvalidInput({request.output}, "LinkError", outcome.report());
  return concat(outcome.output, outcome.messages, outcome.messages.empty() ? "" : "\n");
}

}  // namespace dropforge::driver
