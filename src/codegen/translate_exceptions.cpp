// Each invoke unwinds to a block of its own, which receives the exception and jumps to the landing
// pad. So the unwinder never arrives on an edge that has moves, and `landingpad` is just a phi.
#include <algorithm>

#include "codegen/translator.h"
#include "support/error.h"

namespace dropforge::codegen {

int32_t Translator::type_number(ir::Value type_info) {
  if (!type_info.is_global() && !module_.is_zero(type_info))
    unsupported("a computed type in a landing pad");
  const mir::SymbolId symbol =
      type_info.is_global() ? mir::SymbolId(type_info.global().index) : mir::SymbolId();
  std::vector<mir::SymbolId>& types = builder_.function().handlers.types;
  const auto position = std::ranges::find(types, symbol) - types.begin();
  if (position == std::ssize(types)) types.push_back(symbol);
  return static_cast<int32_t>(position + 1);
}

Translator::Pad& Translator::pad_of(ir::BlockId block) {
  const auto [found, is_new] = pads_.try_emplace(block.index);
  if (!is_new) return found->second;
  ir::InstId id = (*body_)[block].first;
  while ((*body_)[id].opcode == ir::Opcode::Phi || has_trait((*body_)[id].opcode, ir::kInert))
    id = (*body_)[id].next;
  const ir::Inst& pad = (*body_)[id];
  if (pad.opcode != ir::Opcode::LandingPad)
    unsupported(concat("the ", name_of(pad.opcode), " instruction"));
  if (!function_->personality.is_global()) unsupported("a computed personality");

  mir::Handlers& handlers = builder_.function().handlers;
  handlers.personality = mir::SymbolId(function_->personality.global().index);
  std::vector<int32_t> actions;
  for (const ir::Value clause : body_->operands(pad)) {
    const ir::Type& type = module_.types[type_of(clause)];
    if (type.kind != ir::TypeKind::Array) {
      actions.push_back(type_number(clause));
      continue;
    }
    actions.push_back(-static_cast<int32_t>(handlers.filters.size() + 1));
    const ir::Constant& list = module_.constants[clause.constant()];
    if (list.kind != ir::ConstantKind::Aggregate && type.count != 0)
      unsupported("a filter of null types");
    for (size_t index = 0; index < type.count; ++index)
      handlers.filters.push_back(type_number(list.operands()[index]));
    handlers.filters.push_back(0);
  }
  if ((pad.flags & ir::kCleanup) != 0) actions.push_back(0);
  found->second.actions = static_cast<uint32_t>(handlers.actions.size());
  handlers.actions.push_back(std::move(actions));
  return found->second;
}

void Translator::translate_invoke(ir::InstId id) {
  const ir::Inst& inst = (*body_)[id];
  const std::span<const ir::Value> labels = body_->operands(inst).last(2);
  const std::array<mir::Physical, 2>& registers = builder_.machine().exception_registers;
  if (registers[0] == mir::kNoRegister) unsupported("the invoke instruction on this target");

  // The unwinder's table covers whole blocks, so no other call may share this one.
  const mir::BlockId site = builder_.create_block();
  builder_.jump(site);
  builder_.start_block(site);
  const mir::BlockId landing = unwind_block_ = builder_.create_block();
  values_[id] = translate_call(inst);
  unwind_block_ = {};
  builder_.jump(edge_to(labels[0].block()));

  // An intrinsic or inline assembly never branched there.
  has_dropped_edges_ |= builder_.function().insts(site).empty() ||
                        builder_.function().insts(site).back().opcode != mir::INVOKE;
  builder_.start_block(landing);
  const mir::Value exception = builder_.define(mir::kPointer, mir::RECEIVE);
  const mir::Value selector = builder_.define(mir::kI32, mir::RECEIVE);
  builder_.append({mir::RECEIVE},
                  {{{exception, {}, registers[0], true}, {selector, {}, registers[1], true}}});
  Pad& pad = pad_of(labels[1].block());
  pad.inputs[0].push_back({exception, landing});
  pad.inputs[1].push_back({selector, landing});
  builder_.function().handlers.actions_of_block.set(landing, pad.actions);
  builder_.jump(edge_to(labels[1].block()));
}

mir::Value Translator::translate_landing_pad(const ir::Inst& inst) {
  const ir::Type& type = module_.types[inst.type];
  if (type.kind != ir::TypeKind::Struct ||
      !std::ranges::equal(type.members, std::array{ir::kPtr, ir::kI32})) {
    unsupported("a landing pad whose type is not { ptr, i32 }");
  }
  Pad& pad = pad_of(block_);
  pad.phis = {builder_.phi(mir::kPointer), builder_.phi(mir::kI32)};
  return builder_.join(mir::kAggregate, pad.phis);
}

void Translator::translate_resume(const ir::Inst& inst) {
  builder_.call_routine("_Unwind_Resume", {}, {leaf(value(inst.words[0]), 0)});
  builder_.append({mir::UNREACHABLE});
}

void Translator::fill_landing_pads() {
  for (auto& [block, pad] : pads_) {
    for (const size_t index : {0, 1}) builder_.set_incoming(pad.phis[index], pad.inputs[index]);
  }
}

}  // namespace dropforge::codegen
