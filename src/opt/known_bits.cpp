#include "opt/known_bits.h"

#include <algorithm>
#include <bit>

namespace dropforge::opt {
namespace {

constexpr unsigned kDeepest = 4;

uint64_t between(unsigned low_zeros, unsigned width) {
  return low_mask(width) & ~low_mask(low_zeros);
}
unsigned low_zeros(uint64_t bits) { return std::countr_zero(bits); }

uint64_t search(const Function& function, Value value, unsigned depth);

// A counter that starts at zero or more, and only grows without signed overflow.
bool is_rising_counter(const Function& function, InstId phi, unsigned depth) {
  const std::span<const Value> entries = function.body->operands(function[phi]);
  if (entries.size() != 4) return false;
  const uint32_t bits = function.width(function[phi].type);
  for (const size_t at : {0, 2}) {
    const Value next = function.body->resolve(entries[at]);
    if (function.constant_operand(next, Opcode::Add) > 0 &&
        function.has_flag(next, ir::kNoSignedWrap) && function.operand(next, 0) == phi) {
      return search(function, function.body->resolve(entries[2 - at]), depth) >> (bits - 1) == 0;
    }
  }
  return false;
}

uint64_t compute(const Function& function, Value value, uint32_t bits, unsigned depth) {
  const auto operand = [&](size_t index) {
    return search(function, function.operand(value, index), depth);
  };
  const auto count = [&]() -> std::optional<unsigned> {
    const std::optional<int64_t> number = function.number(function.operand(value, 1));
    return number && *number >= 0 && *number < bits ? std::optional(static_cast<unsigned>(*number))
                                                    : std::nullopt;
  };
  const uint64_t all = low_mask(bits);
  const uint64_t sign = uint64_t{1} << (bits - 1);
  switch (function.opcode(value)) {
    case Opcode::And: return operand(0) & operand(1);
    case Opcode::Or:
    case Opcode::Xor: {
      const uint64_t left = operand(0);
      return left == all ? all : left | operand(1);
    }
    case Opcode::Select: return operand(1) | operand(2);
    case Opcode::ZExt: return operand(0);
    case Opcode::Trunc: {
      const uint32_t source_bits = function.width(function.type_of(function.operand(value, 0)));
      if (source_bits == 0) return all;
      const uint64_t source = operand(0);
      return function.has_flag(value, ir::kNoSignedWrap) && source >> (source_bits - 1) == 0
                 ? source & ~sign
                 : source;
    }
    case Opcode::SExt: {
      const uint32_t source_bits = function.width(function.type_of(function.operand(value, 0)));
      return static_cast<uint64_t>(sign_extend(operand(0), source_bits));
    }
    case Opcode::Shl: return count() ? operand(0) << *count() : all;
    case Opcode::LShr:
      return count() ? operand(0) >> *count() : low_mask(std::bit_width(operand(0)));
    case Opcode::AShr: {
      const uint64_t source = operand(0);
      if (count()) return static_cast<uint64_t>(sign_extend(source, bits) >> *count());
      return low_mask(std::bit_width(source));
    }
    case Opcode::Add:
    case Opcode::Mul: {
      const uint64_t left = operand(0);
      if (left == all) return all;
      const uint64_t right = operand(1);
      const bool adds = function.is(value, Opcode::Add);
      const uint64_t range = adds ? between(std::min(low_zeros(left), low_zeros(right)),
                                            std::bit_width(left | right) + 1)
                                  : between(low_zeros(left) + low_zeros(right),
                                            std::bit_width(left) + std::bit_width(right));
      return function.has_flag(value, ir::kNoSignedWrap) && ((left | right) & sign) == 0
                 ? range & ~sign
                 : range;
    }
    case Opcode::UDiv: return low_mask(std::bit_width(operand(0)));
    case Opcode::URem: return low_mask(std::bit_width(std::min(operand(0), operand(1))));
    case Opcode::Phi: {
      if (is_rising_counter(function, value.inst(), depth)) return all >> 1;
      const size_t size = function.body->operands(function[value.inst()]).size();
      uint64_t any = size > 8 ? all : 0;
      for (size_t at = 0; at < size && any != all; at += 2)
        any |= search(function, function.operand(value, at), std::max(depth, kDeepest - 1));
      return any;
    }
    case Opcode::Call: {
      const ir::Intrinsic intrinsic = function.intrinsic(function[value.inst()]);
      const bool counts = intrinsic == ir::Intrinsic::Ctlz || intrinsic == ir::Intrinsic::Cttz ||
                          intrinsic == ir::Intrinsic::Ctpop;
      return counts ? low_mask(std::bit_width(bits)) : all;
    }
    default: return all;
  }
}

uint64_t search(const Function& function, Value value, unsigned depth) {
  const uint32_t bits = function.width(function.type_of(value));
  if (const std::optional<int64_t> number = function.number(value))
    return static_cast<uint64_t>(*number) & low_mask(bits);
  if (function.is(value, Opcode::ZExt) && depth >= kDeepest)
    return low_mask(function.width(function.type_of(function.operand(value, 0))));
  return value.is_local() && depth < kDeepest
             ? compute(function, value, bits, depth + 1) & low_mask(bits)
             : low_mask(bits);
}

}  // namespace

uint64_t possible_bits(const Function& function, Value value) { return search(function, value, 0); }

bool is_non_negative(const Function& function, Value value) {
  const uint32_t bits = function.width(function.type_of(value));
  return bits != 0 && possible_bits(function, value) >> (bits - 1) == 0;
}

}  // namespace dropforge::opt
