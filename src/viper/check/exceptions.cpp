// `raise` and `try`. A raised exception is a heap object in a thread-local variable; a function
// that may raise returns early, and its callers test that variable. No other call pays anything.
#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::pending() {
  unit_.pending = library_symbol("_exceptions", "pending").variable;
  return place_of(*unit_.pending);
}

/// Makes the object for `raise E` or `raise E(...)`.
Tree Checker::new_exception(Syntax source, Steps& steps) {
  const TypeRef made = type(source->is(Form::Call) ? source->child(0) : source);
  if (!made->is(Kind::Class))
    type_error(source->span, concat(quoted(made), " is not an Exception"));
  Arguments arguments = source->is(Form::Call) ? arguments_of(source) : Arguments();
  for (Argument& argument : arguments) {
    if (argument.syntax->is(Form::Lambda) || argument.syntax->is(Form::List)) continue;
    const Tree given = value(argument.syntax);
    const bool is_copied = is_scratch_text(given);
    argument.value = share(is_copied ? call_library("_text", "duplicate", {given}) : given, steps);
  }
  const Tree size = literal(static_cast<int64_t>(require_size(made)));
  const Tree memory = runtime("allocate", {size, literal(alignment_of(made))});
  const Tree exception = share(represent(memory, types_.pointer_to(made)), steps);
  initialise(pointee(exception), *made->record, arguments, steps);
  return exception;
}

Tree Checker::raise_statement(Syntax syntax) {
  const Syntax source = syntax->last();
  const Tree slot = pending();
  context_.function->may_raise = true;
  if (source == nullptr) {
    if (context_.handled == nullptr)
      fail(Problem::Syntax, span_, "a bare 'raise' is outside 'except'");
    return sequence({store(slot, load(*context_.handled)), make(Op::Raise, types_.none)});
  }
  Steps steps;
  const bool is_new = is_type(source->is(Form::Call) ? source->child(0) : source);
  Tree exception = is_new ? new_exception(source, steps) : value(source);
  Class* record = exception->type->object_class();
  if (record == nullptr || !derives_from_library(*record, "Exception")) {
    type_error(source->span, concat(quoted(record != nullptr ? record->type : exception->type),
                                    " is not an Exception"));
  }
  // An object that was raised by its address stays its owner's.
  const bool is_ours = is_new || exception->type->is(Kind::Class);
  if (exception->type->is(Kind::Class)) {
    const Tree size = literal(static_cast<int64_t>(record->size));
    exception =
        represent(call_library("memhub", "copy_bytes", {integer(types_.null, 0), exception, size}),
                  types_.pointer_to(record->type));
  }
  steps.push_back(call_library("_exceptions", "begin",
                               {exception, location(), integer(types_.boolean, is_ours ? 1 : 0)}));
  steps.push_back(make(Op::Raise, types_.none));
  return sequence(steps);
}

Tree Checker::handler(Syntax syntax, Variable& caught, uint32_t done) {
  const Scoped place(span_, syntax->span);
  const Nested nested(*this);
  const Syntax classes = syntax->child(0);
  const Tree matches =
      classes != nullptr ? is_instance(load(caught), classes) : integer(types_.boolean, 1);
  if (matches->is(Op::Integer) && matches->payload == 0) {
    type_error(classes->span, concat(quoted(classes->span), " is not an Exception"));
  }
  Steps steps;
  const Tree owned = share(call_library("_exceptions", "claim", {}), steps);
  Variable* named = nullptr;
  if (const Syntax name = syntax->child(1)) {
    const Tree typed =
        is_type(classes) ? convert(load(caught), types_.pointer_to(type(classes))) : load(caught);
    named = &introduce(name, typed->type);
    named->is_loop_target = true;
    steps.push_back(initialise_variable(*named, typed));
  }
  const auto count_copies = [&] { return caught.copies + (named != nullptr ? named->copies : 0); };
  const uint32_t copies = count_copies();
  const Scoped handled(context_.handled, &caught);
  const Scoped depth(context_.finally_depth, context_.finally_depth + 1);
  const Tree body = block(syntax->last());
  // The exception is freed, unless the handler may have kept it or raised it again.
  const bool is_kept = count_copies() != copies || (named != nullptr && named->is_captured);
  const Tree cleanup = is_kept ? nothing() : call_library("_exceptions", "discard", {owned});
  steps.insert(steps.end(), {make(Op::Finally, types_.none, {body, cleanup}), jump(done)});
  return when(matches, sequence(steps));
}

Tree Checker::handlers(Syntax syntax, uint32_t done) {
  const Tree slot = pending();
  Variable& caught = new_local(slot->type);
  Steps steps{store(place_of(caught), load(slot))};
  for (const Syntax each : syntax->children(3)) {
    attempt([&] { steps.push_back(handler(each, caught, done)); });
  }
  steps.push_back(make(Op::Raise, types_.none));
  return sequence(steps);
}

Tree Checker::try_statement(Syntax syntax) {
  const Syntax cleanup = syntax->child(2);
  Tree guarded = nullptr;
  {
    const Scoped depth(context_.finally_depth,
                       context_.finally_depth + (cleanup != nullptr ? 1 : 0));
    guarded = block(syntax->child(0));
    if (syntax->count > 3) {
      const uint32_t done = new_label();
      guarded = sequence({make(Op::Try, types_.none, {guarded, handlers(syntax, done)}),
                          block(syntax->child(1)), label(done)});
    }
  }
  return cleanup != nullptr ? make(Op::Finally, types_.none, {guarded, block(cleanup)}) : guarded;
}

}  // namespace dropforge::viper
