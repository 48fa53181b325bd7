// Declaring variables. Their scope is the function, so a name that is annotated again with the same
// type is the same variable; with another type it is a namesake, and flow.cpp sees to it that no
// path reads the one after writing the other.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

/// The first statement after `use` that declares or assigns its name, outside nested definitions.
Syntax later_binding(Syntax statement, Syntax use) {
  if (statement == nullptr || statement->form < Form::Block || statement->form >= Form::Function ||
      statement->is(Form::Cif) || statement->span.end <= use->span.begin) {
    return nullptr;
  }
  if (statement->is(Form::Declare) || statement->is(Form::Assign)) {
    const Syntax target = statement->child(0);
    const bool binds =
        target->is(Form::Name) && target->name() == use->name() && statement->marks == 0;
    return binds && statement->span.begin > use->span.begin ? statement : nullptr;
  }
  for (const Syntax each : statement->children()) {
    if (const Syntax found = later_binding(each, use)) return found;
  }
  return nullptr;
}

}  // namespace

/// The variable that assigning to the name changes, or null if that introduces one.
Variable* Checker::assignable(Syntax name, Binding binding) {
  Symbol* symbol = context_.function->is_initialiser ? find_in(*context_.scope, name->name())
                                                     : context_.scope->find(name->name());
  if (symbol != nullptr) {
    if (symbol->is(Meaning::Unresolved) && symbol->syntax->is(Form::Assign)) return nullptr;
    symbol = &resolve(*symbol);
    if (symbol->is(Meaning::Variable)) return symbol->variable;
    if (!context_.function->is_initialiser || input_ == Input::Prompt) return nullptr;
    type_error(name->span, concat(quoted(name->name()), " is not a variable"));
  }
  const Scope* module = context_.scope->module->scope;
  Symbol* outer = binding == Binding::Assignment ? module->find(name->name()) : nullptr;
  if (outer != nullptr && lookup(name->name()) == outer && resolve(*outer).is(Meaning::Variable) &&
      !resolve(*outer).variable->is_loop_target) {
    type_error(name->span, concat(quoted(name->name()), " is a variable of the module"),
               concat("add 'global ", text(name->name()), "', or choose another name"));
  }
  return nullptr;
}

/// A loop or a nested function may use a variable before the text declares it. Null if there is no
/// such variable, or its type cannot be told yet.
Symbol* Checker::declare_ahead(Syntax name) {
  Function* owner = context_.function;
  Scope* scope = context_.scope;
  Syntax binding = nullptr;
  for (bool may_run_later = context_.loop_depth > 0; binding == nullptr; may_run_later = true) {
    if (owner == nullptr || owner->syntax == nullptr) return nullptr;
    if (may_run_later) binding = later_binding(owner->suite, name);
    if (binding != nullptr) break;
    scope = owner->scope;
    owner = owner->parent;
  }
  const Scoped in_function(context_.function, owner);
  const Scoped in_scope(context_.scope, scope);
  const Syntax source = binding->last();
  TypeRef held = nullptr;
  if (binding->is(Form::Declare)) {
    const Annotation declared = annotation(binding->child(1));
    if (declared.type != nullptr && declared.marks == 0) held = sized_by(declared.type, source);
  } else if (source->form <= Form::Boolean) {  // A name or a literal, so checking it has no effect.
    held = inferred(value(source))->type;
  }
  if (held == nullptr) return nullptr;
  Variable& variable = introduce(name, held);
  variable.is_initialised = variable.starts_at_zero = variable.needs_memory = true;
  return scope->find(name->name());
}

Variable& Checker::introduce(Syntax name, TypeRef type) {
  const Scoped place(span_, name->span);
  Symbol* known = context_.scope->find(name->name());
  Variable* earlier = known != nullptr && known->is(Meaning::Variable) ? known->variable : nullptr;
  Variable* variable = earlier;
  while (variable != nullptr && variable->type != type) {
    variable = variable->namesake != earlier ? variable->namesake : nullptr;
  }
  if (earlier != nullptr && earlier->owner != context_.function &&
      !context_.function->is_initialiser) {
    if (variable == earlier) return *variable;
    type_error(span_, concat(quoted(name->name()), " is ", quoted(earlier->type),
                             " outside this function, so it cannot be ", quoted(type)));
  }
  if (variable == nullptr) {
    variable = &new_variable(type, name->name());
    variable->block = context_.block;
    variable->loop_depth = context_.loop_depth;
    variable->needs_memory =
        variable->owner == nullptr || type->is_aggregate() || type != type->plain;
    if (earlier != nullptr) {
      variable->namesake = earlier->namesake != nullptr ? earlier->namesake : earlier;
      earlier->namesake = variable;
      context_.function->has_lifetimes = true;
    }
  }
  if (known == nullptr || !known->is(Meaning::Unresolved)) {
    known = &add_symbol(*context_.scope, name->name(), {});
  }
  known->meaning = Meaning::Variable;
  known->variable = variable;
  return *variable;
}

/// Without a value, it starts at zero.
Tree Checker::initialise_variable(Variable& variable, Tree value) {
  const bool is_first = !std::exchange(variable.is_initialised, true) &&
                        (variable.owner == context_.function || context_.function->is_initialiser);
  const bool is_data = is_first && variable.global != nullptr && context_.block == 0;
  if (value == nullptr) {
    if (is_data && !holds_vtable(variable.type)) return nothing();
    if (variable.type->is_aggregate()) return clear(place_of(variable));
    value = cast(literal(0), variable.type);
  }
  value = convert(value, variable.type);
  if (const Tree moved = assign_owner(variable, value)) return moved;
  if (is_data && value->is_constant()) {
    variable.initial = value;
    return nothing();
  }
  const Variable* made =
      value->has(kFresh) && value->is(Op::Sequence) ? variable_read_by(value) : nullptr;
  if (made != nullptr && is_first && variable.type == made->type && made->type->is(Kind::Class)) {
    // The object is made in the variable itself, so that what `__init__` keeps of `self` stays
    // true. All the steps share the one node that names the temporary.
    std::vector<Variable*>& locals = context_.function->locals;
    if (made->owner != nullptr)
      locals.erase(std::find(locals.rbegin(), locals.rend(), made).base() - 1);
    const_cast<Node*>(value->last()->last())->payload = bits(&variable);
    return make(Op::Sequence, types_.none, value->children().first(value->count - 1));
  }
  hand_over(value, &variable);
  return store(place_of(variable), value);
}

TypeRef Checker::sized_by(TypeRef type, Syntax initialiser) {
  if (!type->is(Kind::Array) || type->length != kUnknownLength || initialiser == nullptr) {
    return type;
  }
  if (initialiser->is(Form::List)) return types_.array_of(type->element, initialiser->count);
  const Tree source = value(initialiser);
  if (source->is(Op::String)) {
    return types_.array_of(type->element, text(StringId(source->payload)).size() + 1);
  }
  return source->type->is(Kind::Array) ? types_.array_of(type->element, source->type->length)
                                       : type;
}

Tree Checker::declaration(Syntax syntax) {
  const Syntax target = syntax->child(0);
  const Syntax source = syntax->last();
  if (!target->is(Form::Name)) {
    if (source == nullptr) type_error(span_, "only a name can be declared");
    return assign(target, value_as(source, type(syntax->child(1))), Binding::Assignment);
  }
  Symbol* known = context_.scope->find(target->name());
  if (known == nullptr || known->syntax != syntax) {
    Tree result = nullptr;
    if (attempt([&] { result = declare_variable(syntax); })) return result;
    if (context_.scope->find(target->name()) == nullptr) {
      add_symbol(*context_.scope, target->name(), {.meaning = Meaning::Poisoned});
    }
    return nothing();
  }
  // The module's names were collected earlier.
  if (!resolve(*known).is(Meaning::Variable)) return nothing();
  Variable& variable = *known->variable;
  if ((variable.global->marks & kExtern) == 0) {
    return initialise_variable(variable,
                               source != nullptr ? value(source, variable.type) : nullptr);
  }
  if (source != nullptr) type_error(source->span, "an extern variable has no initialiser");
  return nothing();
}

Tree Checker::declare_variable(Syntax syntax) {
  const Syntax target = syntax->child(0);
  const Syntax written = syntax->child(1);
  const Syntax source = syntax->last();
  const Annotation declared = written != nullptr ? annotation(written) : Annotation();
  const uint32_t marks = declared.marks | syntax->marks;
  if ((marks & (kDefinition | kTypeAlias | kExtern)) != 0) {
    context_.function->has_definitions = true;
    resolve(add_symbol(*context_.scope, target->name(), {.syntax = syntax}));
    return nothing();
  }
  if (declared.bit_width != 0 || (marks & ~kStatic) != 0 ||
      (declared.type == nullptr && source == nullptr)) {
    type_error(written != nullptr ? written->span : span_, "only a type can stand here");
  }
  if (context_.scope->find(target->name()) == nullptr) assignable(target, Binding::Assignment);
  TypeRef held = declared.type != nullptr ? sized_by(declared.type, source) : nullptr;
  Tree initial = nullptr;
  if (held == nullptr) {
    initial = inferred(value(source));
    held = initial->type;
  } else if (source != nullptr) {
    // The variable is declared even if its value is wrong, so that its uses are checked.
    attempt([&] { initial = value_as(source, held); });
  }
  if (marks == kStatic) {
    declare_static(syntax, held, initial);
    return nothing();
  }
  Variable& variable = introduce(target, held);
  if (!syntax->decorators().empty()) {
    variable.alignment = attributes_of(syntax).alignment;
    if (variable.global != nullptr) variable.global->attributes = attributes_of(syntax);
  }
  return initialise_variable(variable, initial);
}

/// As in C, a function's `static` variable keeps its value from call to call.
void Checker::declare_static(Syntax syntax, TypeRef type, Tree initial) {
  if ((initial != nullptr && !initial->is_constant()) || holds_vtable(type)) {
    type_error(initial != nullptr ? initial->span : span_, "this is not known at compile time");
  }
  const StringId name = syntax->child(0)->name();
  const Scoped as_global(context_.function->is_initialiser, true);
  Variable& variable = new_variable(type);
  variable.name = name;
  variable.initial = initial;
  variable.global->attributes = attributes_of(syntax);
  add_symbol(*context_.scope, name, {.meaning = Meaning::Variable, .variable = &variable});
}

/// `global` and `nonlocal`: the function's scope takes the outer symbol as its own.
Tree Checker::share_scope(Syntax syntax) {
  for (const Syntax name : syntax->children()) {
    const bool is_global = syntax->is(Form::Global);
    Symbol* symbol = nullptr;
    if (Scope* outer = is_global ? context_.scope->module->scope : context_.scope->parent) {
      const Scoped scope(context_.scope, outer);
      symbol = symbol_of(name);
    }
    if (symbol == nullptr || !symbol->is(Meaning::Variable) ||
        (symbol->variable->owner == nullptr) != is_global) {
      fail(Problem::Name, name->span,
           concat(quoted(name->name()), " is not a variable of ",
                  is_global ? "the module" : "an enclosing function"));
    }
    context_.scope->set(name->name(), symbol);
  }
  return nothing();
}

}  // namespace dropforge::viper
