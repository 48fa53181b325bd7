// Indexing and slicing, of arrays, pointers, tuples, lists and objects.
#include "viper/check/checker.h"

namespace dropforge::viper {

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
