#include <algorithm>

#include "codegen/translator.h"
#include "mir/legalise.h"
#include "mir/list_operations.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

using ir::Intrinsic;
using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes.

// The intrinsics that are one generic opcode. Arguments beyond its sources are dealt with apart.
constexpr std::pair<Intrinsic, Opcode> kDirect[] = {
    {Intrinsic::SMax, G_SMAX},
    {Intrinsic::SMin, G_SMIN},
    {Intrinsic::UMax, G_UMAX},
    {Intrinsic::UMin, G_UMIN},
    {Intrinsic::SaddSat, G_SADDSAT},
    {Intrinsic::UaddSat, G_UADDSAT},
    {Intrinsic::SsubSat, G_SSUBSAT},
    {Intrinsic::UsubSat, G_USUBSAT},
    {Intrinsic::SshlSat, G_SSHLSAT},
    {Intrinsic::UshlSat, G_USHLSAT},
    {Intrinsic::SaddWithOverflow, G_SADDO},
    {Intrinsic::UaddWithOverflow, G_UADDO},
    {Intrinsic::SsubWithOverflow, G_SSUBO},
    {Intrinsic::UsubWithOverflow, G_USUBO},
    {Intrinsic::SmulWithOverflow, G_SMULO},
    {Intrinsic::UmulWithOverflow, G_UMULO},
    {Intrinsic::Abs, G_ABS},
    {Intrinsic::Ctlz, G_CTLZ},
    {Intrinsic::Cttz, G_CTTZ},
    {Intrinsic::Ctpop, G_CTPOP},
    {Intrinsic::Bswap, G_BSWAP},
    {Intrinsic::Bitreverse, G_BITREVERSE},
    {Intrinsic::FShl, G_FSHL},
    {Intrinsic::FShr, G_FSHR},
    {Intrinsic::SCmp, G_SCMP},
    {Intrinsic::UCmp, G_UCMP},
    {Intrinsic::FAbs, G_FABS},
    {Intrinsic::Sqrt, G_FSQRT},
    {Intrinsic::Floor, G_FFLOOR},
    {Intrinsic::Ceil, G_FCEIL},
    {Intrinsic::Trunc, G_INTRINSIC_TRUNC},
    {Intrinsic::Rint, G_FRINT},
    {Intrinsic::Nearbyint, G_FNEARBYINT},
    {Intrinsic::Round, G_INTRINSIC_ROUND},
    {Intrinsic::Roundeven, G_INTRINSIC_ROUNDEVEN},
    {Intrinsic::Canonicalize, G_FCANONICALIZE},
    {Intrinsic::Sin, G_FSIN},
    {Intrinsic::Cos, G_FCOS},
    {Intrinsic::Tan, G_FTAN},
    {Intrinsic::Asin, G_FASIN},
    {Intrinsic::Acos, G_FACOS},
    {Intrinsic::Atan, G_FATAN},
    {Intrinsic::Sinh, G_FSINH},
    {Intrinsic::Cosh, G_FCOSH},
    {Intrinsic::Tanh, G_FTANH},
    {Intrinsic::Exp, G_FEXP},
    {Intrinsic::Exp2, G_FEXP2},
    {Intrinsic::Exp10, G_FEXP10},
    {Intrinsic::Log, G_FLOG},
    {Intrinsic::Log2, G_FLOG2},
    {Intrinsic::Log10, G_FLOG10},
    {Intrinsic::Copysign, G_FCOPYSIGN},
    {Intrinsic::Pow, G_FPOW},
    {Intrinsic::Atan2, G_FATAN2},
    {Intrinsic::Minnum, G_FMINNUM},
    {Intrinsic::Maxnum, G_FMAXNUM},
    {Intrinsic::Minimum, G_FMINIMUM},
    {Intrinsic::Maximum, G_FMAXIMUM},
    {Intrinsic::Minimumnum, G_FMINIMUMNUM},
    {Intrinsic::Maximumnum, G_FMAXIMUMNUM},
    {Intrinsic::Fma, G_FMA},
    {Intrinsic::FMulAdd, G_FMAD},
    {Intrinsic::Powi, G_FPOWI},
    {Intrinsic::Ldexp, G_FLDEXP},
    {Intrinsic::Frexp, G_FFREXP},
    {Intrinsic::Modf, G_FMODF},
    {Intrinsic::Sincos, G_FSINCOS},
    {Intrinsic::Lround, G_LROUND},
    {Intrinsic::Llround, G_LLROUND},
    {Intrinsic::Lrint, G_INTRINSIC_LRINT},
    {Intrinsic::Llrint, G_INTRINSIC_LLRINT},
    {Intrinsic::FptosiSat, G_FPTOSI_SAT},
    {Intrinsic::FptouiSat, G_FPTOUI_SAT},
    {Intrinsic::IsFpclass, G_IS_FPCLASS},
    {Intrinsic::GetRounding, G_GET_ROUNDING},
    {Intrinsic::VectorReduceAdd, G_VECREDUCE_ADD},
    {Intrinsic::VectorReduceMul, G_VECREDUCE_MUL},
    {Intrinsic::VectorReduceAnd, G_VECREDUCE_AND},
    {Intrinsic::VectorReduceOr, G_VECREDUCE_OR},
    {Intrinsic::VectorReduceXor, G_VECREDUCE_XOR},
    {Intrinsic::VectorReduceSmax, G_VECREDUCE_SMAX},
    {Intrinsic::VectorReduceSmin, G_VECREDUCE_SMIN},
    {Intrinsic::VectorReduceUmax, G_VECREDUCE_UMAX},
    {Intrinsic::VectorReduceUmin, G_VECREDUCE_UMIN},
    {Intrinsic::VectorReduceFmax, G_VECREDUCE_FMAX},
    {Intrinsic::VectorReduceFmin, G_VECREDUCE_FMIN},
    {Intrinsic::VectorReduceFmaximum, G_VECREDUCE_FMAXIMUM},
    {Intrinsic::VectorReduceFminimum, G_VECREDUCE_FMINIMUM},
    {Intrinsic::VectorReduceFadd, G_VECREDUCE_SEQ_FADD},
    {Intrinsic::VectorReduceFmul, G_VECREDUCE_SEQ_FMUL},
    {Intrinsic::Memcpy, G_MEMCPY},
    {Intrinsic::MemcpyInline, G_MEMCPY_INLINE},
    {Intrinsic::Memmove, G_MEMMOVE},
    {Intrinsic::Memset, G_MEMSET},
    {Intrinsic::MemsetInline, G_MEMSET},
    {Intrinsic::VaStart, G_VASTART},
    {Intrinsic::VaEnd, LIFETIME_END},
    {Intrinsic::VaCopy, VA_COPY},
    {Intrinsic::Prefetch, G_PREFETCH},
    {Intrinsic::Stacksave, G_STACKSAVE},
    {Intrinsic::Stackrestore, G_STACKRESTORE},
    {Intrinsic::Frameaddress, FRAME_ADDRESS},
    {Intrinsic::Returnaddress, RETURN_ADDRESS},
    {Intrinsic::Addressofreturnaddress, RETURN_ADDRESS_SLOT},
    {Intrinsic::ThreadPointer, THREAD_POINTER},
    {Intrinsic::Trap, G_TRAP},
    {Intrinsic::Debugtrap, G_DEBUGTRAP},
    {Intrinsic::Ubsantrap, G_UBSANTRAP},
    {Intrinsic::Readcyclecounter, G_READCYCLECOUNTER},
    {Intrinsic::Clmul, G_CLMUL},
    {Intrinsic::SmulFix, G_SMULFIX},
    {Intrinsic::UmulFix, G_UMULFIX},
    {Intrinsic::SmulFixSat, G_SMULFIXSAT},
    {Intrinsic::UmulFixSat, G_UMULFIXSAT},
    {Intrinsic::SdivFix, G_SDIVFIX},
    {Intrinsic::UdivFix, G_UDIVFIX},
    {Intrinsic::SdivFixSat, G_SDIVFIXSAT},
    {Intrinsic::UdivFixSat, G_UDIVFIXSAT},
    {Intrinsic::FptruncRound, G_INTRINSIC_FPTRUNC_ROUND},
    {Intrinsic::SetRounding, G_SET_ROUNDING},
    {Intrinsic::GetFpenv, G_GET_FPENV},
    {Intrinsic::SetFpenv, G_SET_FPENV},
    {Intrinsic::ResetFpenv, G_RESET_FPENV},
    {Intrinsic::GetFpmode, G_GET_FPMODE},
    {Intrinsic::SetFpmode, G_SET_FPMODE},
    {Intrinsic::ResetFpmode, G_RESET_FPMODE},
    {Intrinsic::VectorInsert, G_INSERT_SUBVECTOR},
    {Intrinsic::VectorExtract, G_EXTRACT_SUBVECTOR},
    {Intrinsic::VectorCompress, G_VECTOR_COMPRESS},
    {Intrinsic::Stepvector, G_STEP_VECTOR},
    {Intrinsic::Vscale, G_VSCALE},
    {Intrinsic::Readsteadycounter, G_READSTEADYCOUNTER},
    {Intrinsic::ReadRegister, G_READ_REGISTER},
    {Intrinsic::ReadVolatileRegister, G_READ_REGISTER},
    {Intrinsic::WriteRegister, G_WRITE_REGISTER},
    {Intrinsic::Stackguard, LOAD_STACK_GUARD},
    // The other constrained intrinsics take the opcode of their plain namesake.
    {Intrinsic::ConstrainedFadd, G_FADD},
    {Intrinsic::ConstrainedFsub, G_FSUB},
    {Intrinsic::ConstrainedFmul, G_FMUL},
    {Intrinsic::ConstrainedFdiv, G_FDIV},
    {Intrinsic::ConstrainedFrem, G_FREM},
    {Intrinsic::ConstrainedFptosi, G_FPTOSI},
    {Intrinsic::ConstrainedFptoui, G_FPTOUI},
    {Intrinsic::ConstrainedSitofp, G_SITOFP},
    {Intrinsic::ConstrainedUitofp, G_UITOFP},
    {Intrinsic::ConstrainedFptrunc, G_FPTRUNC},
    {Intrinsic::ConstrainedFpext, G_FPEXT},
    {Intrinsic::ConstrainedFcmp, G_STRICT_FCMP},
    {Intrinsic::ConstrainedFcmps, G_STRICT_FCMPS},
};

constexpr auto kOpcodeOf = [] {
  std::array<Opcode, 256> table{};
  for (const auto& [intrinsic, opcode] : kDirect) table[static_cast<size_t>(intrinsic)] = opcode;
  return table;
}();

constexpr std::string_view kRoundingNames[] = {
    "round.towardzero", "round.tonearest", "round.upward", "round.downward", "round.tonearestaway"};

bool is_constrained(Intrinsic intrinsic) {
  return intrinsic >= Intrinsic::ConstrainedFadd && intrinsic <= Intrinsic::ConstrainedTrunc;
}

Opcode opcode_of(Intrinsic intrinsic) {
  const Opcode listed = kOpcodeOf[static_cast<size_t>(intrinsic)];
  if (listed != ERASED || !is_constrained(intrinsic)) return listed;
  const std::string_view name = info(intrinsic).name;
  return opcode_of(ir::find_intrinsic(concat("llvm", name.substr(name.rfind('.')))));
}

// The position among `names` of a metadata string, which may stand alone in a tuple.
int32_t choice_named(const ir::Module& module, ir::Value operand,
                     std::span<const std::string_view> names) {
  StringId string;
  if (operand.is_metadata()) {
    const ir::MetadataNode& node = module.metadata[operand.metadata()];
    if (node.kind == ir::MetadataNode::Kind::String) string = node.name;
    if (node.fields.size() == 1 && node.fields[0].kind == ir::MetadataField::Kind::String)
      string = node.fields[0].string();
  }
  const std::string_view name = string ? module.strings[string] : "";
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) unsupported(concat("the metadata operand \"", name, '"'));
  return static_cast<int32_t>(found - names.begin());
}

// A rounding argument only promises what the mode is, and exceptions are always kept.
Value build_constrained(Builder& builder, const Operation& operation) {
  if (describe(operation.opcode).constraints.has(kEffects)) return builder.build(operation).first;
  // A CPU's own minimum may raise "invalid" for a quiet NaN.
  if ((operation.opcode == G_FMINNUM || operation.opcode == G_FMAXNUM) &&
      operation.type.bits() > 16) {
    if (const Rewrite called = call_library(builder, operation)) return called->first;
  }
  return build_strictly(builder, operation);
}

}  // namespace

// The routine that a trap is to call in place of the instruction; empty for none.
std::string_view Translator::trap_handler(const ir::Inst& call) const {
  const ir::AttributeSetId attributes =
      module_.attributes.at(module_[call.call_site()].attributes, ir::kFunctionSlot);
  const ir::Attribute* handler =
      module_.attributes.find(attributes, module_.strings.find("trap-func-name"));
  return handler != nullptr ? module_.strings[handler->text] : "";
}

// The intrinsics that have no opcode: those on vectors, and the target's own.
Value Translator::translate_listed_intrinsic(const ir::Inst& inst, ir::GlobalId callee) {
  const std::string_view name = module_.name_of(callee);
  const Intrinsic intrinsic = module_[callee].intrinsic;
  const std::span<const ir::Value> arguments = body_->operands(inst).subspan(1);
  const auto is_value = [&](ir::Value argument) {
    const ir::TypeId type = type_of(argument);
    return layout_.is_sized(type) && !module_.types[type].is_aggregate();
  };
  ListResults built;
  if (std::ranges::all_of(arguments, is_value) &&
      (inst.type == ir::kVoid || layout_.is_sized(inst.type))) {
    ListOperation call{G_INTRINSIC, intrinsic == Intrinsic::Unknown
                                        ? name.substr(name.find('.') + 1)
                                        : info(intrinsic).name};
    if (inst.type != ir::kVoid) {
      for_each_leaf(inst.type, 0, [&](ir::TypeId leaf, uint64_t) {
        call.results.push_back(context_.machine_type(leaf));
      });
    }
    for (const ir::Value argument : arguments) call.sources.push_back(value(argument));
    built = build_intrinsic(builder_, call);
  }
  if (!built) unsupported(concat("the intrinsic ", name));
  if (module_.types[inst.type].is_aggregate()) return builder_.join(kAggregate, *built);
  return built->empty() ? Value() : built->front();
}

Value Translator::translate_intrinsic(const ir::Inst& inst, ir::GlobalId callee) {
  const Intrinsic intrinsic = module_[callee].intrinsic;
  const std::span<const ir::Value> arguments = body_->operands(inst).subspan(1);
  const auto argument = [&](size_t index) { return value(arguments[index]); };
  const auto number = [&](size_t index) {
    return static_cast<int32_t>(
        std::clamp<int64_t>(*module_.integer_value(arguments[index]), INT32_MIN, INT32_MAX));
  };

  if (opcode_of(intrinsic) == ERASED &&
      (intrinsic == Intrinsic::Unknown || is_known_intrinsic(info(intrinsic).name)))
    return translate_listed_intrinsic(inst, callee);

  Operation operation{opcode_of(intrinsic)};
  if (inst.type != ir::kVoid) operation.type = context_.machine_type(inst.type);
  switch (intrinsic) {
    case Intrinsic::Expect:
    case Intrinsic::ExpectWithProbability:
    case Intrinsic::SsaCopy:
    case Intrinsic::Annotation:
    case Intrinsic::PtrAnnotation:
    case Intrinsic::ArithmeticFence:
    case Intrinsic::ThreadlocalAddress:
    case Intrinsic::LaunderInvariantGroup:
    case Intrinsic::StripInvariantGroup: return argument(0);
    case Intrinsic::EhTypeidFor: return builder_.integer(kI32, type_number(arguments[0]));
    case Intrinsic::InvariantStart: return builder_.zero(operation.type);
    case Intrinsic::ClearCache:
      return builder_.call_routine("__clear_cache", {}, {argument(0), argument(1)});
    case Intrinsic::IsConstant:
      return builder_.integer(kI1, arguments[0].is_constant() && !arguments[0].is_global() ? 1 : 0);
    case Intrinsic::Objectsize:
      return builder_.integer(operation.type, number(1) != 0 ? 0 : -1);  // Unknown.
    case Intrinsic::ConvertToFp16:
      return builder_.bitcast(builder_.convert(G_FPTRUNC, kF16, argument(0)), kI16);
    case Intrinsic::ConvertFromFp16:
      return builder_.convert(G_FPEXT, operation.type, builder_.bitcast(argument(0), kF16));
    case Intrinsic::Ptrmask: {
      const Value pointer = argument(0);
      return builder_.op(G_AND, pointer,
                         builder_.resize(argument(1), operation.type, Extend::Zero));
    }
    case Intrinsic::LoadRelative: {
      const Value table = argument(0);
      const Value entry =
          builder_.op(G_PTR_ADD, table, builder_.resize(argument(1), kI64, Extend::Sign));
      return builder_.op(G_PTR_ADD, table,
                         builder_.resize(builder_.load(kI32, entry), kI64, Extend::Sign));
    }
    case Intrinsic::FMulAdd:
      if (policy_.fuses_multiply_add &&
          builder_.machine().is_legal(G_FMA, operation.type.scalar(), operation.type.scalar())) {
        operation.opcode = G_FMA;
      }
      break;
    case Intrinsic::Trap:
    case Intrinsic::Debugtrap:
    case Intrinsic::Ubsantrap: {
      const std::string_view handler = trap_handler(inst);
      if (handler.empty()) break;
      if (arguments.empty()) return builder_.call_routine(handler, {}, {});
      return builder_.call_routine(handler, {}, {builder_.resize(argument(0), kI32, Extend::Zero)});
    }
    case Intrinsic::Ctlz:
      if (number(1) != 0) operation.opcode = G_CTLZ_ZERO_POISON;
      break;
    case Intrinsic::Cttz:
      if (number(1) != 0) operation.opcode = G_CTTZ_ZERO_POISON;
      break;
    case Intrinsic::FShl:
      if (arguments[0] == arguments[1]) return builder_.op(G_ROTL, argument(0), argument(2));
      break;
    case Intrinsic::FShr:
      if (arguments[0] == arguments[1]) return builder_.op(G_ROTR, argument(0), argument(2));
      break;
    case Intrinsic::VectorReduceFadd:
    case Intrinsic::VectorReduceFmul: {
      if ((inst.flags & ir::kReassociate) == 0) break;
      const Opcode unordered =
          intrinsic == Intrinsic::VectorReduceFadd ? G_VECREDUCE_FADD : G_VECREDUCE_FMUL;
      const Value start = argument(0);
      return builder_.op(reduction_step(unordered), start,
                         builder_.convert(unordered, operation.type, argument(1)));
    }
    case Intrinsic::Stepvector:
    case Intrinsic::Vscale: operation.immediate = 1; break;
    case Intrinsic::FptruncRound:
      operation.immediate = choice_named(module_, arguments[1], kRoundingNames);
      break;
    case Intrinsic::ConstrainedFcmp:
    case Intrinsic::ConstrainedFcmps:
      operation.detail =
          choice_named(module_, arguments[2],
                       std::span(kPredicateNames).first(static_cast<size_t>(Predicate::Eq)));
      break;
    case Intrinsic::ReadRegister:
    case Intrinsic::ReadVolatileRegister:
    case Intrinsic::WriteRegister:
      operation.immediate = choice_named(module_, arguments[0], builder_.machine().register_names);
      if (intrinsic != Intrinsic::WriteRegister) break;
      operation.a = argument(1);
      return builder_.build(operation).first;
    case Intrinsic::VectorExtract:
    case Intrinsic::IsFpclass: operation.immediate = number(1); break;
    case Intrinsic::Frameaddress:
    case Intrinsic::Returnaddress: operation.immediate = number(0); break;
    case Intrinsic::VectorInsert:
    case Intrinsic::Prefetch: operation.immediate = number(2); break;
    default: break;
  }
  if (operation.opcode >= G_SMULFIX && operation.opcode <= G_UDIVFIXSAT)
    operation.immediate = number(2);
  if (operation.opcode == ERASED) unsupported(concat("the intrinsic ", module_.name_of(callee)));

  const size_t source_count = mir::describe(operation.opcode).sources().size();
  if (source_count > 0) operation.a = argument(0);
  if (source_count > 1) operation.b = argument(1);
  if (source_count > 2) operation.c = argument(2);
  if (operation.opcode >= G_MEMCPY && operation.opcode <= G_MEMSET) {
    operation.c = builder_.resize(operation.c, kI64, Extend::Zero);
    operation.detail = number(3) != 0 ? kVolatile : 0;
    if (intrinsic == Intrinsic::MemsetInline) operation.immediate = 1;
  }
  if (is_constrained(intrinsic)) return build_constrained(builder_, operation);
  if (operation.type != kAggregate) return builder_.build(operation).first;

  const std::span<const ir::TypeId> members = module_.types[inst.type].members;
  operation.type = context_.machine_type(members[0]);
  operation.second_type = context_.machine_type(members[1]);
  const Results results = builder_.build(operation);
  return builder_.join(kAggregate, {{results.first, results.second}});
}

}  // namespace dropforge::codegen
