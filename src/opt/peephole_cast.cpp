// Conversions, offsets and members.
#include <algorithm>

#include "opt/fold.h"
#include "opt/known_bits.h"
#include "opt/simplify.h"

namespace dropforge::opt {
namespace {

constexpr int kDeepestSum = 5, kLongestInsertChain = 256;

// Every value of its result's type comes from some operand.
bool gives_any_value(Opcode cast, TypeId from, TypeId to) {
  return cast == Opcode::Trunc || cast == Opcode::BitCast ||
         (cast == Opcode::IntToPtr && from == ir::kI64) ||
         (cast == Opcode::PtrToInt && to == ir::kI64);
}

}  // namespace

Value Simplifier::simplify_truncate(const Expression& cast) {
  const Value source = cast.a;
  const TypeId type = cast.inst.type;
  const Opcode inner = function_.opcode(source);
  if (inner == Opcode::ZExt || inner == Opcode::SExt || inner == Opcode::Trunc)
    return make_resized(first(source), type, inner);
  const uint32_t bits = function_.width(type);
  if (bits == 0 || width(source) == 0) return {};

  if (const auto mask = with_constant(source, Opcode::And);
      mask && (~static_cast<uint64_t>(*mask) & low_mask(bits)) == 0) {
    return make_cast(Opcode::Trunc, first(source), type);
  }
  if (inner == Opcode::Or) {
    for (const size_t index : {0, 1}) {
      if ((possible_bits(function_, function_.operand(source, index)) & low_mask(bits)) == 0)
        return make_cast(Opcode::Trunc, function_.operand(source, 1 - index), type);
    }
  }
  // C widens small integers to compute with them; the low bits do not depend on that.
  const bool ignores_high_bits = inner == Opcode::Add || inner == Opcode::Sub ||
                                 inner == Opcode::Mul || inner == Opcode::And ||
                                 inner == Opcode::Or || inner == Opcode::Xor;
  if (!ignores_high_bits || !function_.has_one_use(source)) return {};
  const auto was_widened = [&](Value value) {
    return (is(value, Opcode::ZExt) || is(value, Opcode::SExt)) && type_of(first(value)) == type;
  };
  if (!was_widened(first(source)) && !was_widened(second(source))) return {};
  const Value left = make_cast(Opcode::Trunc, first(source), type);
  return make(inner, left, make_cast(Opcode::Trunc, second(source), type));
}

Value Simplifier::simplify_zero_extend(const Expression& cast) {
  const Value source = cast.a;
  const TypeId type = cast.inst.type;
  if (is(source, Opcode::ZExt)) return make_cast(Opcode::ZExt, first(source), type);
  if (!is(source, Opcode::Trunc) || function_.width(type) == 0 || width(first(source)) == 0)
    return {};
  const Value wide = first(source);
  const bool lost_nothing =
      function_.has_flag(source, ir::kNoUnsignedWrap) ||
      (function_.has_flag(source, ir::kNoSignedWrap) && is_non_negative(function_, wide));
  return make_resized(
      lost_nothing ? wide : make(Opcode::And, wide, static_cast<int64_t>(low_mask(width(source)))),
      type, Opcode::ZExt);
}

Value Simplifier::simplify_sign_extend(const Expression& cast) {
  const Value source = cast.a;
  const TypeId type = cast.inst.type;
  const Opcode inner = function_.opcode(source);
  if (inner == Opcode::ZExt || inner == Opcode::SExt) return make_cast(inner, first(source), type);
  const auto is_narrowed = [&](Value value) {
    return is(value, Opcode::Trunc) && function_.has_flag(value, ir::kNoSignedWrap);
  };
  if (is_narrowed(source)) return make_resized(first(source), type, Opcode::SExt);

  // Arithmetic that cannot overflow on a counter that was widened is best done wide.
  const auto is_exact = [&](Value value) {
    const Opcode opcode = function_.opcode(value);
    const bool is_arithmetic = opcode == Opcode::Add || opcode == Opcode::Sub ||
                               opcode == Opcode::Mul || with_constant(value, Opcode::Shl) >= 0;
    return is_arithmetic && function_.has_flag(value, ir::kNoSignedWrap);
  };
  const auto stems_from_wide = [&](const auto& self, Value value, int depth) -> bool {
    if (is_narrowed(value)) return type_of(first(value)) == type;
    return depth > 0 && is_exact(value) &&
           (self(self, first(value), depth - 1) || self(self, second(value), depth - 1));
  };
  if (stems_from_wide(stems_from_wide, source, 3)) {
    const Value left = make_cast(Opcode::SExt, first(source), type);
    return make(inner, left, make_cast(Opcode::SExt, second(source), type), ir::kNoSignedWrap);
  }
  // A counter keeps its sign extension for now: widening it later removes that altogether.
  const auto stems_from_phi = [&](const auto& self, Value value, int depth) -> bool {
    if (is(value, Opcode::Phi)) return true;
    return depth > 0 && is_exact(value) &&
           (self(self, first(value), depth - 1) || self(self, second(value), depth - 1));
  };
  return !stems_from_phi(stems_from_phi, source, 3) && is_non_negative(function_, source)
             ? make_cast(Opcode::ZExt, source, type)
             : Value();
}

Value Simplifier::simplify_cast(const Expression& cast) {
  const Value source = cast.a;
  const TypeId type = cast.inst.type;
  if (type_of(source) == type) return source;
  if (module_.is_undef_or_poison(source))
    return gives_any_value(cast.inst.opcode, type_of(source), type) ? module_.undef(type)
                                                                    : module_.zero(type);
  const auto undoes = [&](Opcode inner) {
    return is(source, inner) && type_of(first(source)) == type ? first(source) : Value();
  };
  if (is(source, Opcode::Select) && function_.has_one_use(source) &&
      function_.number(second(source)) && function_.number(function_.operand(source, 2))) {
    const Value if_true = make_cast(cast.inst.opcode, second(source), type);
    return make_select(first(source), if_true,
                       make_cast(cast.inst.opcode, function_.operand(source, 2), type));
  }
  switch (cast.inst.opcode) {
    case Opcode::Trunc: return simplify_truncate(cast);
    case Opcode::ZExt: return simplify_zero_extend(cast);
    case Opcode::SExt: return simplify_sign_extend(cast);
    case Opcode::BitCast: return undoes(Opcode::BitCast);
    case Opcode::PtrToInt: return type == ir::kI64 ? undoes(Opcode::IntToPtr) : Value();
    case Opcode::IntToPtr: return type_of(source) == ir::kI64 ? undoes(Opcode::PtrToInt) : Value();
    case Opcode::FPTrunc: return undoes(Opcode::FPExt);
    default: return {};
  }
}

// Pulls constants out of an i64, so that a[i + 1] shares its variable part with a[i].
Simplifier::Sum Simplifier::split_constant(Value value, int depth) {
  if (const auto number = function_.number(value)) return {{}, *number};
  if (depth == kDeepestSum) return {value};
  const Opcode opcode = function_.opcode(value);
  if (opcode == Opcode::SExt && with_constant(first(value), Opcode::Add) &&
      function_.has_flag(first(value), ir::kNoSignedWrap)) {
    return {make_cast(Opcode::SExt, first(first(value)), ir::kI64),
            *with_constant(first(value), Opcode::Add)};
  }
  if (opcode == Opcode::Add) {
    const Sum left = split_constant(first(value), depth + 1);
    const Sum right = split_constant(second(value), depth + 1);
    if (left.constant == 0 && right.constant == 0) return {value};
    const Value term = left.term && right.term ? make(Opcode::Add, left.term, right.term)
                       : left.term             ? left.term
                                               : right.term;
    return {term, *fold_integers(Opcode::Add, 64, left.constant, right.constant)};
  }
  if ((opcode == Opcode::Shl || opcode == Opcode::Mul) && function_.number(second(value))) {
    const Sum inner = split_constant(first(value), depth + 1);
    const std::optional<int64_t> scaled =
        fold_integers(opcode, 64, inner.constant, *function_.number(second(value)));
    if (inner.constant != 0 && inner.term && scaled)
      return {make(opcode, inner.term, second(value)), *scaled};
  }
  return {value};
}

// The constant part of an address goes outermost.
Value Simplifier::simplify_offset(const Expression& offset) {
  Value base = offset.a;
  const Sum sum = split_constant(offset.b, 0);
  const std::optional<int64_t> earlier =
      function_.is_offset(base) ? function_.number(second(base)) : std::nullopt;
  if (!earlier && (sum.term ? sum.constant == 0 : sum.constant != 0)) return {};
  if (earlier) base = first(base);
  if (sum.term) base = make_offset(base, sum.term);
  const int64_t total = *fold_integers(Opcode::Add, 64, earlier.value_or(0), sum.constant);
  return total == 0 ? base : make_offset(base, constant(ir::kI64, total));
}

// Signed arithmetic with a check, where an operand makes it trivial or both are known.
Value Simplifier::simplify_checked(const Expression& extract) {
  const Opcode opcode = checked_operation(function_, extract.a);
  if (opcode == Opcode::Erased) return {};
  Value left = function_.operand(extract.a, 1);
  Value right = function_.operand(extract.a, 2);
  if (opcode != Opcode::Sub && function_.number(left)) std::swap(left, right);
  const std::optional<int64_t> known = function_.number(right);
  if (!known || width(left) < 2) return {};
  const std::optional<int64_t> other = function_.number(left);
  const Interval any = other ? Interval::only(*other) : Interval::all(width(left));
  if (Arithmetic(opcode, any, Interval::only(*known), width(left)).may_overflow) return {};
  return extract.inst.type == ir::kI1 ? truth(false) : make(opcode, left, right);
}

Value Simplifier::simplify_member(const Expression& extract) {
  if (is(extract.a, Opcode::Call)) return simplify_checked(extract);
  const std::span<const uint32_t> wanted = module_.index_lists[extract.inst.indices()];
  Value whole = extract.a;
  for (int step = 0; step < kLongestInsertChain && is(whole, Opcode::InsertValue); ++step) {
    const std::span<const uint32_t> inserted =
        module_.index_lists[function_[whole.inst()].indices()];
    const auto [wanted_rest, inserted_rest] = std::ranges::mismatch(wanted, inserted);
    if (inserted_rest == inserted.end()) {
      if (std::any_of(wanted_rest, wanted.end(),
                      [](uint32_t index) { return index >= Facts::kMostMembers; }))
        break;
      Value member = second(whole);
      for (const uint32_t index : std::span(wanted_rest, wanted.end())) {
        Expression inner{
            {.opcode = Opcode::ExtractValue, .type = module_.types[type_of(member)].member(index)},
            member};
        inner.inst.set_extra(function_.facts.single_index(index).index);
        member = make(inner);
      }
      return member;
    }
    if (wanted_rest == wanted.end()) break;
    whole = first(whole);
  }
  return whole == extract.a ? Value() : make({extract.inst, whole});
}

Value Simplifier::simplify_lane(const Expression& extract) {
  const std::optional<int64_t> wanted = function_.number(extract.b);
  if (!is(extract.a, Opcode::InsertElement) || !(wanted >= 0)) return {};
  const std::optional<int64_t> inserted = function_.number(function_.operand(extract.a, 2));
  if (!(inserted >= 0)) return {};
  return inserted == wanted ? second(extract.a) : make({extract.inst, first(extract.a), extract.b});
}

}  // namespace dropforge::opt
