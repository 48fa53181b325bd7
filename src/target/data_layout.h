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

  /// The address spaces of stack slots, of functions, and of globals that name none.
  uint32_t alloca_address_space() const { return alloca_address_space_; }
  uint32_t program_address_space() const { return program_address_space_; }
  uint32_t global_address_space() const { return global_address_space_; }

  /// Compares the rules for types, whatever the order and spelling of the strings.
  bool operator==(const DataLayout&) const = default;

 private:
  class Parser;

  struct ScalarRule {
    uint32_t bits = 0;
    Alignment alignment;
    bool operator==(const ScalarRule&) const = default;
  };
  struct PointerRule {
    uint32_t address_space = 0;
    uint32_t bits = 64;
    uint32_t index_bits = 64;
    Alignment alignment{8, 8};
    bool operator==(const PointerRule&) const = default;
  };

  const PointerRule& pointer_rule(uint32_t address_space) const;

  bool big_endian_ = false;
  Alignment aggregate_{1, 8};
  uint32_t alloca_address_space_ = 0;
  uint32_t program_address_space_ = 0;
  uint32_t global_address_space_ = 0;
  // Each list is sorted by its rules' first field, and starts out with LLVM's defaults.
  std::vector<ScalarRule> integers_{{8, {1, 1}}, {16, {2, 2}}, {32, {4, 4}}, {64, {4, 8}}};
  std::vector<ScalarRule> floats_{{16, {2, 2}}, {32, {4, 4}}, {64, {8, 8}}, {128, {16, 16}}};
  std::vector<ScalarRule> vectors_{{64, {8, 8}}, {128, {16, 16}}};
  std::vector<PointerRule> pointers_{{0, 64, 64, {8, 8}}};
};

}  // namespace dropforge::target
