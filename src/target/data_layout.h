// LLVM's data layout string: the sizes and alignments of scalar types. ir/type_layout.h builds
// those of aggregates on it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "target/triple.h"

namespace dropforge::target {

/// In bytes.
struct Alignment {
  uint32_t abi = 1;
  uint32_t preferred = 1;
  bool operator==(const Alignment&) const = default;
};

class DataLayout {
 public:
  /// The empty string gives LLVM's defaults. Throws InvalidInput, without a place.
  static DataLayout parse(std::string_view text);

  /// The string that LLVM 22 uses for the triple. Throws Unsupported if we do not know it.
  static std::string text_for(const Triple& triple);

  bool is_big_endian() const { return big_endian_; }
  uint32_t pointer_bits(uint32_t address_space = 0) const;
  uint32_t index_bits(uint32_t address_space = 0) const;
  Alignment pointer_alignment(uint32_t address_space = 0) const;
  Alignment integer_alignment(uint32_t bits) const;
  Alignment float_alignment(uint32_t bits) const;
  Alignment vector_alignment(uint64_t bits) const;
  Alignment aggregate_alignment() const { return aggregate_; }

 private:
  bool big_endian_ = false;
  Alignment aggregate_{1, 8};
};

}  // namespace dropforge::target
