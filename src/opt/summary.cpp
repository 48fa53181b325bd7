#include "opt/summary.h"

#include <algorithm>

#include "opt/alias.h"
#include "opt/splice.h"

namespace dropforge::opt {
namespace {

// Instructions that cost nothing to run still take time to compile.
constexpr size_t kMostRecordsPerUnit = 8;

bool passes_vectors(const Function& function, const Inst& inst) {
  if (function.intrinsic(inst) != ir::Intrinsic::None) return false;
  const auto may_be_affected = [&](TypeId type) {
    constexpr uint64_t kBaselineRegister = 16;
    return function.module.types[type].is_vector() ||
           function.layout.size(type) > kBaselineRegister;
  };
  return may_be_affected(inst.type) ||
         std::ranges::any_of(function.body->operands(inst), may_be_affected,
                             [&](Value operand) { return function.type_of(operand); });
}

class Summariser {
 public:
  explicit Summariser(Function& function) : function_(function), aliases_(function) {}

  Summary run() {
    const ir::Body& body = *function_.body;
    ir::Global& global = function_.module[function_.id];
    summary_.can_inline = !function_.facts[function_.id].has_block_addresses;
    const ir::Cfg& cfg = function_.cfg();
    for (const BlockId block : cfg.order()) {
      for (const InstId id : body.insts(block)) visit(body[id]);
      // A loop may never end.
      for (const BlockId next : cfg.successors(block))
        summary_.effects.has_others |= cfg.position(next) <= cfg.position(block);
    }
    if (!has_landing_pads_) global.personality = {};
    summary_.size =
        std::max(summary_.size, static_cast<uint32_t>(body.inst_limit() / kMostRecordsPerUnit));
    summary_.effects.has_others |= summary_.never_returns;
    summary_.effects.reads_arguments |= has_by_value_parameter(function_.module, global.attributes);
    // Another module's copy of the function may have been optimised less.
    if (global.linkage != ir::Linkage::External && !ir::is_local(global.linkage))
      summary_.effects = {};
    return summary_;
  }

 private:
  void visit(const Inst& inst) {
    summary_.size += function_.cost(inst);
    summary_.can_inline &= inst.type != ir::kToken && inst.opcode != Opcode::IndirectBr;
    switch (inst.opcode) {
      case Opcode::Ret:
      case Opcode::RetVoid: summary_.never_returns = false; return;
      case Opcode::Alloca: return note_slot(inst);
      case Opcode::Resume: summary_.may_unwind = true; [[fallthrough]];
      case Opcode::LandingPad: has_landing_pads_ = true; break;
      case Opcode::Call:
      case Opcode::Invoke: note_call(inst); break;
      case Opcode::Load: break;
      default:
        if (!has_trait(inst.opcode, ir::kEffects)) return;
    }
    note_effects(inst);
  }

  void note_slot(const Inst& slot) {
    const std::optional<int64_t> count = function_.number(slot.words[0]);
    const uint64_t size = function_.layout.size(slot.element_type());
    summary_.can_inline &= slot.block == function_.body->entry() && count >= 0 &&
                           count < INT32_MAX && size < INT32_MAX;
    if (summary_.can_inline)
      summary_.stack_bytes = static_cast<uint32_t>(
          std::min<uint64_t>(summary_.stack_bytes + size * *count, INT32_MAX));
  }

  void note_call(const Inst& call) {
    summary_.has_indirect_calls |=
        call.opcode == Opcode::Call && function_.body->operands(call)[0].is_local();
    summary_.passes_vectors = summary_.passes_vectors || passes_vectors(function_, call);
    summary_.may_unwind = summary_.may_unwind || function_.may_unwind(call);
    summary_.can_inline &= function_.can_duplicate(call) && !is_tied_to_its_frame(function_, call);
  }

  void note_effects(const Inst& inst) {
    if (summary_.effects == Effects()) return;  // It can get no worse.
    const Effects effects = function_.effects(inst);
    if (Function::is_plain_access(inst)) return note_place(function_.address_of(inst), effects);
    summary_.effects.has_others |= effects.has_others;
    summary_.effects.writes_errno |= effects.writes_errno;
    if (effects.reads_any) summary_.effects |= kReads;
    if (effects.writes_any) summary_.effects |= kWrites;
    if (info(inst.opcode).shape != ir::Shape::Call ||
        (!effects.reads_arguments && !effects.writes_arguments))
      return;
    for (const Value argument : function_.body->operands(inst).subspan(1)) {
      const ir::Type& type = function_.module.types[function_.type_of(argument)];
      if (type.is_pointer()) note_place(argument, effects);
      if (type.is_aggregate() || type.is_vector()) note_place({}, effects);
    }
  }

  // Something with these effects is given `address`; or addresses that are not known, if that is
  // none.
  void note_place(Value address, const Effects& effects) {
    const Value object = aliases_.locate(address).object;
    if (function_.is(object, Opcode::Alloca) ||
        (object.is_global() && function_.facts.is_read_only(object.global())))
      return;
    summary_.effects.reads_arguments |= effects.reads_arguments;
    summary_.effects.writes_arguments |= effects.writes_arguments;
    if (function_.is(object, Opcode::Argument)) return;
    if (effects.reads_arguments) summary_.effects |= kReads;
    if (effects.writes_arguments) summary_.effects |= kWrites;
  }

  Function& function_;
  const Aliases aliases_;
  Summary summary_{.effects = Effects::none(), .never_returns = true, .may_unwind = false};
  bool has_landing_pads_ = false;
};

}  // namespace

Summary summarise(Function& function) { return Summariser(function).run(); }

}  // namespace dropforge::opt
