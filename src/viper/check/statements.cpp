// Statements. Each one either becomes a tree or is reported; none is passed over.
#include "viper/check/checker.h"

namespace dropforge::viper {

void Checker::statements(Syntax block, Steps& steps) {
  for (const Syntax each : block->children()) {
    attempt([&] {
      const Tree step = statement(each);
      if (!step->is(Op::Sequence) || step->count != 0) steps.push_back(step);
    });
  }
}

Tree Checker::block(Syntax syntax) {
  if (syntax == nullptr) return nothing();
  const Nested nested(*this);
  const size_t first = open_blocks_.size();
  statements(syntax, open_blocks_);
  const Tree result = make(Op::Sequence, types_.none, std::span(open_blocks_).subspan(first));
  open_blocks_.resize(first);
  return result;
}

Tree Checker::statement(Syntax syntax) {
  const auto nested = descend(syntax->span);
  const Scoped place(span_, syntax->span);
  switch (syntax->form) {
    case Form::Pass:
    case Form::Ellipsis: return nothing();
    case Form::Assign: return assignment(syntax);
    case Form::Update: return update(syntax);
    case Form::Declare: return declaration(syntax);
    case Form::If: return if_statement(syntax);
    case Form::While:
    case Form::For: return loop(syntax);
    case Form::Break:
      return jump_statement(context_.jumps.on_break,
                            "'break' is outside a loop, 'match' or 'switch'");
    case Form::Continue:
      return jump_statement(context_.jumps.on_continue, "'continue' is outside a loop");
    case Form::Return: return return_statement(syntax);
    case Form::Raise: return raise_statement(syntax);
    case Form::Try: return try_statement(syntax);
    case Form::With: return with_statement(syntax);
    case Form::Match:
    case Form::Switch: return match(syntax);
    case Form::Global:
    case Form::Nonlocal: return share_scope(syntax);
    case Form::Define:
    case Form::Typedef:
    case Form::Import:
    case Form::From:
    case Form::Function:
    case Form::Class: return local_declaration(syntax);
    case Form::Cif: {
      Steps steps;
      if (const Syntax arm = chosen_arm(syntax)) statements(arm, steps);
      return sequence(steps);
    }
    case Form::Assert: {
      const Tree test = condition(syntax->child(0));
      const Tree detail = syntax->last() != nullptr ? value_as(syntax->last(), types_.text)
                                                    : integer(types_.null, 0);
      return unless(test, runtime("panic", {location(), string("assertion failed"), detail}));
    }
    case Form::Delete: return delete_statement(syntax->last());
    default: return expression_statement(syntax);
  }
}

Tree Checker::local_declaration(Syntax syntax) {
  // At the top level these were collected before anything was checked.
  if (context_.function->is_initialiser && context_.block == 0) return nothing();
  context_.function->has_definitions = true;
  if (syntax->is(Form::Import) || syntax->is(Form::From)) {
    import(syntax);
    return nothing();
  }
  Symbol& symbol = declare(syntax);
  if (syntax->is(Form::Class)) {
    mark_overrides(symbol);
    declared_.push_back(&symbol);
  } else if (syntax->is(Form::Function) && syntax->child(Generics)->count == 0 &&
             (syntax->marks & kExtern) == 0) {
    symbol.meaning = Meaning::Poisoned;
    symbol.function = &nest(syntax, nullptr);
    symbol.meaning = Meaning::Function;
    unchecked_nested_.push_back(symbol.function);
  }
  resolve(symbol);
  return nothing();
}

Tree Checker::expression_statement(Syntax syntax) {
  const bool is_echoed = input_ == Input::Prompt && context_.function->is_initialiser &&
                         context_.scope->module->is_root;
  if (syntax->is(Form::String) && !is_echoed) return nothing();
  if (syntax->is(Form::Name) && text(syntax->name()) == "fallthrough" &&
      lookup(syntax->name()) == nullptr) {
    return jump_statement(context_.jumps.on_fallthrough,
                          "'fallthrough' has no next case of a 'switch'");
  }
  const Tree result = value(syntax);
  if (is_echoed) return echo(result);
  if (syntax->is(Form::Comparison) || result->is(Op::Function) || result->is(Op::Closure)) {
    report(Problem::Warning, span_, "this value is not used",
           syntax->is(Form::Comparison) ? "" : "call it with '()'");
  }
  return result;
}

Tree Checker::if_statement(Syntax syntax) {
  const auto test = [&](size_t index) {
    Tree result = integer(types_.boolean, 0);
    attempt([&] { result = condition(syntax->child(index)); });
    return result;
  };
  if (syntax->count == 3)
    return make(Op::If, types_.none, {test(0), block(syntax->child(1)), block(syntax->last())});
  // A chain stays flat, however long it is.
  const uint32_t done = new_label();
  Steps steps;
  for (size_t arm = 0; arm + 1 < syntax->count; arm += 2) {
    const Tree taken = test(arm);
    steps.push_back(when(taken, sequence({block(syntax->child(arm + 1)), jump(done)})));
  }
  steps.insert(steps.end(), {block(syntax->last()), label(done)});
  return sequence(steps);
}

Tree Checker::return_statement(Syntax syntax) {
  const Function& function = *context_.function;
  if (function.is_initialiser) fail(Problem::Syntax, span_, "'return' is outside a function");
  const Syntax source = syntax->last();
  if (function.result()->is(Kind::Void)) {
    const Tree effect = source != nullptr && !source->is(Form::None) ? value(source) : nothing();
    if (!effect->type->is(Kind::Void)) {
      type_error(source->span, concat("'", function.name, "' has no result"),
                 concat("declare one: -> ", spell(settle(effect)->type)));
    }
    return sequence({effect, make(Op::Return, types_.none)});
  }
  if (source == nullptr)
    type_error(span_, concat("'", function.name, "' must return ", quoted(function.result())));
  return make(Op::Return, types_.none, {release_to_caller(value_as(source, function.result()))});
}

Tree Checker::delete_statement(Syntax target) {
  if (target->is(Form::Index))
    return call_method(value(target->child(0)), "__delitem__", arguments_of(target));
  const Tree object = target->is(Form::Attribute) ? value(target->last()) : nullptr;
  Symbol* deleter = object != nullptr
                        ? find_method(object->type, concat(text(target->name()), ".deleter"))
                        : nullptr;
  if (deleter == nullptr)
    type_error(span_, "'del' needs a property with a deleter, or '__delitem__'");
  return call_method(object, *deleter, {});
}

Tree Checker::jump_statement(std::optional<uint32_t> target, std::string_view misuse) {
  if (!target) fail(Problem::Syntax, span_, std::string(misuse));
  return jump(*target);
}

Tree Checker::with_statement(Syntax syntax) {
  Steps steps;
  const Tree object = object_pointer(value(syntax->child(0)));
  Variable& manager = new_local(settle(object)->type);
  steps.push_back(store(place_of(manager), object));
  const Tree entered = call_method(load(manager), "__enter__");
  const Tree leave = call_method(load(manager), "__exit__");
  // An allocator keeps its own class, which its inherited `__enter__` does not know.
  const bool is_allocator = derives_from_library(*object->type->object_class(), "MemManager");
  const bool binds_itself =
      entered->type->is(Kind::Void) ||
      (is_allocator && find_method(object->type, "__enter__")->scope->module->is_library);
  const Syntax name = syntax->child(1);
  if (name == nullptr || binds_itself) steps.push_back(entered);
  if (name != nullptr)
    steps.push_back(assign(name, binds_itself ? load(manager) : entered, Binding::Target));
  const Scoped allocator(context_.allocator, is_allocator ? &manager : context_.allocator);
  const Scoped depth(context_.finally_depth, context_.finally_depth + 1);
  steps.push_back(make(Op::Finally, types_.none, {block(syntax->last()), leave}));
  return sequence(steps);
}

}  // namespace dropforge::viper
