#include "cli/viper.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "driver/files.h"
#include "support/text.h"

namespace dropforge::cli {
namespace {

std::string escape_for_make(std::string_view path) {
  std::string out;
  for (const char letter : path) {
    if (letter == ' ' || letter == '#') out += '\\';
    if (letter == '$') out += '$';
    out += letter;
  }
  return out;
}

}  // namespace

bool has_extension(const std::string& path, const char* extension) {
  const size_t dot = path.rfind('.');
  return dot != std::string::npos && strcasecmp(&path[dot], extension) == 0;
}

bool is_object(const std::string& path) { return has_extension(path, ".o"); }

bool is_viper(const std::string& path) {
  struct stat status{};
  if (has_extension(path, ".vp") || has_extension(path, ".vpj")) return true;
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         (access((path + "/project.vpj").c_str(), F_OK) == 0 ||
          access((path + "/main.vp").c_str(), F_OK) == 0);
}

void print_diagnostics(driver::ViperCompiler& compiler, const Invocation& invocation) {
  using enum viper::DiagnosticStyle;
  const bool has_colour = isatty(STDERR_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  const std::string text = compiler.take_diagnostics(invocation.diagnostics == "json" ? Json
                                                     : has_colour                     ? Colour
                                                                                      : Plain);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

driver::Program load_viper(const std::string& path, const Invocation& invocation,
                           const driver::Options& options, const std::string& output,
                           std::vector<std::string>& objects) {
  const ViperProject project = read_project(path);
  auto owner = std::make_unique<driver::ViperCompiler>(project.folders, options);
  driver::ViperCompiler& compiler = *owner;
  const bool is_program = invocation.action != Action::Check &&
                          invocation.product == Product::Executable &&
                          std::ranges::all_of(std::span(invocation.inputs).subspan(1), is_object);
  auto program =
      compiler.compile(driver::InputFile(project.main).text(), project.main,
                       is_program ? driver::ViperProduct::Program : driver::ViperProduct::Object);
  print_diagnostics(compiler, invocation);
  if (!program) throw Reported();
  for (const std::string& each : compiler.dependencies()) {
    const std::string object = std::filesystem::path(each).replace_extension(".o");
    if (has_extension(each, ".vpi") && access(object.c_str(), F_OK) == 0) objects.push_back(object);
  }
  if (!invocation.depfile.empty()) {
    std::string rule = concat(escape_for_make(output), ": ", escape_for_make(project.main));
    if (!project.file.empty()) append(rule, " ", escape_for_make(project.file));
    for (const std::string& each : compiler.dependencies())
      append(rule, " ", escape_for_make(each));
    driver::write_file(invocation.depfile, rule + "\n");
  }
  if (invocation.product == Product::Interface) driver::write_file(output, compiler.interface());
  if (invocation.action != Action::Run) {
    // The exit frees the rest faster than its destructors. A leak checker can still reach it.
    static auto* const abandoned = new std::vector<std::unique_ptr<driver::ViperCompiler>>;
    compiler.release_trees();
    abandoned->push_back(std::move(owner));
  }
  return std::move(*program);
}

std::vector<std::string> libraries_for_c_interface(const std::string& output) {
  std::error_code ignored;
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  for (const char* place : {"libdropforge.a", "lib/libdropforge.a", "lib64/libdropforge.a"}) {
    if (std::filesystem::exists(prefix / place, ignored)) return {prefix / place, "stdc++"};
  }
  throw InvalidInput({output}, "LinkError",
                     concat("the program uses Dropforge itself, but libdropforge.a is not in ",
                            (prefix / "lib").string(), "; name it with -l"));
}

}  // namespace dropforge::cli
