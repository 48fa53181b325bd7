// `raise` and `try`. A raised exception is a heap object in a thread-local variable; a function
// that may raise returns early, and its callers test that variable. No other call pays anything.
#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::pending() {
  unit_.pending = library_symbol("_exceptions", "pending").variable;
  return place_of(*unit_.pending);
}

Tree Checker::raise_statement(Syntax syntax) {
  const Syntax source = syntax->last();
  const Tree slot = pending();
  context_.function->may_raise = true;
  Steps steps;
  Tree exception = nullptr;
  if (source == nullptr) {
    if (context_.handled == nullptr)
      fail(Problem::Syntax, span_, "a bare 'raise' is outside 'except'");
    exception = load(*context_.handled);
  } else if (const Syntax callee = source->is(Form::Call) ? source->child(0) : source;
             is_type(callee)) {
    const TypeRef made = type(callee);
    if (!made->is(Kind::Class))
      type_error(source->span, concat(quoted(made), " is not an Exception"));
    Arguments arguments = callee != source ? arguments_of(source) : Arguments();
    for (Argument& argument : arguments) {
      if (argument.syntax->is(Form::Lambda) || argument.syntax->is(Form::List)) continue;
      argument.value = value(argument.syntax);
      if (argument.value->has(kScratchText))
        argument.value = call_library("string", "strdup", {argument.value});
      argument.value = share(argument.value, steps);
    }
    const Tree size = literal(static_cast<int64_t>(require_size(made)));
    exception = share(represent(runtime("allocate", {size, literal(alignment_of(made))}),
                                types_.pointer_to(made)),
                      steps);
    // Without `__init__`, the arguments fill the class's own fields if it has any; else the
    // message.
    const std::vector<Field>& fields = made->record->fields;
    for (size_t index = 0; index < arguments.size() && index + 1 < fields.size(); ++index) {
      if (arguments[index].keyword || arguments.size() == fields.size() ||
          find_method(made, "__init__") != nullptr ||
          (arguments[0].value != nullptr && arguments[0].value->type->is_text() &&
           !fields[1].type->is_text() && index == 0)) {
        break;
      }
      arguments[index].keyword = fields[index + 1].name;
    }
    initialise(pointee(exception), *made->record, arguments, steps);
  } else {
    exception = value(source);
    if (exception->type->is(Kind::Class)) {
      const Tree size = literal(static_cast<int64_t>(require_size(exception->type)));
      exception = represent(
          call_library("memhub", "copy_bytes", {integer(types_.null, 0), exception, size}),
          types_.pointer_to(exception->type));
    }
  }
  const Tree converted =
      exception->type->object_class() != nullptr ? try_convert(exception, slot->type) : nullptr;
  if (converted == nullptr) {
    type_error(source->span,
               concat(quoted(exception->type->is(Kind::Pointer) ? exception->type->element
                                                                : exception->type),
                      " is not an Exception"));
  }
  steps.push_back(source == nullptr
                      ? store(slot, converted)
                      : call_library("_exceptions", "begin", {converted, location()}));
  steps.push_back(make(Op::Raise, types_.none));
  return sequence(steps);
}

Tree Checker::handlers(Syntax syntax, uint32_t done) {
  const Tree slot = pending();
  Variable& caught = new_local(slot->type);
  Steps steps{store(place_of(caught), load(slot))};
  for (const Syntax handler : syntax->children(3)) {
    attempt([&] {
      const Scoped place(span_, handler->span);
      const Syntax classes = handler->child(0);
      const Tree matches =
          classes != nullptr ? is_instance(load(caught), classes) : integer(types_.boolean, 1);
      if (matches->is(Op::Integer) && matches->payload == 0)
        type_error(classes->span,
                   concat("'", store_.sources.text(classes->span), "' is not an Exception"));
      Steps taken{store(slot, integer(slot->type, 0))};
      const Variable* named = nullptr;
      if (const Syntax name = handler->child(1)) {
        const Tree typed = is_type(classes)
                               ? convert(load(caught), types_.pointer_to(type(classes)))
                               : load(caught);
        Variable& variable = introduce(name, typed->type);
        variable.is_loop_target = true;
        named = &variable;
        taken.push_back(store(place_of(variable), typed));
      }
      Tree body = nullptr;
      const uint32_t copies = caught.copies;
      {
        const Scoped handled(context_.handled, &caught);
        const Scoped depth(context_.finally_depth, context_.finally_depth + 1);
        body = block(handler->last());
      }
      // The exception is freed, unless the handler may have kept it or raised it again.
      const bool is_kept =
          caught.copies > copies || (named != nullptr && (named->copies > 0 || named->is_captured));
      const Tree cleanup =
          is_kept ? nothing() : call_library("_exceptions", "discard", {load(caught)});
      taken.insert(taken.end(), {make(Op::Finally, types_.none, {body, cleanup}), jump(done)});
      steps.push_back(when(matches, sequence(taken)));
    });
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
