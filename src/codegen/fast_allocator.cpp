// Output is written back to front: what is prepended before an instruction runs after it.
#include "codegen/fast_allocator.h"

#include "codegen/spill_code.h"
#include "support/error.h"

namespace dropforge::codegen {

using mir::Inst;
using mir::kNoRegister;
using mir::Physical;
using mir::register_bit;
using mir::RegisterSet;
using mir::Value;

namespace {

constexpr uint32_t kNoInput = UINT32_MAX;

}  // namespace

inline void FastAllocator::prepend_copy(Physical to, Value from) {
  if (from != Value::reg(to)) output_.push_front(make_copy(to, from, widest_));
}

inline void FastAllocator::prepend_spill(Value value, Physical reg) {
  if (const mir::SlotId slot = state(value).slot) [[unlikely]] {
    output_.push_front(make_spill(slot, Value::reg(reg), (*function_)[value].type));
  }
}

inline void FastAllocator::assign(Value value, Physical reg) {
  state(value).home = reg;
  occupants_[reg] = value;
  occupied_ |= register_bit(reg);
}

void FastAllocator::evict(Physical reg) {
  const Value value = occupants_[reg];
  const mir::Type type = (*function_)[value].type;
  State& evicted = state(value);
  if (!evicted.slot) evicted.slot = add_spill_slot(*function_, type);
  output_.push_front(make_reload(Value::reg(reg), evicted.slot, type));
  evicted.home = kNoRegister;
  occupied_ &= ~register_bit(reg);
}

inline void FastAllocator::evict_all(RegisterSet registers) {
  for (registers &= occupied_; registers != 0; registers &= registers - 1) evict(lowest(registers));
}

inline Physical FastAllocator::take_register(RegisterSet allowed) {
  if (const RegisterSet free = allowed & ~occupied_; free != 0) [[likely]] {
    return lowest(free);
  }
  // The value that was defined first has the longest way to go.
  expect(allowed != 0, "an instruction needs more registers than exist");
  Physical victim = lowest(allowed);
  for (RegisterSet rest = allowed; rest != 0; rest &= rest - 1) {
    if (occupants_[lowest(rest)].bits() < occupants_[victim].bits()) victim = lowest(rest);
  }
  evict(victim);
  return victim;
}

// Returns the register that the instruction must write, which is free above it.
inline Physical FastAllocator::define(Value value, RegisterSet blocked) {
  Physical reg = state(value).home;
  if (reg == kNoRegister) reg = take_register(bank(value) & ~blocked);
  prepend_spill(value, reg);
  occupied_ &= ~register_bit(reg);
  return reg;
}

inline Physical FastAllocator::use(Value value, RegisterSet blocked, Physical preferred) {
  if (state(value).home != kNoRegister) return state(value).home;
  const RegisterSet allowed = bank(value) & ~blocked;
  const bool can_oblige =
      preferred != kNoRegister && (allowed & ~occupied_ & register_bit(preferred)) != 0;
  const Physical reg = can_oblige ? preferred : take_register(allowed);
  assign(value, reg);
  return reg;
}

// After the instruction is prepended. The register is free, or holds the value already.
inline void FastAllocator::use_pinned(Pinned pinned) {
  if (!pinned.value.is_virtual()) return prepend_copy(pinned.reg, pinned.value);
  const Physical home = state(pinned.value).home;
  if (home == kNoRegister) return assign(pinned.value, pinned.reg);
  prepend_copy(pinned.reg, Value::reg(home));
}

inline void FastAllocator::allocate_plain(Inst inst, mir::Traits traits) {
  RegisterSet blocked = 0;
  Physical result = kNoRegister;
  if (inst.result().is_virtual()) {
    result = define(inst.result(), 0);
    inst.operands[mir::kResult] = Value::reg(result);
  }
  Value tied;
  if ((traits & (mir::kTied | mir::kEarlyClobber)) != 0) {
    blocked = register_bit(result);
    if ((traits & mir::kTied) != 0) {
      tied = std::exchange(inst.operands[1], Value::reg(result));
      if (tied.is_virtual() && state(tied).home == kNoRegister) assign(tied, result);
      if (tied.is_virtual()) blocked |= register_bit(state(tied).home);
    }
  }
#pragma GCC unroll 4
  for (size_t index = 1; index < mir::kOperandCount; ++index) {
    if (!inst.operands[index].is_virtual()) continue;
    const Physical reg = use(inst.operands[index], blocked, result);
    blocked |= register_bit(reg);
    inst.operands[index] = Value::reg(reg);
  }
  output_.push_front(inst);
  if (tied) use_pinned({tied, result});
}

inline void FastAllocator::allocate_copy(const Inst& inst) {
  const Physical to = define(inst.result(), 0);
  const Value from = inst.operands[1];
  prepend_copy(to, from.is_virtual() ? Value::reg(use(from, 0, to)) : from);
}

// An instruction with fixed registers has all its results fixed, and is not tied.
void FastAllocator::allocate_pinned(Inst inst, const mir::Constraints& constraints) {
  pinned_results_.clear();
  pinned_sources_.clear();
  RegisterSet result_registers = 0;
  RegisterSet source_registers = 0;
  const auto pin = [&](Value value, Physical reg, bool is_result) {
    (is_result ? pinned_results_ : pinned_sources_).push_back({value, reg});
    (is_result ? result_registers : source_registers) |= register_bit(reg);
  };
  if (constraints.has(mir::kHasList)) {
    for (const mir::ListEntry& entry : function_->list(inst)) {
      if (entry.fixed != kNoRegister) pin(entry.value, entry.fixed, entry.is_result);
    }
  }
  const auto is_result = [&](size_t index) {
    return index == mir::kResult || (index == mir::kSecond && constraints.has(mir::kSecondResult));
  };
  if (constraints.has(mir::kHasFixed)) {
    for (size_t index = 0; index < mir::kOperandCount; ++index) {
      const Physical reg = constraints.fixed[index];
      if (reg == kNoRegister) continue;
      pin(std::exchange(inst.operands[index], Value::reg(reg)), reg, is_result(index));
    }
  }
  function_->frame.written_registers |= result_registers | source_registers;

  // Whatever lives on must be out of the way. A result may stay where it is wanted, unless another
  // result arrives there; so may a source that is in its register already and survives.
  const RegisterSet written = result_registers | (constraints.has(mir::kCall) ? caller_saved_ : 0);
  RegisterSet in_the_way = written | source_registers;
  for (const auto [value, reg] : pinned_results_) {
    const Physical home = state(value).home;
    if (home != kNoRegister && (home == reg || (result_registers & register_bit(home)) == 0))
      in_the_way &= ~register_bit(home);
  }
  for (const auto [value, reg] : pinned_sources_) {
    if (occupants_[reg] == value) in_the_way &= written | ~register_bit(reg);
  }
  evict_all(in_the_way);
  for (const auto [value, reg] : pinned_results_) {
    if (const Physical home = state(value).home; home != kNoRegister) {
      prepend_copy(home, Value::reg(reg));
      occupied_ &= ~register_bit(home);
    }
    prepend_spill(value, reg);
  }

  // A free result may be tied to its source, as a shift's is; it avoids the fixed registers.
  RegisterSet blocked = result_registers | source_registers;
  if (inst.result().is_virtual()) {
    const Physical reg = define(inst.result(), blocked);
    inst.operands[mir::kResult] = Value::reg(reg);
    blocked |= register_bit(reg);
    if (constraints.has(mir::kTied))
      pin(std::exchange(inst.operands[1], Value::reg(reg)), reg, false);
  }
  for (const auto [value, reg] : pinned_sources_) {
    if (!value.is_virtual()) continue;
    if (state(value).home == kNoRegister) assign(value, reg);
    blocked |= register_bit(state(value).home);
  }
  for (size_t index = 1; index < mir::kOperandCount; ++index) {
    if (!inst.operands[index].is_virtual()) continue;
    const Physical reg = use(inst.operands[index], blocked, kNoRegister);
    blocked |= register_bit(reg);
    inst.operands[index] = Value::reg(reg);
  }
  output_.push_front(inst);
  for (const Pinned pinned : pinned_sources_) {
    if (pinned.value) use_pinned(pinned);
  }
}

// Each phi has a slot that its predecessors fill and that only it reads, so phis cannot overwrite
// one another's inputs and no edge needs splitting.
void FastAllocator::gather_phi_inputs() {
  first_phi_input_.assign(function_->blocks.size(), kNoInput);
  phi_inputs_.clear();
  for (const mir::BlockId block : function_->layout) {
    for (Inst& inst : function_->insts(block)) {
      if (inst.opcode != mir::G_PHI) break;
      const mir::Type type = (*function_)[inst.result()].type;
      const mir::SlotId slot = add_spill_slot(*function_, type);
      for (const mir::ListEntry& input : function_->list(inst)) {
        if (!input.value) continue;
        phi_inputs_.push_back({input.value, inst.result(), slot, first_phi_input_[input.block]});
        first_phi_input_[input.block] = static_cast<uint32_t>(phi_inputs_.size() - 1);
      }
      inst = make_reload(inst.result(), slot, type);
    }
  }
}

void FastAllocator::store_phi_input(const PhiInput& input) {
  const mir::Type type = (*function_)[input.phi].type;
  if (input.value.is_immediate()) {
    output_.push_front(make_spill(input.slot, input.value, type));
    return;
  }
  const Physical reg =
      input.value.is_virtual() ? use(input.value, 0, kNoRegister) : take_register(bank(input.phi));
  output_.push_front(make_spill(input.slot, Value::reg(reg), type));
  if (!input.value.is_virtual()) prepend_copy(reg, input.value);
}

void FastAllocator::allocate_block(mir::BlockId block) {
  const std::span<const Inst> insts = function_->insts(block);
  function_->blocks[block].end = output_.size();
  uint32_t phi_input = first_phi_input_[block];
  for (const Inst* inst = insts.data() + insts.size(); inst-- != insts.data();) {
    const mir::Constraints& constraints = constraints_[inst->opcode];
    if (inst->opcode == mir::COPY) {
      allocate_copy(*inst);
    } else if (constraints.has(mir::kHasList | mir::kHasFixed | mir::kCall)) {
      allocate_pinned(*inst, constraints);
    } else {
      allocate_plain(*inst, constraints.traits);
    }
    // These go just before the terminator; moves leave the condition flags alone.
    for (; phi_input != kNoInput; phi_input = phi_inputs_[phi_input].next)
      store_phi_input(phi_inputs_[phi_input]);
  }
  evict_all(occupied_);
  function_->blocks[block].begin = output_.size();
}

void FastAllocator::allocate(mir::Function& function, const Target& target) {
  function_ = &function;
  constraints_ = target.constraints;
  const RegisterFile registers = target.registers_for(function);
  caller_saved_ = registers.caller_saved;
  banks_ = {registers.general & caller_saved_, registers.vector & caller_saved_};
  occupied_ = 0;
  widest_ = mir::kF128;
  states_.resize(function.registers.size());
  for (size_t index = 0; index < states_.size(); ++index) {
    const mir::Type type = function.registers[index].type;
    states_[index] = {.is_vector = mir::needs_vector_register(type)};
    if (type == mir::kV256) widest_ = type;
  }

  gather_phi_inputs();
  output_.clear_for_prepending();
  for (size_t at = function.layout.size(); at-- > 0;) allocate_block(function.layout[at]);
  function.adopt_prepended(output_);
}

}  // namespace dropforge::codegen
