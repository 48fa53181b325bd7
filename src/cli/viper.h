// The command's side of Viper: source files, project folders and the prompt.
#pragma once

#include "cli/invocation.h"
#include "driver/viper_compiler.h"

namespace dropforge::cli {

/// Ends the command with kBadInput; the errors have been printed.
struct Reported {};

/// In any letter case.
bool has_extension(const std::string& path, const char* extension);
bool is_object(const std::string& path);
/// Whether the path is a `.vp` file, a `.vpj` file or a folder.
bool is_viper(const std::string& path);

/// Prints diagnostics and writes the depfile. With Product::Interface, that is written too.
/// Adds to `objects` the object that lies beside each interface which was imported.
driver::Program load_viper(const std::string& path, const Invocation& invocation,
                           const driver::Options& options, const std::string& output,
                           std::vector<std::string>& objects);

/// What a program that uses the C interface, as `mlirlite` does, must be linked with.
std::vector<std::string> libraries_for_c_interface(const std::string& output);

struct ViperProject {
  std::string file;  ///< Empty for a lone source file.
  std::string main;
  std::vector<std::string> folders;
  std::string output;
  std::string triple;  ///< Used only under `--target project`.
};
ViperProject read_project(const std::string& path);

void print_diagnostics(driver::ViperCompiler& compiler, const Invocation& invocation);

void run_prompt(const Invocation& invocation, const driver::Options& options);

}  // namespace dropforge::cli
