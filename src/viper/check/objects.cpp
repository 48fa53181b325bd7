// Making objects: in the frame, with `new`, and owned ones that the function frees.
#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::call_type(Syntax callee, Arguments arguments, TypeRef wanted) {
  Symbol* symbol = symbol_of(callee);
  if (symbol != nullptr && symbol->is(Meaning::Class) &&
      symbol->syntax->child(Generics)->count != 0) {
    Class* expected = wanted != nullptr ? wanted->object_class() : nullptr;
    if (expected != nullptr && expected->origin == symbol)
      return construct(*expected, std::move(arguments));
    std::vector<Syntax> parameters;
    for (const Syntax each : symbol->syntax->child(Suite)->children()) {
      if (each->is(Form::Declare)) parameters.push_back(each);
      if (!each->is(Form::Function) || text(each->name()) != "__init__" ||
          each->child(Parameters)->count == 0)
        continue;
      parameters.assign(each->child(Parameters)->children(1).begin(),
                        each->child(Parameters)->children().end());
      break;
    }
    Class& record = specialise(*symbol, infer(*symbol, parameters, arguments));
    return construct(record, std::move(arguments));
  }
  TypeRef target = type(callee);
  while (arguments.size() > 1 && arguments.back().syntax->is(Form::Attribute) &&
         names(arguments.back().syntax, Builtin::Pointer)) {
    target = types_.pointer_to(target);
    arguments.pop_back();
  }
  if (target->is(Kind::Class)) return construct(*target->record, std::move(arguments));
  if (arguments.empty() && target->bytes != 0) return cast(literal(0), target);
  if (arguments.size() != 1 || arguments[0].keyword) type_error(span_, "a cast takes one value");
  Node* result =
      copy(cast(argument_value(arguments[0], target->is(Kind::Array) ? target : nullptr), target));
  return result;
}

Tree Checker::clear(Tree place) {
  require_vtables(place->type);
  return make(Op::Clear, types_.none, {place});
}

Tree Checker::construct(Class& record, Arguments arguments) {
  Steps steps;
  Symbol* allocator = find_method(complete(record).type, "__new__");
  if (allocator == nullptr) {
    const Tree object =
        place_of(new_variable(record.tagged != nullptr ? record.tagged->type : record.type));
    initialise(object, record, arguments, steps);
    return with_traits(sequence(steps, load(object)), kFresh);
  }
  // Both `__new__` and `__init__` see the arguments, which are evaluated once.
  const Function& maker = instantiate(*allocator, &record, {});
  Arguments passed{{.value = integer(types_.null, 0)}};
  for (Argument& argument : arguments) {
    const Tree operand = argument_value(argument, nullptr);
    argument.value = share(operand, steps);
    if (maker.parameters.size() > 1) passed.push_back(argument);
  }
  const TypeRef pointer = types_.pointer_to(record.type);
  const Tree storage = share(convert(call_symbol(*allocator, &record, passed), pointer), steps);
  Steps filling;
  const bool is_spent = passed.size() > 1 && find_method(record.type, "__init__") == nullptr;
  initialise(pointee(storage), record, is_spent ? Arguments() : arguments, filling);
  steps.push_back(when(truth(storage), sequence(filling)));
  return with_traits(sequence(steps, storage), kFresh);
}

void Checker::initialise(Tree place, Class& record, const Arguments& arguments, Steps& steps) {
  steps.push_back(clear(place));
  if (record.tagged != nullptr) {
    steps.push_back(
        store(member(place, {.type = types_.int32}), integer(types_.int32, record.tag)));
  }
  Symbol* method = find_method(record.type, "__init__");
  fill_fields(place, record, method != nullptr ? Arguments() : arguments, steps);
  if (method != nullptr)
    steps.push_back(
        call_method(represent(address(place), types_.pointer_to(record.type)), *method, arguments));
}

void Checker::fill_fields(Tree place, Class& record, const Arguments& arguments, Steps& steps) {
  std::vector<bool> is_given(record.fields.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    const Argument& argument = arguments[position];
    const Span span = argument.syntax != nullptr ? argument.syntax->span : span_;
    const size_t index = argument.keyword
                             ? std::ranges::find(record.fields, argument.keyword, &Field::name) -
                                   record.fields.begin()
                             : position;
    if (index >= is_given.size()) {
      type_error(span, argument.keyword
                           ? concat("'", record.name, "' has no field ", quoted(argument.keyword))
                           : concat("'", record.name, "' has ", is_given.size(), " field",
                                    is_given.size() == 1 ? "" : "s", ", not ", arguments.size()));
    }
    const Field& field = record.fields[index];
    if (is_given[index]) type_error(span, concat(quoted(field.name), " is given twice"));
    is_given[index] = true;
    steps.push_back(
        store(member(place, field), convert(argument_value(argument, field.type), field.type)));
  }
  for (size_t index = 0; index < is_given.size(); ++index) {
    const Field& field = record.fields[index];
    if (is_given[index] || field.fallback == nullptr) continue;
    const Scoped scope(context_.scope, field.definer->members);
    steps.push_back(store(member(place, field), value_as(field.fallback, field.type)));
  }
}

Tree Checker::allocation(Syntax syntax) {
  const Syntax made = syntax->child(0);
  const TypeRef target = type(made->child(0));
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
    const TypeRef manager =
        types_.pointer_to(specialise(library_symbol("memhub", "MemManager"), {}).type);
    allocator = share(value_as(syntax->last(), manager), steps);
    pointer = with_traits(call_method(allocator, "alloc", {{.value = size}}), kOnHeap);
  } else {
    pointer = runtime("allocate", {size, literal(alignment_of(held))});
  }
  pointer = share(represent(pointer, pointer_type), steps);
  const Tree object = make(Op::Pointee, held, {pointer});
  Steps filling;
  if (record != nullptr) {
    initialise(object, *record, arguments_of(made), filling);
  } else {
    filling.push_back(made->count == 1 ? clear(object)
                                       : store(object, value_as(operands(made, 1, 1)[0], held)));
  }
  steps.push_back(allocator != nullptr ? when(truth(pointer), sequence(filling))
                                       : sequence(filling));
  if (is_on_stack || (syntax->marks & kScopeLife) == 0) return sequence(steps, pointer);

  // A hidden variable owns the object until an assignment moves it.
  Variable& holder = new_variable(pointer_type);
  make_owner(holder);
  steps.insert(steps.end(), {drop(holder), store(place_of(holder), pointer),
                             store(place_of(*holder.owned), pointer)});
  const Tree source = place_of(*holder.allocator);
  steps.push_back(store(source, allocator != nullptr ? allocator : integer(source->type, 0)));
  return sequence(steps, load(holder));
}

void Checker::make_owner(Variable& variable) {
  if (variable.owned != nullptr) return;
  variable.owned = &new_variable(variable.type);
  variable.allocator =
      &new_variable(types_.pointer_to(specialise(library_symbol("memhub", "MemManager"), {}).type));
  variable.owned->starts_at_zero = variable.allocator->starts_at_zero = true;
  context_.cleanups->push_back(drop(variable));
}

Tree Checker::drop(Variable& owner) {
  Steps steps;
  const Tree object = share(load(*owner.owned), steps);
  Steps freeing{store(place_of(*owner.owned), integer(object->type, 0))};
  if (find_method(object->type, "__del__") != nullptr)
    freeing.push_back(call_method(object, "__del__"));
  freeing.push_back(call_library("memhub", "release", {load(*owner.allocator), object}));
  steps.push_back(when(truth(object), sequence(freeing)));
  return sequence(steps);
}

/// Null if the assignment has nothing to do with ownership.
Tree Checker::assign_owner(Variable& variable, Tree value) {
  Tree read = value;
  while (read->is(Op::Convert) || (read->is(Op::Sequence) && read->count > 0)) read = read->last();
  Variable* source =
      read->is(Op::Load) && read->last()->is(Op::Variable) ? &read->last()->variable() : nullptr;
  if (source != nullptr && source->owned == nullptr) source = nullptr;
  if ((source == nullptr && variable.owned == nullptr) || !variable.type->is(Kind::Pointer))
    return nullptr;
  if (source == &variable) return sequence({value});
  Steps steps;
  value = share(value, steps);
  if (variable.owned != nullptr) steps.push_back(drop(variable));
  steps.push_back(store(place_of(variable), value));
  if (source == nullptr) return sequence(steps);
  const Tree owned = place_of(*source->owned);
  if (variable.owner == context_.function || context_.function->is_initialiser) {
    make_owner(variable);
    steps.push_back(store(place_of(*variable.owned), represent(load(owned), variable.type)));
    steps.push_back(store(place_of(*variable.allocator), load(*source->allocator)));
  }
  steps.push_back(store(owned, integer(owned->type, 0)));
  if (source->name) steps.push_back(make(Op::Consume, types_.none, {}, bits(source)));
  return sequence(steps);
}

/// A temporary that goes into a container is copied into the container's allocator.
Tree Checker::kept_by(Tree container, Tree item) {
  const bool is_object = item->type->is(Kind::Class) && (!item->is(Op::Load) || item->has(kFresh));
  if (!is_object && !item->has(kScratchText)) return item;
  const Tree pool = load(find_field(container, intern("pool")));
  if (!is_object) return call_library("memhub", "copy_text", {pool, item});
  const Tree size = literal(static_cast<int64_t>(require_size(item->type)));
  return represent(call_library("memhub", "copy_bytes", {pool, object_pointer(item), size}),
                   types_.pointer_to(item->type));
}

Tree Checker::is_instance(Tree object, Syntax classes) {
  while (classes->is(Form::Parenthesis)) classes = classes->last();
  if (classes->is(Form::Tuple)) {
    Tree any = integer(types_.boolean, 0);
    for (const Syntax each : classes->children())
      any = logical(Op::Or, any, is_instance(object, each));
    return any;
  }
  const TypeRef wanted = type(classes);
  if (wanted->is(Kind::Class) && object->type->object_class() != nullptr)
    return is_instance(object, *wanted->record);
  return integer(types_.boolean, object->type == wanted->plain ? 1 : 0);
}

Tree Checker::is_instance(Tree object, Class& record) {
  Class& actual = complete(*object->type->object_class());
  object = object_pointer(object);
  if (record.tagged == &actual) {
    return compare(Token::Equal, load(member(pointee(object), {.type = types_.int32})),
                   literal(record.tag));
  }
  if (std::ranges::find(actual.lineage, &record) != actual.lineage.end())
    return integer(types_.boolean, 1);
  if (!actual.is_virtual || !complete(record).is_virtual) return integer(types_.boolean, 0);
  fill_vtable(record);
  return runtime("is_instance", {object, make(Op::Vtable, types_.raw_pointer, {}, bits(&record))});
}

}  // namespace dropforge::viper
