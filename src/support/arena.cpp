#include "support/arena.h"

#include <algorithm>
#include <utility>

namespace dropforge {

void* Arena::allocate_in_new_chunk(size_t size) {
  // Chunks grow with the arena: a tiny module pays for little, and a large one wastes little.
  const size_t chunk_size = std::max(size, std::clamp<size_t>(reserved_ / 4, 512, 65536));
  std::byte* chunk = chunks_.emplace_back(new std::byte[chunk_size]).get();
  reserved_ += chunk_size;
  if (chunk_size - size >= room_) {
    next_ = chunk + size;
    room_ = chunk_size - size;
  }
  return chunk;
}

void Arena::swap(Arena& other) noexcept {
  std::swap(chunks_, other.chunks_);
  std::swap(next_, other.next_);
  std::swap(room_, other.room_);
  std::swap(reserved_, other.reserved_);
}

}  // namespace dropforge
