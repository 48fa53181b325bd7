#include "codegen/allocation_checker.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "support/error.h"

namespace dropforge::codegen {
namespace {

using mir::BlockId;
using mir::Inst;
using mir::Value;

constexpr uint32_t kEverywhere = UINT32_MAX;
constexpr uint32_t kWordBytes = 8;

bool is_move(const Inst& inst) {
  return inst.opcode == mir::COPY || inst.opcode == mir::SPILL || inst.opcode == mir::RELOAD;
}

bool is_among(Value reg, mir::RegisterSet set) {
  return reg.is_physical() && (set & mir::register_bit(reg.physical())) != 0;
}

}  // namespace

AllocationChecker::AllocationChecker(const mir::Function& function,
                                     const mir::Constraints* constraints,
                                     const RegisterFile& registers)
    : constraints_(constraints),
      registers_(registers),
      code_(function.code.begin(), function.code.end()),
      lists_(function.lists.begin(), function.lists.end()),
      blocks_(function.blocks.begin(), function.blocks.end()),
      layout_(function.layout),
      labels_(function.labels),
      first_spill_slot_(function.slots.size()) {
  // Assembly may name a vector register that the allocator is not given.
  for (const mir::ListEntry& entry : lists_) {
    if (entry.is_result && mir::needs_vector_register(function.type_of(entry.value)))
      registers_.vector |= mir::register_bit(entry.fixed);
  }
  for (uint32_t index = 0; index < function.registers.size(); ++index)
    copied_from_.push_back(Value::reg(index + mir::kPhysicalLimit));
  for (const BlockId block : layout_) {
    for (const Inst& inst : original_insts(block)) note_if_copy(function, inst);
  }
  // A phi's one input may be laid out after it. Only unreachable copies can form a cycle.
  for (Value& source : copied_from_) {
    for (size_t steps = copied_from_.size(); steps > 0 && origin(source) != source; --steps)
      source = origin(source);
  }
}

std::span<const Inst> AllocationChecker::original_insts(BlockId block) const {
  const mir::Block range = blocks_[block.index];
  return std::span(code_).subspan(range.begin, range.end - range.begin);
}

std::span<const mir::ListEntry> AllocationChecker::original_list(const Inst& inst) const {
  if (!constraints_[inst.opcode].has(mir::kHasList)) return {};
  return std::span(lists_).subspan(inst.offset, inst.immediate);
}

// In SSA form a copy equals its source wherever it can be read, so the two are one value here. So
// are a phi and its input in a block with one predecessor, whose moves may come after the label.
void AllocationChecker::note_if_copy(const mir::Function& function, const Inst& inst) {
  if (inst.opcode == mir::COPY) {
    const Value source = origin(inst.operands[1]);
    const mir::Type type = function.type_of(inst.result());
    if (source && mir::needs_vector_register(type) &&
        type.bytes() < function.type_of(source).bytes()) {
      low_parts_.emplace(source.bits(), inst.result());
    } else {
      copied_from_[inst.result().virtual_index()] = source;
    }
  }
  if (inst.opcode != mir::G_PHI) return;
  const std::span<const mir::ListEntry> inputs = original_list(inst);
  const auto is_from_first = [&](const mir::ListEntry& input) {
    return input.block == inputs[0].block;
  };
  if (!inputs.empty() && std::ranges::all_of(inputs, is_from_first))
    copied_from_[inst.result().virtual_index()] = origin(inputs[0].value);
}

Value AllocationChecker::origin(Value value) const {
  return value.is_virtual() ? copied_from_[value.virtual_index()] : value;
}

// A copy of a vector's low bytes may be moved at its own width, so it is a value of its own, which
// arises wherever the vector does.
std::vector<uint32_t> AllocationChecker::with_low_parts(Value value) const {
  std::vector<uint32_t> family{value.bits()};
  for (size_t at = 0; at < family.size(); ++at) {
    const auto [first, last] = low_parts_.equal_range(family[at]);
    for (auto part = first; part != last; ++part) family.push_back(part->second.bits());
  }
  std::ranges::sort(family);
  return family;
}

void AllocationChecker::require(bool holds, std::string_view fault) const {
  if (holds) return;
  internal_error(concat("register allocation is wrong at instruction ", std::to_string(position_),
                        " of block ", std::to_string(block_.index), ": ", fault));
}

uint32_t AllocationChecker::place_of(Value register_or_slot) const {
  if (register_or_slot.is_physical()) return register_or_slot.physical();
  require(register_or_slot.is_slot() && register_or_slot.index() >= first_spill_slot_ &&
              register_or_slot.index() < function_->slots.size(),
          "an operand is neither a register nor a spill slot");
  return mir::kPhysicalLimit + register_or_slot.index();
}

bool AllocationChecker::holds(Value place, Value value) const {
  if (place.is_physical() && !is_among(place, registers_.bank_of(function_->type_of(value))))
    return false;
  const Value wanted = origin(value);
  return !wanted || std::ranges::binary_search(facts_, Fact{place_of(place), wanted.bits()}) ||
         std::ranges::binary_search(facts_, Fact{kEverywhere, wanted.bits()});
}

// `values` are sorted.
void AllocationChecker::write(Value place, std::span<const uint32_t> values) {
  if (place.is_physical()) {
    require(is_among(place, registers_.general | registers_.vector),
            "a reserved register is written");
    require(is_among(place, registers_.caller_saved | function_->frame.written_registers),
            "a callee-saved register is written but not saved");
  }
  const uint32_t number = place_of(place);
  const auto old = std::ranges::equal_range(facts_, number, {}, &Fact::place);
  auto next = facts_.erase(old.begin(), old.end());
  for (const uint32_t value : values) next = facts_.insert(next, {number, value}) + 1;
}

void AllocationChecker::define(Value place, Value value) {
  require(is_among(place, registers_.bank_of(function_->type_of(value))),
          "a result is not in a register of its bank");
  write(place, with_low_parts(value));
}

void AllocationChecker::run_move(const Inst& move) {
  const Value to = move.opcode == mir::SPILL ? move.operands[2] : move.result();
  const Value from = move.operands[1];
  uint32_t bytes = 1U << move.size;
  if (move.opcode == mir::COPY) {
    const bool is_whole = is_among(to, registers_.vector) && !is_among(from, registers_.general);
    bytes = is_whole ? std::max(bytes, mir::kF128.bytes()) : kWordBytes;
  } else {
    const Value slot = move.opcode == mir::SPILL ? to : from;
    require(place_of(slot) >= mir::kPhysicalLimit && bytes <= function_->slots[slot.slot()].size,
            "a move is wider than its slot");
  }
  if (move.opcode != mir::RELOAD && from.is_leaf()) return write(to, with_low_parts(from));

  std::vector<uint32_t> values;
  for (const Fact fact : std::ranges::equal_range(facts_, place_of(from), {}, &Fact::place)) {
    const mir::Type type = function_->type_of(std::bit_cast<Value>(fact.value));
    // Selection relies on the high bits of a general register, so it must move whole.
    if (bytes >= (mir::needs_vector_register(type) ? type.bytes() : kWordBytes))
      values.push_back(fact.value);
  }
  write(to, values);
}

bool AllocationChecker::reads(const Inst& inst, size_t index, Value value) const {
  const Value operand = inst.operands[index];
  if (!value.is_virtual() && operand == value) return true;
  if (value.is_block()) return operand.is_block();
  if (!value || value.is_physical()) return false;
  // A slot in a register's place is a folded reload; anywhere else it would be an address.
  const bool is_folded = index == 2 && constraints_[inst.opcode].has(mir::kFoldsReload);
  require(!operand.is_slot() || (1U << inst.size) <= kWordBytes ||
              (1U << inst.size) <= function_->slots[operand.slot()].size,
          "a folded reload is wider than its slot");
  return (operand.is_physical() || (operand.is_slot() && is_folded)) && holds(operand, value);
}

void AllocationChecker::check_sources(const Inst& original, Inst inst) const {
  const mir::Constraints& constraints = constraints_[inst.opcode];
  if (!inst.operands[2] && original.operands[2] && !original.operands[mir::kBase])
    std::swap(inst.operands[2], inst.operands[mir::kBase]);

  const bool is_straight =
      reads(inst, 1, original.operands[1]) && reads(inst, 2, original.operands[2]);
  require(is_straight || (constraints.has(mir::kCommutes) && reads(inst, 1, original.operands[2]) &&
                          reads(inst, 2, original.operands[1])),
          "a source does not hold its value");
  const size_t end = constraints.has(mir::kSecondResult) ? mir::kSecond : mir::kOperandCount;
  for (size_t index = 1; index < end; ++index) {
    require(index <= 2 || reads(inst, index, original.operands[index]),
            "a source does not hold its value");
    require(!constraints.has(mir::kEarlyClobber) || inst.operands[index] != inst.result(),
            "a result overwrites a source too early");
  }
  for (const mir::ListEntry& entry : original_list(original)) {
    if (entry.fixed == mir::kNoRegister || entry.is_result || !entry.value) continue;
    require(holds(Value::reg(entry.fixed), entry.value), "an argument is not in its register");
  }
}

void AllocationChecker::run_inst(const Inst& original, const Inst& inst) {
  require(inst.opcode == original.opcode && inst.size == original.size &&
              inst.scale == original.scale && inst.detail == original.detail &&
              inst.offset == original.offset && inst.immediate == original.immediate,
          "an instruction was changed, added or lost");
  const mir::Constraints& constraints = constraints_[inst.opcode];
  for (size_t index = 0; index < mir::kOperandCount; ++index) {
    const mir::Physical fixed = constraints.fixed[index];
    require(fixed == mir::kNoRegister || inst.operands[index] == Value::reg(fixed),
            "an operand is not in its fixed register");
  }
  require(!constraints.has(mir::kTied) || inst.result() == inst.operands[1],
          "a result is not in the register that it is tied to");
  check_sources(original, inst);

  if (constraints.has(mir::kCall)) {
    std::erase_if(facts_, [&](Fact fact) {
      return fact.place < mir::kPhysicalLimit &&
             is_among(Value::reg(fact.place), registers_.caller_saved);
    });
  }
  if (original.result().is_virtual()) define(inst.result(), original.result());
  if (constraints.has(mir::kSecondResult))
    define(inst.operands[mir::kSecond], original.operands[mir::kSecond]);
  for (const mir::ListEntry& entry : original_list(original)) {
    if (entry.is_result) write(Value::reg(entry.fixed), with_low_parts(entry.value));
    if (!entry.value && entry.fixed != mir::kNoRegister)
      std::erase_if(facts_, [&](Fact fact) { return fact.place == entry.fixed; });
  }
}

void AllocationChecker::run_block(BlockId block) {
  std::span<const Inst> rest = original_insts(block);
  block_ = block;
  position_ = 0;
  for (const Inst& inst : function_->insts(block)) {
    require(!rest.empty(), "code follows the terminator");
    if (is_move(inst)) {
      run_move(inst);
    } else {
      while (rest[0].opcode == mir::COPY || rest[0].opcode == mir::G_PHI) rest = rest.subspan(1);
      run_inst(rest[0], inst);
      rest = rest.subspan(1);
    }
    ++position_;
  }
  require(rest.empty(), "the terminator was lost");
}

// All at once, each phi comes to be wherever its input is, and ceases to be anywhere else.
void AllocationChecker::run_phis(BlockId from, BlockId to) {
  std::vector<uint32_t> phis;
  std::vector<std::pair<uint32_t, uint32_t>> readers;  // An input, and its phi.
  Facts added;
  for (const Inst& phi : original_insts(to)) {
    if (phi.opcode != mir::G_PHI) break;
    if (origin(phi.result()) != phi.result()) continue;
    const std::span<const mir::ListEntry> inputs = original_list(phi);
    const auto input = std::ranges::find(inputs, from, &mir::ListEntry::block);
    for (const uint32_t value : with_low_parts(phi.result())) {
      phis.push_back(value);
      if (input != inputs.end() && origin(input->value)) {
        readers.emplace_back(origin(input->value).bits(), value);
      } else {
        added.push_back({kEverywhere, value});
      }
    }
  }
  if (phis.empty()) return;
  std::ranges::sort(phis);
  std::ranges::sort(readers);
  for (const Fact fact : facts_) {
    for (const auto& reader :
         std::ranges::equal_range(readers, fact.value, {}, &std::pair<uint32_t, uint32_t>::first))
      added.push_back({fact.place, reader.second});
  }
  std::erase_if(facts_, [&](Fact fact) { return std::ranges::binary_search(phis, fact.value); });
  facts_.insert(facts_.end(), added.begin(), added.end());
  std::ranges::sort(facts_);
}

// Keeps what holds on both ways in.
void AllocationChecker::merge_into(Entry& entry) const {
  if (!entry.is_reached) {
    entry = {.facts = facts_, .is_reached = true, .is_pending = true};
    return;
  }
  Facts common;
  std::ranges::set_intersection(facts_, entry.facts, std::back_inserter(common));
  const auto keep_if_undefined = [&](const Facts& known, const Facts& other) {
    const auto undefined = std::ranges::equal_range(other, kEverywhere, {}, &Fact::place);
    if (undefined.empty()) return;
    std::ranges::copy_if(known, std::back_inserter(common), [&](Fact fact) {
      return std::ranges::binary_search(undefined, Fact{kEverywhere, fact.value});
    });
    std::ranges::sort(common);
    common.erase(std::ranges::unique(common).begin(), common.end());
  };
  keep_if_undefined(facts_, entry.facts);
  keep_if_undefined(entry.facts, facts_);
  entry.is_pending |= common != entry.facts;
  entry.facts = std::move(common);
}

// The allocated code goes to `taken`, which may be a block of moves on the way to `to`.
void AllocationChecker::run_edge(BlockId from, BlockId to, Value taken) {
  if (taken.is_block() && taken.index() >= blocks_.size()) {
    block_ = taken.block();
    const std::span<const Inst> insts = function_->insts(block_);
    for (position_ = 0; position_ < insts.size() && is_move(insts[position_]); ++position_)
      run_move(insts[position_]);
    require(position_ + 1 == insts.size() && insts.back().opcode == mir::G_BR,
            "a block on an edge does more than move");
    taken = insts.back().operands[1];
  }
  require(taken == Value(to), "an edge leads to another block");
  run_phis(from, to);
  merge_into(entries_[to.index]);
}

void AllocationChecker::run_edges(BlockId from) {
  const Inst& original = original_insts(from).back();
  const Inst& inst = function_->insts(from).back();
  const Facts at_exit = facts_;
  const auto follow = [&](Value target, Value taken) {
    if (!target.is_block()) return;
    facts_ = at_exit;
    run_edge(from, target.block(), taken);
    if (!constraints_[inst.opcode].has(mir::kJumpsToLabels)) return;
    for (size_t index = 0; index < labels_.size(); ++index) {
      require(
          labels_[index].block != target.block() || function_->labels[index].block == taken.block(),
          "a label passes by the moves of its edge");
    }
  };
  for (size_t index = 0; index < mir::kOperandCount; ++index)
    follow(original.operands[index], inst.operands[index]);
  const std::span<const mir::ListEntry> targets = original_list(original);
  for (size_t index = 0; index < targets.size(); ++index)
    follow(targets[index].value, function_->list(inst)[index].value);
}

// Facts are only ever lost, so one that is missing in any round is missing in the last.
void AllocationChecker::check(const mir::Function& function) {
  function_ = &function;
  entries_.assign(blocks_.size(), {});
  entries_[layout_.front().index] = {.is_reached = true, .is_pending = true};
  while (std::ranges::any_of(entries_, &Entry::is_pending)) {
    for (const BlockId block : layout_) {
      Entry& entry = entries_[block.index];
      if (!std::exchange(entry.is_pending, false)) continue;
      facts_ = entry.facts;
      run_block(block);
      run_edges(block);
    }
  }
}

}  // namespace dropforge::codegen
