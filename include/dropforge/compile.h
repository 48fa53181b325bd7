// From a module to machine code: an object file, assembly text, or functions to call right now.
//
// Each function verifies the module first, and throws InvalidInput or Unsupported. The caller's
// module stays as it was; passing it with std::move saves the copy, and ends its handles.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "dropforge/ir.h"

namespace dropforge {

struct CompileOptions {
  unsigned optimisation_level = 2;  ///< 0, 2 or 3.
  std::string triple{};             ///< Empty for the module's, or failing that the host's.
  std::string cpu{};                ///< LLVM's name, or "native". Empty for the target's baseline.
  std::string features{};           ///< "+avx2,-fma", on top of the CPU's.
  unsigned threads = 1;             ///< The output is the same for any number.
  bool writes_lines = false;        ///< A DWARF line table, from the `!dbg` places.
};

/// The bytes of a relocatable ELF file, with position-independent code.
std::string compile_object(Module module, const CompileOptions& options = {});

/// Text for the GNU assembler.
std::string compile_assembly(Module module, const CompileOptions& options = {});

struct JitOptions {
  CompileOptions compile{};  ///< Here an empty `cpu` means the host's.

  // What the module only declares is sought in these two, and then in the process.
  std::map<std::string, const void*> symbols{};
  std::vector<std::string> libraries{};  ///< Each "z" as in `-l z`, a file name or a path.
};

/// Owns compiled code and its variables. Destroying it runs the code's exit handlers and
/// destructors, and ends every pointer that it gave out. Any thread may use it and call the code.
class JitCode {
 public:
  /// The same as `jit(module, options)`.
  explicit JitCode(Module module, const JitOptions& options = {});
  JitCode(JitCode&&) noexcept;
  JitCode& operator=(JitCode&&) noexcept;
  ~JitCode();

  /// Throws InvalidInput of kind "LinkError" unless the module defines the name, with a linkage
  /// other than private or internal.
  void* address_of(std::string_view name) const;

  /// `code.function<int(int, int)>("add")`. The signature is taken on trust.
  template <typename Signature>
    requires std::is_function_v<Signature>
  Signature* function(std::string_view name) const {
    return reinterpret_cast<Signature*>(address_of(name));
  }

  template <typename T>
  T* variable(std::string_view name) const {
    return static_cast<T*>(address_of(name));
  }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The inline namespace keeps this function apart from the library's inner namespace of its name.
inline namespace api {

/// Compiles the module into this process's memory, and runs its constructors.
[[nodiscard]] inline JitCode jit(Module module, const JitOptions& options = {}) {
  return JitCode(std::move(module), options);
}

}  // namespace api
}  // namespace dropforge
