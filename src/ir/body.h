// A function's arguments, blocks and instructions.
//
// Records live in arrays and never move to another index, so ids survive every edit; order is a
// doubly linked list of ids. Nothing here checks types or structure: that is the verifier's job.
// Adding a record invalidates references to records, and spans of operands.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "ir/inst.h"
#include "ir/metadata.h"

namespace dropforge::ir {

struct Block {
  InstId first{};
  InstId last{};
  BlockId next{};
  BlockId previous{};
};

/// Walks a linked list of ids. It reads each link ahead, so the current item may be removed, and
/// what is inserted directly after the current item is not visited.
template <typename Key, typename Record>
class Chain {
 public:
  class Iterator {
   public:
    Iterator(const SideTable<Key, Record>* table, Key at) : table_(table), upcoming_(at) {
      ++*this;
    }
    Key operator*() const { return current_; }
    void operator++() {
      current_ = upcoming_;
      if (current_) upcoming_ = (*table_)[current_].next;
    }
    bool operator==(std::default_sentinel_t) const { return !current_; }

   private:
    const SideTable<Key, Record>* table_;
    Key current_;
    Key upcoming_;
  };

  Chain(const SideTable<Key, Record>& table, Key first) : table_(&table), first_(first) {}
  Iterator begin() const { return {table_, first_}; }
  std::default_sentinel_t end() const { return {}; }

 private:
  const SideTable<Key, Record>* table_;
  Key first_;
};

/// How an instruction was written, where that differs from how it prints by default.
struct Spelling {
  TypeId type{};     ///< The result type with its pointees.
  StringId flags{};  ///< The flags' keywords, in their given order.
};

class Body {
 public:
  Body() = default;
  /// The arguments get the first ids.
  explicit Body(std::span<const TypeId> parameters) { reset(parameters); }
  /// Empties the body but keeps its storage.
  void reset(std::span<const TypeId> parameters);

  void reserve(size_t inst_count) { insts_.reserve(inst_count); }

  uint32_t argument_count() const { return argument_count_; }
  /// One more than the highest id, erased and detached records included.
  size_t inst_limit() const { return insts_.size(); }
  size_t block_limit() const { return blocks_.size(); }

  Inst& operator[](InstId id) { return insts_[id]; }
  const Inst& operator[](InstId id) const { return insts_[id]; }
  const Block& operator[](BlockId id) const { return blocks_[id]; }

  BlockId entry() const { return first_block_; }
  BlockId last_block() const { return last_block_; }
  Chain<BlockId, Block> blocks() const { return {blocks_, first_block_}; }
  Chain<InstId, Inst> insts(BlockId block) const { return {insts_, blocks_[block].first}; }

  std::span<const Value> operands(const Inst& inst) const {
    const uint8_t count = info(inst.opcode).operand_count;
    if (count != kPooled) return {inst.words.data(), count};
    return {pool_.data() + inst.words[0].bits(), inst.words[1].bits()};
  }
  std::span<const Value> operands(InstId id) const { return operands(insts_[id]); }
  std::span<Value> operands(InstId id) {
    const std::span<const Value> view = operands(insts_[id]);
    return {const_cast<Value*>(view.data()), view.size()};
  }

  /// A new detached block or instruction. This form is for operands that are in `inst.words`.
  BlockId create_block() {
    blocks_.emplace_back();
    return BlockId(blocks_.size() - 1);
  }
  InstId create(const Inst& inst) { return insts_.add(inst); }
  /// For any opcode. `operands` must not point into this body.
  InstId create(Inst inst, std::span<const Value> operands);

  /// A detached record to fill in place; a pooled opcode then needs `set_pooled_operands`.
  InstId create_blank() {
    insts_.emplace_back();
    return InstId(insts_.size() - 1);
  }
  void set_pooled_operands(InstId id, std::span<const Value> operands) {
    insts_[id].words[0] = Value::from_bits(static_cast<uint32_t>(pool_.size()));
    insts_[id].words[1] = Value::from_bits(static_cast<uint32_t>(operands.size()));
    for (const Value operand : operands) pool_.push_back(operand);
  }

  /// For pooled opcodes: late phi edges, switch cases and clauses. Amortised constant time.
  void append_operand(InstId id, Value operand);
  void truncate_operands(InstId id, size_t count) {
    insts_[id].words[1] = Value::from_bits(static_cast<uint32_t>(count));
  }

  /// Links in a detached instruction: at the end of `block`, or before `position`.
  void append(BlockId block, InstId id) {
    Block& parent = blocks_[block];
    Inst& inst = insts_[id];
    inst.block = block;
    inst.previous = parent.last;
    inst.next = {};
    (parent.last ? insts_[parent.last].next : parent.first) = id;
    parent.last = id;
  }
  void insert_before(InstId position, InstId id);
  void detach(InstId id);
  /// Detaches for good. The id stays reserved, so a stale handle can be recognised.
  void erase(InstId id);

  /// Erases `id` and makes it forward to `replacement`. Its uses are stale until they are read
  /// through `resolve`, or `resolve_all` rewrites them; only then may the body be verified.
  void replace(InstId id, Value replacement);
  Value resolve(Value value) const {
    while (value.is_local() && insts_[value.inst()].opcode == Opcode::Forward) {
      value = insts_[value.inst()].words[0];
    }
    return value;
  }
  void resolve_all();

  /// Links in a detached block before `position`, or at the end if that is none.
  void insert_block(BlockId block, BlockId position = {});
  void detach_block(BlockId block);
  bool is_attached(BlockId block) const { return blocks_[block].previous || first_block_ == block; }

  /// Calls `visit(BlockId)` for each edge out of a block that has a terminator.
  template <typename Visit>
  void for_each_successor(BlockId block, Visit visit) const {
    for (const Value operand : operands(blocks_[block].last)) {
      if (operand.is_block()) visit(operand.block());
    }
  }

  /// Every attachment but `!dbg`, which is in `places`.
  AttachmentsId attachments(InstId id) const;
  void set_attachments(InstId id, AttachmentsId attachments);

  size_t bytes_used() const;

  // Side tables, empty until something is stored: use `get` and `set`.
  SideTable<InstId, StringId> names;
  SideTable<BlockId, StringId> block_names;
  SideTable<InstId, MetadataId> places;
  SideTable<InstId, Spelling> spellings;

 private:
  SideTable<InstId, Inst> insts_;
  SideTable<BlockId, Block> blocks_;
  std::vector<Value> pool_;
  // Loads and stores carry nearly all attachments, and keep theirs in the record.
  std::vector<std::pair<InstId, AttachmentsId>> rare_attachments_;  // Sorted.
  BlockId first_block_;
  BlockId last_block_;
  uint32_t argument_count_ = 0;
};

}  // namespace dropforge::ir
