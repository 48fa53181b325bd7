// Which positions each register is taken at: a bit each, so a query reads a word per 16
// instructions.
#pragma once

#include <bit>
#include <vector>

#include "codegen/allocator/liveness.h"

namespace dropforge::codegen {

class PositionSets {
 public:
  static constexpr Position kNowhere = UINT32_MAX;

  void reset(uint32_t index_count, uint32_t register_count) {
    stride_ = register_count;
    words_.assign((gap_of(index_count) / 64 + 1) * size_t{stride_}, 0);
  }

  void add(mir::Physical reg, Range range) {
    for_each_word(range, [&](size_t row, uint64_t mask) {
      words_[row + reg] |= mask;
      return true;
    });
  }
  void remove(mir::Physical reg, Range range) {
    for_each_word(range, [&](size_t row, uint64_t mask) {
      words_[row + reg] &= ~mask;
      return true;
    });
  }

  /// Those of `registers` that have no position in the range.
  mir::RegisterSet clear_over(Range range, mir::RegisterSet registers) const {
    if (registers == 0) return 0;
    for_each_word(range, [&](size_t row, uint64_t mask) {
      for (mir::RegisterSet rest = registers; rest != 0; rest &= rest - 1) {
        const int reg = std::countr_zero(rest);
        registers &= ~(mir::RegisterSet{(words_[row + reg] & mask) != 0} << reg);
      }
      return registers != 0;
    });
    return registers;
  }

  Position first_in(mir::Physical reg, Range range) const {
    Position found = kNowhere;
    for_each_word(range, [&](size_t row, uint64_t mask) {
      const uint64_t hits = words_[row + reg] & mask;
      if (hits != 0) found = static_cast<Position>(row / stride_ * 64 + std::countr_zero(hits));
      return hits == 0;
    });
    return found;
  }

  /// The register has a position below `end`.
  Position last_before(mir::Physical reg, Position end) const {
    size_t word = (end - 1) / 64;
    uint64_t hits = words_[word * stride_ + reg] & low_mask((end - 1) % 64 + 1);
    while (hits == 0) hits = words_[--word * stride_ + reg];
    return static_cast<Position>(word * 64 + std::bit_width(hits) - 1);
  }

 private:
  // Calls `visit(row, mask)` until it returns false.
  template <typename Visit>
  void for_each_word(Range range, Visit visit) const {
    if (range.from >= range.to) return;
    const size_t last = (range.to - 1) / 64;
    uint64_t mask = ~uint64_t{0} << range.from % 64;
    for (size_t word = range.from / 64; word < last; ++word, mask = ~uint64_t{0}) {
      if (!visit(word * stride_, mask)) return;
    }
    visit(last * stride_, mask & ~uint64_t{0} >> (63 - (range.to - 1) % 64));
  }

  uint32_t stride_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace dropforge::codegen
