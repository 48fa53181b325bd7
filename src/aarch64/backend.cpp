// What AArch64 has, and the operations that it needs its own lowering for.
#include "aarch64/backend.h"

#include <elf.h>

#include "aarch64/convention.h"
#include "aarch64/emitter.h"
#include "aarch64/inline_assembly.h"
#include "aarch64/intrinsics.h"
#include "aarch64/selector.h"
#include "codegen/inline_assembly.h"
#include "codegen/lowering.h"
#include "support/error.h"

namespace dropforge::aarch64 {
namespace {

using namespace mir;               // NOLINT(google-build-using-namespace): the opcodes and types.
using namespace codegen::classes;  // NOLINT(google-build-using-namespace)

[[noreturn]] void refuse_entry_hook() {
  unsupported("FENTRY_CALL, because a call before the prologue would lose the return address");
}

class Backend final : public codegen::Target {
 public:
  explicit Backend(const codegen::Context& context)
      : destination_(context.settings.destination), emitter_(context) {
    register_classes = kIntegers | kInMemory;
    vector_unit = &neon_;
    constraints = all_constraints();
    target_descriptors = aarch64::target_descriptors();
    register_names = kRegisterNames;
    condition_names = kConditionNames;
    vector_registers = kVectorRegisters;
    exception_registers = {kX0, kX1};
    reserved_registers = kCalleeSaved | ~(kGeneralRegisters | kVectorRegisters);
    data_relocations = {R_AARCH64_ABS64, R_AARCH64_ABS32, R_AARCH64_PREL64, R_AARCH64_PREL32};
    always_fuses_multiply_add = true;
    links_frames_that_call = true;
    fill_legality();
  }

  void configure(const target::Features& features) override {
    features_ = features;
    widest_move = spares_vector_registers ? kI64 : kF128;
    allow({G_CTPOP}, spares_vector_registers ? ClassSet{0} : kWords, kWords);  // It needs NEON.
  }

  void select(Function& function) override {
    if (function.frame.entry_hook) refuse_entry_hook();
    selector_.select_function(function, features_);
    if (std::ranges::count(function.registers, kV256, &Register::type) != 0)
      unsupported("v256 on AArch64");
    codegen::check_assembly_registers(
        function, *this,
        Frame::reserved_registers(function) | ~(kGeneralRegisters | kVectorRegisters));
  }

  codegen::RegisterFile registers_for(const Function& function) const override {
    // A callee keeps only half of a register that 128 bits would fill.
    const bool has_quads = function.frame.has_calls &&
                           std::ranges::any_of(function.registers, [](const Register& each) {
                             return each.type == kF128;
                           });
    return {kGeneralRegisters & ~Frame::reserved_registers(function),
            has_quads ? kVectorRegisters & ~kCalleeSaved : kVectorRegisters, ~reserved_registers,
            kV0 + 31};
  }

  void emit(const Function& function, codegen::CompiledFunction& output) override {
    emitter_.emit(function, output);
  }

  void lower_arguments(Builder& builder, std::span<Argument> arguments, Arity arity) override {
    convention_.lower_arguments(builder, arguments, arity);
  }
  void lower_return(Builder& builder, std::span<const Argument> results) override {
    convention_.lower_return(builder, results);
  }
  bool lower_call(Builder& builder, const Call& call) override {
    return convention_.lower_call(builder, call);
  }
  bool returns_in_registers(std::span<const Argument> results) const override {
    return Convention::returns_in_registers(results);
  }

  ListResults lower_intrinsic(Builder& builder, const ListOperation& call) override {
    return aarch64::lower_intrinsic(builder, neon_, call);
  }
  void lower_assembly(Builder& builder, Assembly& assembly) override {
    lower_inline_assembly(builder, assembly);
  }

  std::optional<Results> lower(Builder& builder, const Operation& operation) override;
  std::string_view find_fault(const Function& function, const Inst& inst) const override;

 private:
  void fill_legality();
  Value thread_local_address(Builder& builder, SymbolId variable) const;

  codegen::Destination destination_;
  target::Features features_;
  Neon neon_;
  Convention convention_;
  Selector selector_;
  Emitter emitter_;
};

void Backend::fill_legality() {
  codegen::allow_basics(*this);
  allow({G_SHL}, kBytes, kBytes);
  allow({G_LSHR,  G_ASHR,
         G_ROTL,  G_ROTR,
         G_SDIV,  G_UDIV,
         G_SREM,  G_UREM,
         G_UMULH, G_SMULH,
         G_UADDO, G_SADDO,
         G_USUBO, G_SSUBO,
         G_UADDE, G_USUBE,
         G_BSWAP, G_BITREVERSE,
         G_CTLZ,  G_CTLZ_ZERO_POISON,
         G_CTTZ,  G_CTTZ_ZERO_POISON},
        kWords, kWords);
  allow({G_ICMP}, kFlag, kWords);
  allow({G_ATOMICRMW_AND, G_ATOMICRMW_OR, G_ATOMICRMW_XOR}, kBytes, kAddress);
  allow({G_FMA, G_FMINNUM, G_FMAXNUM, G_FMINIMUM, G_FMAXIMUM, G_FFLOOR, G_FCEIL, G_FRINT,
         G_FNEARBYINT, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUND, G_INTRINSIC_ROUNDEVEN},
        kFloats, kFloats);
  allow({G_UITOFP}, kFloats, kWords);
  allow({G_FPTOUI, G_FPTOSI_SAT, G_FPTOUI_SAT}, kWords, kFloats);
}

Value append_with_result(Builder& builder, Type type, Inst inst) {
  inst.operands[kResult] = builder.define(type, inst.opcode);
  builder.append(inst);
  return inst.result();
}

Value address_of(Builder& builder, Value base) {
  return append_with_result(builder, kPointer, make_access(ADDRESS, kDouble, {}, {}, {base}));
}

Value thread_pointer(Builder& builder) {
  return append_with_result(builder, kPointer, {READ_THREAD_POINTER});
}

// Linkers prefer descriptors. The JIT's variables are not the loader's, so it has a resolver.
Value Backend::thread_local_address(Builder& builder, SymbolId variable) const {
  if (destination_ == codegen::Destination::Memory) {
    return append_with_result(
        builder, kPointer,
        make(TLS_ADDRESS, kDouble, {}, variable, builder.function().routine("__tls_get_addr")));
  }
  const bool is_static = builder.function().symbol_info(variable).access == Access::TlsInitial;
  const Value offset = append_with_result(
      builder, kI64, make(is_static ? TLS_OFFSET : TLS_DESCRIBED_OFFSET, kDouble, {}, variable));
  return builder.op(G_PTR_ADD, thread_pointer(builder), offset);
}

Value allocate_on_stack(Builder& builder, Value size, int32_t alignment) {
  const Value start =
      codegen::place_below(builder, address_of(builder, kStackTop), size, alignment);
  builder.append(make(GROW_STACK, kDouble, {}, start));
  return start;
}

Value frame_address(Builder& builder, int32_t depth) {
  return codegen::walk_frames(builder, address_of(builder, reg(kFp)), depth);
}

// FPCR counts nearest, up, down, zero; llvm.get.rounding starts the same round at zero.
constexpr int64_t kRoundingField = 22;

Value read_rounding_mode(Builder& builder, Type type) {
  const Value field =
      builder.op(G_LSHR, append_with_result(builder, kI64, {READ_FPCR}), kRoundingField);
  return builder.resize(builder.op(G_AND, builder.op(G_ADD, field, 1), 3), type, Extend::Zero);
}

void write_rounding_mode(Builder& builder, Value mode) {
  const Value field =
      builder.op(G_AND, builder.op(G_SUB, builder.resize(mode, kI64, Extend::Zero), 1), 3);
  const Value rest =
      builder.op(G_AND, append_with_result(builder, kI64, {READ_FPCR}), ~(3 << kRoundingField));
  const Value control = builder.op(G_OR, rest, builder.op(G_SHL, field, kRoundingField));
  builder.append(make(WRITE_FPCR, kDouble, {}, control));
}

// The allocator owns every other register.
Value read_register(Builder& builder, int32_t number) {
  if (number != kFp && number != kSp) unsupported("reading a register other than sp and x29");
  return number == kFp ? frame_address(builder, 0) : address_of(builder, reg(kSp));
}

// A half is held as its bits. The run-time library leaves these conversions to the processor.
std::optional<Results> convert_half(Builder& builder, const Operation& operation) {
  const Type from = builder.type_of(operation.a);
  if (from == kF16 && operation.type.is_in(kFloats)) {
    const Value bits = builder.resize(builder.bitcast(operation.a, kI16), kI32, Extend::Any);
    const Value half = in_register(builder, builder.bitcast(bits, kF32));
    const Value single = append_with_result(builder, kF32, make(FCVT_FROM_HALF, 0, {}, half));
    return operation.type == kF32 ? single : builder.convert(G_FPEXT, kF64, single);
  }
  if (operation.type != kF16 || !from.is_in(kFloats)) return std::nullopt;
  const Value half = append_with_result(
      builder, kF32,
      make(FCVT_TO_HALF, from == kF32 ? kWord : kDouble, {}, in_register(builder, operation.a)));
  return builder.bitcast(builder.resize(builder.bitcast(half, kI32), kI16, Extend::Any), kF16);
}

std::optional<Results> Backend::lower(Builder& builder, const Operation& operation) {
  if (operation.type == kF80 || builder.type_of(operation.a) == kF80)
    unsupported("x86_fp80 on AArch64");
  switch (operation.opcode) {
    case G_FSHL:
    case G_FSHR:
      if (!operation.type.is_in(kWords) ||
          (builder.integer_value(operation.c).value_or(0) & (operation.type.bits() - 1)) == 0)
        return std::nullopt;
      return builder.append_legal(operation);
    case G_FPEXT:
    case G_FPTRUNC: return convert_half(builder, operation);
    case G_GLOBAL_VALUE:
      if (!codegen::is_thread_local(builder.function(), operation.a)) return std::nullopt;
      return thread_local_address(builder, operation.a.symbol());
    case THREAD_POINTER: return thread_pointer(builder);
    case LOAD_STACK_GUARD:
      return builder.load(kPointer, builder.function().routine("__stack_chk_guard"), 0, kVolatile);
    case G_DYN_STACKALLOC: return allocate_on_stack(builder, operation.a, operation.immediate);
    case G_STACKSAVE: return address_of(builder, reg(kSp));
    case G_STACKRESTORE:
      builder.function().frame.is_dynamic = true;
      builder.append(make(SET_STACK, kDouble, {}, in_register(builder, operation.a)));
      return Results();
    case FRAME_ADDRESS: return frame_address(builder, operation.immediate);
    case RETURN_ADDRESS:
      return builder.load(kPointer, frame_address(builder, operation.immediate), 8);
    case G_READCYCLECOUNTER: return append_with_result(builder, kI64, {READ_COUNTER});
    case G_GET_ROUNDING: return read_rounding_mode(builder, operation.type);
    case G_SET_ROUNDING: write_rounding_mode(builder, operation.a); return Results();
    case G_READ_REGISTER:
      return builder.resize(read_register(builder, operation.immediate), operation.type,
                            Extend::Zero);
    case G_WRITE_REGISTER: return codegen::write_register(builder, operation, kSp);
    case RETURN_ADDRESS_SLOT: return builder.offset_address(frame_address(builder, 0), 8);
    case FENTRY_CALL: refuse_entry_hook();
    case PATCHABLE_FUNCTION_ENTER: builder.function().frame.entry_nops = 2; return Results();
    case PATCHABLE_OP:
    case PATCHABLE_FUNCTION_EXIT: builder.append({NOP}); return Results();
    case G_VASTART: convention_.start_variadic(builder, operation.a); return Results();
    case G_VAARG: return Convention::next_variadic(builder, operation.a, operation.type);
    case VA_COPY: return codegen::copy_variadic(builder, operation, Convention::kVaListSize);
    default: return codegen::lower_float_logic(builder, operation);
  }
}

std::string_view find_memory_fault(const Inst& inst) {
  const Value base = inst.operands[kBase];
  if (!base.is_register() && !base.is_slot()) return "the base must be a register or a slot";
  if (!inst.operands[kIndex]) return {};
  if (inst.opcode == ADDRESS || base.is_slot() || inst.offset != 0)
    return "an index goes only with a base register, in a load or store";
  if (inst.scale != 0 && inst.scale != inst.size) return "the scale must be 1 or the access's size";
  return inst.operands[kIndex].is_physical() ? "the index must be a virtual register" : "";
}

std::string_view Backend::find_fault(const Function& function, const Inst& inst) const {
  const Encoding& row = encoding_of(inst.opcode);
  if (inst.opcode >= B && inst.opcode < BRANCH) return "only the emitter makes this instruction";
  if (!row.takes_size(inst.size)) return "the instruction has no form of this size";
  if (!has_valid_immediate(inst)) return "the instruction cannot hold this immediate";
  // In most fields, its number means the zero register.
  if (std::ranges::count(inst.operands, reg(kSp)) != 0 && inst.opcode != ADDRESS)
    return "only ADDRESS reads sp";
  if (row.is_memory() || inst.opcode == ADDRESS) return find_memory_fault(inst);
  if (inst.opcode >= TLS_OFFSET && inst.opcode <= TLS_ADDRESS &&
      (!codegen::is_thread_local(function, inst.operands[1]) ||
       (inst.opcode == TLS_ADDRESS && !inst.operands[2].is_symbol())))
    return "the instruction needs a thread-local variable, and any resolver must be a symbol";
  if ((inst.opcode == GROW_STACK || inst.opcode == SET_STACK) && !function.frame.is_dynamic)
    return "the frame is not dynamic";
  return {};
}

}  // namespace

std::unique_ptr<codegen::Target> make_backend(const codegen::Context& context) {
  return std::make_unique<Backend>(context);
}

}  // namespace dropforge::aarch64
