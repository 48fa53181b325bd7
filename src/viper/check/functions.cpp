// Functions: signatures, specialisation, bodies and closures.
#include "viper/check/checker.h"

namespace dropforge::viper {

Function& Checker::instantiate(Symbol& symbol, Class* owner, const TypeList& arguments) {
  const auto usable = [](Function* function) -> Function& {
    if (function->type == nullptr) throw Abandoned();
    return *function;
  };
  // With several bases, a base's fields may lie anywhere, so its methods are compiled again.
  if (owner != nullptr && owner != symbol.definer && !complete(*owner).has_several_bases &&
      base_offset(*owner, *symbol.definer) &&
      std::ranges::none_of(symbol.syntax->decorators(), [&](Syntax each) {
        return each->is(Form::Name) && text(each->name()) == "classmethod";
      })) {
    owner = symbol.definer;
  }
  const bool is_original = owner == symbol.definer && arguments.empty();
  if (is_original && symbol.function != nullptr) return usable(symbol.function);
  Function*& known =
      is_original ? symbol.function : function_instances_[{&symbol, owner, arguments}];
  if (known != nullptr) return usable(known);

  std::string name(text(symbol.name));
  if (owner != nullptr) {
    name =
        concat(owner->name, ".", owner != symbol.definer ? symbol.definer->name + "." : "", name);
  }
  const bool is_generic = !arguments.empty() || symbol.syntax->child(Generics)->count != 0;
  Scope* scope = is_generic ? &bind_generics(symbol, arguments, name) : symbol.scope;
  const bool is_specialised = !is_original || (owner != nullptr && owner->use != nullptr);
  const Scoped context(context_, context_in(scope, is_specialised ? note_use(name) : nullptr));
  const auto nested = descend(span_);
  Function& function = declare_function(symbol.syntax, scope, std::move(name));
  known = &function;
  function.owner = owner;
  function.definer = symbol.definer;
  function.is_shared = is_specialised || (function.marks & kAlwaysInline) != 0;
  declare_signature(function, nullptr);
  return function;
}

Function& Checker::declare_function(Syntax syntax, Scope* scope, std::string name) {
  Function& function = functions_.emplace_back();
  function.name = std::move(name);
  function.syntax = syntax;
  function.span = syntax->child(Generics)->span;
  function.scope = scope;
  function.marks = syntax->marks;
  function.use = context_.use;
  return function;
}

TypeRef Checker::declare_parameter(Function& function, Syntax written, TypeRef wanted) {
  const Scoped place(span_, written->span);
  const size_t index = function.parameters.size();
  Parameter parameter{.name = written->child(0)->name(), .fallback = written->last()};
  if (std::ranges::find(function.parameters, parameter.name, &Parameter::name) !=
      function.parameters.end()) {
    fail(Problem::Name, span_, concat(quoted(parameter.name), " is defined twice"));
  }
  TypeRef declared = nullptr;
  if (written->marks == kVariadic) {
    declared = types_.raw_pointer;
  } else if (index == 0 &&
             (function.receiver == Receiver::Object || function.receiver == Receiver::Property)) {
    const TypeRef self = function.owner->type;
    declared = self->is(Kind::Enum) ? self : types_.pointer_to(self);
  } else if (written->child(1) != nullptr) {
    declared = type(written->child(1));
  } else if (function.syntax->is(Form::Lambda)) {
    const bool is_given = wanted != nullptr && index < wanted->parameters.size();
    declared = is_given ? wanted->parameters[index] : types_.int32;
  } else if (parameter.fallback != nullptr) {
    declared = settle(constant(parameter.fallback))->type;
  } else {
    type_error(span_, concat("parameter ", quoted(parameter.name), " needs a type"));
  }
  parameter.type = parameter_type(declared);
  parameter.is_container = declared->is(Kind::Class) && parameter.type != declared;
  require_size(parameter.type);
  return function.parameters.emplace_back(parameter).type;
}

/// The twin of a variadic function that takes a `va_list`: for C's, the one whose name starts with
/// `v`.
Function& Checker::list_taker(Function& function) {
  if (function.is_declaration()) {
    Symbol* twin = find_export(*function.module, intern("v" + function.name), span_);
    if (twin != nullptr && twin->is(Meaning::Function)) return instantiate(*twin, nullptr, {});
    type_error(span_, concat("'*args' cannot be forwarded to '", function.name, "'"),
               concat("declare 'v", function.name, "' beside it, with a 'va_list' last"));
  }
  if (function.parent != nullptr)
    fail(Problem::Unsupported, span_, "forwarding '*args' to a nested function");
  if (function.list_taker != nullptr) return *function.list_taker;
  const Scoped context(context_, context_in(function.scope, function.use));
  Function& twin = declare_function(function.syntax, function.scope, function.name + ".forwarded");
  twin.marks |= kVariadic;
  twin.owner = function.owner;
  twin.definer = function.definer;
  twin.is_shared = true;
  declare_signature(twin, nullptr);
  return *(function.list_taker = &twin);
}

void Checker::declare_signature(Function& function, TypeRef wanted) {
  const Syntax syntax = function.syntax;
  const Scoped place(span_, syntax->child(Generics)->span);
  function.receiver = function.owner != nullptr ? Receiver::Object : Receiver::None;
  SyntaxList parameters = syntax->child(Parameters)->children();
  for (const Syntax decorator : syntax->decorators()) {
    const std::string_view word =
        decorator->is(Form::Name) && function.owner ? text(decorator->name()) : "";
    if (word == "staticmethod") function.receiver = Receiver::None;
    if (word == "classmethod") function.receiver = Receiver::Class;
    if (word == "property") function.receiver = Receiver::Property;
  }
  if (function.receiver != Receiver::None && (parameters.empty() || parameters[0]->marks != 0)) {
    type_error(span_, "a method needs a first parameter, 'self'");
  }
  if (function.receiver == Receiver::Class) {
    function.scope = &new_scope(function.scope);
    add_symbol(*function.scope, parameters[0]->child(0)->name(),
               {.meaning = Meaning::Type, .type = function.owner->type});
    parameters = parameters.subspan(1);
  }
  const Scoped scope(context_.scope, function.scope);
  Type shape{.kind = Kind::Callable, .bytes = kPointerSize, .element = types_.none};
  shape.parameters.reserve(parameters.size());
  function.parameters.reserve(parameters.size());
  for (const Syntax written : parameters) {
    if (written->marks == kVariadic && (function.marks & kVariadic) == 0) {
      shape.is_variadic = true;
    } else {
      shape.parameters.push_back(declare_parameter(function, written, wanted)->plain);
    }
  }
  if (syntax->child(Result) != nullptr) {
    const Annotation result = annotation(syntax->child(Result));
    if (result.bit_width != 0 || (result.marks & kTypeAlias) != 0) {
      type_error(syntax->child(Result)->span, "only a type can stand here");
    }
    function.marks |= result.marks | ((result.marks & kDefinition) != 0 ? kAlwaysInline : 0);
    if (result.type != nullptr) shape.element = result.type->plain;
    if (!shape.element->is(Kind::Void)) require_size(shape.element);
  } else if (wanted != nullptr && wanted->element != nullptr) {
    shape.element = wanted->element;
  }
  read_decorators(function);
  if (function.is_declaration() && syntax->child(Suite) != nullptr) {
    for (const Syntax each : suite_of(syntax)->children()) {
      if (!each->is(Form::Pass) && !each->is(Form::Ellipsis) && !each->is(Form::String)) {
        fail(Problem::Syntax, each->span, "an extern function has no body");
      }
    }
  }
  const bool is_main = function.name == "main" && function.scope->module->is_root &&
                       function.parent == nullptr && input_ == Input::File;
  if (is_main) {
    const TypeList with_arguments{types_.int32, types_.pointer_to(types_.text)};
    if ((!shape.parameters.empty() && shape.parameters != with_arguments) || shape.is_variadic ||
        (!shape.element->is_integer() && !shape.element->is(Kind::Void))) {
      type_error(span_,
                 "'main' takes nothing or (argc: int, argv: str*), and gives an int or nothing");
    }
    function.marks &= ~kExport;
  }
  if ((function.marks & kVariadic) != 0) function.marks &= ~kExport;
  link(function, function.name, span_);
  function.type = types_.intern(std::move(shape));
}

void Checker::require(Function& function) {
  if (function.progress == Progress::Failed) ++failures_;
  if (function.progress != Progress::Declared || function.is_declaration()) return;
  if (function.parent != nullptr) return check_body(function, new_scope(function.scope));
  function.progress = Progress::Queued;
  queue_.push_back(&function);
}

void Checker::bind_parameters(Function& function) {
  const auto bind = [&](Variable& variable) {
    variable.is_initialised = true;
    variable.stores = 1;
    variable.needs_memory = variable.type->is_aggregate() || variable.type != variable.type->plain;
    add_symbol(*context_.scope, variable.name,
               {.meaning = Meaning::Variable, .variable = &variable});
  };
  constexpr size_t kUsualLocals = 8;
  function.locals.reserve(function.parameters.size() + kUsualLocals);
  for (Parameter& parameter : function.parameters) {
    if (parameter.variable != nullptr) {  // A closure was passed to it already.
      function.locals.push_back(parameter.variable);
    } else {
      parameter.variable = &new_local(parameter.type, parameter.name);
    }
    parameter.variable->is_container = parameter.is_container;
    bind(*parameter.variable);
  }
  if (function.type->is_variadic) {
    const StringId name = function.syntax->child(Parameters)->last()->child(0)->name();
    function.variadic = &new_local(types_.raw_pointer, name);
    function.variadic->is_argument_list = true;
    bind(*function.variadic);
  } else if ((function.marks & kVariadic) != 0) {
    function.parameters.back().variable->is_argument_list = true;
  }
}

Tree Checker::lambda_body(Function& function) {
  const bool is_inferred = function.result()->is(Kind::Null);
  Tree result = value(function.suite, is_inferred ? nullptr : function.result());
  if (is_inferred) {
    if (!result->type->is(Kind::Void)) result = settle(result);
    Type shape = *function.type;
    shape.element = result->type;
    function.type = types_.intern(std::move(shape));
  }
  if (function.result()->is(Kind::Void)) return result;
  return make(Op::Return, types_.none, {convert(result, function.result())});
}

/// The body of a function, lambda or class; null for a bare `extern def`.
Syntax Checker::suite_of(Syntax definition) {
  const Syntax suite = definition->child(Suite);
  if (suite == nullptr || !suite->is(Form::Unparsed)) return suite;
  const Syntax parsed = parse_body(store_, body_pool_, suite);
  if (parsed == nullptr) throw Abandoned();
  return parsed;
}

void Checker::check_body(Function& function, Scope& scope) {
  Steps steps;
  Steps cleanups;
  const Scoped context(context_, {&scope, &function, &cleanups, function.use});
  const Scoped place(span_, function.span);
  function.progress = Progress::Working;
  const size_t known_failures = failures_;
  function.first_node = nothing();
  bind_parameters(function);
  attempt([&] {
    function.suite = suite_of(function.syntax);
    if (function.syntax->is(Form::Lambda)) return steps.push_back(lambda_body(function));
    statements(function.suite, steps);
  });
  if (failures_ > known_failures) function.progress = Progress::Failed;
  seal(function, steps, cleanups);
  function.suite = nullptr;
}

void Checker::seal(Function& function, const Steps& steps, const Steps& cleanups) {
  while (!unchecked_nested_.empty() && unchecked_nested_.back()->parent == &function) {
    Function& nested = *unchecked_nested_.back();
    unchecked_nested_.pop_back();
    require(nested);
  }
  if (function.progress == Progress::Failed) return;
  function.body = sequence(steps);
  const size_t known = store_.diagnostics.size();
  check_flow(function, store_.names, store_.diagnostics);
  function.progress = store_.diagnostics.size() > known ? Progress::Failed : Progress::Done;
  if (function.has_exhaustive_match && !function.result()->is(Kind::Void)) {
    function.body =
        sequence({function.body, panic("no case of a 'match' applied, so there is no result")});
  }
  if (cleanups.empty()) return;
  for (uint16_t& depth : function.label_depths) ++depth;
  Steps last_first = cleanups;
  std::ranges::reverse(last_first);
  function.body = make(Op::Finally, types_.none, {function.body, sequence(last_first)});
}

/// Its body is checked at its first use, or else when the enclosing function ends; so nested
/// functions may use each other, and variables that are assigned after the `def`.
Function& Checker::nest(Syntax syntax, TypeRef wanted) {
  Function& parent = *context_.function;
  Function& function =
      declare_function(syntax, context_.scope, concat(parent.name, ".", text(syntax->name())));
  function.parent = &parent;
  parent.has_definitions = true;
  function.marks |= kStatic;
  function.record = &new_local(types_.raw_pointer, syntax->name());
  function.record->closure = &function;
  declare_signature(function, wanted);
  if ((function.marks & (kExport | kExtern)) != 0)
    type_error(span_, "a nested function has no C name");
  return function;
}

Tree Checker::function_value(Function& function) {
  require(function);
  if (function.progress == Progress::Failed) throw Abandoned();
  function.is_address_taken = true;
  if (function.parent == nullptr ||
      (function.progress == Progress::Done && function.captures.empty())) {
    return make(Op::Function, function.type, {}, bits(&function));
  }
  if (function.type->is_variadic)
    fail(Problem::Unsupported, span_, "the address of a function that captures and takes '*args'");
  ++function.copies;
  return make(Op::Closure, function.type, {address(place_of(*function.record))}, bits(&function));
}

/// Notes that a closure goes only into `holder`, so that it escapes only if the holder does.
void Checker::hand_over(Tree value, Variable* holder) {
  if (!value->is(Op::Closure)) return;
  --value->function().copies;
  value->function().holders.push_back(holder);
}

}  // namespace dropforge::viper
