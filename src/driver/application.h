// A program with a `main`, compiled into this process's memory.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "driver/compile.h"
#include "jit/engine.h"

namespace dropforge::driver {

/// Compiles the program for this process and links it into the engine. Runs no constructors.
void compile_into(jit::Engine& engine, Program program, Options options);

class Application {
 public:
  /// Throws InvalidInput if the program has no `main` that could be called.
  Application(Program program, const Options& options, std::span<const std::string> libraries,
              std::span<const std::string> objects = {});

  /// Runs the constructors and `main`, and returns its status. Exit handlers and destructors run
  /// when the process exits or this object goes, whichever comes first.
  int run(std::vector<std::string> arguments);

 private:
  int (*main_)(int, char**, char**) = nullptr;
  int status_mask_ = 0;  ///< The bits of the result register that `main` sets.
  std::vector<std::string> arguments_;
  std::vector<char*> argument_pointers_;
  jit::Engine engine_;  ///< Last, so that exit handlers run while the arguments exist.
};

}  // namespace dropforge::driver
