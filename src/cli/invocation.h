// What a command line asks for.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace dropforge::cli {

inline constexpr int kBadInput = 1;
inline constexpr int kBadCommandLine = 2;
inline constexpr int kInternalError = 70;  ///< EX_SOFTWARE.

enum class Action { Run, Build, Check, Prompt, Opcodes };
enum class Product {
  Executable,
  SharedLibrary,
  Object,
  Assembly,
  Ir,
  Bitcode,
  GenericMir,
  Mir,
  FlowGraphs,
  Interface
};

struct Invocation {
  Action action = Action::Run;
  std::vector<std::string> inputs;
  std::vector<std::string> program_arguments;
  std::string output;  ///< Empty for the default.
  Product product = Product::Executable;
  unsigned optimisation_level = 2;
  std::string triple;
  std::string cpu;
  std::string backend;  ///< Empty to leave it to the environment.
  unsigned threads = 1;
  bool writes_lines = false;
  std::vector<std::string> libraries;
  std::string diagnostics;
  std::string depfile;
  std::string print_after;
  bool times_passes = false;
  bool checks_allocation = false;
};

/// An exit status instead, if it has printed help, the version, or what is wrong with the line.
std::variant<Invocation, int> parse_command_line(std::vector<std::string> words);

}  // namespace dropforge::cli
