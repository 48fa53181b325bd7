#include "llvm_tools/tools.h"

#include <dirent.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <memory>
#include <vector>

#include "support/error.h"
#include "support/process.h"

namespace dropforge::llvm_tools {
namespace {

/// Older tools do not read debug records or the flags of `getelementptr`.
constexpr unsigned kOldestVersion = 19;

using Command = std::vector<std::string>;

unsigned leading_number(std::string_view text) {
  unsigned number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// The major version of the tool at `path`, or zero.
unsigned ask_version(const std::string& path) {
  // Debian's `llc` is a link into a folder that is named after the version, which saves a run.
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr),
                                                         &std::free);
  const auto number_after = [](std::string_view text, std::string_view marker) {
    const size_t at = text.find(marker);
    return at == std::string_view::npos ? 0 : leading_number(text.substr(at + marker.size()));
  };
  if (const unsigned version = real ? number_after(real.get(), "/usr/lib/llvm-") : 0)
    return version;
  return number_after(run_process({path, "--version"}).output, "LLVM version ");
}

struct Candidate {
  std::string path;
  unsigned version = kOldestVersion - 1;
};

void search(const std::string& folder, std::string_view name, Candidate& best) {
  const auto close = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(folder.c_str()), close);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    std::string_view suffix = entry->d_name;
    if (!suffix.starts_with(name)) continue;
    suffix.remove_prefix(name.size());
    const bool is_numbered =
        suffix.starts_with('-') && suffix.find_first_not_of("0123456789", 1) == suffix.npos;
    const std::string path = concat(folder, '/', entry->d_name);
    if ((!suffix.empty() && !is_numbered) || access(path.c_str(), X_OK) != 0) continue;
    const unsigned version = is_numbered ? leading_number(suffix.substr(1)) : ask_version(path);
    if (version > best.version) best = {path, version};
  }
}

void add_option(Command& command, std::string_view option, std::string_view value) {
  if (!value.empty()) command.push_back(concat(option, '=', value));
}

std::string run(std::string_view tool, Command command, std::string_view ir,
                const std::string& file, const Machine& machine) {
  command.insert(command.begin(), {find_tool(tool), "-o", "-"});
  add_option(command, "-mtriple", machine.triple);
  add_option(command, "-mcpu", machine.cpu);
  add_option(command, "-mattr", machine.features);
  add_option(command, "-target-abi", machine.abi);
  add_option(command, "-relocation-model", machine.relocation_model);
  add_option(command, "-code-model", machine.code_model);

  ProcessOutcome outcome = run_process(std::move(command), ir);
  if (outcome.failure.empty()) return std::move(outcome.output);
  // What follows an abort's reason is a request for a bug report, and a long backtrace.
  if (const size_t plea = outcome.messages.find("\nPLEASE submit"); plea != std::string::npos)
    outcome.messages.resize(plea);
  throw InvalidInput({file}, "LLVMError", outcome.report());
}

}  // namespace

std::string find_tool(std::string_view name) {
  Candidate best;
  const char* folder = std::getenv("DROPFORGE_LLVM");
  const bool has_folder = folder != nullptr && *folder != '\0';
  if (has_folder) {
    search(folder, name, best);
  } else if (const char* variable = std::getenv("PATH")) {
    for (std::string_view rest = variable; !rest.empty();)
      search(std::string(take_until(rest, ':')), name, best);
  }
  if (!best.path.empty()) return best.path;
  throw Unsupported(
      {}, concat("this needs '", name, "' from LLVM ", kOldestVersion, " or newer, which is not ",
                 has_folder ? concat("in ", folder) : "on PATH",
                 "; install LLVM (on Debian, 'apt install llvm-22'), or set DROPFORGE_LLVM to the "
                 "folder of its programs"));
}

std::string optimise(std::string_view ir, const std::string& file, const Machine& machine,
                     std::string_view passes) {
  return run("opt", {"-S", concat("-passes=", passes)}, ir, file, machine);
}

std::string generate(std::string_view ir, const std::string& file, const Machine& machine,
                     Product product) {
  return run("llc",
             {concat("-O", machine.optimisation_level),
              product == Product::Object ? "-filetype=obj" : "-filetype=asm",
              machine.comments_assembly ? "-asm-verbose=true" : "-asm-verbose=false"},
             ir, file, machine);
}

}  // namespace dropforge::llvm_tools
