// Runs the system's tools, which tests use as oracles, in a folder that is removed afterwards.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace dropforge::test {

class Workspace {
 public:
  Workspace() : folder_(testing::TempDir() + "dropforge-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { run("rm -r \"$PWD\""); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  void write(const std::string& name, std::string_view bytes) const {
    FILE* file = std::fopen(path(name).c_str(), "wb");
    ASSERT_NE(file, nullptr);
    std::fwrite(bytes.data(), 1, bytes.size(), file);
    ASSERT_EQ(std::fclose(file), 0);
  }

  /// The command's standard output. The test fails if the command does.
  std::string run(const std::string& command) const {
    // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own.
    FILE* pipe = popen(("cd '" + folder_ + "' && " + command).c_str(), "r");
    std::string output;
    char buffer[4096];
    while (const size_t size = std::fread(buffer, 1, sizeof buffer, pipe)) {
      output.append(buffer, size);
    }
    EXPECT_EQ(pclose(pipe), 0) << command;
    return output;
  }

 private:
  std::string folder_;
};

/// Without it, tests leave out their comparisons with LLVM.
inline bool has_llvm() {
  static const bool kFound =
      Workspace()
          .run("for tool in clang-22 opt-22; do command -v $tool >found || echo $tool; done")
          .empty();
  return kFound;
}

}  // namespace dropforge::test
