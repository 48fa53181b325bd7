#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "support/text.h"

namespace dropforge {
namespace {

/// A nameless file for one of the child's streams. Unlike a pipe it never fills, so nothing can
/// deadlock, and a child that dies early sends the host no SIGPIPE.
class Stream {
 public:
  Stream() {
    // If the host has closed a standard stream, the new file must not take its number.
    const int first = memfd_create("dropforge", MFD_CLOEXEC);
    if (first < 0) return;
    number_ = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  bool fill(std::string_view bytes) const { return transfer(pwrite, bytes.data(), bytes.size()); }

  bool drain(std::string& bytes) const {
    const off_t size = lseek(number_, 0, SEEK_END);
    if (size < 0) return false;
    bytes.resize(size);
    return transfer(pread, bytes.data(), bytes.size());
  }

 private:
  template <typename Call, typename Byte>
  bool transfer(Call call, Byte* bytes, size_t size) const {
    for (size_t done = 0; done < size;) {
      const ssize_t count = call(number_, bytes + done, size - done, static_cast<off_t>(done));
      if (count <= 0 && errno != EINTR) return false;
      if (count > 0) done += count;
    }
    return true;
  }

  int number_ = -1;
};

using Streams = std::array<Stream, 3>;

/// Returns an errno, or zero once the child has ended with `status`.
int spawn_and_wait(std::vector<std::string>& command, const Streams& streams, int& status) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error != 0) return error;
  for (int number = STDIN_FILENO; number <= STDERR_FILENO && error == 0; ++number) {
    error = posix_spawn_file_actions_adddup2(&actions, streams[number].number(), number);
  }
  pid_t child = 0;
  if (error == 0) {
    error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  }
  posix_spawn_file_actions_destroy(&actions);
  while (error == 0 && waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) error = errno;
  }
  return error;
}

}  // namespace

ProcessOutcome run_process(std::vector<std::string> command, std::string_view input) {
  const Streams streams;
  ProcessOutcome outcome;
  int status = 0;
  int error = streams[STDIN_FILENO].fill(input) ? spawn_and_wait(command, streams, status) : errno;
  if (error == 0 && !(streams[STDOUT_FILENO].drain(outcome.output) &&
                      streams[STDERR_FILENO].drain(outcome.messages))) {
    error = errno;
  }
  while (outcome.messages.ends_with('\n')) outcome.messages.pop_back();

  if (error != 0) {
    outcome.failure = concat("cannot run '", command[0], "': ", std::strerror(error));
  } else if (WIFSIGNALED(status)) {
    outcome.failure = concat(command[0], " was ended by signal ", WTERMSIG(status));
  } else if (WEXITSTATUS(status) != 0) {
    outcome.failure = concat(command[0], " failed");
  }
  return outcome;
}

}  // namespace dropforge
