// An engine's address space. One reservation of 2 GB keeps everything within reach of 32-bit
// displacements. Code grows down and data up from one point in it, so however many objects are
// linked, the kernel sees two mappings in use:
//
//     [ unused ... | code and constants: read, execute | data: read, write | ... unused ]
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

namespace dropforge::jit {

class Memory;

/// Keeps the address space of a small engine that has gone for the next one, as mapping and
/// unmapping it cost as much as compiling a small function. Threads may share one. It must outlive
/// the engines that use it.
class SpareMemory {
 public:
  ~SpareMemory();

 private:
  friend class Memory;
  std::atomic<Memory*> kept_ = nullptr;
};

/// Allocations are zeroed and cost nothing until touched. They throw InvalidInput ("LinkError")
/// when the reservation is full.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// Before the first allocation.
  void share(SpareMemory& spare) { spare_ = &spare; }

  /// Whole pages, which are writable until they are sealed.
  std::span<uint8_t> allocate_code(uint64_t size, uint64_t alignment);
  static void seal(std::span<uint8_t> code);

  uint8_t* allocate_data(uint64_t size, uint64_t alignment);

 private:
  void reserve();
  void take_range(Memory& other);
  void leave_range_as_spare();

  SpareMemory* spare_ = nullptr;
  uint64_t middle_ = 0;            ///< Where code and data both start.
  uint64_t stale_code_start_ = 0;  ///< From here to the middle, an earlier engine had code.
  uint64_t start_ = 0;
  uint64_t code_start_ = 0;
  uint64_t data_end_ = 0;
  uint64_t end_ = 0;
};

}  // namespace dropforge::jit
