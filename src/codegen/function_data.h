// The constants and jump tables that follow a function's code, where they need no relocations.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "mir/function.h"

namespace dropforge::codegen {

/// A label is a block of the function, or one that its assembler numbers after those.
class FunctionData {
 public:
  struct Constant {
    uint32_t alignment() const { return std::min(size, 16U); }

    mir::Words words;
    uint32_t size;
    mir::BlockId label;
  };

  /// Holds each target's distance from the label, in 32 bits.
  struct Table {
    mir::BlockId label;
    std::span<const mir::ListEntry> targets;
  };

  void clear() {
    constants_.clear();
    index_.clear();
    tables_.clear();
  }

  /// The label of memory that holds the number. Calls `create_label()` if it is new.
  mir::BlockId constant(const mir::Words& words, uint32_t size, auto create_label) {
    const Id<Constant> found = index_.intern(
        mir::hash_of(words, size),
        [&](Id<Constant> id) {
          const Constant& known = constants_[id.index];
          return known.words == words && known.size == size;
        },
        [&] {
          constants_.push_back({words, size, create_label()});
          return Id<Constant>(constants_.size() - 1);
        });
    return constants_[found.index].label;
  }
  void add_table(const Table& table) { tables_.push_back(table); }

  std::span<const Constant> constants() const { return constants_; }
  std::span<const Table> tables() const { return tables_; }

  /// Calls `bind(label, offset)` for each item, and asks `offset_of(block)` for a table's targets.
  void append_to(std::vector<uint8_t>& code, uint8_t padding, auto bind, auto offset_of) const {
    const auto reserve = [&](mir::BlockId label, size_t size, size_t alignment) {
      const auto offset = static_cast<uint32_t>(align_up(code.size(), alignment));
      code.resize(offset + size, padding);
      bind(label, offset);
      return offset;
    };
    for (const Constant& constant : constants_) {
      const uint32_t offset = reserve(constant.label, constant.size, constant.alignment());
      std::memcpy(&code[offset], constant.words.data(), constant.size);
    }
    for (const Table& table : tables_) {
      const uint32_t offset = reserve(table.label, table.targets.size() * 4, 4);
      for (size_t index = 0; index < table.targets.size(); ++index) {
        const uint32_t distance = offset_of(table.targets[index].value.block()) - offset;
        std::memcpy(&code[offset + index * 4], &distance, sizeof distance);
      }
    }
  }

 private:
  std::vector<Constant> constants_;
  HashIndex<Id<Constant>> index_;
  std::vector<Table> tables_;
};

}  // namespace dropforge::codegen
