// Where the pieces of one link go. They are first given offsets in regions, and get addresses once
// the regions' sizes are known.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "jit/memory.h"
#include "jit/thread_locals.h"
#include "object/object.h"

namespace dropforge::jit {

enum class Region : uint8_t {
  None,      ///< Not loaded.
  Absolute,  ///< Outside this link: the offset is the value.
  Code,      ///< Constants too.
  Data,
  Zero,  ///< After the data, so that a huge array leaves the rest near the code.
  ThreadData,
  ThreadZero,
};

struct Location {
  Region region = Region::None;
  uint64_t offset = 0;

  explicit operator bool() const { return region != Region::None; }
  bool is_thread_local() const { return region >= Region::ThreadData; }
};

class Layout {
 public:
  Location reserve(Region region, uint64_t size, uint64_t alignment);
  Location reserve(const object::Section& section);

  /// Ends reserving. Describes the thread-local regions in `block`, unless that is null.
  void allocate(Memory& memory, ThreadLocalBlock* block);
  void seal() const { Memory::seal(code_); }

  /// An address, or an offset in the thread-local block.
  uint64_t value_of(Location location) const { return at(location.region).base + location.offset; }

  /// Where the contents go.
  uint8_t* bytes_at(Location location) const;

 private:
  struct Extent {
    uint64_t size = 0;
    uint64_t alignment = 1;
    uint64_t base = 0;
  };

  const Extent& at(Region region) const { return extents_[static_cast<size_t>(region)]; }
  Extent& at(Region region) { return extents_[static_cast<size_t>(region)]; }

  std::array<Extent, static_cast<size_t>(Region::ThreadZero) + 1> extents_;
  std::span<uint8_t> code_;
  Location thread_template_;  ///< The copy of the thread data that each thread's starts from.
};

bool is_frame_table(const object::Section& section);

}  // namespace dropforge::jit
