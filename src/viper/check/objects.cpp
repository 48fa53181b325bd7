// Making objects, in the frame or with `new`, and asking for their class.
#include <numeric>

#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::call_type(Syntax callee, Arguments arguments, TypeRef wanted) {
  Symbol* symbol = symbol_of(callee);
  if (symbol != nullptr && symbol->is(Meaning::Class) &&
      symbol->syntax->child(Generics)->count != 0) {
    Class& record = infer_class(*symbol, symbol->syntax, arguments, wanted);
    return construct(record, arguments);
  }
  TypeRef target = type(callee);
  while (arguments.size() > 1 && names(arguments.back().syntax, Builtin::Pointer)) {
    target = types_.pointer_to(target);
    arguments.pop_back();
  }
  if (target->is(Kind::Class)) return construct(*target->record, arguments);
  if (arguments.empty() && target->bytes != 0) return cast(literal(0), target);
  if (arguments.size() != 1 || arguments[0].keyword) type_error(span_, "a cast takes one value");
  return copy(
      cast(argument_value(arguments[0], target->is(Kind::Array) ? target : nullptr), target));
}

Tree Checker::clear(Tree place) {
  require_vtables(place->type);
  if (place->is(Op::Variable)) place->variable().needs_memory = true;
  return make(Op::Clear, types_.none, {place});
}

Tree Checker::construct(Class& record, Arguments arguments) {
  Steps steps;
  Symbol* allocator = find_method(complete(record).type, "__new__");
  if (allocator != nullptr && instantiate(*allocator, &record, {}).result()->is(Kind::Void)) {
    type_error(span_, concat("'", record.name, ".__new__' must return the object's storage"));
  }
  if (allocator == nullptr) {
    const Tree object =
        place_of(new_variable(record.tagged != nullptr ? record.tagged->type : record.type));
    initialise(object, record, arguments, steps);
    return with_traits(sequence(steps, load(object)), kFresh);
  }
  // Both `__new__` and `__init__` see the arguments, which are evaluated once.
  const Function& maker = instantiate(*allocator, &record, {});
  Arguments passed;
  if (maker.receiver == Receiver::Object) passed.push_back({.value = integer(types_.null, 0)});
  const size_t hidden = passed.size();
  for (Argument& argument : arguments) {
    const Tree operand = argument_value(argument, nullptr);
    argument.value = share(operand, steps);
    if (maker.parameters.size() > hidden) passed.push_back(argument);
  }
  const TypeRef pointer = types_.pointer_to(record.type);
  const Tree storage = share(convert(call_symbol(*allocator, &record, passed), pointer), steps);
  Steps filling;
  const bool is_spent = passed.size() > hidden && find_method(record.type, "__init__") == nullptr;
  initialise(pointee(storage), record, is_spent ? Arguments() : arguments, filling);
  steps.push_back(when(truth(storage), sequence(filling)));
  return with_traits(sequence(steps, storage), kFresh);
}

void Checker::initialise(Tree place, Class& record, const Arguments& arguments, Steps& steps) {
  Symbol* method = find_method(record.type, "__init__");
  Steps values = field_values(record, method != nullptr ? Arguments() : arguments, steps);
  uint64_t filled = 0;
  for (size_t index = 0; index < values.size(); ++index) {
    const Field& field = record.fields[index];
    if (values[index] == nullptr && field.fallback != nullptr) values[index] = field_default(field);
    if (values[index] != nullptr && field.type->bit_width == 0) filled += size_of(field.type);
  }
  if (filled != size_of(place->type) || filled == 0 || (record.marks & kUnion) != 0)
    steps.push_back(clear(place));
  if (record.tagged != nullptr) {
    steps.push_back(
        store(member(place, {.type = types_.int32}), integer(types_.int32, record.tag)));
  }
  for (size_t index = 0; index < values.size(); ++index) {
    if (values[index] != nullptr)
      steps.push_back(store(member(place, record.fields[index]), values[index]));
  }
  if (method == nullptr) return;
  steps.push_back(
      call_method(represent(address(place), types_.pointer_to(record.type)), *method, arguments));
}

Tree Checker::field_default(const Field& field) {
  const Scoped scope(context_.scope, field.definer->members);
  return value_as(field.fallback, field.type);
}

/// Which field each positional argument fills. An exception's message comes first if the arguments
/// start with one, and otherwise after the fields that its class declares.
std::vector<size_t> Checker::field_order(Class& record, Arguments& arguments) {
  std::vector<size_t> order(record.fields.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() < 2 || arguments.empty() ||
      !is_library_class(record.fields[0].definer, "Exception"))
    return order;
  arguments[0].value = argument_value(arguments[0], record.fields[1].type);
  const bool starts_with_message =
      arguments[0].value->type->is_text() &&
      (arguments.size() == order.size() || !record.fields[1].type->is_text());
  const size_t position =
      record.message_position.value_or(starts_with_message ? 0 : order.size() - 1);
  std::rotate(order.begin(), order.begin() + 1, order.begin() + position + 1);
  return order;
}

/// For each field, its argument or null. They are evaluated before the object is touched.
Steps Checker::field_values(Class& record, Arguments arguments, Steps& steps) {
  const std::vector<size_t> order = field_order(record, arguments);
  Steps values(order.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    const Argument& argument = arguments[position];
    const Span span = argument.syntax != nullptr ? argument.syntax->span : span_;
    const auto named = std::ranges::find(record.fields, argument.keyword, &Field::name);
    if (argument.keyword && named == record.fields.end()) {
      type_error(span, concat("'", record.name, "' has no field ", quoted(argument.keyword)));
    }
    if (!argument.keyword && position >= order.size()) {
      type_error(span, concat("'", record.name, "' has ", counted(order.size(), "field"), ", not ",
                              arguments.size()));
    }
    const size_t index = argument.keyword ? named - record.fields.begin() : order[position];
    const Field& field = record.fields[index];
    if (values[index] != nullptr) type_error(span, concat(quoted(field.name), " is given twice"));
    values[index] = share(convert(argument_value(argument, field.type), field.type), steps);
  }
  return values;
}

Tree Checker::allocation(Syntax syntax) {
  const Syntax made = syntax->child(0);
  Arguments arguments = arguments_of(made);
  Symbol* named = symbol_of(made->child(0));
  const bool is_generic =
      named != nullptr && named->is(Meaning::Class) && named->syntax->child(Generics)->count != 0;
  const TypeRef target = is_generic ? infer_class(*named, named->syntax, arguments, nullptr).type
                                    : type(made->child(0));
  Class* record = target->is(Kind::Class) ? target->record : nullptr;
  const TypeRef held =
      record != nullptr && record->tagged != nullptr ? record->tagged->type : target;
  const Tree size = literal(static_cast<int64_t>(require_size(held)));
  const TypeRef pointer_type = types_.pointer_to(held->is(Kind::Array) ? held->element : held);
  const bool is_on_stack = (syntax->marks & kOnStack) != 0;
  if (is_on_stack && (syntax->marks & kHeapLife) != 0) {
    fail(Problem::Lifetime, span_, "an object on the stack cannot have 'hlife'");
  }
  Steps steps;
  Tree allocator = nullptr;
  Tree pointer = nullptr;
  if (is_on_stack) {
    pointer = address(place_of(new_variable(held)));
  } else if (syntax->last() != nullptr) {
    allocator = share(value_as(syntax->last(), allocator_type()), steps);
    pointer = with_traits(call_method(allocator, "alloc", {{.value = size}}), kOnHeap);
  } else {
    pointer = runtime("allocate", {size, literal(alignment_of(held))});
  }
  pointer = share(represent(pointer, pointer_type), steps);
  const Tree object = make(Op::Pointee, held, {pointer});
  Steps filling;
  if (record != nullptr) {
    initialise(object, *record, arguments, filling);
  } else {
    filling.push_back(made->count == 1 ? clear(object)
                                       : store(object, value_as(operands(made, 1, 1)[0], held)));
  }
  steps.push_back(allocator != nullptr ? when(truth(pointer), sequence(filling))
                                       : sequence(filling));
  const bool is_owned = !is_on_stack && (syntax->marks & kScopeLife) != 0;
  const Tree result = is_owned ? own(pointer, allocator, steps) : pointer;
  return sequence(steps, result);
}

Tree Checker::is_instance(Tree object, Syntax classes) {
  classes = without_parentheses(classes);
  if (classes->is(Form::Tuple)) {
    if (classes->count > kMaxChain) too_deep(classes->span);
    Tree any = integer(types_.boolean, 0);
    for (const Syntax each : classes->children())
      any = logical(Op::Or, any, is_instance(object, each));
    return any;
  }
  const TypeRef wanted = type(classes);
  if (!wanted->is(Kind::Class) || object->type->object_class() == nullptr)
    return integer(types_.boolean, object->type == wanted->plain ? 1 : 0);
  const Tree answer = is_instance(object, *wanted->record);
  const bool reads_tag = object->type->is(Kind::Pointer) && answer->is(Op::Compare);
  return reads_tag ? logical(Op::And, truth(object), answer) : answer;
}

Tree Checker::is_instance(Tree object, Class& record) {
  Class& actual = complete(*object->type->object_class());
  const bool is_exact = object->type->is(Kind::Class);
  object = object_pointer(object);
  if (record.tagged == &actual) return compare(Token::Equal, tag_of(object), literal(record.tag));
  if (std::ranges::find(actual.lineage, &record) != actual.lineage.end())
    return integer(types_.boolean, 1);
  if (!actual.is_virtual && !is_exact && base_offset(record, actual)) {
    report(Problem::Warning, span_,
           concat("this is always false, since '", actual.name, "' has no vtable"),
           "declare it as a 'virtual class'");
  }
  if (!actual.is_virtual || !complete(record).is_virtual) return integer(types_.boolean, 0);
  fill_vtable(record);
  return runtime("is_instance", {object, make(Op::Vtable, types_.raw_pointer, {}, bits(&record))});
}

}  // namespace dropforge::viper
