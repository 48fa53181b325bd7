#include "driver/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "support/error.h"

namespace dropforge::driver {
namespace {

/// Below this size, copying a file is cheaper than mapping it.
constexpr size_t kSmallestMapping = 64 * 1024;

[[noreturn]] void file_error(const std::string& name, std::string_view action) {
  const char* cause = std::strerror(errno);
  throw InvalidInput({name}, "FileError", concat("cannot ", action, ": ", cause));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  /// Some file systems report a full disk only on closing.
  bool write_and_close(std::string_view bytes) {
    if (number_ < 0) return false;
    while (!bytes.empty()) {
      const ssize_t written = write(number_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) bytes.remove_prefix(written);
    }
    return close(std::exchange(number_, -1)) == 0;
  }

 private:
  int number_;
};

[[noreturn]] void abandon(const std::string& temporary, const std::string& name) {
  const int cause = errno;
  unlink(temporary.c_str());
  errno = cause;
  file_error(name, "write");
}

void replace_file(const std::string& path, std::string_view bytes) {
  // Not mkstemp, whose files ignore the umask.
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  for (unsigned attempt = 0;; ++attempt) {
    const std::string temporary = concat(folder, ".dropforge-", getpid(), '-', attempt);
    Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.number() < 0 && errno == EEXIST) continue;
    if (file.number() < 0) file_error(path, "write");
    if (file.write_and_close(bytes) && std::rename(temporary.c_str(), path.c_str()) == 0) return;
    abandon(temporary, path);
  }
}

}  // namespace

std::string input_name(const std::string& path) {
  return path == kStandardStream ? "<stdin>" : path;
}

InputFile::InputFile(const std::string& path) {
  const bool is_stream = path == kStandardStream;
  const Descriptor file(is_stream ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) file_error(input_name(path), "read");

  const size_t known_size = S_ISREG(status.st_mode) ? status.st_size : 0;
  if (!is_stream && known_size >= kSmallestMapping) {
    const void* start =
        mmap(nullptr, known_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.number(), 0);
    if (start != MAP_FAILED) {
      mapping_ = {static_cast<const char*>(start), known_size};
      return;
    }
  }

  size_t size = 0;
  buffer_.resize(known_size + 1);  // The spare byte lets the second read find the end.
  while (const ssize_t count = read(file.number(), &buffer_[size], buffer_.size() - size)) {
    if (count < 0 && errno != EINTR) file_error(input_name(path), "read");
    if (count > 0) size += count;
    if (size == buffer_.size()) buffer_.resize(size * 2 + kSmallestMapping);
  }
  buffer_.resize(size);
}

InputFile::~InputFile() {
  if (!mapping_.empty()) munmap(const_cast<char*>(mapping_.data()), mapping_.size());
}

void write_file(const std::string& path, std::string_view bytes) {
  const bool is_stream = path == kStandardStream;
  struct stat status{};
  if (!is_stream && (lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode))) {
    return replace_file(path, bytes);
  }
  // A link's file is replaced too, unless the link stands for a descriptor that is open already.
  const bool names_descriptor =
      is_stream || path.starts_with("/dev/") || path.starts_with("/proc/");
  if (std::array<char, PATH_MAX> target{}; !names_descriptor && stat(path.c_str(), &status) == 0 &&
                                           S_ISREG(status.st_mode) &&
                                           realpath(path.c_str(), target.data()) != nullptr) {
    return replace_file(target.data(), bytes);
  }
  Descriptor file(is_stream ? dup(STDOUT_FILENO)
                            : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file.write_and_close(bytes)) file_error(is_stream ? "<stdout>" : path, "write");
}

bool is_same_file(const std::string& first, const std::string& second) {
  struct stat one{};
  struct stat other{};
  return stat(first.c_str(), &one) == 0 && stat(second.c_str(), &other) == 0 &&
         S_ISREG(one.st_mode) && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

TemporaryFile::TemporaryFile(std::string_view suffix, std::string_view bytes) {
  const char* variable = std::getenv("TMPDIR");
  const std::string folder = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  path_ = concat(folder, "/dropforge-XXXXXX", suffix);
  Descriptor file(mkostemps(path_.data(), static_cast<int>(suffix.size()), O_CLOEXEC));
  if (file.number() < 0) file_error(folder, "create a temporary file");
  if (!file.write_and_close(bytes)) abandon(path_, path_);
}

TemporaryFile::~TemporaryFile() { unlink(path_.c_str()); }

}  // namespace dropforge::driver
