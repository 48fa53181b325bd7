// Calls: finding the callee, matching arguments to parameters, and inferring type arguments.
#include "viper/check/checker.h"

namespace dropforge::viper {

Checker::Arguments Checker::arguments_of(Syntax call) {
  Arguments arguments;
  arguments.reserve(call->count);
  for (const Syntax each : call->children(1)) {
    arguments.push_back(each->is(Form::Keyword) ? Argument{each->last(), nullptr, each->name()}
                                                : Argument{each});
  }
  return arguments;
}

Tree Checker::call(Syntax syntax, TypeRef wanted) {
  Syntax callee = syntax->child(0);
  Symbol* symbol = symbol_of(callee);
  if (symbol != nullptr && symbol->is(Meaning::Function))
    return call_symbol(*symbol, nullptr, arguments_of(syntax));
  if (symbol != nullptr && symbol->is(Meaning::Builtin) && symbol->builtin >= Builtin::Print) {
    return call_builtin(symbol->builtin, syntax);
  }
  const bool is_variant = callee->is(Form::Attribute) && callee->last()->is(Form::Index) &&
                          is_type(callee->last()) && type(callee->last())->record != nullptr &&
                          !type(callee->last())->record->variants.empty() &&
                          find_method(type(callee->last()), text(callee->name())) == nullptr;
  if (is_variant || is_type(callee)) return call_type(callee, arguments_of(syntax), wanted);
  TypeList given;
  if (callee->is(Form::Index)) {
    symbol = symbol_of(callee->child(0));
    const bool is_function = symbol != nullptr && symbol->is(Meaning::Function);
    if (is_function || (callee->child(0)->is(Form::Attribute) && is_type(callee->last()))) {
      given = type_list(callee->children(1));
      if (is_function) return call_symbol(*symbol, nullptr, arguments_of(syntax), given);
      callee = callee->child(0);
    }
  }
  if (callee->is(Form::Attribute) && symbol_of(callee) == nullptr) {
    return call_attribute(callee, arguments_of(syntax), given, wanted);
  }
  return call_value(value(callee), arguments_of(syntax), wanted);
}

Tree Checker::call_attribute(Syntax callee, Arguments arguments, const TypeList& given,
                             TypeRef wanted) {
  const Syntax outer = callee->last();
  const StringId name = callee->name();
  if (text(name) == "__sizeof__" && arguments.empty()) {
    return literal(
        static_cast<int64_t>(require_size(is_type(outer) ? type(outer) : expression(outer)->type)));
  }
  if (outer->is(Form::Call) && outer->count == 1 && names(outer->child(0), Builtin::Super)) {
    const Function* method = context_.function;
    while (method->parent != nullptr) method = method->parent;
    if (method->owner == nullptr || method->receiver == Receiver::None ||
        method->receiver == Receiver::Class) {
      type_error(outer->span, "'super()' needs a method's 'self'");
    }
    Symbol* inherited = find_member(*method->owner, name, method->definer);
    if (inherited == nullptr && text(name) == "__init__" && arguments.empty()) return nothing();
    if (inherited == nullptr || !inherited->is(Meaning::Function)) {
      fail(Problem::Name, callee->span,
           concat("no base of '", method->definer->name, "' has a method ", quoted(name)));
    }
    arguments.insert(arguments.begin(), {.value = load(*method->parameters[0].variable)});
    return call_symbol(*inherited, method->owner, std::move(arguments), given);
  }
  if (is_type(outer)) {
    Class* record = type(outer)->record;
    Symbol* method = record != nullptr ? find_member(*record, name) : nullptr;
    if (method == nullptr || !method->is(Meaning::Function))
      return call_value(value(callee), std::move(arguments), wanted);
    // `Base.method(self)` runs on the class of self, wherever the base lies in it.
    if (Class* mine = context_.function->owner;
        mine != nullptr && mine->has_several_bases && !arguments.empty() &&
        arguments[0].syntax->is(Form::Name) &&
        value(arguments[0].syntax)->type->object_class() == mine &&
        std::ranges::find(mine->lineage, record) != mine->lineage.end()) {
      record = mine;
    }
    return call_symbol(*method, record, std::move(arguments), given);
  }
  Tree object = value(outer);
  Class* record =
      object->type->is(Kind::Enum) ? object->type->record : object->type->object_class();
  if (record != nullptr) {
    Symbol* method = find_member(*record, name);
    if (method != nullptr && method->is(Meaning::Function) &&
        (method->syntax->child(Generics)->count != 0 ||
         instantiate(*method, record, {}).receiver != Receiver::Property)) {
      return call_method(object, *method, std::move(arguments), given);
    }
    if ((record->marks & kTagged) != 0 && text(name) == "kind" && arguments.empty()) {
      return load(member(pointee(object_pointer(object)), {.type = types_.int32}));
    }
  } else if (const Tree letters = decay(object);
             letters->type->is_text() || letters->type->is_character) {
    const char* module = letters->type->is_text() ? "_str" : "_char";
    Symbol* method = find_export(library(module), name, callee->span);
    if (method != nullptr && method->is(Meaning::Function)) {
      arguments.insert(arguments.begin(), {.value = letters});
      return call_symbol(*method, nullptr, std::move(arguments));
    }
  }
  const Scoped place(span_, callee->span);
  return call_value(load(attribute_of(object, name)), std::move(arguments), wanted);
}

Tree Checker::call_method(Tree object, std::string_view name, Arguments arguments) {
  Symbol* method = find_method(object->type, name);
  if (method == nullptr)
    type_error(span_, concat(quoted(object->type), " has no method '", name, "'"));
  return call_method(object, *method, std::move(arguments));
}

Tree Checker::call_method(Tree object, Symbol& method, Arguments arguments, const TypeList& given) {
  Class* record =
      object->type->is(Kind::Enum) ? object->type->record : object->type->object_class();
  Steps steps;
  if (method.syntax->child(Generics)->count == 0) {
    const Receiver receiver = instantiate(method, record, {}).receiver;
    if (receiver == Receiver::None || receiver == Receiver::Class) {
      return sequence({object}, call_symbol(method, record, std::move(arguments)));
    }
  }
  // A value's class is known, so only a pointer needs the vtable.
  const bool is_exact =
      object->is(Op::Load) && object->last()->is(Op::Variable) && object->type->is(Kind::Class);
  object = object_pointer(object);
  if (object->type->is(Kind::Pointer) && object->type->element->qualifiers == kConst) {
    object = represent(object, types_.pointer_to(record->type));
  }
  const bool is_list = is_library_class(record, "list");
  if ((is_list || is_library_class(record, "dict")) && !arguments.empty()) {
    const std::string_view name = text(method.name);
    if (name == "append" || name == "insert" || name == "set" || name == "__setitem__") {
      object = share(object, steps);
      const Tree item = argument_value(arguments.back(), is_list ? record->arguments[0] : nullptr);
      arguments.back().value = kept_by(object, item);
    }
  }
  arguments.insert(arguments.begin(), {.value = object});
  return sequence(steps, call_symbol(method, record, std::move(arguments), given,
                                     is_exact ? Dispatch::Static : Dispatch::Dynamic));
}

Tree Checker::call_symbol(Symbol& symbol, Class* owner, Arguments arguments, TypeList given,
                          Dispatch dispatch) {
  if (given.empty() && symbol.syntax->child(Generics)->count != 0) {
    given = infer(symbol, symbol.syntax->child(Parameters)->children(), arguments);
  }
  Function& function = instantiate(symbol, owner, given);
  if (dispatch == Dispatch::Static || !complete(*owner).is_virtual)
    return call_function(function, arguments);
  const auto slot = std::ranges::find(owner->slots, symbol.name);
  if (slot == owner->slots.end()) return call_function(function, arguments);

  Steps steps;
  const Tree self = arguments[0].value = share(arguments[0].value, steps);
  const TypeRef table = types_.pointer_to(function.type);
  const Tree entries = load(make(Op::Pointee, table, {self}));
  Steps operands = match_arguments(function, arguments, steps);
  operands.insert(
      operands.begin(),
      load(pointee(offset(entries, literal(kVtableHeaderWords + (slot - owner->slots.begin()))))));
  context_.function->calls_indirectly = true;
  Node* node = make(Op::CallIndirect, function.result(), operands);
  node->traits = kPlainCode | function.result_traits;
  return sequence(steps, node);
}

Tree Checker::call_function(Function& function, const Arguments& arguments) {
  Steps steps;
  Steps operands = match_arguments(function, arguments, steps);
  require(function);
  if (function.callers.empty() || function.callers.back() != context_.function) {
    function.callers.push_back(context_.function);
  }
  if (function.parent != nullptr &&
      (function.progress != Progress::Done || !function.captures.empty())) {
    operands.push_back(address(place_of(*function.record)));
  }
  Node* node = make(Op::Call, function.result(), operands, bits(&function));
  node->traits = function.result_traits;
  return sequence(std::move(steps), node);
}

Tree Checker::argument_value(const Argument& argument, TypeRef wanted) {
  return argument.value != nullptr ? argument.value : value(argument.syntax, wanted);
}

Tree Checker::variadic_argument(const Argument& argument) {
  const Tree plain = object_pointer(decay(settle(argument_value(argument, nullptr))));
  return represent(plain, plain->type->is(Kind::Float) ? types_.float64 : promoted(plain->type));
}

Tree Checker::for_c(Tree argument) {
  if (argument->is(Op::Closure)) {
    type_error(argument->span, "a closure that captures cannot be passed to C");
  }
  if (argument->is(Op::Function)) return with_traits(argument, kForC);
  if (!argument->type->is(Kind::Callable) || argument->is_constant()) return argument;
  return represent(runtime("plain_code", {argument, location()}), argument->type);
}

Steps Checker::match_arguments(Function& function, const Arguments& arguments, Steps& steps) {
  const size_t count = function.parameters.size();
  const bool is_c = function.is_declaration() && !function.module->is_interface;
  const bool has_keywords =
      std::ranges::any_of(arguments, [](const Argument& each) { return !!each.keyword; });
  const size_t hidden = function.receiver == Receiver::Object ? 1 : 0;
  Steps operands(count);
  for (size_t position = 0; position < arguments.size(); ++position) {
    const Argument& argument = arguments[position];
    const Span span = argument.syntax != nullptr ? argument.syntax->span : span_;
    size_t index = position;
    if (argument.keyword) {
      index = std::ranges::find(function.parameters, argument.keyword, &Parameter::name) -
              function.parameters.begin();
      if (index == count) {
        NearMiss near(text(argument.keyword));
        for (const Parameter& each : function.parameters) near.consider(text(each.name));
        type_error(span,
                   concat("'", function.name, "' has no parameter ", quoted(argument.keyword)),
                   near.help());
      }
      if (operands[index] != nullptr)
        type_error(span, concat(quoted(argument.keyword), " is given twice"));
    } else if (position > 0 && arguments[position - 1].keyword) {
      fail(Problem::Syntax, span, "a positional argument cannot follow a keyword");
    } else if (index >= count) {
      if (!function.type->is_variadic) {
        type_error(span,
                   concat("'", function.name, "' takes ", count - hidden, " argument",
                          count - hidden == 1 ? "" : "s", ", not ", arguments.size() - hidden));
      }
      operands.push_back(is_c ? for_c(variadic_argument(argument)) : variadic_argument(argument));
      continue;
    }
    Parameter& parameter = function.parameters[index];
    Tree operand = convert(argument_value(argument, parameter.type), parameter.type);
    if (is_c) operand = for_c(operand);
    if (operand->is(Op::Closure) && !function.is_declaration() && !function.is_address_taken &&
        function.owner == nullptr) {
      if (parameter.variable == nullptr) {
        parameter.variable = &variables_.emplace_back(Variable{
            parameter.name, static_cast<uint32_t>(variables_.size()), parameter.type, &function});
      }
      hand_over(operand, parameter.variable);
    }
    if (parameter.is_consumed) {
      Tree source = operand;
      while (source->is(Op::Convert)) source = source->last();
      if (source->is(Op::Load) && source->last()->is(Op::Variable)) {
        Variable& variable = source->last()->variable();
        if (variable.owned != nullptr) {
          fail(Problem::Lifetime, span,
               concat(quoted(variable.name), " is owned, and is freed when the function ends"));
        }
        Steps taken;
        operand = share(operand, taken);
        taken.push_back(make(Op::Consume, types_.none, {}, bits(&variable)));
        operand = sequence(taken, operand);
      }
    }
    operands[index] = has_keywords ? share(operand, steps) : operand;
  }
  for (size_t index = 0; index < count; ++index) {
    if (operands[index] != nullptr) continue;
    const Parameter& parameter = function.parameters[index];
    if (parameter.fallback == nullptr) {
      type_error(span_,
                 concat("'", function.name, "' needs an argument for ", quoted(parameter.name)));
    }
    const Scoped site(call_span_, span_);
    const Scoped allocator(call_allocator_, context_.allocator);
    const Scoped scope(context_.scope, function.scope);
    operands[index] = value_as(parameter.fallback, parameter.type);
  }
  return operands;
}

Tree Checker::call_value(Tree callee, Arguments arguments, TypeRef wanted) {
  if (find_method(callee->type, "__call__") != nullptr)
    return call_method(callee, "__call__", std::move(arguments));
  if (callee->is(Op::Load) && callee->last()->is(Op::Variable)) --callee->last()->variable().copies;
  if (callee->type->points_to(Kind::Void)) {
    // A rawptr says nothing, so the arguments and the place of the result give the signature.
    Type shape{.kind = Kind::Callable,
               .bytes = kPointerSize,
               .element = wanted != nullptr ? wanted->plain : types_.int32};
    for (Argument& argument : arguments) {
      argument.value = decay(settle(argument_value(argument, nullptr)));
      shape.parameters.push_back(argument.value->type);
    }
    callee = represent(callee, types_.intern(std::move(shape)));
  }
  const TypeRef shape = callee->type;
  if (!shape->is(Kind::Callable))
    type_error(callee->span, concat(quoted(shape), " cannot be called"));
  const size_t count = shape->parameters.size();
  if (arguments.size() < count || (arguments.size() > count && !shape->is_variadic)) {
    type_error(span_, concat(quoted(shape), " takes ", count, " argument", count == 1 ? "" : "s",
                             ", not ", arguments.size()));
  }
  Steps operands{callee};
  for (const Argument& argument : arguments) {
    if (argument.keyword) type_error(argument.syntax->span, "this call takes no keywords");
    const TypeRef parameter =
        operands.size() <= count ? shape->parameters[operands.size() - 1] : nullptr;
    operands.push_back(parameter != nullptr
                           ? convert(argument_value(argument, parameter), parameter)
                           : variadic_argument(argument));
  }
  context_.function->calls_indirectly = true;
  return make(Op::CallIndirect, shape->element, operands);
}

Tree Checker::call_library(const std::string& module, std::string_view name,
                           std::initializer_list<Tree> values) {
  Arguments arguments;
  for (const Tree each : values) arguments.push_back({.value = each});
  return call_symbol(library_symbol(module, name), nullptr, std::move(arguments));
}

Checker::TypeList Checker::infer(const Symbol& generic, SyntaxList parameters,
                                 Arguments& arguments) {
  const SyntaxList names = generic.syntax->child(Generics)->children();
  TypeList found(names.size());
  // Literals come second, so that `largest(x, 1)` takes x's type.
  for (const bool takes_literals : {false, true}) {
    for (size_t position = 0; position < arguments.size(); ++position) {
      Argument& argument = arguments[position];
      const auto parameter =
          !argument.keyword ? parameters.begin() + std::min(position, parameters.size())
                            : std::ranges::find(parameters, argument.keyword,
                                                [](Syntax each) { return each->child(0)->name(); });
      if (parameter == parameters.end() || (*parameter)->child(1) == nullptr) continue;
      if (argument.value == nullptr && argument.syntax->is(Form::Lambda)) continue;
      argument.value = argument_value(argument, nullptr);
      if (argument.value->is_constant() != takes_literals) continue;
      const Tree sample = settle(argument.value);
      const Scoped scope(context_.scope, generic.scope);
      unify((*parameter)->child(1), sample->type, names, found);
    }
  }
  for (size_t index = 0; index < names.size(); ++index) {
    if (found[index] != nullptr) continue;
    type_error(span_, concat("nothing here says what ", quoted(names[index]->name()), " is"),
               concat("write it: ", text(generic.name), "[...](...)"));
  }
  return found;
}

void Checker::unify(Syntax pattern, TypeRef actual, SyntaxList names, TypeList& found) {
  const auto inside = [](TypeRef type) {
    return type->is(Kind::Pointer) || type->is(Kind::Array) ? type->element : type;
  };
  const auto is_generic = [&](Syntax each) {
    return each->is(Form::Name) &&
           std::ranges::find(names, each->name(), &SyntaxNode::name) != names.end();
  };
  const auto is_pointer = [&](Syntax each) {
    return !is_generic(each) && (each->is(Form::Name) || each->is(Form::Attribute)) &&
           this->names(each, Builtin::Pointer);
  };
  if (is_generic(pattern)) {
    TypeRef& slot =
        found[std::ranges::find(names, pattern->name(), &SyntaxNode::name) - names.begin()];
    if (slot == nullptr)
      slot = actual->is(Kind::Array) ? types_.pointer_to(actual->element) : actual;
  } else if (pattern->is(Form::PointerTo) || pattern->is(Form::ArrayOf)) {
    unify(pattern->last(), inside(actual), names, found);
  } else if (pattern->is(Form::Qualified) || pattern->is(Form::Parenthesis)) {
    unify(pattern->last(), actual->plain, names, found);
  } else if (pattern->is(Form::Binary, Token::Bar)) {
    const bool adds_level = is_pointer(pattern->child(0)) || is_pointer(pattern->last());
    for (const Syntax side : pattern->children())
      unify(side, adds_level ? inside(actual) : actual, names, found);
  } else if (pattern->is(Form::Index) && !is_generic(pattern->child(0))) {
    const Symbol* head = symbol_of(pattern->child(0));
    const auto each = [&](SyntaxList patterns, const TypeList& actuals) {
      for (size_t index = 0; index < std::min(patterns.size(), actuals.size()); ++index)
        unify(patterns[index], actuals[index], names, found);
    };
    if (head == nullptr) return;
    if (head->is(Builtin::Pointer) || head->is(Builtin::Array))
      return unify(pattern->child(1), inside(actual), names, found);
    if (head->is(Builtin::Callable) && actual->is(Kind::Callable) &&
        pattern->child(1)->is(Form::List)) {
      each(pattern->child(1)->children(), actual->parameters);
      unify(pattern->last(), actual->element, names, found);
    } else if (Class* record = actual->object_class()) {
      for (const Class* ancestor : complete(*record).lineage) {
        if (ancestor->origin == head || ancestor->is_tuple())
          each(pattern->children(1), ancestor->arguments);
      }
    }
  }
}

}  // namespace dropforge::viper
