#include "cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace dropforge::cli {

void prepare_heap([[maybe_unused]] std::span<const std::string> inputs) {
#ifdef __GLIBC__
  constexpr uintmax_t kLeastInput = 256 << 10, kHeapPerByte = 64, kMostHeap = 1 << 30;
  constexpr int kLargestBlock = 32 << 20;  // The highest threshold that glibc accepts.
  uintmax_t size = 0;
  for (const std::string& path : inputs) {
    std::error_code failure;
    const uintmax_t each = std::filesystem::file_size(path, failure);
    if (!failure) size += each;
  }
  if (size < kLeastInput) return;
  const auto room = static_cast<int>(std::min(size * kHeapPerByte, kMostHeap));
  mallopt(M_MMAP_THRESHOLD, kLargestBlock);
  mallopt(M_TRIM_THRESHOLD, kMostHeap);
  mallopt(M_TOP_PAD, room);
  // One block makes the heap grow by that room. It is only address space until it is touched.
  char* const start = static_cast<char*>(sbrk(0));
  void* volatile block = std::malloc(kLeastInput * 4);
  std::free(block);
  madvise(start, static_cast<char*>(sbrk(0)) - start, MADV_HUGEPAGE);
#endif
}

}  // namespace dropforge::cli
