#include <algorithm>
#include <bit>

#include "opt/fold.h"
#include "opt/simplify.h"

namespace dropforge::opt {

// The same bytes as another type; none if that would take more than a cast.
Value Simplifier::reinterpret(Value value, TypeId type) {
  if (!value || type_of(value) == type) return value;
  const TypeId from = type_of(value);
  const auto are = [&](TypeId one, TypeId other) {
    return (from == one && type == other) || (from == other && type == one);
  };
  if (are(ir::kI64, ir::kPtr))
    return make_cast(type == ir::kPtr ? Opcode::IntToPtr : Opcode::PtrToInt, value, type);
  return are(ir::kI64, ir::kDouble) || are(ir::kI32, ir::kFloat)
             ? make_cast(Opcode::BitCast, value, type)
             : Value();
}

Value Simplifier::known_content(const Location& location, TypeId type) {
  const auto from_constant = [&](const Location& place) {
    if (!place.base.is_global() || place.offset < 0 ||
        !function_.facts.is_read_only(place.base.global()))
      return Value();
    return fold_load(function_, module_[place.base.global()].initializer,
                     static_cast<uint64_t>(place.offset), type);
  };
  if (const Value folded = from_constant(location)) return folded;
  if (loads_ == Loads::Keep) return {};
  if (const Value earlier = reinterpret(memory_.find(location, block_), type)) return earlier;

  const InstId fill =
      is(location.object, Opcode::Alloca) ? memory_.find_covering_fill(location) : InstId();
  if (!fill) return {};
  if (std::optional<Location> source = aliases_.block_operand(function_[fill], 1)) {
    source->offset += location.offset - aliases_.block_operand(function_[fill], 0)->offset;
    return from_constant(*source);
  }
  return module_.is_zero(function_.operand(fill, 2)) && type.index <= ir::kPtr.index
             ? module_.zero(type)
             : Value();
}

void Simplifier::visit_load(InstId id) {
  if (function_[id].flags != 0) return;
  const Location location = aliases_.accessed_by(function_[id]);
  if (location.size == Location::kUnknownSize) return;
  if (const Value known = known_content(location, function_[id].type))
    return function_.body->replace(id, known);
  if (loads_ == Loads::Keep) return;
  remaining_loads_.emplace_back(id, memory_.current());
  memory_.record(location, id, block_);
}

void Simplifier::visit_store(InstId id) {
  if (function_[id].flags != 0 || loads_ == Loads::Keep) return;
  const Location location = aliases_.accessed_by(function_[id]);
  if (location.size == Location::kUnknownSize) return;
  const Value stored = function_[id].words[0];
  if (module_.is_undef_or_poison(stored) ||
      (is(stored, Opcode::Load) && memory_.find(location.untagged(), block_) == stored)) {
    return function_.body->erase(id);
  }
  memory_.pass(id);
  memory_.record(location, stored, block_);
}

// A copy of one word is how C reads and writes without regard to type or alignment. The call's own
// record becomes the store, so that it keeps its place among the states of memory.
void Simplifier::lower_short_copy(InstId call) {
  const std::optional<Location> destination = aliases_.block_operand(function_[call], 0);
  if (!destination) return;
  if (destination->size == 0) return function_.body->erase(call);
  if (destination->size > 8 || !std::has_single_bit(destination->size)) return;
  const TypeId type(ir::kI8.index + std::countr_zero(destination->size));
  const Value address = function_.operand(call, 1);
  Value content = function_.operand(call, 2);
  if (!is_block_copy(function_.intrinsic(function_[call]))) {
    content = make(Opcode::Mul, make_resized(content, type, Opcode::ZExt), 0x0101010101010101);
  } else {
    const InstId load = function_.insert(
        call, {.opcode = Opcode::Load, .detail = kUnaligned, .type = type}, {content});
    visit_load(load);
    content = function_.body->resolve(load);
  }
  Inst& store = function_[call];
  store.opcode = Opcode::Store;
  store.detail = kUnaligned;
  store.flags = 0;
  store.words = {content, address};
  visit_store(call);
}

}  // namespace dropforge::opt
