// What a dot reaches: fields, properties, the members of a class, and `__doc__`.
#include "viper/check/checker.h"

namespace dropforge::viper {

/// Of a function or a class, or of the Block of a module.
Tree Checker::documentation(Syntax definition) {
  const Syntax suite = definition->is(Form::Block) ? definition : suite_of(definition);
  const bool has_text = suite != nullptr && suite->count > 0 && suite->child(0)->is(Form::String);
  return has_text ? string(text(suite->child(0)->name())) : integer(types_.text, 0);
}

Tree Checker::attribute(Syntax syntax, TypeRef wanted) {
  const Syntax object = syntax->last();
  const Symbol* outer = symbol_of(object);
  if (outer != nullptr && outer->is(Meaning::Variable))
    return attribute_of(load(*outer->variable), syntax->name());
  if (Symbol* symbol = symbol_of(syntax)) return symbol_value(*symbol, wanted);
  if (outer != nullptr && text(syntax->name()) == "__doc__") {
    if (outer->is(Meaning::Module)) return documentation(outer->module->syntax);
    if (outer->is(Meaning::Function) || outer->is(Meaning::Class))
      return documentation(outer->syntax);
  }
  if (outer == nullptr && object->is(Form::Attribute) && text(syntax->name()) == "__doc__") {
    const Syntax holder = object->last();
    const TypeRef owner = is_type(holder) ? type(holder) : value(holder)->type;
    if (const Symbol* method = find_method(owner, text(object->name()))) {
      return documentation(method->syntax);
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

Tree Checker::object_place(Tree object) {
  return object->type->is(Kind::Class) ? place_of(object) : pointee(object);
}

Tree Checker::find_field(Tree object, StringId name) {
  Class* record = object->type->object_class();
  if (record == nullptr) return nullptr;
  if (record->progress != Progress::Done) complete(*record);
  if (!record->variants.empty()) return variant_field(object, name);
  const auto field = std::ranges::find(record->fields, name, &Field::name);
  if (field == record->fields.end()) return nullptr;
  if (Variable* holder = variable_loaded_by(object)) --holder->copies;
  return member(object_place(object), *field);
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
  if (found.size() == 1) return member(object_place(object), first);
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
  Class* record = object->type->member_class();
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
      return sequence({object}, documentation(record->origin->syntax));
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

}  // namespace dropforge::viper
