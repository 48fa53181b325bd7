#include "jit/layout.h"

#include <elf.h>

#include <algorithm>

#include "jit/link_error.h"
#include "support/bits.h"

namespace dropforge::jit {
namespace {

/// More than can be allocated, and small enough that no sum overflows.
constexpr uint64_t kLargestRegion = uint64_t{1} << 32;

Region region_of(const object::Section& section) {
  const bool is_zero = section.type == SHT_NOBITS;
  if ((section.flags & SHF_TLS) != 0) return is_zero ? Region::ThreadZero : Region::ThreadData;
  if ((section.flags & SHF_WRITE) != 0 && (section.flags & SHF_EXECINSTR) != 0) {
    unsupported(concat("the writable and executable section '", section.name, "' in the JIT"));
  }
  if (is_zero) return Region::Zero;
  return (section.flags & SHF_WRITE) != 0 ? Region::Data : Region::Code;
}

}  // namespace

bool is_frame_table(const object::Section& section) { return section.name == ".eh_frame"; }

Location Layout::reserve(Region region, uint64_t size, uint64_t alignment) {
  Extent& extent = at(region);
  if (std::max({size, alignment, extent.size}) > kLargestRegion) {
    link_error("the program's code and data exceed the JIT's 2 GB");
  }
  extent.alignment = std::max(extent.alignment, alignment);
  const uint64_t offset = align_up(extent.size, std::max<uint64_t>(alignment, 1));
  extent.size = offset + size;
  return {region, offset};
}

Location Layout::reserve(const object::Section& section) {
  const uint64_t terminator = is_frame_table(section) ? 4 : 0;
  const Location location = reserve(region_of(section), section.size(), section.alignment);
  reserve(location.region, terminator, 1);
  return location;
}

void Layout::allocate(Memory& memory, ThreadLocalBlock* block) {
  const Extent thread_data = at(Region::ThreadData);
  thread_template_ = reserve(Region::Code, thread_data.size, 1);

  code_ = memory.allocate_code(at(Region::Code).size, at(Region::Code).alignment);
  at(Region::Code).base = reinterpret_cast<uint64_t>(code_.data());
  for (const Region region : {Region::Data, Region::Zero}) {
    Extent& extent = at(region);
    extent.base = reinterpret_cast<uint64_t>(memory.allocate_data(extent.size, extent.alignment));
  }

  if (block == nullptr) return;
  Extent& thread_zero = at(Region::ThreadZero);
  thread_zero.base = align_up(thread_data.size, thread_zero.alignment);
  block->initial_bytes = {bytes_at(thread_template_), thread_data.size};
  block->size = thread_zero.base + thread_zero.size;
  block->alignment = std::max(thread_data.alignment, thread_zero.alignment);
}

uint8_t* Layout::bytes_at(Location location) const {
  const uint64_t start = location.region == Region::ThreadData ? value_of(thread_template_) : 0;
  return reinterpret_cast<uint8_t*>(start + value_of(location));
}

}  // namespace dropforge::jit
