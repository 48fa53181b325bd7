// Matching arguments to parameters: keywords, defaults, `*args`, and what may be handed to C.
#include "viper/check/checker.h"

namespace dropforge::viper {

Checker::Arguments Checker::arguments_of(Syntax call) {
  Arguments arguments;
  for (const Syntax each : call->children(1)) {
    arguments.push_back(each->is(Form::Keyword) ? Argument{each->last(), nullptr, each->name()}
                                                : Argument{each});
  }
  return arguments;
}

Tree Checker::argument_value(const Argument& argument, TypeRef wanted) {
  return argument.value != nullptr ? argument.value : value(argument.syntax, wanted);
}

Tree Checker::variadic_argument(const Argument& argument) {
  const Tree plain = object_pointer(decay(settle(argument_value(argument, nullptr))));
  return represent(plain, plain->type->is(Kind::Float) ? types_.float64 : promoted(plain->type));
}

/// Whether the caller's own `*args`, with or without its star, stands for the callee's.
bool Checker::forwards_arguments(const Function& function, Arguments& arguments) {
  if (!function.type->is_variadic || arguments.size() != function.parameters.size() + 1)
    return false;
  Syntax last = arguments.back().syntax;
  if (last != nullptr && last->is(Form::Unary, Token::Star)) last = last->last();
  if (last == nullptr || !last->is(Form::Name)) return false;
  const Symbol* symbol = symbol_of(last);
  if (!symbol->is(Meaning::Variable) || !symbol->variable->is_argument_list) return false;
  arguments.back() = {last};
  return true;
}

Tree Checker::for_c(Tree argument) {
  const Tree source = argument->is(Op::Convert) ? argument->last() : argument;
  const Variable* holder = variable_read_by(argument);
  if (argument->is(Op::Closure) || (holder != nullptr && holder->holds_closure)) {
    type_error(argument->span, "a closure that captures cannot be passed to C");
  }
  if (argument->is(Op::Function)) return with_traits(argument, kForC);
  if (!source->type->is(Kind::Callable) || source->is_constant()) return argument;
  const Tree code = runtime("plain_code", {argument, location()});
  return with_traits(make(Op::Convert, argument->type, {code}), kForC);
}

/// Beyond the parameters, the argument is one of `*args`.
size_t Checker::parameter_index(const Function& function, const Arguments& arguments,
                                size_t position) {
  const Argument& argument = arguments[position];
  const Span span = argument.syntax != nullptr ? argument.syntax->span : span_;
  const size_t count = function.parameters.size();
  if (argument.keyword) {
    const auto found = std::ranges::find(function.parameters, argument.keyword, &Parameter::name);
    if (found != function.parameters.end()) return found - function.parameters.begin();
    NearMiss near(text(argument.keyword));
    for (const Parameter& each : function.parameters) near.consider(text(each.name));
    type_error(span, concat("'", function.name, "' has no parameter ", quoted(argument.keyword)),
               near.help());
  }
  if (position > 0 && arguments[position - 1].keyword) {
    fail(Problem::Syntax, span, "a positional argument cannot follow a keyword");
  }
  if (position >= count && !function.type->is_variadic) {
    const size_t hidden = function.receiver == Receiver::Object ? 1 : 0;
    type_error(span, concat("'", function.name, "' takes ", counted(count - hidden, "argument"),
                            ", not ", arguments.size() - hidden));
  }
  return position;
}

Tree Checker::pass(Function& function, Parameter& parameter, const Argument& argument) {
  Tree operand = argument_value(argument, parameter.type);
  if (parameter.type->is(Kind::Class) && operand->type->is(Kind::Pointer)) {
    const Variable* read = variable_read_by(operand);
    if (read != nullptr && text(read->name) == "self") operand = load(pointee(operand));
  }
  operand = convert(operand, parameter.type);
  if (operand->is(Op::Closure) && !function.is_declaration() && function.owner == nullptr) {
    if (parameter.variable == nullptr)
      parameter.variable = &add_variable(parameter.type, parameter.name, &function);
    hand_over(operand, parameter.variable);
  }
  return parameter.is_consumed ? consume(operand) : operand;
}

/// A default is read where the function is defined, but evaluated at each call.
Tree Checker::default_argument(const Function& function, const Parameter& parameter) {
  const Scoped site(call_span_, span_);
  const Scoped allocator(call_allocator_, context_.allocator);
  const Scoped scope(context_.scope, function.scope);
  return value_as(parameter.fallback, parameter.type);
}

Steps Checker::match_arguments(Function& function, const Arguments& arguments, Steps& steps) {
  const size_t count = function.parameters.size();
  const bool is_c = function.is_declaration() && !function.module->is_interface;
  const bool has_keywords =
      std::ranges::any_of(arguments, [](const Argument& each) { return !!each.keyword; });
  Steps operands(count);
  for (size_t position = 0; position < arguments.size(); ++position) {
    const Argument& argument = arguments[position];
    const size_t index = parameter_index(function, arguments, position);
    if (index >= count) operands.push_back(nullptr);
    if (operands[index] != nullptr) {
      type_error(argument.syntax->span, concat(quoted(argument.keyword), " is given twice"));
    }
    Tree operand = index < count ? pass(function, function.parameters[index], argument)
                                 : variadic_argument(argument);
    if (is_c) operand = for_c(operand);
    // Keywords may name the parameters in another order than that of evaluation.
    operands[index] = has_keywords ? share(operand, steps) : operand;
  }
  for (size_t index = 0; index < count; ++index) {
    const Parameter& parameter = function.parameters[index];
    if (operands[index] != nullptr) continue;
    if (parameter.fallback == nullptr) {
      type_error(span_,
                 concat("'", function.name, "' needs an argument for ", quoted(parameter.name)));
    }
    operands[index] = default_argument(function, parameter);
  }
  return operands;
}

}  // namespace dropforge::viper
