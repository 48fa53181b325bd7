#include "opt/compact.h"

namespace dropforge::opt {
namespace {

// Gives each phi an entry for every edge again.
void repeat_phi_entries(Function& function) {
  const ir::Cfg& cfg = function.cfg();
  SideTable<BlockId, Value> inputs;
  for (const BlockId block : cfg.order()) {
    const std::span<const BlockId> predecessors = cfg.predecessors(block);
    function.for_each_phi(block, [&](InstId phi) {
      const std::span<const Value> entries = function.body->operands(phi);
      if (entries.size() == predecessors.size() * 2) return;
      for (size_t at = 0; at < entries.size(); at += 2)
        inputs.set(entries[at + 1].block(), entries[at]);
      for (size_t at = 1; at < predecessors.size(); ++at) {
        if (predecessors[at] == predecessors[at - 1])
          function.add_incoming(phi, inputs[predecessors[at]], predecessors[at]);
      }
    });
  }
}

}  // namespace

void compact(Function& function) {
  const ir::Body& old = *function.body;
  ir::Body fresh(function.module.types[function.module[function.id].value_type].members);
  const bool keeps_block_ids = function.facts[function.id].has_block_addresses;
  const ir::Cfg& cfg = function.cfg();
  std::vector<BlockId> order(cfg.order().begin(), cfg.order().end());
  SideTable<BlockId, BlockId> blocks(old.block_limit());
  if (keeps_block_ids) {
    for (const BlockId block : blocks.ids()) blocks[block] = fresh.create_block();
    for (const BlockId block : old.blocks()) {
      if (!cfg.is_reachable(block)) order.push_back(block);
    }
  }

  SideTable<InstId, InstId> insts(old.inst_limit());
  size_t count = 0;
  for (; count < old.argument_count(); ++count) insts[InstId(count)] = InstId(count);
  for (const BlockId block : order) {
    if (!keeps_block_ids) blocks[block] = fresh.create_block();
    for (const InstId id : old.insts(block)) insts[id] = InstId(count++);
  }
  fresh.reserve(count);
  fresh.names = old.names;  // Only arguments have any.
  for (const BlockId block : order) {
    fresh.insert_block(blocks[block]);
    for (const InstId id : old.insts(block)) {
      const InstId copy = fresh.create(old[id]);
      if (info(old[id].opcode).operand_count == ir::kPooled)
        fresh.set_pooled_operands(copy, old.operands(id));
      fresh.append(blocks[block], copy);
      if (old.places.get(id)) fresh.places.set(copy, old.places[id]);
      for (Value& operand : fresh.operands(copy)) {
        operand = old.resolve(operand);
        if (operand.is_local())
          operand = insts[operand.inst()];
        else if (operand.is_block())
          operand = blocks[operand.block()];
      }
    }
  }
  *function.body = std::move(fresh);
  function.flow_changed();
}

void finish(Function& function) {
  repeat_phi_entries(function);
  compact(function);
}

}  // namespace dropforge::opt
