// Calls: finding the callee, which may be a function, a method, a type or a value.
#include "viper/check/checker.h"

namespace dropforge::viper {

Tree Checker::call(Syntax syntax, TypeRef wanted) {
  Syntax callee = syntax->child(0);
  Symbol* symbol = symbol_of(callee);
  if (symbol != nullptr && symbol->is(Meaning::Function))
    return call_symbol(*symbol, nullptr, arguments_of(syntax));
  if (symbol != nullptr && symbol->is(Meaning::Builtin) && symbol->builtin >= Builtin::Print) {
    return call_builtin(symbol->builtin, syntax);
  }
  if (symbol != nullptr && symbol->is(Meaning::Type))
    return call_type(callee, arguments_of(syntax), wanted);
  if (const Symbol* object = callee->is(Form::Attribute) ? symbol_of(callee->last()) : nullptr;
      object != nullptr && object->is(Meaning::Variable)) {
    Arguments arguments = arguments_of(syntax);
    return call_attribute(callee, arguments, {}, wanted);
  }
  const bool is_variant = callee->is(Form::Attribute) && callee->last()->is(Form::Index) &&
                          is_type(callee->last()) && type(callee->last())->record != nullptr &&
                          !type(callee->last())->record->variants.empty() &&
                          find_method(type(callee->last()), text(callee->name())) == nullptr;
  if (is_variant || is_type(callee)) return call_type(callee, arguments_of(syntax), wanted);
  Arguments arguments = arguments_of(syntax);
  if (Class* variant = generic_variant(callee, arguments, wanted)) {
    return construct(*variant, arguments);
  }
  TypeList given;
  if (callee->is(Form::Index)) {
    symbol = symbol_of(callee->child(0));
    const bool is_function = symbol != nullptr && symbol->is(Meaning::Function);
    if (is_function || (callee->child(0)->is(Form::Attribute) && is_type(callee->last()))) {
      given = type_list(callee->children(1));
      if (is_function) return call_symbol(*symbol, nullptr, arguments, given);
      callee = callee->child(0);
    }
  }
  if (callee->is(Form::Attribute) && symbol_of(callee) == nullptr) {
    return call_attribute(callee, arguments, given, wanted);
  }
  return call_value(value(callee), arguments, wanted);
}

Tree Checker::call_super(Syntax callee, Arguments& arguments, const TypeList& given) {
  const Function* method = context_.function;
  while (method->parent != nullptr) method = method->parent;
  if (method->owner == nullptr || method->receiver == Receiver::None ||
      method->receiver == Receiver::Class) {
    type_error(callee->last()->span, "'super()' needs a method's 'self'");
  }
  const Tree self = load(*method->parameters[0].variable);
  Symbol* inherited = find_member(*method->owner, callee->name(), method->definer);
  if (inherited != nullptr && inherited->is(Meaning::Function)) {
    arguments.prepend({.value = self});
    return call_symbol(*inherited, method->owner, arguments, given);
  }
  if (text(callee->name()) != "__init__" ||
      (method->definer->bases.empty() && !arguments.empty())) {
    fail(Problem::Name, callee->span,
         concat("no base of '", method->definer->name, "' has a method ", quoted(callee->name())));
  }
  if (arguments.empty()) return nothing();
  // A base without `__init__` takes its fields as arguments.
  Class& base = *method->definer->bases[0];
  Steps steps;
  const Steps values = field_values(base, arguments, steps);
  for (size_t index = 0; index < values.size(); ++index) {
    if (values[index] == nullptr) continue;
    const Tree field = find_field(load(*method->parameters[0].variable), base.fields[index].name);
    steps.push_back(store(field, values[index]));
  }
  return sequence(steps);
}

Tree Checker::call_attribute(Syntax callee, Arguments& arguments, const TypeList& given,
                             TypeRef wanted) {
  const Syntax outer = callee->last();
  const StringId name = callee->name();
  if (text(name) == "__sizeof__" && arguments.empty()) {
    return literal(
        static_cast<int64_t>(require_size(is_type(outer) ? type(outer) : expression(outer)->type)));
  }
  if (outer->is(Form::Call) && outer->count == 1 && names(outer->child(0), Builtin::Super)) {
    return call_super(callee, arguments, given);
  }
  if (is_type(outer)) {
    Class* record = type(outer)->record;
    Symbol* method = record != nullptr ? find_member(*record, name) : nullptr;
    if (method == nullptr || !method->is(Meaning::Function))
      return call_value(value(callee), arguments, wanted);
    // `Base.method(self)` runs on the class of self, wherever the base lies in it.
    if (Class* mine = context_.function->owner;
        mine != nullptr && mine->has_several_bases && !arguments.empty() &&
        arguments[0].syntax->is(Form::Name) &&
        value(arguments[0].syntax)->type->object_class() == mine &&
        std::ranges::find(mine->lineage, record) != mine->lineage.end()) {
      record = mine;
    }
    return call_symbol(*method, record, arguments, given);
  }
  Tree object = value(outer);
  Class* record = object->type->member_class();
  if (record != nullptr) {
    Symbol* method = find_member(*record, name);
    if (method != nullptr && method->is(Meaning::Function) &&
        (method->syntax->child(Generics)->count != 0 ||
         instantiate(*method, record, {}).receiver != Receiver::Property)) {
      return call_method(object, *method, arguments, given);
    }
    if ((record->marks & kTagged) != 0 && text(name) == "kind" && arguments.empty()) {
      return tag_of(object);
    }
  } else if (const Tree letters = decay(object);
             letters->type->is_text() || letters->type->is_character) {
    const char* module = letters->type->is_text() ? "_str" : "_char";
    Symbol* method = find_export(library(module), name, callee->span);
    if (method != nullptr && method->is(Meaning::Function)) {
      arguments.prepend({.value = letters});
      return call_symbol(*method, nullptr, arguments);
    }
  }
  const Scoped place(span_, callee->span);
  return call_value(load(attribute_of(object, name)), arguments, wanted);
}

Tree Checker::call_method(Tree object, std::string_view name, const Arguments& arguments) {
  Symbol* method = find_method(object->type, name);
  if (method == nullptr)
    type_error(span_, concat(quoted(object->type), " has no method '", name, "'"));
  return call_method(object, *method, arguments);
}

Tree Checker::call_method(Tree object, Symbol& method, Arguments arguments, const TypeList& given) {
  Class* record = object->type->member_class();
  Steps steps;
  if (method.syntax->child(Generics)->count == 0) {
    const Receiver receiver = instantiate(method, record, {}).receiver;
    if (receiver == Receiver::None || receiver == Receiver::Class) {
      return sequence({object}, call_symbol(method, record, arguments));
    }
  }
  // A value's class is known, so only a pointer needs the vtable.
  const bool is_exact = variable_loaded_by(object) != nullptr && object->type->is(Kind::Class);
  object = object_pointer(object);
  if (object->type->is(Kind::Pointer) && object->type->element->qualifiers == kConst) {
    object = represent(object, types_.pointer_to(record->type));
  }
  if (const std::string_view name = text(method.name);
      is_list(object->type) && (name == "append" || name == "insert" || name == "set")) {
    object = share(object, steps);
    for (Argument& argument : arguments) {
      const bool is_item =
          argument.keyword ? text(argument.keyword) == "item" : &argument == &arguments.back();
      const Tree given = argument_value(argument, is_item ? record->arguments[0] : nullptr);
      argument.value = is_item ? kept_by(object, given) : given;
    }
  }
  arguments.prepend({.value = object});
  return sequence(steps, call_symbol(method, record, arguments, given,
                                     is_exact ? Dispatch::Static : Dispatch::Dynamic));
}

Tree Checker::call_symbol(Symbol& symbol, Class* owner, Arguments arguments, TypeList given,
                          Dispatch dispatch) {
  if (given.empty() && symbol.syntax->child(Generics)->count != 0) {
    given = infer(symbol, symbol.syntax->child(Parameters)->children(), arguments);
  }
  Function& function = instantiate(symbol, owner, given);
  const bool is_virtual = dispatch == Dispatch::Dynamic && complete(*owner).is_virtual &&
                          std::ranges::find(owner->slots, symbol.name) != owner->slots.end();
  if (forwards_arguments(function, arguments)) {
    if (is_virtual) fail(Problem::Unsupported, span_, "forwarding '*args' to a virtual method");
    return call_function(list_taker(function), arguments);
  }
  if (!is_virtual) return call_function(function, arguments);

  Steps steps;
  Steps operands = match_arguments(function, arguments, steps);
  operands[0] = share(operands[0], steps);
  const Tree entries = load(make(Op::Pointee, types_.pointer_to(function.type), {operands[0]}));
  const auto slot = std::ranges::find(owner->slots, symbol.name);
  operands.prepend(
      load(pointee(offset(entries, literal(kVtableHeaderWords + (slot - owner->slots.begin()))))));
  context_.function->calls_indirectly = true;
  Node* node = mark_call(make(Op::CallIndirect, function.result(), operands), function);
  node->traits |= kPlainCode;
  return sequence(steps, node);
}

/// Gives the call what the callee's contract says of its result.
Node* Checker::mark_call(Node* call, const Function& callee) {
  call->traits = callee.result_traits;
  context_.function->has_lifetimes |= call->has(kInFrame);
  return call;
}

Tree Checker::call_function(Function& function, const Arguments& arguments) {
  Steps steps;
  Steps operands = match_arguments(function, arguments, steps);
  require(function);
  if (context_.function->is_initialiser && input_ == Input::File && function.name == "main" &&
      function.module->is_root) {
    report(Problem::Warning, span_, "'main' will run again after the top-level statements",
           "remove this call");
  }
  if (function.callers.empty() || function.callers.back() != context_.function) {
    function.callers.push_back(context_.function);
  }
  if (function.parent != nullptr) {
    const bool may_capture = function.progress != Progress::Done || !function.captures.empty();
    const Tree record = may_capture ? address(place_of(*function.record)) : integer(types_.null, 0);
    operands.insert(operands.begin() + function.parameters.size(), {record});
  }
  Node* node = mark_call(make(Op::Call, function.result(), operands, bits(&function)), function);
  if (std::ranges::any_of(operands,
                          [](Tree each) { return each->is(Op::Convert) && each->has(kForC); })) {
    node->traits |= kForC;
  }
  return sequence(steps, node);
}

Tree Checker::call_value(Tree callee, Arguments& arguments, TypeRef wanted) {
  if (find_method(callee->type, "__call__") != nullptr)
    return call_method(callee, "__call__", arguments);
  if (Variable* holder = variable_loaded_by(callee)) --holder->copies;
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
    type_error(span_, concat(quoted(shape), " takes ", counted(count, "argument"), ", not ",
                             arguments.size()));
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

Tree Checker::call_library(std::string_view module, std::string_view name,
                           std::initializer_list<Tree> values) {
  Arguments arguments;
  for (const Tree each : values) arguments.push_back({.value = each});
  return call_symbol(library_symbol(module, name), nullptr, arguments);
}

}  // namespace dropforge::viper
