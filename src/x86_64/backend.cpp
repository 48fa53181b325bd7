// What x86-64 has, and the operations that it needs its own lowering for.
#include "x86_64/backend.h"

#include <elf.h>

#include "codegen/inline_assembly.h"
#include "codegen/lowering.h"
#include "support/error.h"
#include "x86_64/convention.h"
#include "x86_64/emitter.h"
#include "x86_64/inline_assembly.h"
#include "x86_64/rounding_mode.h"
#include "x86_64/selector.h"
#include "x86_64/simd.h"

namespace dropforge::x86_64 {
namespace {

using namespace mir;               // NOLINT(google-build-using-namespace): the opcodes and types.
using namespace codegen::classes;  // NOLINT(google-build-using-namespace)
using target::Feature;

constexpr int32_t kStackGuardOffset = 40;  // In glibc's and musl's thread control block.
constexpr int32_t kVaListSize = 24;

class Backend final : public codegen::Target {
 public:
  explicit Backend(const codegen::Context& context) : convention_(x87_), emitter_(context) {
    register_classes = kIntegers | kInMemory;
    vector_unit = &simd_;
    target_descriptors = x86_64::target_descriptors();
    register_names = kRegisterNames;
    condition_names = kConditionNames;
    reach_names = kReachNames;
    vector_registers = kVectorRegisters;
    exception_registers = {kRax, kRdx};
    reserved_registers = kCalleeSaved | register_bit(kRsp);
    data_relocations = {R_X86_64_64, R_X86_64_32, R_X86_64_PC64, R_X86_64_PC32};
  }

  void configure(const target::Features& features) override {
    x87_.reset(features);
    widest_move = spares_vector_registers ? kI64 : kF128;
    if (constraints != nullptr && features == features_) return;
    if (!features.has(Feature::Sse2)) unsupported("x86-64 without SSE2");
    features_ = features;
    forms_ = features.has(Feature::Avx) ? VectorForms::Avx : VectorForms::Sse;
    constraints = constraints_for(forms_);
    convention_.features = features;
    simd_.configure(features);
    fill_legality();
  }

  void select(Function& function) override {
    selector_.select_function(function, constraints, features_);
    Frame::plan(function);
    codegen::check_assembly_registers(function, *this, Frame::reserved_registers(function));
  }

  codegen::RegisterFile registers_for(const Function& function) const override {
    return {kGeneralRegisters & ~Frame::reserved_registers(function), kVectorRegisters,
            (kGeneralRegisters | kVectorRegisters) & ~reserved_registers, kXmm0 + 15};
  }

  void emit(const Function& function, codegen::CompiledFunction& output) override {
    emitter_.emit(function, forms_, output);
  }

  void lower_arguments(Builder& builder, std::span<Argument> arguments, Arity arity) override {
    convention_.lower_arguments(builder, arguments, arity);
  }
  bool lower_call(Builder& builder, const Call& call) override {
    return convention_.lower_call(builder, call);
  }
  void lower_return(Builder& builder, std::span<const Argument> results) override {
    convention_.lower_return(builder, results);
  }
  bool returns_in_registers(std::span<const Argument> results) const override {
    return convention_.returns_in_registers(results);
  }

  ListResults lower_intrinsic(Builder& /*builder*/, const ListOperation& call) override {
    return simd_.lower_intrinsic(call);
  }
  void lower_assembly(Builder& builder, Assembly& assembly) override {
    lower_inline_assembly(builder, x87_, assembly);
  }

  std::optional<Results> lower(Builder& builder, const Operation& operation) override;
  std::string_view find_fault(const Function& function, const Inst& inst) const override;

 private:
  void fill_legality();

  target::Features features_;
  VectorForms forms_ = VectorForms::Sse;
  X87 x87_;
  Simd simd_;
  Convention convention_;
  Selector selector_;
  Emitter emitter_;
};

void Backend::fill_legality() {
  const auto with = [&](Feature feature, ClassSet classes) {
    return features_.has(feature) ? classes : ClassSet{0};
  };
  codegen::allow_basics(*this);
  allow({G_SHL, G_ROTL, G_ROTR, G_UADDO, G_SADDO, G_USUBO, G_SSUBO}, kBytes, kBytes);
  allow({G_LSHR, G_ASHR, G_FSHL, G_FSHR, G_SDIV, G_UDIV, G_SREM, G_UREM, G_UMULH, G_SMULH, G_UMULO,
         G_SMULO, G_UADDE, G_USUBE, G_BSWAP, G_CTLZ_ZERO_POISON, G_CTTZ_ZERO_POISON},
        kWords, kWords);
  allow({G_CTLZ}, with(Feature::Lzcnt, kWords), kWords);
  allow({G_CTTZ}, with(Feature::Bmi, kWords), kWords);
  allow({G_CTPOP}, with(Feature::Popcnt, kWords), kWords);
  allow({G_ICMP}, kFlag, kBytes);
  allow({G_FFLOOR, G_FCEIL, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN, G_FRINT, G_FNEARBYINT},
        with(Feature::Sse41, kFloats), kFloats);
  allow({G_FMA}, with(Feature::Fma, kFloats), kFloats);
}

Value append_with_result(Builder& builder, Opcode row, Value first, const Source& second = {}) {
  const Value result = builder.define(kI64, row);
  builder.append(make(row, kQword, result, first, second));
  return result;
}

Value read_thread_block(Builder& builder, int32_t offset) {
  return append_with_result(builder, LOAD_FS, {}, Address{{}, offset});
}

Value thread_local_address(Builder& builder, SymbolId variable) {
  if (builder.function().symbol_info(variable).access == Access::TlsGeneral) {
    return append_with_result(builder, TLS_ADDRESS, variable,
                              Value(builder.function().routine("__tls_get_addr")));
  }
  const Address distance{.base = variable, .scale = static_cast<uint8_t>(Reach::TlsOffset)};
  const Value thread_pointer = read_thread_block(builder, 0);
  return builder.op(G_PTR_ADD, thread_pointer, append_with_result(builder, MOV, {}, distance));
}

Value allocate_on_stack(Builder& builder, Value size, int32_t alignment) {
  const Value top = append_with_result(builder, LEA, {}, Address{kStackTop});
  const Value start = codegen::place_below(builder, top, size, alignment);
  append_with_result(builder, GROW_STACK, start);
  return start;
}

Value frame_address(Builder& builder, int32_t depth) {
  return codegen::walk_frames(builder, append_with_result(builder, MOV, {}, reg(kRbp)), depth);
}

Value read_cycle_counter(Builder& builder) {
  const Value low = builder.define(kI64, RDTSC);
  const Value high = builder.define(kI64, RDTSC);
  builder.append({.opcode = RDTSC, .operands = {{low, {}, {}, {}, high}}});
  return builder.op(G_OR, builder.op(G_SHL, high, 32), low);
}

// The allocator owns every other register.
Value read_register(Builder& builder, int32_t number) {
  if (number == kRbp) return frame_address(builder, 0);
  if (number != kRsp) unsupported("reading a register other than rsp and rbp");
  return builder.build({G_STACKSAVE, kPointer}).first;
}

// The jump back restores only rbp and rsp.
Value set_jump(Builder& builder, const Operation& operation) {
  FrameNeeds& frame = builder.function().frame;
  frame.calls_returns_twice = frame.saves_all_registers = frame.keeps_frame_pointer = true;
  return builder.resize(append_with_result(builder, MARK_RESUMPTION, operation.a), operation.type,
                        Extend::Zero);
}

// The first choice is minss or maxss, which keeps `a` if either is a NaN.
Value pick_number(Builder& builder, Predicate wins, Value a, Value b) {
  const Value picked = builder.select(builder.compare(wins, b, a), b, a);
  return builder.select(builder.compare(Predicate::Uno, a, a), b, picked);
}

std::optional<Results> Backend::lower(Builder& builder, const Operation& operation) {
  const Type source = builder.type_of(operation.a);
  switch (operation.opcode) {
    case G_FMINNUM:
    case G_FMAXNUM:
      if (!source.is_in(kFloats)) break;
      return pick_number(builder, operation.opcode == G_FMINNUM ? Predicate::Olt : Predicate::Ogt,
                         operation.a, operation.b);
    case G_GLOBAL_VALUE:
      if (!codegen::is_thread_local(builder.function(), operation.a)) break;
      return thread_local_address(builder, operation.a.symbol());
    case THREAD_POINTER: return read_thread_block(builder, 0);
    case LOAD_STACK_GUARD: return read_thread_block(builder, kStackGuardOffset);
    case G_DYN_STACKALLOC: return allocate_on_stack(builder, operation.a, operation.immediate);
    case G_STACKSAVE: return append_with_result(builder, MOV, {}, reg(kRsp));
    case G_STACKRESTORE:
      builder.function().frame.is_dynamic = true;
      builder.append(make(
          SET_STACK, kQword, {},
          operation.a.is_virtual() ? operation.a : append_with_result(builder, COPY, operation.a)));
      return Results();
    case FRAME_ADDRESS: return frame_address(builder, operation.immediate);
    case RETURN_ADDRESS:
      if (operation.immediate == 0) return builder.load(kPointer, kIncomingArguments, -8);
      return builder.load(kPointer, frame_address(builder, operation.immediate), 8);
    case G_READCYCLECOUNTER: return read_cycle_counter(builder);
    case G_GET_ROUNDING: return read_rounding_mode(builder, operation.type);
    case G_SET_ROUNDING: write_rounding_mode(builder, operation.a); return Results();
    case G_READ_REGISTER:
      return builder.resize(read_register(builder, operation.immediate), operation.type,
                            Extend::Zero);
    case G_WRITE_REGISTER: return codegen::write_register(builder, operation, kRsp);
    case RETURN_ADDRESS_SLOT: return builder.offset_address(kIncomingArguments, -8);
    case SET_JUMP: return set_jump(builder, operation);
    case LONG_JUMP: builder.append(make(RESUME_AT, kQword, {}, operation.a)); return Results();
    case FENTRY_CALL:
      builder.function().frame.entry_hook = builder.function().routine("__fentry__");
      return Results();
    case PATCHABLE_FUNCTION_ENTER: builder.function().frame.entry_nops = 5; return Results();
    case PATCHABLE_OP:
    case PATCHABLE_FUNCTION_EXIT:  // Five bytes, which a call or jump can replace.
      builder.append(make(NOP, 0, {}, {}, Address{reg(kRsp), 8}));
      return Results();
    case G_VASTART: convention_.start_variadic(builder, operation.a); return Results();
    case G_VAARG: return Convention::next_variadic(builder, operation.a, operation.type);
    case VA_COPY: return codegen::copy_variadic(builder, operation, kVaListSize);
    default: break;
  }
  if (const auto lowered = codegen::lower_float_logic(builder, operation)) return lowered;
  return x87_.lower(builder, operation);
}

std::string_view Backend::find_fault(const Function& function, const Inst& inst) const {
  const Encoding& row = encoding_of(inst.opcode);
  if (row.sizes > kSize64 && (row.sizes >> inst.size & 1) == 0)
    return "the instruction has no form of this size";
  if (row.size_of(inst) == kYmm && forms_ != VectorForms::Avx) return "the CPU lacks AVX";
  if (row.has(kConditional) && inst.detail >= static_cast<uint8_t>(Condition::OrderedEqual))
    return "only BRANCH takes this condition";
  if (inst.opcode == TLS_ADDRESS &&
      (!inst.operands[1].is_symbol() || !inst.operands[2].is_symbol()))
    return "both operands must be symbols";
  if ((inst.opcode == GROW_STACK || inst.opcode == SET_STACK) && !function.frame.is_dynamic)
    return "the frame is not dynamic";
  if (inst.operands[kIndex] == reg(kRsp)) return "rsp cannot be an index";
  if (const Value base = inst.operands[kBase];
      base.is_symbol() && function.symbol_info(base.symbol()).is_thread_local() !=
                              (static_cast<Reach>(inst.scale) >= Reach::TlsOffset))
    return "the symbol cannot be reached this way";
  if (const unsigned bits = row.has(kImmediate8) ? 8 : 8U << row.size_of(inst);
      row.has(kAnyImmediate) && bits < 32 && !fits_signed(inst.immediate, bits) &&
      inst.immediate >> bits != 0)
    return "the immediate is too large";
  return {};
}

}  // namespace

std::unique_ptr<codegen::Target> make_backend(const codegen::Context& context) {
  return std::make_unique<Backend>(context);
}

}  // namespace dropforge::x86_64
