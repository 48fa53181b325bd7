// Inferring type arguments. A generic is never checked as such, so the patterns are its parameters'
// annotations as they were written.
#include "viper/check/checker.h"

namespace dropforge::viper {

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

/// The specialisation that is wanted, or else the one that the arguments suit. `definition` is the
/// class that takes them: the generic itself, or one of its variants.
Class& Checker::infer_class(Symbol& generic, Syntax definition, Arguments& arguments,
                            TypeRef wanted) {
  Class* expected = wanted != nullptr ? wanted->object_class() : nullptr;
  if (expected != nullptr && expected->origin == &generic) return *expected;
  std::vector<Syntax> parameters;
  for (const Syntax each :
       definition->is(Form::Class) ? definition->child(Suite)->children() : SyntaxList()) {
    if (each->is(Form::Declare)) parameters.push_back(each);
    if (each->is(Form::Function) && text(each->name()) == "__init__" &&
        each->child(Parameters)->count != 0) {
      const SyntaxList given = each->child(Parameters)->children(1);
      parameters.assign(given.begin(), given.end());
      break;
    }
  }
  return specialise(generic, infer(generic, parameters, arguments));
}

/// For a callee such as `Option.Some`, without type arguments; else null.
Class* Checker::generic_variant(Syntax callee, Arguments& arguments, TypeRef wanted) {
  Symbol* generic = callee->is(Form::Attribute) ? symbol_of(callee->last()) : nullptr;
  if (generic == nullptr || !generic->is(Meaning::Class) ||
      generic->syntax->child(Generics)->count == 0) {
    return nullptr;
  }
  for (const Syntax each : generic->syntax->child(Suite)->children()) {
    const Syntax title = each->is(Form::Assign) ? each->child(0) : each;
    if ((!title->is(Form::Class) && !title->is(Form::Name)) || title->name() != callee->name())
      continue;
    const Symbol* variant =
        infer_class(*generic, each, arguments, wanted).members->find(callee->name());
    return variant != nullptr && variant->is(Meaning::Type) ? variant->type->record : nullptr;
  }
  return nullptr;
}

}  // namespace dropforge::viper
