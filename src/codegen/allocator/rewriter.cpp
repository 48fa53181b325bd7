#include "codegen/allocator/rewriter.h"

#include <algorithm>

namespace dropforge::codegen {

using mir::BlockId;
using mir::Inst;
using mir::Value;

// `span` covers the positions on both sides of the moves.
void Rewriter::flush_moves(Range span) {
  moves_.emit(output_, [&] {
    return assignment_->free_over(
        span, registers_.caller_saved & (registers_.general | registers_.vector));
  });
}

void Rewriter::define(Value result, Location from, Position position) {
  const uint32_t web = liveness_->web_of(result);
  const Location to = location(web, position);
  moves_.add(to, from, type_of(web));
  if (webs_[web].stores_at_definitions && to.is_register())
    moves_.add(webs_[web].memory, from, type_of(web));
}

void Rewriter::rewrite_inst(Inst inst, uint32_t index) {
  const Position gap = gap_of(index);
  const Position after = gap + kResultPoint;
  const mir::Constraints& constraints = constraints_[inst.opcode];
  if (inst.opcode == mir::COPY) {
    define(inst.result(), location(inst.operands[1], gap), after);
    return flush_moves({gap, gap + kPositionsPerIndex});
  }

  const Inst original = inst;
  const std::span<const mir::ListEntry> list =
      constraints.has(mir::kHasList) ? function_->list(inst) : std::span<mir::ListEntry>();
  const auto pin = [&](Value value, mir::Physical reg) {
    moves_.add(Location::in(reg), location(value, gap), function_->type_of(value));
  };
  for (const mir::ListEntry& entry : list) {
    if (entry.fixed != mir::kNoRegister && !entry.is_result && entry.value)
      pin(entry.value, entry.fixed);
  }
  const auto result_register = [&](size_t operand) {
    const mir::Physical fixed = constraints.fixed[operand];
    return fixed != mir::kNoRegister ? Value::reg(fixed)
                                     : location(original.operands[operand], after).value;
  };
  const bool has_second = constraints.has(mir::kSecondResult);
  if (inst.result().is_virtual()) inst.operands[mir::kResult] = result_register(mir::kResult);
  if (has_second) inst.operands[mir::kSecond] = result_register(mir::kSecond);

  if (constraints.has(mir::kTied)) {
    if (constraints.has(mir::kCommutes) && inst.operands[2] &&
        location(inst.operands[2], gap) == Location{inst.result()}) {
      std::swap(inst.operands[1], inst.operands[2]);
    }
    pin(inst.operands[1], inst.result().physical());
    inst.operands[1] = inst.result();
  }
  Value folded;
  for (size_t operand = 1; operand < (has_second ? mir::kSecond : mir::kOperandCount); ++operand) {
    Value& source = inst.operands[operand];
    if (const mir::Physical fixed = constraints.fixed[operand]; fixed != mir::kNoRegister) {
      pin(std::exchange(source, Value::reg(fixed)), fixed);
    } else if (source.is_virtual()) {
      const Location place = location(source, gap);
      source = place.is_memory ? Value() : place.value;
      if (place.is_memory) folded = place.value;
    }
  }
  if (folded) inst.operands[mir::kBase] = folded;
  flush_moves({gap, gap + kPositionsPerIndex});
  output_.push_back(inst);

  if (original.result().is_virtual()) define(original.result(), {inst.result()}, after);
  if (has_second) define(original.operands[mir::kSecond], {inst.operands[mir::kSecond]}, after);
  for (const mir::ListEntry& entry : list) {
    if (entry.is_result) define(entry.value, Location::in(entry.fixed), after);
  }
  flush_moves({after, gap + kPositionsPerIndex});
}

void Rewriter::gather_edge_moves(BlockId from, BlockId to) {
  const Position exit = liveness_->range_of(from).to - 1;
  const Position entry = liveness_->range_of(to).from;
  const auto carry = [&](uint32_t web) {
    const Location place = location(web, entry);
    if (place.is_register() || !webs_[web].stores_at_definitions)
      moves_.add(place, location(web, exit), type_of(web));
  };
  const auto inputs = std::ranges::equal_range(phi_inputs_[from.index], to, {}, &EdgeInput::to);
  for (const EdgeInput& input : inputs) {
    webs_[input.web].has_phi_in = to;
    if (input.value.is_virtual() && liveness_->web_of(input.value) == input.web) {
      carry(input.web);
    } else {
      // Any bits will do for an undefined input, but `freeze` needs the slot to hold the same.
      define(Value::reg(input.web + mir::kPhysicalLimit),
             input.value ? location(input.value, exit) : location(input.web, entry), entry);
    }
  }
  for (const uint32_t web : moving_at_entry_[to.index]) {
    if (webs_[web].has_phi_in != to) carry(web);
  }
}

bool Rewriter::has_one_predecessor(BlockId block) const {
  const std::span<const BlockId> predecessors = flow_->graph.predecessors(block);
  return !predecessors.empty() && predecessors.front() == predecessors.back();
}

// An edge's moves go before a plain jump, or else at the start of a block that only it reaches.
void Rewriter::rewrite_block(BlockId block) {
  const auto emit_edge = [&](BlockId from, BlockId to) {
    gather_edge_moves(from, to);
    // The block may open with RECEIVE, whose registers are in use already.
    const Position entry = liveness_->range_of(to).from;
    flush_moves({entry, entry + kPositionsPerIndex + kResultPoint});
  };
  const auto ends_in_jump = [&](BlockId each) {
    return function_->insts(each).back().opcode == mir::G_BR;
  };

  new_blocks_[block].begin = output_.size();
  if (has_one_predecessor(block) && !ends_in_jump(flow_->graph.predecessors(block)[0]))
    emit_edge(flow_->graph.predecessors(block)[0], block);
  uint32_t index = index_at(liveness_->range_of(block).from);
  for (const Inst& inst : function_->insts(block)) {
    if (inst.opcode == mir::G_PHI) continue;
    ++index;
    for (const bool is_late : {false, true}) {
      for (; next_transition_ < transitions_.size(); ++next_transition_) {
        const Transition& step = transitions_[next_transition_];
        if (step.index != index || step.is_late != is_late) break;
        moves_.add(step.to, step.from, type_of(step.web));
      }
      flush_moves({gap_of(index) - 1, gap_of(index) + kResultPoint});
    }
    if (inst.opcode == mir::G_BR) emit_edge(block, inst.operands[1].block());
    rewrite_inst(inst, index);
  }
  new_blocks_[block].end = output_.size();
}

// Gives each other edge that has moves a block of its own.
void Rewriter::split_edges(BlockId from) {
  const uint32_t last = new_blocks_[from].end - 1;
  if (output_[last].opcode == mir::G_BR) return;
  bool has_split = false;
  for (const BlockId to : flow_->graph.successors(from)) {
    if (has_one_predecessor(to) || redirections_[to].first == from) continue;
    redirections_[to] = {from, to};
    gather_edge_moves(from, to);
    if (moves_.empty()) continue;
    const uint32_t begin = output_.size();
    const Position entry = liveness_->range_of(to).from;
    flush_moves({entry, entry + kPositionsPerIndex});
    output_.push_back({.opcode = mir::G_BR, .operands = {{{}, to}}});
    redirections_[to].second = new_blocks_.add({begin, output_.size()});
    has_split = true;
  }
  if (!has_split) return;

  const auto redirect = [&](Value& target) {
    if (target.is_block() && redirections_[target.block()].first == from)
      target = redirections_[target.block()].second;
  };
  Inst& terminator = output_[last];
  for (Value& operand : terminator.operands) redirect(operand);
  if (!constraints_[terminator.opcode].has(mir::kHasList)) return;
  for (mir::ListEntry& entry : function_->list(terminator)) redirect(entry.value);
  // The one computed jump that can reach a label now arrives at the edge's block.
  if (!constraints_[terminator.opcode].has(mir::kJumpsToLabels)) return;
  for (mir::Label& label : function_->labels) {
    if (redirections_.get(label.block).first == from)
      label.block = redirections_[label.block].second;
  }
}

void Rewriter::rewrite(mir::Function& function, const Flow& flow, const Liveness& liveness,
                       const Assignment& assignment, const mir::Constraints* constraints,
                       const RegisterFile& registers) {
  function_ = &function;
  flow_ = &flow;
  liveness_ = &liveness;
  assignment_ = &assignment;
  constraints_ = constraints;
  registers_ = registers;
  plan_webs();
  moves_.start(function, registers);
  output_.clear();
  new_blocks_.assign(function.blocks.size(), {});
  redirections_.assign(function.blocks.size(), {});

  for (const BlockId block : function.layout) rewrite_block(block);
  for (const BlockId block : function.layout) split_edges(block);
  for (size_t added = function.blocks.size(); added < new_blocks_.size(); ++added)
    function.layout.emplace_back(added);
  function.blocks.swap(new_blocks_);
  function.code.swap(output_);
  function.frame.written_registers |= assignment.used_registers();
  for (const Clobber& clobber : liveness.clobbers())
    function.frame.written_registers |= clobber.registers;
}

}  // namespace dropforge::codegen
