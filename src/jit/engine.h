// Links objects into this process's memory, so that their functions can be called.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "object/object.h"

namespace dropforge::jit {

struct Image;
class SpareMemory;

/// A name resolves to the first of: the engine's objects, `define`, the loaded libraries, and the
/// process with its C runtime. One thread at a time may use an engine; any may run its code.
class Engine {
 public:
  Engine();
  explicit Engine(SpareMemory& spare);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;

  /// Runs the code's exit handlers, and its destructors if its constructors ran; then frees it.
  /// No thread may still run the code, or have a C++ `thread_local` of it left to destroy.
  ~Engine();

  /// The object stays pending until something needs it, so objects may refer to later ones.
  void add(object::Object object);

  /// Gives a name to a function or variable of the host, for the objects linked from now on.
  void define(std::string_view name, const void* address);

  /// Unbinds a name, so that it may be defined again. Code that is linked keeps the old meaning.
  void forget(std::string_view name);

  /// Whether a linked object or `define` has bound the name.
  bool has(std::string_view name) const;

  /// Whether a reference to the name would resolve without the pending objects.
  bool can_resolve(std::string_view name);

  /// Takes "z" as in `-l z`, a file name or a path. Throws InvalidInput ("LinkError").
  void load_library(std::string_view name);

  /// Links what is pending. Throws InvalidInput ("LinkError") for an unresolved or duplicate
  /// symbol, or Unsupported; the objects then stay pending, and earlier code stays valid.
  void link();
  void discard_pending() { pending_.clear(); }

  /// Links, then finds a symbol of an object or of `define`; for a thread-local, this thread's
  /// copy. If there is none, `find` gives null and `address_of` throws InvalidInput ("LinkError").
  void* find(std::string_view name);
  void* address_of(std::string_view name);

  /// Links, then runs the constructors that have not run yet, in order of priority.
  void run_constructors();

  /// Does what `exit` would: runs the code's exit handlers, then its destructors. Each runs once.
  void run_destructors();

 private:
  std::unique_ptr<Image> image_;
  std::vector<object::Object> pending_;
};

}  // namespace dropforge::jit
