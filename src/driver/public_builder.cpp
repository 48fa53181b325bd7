// IRBuilder's position, control flow, calls and memory operations.
#include "driver/public_builder.h"

#include "ir/signature_rules.h"

namespace dropforge {

using detail::Access;
using ir::Opcode;

IRBuilder::IRBuilder() = default;
IRBuilder::IRBuilder(const Block& block) { position_at_end(block); }
IRBuilder::IRBuilder(IRBuilder&& other) noexcept = default;
IRBuilder& IRBuilder::operator=(IRBuilder&& other) noexcept = default;
IRBuilder::~IRBuilder() = default;

IRBuilder::State& IRBuilder::ready() {
  if (!position_.block) detail::usage_error("the builder has no position");
  const detail::Resolved at = detail::resolve_block(position_.block);
  if (state_ == nullptr || state_->owner != at.state) state_ = std::make_unique<State>(at);
  State& state = *state_;
  state.scope.function = at.function;
  state.core.position = {at.function, at.value.block(), {}};
  if (position_.next) state.core.position.next = state.id(position_.next).inst();
  state.core.place = location_ ? detail::metadata_id(state.scope, location_) : ir::MetadataId();
  return state;
}

Block IRBuilder::block() const {
  if (!position_.block) detail::usage_error("the builder has no position");
  return position_.block;
}

Function IRBuilder::function() const { return block().function(); }

Module& IRBuilder::module() const { return *Access::resolve(block()).state->owner; }

void IRBuilder::position_at_start(const Block& block) {
  const detail::Resolved at = detail::resolve_block(block);
  position_ = {block, Access::wrap<Instruction>(at, at.body()[at.value.block()].first)};
}

void IRBuilder::position_at_end(const Block& block) {
  detail::resolve_block(block);
  position_ = {block, {}};
}

void IRBuilder::position_before(const Instruction& instruction) {
  position_ = {instruction.block(), instruction};
}

void IRBuilder::position_after(const Instruction& instruction) {
  const detail::Resolved at = detail::resolve_instruction(instruction);
  position_ = {instruction.block(), Access::wrap<Instruction>(at, at.inst().next)};
}

IRBuilder::Detour::Detour(IRBuilder& builder, const Block& block)
    : builder_(builder), saved_(std::exchange(builder.position_, {block, block.terminator()})) {}

Block IRBuilder::append_basic_block(Name name) { return function().append_basic_block(name); }

void IRBuilder::remove(const Instruction& instruction) {
  if (instruction == position_.next) position_after(instruction);
  instruction.erase();
}

void IRBuilder::set_debug_location(const Metadata& location) {
  if (location) detail::metadata_id(Access::resolve(location), location);
  location_ = location;
}

std::pair<Block, Block> IRBuilder::fork(const Value& condition, Name second, Likely likely) {
  // The branch is built first, to the current block, so that an error leaves no empty blocks.
  const Instruction branch = cbranch(condition, block(), block());
  std::pair<Block, Block> targets{append_basic_block("if"), append_basic_block(second)};
  const detail::Resolved at = Access::resolve(branch);
  at.inst().words[1] = Access::id(at, targets.first);
  at.inst().words[2] = Access::id(at, targets.second);
  if (likely == Likely::Yes) branch.set_weights({99, 1});
  if (likely == Likely::No) branch.set_weights({1, 99});
  return targets;
}

Instruction IRBuilder::branch(const Block& target) { return ready().terminate(Opcode::Br, target); }

Instruction IRBuilder::cbranch(const Value& condition, const Block& if_true,
                               const Block& if_false) {
  return ready().terminate(Opcode::CondBr, condition, if_true, if_false);
}

Switch IRBuilder::switch_(const Value& value, const Block& otherwise) {
  return ready().terminate(Opcode::Switch, value, otherwise).as<Switch>();
}

IndirectBranch IRBuilder::branch_indirect(const Value& address) {
  return ready().terminate(Opcode::IndirectBr, address).as<IndirectBranch>();
}

Instruction IRBuilder::ret(const Value& value) { return ready().terminate(Opcode::Ret, value); }
Instruction IRBuilder::ret_void() { return ready().terminate(Opcode::RetVoid); }
Instruction IRBuilder::unreachable() { return ready().terminate(Opcode::Unreachable); }

Instruction IRBuilder::resume(const Value& exception) {
  return ready().terminate(Opcode::Resume, exception);
}

Phi IRBuilder::phi(const Type& type, Name name, Flags flags) {
  State& state = ready();
  return state.wrap<Phi>(state.core.phi(state.id(type), detail::parse_flags(Opcode::Phi, flags)),
                         name);
}

Call IRBuilder::call(const Function& function, List<Value> arguments, Name name) {
  return call(function.value_type(), function, arguments, name);
}

Call IRBuilder::call(const Type& function_type, const Value& pointer, List<Value> arguments,
                     Name name) {
  State& state = ready();
  return state.wrap<Call>(
      state.core.call(state.id(function_type), state.id(pointer), state.ids(arguments)), name);
}

Call IRBuilder::invoke(const Function& function, List<Value> arguments, const Block& normal,
                       const Block& unwind, Name name) {
  return invoke(function.value_type(), function, arguments, normal, unwind, name);
}

Call IRBuilder::invoke(const Type& function_type, const Value& pointer, List<Value> arguments,
                       const Block& normal, const Block& unwind, Name name) {
  State& state = ready();
  const ir::Value labels[] = {state.id(normal), state.id(unwind)};
  return state.wrap<Call>(
      state.core.call(state.id(function_type), state.id(pointer), state.ids(arguments), labels),
      name);
}

LandingPad IRBuilder::landingpad(const Type& type, Name name, Cleanup cleanup) {
  State& state = ready();
  const uint16_t flags = cleanup == Cleanup::Yes ? ir::kCleanup : 0;
  return state.wrap<LandingPad>(state.core.landing_pad(state.id(type), flags), name);
}

Call IRBuilder::asm_(const Type& function_type, std::string_view assembly,
                     std::string_view constraints, List<Value> arguments, SideEffect side_effect,
                     Name name) {
  State& state = ready();
  ir::Module& module = state.scope.module;
  const ir::TypeId signature = state.id(function_type);
  if (function_type.is_function()) {
    const ir::Problem problem =
        ir::constraint_problem(module.types, constraints, module.types[signature], 0);
    if (problem != nullptr) {
      ir::type_error(concat(problem, "; got \"", constraints, "\" for ", function_type.str()));
    }
  }
  const ir::Value callee = module.constants.intern(
      {.kind = ir::ConstantKind::InlineAsm,
       .flags = side_effect == SideEffect::Yes ? ir::kAsmSideEffect : uint16_t{0},
       .type = ir::kPtr,
       .text = module.strings.intern(constraints),
       .payload = assembly});
  return state.wrap<Call>(state.core.call(signature, callee, state.ids(arguments)), name);
}

Call IRBuilder::load_reg(const Type& type, std::string_view register_name, Name name) {
  return asm_(module().function_type(type, {}), "", concat("={", register_name, "}"), {},
              SideEffect::No, name);
}

Call IRBuilder::store_reg(const Value& value, const Type& type, std::string_view register_name) {
  return asm_(module().function_type(module().void_type(), {type}), "",
              concat("{", register_name, "}"), {value}, SideEffect::Yes);
}

Instruction IRBuilder::comment(std::string_view text) {
  State& state = ready();
  return state.wrap(state.core.comment(text));
}

Instruction IRBuilder::alloca(const Type& type, Name name) {
  State& state = ready();
  return state.wrap(state.core.allocate(state.id(type)), name);
}

Instruction IRBuilder::alloca(const Type& type, const Value& count, Name name) {
  State& state = ready();
  return state.wrap(state.core.allocate(state.id(type), state.id(count)), name);
}

Instruction IRBuilder::load(const Value& pointer, Name name, uint64_t alignment) {
  return load(ready().pointee(pointer), pointer, name, alignment);
}

Instruction IRBuilder::load(const Type& type, const Value& pointer, Name name, uint64_t alignment) {
  State& state = ready();
  return state.wrap(
      state.core.load(state.id(type), state.id(pointer), {detail::to_align(alignment)}), name);
}

Instruction IRBuilder::store(const Value& value, const Value& pointer, uint64_t alignment) {
  State& state = ready();
  return state.wrap(
      state.core.store(state.id(value), state.id(pointer), {detail::to_align(alignment)}));
}

Instruction IRBuilder::gep(const Value& pointer, List<Value> indices, Name name, Flags flags) {
  return gep(ready().pointee(pointer), pointer, indices, name, flags);
}

Instruction IRBuilder::gep(const Type& type, const Value& pointer, List<Value> indices, Name name,
                           Flags flags) {
  State& state = ready();
  const uint16_t bits = detail::parse_flags(Opcode::GetElementPtr, flags);
  return state.wrap(state.core.gep(state.id(type), state.id(pointer), state.ids(indices), bits),
                    name);
}

namespace {

Ordering to_ordering(std::string_view word) {
  // The first name stands for a plain access.
  return Ordering(1 + detail::find_keyword("ordering", std::span(kOrderingNames).subspan(1), word));
}

ir::MemoryAccess atomic_access(std::string_view ordering, uint64_t alignment) {
  if (alignment == 0) detail::usage_error("an atomic load or store needs an alignment");
  return {detail::to_align(alignment), to_ordering(ordering)};
}

}  // namespace

Instruction IRBuilder::load_atomic(const Value& pointer, std::string_view ordering,
                                   uint64_t alignment, Name name) {
  return load_atomic(ready().pointee(pointer), pointer, ordering, alignment, name);
}

Instruction IRBuilder::load_atomic(const Type& type, const Value& pointer,
                                   std::string_view ordering, uint64_t alignment, Name name) {
  State& state = ready();
  return state.wrap(
      state.core.load(state.id(type), state.id(pointer), atomic_access(ordering, alignment)), name);
}

Instruction IRBuilder::store_atomic(const Value& value, const Value& pointer,
                                    std::string_view ordering, uint64_t alignment) {
  State& state = ready();
  return state.wrap(
      state.core.store(state.id(value), state.id(pointer), atomic_access(ordering, alignment)));
}

Instruction IRBuilder::atomic_rmw(std::string_view operation, const Value& pointer,
                                  const Value& value, std::string_view ordering, Name name) {
  State& state = ready();
  const auto code =
      RmwOperation(detail::find_keyword("atomic operation", kRmwOperationNames, operation));
  return state.wrap(
      state.core.atomic_rmw(code, state.id(pointer), state.id(value), to_ordering(ordering)), name);
}

Instruction IRBuilder::cmpxchg(const Value& pointer, const Value& expected,
                               const Value& replacement, std::string_view ordering,
                               std::string_view on_failure, Name name) {
  State& state = ready();
  const Ordering success = to_ordering(ordering);
  const Ordering failure = !on_failure.empty()            ? to_ordering(on_failure)
                           : success == Ordering::Release ? Ordering::Monotonic
                           : success == Ordering::AcqRel  ? Ordering::Acquire
                                                          : success;
  return state.wrap(state.core.cmpxchg(state.id(pointer), state.id(expected), state.id(replacement),
                                       success, failure),
                    name);
}

Instruction IRBuilder::fence(std::string_view ordering, std::string_view scope) {
  State& state = ready();
  return state.wrap(state.core.fence(to_ordering(ordering), scope));
}

Instruction IRBuilder::va_arg_(const Value& list, const Type& type, Name name) {
  State& state = ready();
  return state.wrap(state.core.next_argument(state.id(list), state.id(type)), name);
}

}  // namespace dropforge
