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
    case Form::Float:
      return with_traits(make(Op::Float, types_.float64, {}, syntax->value), kLiteral);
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

Tree Checker::conditional(Syntax syntax, TypeRef wanted) {
  const Tree test = condition(syntax->child(0));
  Tree then = value(syntax->child(1), wanted);
  Tree otherwise = value(syntax->child(2), wanted);
  if (test->is(Op::Integer) && then->is_constant() && otherwise->is_constant()) {
    return test->payload != 0 ? then : otherwise;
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
  return pack(std::move(items), is_typed ? wanted->plain : nullptr);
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

Tree Checker::documentation(Syntax suite) {
  const bool has_text = suite != nullptr && suite->count > 0 && suite->child(0)->is(Form::String);
  return has_text ? string(text(suite->child(0)->name())) : integer(types_.text, 0);
}

Tree Checker::attribute(Syntax syntax, TypeRef wanted) {
  if (Symbol* symbol = symbol_of(syntax)) return symbol_value(*symbol, wanted);
  const Syntax object = syntax->last();
  const Symbol* outer = symbol_of(object);
  if (outer != nullptr && text(syntax->name()) == "__doc__") {
    if (outer->is(Meaning::Module)) return documentation(outer->module->syntax);
    if (outer->is(Meaning::Function) || outer->is(Meaning::Class))
      return documentation(outer->syntax->child(Suite));
  }
  if (outer == nullptr && object->is(Form::Attribute) && text(syntax->name()) == "__doc__") {
    const Syntax holder = object->last();
    const TypeRef owner = is_type(holder) ? type(holder) : value(holder)->type;
    if (const Symbol* method = find_method(owner, text(object->name()))) {
      return documentation(method->syntax->child(Suite));
    }
  }
  if (!is_type(object)) return attribute_of(value(object), syntax->name());
  const TypeRef owner = type(object);
  Symbol* symbol = owner->record != nullptr ? find_member(*owner->record, syntax->name()) : nullptr;
  if (symbol != nullptr) return symbol_value(resolve(*symbol), wanted);
  NearMiss near(text(syntax->name()));
  if (owner->record != nullptr) {
    for (const auto& entry : owner->record->members->entries) near.consider(text(entry.first));
  }
  fail(Problem::Name, span_, concat(quoted(owner), " has no ", quoted(syntax->name())),
       near.help());
}

Tree Checker::find_field(Tree object, StringId name) {
  Class* record = object->type->object_class();
  if (record == nullptr) return nullptr;
  if (!complete(*record).variants.empty()) return variant_field(object, name);
  const auto field = std::ranges::find(record->fields, name, &Field::name);
  if (field == record->fields.end()) return nullptr;
  if (object->is(Op::Load) && object->last()->is(Op::Variable)) --object->last()->variable().copies;
  return member(object->type->is(Kind::Class) ? place_of(object) : pointee(object), *field);
}

/// Where the variants that have the field keep it at different offsets, the tag decides.
Tree Checker::variant_field(Tree object, StringId name) {
  const Class& record = *object->type->object_class();
  std::vector<std::pair<const Class*, const Field*>> found;
  for (const Class* variant : record.variants) {
    const auto field = std::ranges::find(variant->fields, name, &Field::name);
    if (field == variant->fields.end()) continue;
    if (!found.empty() && found[0].second->type != field->type) {
      type_error(span_, concat("the variants of '", record.name, "' disagree on ", quoted(name)),
                 "use 'match'");
    }
    if (found.empty() || found[0].second->offset != field->offset)
      found.emplace_back(variant, &*field);
  }
  if (found.empty()) return nullptr;
  const Field& first = *found[0].second;
  if (found.size() == 1)
    return member(object->type->is(Kind::Class) ? place_of(object) : pointee(object), first);
  Steps steps;
  const Tree pointer = share(object_pointer(object), steps);
  const Tree distance = place_of(new_local(types_.int64));
  for (const auto& [variant, field] : found) {
    const Tree choice = store(distance, integer(types_.int64, field->offset));
    steps.push_back(
        field == &first
            ? choice
            : when(compare(Token::Equal, tag_of(pointer), literal(variant->tag)), choice));
  }
  const Tree moved = sequence(steps, make(Op::Offset, pointer->type, {pointer, load(distance)}, 1));
  return member(pointee(moved), {.type = first.type});
}

Tree Checker::attribute_of(Tree object, StringId name) {
  if (const Tree field = find_field(object, name)) return field;
  Class* record =
      object->type->is(Kind::Enum) ? object->type->record : object->type->object_class();
  NearMiss near(text(name));
  if (record != nullptr) {
    if (Symbol* symbol = find_member(*record, name)) {
      if (!symbol->is(Meaning::Function))
        return sequence({object}, symbol_value(resolve(*symbol), nullptr));
      if (symbol->syntax->child(Generics)->count == 0 &&
          instantiate(*symbol, record, {}).receiver == Receiver::Property) {
        return call_method(object, *symbol, {});
      }
      type_error(span_, concat(quoted(name), " is a method"), "call it with '()'");
    }
    if (text(name) == "__doc__" && !record->is_tuple()) {
      return sequence({object}, documentation(record->origin->syntax->child(Suite)));
    }
    for (const Field& field : record->fields) near.consider(text(field.name));
    for (const Class* ancestor : record->lineage) {
      for (const auto& entry : ancestor->members->entries) near.consider(text(entry.first));
    }
  }
  fail(Problem::Name, span_,
       concat(quoted(record != nullptr ? record->type : object->type), " has no ", quoted(name)),
       near.help());
}

Tree Checker::index_value(Tree value) {
  value = as_character(value);
  if (!value->type->is_integer()) {
    type_error(value->span, concat("expected an integer, found ", quoted(value->type)));
  }
  return represent(value, types_.int64);
}

Tree Checker::list_field(Tree list, std::string_view name) {
  return load(with_traits(find_field(list, intern(name)), kListField));
}

Tree Checker::list_element(Tree list, Tree index) {
  Steps steps;
  list = share(object_pointer(list), steps);
  index = share(index_value(index), steps);
  const Tree count = list_field(list, "count");
  const Tree is_outside = compare(Token::GreaterEqual, represent(index, types_.uint64), count);
  steps.push_back(when(is_outside, panic("list index out of range")));
  return with_traits(pointee(sequence(steps, offset(list_field(list, "data"), index))),
                     kListElement);
}

Tree Checker::subscript(Tree base, Syntax syntax) {
  const TypeRef type = base->type;
  const Syntax index = syntax->last();
  if (index->is(Form::Slice) && syntax->count == 2) return slice(base, index);
  if (Symbol* method = find_method(type, "__getitem__")) {
    return call_method(base, *method, arguments_of(syntax));
  }
  if (syntax->count > 2) type_error(span_, concat(quoted(type), " takes one index"));
  if (is_list(type)) return list_element(base, value(index));
  const bool is_tuple = type->is(Kind::Class) && type->record->is_tuple();
  if (!type->is(Kind::Array) && !type->is(Kind::Pointer) && !is_tuple) {
    type_error(span_, concat(quoted(type), " cannot be indexed"),
               type->is(Kind::Class) ? "define '__getitem__'" : "");
  }
  const Tree position = index_value(is_tuple ? constant(index) : value(index));
  if (!type->is(Kind::Pointer) && position->is(Op::Integer)) {
    if (position->payload >= (is_tuple ? type->record->fields.size() : type->length)) {
      type_error(index->span, concat("index ", position->integer(), " is outside ", quoted(type)));
    }
    if (is_tuple) return member(place_of(base), type->record->fields[position->payload]);
    return make(Op::Member, type->element, {place_of(base)},
                position->payload * require_size(type->element));
  }
  return pointee(offset(decay(base), position));
}

Tree Checker::slice(Tree base, Syntax bounds) {
  base = decay(base);
  const Syntax end = bounds->child(1);
  if (!base->type->is(Kind::Pointer) || is_list(base->type) ||
      find_method(base->type, "__getitem__") != nullptr) {
    type_error(span_, concat(quoted(base->type), " cannot be sliced"));
  }
  if (bounds->last() != nullptr) type_error(bounds->last()->span, "a slice has no step");
  const Tree start =
      bounds->child(0) != nullptr ? index_value(value(bounds->child(0))) : literal(0);
  if (end == nullptr) return offset(base, start);
  if (!base->type->is_text()) type_error(end->span, "only a slice of a 'str' has an end");
  return with_traits(
      call_library("_text", "slice", {scratch_text(), base, start, index_value(value(end))}),
      kScratchText);
}

}  // namespace dropforge::viper
