#include "codegen/allocator/liveness.h"

#include <algorithm>

namespace dropforge::codegen {

using mir::BlockId;
using mir::Inst;
using mir::Value;

namespace {

constexpr int64_t kBudgetPerInstruction = 150, kLeastBudget = 200'000;
constexpr Position kPositionsPerUnit = 32;

uint32_t index_or_none(Value value) { return value.is_virtual() ? value.virtual_index() : kNoWeb; }

}  // namespace

// Sources come first, so that a value's uses stay in order.
void Liveness::add_uses(const Inst& inst, uint32_t index) {
  const mir::Constraints& constraints = constraints_[inst.opcode];
  const Position gap = gap_of(index);
  const float frequency = frequency_at(gap);
  const bool is_copy = inst.opcode == mir::COPY;
  const bool is_tied = constraints.has(mir::kTied);
  const std::span<const mir::ListEntry> list =
      constraints.has(mir::kHasList) ? function_->list(inst) : std::span<const mir::ListEntry>();

  mir::RegisterSet clobbered = constraints.has(mir::kCall) ? caller_saved_ : 0;
  for (const mir::ListEntry& entry : list) {
    if (entry.fixed == mir::kNoRegister) continue;
    clobbered |= mir::register_bit(entry.fixed);
    if (entry.is_result || !entry.value.is_virtual()) continue;
    uses_.push_back({{gap, gap + kClobberPoint},
                     entry.value.virtual_index(),
                     kNoWeb,
                     entry.fixed,
                     false,
                     false,
                     false,
                     true});
  }
  if (constraints.has(mir::kHasFixed)) {
    for (const mir::Physical reg : constraints.fixed)
      clobbered |= reg != mir::kNoRegister ? mir::register_bit(reg) : 0;
  }
  if (clobbered != 0) clobbers_.push_back({index, clobbered});

  const uint32_t result = index_or_none(inst.result());
  // A narrow vector's slot is smaller than what the instruction would read.
  const auto may_fold = [&](Value source) {
    return constraints.has(mir::kFoldsReload) &&
           (inst.size <= 3 || !source.is_virtual() ||
            function_->type_of(source).bytes() >= 1U << inst.size);
  };
  const bool may_swap = is_tied && constraints.has(mir::kCommutes) &&
                        inst.operands[2].is_virtual() && may_fold(inst.operands[1]);
  const size_t source_end = constraints.has(mir::kSecondResult) ? mir::kSecond : mir::kOperandCount;
  for (size_t operand = 1; operand < source_end; ++operand) {
    const Value source = inst.operands[operand];
    if (!source.is_virtual()) continue;
    Use use{{gap, gap + kClobberPoint}, source.virtual_index(), kNoWeb, constraints.fixed[operand]};
    if (use.fixed != mir::kNoRegister) {
      use.is_copy = true;
    } else if (operand == 1 && (is_tied || is_copy)) {
      // Reaching up to the result leaves no hole in a web that holds both.
      if (clobbered == 0) use.to = gap + kResultPoint;
      use.partner = result;
      use.is_copy = !may_swap;
    } else {
      use.needs_register = operand != 2 || !may_fold(source);
      // A tied result is written first, by the copy of operand 1.
      const bool outlasts_result = constraints.has(mir::kEarlyClobber) ||
                                   (is_tied && !may_swap && source != inst.operands[1]);
      if (clobbered != 0 || may_swap) use.to = gap + kResultPoint;
      if (outlasts_result) use.to = gap + kResultPoint + 1;
      if (may_swap) use.partner = result;
    }
    uses_.push_back(use);
    if (use.partner != kNoWeb)
      moves_.push_back({operand == 1 ? frequency : frequency * 0.99F, result, use.value});
  }

  const auto add_result = [&](Value value, mir::Physical fixed) {
    const bool is_free = fixed == mir::kNoRegister;
    uses_.push_back({{gap + (is_free && clobbered != 0 ? kClobberPoint : kResultPoint),
                      gap + kPositionsPerIndex},
                     value.virtual_index(),
                     is_tied || is_copy ? index_or_none(inst.operands[1]) : kNoWeb,
                     fixed,
                     true,
                     is_free && !is_copy});
  };
  if (result != kNoWeb) add_result(inst.result(), constraints.fixed[mir::kResult]);
  if (constraints.has(mir::kSecondResult))
    add_result(inst.operands[mir::kSecond], constraints.fixed[mir::kSecond]);
  for (const mir::ListEntry& entry : list) {
    if (entry.is_result) add_result(entry.value, entry.fixed);
  }
  if (is_copy && inst.operands[1].is_leaf()) webs_[result].constant = inst.operands[1];
}

void Liveness::number_block(BlockId block) {
  const auto add_index = [&](bool is_call) {
    blocks_at_.push_back(block);
    calls_before_.push_back(calls_before_.back() + (is_call ? 1 : 0));
    return index_count() - 1;
  };
  const Position start = gap_of(add_index(false));
  for (const Inst& inst : function_->insts(block)) {
    if (inst.opcode != mir::G_PHI) {
      add_uses(inst, add_index(constraints_[inst.opcode].has(mir::kCall)));
      continue;
    }
    const uint32_t phi = inst.result().virtual_index();
    uses_.push_back(
        {{start, start + kPositionsPerIndex}, phi, kNoWeb, mir::kNoRegister, true, false, true});
    for (const mir::ListEntry& input : function_->list(inst)) {
      if (!input.value.is_virtual()) continue;
      // A move on an edge may cost a jump as well, and the one on a back edge matters most.
      const float frequency = std::min(flow_->frequencies[input.block], flow_->frequencies[block]);
      moves_.push_back({frequency * 2, phi, input.value.virtual_index()});
    }
  }
  const Position end = gap_of(index_count());
  block_ranges_[block] = {start, end};
  for (const PhiInput& input : phi_inputs_[block.index]) {
    uses_.push_back(
        {{end - 1, end}, input.value, input.phi, mir::kNoRegister, false, false, true, true});
  }
}

// In SSA form a value is live from each use back, along every path, to its definition.
void Liveness::add_ranges_across_blocks(std::span<const Use> uses, const Use& definition) {
  const BlockId home = block_at(definition.from);
  live_blocks_.clear();
  const auto extend = [&](BlockId block, Position reach) {
    BlockState& state = block_states_[block];
    if (state.value != definition.value) {
      state = {definition.value, reach};
      live_blocks_.push_back(block);
    }
    state.reach = std::max(state.reach, reach);
  };
  for (const Use& use : uses) extend(block_at(use.from), use.to);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t at = 0; at < live_blocks_.size(); ++at) {
    if (live_blocks_[at] == home) continue;
    const std::span<const BlockId> predecessors = flow_->graph.predecessors(live_blocks_[at]);
    budget_ -= static_cast<int64_t>(predecessors.size());
    for (const BlockId from : predecessors) extend(from, block_ranges_[from].to);
  }

  std::ranges::sort(live_blocks_, {}, [&](BlockId block) { return block_ranges_[block].from; });
  const size_t first = ranges_.size();
  for (const BlockId block : live_blocks_) {
    const Range range{block == home ? definition.from : block_ranges_[block].from,
                      block_states_[block].reach};
    if (ranges_.size() > first && ranges_.back().to == range.from) {
      ranges_.back().to = range.to;
    } else {
      ranges_.push_back(range);
    }
  }
}

void Liveness::add_ranges(uint32_t value) {
  const std::span<const Use> uses = uses_by_value_[value];
  Web& web = webs_[value];
  web.first = static_cast<uint32_t>(ranges_.size());
  if (uses.empty()) return;
  if (block_at(uses.front().from) == block_at(uses.back().from)) {
    Range range = uses.front();
    for (const Use& use : uses) range.to = std::max(range.to, use.to);
    ranges_.push_back(range);
  } else {
    add_ranges_across_blocks(
        uses, *std::ranges::find_if(uses, [](const Use& use) { return use.is_result; }));
  }
  web.count = static_cast<uint32_t>(ranges_.size()) - web.first;
}

bool Liveness::analyse(const mir::Function& function, const Flow& flow,
                       const mir::Constraints* constraints, mir::RegisterSet caller_saved) {
  function_ = &function;
  flow_ = &flow;
  constraints_ = constraints;
  caller_saved_ = caller_saved;
  budget_ = kLeastBudget + kBudgetPerInstruction * function.code.size();
  block_ranges_.resize(function.blocks.size());
  block_states_.assign(function.blocks.size(), {});
  blocks_at_.clear();
  calls_before_.assign(1, 0);
  clobbers_.clear();
  uses_.clear();
  webs_.assign(function.registers.size(), {});
  ranges_.clear();
  moves_.clear();

  phi_inputs_.build(function.blocks.size(), [&](auto add) {
    for (const BlockId block : function.layout) {
      for (const Inst& phi : function.insts(block)) {
        if (phi.opcode != mir::G_PHI) break;
        for (const mir::ListEntry& input : function.list(phi)) {
          if (input.value.is_virtual())
            add(input.block.index,
                PhiInput{input.value.virtual_index(), phi.result().virtual_index()});
        }
      }
    }
  });
  for (const BlockId block : function.layout) number_block(block);
  uses_by_value_.build(value_count(), [&](auto add) {
    for (const Use& use : uses_) add(use.value, use);
  });
  for (uint32_t value = 0; value < value_count(); ++value) {
    add_ranges(value);
    // Looking for a register reads the whole length of a range.
    for (const Range range : ranges(value)) budget_ -= (range.to - range.from) / kPositionsPerUnit;
    if (budget_ < 0) return false;
  }
  coalesce();
  group_uses_by_web();
  return true;
}

}  // namespace dropforge::codegen
