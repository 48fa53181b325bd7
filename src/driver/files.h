// Whole files in and out. A failure is an InvalidInput ("FileError") that names the file and cause.
#pragma once

#include <string>
#include <string_view>

namespace dropforge::driver {

/// Stands for standard input or standard output.
inline constexpr std::string_view kStandardStream = "-";

/// How errors name an input: its path, or `<stdin>`.
std::string input_name(const std::string& path);

class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view text() const { return mapping_.empty() ? buffer_ : mapping_; }

 private:
  std::string_view mapping_;
  std::string buffer_;
};

/// A regular file is replaced at once or not at all. Devices, pipes and links are written through.
void write_file(const std::string& path, std::string_view bytes);

/// Whether both paths exist and lead to one regular file.
bool is_same_file(const std::string& first, const std::string& second);

/// A new file in the folder for temporary files, removed with this object.
class TemporaryFile {
 public:
  TemporaryFile(std::string_view suffix, std::string_view bytes);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace dropforge::driver
