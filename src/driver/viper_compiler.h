// Viper source in, IR out: finds the imported files, and runs the front end's stages.
#pragma once

#include <memory>
#include <optional>

#include "driver/compile.h"
#include "viper/diagnostics.h"

namespace dropforge::viper {
class Checker;
struct SyntaxStore;
struct Unit;
}  // namespace dropforge::viper

namespace dropforge::driver {

enum class ViperProduct : uint8_t {
  Program,
  Object,
  PromptEntry,
  Hosted,  ///< Like a prompt entry, with a way for the host to call each function.
};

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
  /// Throws them instead, as an error with the kind and place of the first.
  [[noreturn]] void throw_diagnostics();
  /// The `.vpi` text of what was compiled.
  std::string interface();
  /// Frees the large blocks, for the back end to use again. The compiler is of no use afterwards.
  void release_trees();
  /// The files that imports read.
  const std::vector<std::string>& dependencies() const { return dependencies_; }
  /// The symbols of the last entry's top-level code, which the host calls in this order.
  std::vector<std::string> initialisers() const;
  /// What was last compiled. It points into this object.
  const viper::Unit& unit() const { return *unit_; }
  const viper::SyntaxStore& store() const { return *store_; }

 private:
  std::vector<std::string> folders_;
  std::vector<std::string> dependencies_;
  Options options_;
  std::unique_ptr<viper::Unit> unit_;
  std::unique_ptr<viper::SyntaxStore> store_;
  std::unique_ptr<viper::Checker> checker_;
};

}  // namespace dropforge::driver
