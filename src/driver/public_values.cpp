// The handles to values in general, and to what lives in a function.
#include "driver/public_access.h"
#include "ir/builder.h"
#include "ir/keywords.h"
#include "ir/printer.h"
#include "support/text.h"

namespace dropforge {
namespace {

using detail::Access;
using detail::resolve_block;
using detail::resolve_instruction;
using detail::Resolved;
using ir::Opcode;

Resolved resolve_shape(const Value& handle, ir::Shape shape, std::string_view needed) {
  const Resolved self = resolve_instruction(handle);
  if (ir::info(self.inst().opcode).shape != shape) detail::refuse_kind(handle, needed);
  return self;
}

template <typename... Operands>
void extend(const Resolved& self, const Operands&... operands) {
  const std::array<ir::Value, sizeof...(operands)> ids{Access::id(self, operands)...};
  ir::extend(self.module, self.rules(), self.function, self.value.inst(), ids);
}

bool accesses_memory(Opcode opcode) {
  return opcode == Opcode::Load || opcode == Opcode::Store || opcode == Opcode::CmpXchg ||
         opcode == Opcode::AtomicRMW;
}

template <typename Edit>
void edit_call_site(const Value& handle, Edit edit) {
  const Resolved self = resolve_shape(handle, ir::Shape::Call, "a call");
  ir::CallSite site = self.module[self.inst().call_site()];
  edit(self, site);
  self.inst().set_extra(self.module.intern(site).index);
}

void add_call_attribute(const Value& handle, size_t slot, const Attribute& attribute) {
  edit_call_site(handle, [&](const Resolved& self, ir::CallSite& site) {
    ir::TypeId type = slot == ir::kResultSlot ? self.inst().type : site.function_type;
    if (slot >= ir::kFirstParameterSlot) {
      const size_t index = slot - ir::kFirstParameterSlot;
      if (index >= site.argument_count) detail::usage_error("the call has no such argument");
      type = self.module.type_of(self.body(), self.body().operands(self.inst())[1 + index]);
    }
    site.attributes = detail::with_attribute(self, site.attributes, slot, type, attribute);
  });
}

}  // namespace

std::string Value::str() const {
  const Resolved self = Access::resolve(*this);
  if (self.value.is_local() && self.inst().block) {
    return ir::print_instruction(self.module, self.function, self.value.inst());
  }
  return ir::print_operand(self.module, self.function, self.value);
}

Type Value::type() const {
  const Resolved self = Access::resolve(*this);
  return Access::wrap(self,
                      self.value.is_local() ? self.inst().type : self.module.type_of(self.value));
}

bool Value::is_constant() const { return Access::resolve(*this).value.is_constant(); }

std::string Value::name() const {
  const Resolved self = Access::resolve(*this);
  if (self.value.is_global()) return std::string(self.module.name_of(self.value.global()));
  if (!self.function) return {};
  return std::string(self.module.strings[ir::local_name(self.body(), self.value)]);
}

void Value::set_name(std::string_view name) const {
  const Resolved self = Access::resolve(*this);
  if (self.value.is_global()) {
    self.module.rename(self.value.global(), {});
    self.module.rename(self.value.global(), ir::unique_global_name(self.module, name));
    return;
  }
  if (!self.function || type().is_void()) detail::refuse_kind(*this, "something that has a name");
  detail::rename_local(self, self.value, name);
}

void Argument::add_attribute(const Attribute& attribute) const {
  const Resolved self = Access::resolve(*this);
  if (!self.value.is_local() || self.inst().opcode != Opcode::Argument) {
    detail::refuse_kind(*this, "an argument");
  }
  ir::AttributeListId& list = self.module[self.function].attributes;
  const size_t slot = ir::kFirstParameterSlot + self.value.inst().index;
  list = detail::with_attribute(self, list, slot, self.inst().type, attribute);
}

std::string_view Instruction::opname() const {
  return ir::name_of(resolve_instruction(*this).inst().opcode);
}

Block Instruction::block() const {
  const Resolved self = resolve_instruction(*this);
  return Access::wrap<Block>(self, self.inst().block);
}

std::vector<Value> Instruction::operands() const {
  const Resolved self = resolve_instruction(*this);
  std::vector<Value> handles;
  for (const ir::Value operand : self.body().operands(self.inst())) {
    handles.push_back(Access::wrap(self, operand));
  }
  return handles;
}

void Instruction::set_flags(std::string_view flags) const {
  const Resolved self = resolve_instruction(*this);
  ir::Inst& inst = self.inst();
  if (accesses_memory(inst.opcode)) {
    constexpr std::string_view kWords[] = {"", "volatile", "weak", "weak volatile"};
    const auto choices = std::span(kWords).first(inst.opcode == Opcode::CmpXchg ? 4 : 2);
    const size_t bits = detail::find_keyword("flag", choices, flags);
    ir::MemoryFlags memory = inst.memory();
    memory.is_volatile = bits & 1;
    memory.is_weak = bits >> 1;
    inst.set_memory(memory);
    return;
  }
  const uint16_t bits = detail::parse_flags(inst.opcode, flags);
  const ir::FlagSet set = ir::info(inst.opcode).flag_set;
  if (set == ir::FlagSet::FastMath && bits != 0 && inst.opcode != Opcode::FCmp &&
      !self.rules().takes_fast_math(inst.type)) {
    ir::type_error(concat("fast-math flags need a floating-point result; got ", type().str()));
  }
  if (set != ir::FlagSet::None) inst.flags = bits;
}

void Instruction::set_alignment(uint64_t bytes) const {
  ir::Inst& inst = resolve_instruction(*this).inst();
  if (!accesses_memory(inst.opcode) && inst.opcode != Opcode::Alloca) {
    detail::refuse_kind(*this, "an alloca or a memory access");
  }
  inst.detail = detail::to_align(bytes).code;
}

void Instruction::set_metadata(std::string_view kind, const Metadata& node) const {
  const Resolved self = resolve_instruction(*this);
  const ir::MetadataId attached = detail::metadata_id(self, node);
  const ir::InstId id = self.value.inst();
  ir::Body& body = self.body();
  if (kind == "dbg") {
    body.places.set(id, attached);
  } else {
    body.set_attachments(id, detail::with_attachment(self, body.attachments(id), kind, attached));
  }
}

void Instruction::set_weights(List<uint32_t> weights) const {
  const Resolved self = resolve_instruction(*this);
  const auto targets =
      std::ranges::count_if(self.body().operands(self.inst()), &ir::Value::is_block);
  if (!ir::is_terminator(self.inst().opcode) || targets < 2 || targets != std::ssize(weights)) {
    detail::refuse_kind(*this, concat("a choice between ", weights.size(), " targets"));
  }
  Module& module = *self.state->owner;
  std::vector<Value> elements{module.metadata_string("branch_weights")};
  for (const uint32_t weight : weights) elements.push_back(module.int_type(32).constant(weight));
  set_metadata("prof", module.add_metadata(elements));
}

void Instruction::replace_with(const Value& replacement) const {
  const Resolved self = resolve_instruction(*this);
  const ir::Value value = Access::id(self, replacement);
  if (value == self.value) detail::usage_error("an instruction cannot replace itself");
  if (replacement.type() != type()) {
    ir::type_error(concat("a value of type ", type().str(), " cannot be replaced with ",
                          replacement.type().str()));
  }
  self.body().replace(self.value.inst(), value);
  self.body().resolve_all();
  self.body().names.set(self.value.inst(), {});
}

void Instruction::erase() const {
  const Resolved self = resolve_instruction(*this);
  self.body().erase(self.value.inst());
  self.body().names.set(self.value.inst(), {});
}

void Phi::add_incoming(const Value& value, const Block& from) const {
  extend(resolve_shape(*this, ir::Shape::Phi, "a phi"), value, from);
}

void Switch::add_case(const Value& value, const Block& target) const {
  extend(resolve_shape(*this, ir::Shape::Switch, "a switch"), value, target);
}

void Switch::add_case(int64_t number, const Block& target) const {
  const Resolved self = resolve_shape(*this, ir::Shape::Switch, "a switch");
  const ir::TypeId type = self.module.type_of(self.body(), self.body().operands(self.inst())[0]);
  extend(self, Access::wrap(self, type).constant(number), target);
}

void IndirectBranch::add_destination(const Block& target) const {
  extend(resolve_shape(*this, ir::Shape::IndirectBr, "an indirect branch"), target);
}

void LandingPad::add_clause(const Value& clause) const {
  extend(resolve_shape(*this, ir::Shape::LandingPad, "a landing pad"), clause);
}

void Call::set_tail(std::string_view kind) const {
  ir::Inst& inst = resolve_instruction(*this).inst();
  if (inst.opcode != Opcode::Call) detail::refuse_kind(*this, "a call");
  inst.detail = detail::find_keyword("kind of tail call", ir::kTailKindNames, kind);
}

void Call::set_calling_convention(std::string_view name) const {
  edit_call_site(*this, [&](const Resolved&, ir::CallSite& site) {
    site.convention = detail::to_convention(name);
  });
}

void Call::add_attribute(const Attribute& attribute) const {
  add_call_attribute(*this, ir::kFunctionSlot, attribute);
}

void Call::add_return_attribute(const Attribute& attribute) const {
  add_call_attribute(*this, ir::kResultSlot, attribute);
}

void Call::add_argument_attribute(size_t index, const Attribute& attribute) const {
  add_call_attribute(*this, ir::kFirstParameterSlot + std::min<size_t>(index, UINT32_MAX),
                     attribute);
}

Function Block::function() const {
  const Resolved self = resolve_block(*this);
  return Access::wrap<Function>(self, self.function);
}

std::vector<Instruction> Block::instructions() const {
  const Resolved self = resolve_block(*this);
  std::vector<Instruction> handles;
  for (const ir::InstId id : self.body().insts(self.value.block())) {
    handles.push_back(Access::wrap<Instruction>(self, id));
  }
  return handles;
}

Instruction Block::terminator() const {
  const Resolved self = resolve_block(*this);
  const ir::InstId last = self.body()[self.value.block()].last;
  const bool terminates = last && ir::is_terminator(self.body()[last].opcode);
  return terminates ? Access::wrap<Instruction>(self, last) : Instruction();
}

bool Block::is_terminated() const { return static_cast<bool>(terminator()); }

Value Block::address() const {
  const Resolved self = resolve_block(*this);
  const ir::Value operands[] = {self.function, self.value};
  return Access::wrap(self,
                      self.module.constants.intern({.kind = ir::ConstantKind::BlockAddress,
                                                    .type = self.module[self.function].type,
                                                    .payload = bytes_of<ir::Value>(operands)}));
}

void Block::erase() const {
  for (const Instruction& instruction : instructions()) instruction.erase();
  const Resolved self = resolve_block(*this);
  self.body().detach_block(self.value.block());
  self.body().block_names.set(self.value.block(), {});
}

}  // namespace dropforge
