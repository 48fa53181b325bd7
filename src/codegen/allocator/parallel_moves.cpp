#include "codegen/allocator/parallel_moves.h"

#include <bit>

#include "codegen/spill_code.h"

namespace dropforge::codegen {

using mir::Value;

namespace {

constexpr uint32_t kNoMove = UINT32_MAX;

}  // namespace

void ParallelMoves::start(mir::Function& function, const RegisterFile& registers) {
  function_ = &function;
  registers_ = registers;
  cycle_slot_ = {};
  moves_.clear();
  // One more, for the slot that a cycle may need.
  places_.assign(mir::kPhysicalLimit + function.slots.size() + 1, {});
}

ParallelMoves::Place& ParallelMoves::place(Location location) {
  if (location.is_memory) return places_[mir::kPhysicalLimit + location.value.index()];
  return location.is_register() ? places_[location.value.physical()] : leaves_;
}

// A copy may widen a vector, whose new bytes are undefined.
mir::Inst ParallelMoves::reload(Value to, mir::SlotId slot, mir::Type type) const {
  mir::Inst inst = make_reload(to, slot, type);
  inst.size = std::min<uint8_t>(inst.size, std::countr_zero(function_->slots[slot].size)) & 15;
  return inst;
}

void ParallelMoves::emit_one(Location to, Location from, mir::Type type) {
  const Value scratch = Value::reg(registers_.scratch);
  if (to.is_register()) {
    output_->push_back(from.is_memory ? reload(to.value, from.value.slot(), type)
                                      : make_copy(to.value.physical(), from.value, type));
    return;
  }
  const auto store = [&](Value source) {
    output_->push_back(make_spill(to.value.slot(), source, type));
  };
  if (from.is_register() || from.value.is_immediate()) return store(from.value);
  if (from.is_memory || mir::needs_vector_register(type)) {
    emit_one({scratch}, from, type);
    return store(scratch);
  }
  // Only a general register can compute an address, so one is borrowed.
  const mir::Physical borrowed = lowest(registers_.general);
  output_->push_back(make_copy(registers_.scratch, Value::reg(borrowed)));
  output_->push_back(make_copy(borrowed, from.value));
  store(Value::reg(borrowed));
  output_->push_back(make_copy(borrowed, scratch));
}

// Emits the move if nothing still reads its destination, then the one that this frees, and so on.
void ParallelMoves::emit_chain(uint32_t index) {
  while (index != kNoMove && !moves_[index].is_done && place(moves_[index].to).readers == 0) {
    Move& move = moves_[index];
    emit_one(move.to, move.from, move.type);
    move.is_done = true;
    place(move.to).writer = kNoMove;
    --place(move.from).readers;
    index = place(move.from).writer;
  }
}

bool ParallelMoves::emit_unblocked() {
  if (moves_.size() == 1) {
    emit_one(moves_[0].to, moves_[0].from, moves_[0].type);
    return true;
  }
  for (uint32_t index = 0; index < moves_.size(); ++index) {
    ++place(moves_[index].from).readers;
    place(moves_[index].to).writer = index;
  }
  for (uint32_t index = 0; index < moves_.size(); ++index) emit_chain(index);
  return std::ranges::all_of(moves_, &Move::is_done);
}

// Only cycles are left. Setting one value aside opens each.
void ParallelMoves::emit_rest(mir::RegisterSet spare) {
  bool touches_memory = false;
  for (const Move& move : moves_) {
    touches_memory |= !move.is_done && move.to.is_memory;
    for (const Location end : {move.to, move.from})
      spare &= end.is_register() ? ~mir::register_bit(end.value.physical()) : ~0ULL;
  }
  for (Move& move : moves_) {
    if (move.is_done) continue;
    const mir::RegisterSet usable = spare & registers_.bank_of(move.type);
    // A move from memory to memory needs the scratch register itself.
    if (usable == 0 && touches_memory && !cycle_slot_)
      cycle_slot_ = add_spill_slot(*function_, mir::kV256);
    const Location aside = usable != 0      ? Location::in(lowest(usable))
                           : touches_memory ? Location::at(cycle_slot_)
                                            : Location::in(registers_.scratch);
    emit_one(aside, move.from, move.type);
    const Location freed = std::exchange(move.from, aside);
    ++place(aside).readers;
    --place(freed).readers;
    emit_chain(place(freed).writer);
  }
}

}  // namespace dropforge::codegen
