// Functions: signatures, decorators, specialisation, bodies and closures.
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
      std::ranges::none_of(symbol.syntax->child(Decorators)->children(), [&](Syntax each) {
        return each->is(Form::Name) && text(each->name()) == "classmethod";
      })) {
    owner = symbol.definer;
  }
  const bool is_original = owner == symbol.definer && arguments.empty();
  if (is_original && symbol.function != nullptr) return usable(symbol.function);
  const SyntaxList generics = symbol.syntax->child(Generics)->children();
  if (arguments.size() != generics.size()) {
    type_error(span_, concat(quoted(symbol.name), " takes ", generics.size(), " type argument",
                             generics.size() == 1 ? "" : "s", ", not ", arguments.size()));
  }
  Function*& known =
      is_original ? symbol.function : function_instances_[{&symbol, owner, arguments}];
  if (known != nullptr) return usable(known);

  std::string name(text(symbol.name));
  if (owner != nullptr) {
    name =
        concat(owner->name, ".", owner != symbol.definer ? symbol.definer->name + "." : "", name);
  }
  Scope* scope = generics.empty() ? symbol.scope : &new_scope(symbol.scope);
  for (size_t index = 0; index < generics.size(); ++index) {
    append(name, index == 0 ? "[" : ", ", spell(arguments[index]),
           index + 1 == generics.size() ? "]" : "");
    add_symbol(*scope, generics[index]->name(),
               {.meaning = Meaning::Type, .type = arguments[index]});
  }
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
  function.scope = scope;
  function.marks = syntax->marks;
  function.use = context_.use;
  return function;
}

void Checker::declare_signature(Function& function, TypeRef wanted) {
  const Syntax syntax = function.syntax;
  const Scoped place(span_, syntax->child(Generics)->span);
  function.receiver = function.owner != nullptr ? Receiver::Object : Receiver::None;
  SyntaxList parameters = syntax->child(Parameters)->children();
  for (const Syntax decorator : syntax->child(Decorators)->children()) {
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
  Type shape{.kind = Kind::Callable, .bytes = kPointerSize, .element = types_.none};
  for (const Syntax written : parameters) {
    const Scoped parameter_place(span_, written->span);
    const size_t index = function.parameters.size();
    Parameter parameter{.name = written->child(0)->name(), .fallback = written->last()};
    if (std::ranges::find(function.parameters, parameter.name, &Parameter::name) !=
        function.parameters.end()) {
      fail(Problem::Name, span_, concat(quoted(parameter.name), " is defined twice"));
    }
    if (written->marks == kVariadic) {
      if (function.parent != nullptr)
        fail(Problem::Unsupported, span_, "'*args' in a nested function");
      shape.is_variadic = true;
      break;
    }
    if (index == 0 &&
        (function.receiver == Receiver::Object || function.receiver == Receiver::Property)) {
      const TypeRef self = function.owner->type;
      parameter.type = self->is(Kind::Enum) ? self : types_.pointer_to(self);
    } else if (written->child(1) != nullptr) {
      parameter.type = type(written->child(1));
    } else if (syntax->is(Form::Lambda)) {
      const bool is_given = wanted != nullptr && index < wanted->parameters.size();
      parameter.type = is_given ? wanted->parameters[index] : types_.int32;
    } else {
      type_error(span_, concat("parameter ", quoted(parameter.name), " needs a type"));
    }
    if (parameter.type->is(Kind::Array))
      parameter.type = types_.pointer_to(parameter.type->element);
    require_size(parameter.type);
    shape.parameters.push_back(parameter.type->plain);
    function.parameters.push_back(parameter);
  }
  if (syntax->child(Result) != nullptr) {
    const Annotation result = annotation(syntax->child(Result));
    function.marks |= result.marks;
    if (result.type != nullptr) shape.element = result.type->plain;
    if (!shape.element->is(Kind::Void)) require_size(shape.element);
  } else if (wanted != nullptr && wanted->element != nullptr) {
    shape.element = wanted->element;
  }
  read_decorators(function);
  if (function.is_declaration() && syntax->child(Suite) != nullptr) {
    for (const Syntax each : syntax->child(Suite)->children()) {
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
  link(function, function.name, span_);
  function.type = types_.intern(std::move(shape));
}

void Checker::read_decorators(Function& function) {
  for (const Syntax decorator : function.syntax->child(Decorators)->children()) {
    const Syntax head = decorator->is(Form::Call) ? decorator->child(0) : decorator;
    const std::string_view word =
        head->is(Form::Name) || head->is(Form::Attribute) ? text(head->name()) : "";
    const bool is_method_kind =
        decorator->is(Form::Attribute)
            ? word == "setter" || word == "deleter"
            : word == "staticmethod" || word == "classmethod" || word == "property";
    if (is_method_kind && function.owner != nullptr && head == decorator) continue;
    if (word == "raises" && function.scope->module->is_interface) {
      function.may_raise = true;
      pending();
    } else if (word == "life" && head != decorator) {
      for (const Syntax contract : decorator->children(1)) read_contract(function, contract);
    } else {
      read_attributes(decorator, function.attributes, function.marks);
    }
  }
}

void Checker::read_contract(Function& function, Syntax contract) {
  const auto word = [&](Syntax each) {
    return each->is(Form::Name) || each->is(Form::Keyword) ? text(each->name()) : "";
  };
  const auto parameter = [&](Syntax name) -> Parameter& {
    const auto found = std::ranges::find(function.parameters, name->name(), &Parameter::name);
    if (name->is(Form::Name) && found != function.parameters.end()) return *found;
    fail(Problem::Name, name->span, "this is not a parameter");
  };
  const auto malformed = [&](Syntax part) {
    fail(Problem::Syntax, part->span,
         "expected willFree(p) or ret(heap | static | frame | borrows=p)");
  };
  const std::string_view head = contract->is(Form::Call) ? word(contract->child(0)) : "";
  if (head != "willFree" && head != "ret") malformed(contract);
  for (const Syntax item : contract->children(1)) {
    if (head == "willFree") {
      parameter(item).is_consumed = true;
    } else if (item->is(Form::Keyword) && word(item) == "borrows") {
      parameter(item->last()).is_borrowed = true;
    } else if (word(item) == "heap" || word(item) == "frame") {
      function.result_traits |= word(item) == "heap" ? kOnHeap : kInFrame;
    } else if (word(item) != "static") {
      malformed(item);
    }
  }
}

void Checker::read_attributes(Syntax decorator, Attributes& attributes, uint32_t& marks) {
  if (!decorator->is(Form::Call) || !decorator->child(0)->is(Form::Name) ||
      text(decorator->child(0)->name()) != "__attribute__") {
    fail(Problem::Syntax, decorator->span, "a user-written decorator is not part of Viper");
  }
  const std::pair<std::string_view, bool*> switches[] = {
      {"packed", &attributes.is_packed},
      {"weak", &attributes.is_weak},
      {"used", &attributes.is_used},
      {"constructor", &attributes.is_constructor},
      {"destructor", &attributes.is_destructor},
      {"noinline", &attributes.never_inlines},
      {"noreturn", &attributes.never_returns},
      {"cold", &attributes.is_cold}};
  // These only inform or warn, so the code is right without them.
  constexpr std::string_view kHints[] = {
      "hot",     "pure",   "unused",     "malloc",  "nothrow",           "leaf",
      "nonnull", "format", "deprecated", "flatten", "warn_unused_result"};
  for (const Syntax item : decorator->children(1)) {
    const Syntax head = item->is(Form::Call) ? item->child(0) : item;
    const std::string_view word = head->is(Form::Name) ? text(head->name()) : "";
    const auto* found =
        std::ranges::find_if(switches, [&](const auto& each) { return each.first == word; });
    if (found != std::end(switches) && head == item) {
      *found->second = true;
    } else if (word == "always_inline") {
      marks |= kAlwaysInline;
    } else if (word == "aligned") {
      const int64_t bytes = head == item ? 16 : constant_integer(operands(item, 1, 1)[0]);
      if (bytes > 4096 || !std::has_single_bit(static_cast<uint64_t>(bytes)) || bytes < 0) {
        type_error(item->span, "an alignment is a power of two, up to 4096");
      }
      attributes.alignment = bytes;
    } else if (word == "section" && head != item) {
      const Tree name = constant(operands(item, 1, 1)[0]);
      if (!name->is(Op::String)) type_error(item->span, "a section's name is a string");
      attributes.section = StringId(name->payload);
    } else if (std::ranges::find(kHints, word) == std::end(kHints)) {
      NearMiss near(word);
      for (const auto& each : switches) near.consider(each.first);
      fail(Problem::Name, item->span,
           concat("unknown attribute '", store_.sources.text(item->span), "'"), near.help());
    }
  }
}

void Checker::require(Function& function) {
  if (function.progress == Progress::Failed) ++failures_;
  if (function.progress != Progress::Declared || function.is_declaration()) return;
  if (function.parent != nullptr) return check_body(function);
  function.progress = Progress::Queued;
  queue_.push_back(&function);
}

void Checker::check_body(Function& function) {
  Steps steps;
  Steps cleanups;
  const Scoped context(context_, {&new_scope(function.scope), &function, &cleanups, function.use});
  const Scoped place(span_, function.syntax->child(Generics)->span);
  function.progress = Progress::Working;
  const size_t known_failures = failures_;
  const auto bind = [&](StringId name, TypeRef type) {
    Variable* variable = &new_local(type, name);
    add_symbol(*context_.scope, name, {.meaning = Meaning::Variable, .variable = variable});
    return variable;
  };
  for (Parameter& parameter : function.parameters) {
    if (parameter.variable == nullptr) {
      parameter.variable = bind(parameter.name, parameter.type);
    } else {  // A closure was passed to it already.
      function.locals.push_back(parameter.variable);
      add_symbol(*context_.scope, parameter.name,
                 {.meaning = Meaning::Variable, .variable = parameter.variable});
    }
  }
  if (function.type->is_variadic) {
    function.variadic =
        bind(function.syntax->child(Parameters)->last()->child(0)->name(), types_.raw_pointer);
  }
  const Syntax suite = function.syntax->child(Suite);
  if (suite->is(Form::Block)) {
    statements(suite, steps);
  } else {
    attempt([&] {
      const bool is_inferred = function.result()->is(Kind::Null);
      Tree result = value(suite, is_inferred ? nullptr : function.result());
      if (is_inferred) {
        if (!result->type->is(Kind::Void)) result = settle(result);
        Type shape = *function.type;
        shape.element = result->type;
        function.type = types_.intern(std::move(shape));
      }
      steps.push_back(function.result()->is(Kind::Void)
                          ? result
                          : make(Op::Return, types_.none, {convert(result, function.result())}));
    });
  }
  if (failures_ > known_failures) function.progress = Progress::Failed;
  seal(function, steps, cleanups);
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
  if (cleanups.empty()) return;
  for (uint16_t& depth : function.label_depths) ++depth;
  function.body = make(Op::Finally, types_.none,
                       {function.body, sequence(Steps(cleanups.rbegin(), cleanups.rend()))});
}

/// Its body is checked at its first use, or else when the enclosing function ends; so nested
/// functions may use each other, and variables that are assigned after the `def`.
Function& Checker::nest(Syntax syntax, TypeRef wanted) {
  Function& parent = *context_.function;
  Function& function =
      declare_function(syntax, context_.scope, concat(parent.name, ".", text(syntax->name())));
  function.parent = &parent;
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
