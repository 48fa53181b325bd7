// LLVM's `opt` and `llc`, run as child processes: their aborts become errors, and their memory
// goes away with them.
//
// A tool is the newest of `llc`, `llc-22`, ... in the folder DROPFORGE_LLVM, or without that
// variable on PATH. If there is none from LLVM 19 or later, each function throws Unsupported and
// says what to install. If a tool fails, it throws InvalidInput ("LLVMError") with the tool's
// words.
#pragma once

#include <string>
#include <string_view>

namespace dropforge::llvm_tools {

/// What to generate code for, in LLVM's words. An empty field leaves the choice to LLVM.
struct Machine {
  std::string triple{};
  std::string cpu{};
  std::string features{};
  std::string abi{};               ///< "lp64d"
  std::string relocation_model{};  ///< "static", "pic" or "dynamic-no-pic"
  std::string code_model{};        ///< "small", "kernel", "medium" or "large"
  unsigned optimisation_level = 2;
  bool comments_assembly = true;
};

enum class Product : bool { Object, Assembly };

/// The path of "opt" or "llc".
std::string find_tool(std::string_view name);

// `ir` is text or bitcode, and `file` names it in errors.

/// Runs a pipeline such as "default<O2>" and returns IR text.
std::string optimise(std::string_view ir, const std::string& file, const Machine& machine,
                     std::string_view passes);

std::string generate(std::string_view ir, const std::string& file, const Machine& machine,
                     Product product);

}  // namespace dropforge::llvm_tools
