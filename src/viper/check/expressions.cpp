// Expressions. The result is a place wherever the source names one, so that reading, assigning and
// taking an address all see the same qualified type.
#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::expression(Syntax syntax, TypeRef wanted) {
  const auto nested = descend(syntax->span);
  const Scoped place(span_, syntax->span);
  switch (syntax->form) {
    case Form::Name: return symbol_value(*symbol_of(syntax), wanted);
    case Form::Integer:
      if (syntax->value > INT64_MAX)
        return with_traits(integer(types_.uint64, syntax->value), kLiteral);
      return literal(static_cast<int64_t>(syntax->value));
    case Form::Float: {
      Node* node = make(Op::Float, types_.float64, {}, syntax->value);
      node->traits = kLiteral;
      return node;
    }
    case Form::String: {
      Node* node = make(Op::String, types_.text, {}, syntax->value);
      if (syntax->marks == kSingleQuoted && text(syntax->name()).size() == 1)
        node->traits = kCharacter;
      return node;
    }
    case Form::Boolean: return integer(types_.boolean, syntax->value);
    case Form::None: return integer(types_.null, 0);
    case Form::FormatString: return format_string(syntax);
    case Form::Parenthesis: return expression(syntax->last(), wanted);
    case Form::Unary: return unary(syntax);
    case Form::Binary: return binary(syntax, wanted);
    case Form::Comparison: return comparison(syntax);
    case Form::Conditional: return conditional(syntax, wanted);
    case Form::Call: return call(syntax, wanted);
    case Form::Attribute: return attribute(syntax, wanted);
    case Form::List: return array_literal(syntax, wanted);
    case Form::Tuple: return tuple_literal(syntax, wanted);
    case Form::New: return allocation(syntax);
    case Form::Index:
      if (Symbol* symbol = symbol_of(syntax->child(0)); symbol && symbol->is(Meaning::Function)) {
        return function_value(instantiate(*symbol, nullptr, type_list(syntax->children(1))));
      }
      return subscript(value(syntax->child(0)), syntax);
    case Form::Lambda: {
      // A result of type Null stands for one that the body decides.
      const Type open{.kind = Kind::Callable, .element = types_.null};
      return function_value(
          nest(syntax, wanted != nullptr && wanted->is(Kind::Callable) ? wanted : &open));
    }
    case Form::Named: {
      Steps steps;
      {
        const Nested maybe_skipped(*this);
        steps.push_back(assign(syntax->child(0), syntax->last()));
      }
      return sequence(steps, value(syntax->child(0)));
    }
    default: type_error(span_, concat(quoted(span_), " is not a value"));
  }
}

Tree Checker::value(Syntax syntax, TypeRef wanted) {
  if (!syntax->is(Form::Name)) return load(expression(syntax, wanted));
  const Scoped place(span_, syntax->span);
  Symbol& symbol = symbol_named(syntax);
  return symbol.is(Meaning::Variable) ? load(*symbol.variable) : symbol_value(symbol, wanted);
}

Tree Checker::conditional(Syntax syntax, TypeRef wanted) {
  const Tree test = condition(syntax->child(0));
  Tree then = value(syntax->child(1), wanted);
  Tree otherwise = value(syntax->child(2), wanted);
  if (test->is(Op::Integer) && then->is_constant() && otherwise->is_constant()) {
    const Tree chosen = test->payload != 0 ? then : otherwise;
    // Beside a float an integer becomes one, whether or not the test is constant.
    const Tree other = test->payload != 0 ? otherwise : then;
    const bool becomes_float = chosen->type->is_integer() && other->is(Op::Float) &&
                               (wanted == nullptr || !wanted->is_integer());
    return becomes_float ? with_traits(represent(chosen, other->type), other->traits) : chosen;
  }
  TypeRef type = wanted != nullptr ? wanted->plain : nullptr;
  if (type == nullptr || !try_convert(then, type) || !try_convert(otherwise, type)) {
    const auto beside = [&](Tree mine, Tree other) {
      const bool is_letter =
          other->type->is_number() || (mine->has(kCharacter) && other->has(kCharacter));
      return is_letter ? as_character(mine) : decay(mine);
    };
    then = beside(then, otherwise);
    otherwise = beside(otherwise, then);
    type = then->type;
    if (type != otherwise->type && type->is_number() && otherwise->type->is_number()) {
      type = common_type(then, otherwise);
    } else if (type->is(Kind::Null) ||
               (!otherwise->type->is(Kind::Null) && try_convert(otherwise, type) == nullptr)) {
      type = otherwise->type;
    }
  }
  Node* node = make(Op::If, type, {test, convert(then, type), convert(otherwise, type)});
  node->traits = (then->traits | otherwise->traits) & kScratchText;
  node->width = std::min(node->width, width_of_either(then, otherwise));
  return node;
}

Tree Checker::array_literal(Syntax syntax, TypeRef wanted) {
  if (wanted != nullptr && is_list(wanted)) {
    Steps steps;
    const Tree list = share(construct(*wanted->object_class(), {}), steps);
    for (const Syntax item : syntax->children())
      steps.push_back(call_method(list, "append", {{item}}));
    return with_traits(sequence(steps, list), kFresh);
  }
  const bool is_typed = wanted != nullptr &&
                        (wanted->is(Kind::Array) || wanted->is(Kind::Pointer)) &&
                        !wanted->element->is(Kind::Void);
  TypeRef element = is_typed ? wanted->element : nullptr;
  Steps items;
  for (const Syntax item : syntax->children()) {
    items.push_back(is_typed ? value_as(item, element) : settle(value(item)));
    if (element == nullptr) element = items[0]->type;
    if (!is_typed && element != items.back()->type && element->is_number() &&
        items.back()->type->is_number()) {
      element = common_type(make(Op::Use, element), items.back());
    }
  }
  if (element == nullptr) type_error(span_, "an empty array needs a type");
  const bool has_length = is_typed && wanted->is(Kind::Array) && wanted->length != kUnknownLength;
  const TypeRef type = has_length ? wanted : types_.array_of(element, items.size());
  if (items.size() > type->length) {
    type_error(span_, concat(items.size(), " elements do not fit in ", quoted(type)));
  }
  require_size(type);
  for (Tree& item : items) item = convert(item, element);
  const bool is_swapped = (element->qualifiers & kBigEndian) != 0 && element->is_address();
  if (std::ranges::all_of(items, &Node::is_constant) && !holds_vtable(type) && !is_swapped) {
    return make(Op::Elements, type, items);
  }
  const Tree array = place_of(new_variable(type));
  Steps steps;
  if (items.size() < type->length) steps.push_back(clear(array));
  for (size_t index = 0; index < items.size(); ++index) {
    steps.push_back(
        store(make(Op::Member, element, {array}, index * size_of(element)), items[index]));
  }
  return sequence(steps, load(array));
}

Tree Checker::tuple_literal(Syntax syntax, TypeRef wanted) {
  const bool is_typed = wanted != nullptr && wanted->is(Kind::Class) &&
                        wanted->record->is_tuple() &&
                        wanted->record->arguments.size() == syntax->count;
  Steps items;
  for (const Syntax item : syntax->children()) {
    items.push_back(is_typed ? value_as(item, wanted->record->arguments[items.size()])
                             : settle(value(item)));
  }
  return pack(items, is_typed ? wanted->plain : nullptr);
}

/// Without a type, the tuple is that of the items' own types.
Tree Checker::pack(Steps items, TypeRef type) {
  if (type == nullptr) {
    TypeList members;
    for (const Tree item : items) members.push_back(item->type);
    type = tuple_type(members);
  }
  const Tree tuple = place_of(new_variable(type));
  for (size_t index = 0; index < items.size(); ++index) {
    items[index] = store(member(tuple, type->record->fields[index]), items[index]);
  }
  return sequence(items, load(tuple));
}

}  // namespace dropforge::viper
