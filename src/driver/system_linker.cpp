#include "driver/system_linker.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "driver/files.h"
#include "object/elf_writer.h"
#include "support/error.h"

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

bool needs_libatomic(const object::Object& object) {
  return std::ranges::any_of(object.symbols, [&](const object::Symbol& symbol) {
    return !symbol.is_defined() && object.names[symbol.name].starts_with("__atomic_");
  });
}

/// Sends all the command's output to the file `log`. Returns whether it succeeded.
bool run(Command command, const std::string& log, const Place& place) {
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int failure = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);

  int status = 0;
  while (failure == 0 && waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) failure = errno;
  }
  if (failure != 0) {
    throw InvalidInput(place, "LinkError",
                       concat("cannot run '", command[0], "': ", std::strerror(failure)));
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

std::string link_with_system(const object::Object& object, const LinkRequest& request) {
  const TemporaryFile input(".o", object::write_elf(object));
  const TemporaryFile log(".log", "");
  Command command = {"cc", as_operand(input.path()), "-o", as_operand(request.output)};
  if (request.is_shared_library) command.emplace_back("-shared");
  for (const std::string& library : request.libraries) add_library(command, library);
  command.insert(command.end(), {"-Wl,--as-needed", "-lm"});
  if (needs_libatomic(object)) command.emplace_back("-latomic");

  const Place place{request.output};
  const bool has_linked = run(std::move(command), log.path(), place);
  std::string messages(InputFile(log.path()).text());
  if (has_linked) return messages;
  if (messages.ends_with('\n')) messages.pop_back();
  throw InvalidInput(place, "LinkError",
                     concat("cc failed", messages.empty() ? "" : ":\n", messages));
}

}  // namespace dropforge::driver
