// Proves that allocated code computes what the code before allocation did. It shares nothing with
// the allocators, and knows only that they may add moves and edge blocks, drop copies and phis,
// swap commuting operands, and read an operand from its slot.
//
// By forward dataflow it finds which values each register and spill slot holds on every path, and
// then that each instruction finds its operands where it reads them. Its cost is not linear.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "codegen/target.h"

namespace dropforge::codegen {

class AllocationChecker {
 public:
  /// Takes a copy of a function that is selected and not yet allocated.
  AllocationChecker(const mir::Function& function, const mir::Constraints* constraints,
                    const RegisterFile& registers);

  /// The same function, allocated, before its blocks are rearranged. Throws InternalError.
  void check(const mir::Function& function);

 private:
  /// A place is a physical register, a slot, or `kEverywhere` for a value that is undefined.
  struct Fact {
    uint32_t place;
    uint32_t value;
    friend auto operator<=>(Fact, Fact) = default;
  };
  using Facts = std::vector<Fact>;  ///< Sorted.

  struct Entry {
    Facts facts;
    bool is_reached = false;
    bool is_pending = false;
  };

  std::span<const mir::Inst> original_insts(mir::BlockId block) const;
  std::span<const mir::ListEntry> original_list(const mir::Inst& inst) const;
  void note_if_copy(const mir::Function& function, const mir::Inst& inst);
  std::vector<uint32_t> with_low_parts(mir::Value value) const;
  mir::Value origin(mir::Value value) const;

  void require(bool holds, std::string_view fault) const;
  uint32_t place_of(mir::Value register_or_slot) const;
  bool holds(mir::Value place, mir::Value value) const;
  void write(mir::Value place, std::span<const uint32_t> values);
  void define(mir::Value place, mir::Value value);

  void run_move(const mir::Inst& move);
  bool reads(const mir::Inst& inst, size_t index, mir::Value value) const;
  void check_sources(const mir::Inst& original, mir::Inst inst) const;
  void run_inst(const mir::Inst& original, const mir::Inst& inst);
  void run_block(mir::BlockId block);
  void run_phis(mir::BlockId from, mir::BlockId to);
  void run_edge(mir::BlockId from, mir::BlockId to, mir::Value taken);
  void run_edges(mir::BlockId from);
  void merge_into(Entry& entry) const;

  const mir::Constraints* constraints_;
  RegisterFile registers_;
  std::vector<mir::Inst> code_;
  std::vector<mir::ListEntry> lists_;
  std::vector<mir::Block> blocks_;
  std::vector<mir::BlockId> layout_;
  std::vector<mir::Label> labels_;
  size_t first_spill_slot_;
  std::vector<mir::Value> copied_from_;  ///< By virtual register; itself if it is no copy.
  std::multimap<uint32_t, mir::Value> low_parts_;

  const mir::Function* function_ = nullptr;
  std::vector<Entry> entries_;
  Facts facts_;
  mir::BlockId block_;
  size_t position_ = 0;
};

}  // namespace dropforge::codegen
