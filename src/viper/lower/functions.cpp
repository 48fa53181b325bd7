// The outside of a function: its frame, its parameters and its result.
#include "viper/lower/lowerer.h"

namespace dropforge::viper {

const Signature& Lowerer::signature(const Function& function) {
  return abi_.signature(function.type,
                        function.captures.empty() ? Environment::Without : Environment::With);
}

void Lowerer::begin_function(ir::GlobalId id) {
  scratch_->reset(module_.types[module_[id].value_type].members);
  body_ = scratch_.get();
  module_[id].body.swap(scratch_);
  builder_.position = {.function = id};
  builder_.place = {};
  last_alloca_ = {};
  is_open_ = false;
  start(new_block());
  handler_ = {};
  inlined_calls_ = 0;
}

void Lowerer::end_function() {
  scratch_ = ir::BodyPointer(*body_);
  module_[builder_.position.function].body.swap(scratch_);
}

void Lowerer::enter(Frame& frame) {
  frame.slots.assign(frame.function->slot_count, {});
  frame.labels.assign(frame.function->label_depths.size(), {});
  frame.depth = cleanups_.size();
  frame.exit = {};
  frame.result = {};
}

void Lowerer::allocate_locals(Function& function, Value environment) {
  if (environment) local(*function.record) = environment;
  for (size_t index = 0; index < function.captures.size(); ++index) {
    local(*function.captures[index]) =
        emit_.load(ir::kPtr, displaced(environment, (index + 1) * kWord));
  }
  for (const Variable* each : function.locals) {
    if (each->is_value()) continue;
    const uint64_t size = each->closure != nullptr ? (each->closure->captures.size() + 1) * kWord
                                                   : size_of(each->type);
    const uint32_t alignment = std::max<uint32_t>(alignment_of(each->type), each->alignment);
    if (each->is_on_heap) {
      const Value arguments[] = {integer(static_cast<int64_t>(size)), integer(alignment)};
      local(*each) =
          emit_call(signature(*unit_.allocate), this->function(*unit_.allocate), arguments);
    } else {
      const bool is_scalar = each->closure == nullptr && !each->type->is_aggregate();
      local(*each) =
          is_scalar ? allocate(scalar(each->type), alignment) : allocate(size, alignment);
    }
    if (each->starts_at_zero) fill_zeros(local(*each), size, each->type);
  }
  for (const Variable* record : function.locals) {
    if (record->closure == nullptr || record->closure->captures.empty()) continue;
    emit_.store(this->function(*record->closure), local(*record));
    uint64_t offset = 0;
    for (const Variable* captured : record->closure->captures) {
      emit_.store(local(*captured), displaced(local(*record), offset += kWord));
    }
  }
}

void Lowerer::receive_parameters(Function& function) {
  const Signature& shape = signature(function);
  uint32_t next = 0;
  if (shape.result.is_in_memory) frame_->result = ir::InstId(next++);
  for (size_t index = 0; index < function.parameters.size(); ++index) {
    const Variable& parameter = *function.parameters[index].variable;
    const Passing& passing = shape.parameters[index];
    Value given = ir::InstId(next);
    if (parameter.type->is_aggregate() && !passing.is_in_memory) {
      given = allocate_words(parameter.type);
      for (unsigned part = 0; part < passing.count; ++part) {
        emit_.store(ir::InstId(next + part), displaced(given, part * kWord));
      }
    }
    next += passing.is_in_memory ? 1 : passing.count;
    assign(parameter, given);
  }
  if (function.variadic != nullptr) {
    const Value list = allocate(abi_.va_list_size(), kWord);
    intrinsic(ir::Intrinsic::VaStart, {ir::kPtr}, ir::kVoid, {list});
    assign(*function.variadic, list);
  }
}

/// Several objects may hold a copy of one module, whose statements must run once.
void Lowerer::skip_if_run_before(const Function& initialiser) {
  const Value has_run =
      module_.add_global({.linkage = ir::Linkage::WeakOdr,
                          .name = module_.strings.intern(initialiser.symbol + ".has_run"),
                          .value_type = ir::kI1,
                          .initializer = module_.zero(ir::kI1)});
  const BlockId first_time = new_block();
  fork(emit_.load(ir::kI1, has_run), frame_->exit = new_block(), first_time);
  start(first_time);
  emit_.store(module_.integer(ir::kI1, 1), has_run);
}

void Lowerer::define(Function& function) {
  expect(function.body != nullptr, "a function that was not checked is used");

  begin_function(this->function(function));
  const ir::MetadataId opening =
      lines_ ? lines_->begin_function(function, builder_.position.function) : ir::MetadataId();
  frame_->function = &function;
  enter(*frame_);
  // Only a call needs a place; without one, the rest of this is the prologue that a debugger skips.
  if (std::ranges::any_of(function.locals, &Variable::is_on_heap)) builder_.place = opening;
  allocate_locals(function,
                  function.captures.empty() ? Value() : ir::InstId(body_->argument_count() - 1));
  receive_parameters(function);
  if (function.is_initialiser && product_ != Product::Entry) skip_if_run_before(function);
  builder_.place = opening;
  value(function.body);
  const TypeRef result = function.result();
  if (is_open_ && result->is(Kind::Void)) return_value({});
  if (is_open_) terminate(ir::Opcode::Unreachable);
  if (frame_->exit) {
    start(frame_->exit);
    if (!frame_->result && !result->is(Kind::Void)) frame_->result = allocate(result);
    return_value(frame_->result ? load(frame_->result, result) : Value());
  }
  end_function();
}

void Lowerer::return_value(Value value) {
  const TypeRef type = frame_->function->result();
  if (type->is_aggregate()) {
    const Passing& passing = signature(*frame_->function).result;
    if (passing.is_in_memory && value != frame_->result) store(value, frame_->result, type);
    const Value staged = passing.count != 0 ? allocate_words(type) : Value();
    if (staged) store(value, staged, type);
    value = staged ? emit_.load(passing.parts[0], staged) : Value();
    if (passing.count == 2) {
      const Value empty = module_.poison(module_.types.literal_struct(passing.parts));
      const Value second = emit_.load(passing.parts[1], displaced(staged, kWord));
      value = builder_.insert_value(builder_.insert_value(empty, value, std::array{0U}), second,
                                    std::array{1U});
    }
  }
  terminate(value ? ir::Opcode::Ret : ir::Opcode::RetVoid, {&value, value ? 1U : 0U});
}

void Lowerer::define_wrapper(Function& function, ir::GlobalId wrapper) {
  if (function.type->is_variadic) {
    throw Unsupported({module_.file},
                      concat("handing C '", function.name, "', which takes '*args' and may raise"));
  }
  begin_function(wrapper);
  if (lines_) builder_.place = lines_->begin_function(function, wrapper);
  std::vector<Value> arguments(body_->argument_count());
  for (uint32_t index = 0; index < arguments.size(); ++index) arguments[index] = ir::InstId(index);
  const Value result = emit_call(signature(function), this->function(function), arguments);
  panic_if_raised();
  const bool has_result = builder_.type_of(result) != ir::kVoid;
  terminate(has_result ? ir::Opcode::Ret : ir::Opcode::RetVoid, {&result, has_result ? 1U : 0U});
  end_function();
}

}  // namespace dropforge::viper
