// The dynamic loader knows nothing of JIT code, so the engine keeps its thread-local variables
// itself. Code reaches them by the general-dynamic sequence, which calls `thread_local_address`
// in place of the loader's `__tls_get_addr`.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace dropforge::jit {

/// Variables of which each thread gets a copy when it first uses one, and loses it when it ends.
struct ThreadLocalBlock : std::enable_shared_from_this<ThreadLocalBlock> {
  /// Frees this thread's copy. Other threads free theirs when they end, or next copy a block.
  void retire();

  std::span<const uint8_t> initial_bytes;  ///< The rest is zero.
  uint64_t size = 0;
  uint64_t alignment = 1;

  /// If named, the block is that one variable of a library, and the loader keeps its copies.
  std::string library_symbol;
  void* library = nullptr;

  std::atomic<bool> is_retired = false;
};

/// The pair of table entries that the ABI calls `tls_index`.
struct ThreadLocalIndex {
  const ThreadLocalBlock* block = nullptr;
  uint64_t offset = 0;
};

/// Null for an index without a block, which stands for an undefined weak symbol.
void* thread_local_address(const ThreadLocalIndex* index);

}  // namespace dropforge::jit
