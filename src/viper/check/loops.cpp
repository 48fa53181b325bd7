// `while` and `for`. Whatever is iterated contributes steps to run once and steps to run on each
// pass, so `zip` and `enumerate` are just concatenation, and each loop has its own position.
#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::loop(Syntax syntax) {
  Iteration iteration{.done = new_label()};
  const Jumps jumps{new_label(), new_label(), context_.jumps.on_fallthrough};
  {
    const Nested nested(*this);
    const Scoped depth(context_.loop_depth, context_.loop_depth + 1);
    if (syntax->is(Form::While)) {
      attempt([&] {
        iteration.advance.push_back(unless(condition(syntax->child(0)), jump(iteration.done)));
      });
    } else if (const Syntax target = without_parentheses(syntax->child(0));
               target->is(Form::Tuple)) {
      iterate(syntax->child(1), iteration);
      iteration.advance.push_back(iteration.items.size() == 1
                                      ? assign(target, iteration.items[0], Binding::Target)
                                      : unpack(target, iteration.items, Binding::Target));
    } else {
      iterate_as_one(syntax->child(1), iteration);
      iteration.advance.push_back(assign(target, iteration.items[0], Binding::Target));
    }
    const Scoped inside(context_.jumps, jumps);
    iteration.advance.insert(iteration.advance.end(),
                             {block(syntax->child(syntax->count - 2)), label(*jumps.on_continue)});
  }
  return sequence({repeat(iteration), block(syntax->last()), label(*jumps.on_break)});
}

/// Gives the counter's value in this pass.
Tree Checker::count_up(Tree start, Tree step, Iteration& iteration, uint8_t traits) {
  const Tree counter = place_of(new_local(start->type));
  iteration.setup.push_back(store(counter, settle(start)));
  const Tree current = share(load(counter), iteration.advance);
  const Tree next = with_traits(arithmetic(Token::Plus, current, step), traits);
  iteration.step.push_back(store(counter, represent(next, start->type)));
  return current;
}

void Checker::iterate(Syntax iterable, Iteration& iteration) {
  const Scoped place(span_, iterable->span);
  const Syntax callee = iterable->is(Form::Call) ? iterable->child(0) : nullptr;
  if (callee != nullptr && names(callee, Builtin::Range))
    return iterate_range(operands(iterable, 1, 3), iteration);
  if (callee != nullptr && names(callee, Builtin::Zip)) {
    for (const Syntax each : operands(iterable, 1, kMaxChain)) iterate_as_one(each, iteration);
  } else if (callee != nullptr && names(callee, Builtin::Enumerate)) {
    Syntax first = iterable->count == 3 ? iterable->last() : nullptr;
    if (first != nullptr && first->is(Form::Keyword) && text(first->name()) == "start") {
      first = first->last();
    } else {
      operands(iterable, 1, 2);
    }
    const Tree start = first != nullptr ? as_character(value(first)) : literal(0);
    index_value(start);
    iteration.items.push_back(
        count_up(represent(start, promoted(start->type)), literal(1), iteration, 0));
    iterate_as_one(iterable->child(1), iteration);
  } else if (const Syntax inner = without_parentheses(iterable); inner->is(Form::Tuple)) {
    iterate_object(array_literal(inner, nullptr), iteration);
  } else {
    iterate_object(value(iterable), iteration);
  }
}

/// Adds one item: a tuple, if the iterable gives several.
void Checker::iterate_as_one(Syntax iterable, Iteration& iteration) {
  const Steps earlier = std::exchange(iteration.items, {});
  iterate(iterable, iteration);
  if (iteration.items.size() > 1)
    iteration.items = {share(pack(iteration.items), iteration.advance)};
  iteration.items.insert(iteration.items.begin(), earlier.begin(), earlier.end());
}

void Checker::iterate_range(SyntaxList bounds, Iteration& iteration) {
  Steps limits;
  if (bounds.size() == 1) limits.push_back(literal(0));
  for (const Syntax each : bounds) {
    limits.push_back(share(as_character(value(each)), iteration.setup));
    index_value(limits.back());
  }
  const Tree step = limits.size() == 3 ? limits[2] : literal(1);
  TypeRef item = common_type(limits[0], limits[1]);
  const auto may_be_negative = [](Tree limit) {
    return limit->type->is_signed && (!limit->is(Op::Integer) || limit->integer() < 0);
  };
  if (!item->is_signed && (may_be_negative(limits[0]) || may_be_negative(limits[1])))
    item = types_.int64;
  if (step->is(Op::Integer) && step->payload == 0)
    type_error(step->span, "a range's step cannot be zero");
  if (!step->is(Op::Integer))
    iteration.setup.push_back(unless(truth(step), panic("a range's step cannot be zero")));
  // Any other step could pass the end of the item's type, or go below zero.
  const bool is_unit = step->is(Op::Integer) && step->payload == 1;
  const TypeRef type = is_unit || item->bytes >= types_.int64->bytes ? item : types_.int64;
  const bool stays_in_range =
      is_unit || (item->bytes < type->bytes && step->type->bytes < type->bytes);
  const Tree start = share(represent(limits[0], type), iteration.setup);
  const Tree end = share(represent(limits[1], type), iteration.setup);
  const Tree rises = share(compare(Token::Greater, step, literal(0)), iteration.setup);
  const auto by_direction = [&](Tree if_rising, Tree if_falling) -> Tree {
    if (rises->is(Op::Integer)) return rises->payload != 0 ? if_rising : if_falling;
    return make(Op::If, if_rising->type, {rises, if_rising, if_falling});
  };
  const auto is_before_end = [&](Tree at) {
    return by_direction(compare(Token::Less, at, end), compare(Token::Greater, at, end));
  };
  const Tree current =
      count_up(start, represent(step, type), iteration, stays_in_range ? kNoWrap : 0);
  if (stays_in_range) {
    iteration.advance.push_back(unless(is_before_end(current), jump(iteration.done)));
  } else {
    // The step past the end may wrap, so the passes are counted instead.
    const TypeRef wide = types_.uint64;
    const auto compute = [&](Token token, Tree left, Tree right) {
      return represent(arithmetic(token, represent(left, wide), represent(right, wide)), wide);
    };
    const Tree zero = integer(wide, 0);
    const Tree one = integer(wide, 1);
    const Tree distance =
        by_direction(compute(Token::Minus, end, start), compute(Token::Minus, start, end));
    const Tree stride = by_direction(represent(step, wide), compute(Token::Minus, zero, step));
    const Tree later_passes =
        compute(Token::SlashSlash, compute(Token::Minus, distance, one), stride);
    const Tree passes = share(
        make(Op::If, wide, {is_before_end(start), compute(Token::Plus, later_passes, one), zero}),
        iteration.setup);
    const Tree pass = count_up(zero, one, iteration, 0);
    iteration.advance.push_back(unless(compare(Token::Less, pass, passes), jump(iteration.done)));
  }
  iteration.items.push_back(
      with_width(represent(current, item), width_of_either(limits[0], limits[1])));
}

void Checker::iterate_object(Tree object, Iteration& iteration) {
  const TypeRef type = object->type;
  const auto stop_unless = [&](Tree test) {
    iteration.advance.push_back(unless(test, jump(iteration.done)));
  };
  const auto yield = [&](Tree item) { iteration.items.push_back(share(item, iteration.advance)); };
  if (type->is(Kind::Array) || type->is_text() || is_container(type)) {
    const Tree base = share(object_pointer(decay(object)), iteration.setup);
    const Tree index = count_up(integer(types_.int64, 0), literal(1), iteration);
    if (is_container(type)) {
      stop_unless(compare(Token::Less, index, represent(list_field(base, "count"), types_.int64)));
      return yield(!is_list(type) ? call_method(base, "key_at", {{.value = index}})
                                  : load(pointee(offset(list_field(base, "data"), index))));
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
