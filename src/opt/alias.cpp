#include "opt/alias.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

using ir::AttributeKind;

constexpr int kLongestChain = 24;

}  // namespace

// A chain that is too long ends at an offset, which counts as an unknown object.
Value Aliases::object_of(Value address) const {
  const ir::Body& body = *function_.body;
  for (int step = 0; step < kLongestChain && function_.is_offset(address); ++step)
    address = body.resolve(function_.offset_operands(address)[0]);
  return address;
}

Location Aliases::locate(Value address, uint64_t size, ir::AttachmentsId tag) const {
  const ir::Body& body = *function_.body;
  Value base = body.resolve(address);
  uint64_t offset = 0;
  for (int step = 0; step < kLongestChain && function_.is_offset(base); ++step) {
    const std::span<const Value, 2> operands = function_.offset_operands(base);
    const std::optional<int64_t> distance = function_.number(body.resolve(operands[1]));
    if (!distance) break;
    offset += static_cast<uint64_t>(*distance);
    base = body.resolve(operands[0]);
  }
  return {base, function_.is_offset(base) ? object_of(base) : base, static_cast<int64_t>(offset),
          size, tag};
}

Location Aliases::accessed_by(const Inst& access) const {
  const TypeId type = function_.accessed_type(access);
  return locate(
      function_.address_of(access),
      function_.layout.is_sized(type) ? function_.layout.store_size(type) : Location::kUnknownSize,
      ir::AttachmentsId(access.extra()));
}

std::optional<Location> Aliases::block_operand(const Inst& call, size_t index) const {
  const ir::Intrinsic intrinsic = function_.intrinsic(call);
  if (!(index == 0 ? is_block_operation(intrinsic) : is_block_copy(intrinsic))) return std::nullopt;
  const std::span<const Value> operands = function_.body->operands(call);
  if (!function_.module.is_zero(operands[4])) return std::nullopt;
  const std::optional<int64_t> size = function_.number(function_.body->resolve(operands[3]));
  return locate(operands[1 + index],
                size >= 0 ? static_cast<uint64_t>(*size) : Location::kUnknownSize);
}

void Aliases::find_private_objects() {
  const ir::Body& body = *function_.body;
  states_.clear();
  size_t private_count = 0;
  for (const InstId id : body.insts(body.entry())) {
    if (body[id].opcode != Opcode::Alloca || body[id].type != ir::kPtr) continue;
    states_.set(id, State::Unread);
    ++private_count;
  }
  for (const BlockId block : body.blocks()) {
    if (private_count == 0) return;
    for (const InstId id : body.insts(block)) {
      const Inst& inst = body[id];
      const std::span<const Value> operands = body.operands(inst);
      for (size_t index = 0; index < operands.size(); ++index) {
        const Value operand = body.resolve(operands[index]);
        if (!operand.is_local() || body[operand.inst()].type != ir::kPtr) continue;
        const Value object = object_of(operand);
        if (!is_private(object)) continue;
        State use = State::Escaped;
        if (Function::is_offset(inst)) {
          use = object_of(id) == object ? State::Unread : State::Escaped;
        } else if (Function::is_plain_access(inst)) {
          if (inst.opcode == Opcode::Load) use = State::Read;
          if (index == 1) use = State::Unread;
        } else if (inst.opcode == Opcode::Call && (index == 1 || index == 2) &&
                   block_operand(inst, index - 1)) {
          use = index == 1 ? State::Unread : State::Read;
        }
        states_[object.inst()] = std::min(states_[object.inst()], use);
        private_count -= use == State::Escaped ? 1 : 0;
      }
    }
  }
}

bool Aliases::is_exclusive_argument(Value object) const {
  if (!function_.is(object, Opcode::Argument)) return false;
  const ir::AttributeTable& table = function_.module.attributes;
  const ir::AttributeSetId set =
      parameter_attributes(function_.module, function_.id, object.inst().index);
  return table.has(set, AttributeKind::NoAlias) || table.has(set, AttributeKind::ByVal);
}

// Two different objects of these kinds never overlap.
bool Aliases::is_identified(Value object) const {
  if (object.is_global()) return function_.module[object.global()].kind == ir::GlobalKind::Variable;
  if (!function_.is(object, Opcode::Call))
    return function_.is(object, Opcode::Alloca) || is_exclusive_argument(object);
  const ir::AttributeTable& table = function_.module.attributes;
  return table.has(
      table.at(function_.module[function_[object.inst()].call_site()].attributes, ir::kResultSlot),
      AttributeKind::NoAlias);
}

bool Aliases::may_overlap(const Location& one, const Location& other) const {
  if (one.base == other.base) {
    if (one.size == Location::kUnknownSize || other.size == Location::kUnknownSize) return true;
    const uint64_t distance =
        static_cast<uint64_t>(other.offset) - static_cast<uint64_t>(one.offset);
    return distance < one.size || -distance < other.size;
  }
  if (!function_.facts.tbaa.may_alias(one.tag, other.tag)) return false;
  if (one.object == other.object) return true;

  const auto excludes = [&](Value mine, Value theirs) {
    if (function_.is_offset(theirs)) return false;
    if (is_private(mine)) return true;
    if (mine.is_global()) return function_.facts.has_no_pointers(mine.global());
    return is_identified(mine) && (is_identified(theirs) || function_.is(theirs, Opcode::Argument));
  };
  if (one.object.is_global() && other.object.is_global())
    return !is_identified(one.object) || !is_identified(other.object);
  return !excludes(one.object, other.object) && !excludes(other.object, one.object);
}

bool Aliases::may_touch(const Inst& inst, const Location& location, Access access) const {
  const bool writes = access == Access::Write;
  if (Function::is_plain_access(inst)) {
    return (inst.opcode == Opcode::Store) == writes && may_overlap(accessed_by(inst), location);
  }
  if (writes && location.object.is_global() &&
      function_.facts.is_read_only(location.object.global()))
    return false;
  if (const std::optional<Location> destination = block_operand(inst, 0)) {
    const std::optional<Location> touched = writes ? destination : block_operand(inst, 1);
    return touched && may_overlap(*touched, location);
  }
  if (is_private(location.object)) return false;

  const Effects effects = function_.effects(inst);
  if (writes ? effects.writes_any : effects.reads_any) return true;
  if (writes && effects.writes_errno && location.size <= 4 &&
      !function_.is(location.object, Opcode::Alloca))
    return true;
  if (!(writes ? effects.writes_arguments : effects.reads_arguments)) return false;
  return std::ranges::any_of(function_.body->operands(inst).subspan(1), [&](Value argument) {
    const ir::TypeTable& types = function_.module.types;
    const TypeId type = function_.type_of(function_.body->resolve(argument));
    return types[type].is_pointer() ? may_overlap(locate(argument), location)
                                    : types[type].is_aggregate() || types[type].is_vector();
  });
}

bool Aliases::is_dereferenceable(const Location& location) const {
  const Value base = location.base;
  uint64_t extent = 0;
  if (base.is_global()) {
    const ir::Global& global = function_.module[base.global()];
    if (global.kind == ir::GlobalKind::Variable && global.linkage != ir::Linkage::ExternWeak)
      extent = function_.layout.size(global.value_type);
  } else if (function_.is(base, Opcode::Alloca) &&
             function_.block_of(base) == function_.body->entry()) {
    if (function_.number(function_.operand(base, 0)) >= 1)
      extent = function_.layout.size(function_[base.inst()].element_type());
  }
  return location.offset >= 0 && location.size <= extent &&
         static_cast<uint64_t>(location.offset) <= extent - location.size;
}

}  // namespace dropforge::opt
