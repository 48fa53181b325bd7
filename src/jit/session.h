// An engine for programs that add code as they go, with the rules of LLVM's MCJIT: a later strong
// definition of a name hides an earlier one, and an unresolved symbol is no error until someone
// asks for code that reaches it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "jit/engine.h"
#include "jit/unresolved.h"

namespace dropforge::jit {

class Session {
 public:
  /// Asked about each name that the session lacks, before the process is searched.
  using HostSymbols = std::function<std::optional<uint64_t>(std::string_view)>;

  Session(HostSymbols host_symbols, SpareMemory& spare)
      : host_symbols_(std::move(host_symbols)), engine_(spare) {}

  void add(object::Object object, Origin origin);
  /// Replaces any earlier meaning of the name, for the objects linked from now on.
  void define(std::string_view name, uint64_t address);
  void load_library(std::string_view name) { engine_.load_library(name); }

  /// Links what is pending, unless it refers to a symbol that nothing defines yet.
  void link();
  /// Throws InvalidInput ("LinkError") if it does.
  void link_completely();

  /// Zero if there is no such symbol; internal ones are found too. Throws InvalidInput
  /// ("LinkError") if it reaches an unresolved symbol, which may then still be supplied.
  uint64_t find(std::string_view name);

  void run_constructors();
  void run_destructors();

 private:
  /// The names that the pending objects refer to and do not define.
  struct Imports {
    std::vector<std::pair<std::string, uint64_t>> from_host;
    std::vector<std::string> missing;
  };

  Imports find_imports();
  void link_pending(const Imports& imports);
  void link_for(std::string_view name);
  void hide_earlier_definitions(object::Object& object, StringTable& defined_later);

  HostSymbols host_symbols_;
  Engine engine_;
  std::vector<PendingObject> pending_;
  Unresolved unresolved_;  ///< Of the linked symbols.
};

}  // namespace dropforge::jit
