#include "mir/standing.h"

#include <algorithm>

#include "mir/list_operations.h"
#include "mir/stack_map.h"
#include "support/error.h"

namespace dropforge::mir {
namespace {

// A type for a letter of the signature. Sources of a second type are wider, unless they must not
// be.
Type ordinary_type(Opcode opcode, char letter) {
  const bool extends =
      opcode == G_ANYEXT || opcode == G_SEXT || opcode == G_ZEXT || opcode == G_FPEXT;
  const Type lane = opcode >= G_VECREDUCE_SEQ_FADD && opcode < G_VECREDUCE_ADD ? kF32 : kI32;
  const bool has_vector = describe(opcode).has_extra('V');
  switch (letter) {
    case 'p': return kPointer;
    case 'c':
    case 'C': return has_vector ? Type::vector(kI1, 4) : kI1;
    case 'V': return Type::vector(lane, 4);
    case 'e': return lane;
    case 'U': return has_vector ? Type::vector(lane, 4) : opcode == G_BITCAST ? kF32 : kI32;
    case 'J': return extends ? kI16 : kI64;
    case 'F': return extends || opcode == G_FPEXTLOAD || opcode == G_FPTRUNCSTORE ? kF64 : kF32;
    case 'G': return extends ? kF32 : kF64;
    default: return kI32;
  }
}

int32_t ordinary_immediate(const Machine& machine, Opcode opcode) {
  switch (opcode) {
    case G_SEXTLOAD:
    case G_ZEXTLOAD:
    case G_INDEXED_SEXTLOAD:
    case G_INDEXED_ZEXTLOAD:
    case G_SEXT_INREG: return 8;
    case G_FPEXTLOAD:
    case G_FPTRUNCSTORE: return 32;
    case G_READ_REGISTER:
    case G_WRITE_REGISTER: {
      const auto is_stack_pointer = [](std::string_view name) { return name.ends_with("sp"); };
      return static_cast<int32_t>(std::ranges::find_if(machine.register_names, is_stack_pointer) -
                                  machine.register_names.begin());
    }
    default: return 0;
  }
}

Operation ordinary_operation(Builder& builder, Opcode opcode) {
  const Descriptor& descriptor = describe(opcode);
  Operation operation{.opcode = opcode, .immediate = ordinary_immediate(builder.machine(), opcode)};
  const std::array results{&operation.type, &operation.second_type};
  for (size_t at = 0; at < descriptor.results().size(); ++at)
    *results[at] = ordinary_type(opcode, descriptor.results()[at]);
  const std::array sources{&operation.a, &operation.b, &operation.c};
  for (size_t at = 0; at < descriptor.sources().size(); ++at)
    *sources[at] = builder.load(ordinary_type(opcode, descriptor.sources()[at]), kStackTop);
  if (opcode == G_MEMCPY_INLINE) operation.c = builder.integer(kI64, 8);
  if (descriptor.has_extra('?')) {
    operation.detail = static_cast<uint8_t>(opcode == G_ICMP ? Predicate::Eq : Predicate::Oeq);
  }
  return operation;
}

std::string_view build_and_classify(Builder& builder, Opcode opcode) {
  const SymbolTable no_symbols;
  Function& function = builder.function();
  function.reset(no_symbols, {});
  builder.reset();
  builder.start_block(builder.create_block());
  builder.machine().lower_arguments(builder, {}, Arity::Variadic);
  const Operation operation = ordinary_operation(builder, opcode);
  const size_t start = function.code.size();
  builder.build(operation);

  const std::span<const Inst> code(function.code.begin() + start, function.code.end());
  if (function.frame.entry_hook || function.frame.entry_nops != 0) return "lowered";
  if (code.size() == 1 && code[0].opcode == opcode) return "instruction";
  if (std::ranges::count(code, CALL, &Inst::opcode) != 0) return "library";
  const auto is_targets = [](const Inst& inst) { return inst.opcode >= kFirstTargetOpcode; };
  return std::ranges::any_of(code, is_targets) ? "lowered" : "expansion";
}

}  // namespace

std::string_view refusal_reason(Opcode opcode) {
  switch (opcode) {
    case STATEPOINT: return "it needs a garbage collector that moves objects";
    case FAULTING_OP: return "no fault map section is written for a signal handler to read";
    case PREALLOCATED_SETUP:
    case PREALLOCATED_ARG: return "only 32-bit Windows builds arguments in place";
    case LOCAL_ESCAPE: return "only the exception funclets of Windows reach into another frame";
    case ICALL_BRANCH_FUNNEL: return "it needs the vtable layout of whole-program devirtualisation";
    case PATCHABLE_EVENT_CALL:
    case PATCHABLE_TYPED_EVENT_CALL: return "it needs XRay's run-time library and table of sleds";
    default: return {};
  }
}

bool is_marker(Opcode opcode) {
  switch (opcode) {
    case CFI_INSTRUCTION:  // Unwind tables follow from the frame.
    case EH_LABEL:         // INVOKE marks its own range.
    case GC_LABEL:
    case ANNOTATION_LABEL:
    case DBG_VALUE:
    case DBG_VALUE_LIST:
    case DBG_INSTR_REF:
    case DBG_PHI:
    case DBG_LABEL:
    case BUNDLE:  // No scheduler could part its members.
    case LIFETIME_START:
    case LIFETIME_END:
    case PSEUDO_PROBE:
    case FAKE_USE:
    case JUMP_TABLE_DEBUG_INFO:
    case CONVERGENCECTRL_ENTRY:
    case CONVERGENCECTRL_ANCHOR:
    case CONVERGENCECTRL_LOOP:
    case CONVERGENCECTRL_GLUE:
    case G_INVOKE_REGION_START: return true;
    default: return false;
  }
}

std::string find_standing(Builder& builder, Opcode opcode) {
  if (const std::string_view reason = refusal_reason(opcode); !reason.empty())
    return concat("refused: ", reason);
  if (is_marker(opcode)) return "marker";
  if (is_list_operation(opcode) || plain_form(opcode) != opcode) return "expansion";
  // Every selector takes these, so no table lists them.
  if (describe(opcode).constraints.has(kTerminator) || opcode == G_PHI || opcode == COPY ||
      opcode == MEMBARRIER || opcode == INLINEASM || has_stack_map(opcode))
    return "instruction";
  try {
    return std::string(build_and_classify(builder, opcode));
  } catch (const Unsupported& failure) {
    const std::string& message = failure.message();
    const std::string opening = concat(describe(opcode).name.view(), ", because ");
    return message.starts_with(opening) ? concat("refused: ", message.substr(opening.size()))
                                        : concat("refused: nothing implements ", message);
  }
}

}  // namespace dropforge::mir
