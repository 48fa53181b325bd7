// Calls. A closure is the address of its record with the top bit set, so a call through a value
// tests that bit.
#include "viper/lower/lowerer.h"

namespace dropforge::viper {

namespace {

/// Beyond these, a `define` function is left to the optimiser.
constexpr size_t kMaxInlineDepth = 8, kMaxInlinedCalls = 2000;

}  // namespace

Value Lowerer::emit_call(const Signature& shape, Value callee, std::span<const Value> arguments) {
  const ir::InstId id = builder_.call(shape.type, callee, arguments);
  ++stretch_;
  if (shape.attributes) {
    ir::CallSite site = module_[(*body_)[id].call_site()];
    site.attributes = shape.attributes;
    (*body_)[id].set_extra(module_.intern(site).index);
  }
  return id;
}

Value Lowerer::call_closure(TypeRef type, Value callee, Values& arguments) {
  const BlockId plain = new_block();
  const BlockId closure = new_block();
  const BlockId done = new_block();
  const Value bits = emit_.cast(ir::Opcode::PtrToInt, callee, ir::kI64);
  fork(emit_.compare(Predicate::Slt, bits, integer(0)), closure, plain);
  start(plain);
  const Value direct = emit_call(abi_.signature(type), callee, arguments);
  go(done);
  start(closure);
  arguments.push_back(emit_.cast(ir::Opcode::IntToPtr,
                                 binary(ir::Opcode::And, bits, integer(INT64_MAX)), ir::kPtr));
  const Value enclosed = emit_call(abi_.signature(type, Environment::With),
                                   emit_.load(ir::kPtr, arguments.back()), arguments);
  go(done);
  start(done);
  const ir::TypeId result = builder_.type_of(direct);
  return result == ir::kVoid
             ? Value()
             : merge(result, std::array<Value, 4>{direct, plain, enclosed, closure});
}

/// An aggregate is copied at once, since a later argument may change the original.
Value Lowerer::snapshot(Tree operand) {
  const Value given = value(operand);
  if (!operand->type->is_aggregate()) return given;
  const Value staged = allocate_words(operand->type);
  store(given, staged, operand->type);
  return staged;
}

bool Lowerer::can_inline(const Function& callee) const {
  if ((callee.marks & kAlwaysInline) == 0 || callee.attributes.never_inlines ||
      callee.body == nullptr || callee.parent != nullptr || callee.type->is_variadic ||
      inlined_calls_ >= kMaxInlinedCalls) {
    return false;
  }
  size_t depth = 0;
  for (const Frame* each = frame_; each != nullptr; each = each->caller) {
    if (each->function == &callee || ++depth > kMaxInlineDepth) return false;
  }
  return true;
}

/// Done here, and not by the optimiser, so that it holds at every level.
Value Lowerer::inline_call(Tree node) {
  Function& callee = node->function();
  ++inlined_calls_;
  Values arguments;
  for (const Tree each : node->children()) arguments.push_back(snapshot(each));
  const Scoped handler(handler_, callee.may_raise ? raise_target() : handler_);
  Frame frame{.function = &callee, .caller = frame_};
  const Scoped inside(frame_, &frame);
  enter(frame);
  frame.exit = new_block();
  if (!callee.result()->is(Kind::Void)) frame.result = allocate(callee.result());
  allocate_locals(callee, {});
  for (size_t index = 0; index < arguments.size(); ++index) {
    assign(*callee.parameters[index].variable, arguments[index]);
  }
  value(callee.body);
  start(frame.exit);
  return frame.result ? load(frame.result, callee.result()) : Value();
}

Value Lowerer::call(Tree node) {
  Function* direct = node->is(Op::Call) ? &node->function() : nullptr;
  if (direct != nullptr && can_inline(*direct)) return inline_call(node);
  const TypeRef type = direct != nullptr ? direct->type : node->child(0)->type;
  const Value callee = direct != nullptr ? function(*direct) : value(node->child(0));
  const Signature& shape = direct != nullptr ? signature(*direct) : abi_.signature(type);
  const std::span<const Tree> operands = node->children(direct != nullptr ? 0 : 1);
  const bool has_idle_record =
      direct != nullptr && direct->parent != nullptr && direct->captures.empty();

  Values arguments;
  const Value memory = shape.result.is_in_memory ? allocate(type->element) : Value();
  if (memory) arguments.push_back(memory);
  for (size_t index = 0; index < operands.size(); ++index) {
    if (has_idle_record && index == type->parameters.size()) continue;
    const Value given = snapshot(operands[index]);
    if (!operands[index]->type->is_aggregate() || shape.parameters[index].is_in_memory) {
      arguments.push_back(given);
      continue;
    }
    const Passing& passing = shape.parameters[index];
    for (unsigned part = 0; part < passing.count; ++part) {
      arguments.push_back(emit_.load(passing.parts[part], displaced(given, part * kWord)));
    }
  }
  const bool is_plain = direct != nullptr || node->has(kPlainCode) || type->is_variadic;
  const Value result =
      is_plain ? emit_call(shape, callee, arguments) : call_closure(type, callee, arguments);
  if (direct != nullptr ? direct->may_raise : unit_.indirect_calls_raise)
    stop_if_raised(raise_target());
  if (direct != nullptr && node->has(kForC) && unit_.indirect_calls_raise) panic_if_raised();
  if (direct != nullptr && direct->attributes.never_returns) {
    terminate(ir::Opcode::Unreachable);
    if (!node->type->is(Kind::Void)) start(new_block());
  }
  if (!type->element->is_aggregate() || memory) return memory ? memory : result;
  const Value staged = allocate_words(type->element);
  for (unsigned part = 0; part < shape.result.count; ++part) {
    emit_.store(shape.result.count == 1 ? result : builder_.extract_value(result, std::array{part}),
                displaced(staged, part * kWord));
  }
  return staged;
}

void Lowerer::stop_if_raised(Target target) {
  const BlockId raised = new_block();
  const BlockId normal = new_block();
  const Value pending = emit_.load(ir::kPtr, variable(*unit_.pending));
  fork(emit_.compare(Predicate::Ne, pending, module_.zero(ir::kPtr)), raised, normal);
  mark_unlikely();
  start(raised);
  jump(target);
  start(normal);
}

/// For where an exception has met C's frames.
void Lowerer::panic_if_raised() {
  const BlockId raised = new_block();
  const BlockId normal = new_block();
  stop_if_raised({raised, cleanups_.size()});
  go(normal);
  start(raised);
  emit_call(signature(*unit_.uncaught), function(*unit_.uncaught), {});
  terminate(ir::Opcode::Unreachable);
  start(normal);
}

void Lowerer::assembly(Tree node) {
  std::vector<Value> inputs;
  std::vector<ir::TypeId> input_types;
  std::vector<ir::TypeId> output_types;
  for (const Tree each : node->children(1)) {
    (each->is_place() ? output_types : input_types).push_back(scalar(each->type));
    if (!each->is_place()) inputs.push_back(value(each));
  }
  const ir::TypeId result = output_types.empty()       ? ir::kVoid
                            : output_types.size() == 1 ? output_types[0]
                                                       : module_.types.literal_struct(output_types);
  const Value code = module_.constants.intern(
      {.kind = ir::ConstantKind::InlineAsm,
       .flags = ir::kAsmSideEffect | ir::kAsmIntelDialect,
       .type = ir::kPtr,
       .text = module_.strings.intern(names_[StringId(node->child(0)->payload)]),
       .payload = names_[StringId(node->payload)]});
  const Value outputs = builder_.call(module_.types.function(result, input_types), code, inputs);
  uint32_t index = 0;
  for (const Tree place : node->children(1 + inputs.size())) {
    store(output_types.size() == 1 ? outputs : builder_.extract_value(outputs, std::array{index++}),
          place);
  }
}

}  // namespace dropforge::viper
