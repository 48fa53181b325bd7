// All that an engine has linked so far: the in-memory counterpart of a shared library.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "jit/debugger.h"
#include "jit/libraries.h"
#include "jit/memory.h"
#include "jit/thread_locals.h"
#include "support/interner.h"

namespace dropforge::jit {

/// Of two definitions of one name, the later in this list wins.
enum class Strength : uint8_t { Undefined, Host, Weak, Common, Strong };

struct Export {
  uint64_t value = 0;  ///< An address, or an offset into `block`.
  uint64_t size = 0;
  const ThreadLocalBlock* block = nullptr;
  Strength strength = Strength::Undefined;
};

/// An entry of `.init_array` or `.fini_array`.
struct ListedFunction {
  int64_t priority = 0;
  uint64_t address = 0;
};

struct Image {
  Image() = default;
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  /// Where `__dso_handle` lies. The C library files this image's exit handlers under that address.
  void* handle();
  void run_exit_handlers();

  /// Tells the unwinder of a zero-terminated `.eh_frame`, until the image goes.
  void register_frames(void* table);

  Memory memory;
  Libraries libraries;
  StringTable names;
  SideTable<StringId, Export> exports;
  StringTable comdats;  ///< The signatures of the groups that have been linked.
  std::vector<std::shared_ptr<ThreadLocalBlock>> blocks;
  std::vector<std::unique_ptr<DebuggerEntry>> debugger_entries;

  /// Those that have not been run or scheduled yet.
  std::vector<ListedFunction> constructors;
  std::vector<ListedFunction> destructors;

 private:
  void* handle_ = nullptr;
  std::vector<void*> frame_tables_;
};

}  // namespace dropforge::jit
