#include "opt/cloner.h"

#include <algorithm>

namespace dropforge::opt {

void Cloner::forget_latest() {
  for (const BlockId block : latest_blocks_) block_copies_[block] = {};
  for (const auto& [original, copy] : std::span(copies_).subspan(latest_start_))
    inst_copies_[original] = {};
  latest_blocks_.clear();
  latest_start_ = copies_.size();
}

void Cloner::clone(std::span<const BlockId> blocks) {
  ir::Body& body = *function_.body;
  forget_latest();
  latest_blocks_.assign(blocks.begin(), blocks.end());
  for (const BlockId block : latest_blocks_) {
    block_copies_.set(block, body.create_block());
    body.insert_block(block_copies_[block]);
    for (const InstId id : body.insts(block)) {
      const bool is_left_empty = block == blocks[0] && body[id].opcode == Opcode::Phi;
      operands_.assign(
          body.operands(id).begin(),
          body.operands(id).begin() + (is_left_empty ? 0 : std::ssize(body.operands(id))));
      const InstId copy = body.create(body[id], operands_);
      body.append(block_copies_[block], copy);
      function_.copy_place(body, id, copy);
      inst_copies_.set(id, copy);
      copies_.emplace_back(id, copy);
    }
  }
  for (const auto& [original, copy] : std::span(copies_).subspan(latest_start_)) {
    const bool is_phi = body[copy].opcode == Opcode::Phi;
    for (Value& operand : body.operands(copy)) {
      if (!operand.is_block())
        operand = copy_of(operand);
      else if (is_phi || operand.block() != blocks[0])
        operand = copy_of(operand.block());
    }
  }
  for (const BlockId block : latest_blocks_) {
    exits_.clear();
    body.for_each_successor(block, [&](BlockId to) {
      if (copy_of(to) == to) exits_.push_back(to);
    });
    std::ranges::sort(exits_);
    exits_.erase(std::unique(exits_.begin(), exits_.end()), exits_.end());
    for (const BlockId to : exits_) {
      function_.for_each_phi(to, [&](InstId phi) {
        function_.add_incoming(phi, copy_of(function_.incoming(phi, block)), copy_of(block));
      });
    }
  }
  function_.flow_changed();
}

void Cloner::repair() {
  forget_latest();
  if (copies_.empty()) return;
  ir::Body& body = *function_.body;

  // Variable 0 stands for none. Types are noted now, while no original has been found unreachable.
  variables_.assign(body.inst_limit(), 0);
  std::vector<InstId> originals(1);
  for (const auto& [original, copy] : copies_) {
    if (variables_[original] != 0 || body[original].type == ir::kVoid) continue;
    variables_[original] = static_cast<uint32_t>(originals.size());
    originals.push_back(original);
  }
  function_.tidy_flow();

  sites_.clear();
  for (const BlockId block : function_.cfg().order()) {
    for (const InstId id : body.insts(block)) {
      const std::span<Value> operands = body.operands(id);
      for (uint32_t index = 0; index < operands.size(); ++index) {
        const Value operand = operands[index] = body.resolve(operands[index]);
        if (!operand.is_local() || variables_.get(operand.inst()) == 0) continue;
        const BlockId reader = body[id].opcode == Opcode::Phi ? operands[index + 1].block() : block;
        if (reader != body[operand.inst()].block)
          sites_.push_back({variables_[operand.inst()], {id, index}});
      }
    }
  }
  uses_.build(originals.size(), [&](auto add) {
    for (const auto& [variable, site] : sites_) add(variable, site);
  });
  definitions_.build(originals.size(), [&](auto add) {
    for (const auto& [original, copy] : copies_) add(variables_[original], copy);
  });

  ssa_.prepare();
  for (size_t variable = 1; variable < originals.size(); ++variable) {
    if (uses_[variable].empty()) continue;
    ssa_.start_variable(body[originals[variable]].type);
    const auto define = [&](InstId id) {
      if (body[id].block) ssa_.define(body[id].block, id);
    };
    define(originals[variable]);
    std::ranges::for_each(definitions_[variable], define);
    for (const auto [user, index] : uses_[variable]) {
      const Value reaching = body[user].opcode == Opcode::Phi
                                 ? ssa_.at_exit(body.operands(user)[index + 1].block())
                                 : ssa_.at_entry(body[user].block);
      body.operands(user)[index] = reaching;
    }
  }
  copies_.clear();
  latest_start_ = 0;
}

}  // namespace dropforge::opt
