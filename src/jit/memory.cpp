#include "jit/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "jit/link_error.h"
#include "support/bits.h"

namespace dropforge::jit {
namespace {

constexpr uint64_t kLargestReservation = uint64_t{1} << 31;
constexpr uint64_t kSmallestReservation = uint64_t{1} << 22;

uint64_t page_size() { return sysconf(_SC_PAGESIZE); }

void protect(uint64_t start, uint64_t end, int protection) {
  if (start != end && mprotect(reinterpret_cast<void*>(start), end - start, protection) != 0) {
    link_error(concat("cannot map memory for the program: ", std::strerror(errno)));
  }
}

[[noreturn]] void out_of_room(std::string_view what, uint64_t size) {
  link_error(concat("no room in the JIT's address range for ", size, " more bytes of ", what));
}

}  // namespace

Memory::~Memory() {
  if (start_ != 0) munmap(reinterpret_cast<void*>(start_), end_ - start_);
}

void Memory::reserve() {
  // Under `ulimit -v`, take what is to be had.
  for (uint64_t size = kLargestReservation; start_ == 0; size /= 2) {
    void* range =
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range != MAP_FAILED) {
      start_ = reinterpret_cast<uint64_t>(range);
      end_ = start_ + size;
      // Away from a 2 MB boundary, a small program's code and data share one page table.
      code_start_ = data_end_ = start_ + size / 4 + kSmallestReservation / 4;
    } else if (size == kSmallestReservation) {
      link_error(concat("cannot reserve memory for the program: ", std::strerror(errno)));
    }
  }
}

std::span<uint8_t> Memory::allocate_code(uint64_t size, uint64_t alignment) {
  reserve();
  if (size > code_start_ - start_) out_of_room("code", size);
  const uint64_t start = (code_start_ - size) & -std::max(alignment, page_size());
  if (start < start_) out_of_room("code", size);
  protect(start, code_start_, PROT_READ | PROT_WRITE);
  const std::span code(reinterpret_cast<uint8_t*>(start), code_start_ - start);
  code_start_ = start;
#ifdef MADV_POPULATE_WRITE
  // One call is cheaper than a fault a page. An older kernel refuses it, and takes the faults.
  if (size > page_size()) madvise(code.data(), size, MADV_POPULATE_WRITE);
#endif
  return code;
}

void Memory::seal(std::span<uint8_t> code) {
  const auto start = reinterpret_cast<uint64_t>(code.data());
  protect(start, start + code.size(), PROT_READ | PROT_EXEC);
  __builtin___clear_cache(reinterpret_cast<char*>(start),
                          reinterpret_cast<char*>(start + code.size()));
}

uint8_t* Memory::allocate_data(uint64_t size, uint64_t alignment) {
  reserve();
  const uint64_t start = align_up(data_end_, alignment);
  if (start > end_ || size > end_ - start) out_of_room("data", size);
  protect(align_up(data_end_, page_size()), align_up(start + size, page_size()),
          PROT_READ | PROT_WRITE);
  data_end_ = start + size;
  return reinterpret_cast<uint8_t*>(start);
}

}  // namespace dropforge::jit
