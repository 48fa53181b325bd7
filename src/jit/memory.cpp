#include "jit/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "jit/link_error.h"
#include "support/bits.h"

namespace dropforge::jit {
namespace {

constexpr uint64_t kLargestReservation = uint64_t{1} << 31;
constexpr uint64_t kSmallestReservation = uint64_t{1} << 22;
constexpr uint64_t kLargestSpare = uint64_t{1} << 16;  // Of bytes in use.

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

SpareMemory::~SpareMemory() { delete kept_.load(); }

void Memory::take_range(Memory& other) {
  start_ = std::exchange(other.start_, 0);
  end_ = other.end_;
  middle_ = code_start_ = data_end_ = other.middle_;
  stale_code_start_ = std::min(other.stale_code_start_, other.code_start_);
}

void Memory::leave_range_as_spare() {
  auto* kept = new (std::nothrow) Memory;
  if (kept == nullptr) return;
  std::memset(reinterpret_cast<void*>(middle_), 0, data_end_ - middle_);
  kept->take_range(*this);
  delete spare_->kept_.exchange(kept);
}

Memory::~Memory() {
  if (spare_ != nullptr && start_ != 0 && data_end_ - code_start_ <= kLargestSpare) {
    leave_range_as_spare();
  }
  if (start_ != 0) munmap(reinterpret_cast<void*>(start_), end_ - start_);
}

void Memory::reserve() {
  if (start_ == 0 && spare_ != nullptr) {
    const std::unique_ptr<Memory> kept(spare_->kept_.exchange(nullptr));
    if (kept) take_range(*kept);
  }
  // Under `ulimit -v`, take what is to be had.
  for (uint64_t size = kLargestReservation; start_ == 0; size /= 2) {
    void* range =
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range != MAP_FAILED) {
      start_ = reinterpret_cast<uint64_t>(range);
      end_ = start_ + size;
      // Away from a 2 MB boundary, a small program's code and data share one page table.
      middle_ = start_ + size / 4 + kSmallestReservation / 4;
      code_start_ = data_end_ = stale_code_start_ = middle_;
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
  if (const uint64_t stale = std::max(start, stale_code_start_); stale < code_start_) {
    std::memset(reinterpret_cast<void*>(stale), 0, code_start_ - stale);
  }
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
