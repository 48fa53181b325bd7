// Where an engine finds the symbols that its objects do not define.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dropforge::jit {

struct LibrarySymbol {
  void* address = nullptr;
  void* library = nullptr;  ///< The handle with which `dlsym` finds it.
};

class Libraries {
 public:
  /// See Engine::load_library.
  void load(std::string_view name);

  /// Searches the loaded libraries, the process, and then what a C compiler links unasked.
  LibrarySymbol find(const std::string& name);

 private:
  struct Closer {
    void operator()(void* library) const;
  };
  using Handle = std::unique_ptr<void, Closer>;

  /// Opened on first use; null if the system lacks it.
  struct SystemLibrary {
    LibrarySymbol find(const std::string& name);

    const char* file;
    std::optional<Handle> handle;
  };

  std::vector<Handle> loaded_;
  SystemLibrary c_{"libc.so.6"};
  SystemLibrary compiler_runtime_{"libgcc_s.so.1"};
  SystemLibrary math_{"libm.so.6"};
  SystemLibrary atomic_{"libatomic.so.1"};
};

/// A function that a static link would supply, or that must know which image calls it.
struct RuntimeFunction {
  uint64_t address = 0;
  /// The parameter that takes the image's handle, whatever the caller passes there.
  std::optional<unsigned> handle_parameter;
};

std::optional<RuntimeFunction> find_runtime_function(std::string_view name);

}  // namespace dropforge::jit
