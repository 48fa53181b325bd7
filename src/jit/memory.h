// An engine's address space. One reservation of 2 GB keeps everything within reach of 32-bit
// displacements. Code grows down and data up from one point in it, so however many objects are
// linked, the kernel sees two mappings in use:
//
//     [ unused ... | code and constants: read, execute | data: read, write | ... unused ]
#pragma once

#include <cstdint>
#include <span>

namespace dropforge::jit {

/// Allocations are zeroed and cost nothing until touched. They throw InvalidInput ("LinkError")
/// when the reservation is full.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// Whole pages, which are writable until they are sealed.
  std::span<uint8_t> allocate_code(uint64_t size, uint64_t alignment);
  static void seal(std::span<uint8_t> code);

  uint8_t* allocate_data(uint64_t size, uint64_t alignment);

 private:
  void reserve();

  uint64_t start_ = 0;
  uint64_t code_start_ = 0;
  uint64_t data_end_ = 0;
  uint64_t end_ = 0;
};

}  // namespace dropforge::jit
