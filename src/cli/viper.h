// The command's side of Viper: source files, project folders and the prompt.
#pragma once

#include "cli/invocation.h"
#include "driver/viper_compiler.h"

namespace dropforge::cli {

/// Ends the command with kBadInput; the errors have been printed.
struct Reported {};

/// In any letter case.
bool has_extension(const std::string& path, const char* extension);
/// Whether the path is a `.vp` file, a `.vpj` file or a folder.
bool is_viper(const std::string& path);

/// Prints diagnostics and writes the depfile. With Product::Interface, that is written too.
driver::Program load_viper(const std::string& path, const Invocation& invocation,
                           const driver::Options& options, const std::string& output);

struct ViperProject {
  std::string file;  ///< Empty for a lone source file.
  std::string main;
  std::vector<std::string> folders;
  std::string output;
};
ViperProject read_project(const std::string& path);

void print_diagnostics(driver::ViperCompiler& compiler, const Invocation& invocation);

void run_prompt(const Invocation& invocation, const driver::Options& options);

}  // namespace dropforge::cli
