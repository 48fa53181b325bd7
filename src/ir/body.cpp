#include "ir/body.h"

#include <algorithm>

namespace dropforge::ir {
namespace {

// Fills the room that a growing operand list has reserved behind itself. It is no valid operand,
// and only ever directly follows the list that owns it.
constexpr Value kSpareSlot = Value::from_bits(UINT32_MAX - 1);

using RareAttachments = std::pair<InstId, AttachmentsId>;

}  // namespace

void Body::reset(std::span<const TypeId> parameters) {
  insts_.clear();
  blocks_.clear();
  pool_.clear();
  rare_attachments_.clear();
  names.clear();
  block_names.clear();
  places.clear();
  spellings.clear();
  first_block_ = last_block_ = {};
  argument_count_ = static_cast<uint32_t>(parameters.size());
  insts_.reserve(parameters.size());
  for (const TypeId type : parameters) insts_.add({.opcode = Opcode::Argument, .type = type});
}

InstId Body::create(Inst inst, std::span<const Value> operands) {
  const InstId id = insts_.add(inst);
  if (info(inst.opcode).operand_count == kPooled) {
    set_pooled_operands(id, operands);
  } else {
    std::ranges::copy(operands, insts_[id].words.begin());
  }
  return id;
}

void Body::append_operand(InstId id, Value operand) {
  Inst& inst = insts_[id];
  size_t start = inst.words[0].bits();
  const size_t count = inst.words[1].bits();
  // An empty list shares its start with the next list, so what lies there is not its own.
  if (count == 0 || start + count == pool_.size() || pool_[start + count] != kSpareSlot) {
    const size_t new_start = pool_.size();
    pool_.resize(new_start + std::max<size_t>(4, count * 2), kSpareSlot);
    std::copy_n(pool_.data() + start, count, pool_.data() + new_start);
    start = new_start;
  }
  pool_[start + count] = operand;
  inst.words[0] = Value::from_bits(static_cast<uint32_t>(start));
  inst.words[1] = Value::from_bits(static_cast<uint32_t>(count + 1));
}

void Body::insert_before(InstId position, InstId id) {
  Inst& after = insts_[position];
  Inst& inst = insts_[id];
  inst.block = after.block;
  inst.previous = after.previous;
  inst.next = position;
  (after.previous ? insts_[after.previous].next : blocks_[after.block].first) = id;
  after.previous = id;
}

void Body::detach(InstId id) {
  Inst& inst = insts_[id];
  if (!inst.block) return;
  Block& parent = blocks_[inst.block];
  (inst.previous ? insts_[inst.previous].next : parent.first) = inst.next;
  (inst.next ? insts_[inst.next].previous : parent.last) = inst.previous;
  inst.block = {};
  inst.next = inst.previous = {};
}

void Body::erase(InstId id) {
  detach(id);
  insts_[id].opcode = Opcode::Erased;
}

void Body::replace(InstId id, Value replacement) {
  detach(id);
  insts_[id].opcode = Opcode::Forward;
  insts_[id].words[0] = replacement;
}

void Body::resolve_all() {
  for (const InstId id : insts_.ids()) {
    for (Value& operand : operands(id)) operand = resolve(operand);
  }
}

void Body::insert_block(BlockId block, BlockId position) {
  BlockId& before = position ? blocks_[position].previous : last_block_;
  blocks_[block].previous = before;
  blocks_[block].next = position;
  (before ? blocks_[before].next : first_block_) = block;
  before = block;
}

void Body::detach_block(BlockId block) {
  if (!is_attached(block)) return;
  Block& record = blocks_[block];
  (record.previous ? blocks_[record.previous].next : first_block_) = record.next;
  (record.next ? blocks_[record.next].previous : last_block_) = record.previous;
  record.next = record.previous = {};
}

AttachmentsId Body::attachments(InstId id) const {
  if (has_trait(insts_[id].opcode, kHoldsAttachments)) return AttachmentsId(insts_[id].extra());
  const auto found = std::ranges::lower_bound(rare_attachments_, id, {}, &RareAttachments::first);
  return found != rare_attachments_.end() && found->first == id ? found->second : AttachmentsId();
}

void Body::set_attachments(InstId id, AttachmentsId attachments) {
  if (has_trait(insts_[id].opcode, kHoldsAttachments))
    return insts_[id].set_extra(attachments.index);
  const auto found = std::ranges::lower_bound(rare_attachments_, id, {}, &RareAttachments::first);
  if (found != rare_attachments_.end() && found->first == id) {
    found->second = attachments;
  } else if (attachments) {
    rare_attachments_.emplace(found, id, attachments);
  }
}

size_t Body::bytes_used() const {
  return sizeof(Body) + insts_.bytes_used() + blocks_.bytes_used() +
         pool_.capacity() * sizeof(Value) + rare_attachments_.capacity() * sizeof(RareAttachments) +
         names.bytes_used() + block_names.bytes_used() + places.bytes_used() +
         spellings.bytes_used();
}

}  // namespace dropforge::ir
