// Functions and calls, in the C ABI of x86-64 System V. A closure is the address of its record with
// the top bit set; its code takes that record as one more, last argument.
#include "viper/lower/lowerer.h"

namespace dropforge::viper {
namespace {

constexpr uint64_t kWord = 8;
constexpr unsigned kIntegerRegisters = 6, kFloatRegisters = 8;
constexpr uint64_t kVaListSize = 24;

struct Eightbytes {
  bool has_integer[2] = {};
  bool is_misaligned = false;

  void add(TypeRef type, uint64_t offset) {
    if (type->is(Kind::Array)) {
      const uint64_t size = size_of(type->element);
      for (uint64_t at = 0; size != 0 && at < type->length; ++at)
        add(type->element, offset + at * size);
    } else if (type->is(Kind::Class)) {
      const Class& record = *type->record;
      if (record.is_virtual || (record.marks & kTagged) != 0 || record.tagged != nullptr)
        has_integer[offset / kWord] = true;
      for (const Field& field : record.fields) add(field.type, offset + field.offset);
      for (const Class* variant : record.variants) add(variant->type, offset);
    } else {
      is_misaligned |= offset % type->bytes != 0;
      has_integer[offset / kWord] |= !type->is(Kind::Float);
    }
  }
};

}  // namespace

Lowerer::Passing Lowerer::classify(TypeRef type) {
  if (type->is(Kind::Void)) return {};
  if (!type->is_aggregate()) return {{scalar(type)}, 1};
  const uint64_t size = size_of(type);
  Eightbytes classes;
  if (size <= 2 * kWord) classes.add(type, 0);
  if (size > 2 * kWord || classes.is_misaligned) return {.is_in_memory = true};
  Passing passing;
  for (uint64_t at = 0; at < size; at += kWord) {
    const uint64_t bytes = std::bit_ceil(std::min(kWord, size - at));
    const ir::TypeId whole(ir::kI8.index + std::countr_zero(bytes));
    passing.parts[passing.count++] = classes.has_integer[at / kWord] || bytes < 4 ? whole
                                     : bytes == 4                                 ? ir::kFloat
                                                                                  : ir::kDouble;
  }
  return passing;
}

Lowerer::Environment Lowerer::environment_of(const Function& function) {
  return function.captures.empty() ? Environment::Without : Environment::With;
}

const Lowerer::Signature& Lowerer::signature(TypeRef type, Environment environment) {
  Signature& shape = signatures_[{type, environment}];
  if (shape.type) return shape;
  std::vector<ir::TypeId> parameters;
  const auto mark = [&](size_t slot, const ir::Attribute& attribute) {
    shape.attributes = module_.attributes.with_attribute(shape.attributes, slot, attribute);
  };
  const auto mark_extension = [&](size_t slot, TypeRef each) {
    if (each->is_integer() && each->bytes < 4)
      mark(slot, {each->is_signed ? ir::AttributeKind::SignExt : ir::AttributeKind::ZeroExt});
  };
  const auto add_address = [&](ir::AttributeKind kind, TypeRef each) {
    const size_t slot = ir::kFirstParameterSlot + parameters.size();
    mark(slot, {kind, module_.types.array(ir::kI8, size_of(each))});
    const uint64_t least = kind == ir::AttributeKind::ByVal ? kWord : 1;
    mark(slot, {.kind = ir::AttributeKind::Align,
                .number = std::max<uint64_t>(least, alignment_of(each))});
    parameters.push_back(ir::kPtr);
  };
  shape.result = classify(type->element);
  mark_extension(ir::kResultSlot, type->element);
  if (shape.result.is_in_memory) add_address(ir::AttributeKind::StructRet, type->element);
  unsigned integers = parameters.size();
  unsigned floats = 0;
  for (const TypeRef each : type->parameters) {
    Passing passing = classify(each);
    const std::span parts(passing.parts, passing.count);
    const unsigned float_parts = std::ranges::count_if(
        parts, [&](ir::TypeId part) { return module_.types[part].is_float(); });
    const unsigned integer_parts = passing.count - float_parts;
    const bool fits = (integer_parts == 0 || integers + integer_parts <= kIntegerRegisters) &&
                      (float_parts == 0 || floats + float_parts <= kFloatRegisters);
    if (each->is_aggregate() && !fits) passing = {.is_in_memory = true};
    if (passing.is_in_memory) {
      add_address(ir::AttributeKind::ByVal, each);
    } else {
      integers += integer_parts;
      floats += float_parts;
      mark_extension(ir::kFirstParameterSlot + parameters.size(), each);
      parameters.insert(parameters.end(), parts.begin(), parts.end());
    }
    shape.parameters.push_back(passing);
  }
  if (environment == Environment::With) parameters.push_back(ir::kPtr);
  const ir::TypeId result = shape.result.count == 2
                                ? module_.types.literal_struct(shape.result.parts)
                            : shape.result.count == 1 ? shape.result.parts[0]
                                                      : ir::kVoid;
  shape.type = module_.types.function(result, parameters, {.is_vararg = type->is_variadic});
  return shape;
}

void Lowerer::begin_function(ir::GlobalId id) {
  module_[id].body = ir::BodyPointer(ir::Body(module_.types[module_[id].value_type].members));
  body_ = module_[id].body.get();
  builder_.position = {.function = id};
  start(new_block());
  const BlockId code = new_block();
  go(code);
  end_of_allocas_ = (*body_)[body_->entry()].last;
  start(code);
}

void Lowerer::allocate_locals(Function& function, Value environment) {
  const auto bind = [&](const Variable* local, Value address) {
    addresses_.set(Id<Variable>(local->index), address);
  };
  if (environment) bind(function.record, environment);
  for (size_t index = 0; index < function.captures.size(); ++index) {
    bind(function.captures[index],
         builder_.load(ir::kPtr, displaced(environment, (index + 1) * kWord)));
  }
  for (const Variable* local : function.locals) {
    const uint64_t size = local->closure != nullptr ? (local->closure->captures.size() + 1) * kWord
                                                    : size_of(local->type);
    if (local->is_on_heap) {
      const Value arguments[] = {integer(static_cast<int64_t>(size)),
                                 integer(alignment_of(local->type))};
      bind(local, emit_call(signature(unit_.allocate->type, Environment::Without),
                            this->function(*unit_.allocate), arguments));
    } else {
      bind(local, local->closure != nullptr ? allocate(size, kWord) : allocate(local->type));
    }
    if (local->starts_at_zero)
      fill_zeros(addresses_[Id<Variable>(local->index)], size, local->type);
  }
  for (const Variable* local : function.locals) {
    if (local->closure == nullptr || local->closure->captures.empty()) continue;
    const Value record = addresses_[Id<Variable>(local->index)];
    builder_.store(this->function(*local->closure), record);
    uint64_t offset = 0;
    for (const Variable* captured : local->closure->captures) {
      builder_.store(addresses_[Id<Variable>(captured->index)], displaced(record, offset += kWord));
    }
  }
}

void Lowerer::define(Function& function) {
  expect(function.body != nullptr, "a function that was not checked is used");
  begin_function(this->function(function));
  function_ = &function;
  slots_.assign(function.slot_count, {});
  labels_.assign(function.label_depths.size(), {});
  handler_ = {};
  exit_ = {};
  const Signature& shape = signature(function.type, environment_of(function));
  uint32_t next = 0;
  result_ = shape.result.is_in_memory ? Value(ir::InstId(next++)) : Value();
  allocate_locals(function,
                  function.captures.empty() ? Value() : ir::InstId(body_->argument_count() - 1));
  for (size_t index = 0; index < function.parameters.size(); ++index) {
    const Variable& parameter = *function.parameters[index].variable;
    const Passing& passing = shape.parameters[index];
    Value given = ir::InstId(next);
    if (parameter.type->is_aggregate() && !passing.is_in_memory) {
      given = allocate(passing.count * kWord, kWord);
      for (unsigned part = 0; part < passing.count; ++part)
        builder_.store(ir::InstId(next + part), displaced(given, part * kWord));
    }
    next += passing.is_in_memory ? 1 : passing.count;
    store(given, addresses_[Id<Variable>(parameter.index)], parameter.type);
  }
  if (function.variadic != nullptr) {
    const Value list = allocate(kVaListSize, kWord);
    intrinsic(ir::Intrinsic::VaStart, {ir::kPtr}, ir::kVoid, {list});
    builder_.store(list, addresses_[Id<Variable>(function.variadic->index)]);
  }
  if (function.is_initialiser && product_ != Product::Entry) {
    // Several objects may hold a copy of one module, whose statements must run once.
    const Value has_run =
        module_.add_global({.linkage = ir::Linkage::WeakOdr,
                            .name = module_.strings.intern(function.symbol + ".has_run"),
                            .value_type = ir::kI1,
                            .initializer = module_.zero(ir::kI1)});
    const BlockId first_time = new_block();
    fork(builder_.load(ir::kI1, has_run), exit_ = new_block(), first_time);
    start(first_time);
    builder_.store(module_.integer(ir::kI1, 1), has_run);
  }
  value(function.body);
  if (is_open())
    function.result()->is(Kind::Void) ? return_value({})
                                      : void(builder_.terminate(ir::Opcode::Unreachable));
  if (!exit_) return;
  start(exit_);
  if (!result_ && !function.result()->is(Kind::Void)) result_ = allocate(function.result());
  return_value(result_ ? load(result_, function.result()) : Value());
}

void Lowerer::return_value(Value value) {
  const TypeRef type = function_->result();
  if (type->is_aggregate()) {
    const Passing passing = classify(type);
    if (passing.is_in_memory && value != result_) store(value, result_, type);
    if (passing.count == 0) {
      value = {};
    } else {
      const Value staged = allocate(passing.count * kWord, kWord);
      store(value, staged, type);
      value = builder_.load(passing.parts[0], staged);
      if (passing.count == 2) {
        const Value pair = builder_.insert_value(
            module_.poison(module_.types.literal_struct(passing.parts)), value, std::array{0U});
        value = builder_.insert_value(
            pair, builder_.load(passing.parts[1], displaced(staged, kWord)), std::array{1U});
      }
    }
  }
  builder_.terminate(value ? ir::Opcode::Ret : ir::Opcode::RetVoid, {&value, value ? 1U : 0U});
}

void Lowerer::define_wrapper(Function& function, ir::GlobalId wrapper) {
  begin_function(wrapper);
  std::vector<Value> arguments;
  arguments.reserve(body_->argument_count());
  for (uint32_t index = 0; index < body_->argument_count(); ++index)
    arguments.emplace_back(ir::InstId(index));
  if (function.type->is_variadic)
    throw Unsupported({module_.file},
                      concat("handing C '", function.name, "', which takes '*args' and may raise"));
  const Value result = emit_call(signature(function.type, Environment::Without),
                                 this->function(function), arguments);
  handler_ = {new_block()};
  stop_if_raised();
  const bool has_result = builder_.type_of(result) != ir::kVoid;
  builder_.terminate(has_result ? ir::Opcode::Ret : ir::Opcode::RetVoid,
                     {&result, has_result ? 1U : 0U});
  start(handler_.block);
  emit_call(signature(unit_.uncaught->type, Environment::Without), this->function(*unit_.uncaught),
            {});
  builder_.terminate(ir::Opcode::Unreachable);
}

Value Lowerer::emit_call(const Signature& shape, Value callee, std::span<const Value> arguments) {
  const ir::InstId id = builder_.call(shape.type, callee, arguments);
  if (shape.attributes) {
    ir::CallSite site = module_[(*body_)[id].call_site()];
    site.attributes = shape.attributes;
    (*body_)[id].set_extra(module_.intern(site).index);
  }
  return id;
}

Value Lowerer::call_closure(TypeRef type, Value callee, std::vector<Value>& arguments) {
  const BlockId plain = new_block();
  const BlockId closure = new_block();
  const BlockId done = new_block();
  const Value bits = builder_.cast(ir::Opcode::PtrToInt, callee, ir::kI64);
  fork(builder_.compare(Predicate::Slt, bits, integer(0)), closure, plain);
  start(plain);
  const Value direct = emit_call(signature(type, Environment::Without), callee, arguments);
  go(done);
  start(closure);
  arguments.emplace_back(builder_.cast(
      ir::Opcode::IntToPtr, builder_.binary(ir::Opcode::And, bits, integer(INT64_MAX)), ir::kPtr));
  const Value enclosed = emit_call(signature(type, Environment::With),
                                   builder_.load(ir::kPtr, arguments.back()), arguments);
  go(done);
  start(done);
  const ir::TypeId result = builder_.type_of(direct);
  return result == ir::kVoid
             ? Value()
             : merge(result, std::array<Value, 4>{direct, plain, enclosed, closure});
}

Value Lowerer::call(Tree node) {
  Function* direct = node->is(Op::Call) ? &node->function() : nullptr;
  const TypeRef type = direct != nullptr ? direct->type : node->child(0)->type;
  const Value callee = direct != nullptr ? function(*direct) : value(node->child(0));
  const Environment environment =
      direct != nullptr ? environment_of(*direct) : Environment::Without;
  const Signature& shape = signature(type, environment);
  std::span<const Tree> operands = node->children(direct != nullptr ? 0 : 1);
  if (environment == Environment::Without && !type->is_variadic)
    operands = operands.first(type->parameters.size());

  std::vector<Value> arguments;
  arguments.reserve(operands.size() + 2);
  const Value memory = shape.result.is_in_memory ? allocate(type->element) : Value();
  if (memory) arguments.push_back(memory);
  for (size_t index = 0; index < operands.size(); ++index) {
    const Value given = value(operands[index]);
    const TypeRef given_type = operands[index]->type;
    if (!given_type->is_aggregate()) {
      arguments.push_back(given);
      continue;
    }
    // Copied now, since a later argument may change the original.
    const Passing& passing = shape.parameters[index];
    const Value staged = allocate((size_of(given_type) + kWord - 1) / kWord * kWord,
                                  std::max<uint32_t>(kWord, alignment_of(given_type)));
    store(given, staged, given_type);
    if (passing.is_in_memory) arguments.push_back(staged);
    for (unsigned part = 0; part < passing.count; ++part)
      arguments.emplace_back(builder_.load(passing.parts[part], displaced(staged, part * kWord)));
  }
  const bool is_plain = direct != nullptr || node->has(kPlainCode) || type->is_variadic;
  const Value result =
      is_plain ? emit_call(shape, callee, arguments) : call_closure(type, callee, arguments);
  if (direct != nullptr ? direct->may_raise : unit_.indirect_calls_raise) stop_if_raised();
  if (direct != nullptr && direct->attributes.never_returns)
    builder_.terminate(ir::Opcode::Unreachable);
  if (!type->element->is_aggregate() || memory) return memory ? memory : result;
  const Value staged =
      allocate(shape.result.count * kWord, std::max<uint32_t>(kWord, alignment_of(type->element)));
  if (!is_open()) start(new_block());
  for (unsigned part = 0; part < shape.result.count; ++part) {
    builder_.store(
        shape.result.count == 1 ? result : builder_.extract_value(result, std::array{part}),
        displaced(staged, part * kWord));
  }
  return staged;
}

void Lowerer::stop_if_raised() {
  const BlockId raised = new_block();
  const BlockId normal = new_block();
  fork(builder_.compare(Predicate::Ne, builder_.load(ir::kPtr, variable(*unit_.pending)),
                        module_.zero(ir::kPtr)),
       raised, normal);
  start(raised);
  jump(raise_target());
  start(normal);
}

}  // namespace dropforge::viper
