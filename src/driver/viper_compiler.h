// Viper source in, IR out: finds the imported files, and runs the front end's stages.
#pragma once

#include <memory>
#include <optional>

#include "driver/compile.h"
#include "viper/source.h"

namespace dropforge::viper {
class Checker;
struct SyntaxStore;
}  // namespace dropforge::viper

namespace dropforge::driver {

enum class ViperProduct : uint8_t { Program, Object, PromptEntry };

class ViperCompiler {
 public:
  /// Imports are looked for in `folders`, in order.
  ViperCompiler(std::vector<std::string> folders, const Options& options);
  ViperCompiler(const ViperCompiler&) = delete;
  ViperCompiler& operator=(const ViperCompiler&) = delete;
  ~ViperCompiler();

  /// Nothing if there are errors. Only prompt entries may follow one another.
  std::optional<Program> compile(std::string_view text, const std::string& file,
                                 ViperProduct product);

  /// The errors and warnings since the last call.
  std::string take_diagnostics(viper::DiagnosticStyle style);
  /// The `.vpi` text of what was compiled.
  std::string interface();
  /// The files that imports read.
  const std::vector<std::string>& dependencies() const { return dependencies_; }
  /// The symbols of the last entry's top-level code, which the host calls in this order.
  const std::vector<std::string>& initialisers() const { return initialisers_; }

 private:
  std::vector<std::string> initialisers_;
  std::vector<std::string> folders_;
  std::vector<std::string> dependencies_;
  Timings* timings_;
  std::string triple_;
  std::unique_ptr<viper::SyntaxStore> store_;
  std::unique_ptr<viper::Checker> checker_;
};

}  // namespace dropforge::driver
