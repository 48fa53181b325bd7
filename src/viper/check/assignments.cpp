// Assignments: what may be stored where, and the methods that stand in for a store.
#include "viper/check/checker.h"

namespace dropforge::viper {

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
    const bool is_typed = known != nullptr && text(target->name()) != "_";
    return assign(target, value(source, is_typed ? known->type : nullptr), Binding::Assignment);
  }
  if (target->is(Form::Tuple)) {
    source = without_parentheses(source);
    if (!source->is(Form::Tuple)) return assign(target, value(source), Binding::Assignment);
    Steps steps;
    Steps values;
    for (const Syntax each : source->children()) {
      Tree item = value(each);
      if (item->type->is_aggregate()) {  // Copied, since `a, b = b, a` overwrites it.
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
  // A loop's or pattern's variable, and `_`, are declared again when the type does not suit.
  if (variable != nullptr && variable->type != value->type) {
    const bool is_own = variable->owner == context_.function || context_.function->is_initialiser;
    const bool is_target = binding == Binding::Target && is_own;
    if (text(target->name()) == "_" ||
        (is_target && (variable->is_loop_target || !try_convert(value, variable->type)))) {
      variable = nullptr;
    }
  }
  if (variable == nullptr) {
    value = binding == Binding::Target ? settle(value) : inferred(value);
    variable = &introduce(target, value->type);
    if (!variable->is_initialised) {
      variable->is_loop_target = binding == Binding::Target;
      variable->holds_length = value->type == types_.int64 && value->width <= kLengthWidth;
    }
    variable->is_container |= value->has(kFresh) && is_container(value->type);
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
    const bool is_element = is_index && is_list(object->type);
    Symbol* setter = is_element || object->type->object_class() == nullptr ? nullptr
                     : is_index
                         ? find_method(object->type, "__setitem__")
                         : find_member(*object->type->object_class(),
                                       store_.names.find(concat(text(target->name()), ".setter")));
    if (setter != nullptr) {
      Arguments arguments = is_index ? arguments_of(target) : Arguments();
      arguments.push_back(source);
      return call_method(object, *setter, arguments);
    }
    if (is_element) {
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
  if (!place->is_place() || root_of(place)->is(Op::Temporary))
    type_error(place->span, "this cannot be assigned to");
  if ((qualifiers_of(place->type) & kConst) != 0)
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
    const bool is_field =
        record != nullptr && target->is(Form::Attribute) &&
        std::ranges::find(record->fields, target->name(), &Field::name) != record->fields.end();
    if (record != nullptr && !is_field) object = share(object, steps);
    if (target->is(Form::Attribute)) {
      current = attribute_of(object, target->name());
    } else if (!is_list(object->type) && find_method(object->type, "__setitem__") != nullptr) {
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
    const Tree last = assign_place(current, result);
    return sequence(steps, last);
  }
  return sequence(steps);
}

}  // namespace dropforge::viper
