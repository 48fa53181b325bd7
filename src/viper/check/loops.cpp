// `while` and `for`. Whatever is iterated contributes steps to run once and steps to run on each
// pass, so `zip` and `enumerate` are just concatenation, and each loop has its own position.
#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::loop(Syntax syntax) {
  Iteration iteration{.done = new_label()};
  const Jumps jumps{new_label(), new_label(), context_.jumps.on_fallthrough};
  const bool has_header = attempt([&] {
    if (syntax->is(Form::While)) {
      return iteration.advance.push_back(
          when(condition(syntax->child(0)), nothing(), jump(iteration.done)));
    }
    const Scoped depth(context_.block_depth, context_.block_depth + 1);
    iterate(syntax->child(1), iteration);
    Syntax target = syntax->child(0);
    while (target->is(Form::Parenthesis)) target = target->last();
    if (iteration.items.size() > 1 && !target->is(Form::Tuple)) {
      type_error(target->span, concat("this loop needs ", iteration.items.size(), " variables"));
    }
    iteration.advance.push_back(iteration.items.size() == 1
                                    ? assign(target, iteration.items[0], Binding::Target)
                                    : unpack(target, iteration.items, Binding::Target));
  });
  if (!has_header && syntax->is(Form::For)) throw Abandoned();
  {
    const Scoped inside(context_.jumps, jumps);
    iteration.advance.insert(iteration.advance.end(),
                             {block(syntax->child(syntax->count - 2)), label(*jumps.on_continue)});
  }
  return sequence({repeat(iteration), block(syntax->last()), label(*jumps.on_break)});
}

/// Gives the counter's value in this pass.
Tree Checker::count_up(Tree start, Tree step, Iteration& iteration) {
  const Tree counter = place_of(new_local(start->type));
  iteration.setup.push_back(store(counter, settle(start)));
  const Tree current = share(load(counter), iteration.advance);
  iteration.step.push_back(
      store(counter, represent(arithmetic(Token::Plus, current, step), start->type)));
  return current;
}

void Checker::iterate(Syntax iterable, Iteration& iteration) {
  const Scoped place(span_, iterable->span);
  const Syntax callee = iterable->is(Form::Call) ? iterable->child(0) : nullptr;
  if (callee != nullptr && names(callee, Builtin::Range))
    return iterate_range(operands(iterable, 1, 3), iteration);
  if (callee != nullptr && names(callee, Builtin::Zip)) {
    for (const Syntax each : operands(iterable, 1, 64)) iterate(each, iteration);
  } else if (callee != nullptr && names(callee, Builtin::Enumerate)) {
    Syntax first = iterable->count == 3 ? iterable->last() : nullptr;
    if (first != nullptr && first->is(Form::Keyword) && text(first->name()) == "start") {
      first = first->last();
    } else {
      operands(iterable, 1, 2);
    }
    const Tree start = first != nullptr ? value(first) : literal(0);
    index_value(start);
    iteration.items.push_back(count_up(start, literal(1), iteration));
    iterate(iterable->child(1), iteration);
  } else {
    iterate_object(value(iterable), iteration);
  }
}

void Checker::iterate_range(SyntaxList bounds, Iteration& iteration) {
  Steps limits;
  if (bounds.size() == 1) limits.push_back(literal(0));
  for (const Syntax each : bounds) {
    limits.push_back(share(as_character(value(each)), iteration.setup));
    index_value(limits.back());
  }
  const Tree step = limits.size() == 3 ? limits[2] : literal(1);
  const TypeRef item = common_type(limits[0], limits[1]);
  // Any other step could pass the end of the item's type, or go below zero.
  const bool is_unit = step->is(Op::Integer) && step->payload == 1;
  const TypeRef type = is_unit ? item : types_.int64;
  const Tree end = share(represent(limits[1], type), iteration.setup);
  if (step->is(Op::Integer) && step->payload == 0)
    type_error(step->span, "a range's step cannot be zero");
  if (!step->is(Op::Integer))
    iteration.setup.push_back(when(truth(step), nothing(), panic("a range's step cannot be zero")));
  const Tree current = count_up(represent(limits[0], type), represent(step, type), iteration);
  const Tree rises = compare(Token::Greater, step, literal(0));
  const Tree below = compare(Token::Less, current, end);
  const Tree above = compare(Token::Greater, current, end);
  const Tree goes_on = !rises->is(Op::Integer) ? make(Op::If, types_.boolean, {rises, below, above})
                       : rises->payload != 0   ? below
                                               : above;
  iteration.advance.push_back(when(goes_on, nothing(), jump(iteration.done)));
  Node* value = copy(represent(current, item));
  value->width = std::max(limits[0]->width, limits[1]->width);
  iteration.items.push_back(value);
}

void Checker::iterate_object(Tree object, Iteration& iteration) {
  const TypeRef type = object->type;
  const auto stop_unless = [&](Tree test) {
    iteration.advance.push_back(when(test, nothing(), jump(iteration.done)));
  };
  const auto yield = [&](Tree item) { iteration.items.push_back(share(item, iteration.advance)); };
  const bool is_list = is_library_class(type->object_class(), "list");
  const bool is_dict = is_library_class(type->object_class(), "dict");
  if (type->is(Kind::Array) || type->is_text() || is_list || is_dict) {
    const Tree base = share(object_pointer(decay(object)), iteration.setup);
    const Tree index = count_up(integer(types_.int64, 0), literal(1), iteration);
    if (is_list || is_dict) {
      stop_unless(compare(Token::Less, index,
                          represent(load(find_field(base, intern("count"))), types_.int64)));
      return yield(is_dict ? call_method(base, "key_at", {{.value = index}})
                           : load(pointee(offset(load(find_field(base, intern("data"))), index))));
    }
    if (type->is(Kind::Array))
      stop_unless(compare(Token::Less, index, literal(static_cast<int64_t>(type->length))));
    yield(load(pointee(offset(base, index))));
    if (type->is_text()) stop_unless(truth(iteration.items.back()));
    return;
  }
  if (find_method(type, "__iter__") == nullptr && find_method(type, "__next__") == nullptr) {
    type_error(object->span, concat(quoted(type), " cannot be iterated"));
  }
  Tree iterator = share(object_pointer(object), iteration.setup);
  if (find_method(type, "__iter__") != nullptr)
    iterator = share(object_pointer(call_method(iterator, "__iter__")), iteration.setup);
  const Tree next = settle(call_method(iterator, "__next__"));
  const Tree item = place_of(new_local(next->type));
  const Tree on_raise = when(call_library("_exceptions", "take_stop", {}), jump(iteration.done),
                             make(Op::Raise, types_.none));
  pending();
  iteration.advance.push_back(make(Op::Try, types_.none, {store(item, next), on_raise}));
  yield(load(item));
}

Tree Checker::repeat(Iteration& iteration) {
  iteration.advance.insert(iteration.advance.end(), iteration.step.begin(), iteration.step.end());
  iteration.setup.insert(
      iteration.setup.end(),
      {make(Op::Loop, types_.none, {sequence(iteration.advance)}), label(iteration.done)});
  return sequence(iteration.setup);
}

}  // namespace dropforge::viper
