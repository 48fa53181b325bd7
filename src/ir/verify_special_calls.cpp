// The rules for calls of intrinsics, and for musttail calls.
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "ir/signature_rules.h"
#include "ir/verifier.h"
#include "support/text.h"

namespace dropforge::ir {
namespace {

bool is_number(const Module& module, Value value) {
  const Constant* record = module.constant_record(value);
  return record != nullptr ? record->kind <= ConstantKind::Float : value.is_small_int();
}

// tailcc and swifttailcc, whose callees pop their own arguments.
bool always_tail_calls(CallingConvention convention) {
  return convention == CallingConvention{18} || convention == CallingConvention{20};
}

}  // namespace

void FunctionVerifier::check_intrinsic_call(InstId id, const Global& callee) {
  const Inst& inst = (*body_)[id];
  const CallSite& site = module_[inst.call_site()];
  if (site.function_type != callee.value_type) {
    fail(id, "an intrinsic must be called with the type that it is declared with");
  }
  const std::span<const Value> arguments = body_->operands(inst).subspan(1, site.argument_count);
  const auto require_number = [&](size_t index) {
    if (!is_number(module_, arguments[index])) {
      fail(id, concat("argument ", index + 1, " of the intrinsic must be a constant number"));
    }
  };
  if (callee.intrinsic == Intrinsic::Unknown) {
    for (size_t index = 0; index < arguments.size(); ++index) {
      const AttributeSetId set =
          module_.attributes.at(callee.attributes, kFirstParameterSlot + index);
      if (module_.attributes.has(set, AttributeKind::ImmArg) && !arguments[index].is_constant()) {
        require_number(index);
      }
    }
    return;
  }
  for (uint32_t mask = immediate_arguments(callee.intrinsic); mask != 0; mask &= mask - 1) {
    require_number(std::countr_zero(mask));
  }
  if (inst.opcode != Opcode::Call && callee.intrinsic != Intrinsic::Donothing) {
    fail(id, "this intrinsic cannot be invoked");
  }

  check_intrinsic_arguments(id, callee.intrinsic, arguments);
}

// What LangRef asks of the arguments' values.
void FunctionVerifier::check_intrinsic_arguments(InstId id, Intrinsic intrinsic,
                                                 std::span<const Value> arguments) {
  const Inst& inst = (*body_)[id];
  const auto at_most = [&](size_t index, uint64_t limit) {
    return static_cast<uint64_t>(*module_.integer_value(arguments[index])) <= limit;
  };
  const auto type_of = [&](size_t index) -> const Type& {
    return module_.types[operand_types_[1 + index]];
  };
  const auto require_part = [&](const Type& part, const Type& whole, size_t index) {
    const bool fits = part.kind != whole.kind ||
                      (part.count <= whole.count && at_most(index, whole.count - part.count));
    if (!fits) fail(id, "the part does not lie within the vector");
  };
  const Type& result = module_.types[inst.type];
  const uint32_t lane_bits = module_.types[module_.types.scalar_of(inst.type)].bits;
  switch (intrinsic) {
    case Intrinsic::VaStart:
      if (module_.types[module_[function_].value_type].is_vararg) break;
      fail(id, "va_start needs a function with variable arguments");
    case Intrinsic::ThreadlocalAddress:
      if (arguments[0].is_global() && module_[arguments[0].global()].is_thread_local()) break;
      fail(id, "the argument must be a thread-local global");
    case Intrinsic::Prefetch:
      if (at_most(1, 1) && at_most(2, 3) && at_most(3, 1)) break;
      fail(id, "an argument of prefetch is out of range");
    case Intrinsic::SmulFix:
    case Intrinsic::SmulFixSat:
    case Intrinsic::SdivFix:
    case Intrinsic::SdivFixSat:
      if (at_most(2, lane_bits - 1)) break;
      fail(id, "the scale must be less than the width");
    case Intrinsic::UmulFix:
    case Intrinsic::UmulFixSat:
    case Intrinsic::UdivFix:
    case Intrinsic::UdivFixSat:
      if (at_most(2, lane_bits)) break;
      fail(id, "the scale must be at most the width");
    case Intrinsic::VectorInsert: return require_part(type_of(1), result, 2);
    case Intrinsic::VectorExtract: return require_part(result, type_of(0), 1);
    case Intrinsic::VectorSpliceLeft:
    case Intrinsic::VectorSpliceRight:
      if (result.kind != TypeKind::Vector || at_most(2, result.count)) break;
      fail(id, "the offset is beyond the vector's length");
    case Intrinsic::VectorSplice:
      if (result.kind != TypeKind::Vector ||
          static_cast<uint64_t>(std::abs(*module_.integer_value(arguments[2]))) <= result.count) {
        break;
      }
      fail(id, "the offset is beyond the vector's length");
    default: break;
  }
}

void FunctionVerifier::check_must_tail(InstId id) {
  const Body& body = *body_;
  const Global& caller = module_[function_];
  const CallSite& site = module_[body[id].call_site()];
  const Type& own = module_.types[caller.value_type];
  const Type& other = module_.types[site.function_type];
  const bool parameters_suit =
      always_tail_calls(site.convention) || std::ranges::equal(own.members, other.members);
  if (site.convention != caller.convention || own.element != other.element ||
      own.is_vararg != other.is_vararg || !parameters_suit) {
    fail(id, "a musttail call must have its caller's type and calling convention");
  }

  Value result = id;
  InstId next = skip_phis(body[id].next);
  if (next && body[next].opcode == Opcode::BitCast && body[next].words[0] == result) {
    result = next;
    next = skip_phis(body[next].next);
  }
  const bool returns =
      next && (body[next].opcode == Opcode::RetVoid ||
               (body[next].opcode == Opcode::Ret && body[next].words[0] == result));
  if (!returns) fail(id, "a musttail call must be followed by a return of its result");
}

}  // namespace dropforge::ir
