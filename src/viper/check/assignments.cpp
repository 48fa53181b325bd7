// Declarations and assignments: which variable a name means, and what may be stored where.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

Syntax without_parentheses(Syntax syntax) {
  while (syntax->is(Form::Parenthesis)) syntax = syntax->last();
  return syntax;
}

bool is_read_only(TypeRef type) {
  return type->is(Kind::Array) ? is_read_only(type->element) : (type->qualifiers & kConst) != 0;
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
  const Symbol* outer = binding == Binding::Assignment ? module->find(name->name()) : nullptr;
  if (outer != nullptr && outer->is(Meaning::Variable) && !outer->variable->is_loop_target &&
      lookup(name->name()) == outer) {
    type_error(name->span, concat(quoted(name->name()), " is a variable of the module"),
               concat("add 'global ", text(name->name()), "', or choose another name"));
  }
  return nullptr;
}

Variable& Checker::introduce(Syntax name, TypeRef type) {
  const Scoped place(span_, name->span);
  Variable& variable = new_variable(type, name->name());
  variable.starts_at_zero = context_.block_depth > 0 && !type->is_aggregate();
  Symbol* known = context_.scope->find(name->name());
  if (known == nullptr || !known->is(Meaning::Unresolved))
    known = &add_symbol(*context_.scope, name->name(), {});
  known->meaning = Meaning::Variable;
  known->variable = &variable;
  return variable;
}

Tree Checker::initialise_variable(Variable& variable, Tree value) {
  value = convert(value, variable.type);
  if (const Tree moved = assign_owner(variable, value)) return moved;
  const bool is_swapped =
      (variable.type->qualifiers & kBigEndian) != 0 && variable.type->is_address();
  if (variable.global != nullptr && context_.block_depth == 0 && value->is_constant() &&
      !is_swapped) {
    variable.initial = value;
    return nothing();
  }
  if (value->has(kFresh) && value->is(Op::Sequence) && value->type->is(Kind::Class) &&
      variable.type == value->type && value->last()->is(Op::Load) &&
      value->last()->last()->is(Op::Variable) && value->child(0)->is(Op::Clear)) {
    // The object is made in the variable itself, so that what `__init__` keeps of `self` stays
    // true.
    const Tree made = value->last()->last();
    if (made->variable().owner != nullptr) std::erase(context_.function->locals, &made->variable());
    const_cast<Node*>(made)->payload = bits(&variable);
    return make(Op::Sequence, types_.none, value->children().first(value->count - 1));
  }
  hand_over(value, &variable);
  return store(place_of(variable), value);
}

TypeRef Checker::sized_by(TypeRef type, Syntax initialiser) {
  if (!type->is(Kind::Array) || type->length != kUnknownLength || initialiser == nullptr)
    return type;
  if (initialiser->is(Form::List)) return types_.array_of(type->element, initialiser->count);
  const Tree source = value(initialiser);
  if (source->is(Op::String))
    return types_.array_of(type->element, text(StringId(source->payload)).size() + 1);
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
  Variable* variable = nullptr;
  if (known != nullptr && known->syntax == syntax) {
    if (!resolve(*known).is(Meaning::Variable)) return nothing();
    variable = known->variable;
    if ((variable->global->marks & kExtern) != 0) {
      if (source != nullptr) type_error(source->span, "an extern variable has no initialiser");
      return nothing();
    }
  }
  Tree initial = nullptr;
  const bool is_checked = attempt([&] {
    if (variable != nullptr) return;
    const Annotation declared =
        syntax->child(1) != nullptr ? annotation(syntax->child(1)) : Annotation();
    const uint32_t marks = declared.marks | syntax->marks;
    if ((marks & (kDefinition | kTypeAlias | kExtern)) != 0) {
      resolve(add_symbol(*context_.scope, target->name(), {.syntax = syntax}));
      return;
    }
    if (declared.bit_width != 0 || (marks & ~kStatic) != 0 ||
        (declared.type == nullptr && source == nullptr)) {
      type_error(syntax->child(1) != nullptr ? syntax->child(1)->span : span_,
                 "only a type can stand here");
    }
    if (known == nullptr) assignable(target, Binding::Assignment);
    TypeRef held = declared.type != nullptr ? sized_by(declared.type, source) : nullptr;
    // The new variable is declared even if its value is wrong, so that its uses are checked.
    const bool has_value = source == nullptr || attempt([&] {
                             initial =
                                 held != nullptr ? value_as(source, held) : settle(value(source));
                           });
    if (held == nullptr && !has_value) throw Abandoned();
    if (held == nullptr) held = initial->type;
    const Scoped is_static(context_.function->is_initialiser,
                           context_.function->is_initialiser || marks != 0);
    variable = &introduce(target, held);
    if (marks != 0 && initial != nullptr && !initial->is_constant())
      type_error(source->span, "this is not known at compile time");
    if (marks != 0) std::exchange(variable, nullptr)->initial = initial;
    if (!has_value) variable = nullptr;
  });
  if (!is_checked && context_.scope->find(target->name()) == nullptr) {
    add_symbol(*context_.scope, target->name(), {.meaning = Meaning::Poisoned});
  }
  if (variable == nullptr || !is_checked) return nothing();
  if (source != nullptr)
    return initialise_variable(*variable,
                               initial != nullptr ? initial : value(source, variable->type));
  const bool is_zero =
      variable->global != nullptr && context_.block_depth == 0 && !holds_vtable(variable->type);
  return is_zero ? nothing() : clear(place_of(*variable));
}

Tree Checker::assignment(Syntax syntax) {
  const SyntaxList targets = syntax->children().first(syntax->count - 1);
  try {
    if (targets.size() == 1) return assign(targets[0], syntax->last());
    Steps steps;
    const Tree shared = share(value(syntax->last()), steps);
    for (const Syntax target : targets)
      steps.push_back(assign(target, shared, Binding::Assignment));
    return sequence(steps);
  } catch (const Abandoned&) {
    for (const Syntax target : targets) {
      for (const Syntax name :
           target->is(Form::Tuple) ? target->children() : SyntaxList(&target, 1)) {
        if (name->is(Form::Name) && lookup(name->name()) == nullptr)
          add_symbol(*context_.scope, name->name(), {.meaning = Meaning::Poisoned});
      }
    }
    throw;
  }
}

Tree Checker::assign(Syntax target, Syntax source) {
  target = without_parentheses(target);
  if (target->is(Form::Name)) {
    const Variable* known = assignable(target, Binding::Assignment);
    return assign(target, value(source, known != nullptr ? known->type : nullptr),
                  Binding::Assignment);
  }
  if (target->is(Form::Tuple)) {
    source = without_parentheses(source);
    if (!source->is(Form::Tuple)) return assign(target, value(source), Binding::Assignment);
    Steps steps;
    Steps values;
    for (const Syntax each : source->children()) {
      Tree item = value(each);
      if (item->type->is_aggregate()) {
        const Tree snapshot = place_of(new_local(item->type));
        steps.push_back(store(snapshot, item));
        item = load(snapshot);
      }
      values.push_back(share(item, steps));
    }
    steps.push_back(unpack(target, values, Binding::Assignment));
    return sequence(steps);
  }
  return assign_part(target, nullptr, {source});
}

Tree Checker::assign(Syntax target, Tree value, Binding binding) {
  target = without_parentheses(target);
  if (target->is(Form::Tuple)) {
    Steps steps;
    const Class* tuple = value->type->object_class();
    if (tuple == nullptr || !tuple->is_tuple())
      type_error(value->span, concat(quoted(value->type), " cannot be unpacked"));
    const Tree whole = pointee(share(object_pointer(value), steps));
    Steps values;
    for (const Field& field : tuple->fields)
      values.push_back(share(load(member(whole, field)), steps));
    steps.push_back(unpack(target, values, binding));
    return sequence(steps);
  }
  if (!target->is(Form::Name)) return assign_part(target, nullptr, {.value = value});
  Variable* variable = assignable(target, binding);
  // A loop's or pattern's variable, and `_`, are declared again when the type differs.
  const bool is_loose =
      variable != nullptr &&
      (text(target->name()) == "_" || (binding == Binding::Target && variable->is_loop_target));
  if (variable == nullptr || (is_loose && variable->type != value->type)) {
    value = settle(value);
    variable = &introduce(target, value->type);
    variable->is_loop_target = binding == Binding::Target;
    return initialise_variable(*variable, value);
  }
  const Scoped place(span_, target->span);
  return assign_place(place_of(*variable), value);
}

Tree Checker::unpack(Syntax targets, const Steps& values, Binding binding) {
  if (targets->count != values.size()) {
    type_error(targets->span,
               concat(values.size(), " values cannot be unpacked into ", targets->count));
  }
  Steps steps;
  for (size_t index = 0; index < values.size(); ++index)
    steps.push_back(assign(targets->child(index), values[index], binding));
  return sequence(steps);
}

/// Assigns to anything but a name. `object` is the base of the target, if it has been checked.
Tree Checker::assign_part(Syntax target, Tree object, const Argument& source) {
  const Scoped place(span_, target->span);
  const bool is_index = target->is(Form::Index);
  Tree destination = nullptr;
  Steps steps;
  if (is_index || (target->is(Form::Attribute) && symbol_of(target) == nullptr)) {
    if (object == nullptr) object = value(target->child(0));
    const bool is_list = is_index && is_library_class(object->type->object_class(), "list");
    Symbol* setter = is_list || object->type->object_class() == nullptr ? nullptr
                     : is_index
                         ? find_method(object->type, "__setitem__")
                         : find_member(*object->type->object_class(),
                                       store_.names.find(concat(text(target->name()), ".setter")));
    if (setter != nullptr) {
      Arguments arguments = is_index ? arguments_of(target) : Arguments();
      arguments.push_back(source);
      return call_method(object, *setter, std::move(arguments));
    }
    if (is_list) {
      object = share(object_pointer(object), steps);
      const TypeRef element = object->type->element->record->arguments[0];
      const Tree item = share(kept_by(object, argument_value(source, element)), steps);
      steps.push_back(assign_place(subscript(object, target), item));
      return sequence(steps);
    }
    if (is_index && object->type->is(Kind::Pointer) && target->count == 2) {
      destination = pointee(offset(object, value(target->last())));
    } else {
      destination = is_index ? subscript(object, target) : attribute_of(object, target->name());
    }
  } else {
    destination = expression(target);
  }
  return assign_place(destination, argument_value(source, destination->type));
}

Tree Checker::assign_place(Tree place, Tree value) {
  Tree root = place;
  while (root->is(Op::Member)) root = root->last();
  if (!place->is_place() || root->is(Op::Temporary))
    type_error(place->span, "this cannot be assigned to");
  if (is_read_only(place->type))
    type_error(place->span, concat("this is ", quoted(place->type), ", and cannot be changed"));
  value = convert(value, place->type);
  if (place->is(Op::Variable)) {
    if (const Tree moved = assign_owner(place->variable(), value)) return moved;
  }
  return store(place, value);
}

Tree Checker::update(Syntax syntax) {
  const Syntax target = without_parentheses(syntax->child(0));
  Steps steps;
  Tree object = nullptr;
  Tree current = nullptr;
  Arguments indices;
  if (target->is(Form::Index) || (target->is(Form::Attribute) && symbol_of(target) == nullptr)) {
    const Scoped place(span_, target->span);
    object = value(target->child(0));
    const Class* record = object->type->object_class();
    if (record != nullptr) object = share(object, steps);
    if (target->is(Form::Attribute)) {
      current = attribute_of(object, target->name());
    } else if (!is_library_class(record, "list") &&
               find_method(object->type, "__setitem__") != nullptr) {
      for (const Syntax each : target->children(1))
        indices.push_back({.value = share(value(each), steps)});
      current = call_method(object, "__getitem__", indices);
    } else {
      current = subscript(object, target);
    }
  } else {
    if (target->is(Form::Name) && assignable(target, Binding::Assignment) == nullptr) {
      const bool is_outer = symbol_of(target)->is(Meaning::Variable);
      type_error(target->span,
                 concat(quoted(target->name()),
                        is_outer ? " belongs to an enclosing scope" : " is not a variable"),
                 is_outer ? "declare it 'nonlocal' or 'global'" : "");
    }
    current = expression(target);
  }
  if (current->is_place()) current = share_place(current, steps);
  const Tree operand = value(syntax->last());
  Symbol* in_place =
      current->type->is_number()
          ? nullptr
          : find_method(current->type, concat("__i", method_stem(syntax->token), "__"));
  Tree result = in_place != nullptr ? call_method(load(current), *in_place, {{.value = operand}})
                                    : operate(syntax->token, load(current), operand);
  if (in_place != nullptr && try_convert(result, current->type) == nullptr) {
    steps.push_back(result);
    return sequence(steps);
  }
  if (!indices.empty()) {
    indices.push_back({.value = result});
    steps.push_back(call_method(object, "__setitem__", indices));
  } else if (!current->is_place() && object != nullptr && target->is(Form::Attribute)) {
    steps.push_back(assign_part(target, object, {.value = result}));
  } else {
    steps.push_back(assign_place(current, result));
  }
  return sequence(steps);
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
