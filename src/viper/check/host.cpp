// Entries for a host such as Python. One C signature serves every function, so the host needs to
// know the layout of values but no calling convention, and defaults work as they do in Viper.
#include "viper/check/checker.h"

namespace dropforge::viper {

void Checker::add_host_entry(Function& function) {
  if (function.type->is_variadic || (function.marks & kStatic) != 0) return;
  const TypeRef addresses = types_.pointer_to(types_.raw_pointer);
  Function& thunk =
      add_synthetic(concat(function.name, ".from_host"), {addresses, types_.raw_pointer});
  thunk.marks = kExport;
  Steps steps;
  Steps cleanups;
  const Scoped context(context_, {context_.scope, &thunk, &cleanups});
  for (const TypeRef each : thunk.type->parameters) {
    thunk.parameters.push_back({.type = each, .variable = &new_local(each)});
  }
  Arguments arguments;
  for (const Parameter& parameter : function.parameters) {
    const Tree index = literal(std::ssize(arguments));
    const Tree given =
        share(load(pointee(offset(load(*thunk.parameters[0].variable), index))), steps);
    Tree argument = load(make(Op::Pointee, parameter.type->plain, {given}));
    if (parameter.fallback != nullptr) {
      argument = make(Op::If, argument->type,
                      {truth(given), argument, default_argument(function, parameter)});
    }
    arguments.push_back({.value = argument});
  }
  const Tree result = call_function(function, arguments);
  const Tree destination = make(Op::Pointee, result->type, {load(*thunk.parameters[1].variable)});
  steps.push_back(result->type->is(Kind::Void) ? result : store(destination, result));
  seal(thunk, steps, cleanups);
  unit_.entries.push_back({&function, &thunk});
}

}  // namespace dropforge::viper
