#include "mir/builder.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "mir/legalise.h"
#include "mir/packed.h"
#include "support/error.h"

namespace dropforge::mir {

void Builder::reset() {
  groups_.clear();
  parts_.clear();
  if (machine_.vector_unit != nullptr) machine_.vector_unit->attach(*this);
}

void Builder::start_block(BlockId block) {
  if (!function_.layout.empty()) finish();
  function_.layout.push_back(block);
  function_.blocks[block].begin = function_.code.size();
}

Results Builder::legalise(const Operation& operation) { return mir::legalise(*this, operation); }

Value Builder::op(Opcode opcode, Value a, Value b, Value c) {
  const Type type = type_of(a);
  return build({opcode, type, a, b, c}, type).first;
}

Value Builder::convert(Opcode opcode, Type type, Value value) {
  return build({opcode, type, value}, type_of(value)).first;
}

Results Builder::with_flag(Opcode opcode, Value a, Value b, Value carry) {
  const Type type = type_of(a);
  return build({.opcode = opcode,
                .type = type,
                .a = a,
                .b = b,
                .c = carry,
                .second_type = type.with_scalar(kI1)});
}

Value Builder::compare(Predicate predicate, Value a, Value b) {
  const Type type = type_of(a);
  const Opcode opcode = is_float_predicate(predicate) ? G_FCMP : G_ICMP;
  return build({opcode, type.with_scalar(kI1), a, b, {}, static_cast<uint8_t>(predicate)}, type)
      .first;
}

Value Builder::select(Value condition, Value if_true, Value if_false) {
  if (condition.is_immediate()) return condition.immediate_value() != 0 ? if_true : if_false;
  if (if_true == if_false) return if_true;
  return build({G_SELECT, type_of(if_true), condition, if_true, if_false}).first;
}

Value Builder::resize(Value value, Type type, Extend extension) {
  const Type from = type_of(value);
  if (from == type) return value;
  if (const auto number = integer_value(value); number && !type.is_wide()) {
    const uint64_t kept = extension == Extend::Zero ? low_mask(from.bits()) : ~uint64_t{0};
    return integer(type, static_cast<int64_t>(*number & kept));
  }
  const Opcode opcode = type.bits() < from.bits()   ? G_TRUNC
                        : extension == Extend::Sign ? G_SEXT
                        : extension == Extend::Zero ? G_ZEXT
                                                    : G_ANYEXT;
  return build({opcode, type, value}, from).first;
}

Value Builder::bitcast(Value value, Type type) {
  const Type from = type_of(value);
  if (from == type) return value;
  if (value.is_leaf() && !type.is_vector() && from != kV256) {
    if (const auto number = integer_value(value))
      return from_words(type, {{static_cast<uint64_t>(*number)}});
    if (from.is_float()) {
      const Constant constant = function_.constant(value);
      return from_words(type, {{constant.low, constant.high}});
    }
  }
  return convert(G_BITCAST, type, value);
}

Value Builder::offset_address(Value base, int64_t offset) {
  if (offset == 0) return base;
  if (!base.is_register()) {
    Constant sum{.type = kPointer, .base = base};
    if (base.is_constant()) sum = function_.constant(base);
    sum.low += static_cast<uint64_t>(offset);
    // A small offset cannot carry a displacement out of its 32 bits.
    if (!base.is_immediate() && sum.base && fits_signed(static_cast<int64_t>(sum.low), 24)) {
      return function_.add_constant(sum);
    }
  }
  return build({G_PTR_ADD, kPointer, base, function_.integer(kI64, offset)}, kPointer).first;
}

void Builder::jump(BlockId target) { append_legal({.opcode = G_BR, .a = target}); }

void Builder::branch(Value condition, BlockId if_true, BlockId if_false, Likelihood likelihood) {
  if (if_true == if_false) return jump(if_true);
  append_legal({G_BRCOND, {}, condition, if_true, if_false, static_cast<uint8_t>(likelihood)});
}

Value Builder::phi(Type type) {
  if (fits_register(type)) return append_legal({G_PHI, type}).first;
  if (is_packed(type)) return Packer(*this).phi(type);
  const auto [count, part_type] = part_shape(type);
  std::vector<Value> phis(count);
  for (Value& part : phis) part = phi(part_type);
  return join(type, phis);
}

void Builder::set_incoming(Value phi, std::span<const Incoming> inputs) {
  if (phi.is_parts()) {
    std::vector<Incoming> part_inputs(inputs.begin(), inputs.end());
    const auto held = [&](Value whole) {
      return group_of(whole).for_phis ? group_of(whole).for_phis : whole;
    };
    // Not just any bits will do for a mask: each lane must be all ones or all zeros.
    const Type type = type_of(phi);
    const Value undefined = is_packed(type) && type.scalar() == kI1 ? zero(type) : Value();
    for (uint32_t index = 0; index < part_count(held(phi)); ++index) {
      for (size_t at = 0; at < inputs.size(); ++at) {
        const Value whole = inputs[at].value ? inputs[at].value : undefined;
        if (whole) part_inputs[at].value = part(held(whole), index);
      }
      set_incoming(part(held(phi), index), part_inputs);
    }
    return;
  }
  Inst& inst = function_.code[function_[phi].definition];
  inst.offset = static_cast<int32_t>(function_.lists.size());
  inst.immediate = static_cast<int32_t>(inputs.size());
  for (const Incoming& input : inputs) {
    count_use(input.value);
    function_.lists.push_back({input.value, input.block});
  }
}

Value Builder::call_routine(std::string_view name, Type result,
                            std::initializer_list<Value> arguments) {
  std::array<Argument, 6> passed;
  std::ranges::transform(arguments, passed.begin(),
                         [&](Value value) { return Argument{value, type_of(value)}; });
  Argument returned{.type = result};
  machine_.lower_call(*this, {.callee = function_.routine(name),
                              .arguments = std::span(passed).first(arguments.size()),
                              .results = {&returned, result ? 1U : 0U}});
  return returned.value;
}

void Builder::append(Inst inst, std::span<const ListEntry> list) {
  const Constraints constraints = machine_.constraints[inst.opcode];
  const size_t source_end = constraints.has(kSecondResult) ? kSecond : kOperandCount;
  for (size_t index = 1; index < source_end; ++index) count_use(inst.operands[index]);
  if (constraints.has(kHasList)) {
    function_.set_list(inst, list);
    for (const ListEntry& entry : list) {
      if (!entry.is_result) count_use(entry.value);
    }
  }
  function_.frame.has_calls |= constraints.has(kCall);
  function_.code.push_back(inst);
}

Value Builder::split_integer(Type type, int64_t number) {
  if (type.is_vector()) return splat(type, integer(type.scalar(), number));
  std::vector<uint64_t> words(divide_up(type.bits(), 64), number < 0 ? ~uint64_t{0} : 0);
  words[0] = static_cast<uint64_t>(number);
  return from_words(type, words);
}

Value Builder::from_words(Type type, std::span<const uint64_t> words) {
  const auto word = [&](size_t index) { return index < words.size() ? words[index] : 0; };
  if (!fits_register(type)) {
    std::vector<Value> limbs(part_shape(type).first);
    for (size_t index = 0; index < limbs.size(); ++index) {
      limbs[index] = function_.integer(kI64, static_cast<int64_t>(word(index)));
    }
    return join(type, limbs);
  }
  if (type.is_integer()) return function_.integer(type, static_cast<int64_t>(word(0)));
  return function_.add_constant(type, {word(0) & low_mask(type.bits()), word(1), word(2), word(3)});
}

Value Builder::zero(Type type) {
  return type.is_vector() ? splat(type, zero(type.scalar())) : from_words(type, {});
}

Value Builder::real(Type type, double number) {
  if (type.is_vector()) return splat(type, real(type.scalar(), number));
  __extension__ using Bits = unsigned __int128;
  const auto source = std::bit_cast<uint64_t>(number);
  const uint32_t fraction_width = fraction_bits(type);
  const uint64_t all_ones = low_mask(type.bits() - 1 - fraction_width);
  Bits bits = Bits{source >> 63} << (type.bits() - 1);
  if (number != 0) {
    const uint64_t exponent = std::isinf(number) ? all_ones : all_ones / 2 + std::ilogb(number);
    Bits fraction = Bits{source} << 76;  // Aligned to the top.
    if (type == kF80) fraction = fraction >> 1 | Bits{1} << 127;
    bits |= Bits{exponent} << fraction_width | fraction >> (128 - fraction_width);
  }
  return from_words(type, {{static_cast<uint64_t>(bits), static_cast<uint64_t>(bits >> 64)}});
}

Value Builder::bit_range(Type type, uint32_t from, uint32_t to) {
  if (type.is_vector()) return splat(type, bit_range(type.scalar(), from, to));
  std::vector<uint64_t> words(divide_up(type.bits(), 64));
  for (uint32_t index = 0; index < words.size(); ++index) {
    const auto below = [&](uint32_t bit) { return low_mask(bit - std::min(bit, index * 64)); };
    words[index] = below(to) & ~below(from);
  }
  return from_words(type, words);
}

Value Builder::join(Type type, std::span<const Value> parts) {
  const Value whole = add_group(type, parts);
  if (is_packed(type)) Packer(*this).pack(whole);
  return whole;
}

Value Builder::extract_lane(Value vector, size_t lane) {
  return Packer(*this).extract(vector, static_cast<uint32_t>(lane));
}

Value Builder::add_group(Type type, std::span<const Value> parts) {
  groups_.push_back({type, parts_.size(), static_cast<uint32_t>(parts.size())});
  for (const Value part : parts) parts_.push_back(part);
  return {Value::Kind::Parts, groups_.size() - 1};
}

Value Builder::splat(Type vector, Value element) {
  return join(vector, std::vector<Value>(vector.lanes(), element));
}

std::vector<Value> Builder::parts(Value whole) {
  std::vector<Value> all(part_count(whole));
  for (size_t index = 0; index < all.size(); ++index) all[index] = part(whole, index);
  return all;
}

std::pair<uint32_t, Type> Builder::part_shape(Type type) {
  if (type.is_vector()) return {type.lanes(), type.scalar()};
  return {static_cast<uint32_t>(divide_up(type.bits(), 64)), kI64};
}

Value in_register(Builder& builder, Value value) {
  if (!value.is_leaf()) return value;
  const Value copy = builder.define(builder.type_of(value), COPY);
  builder.append({.opcode = COPY, .operands = {copy, value}});
  return copy;
}

Value with_same_low_bits(Builder& builder, Value value, Type type) {
  if (builder.type_of(value).total_bits() == type.total_bits()) return builder.bitcast(value, type);
  const Value bits = builder.bitcast(value, Type::integer(builder.type_of(value).total_bits()));
  return builder.bitcast(builder.resize(bits, Type::integer(type.total_bits()), Extend::Zero),
                         type);
}

void Machine::lower_assembly(Builder& /*builder*/, Assembly& /*assembly*/) {
  unsupported("inline assembly on this target");
}

}  // namespace dropforge::mir
