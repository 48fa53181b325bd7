// Who frees what. A variable that may own an object has two hidden companions, the object or null
// and its allocator, so that ownership can differ from path to path.
#include "viper/check/checker.h"

namespace dropforge::viper {

TypeRef Checker::allocator_type() {
  return types_.pointer_to(specialise(library_symbol("memhub", "MemManager"), {}).type);
}

/// Gives a new object to a hidden variable, until an assignment moves it. No allocator is the heap.
Tree Checker::own(Tree pointer, Tree allocator, Steps& steps) {
  Variable& holder = new_variable(pointer->type);
  make_owner(holder);
  steps.insert(steps.end(), {drop(holder), store(place_of(holder), pointer),
                             store(place_of(*holder.owned), pointer)});
  const Tree source = place_of(*holder.allocator);
  steps.push_back(store(source, allocator != nullptr ? allocator : integer(source->type, 0)));
  return load(holder);
}

void Checker::make_owner(Variable& variable) {
  if (variable.owned != nullptr) return;
  variable.owned = &new_variable(variable.type->plain);
  variable.allocator = &new_variable(allocator_type());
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
  if (!variable.type->is(Kind::Pointer)) return nullptr;
  Variable* source = variable_read_by(value);
  if (source != nullptr && source->owned == nullptr) source = nullptr;
  if (source == nullptr && variable.owned == nullptr) return nullptr;
  if (source == &variable) return sequence({value});
  const bool is_local = variable.owner == context_.function || context_.function->is_initialiser;
  if (source != nullptr && is_local) make_owner(variable);
  Steps steps;
  value = share(value, steps);
  if (variable.owned != nullptr) steps.push_back(drop(variable));
  steps.push_back(store(place_of(variable), value));
  if (source == nullptr) return sequence(steps);
  const Tree owned = place_of(*source->owned);
  if (is_local) {
    steps.push_back(store(place_of(*variable.owned), represent(load(owned), variable.owned->type)));
    steps.push_back(store(place_of(*variable.allocator), load(*source->allocator)));
  }
  steps.push_back(store(owned, integer(owned->type, 0)));
  if (source->name) steps.push_back(consumed(*source));
  return sequence(steps);
}

/// An owned object that is returned is the caller's to free.
Tree Checker::release_to_caller(Tree result) {
  const Variable* source = variable_read_by(result);
  if (source == nullptr || source->owned == nullptr || !result->type->is_address()) return result;
  Steps steps;
  result = share(result, steps);
  const Tree owned = place_of(*source->owned);
  steps.push_back(store(owned, integer(owned->type, 0)));
  return sequence(steps, result);
}

/// An argument for a parameter with `willFree`.
Tree Checker::consume(Tree argument) {
  Variable* variable = variable_read_by(argument);
  if (variable == nullptr) return argument;
  if (variable->owned != nullptr) {
    fail(Problem::Lifetime, argument->span,
         concat(quoted(argument->span), " is owned, and is freed when the function ends"));
  }
  if (!variable->name) return argument;
  Steps steps;
  argument = share(argument, steps);
  steps.push_back(consumed(*variable));
  return sequence(steps, argument);
}

/// Whether it may be an f-string or a slice's copy.
bool Checker::is_scratch_text(Tree value) {
  const Variable* variable = variable_read_by(value);
  return value->has(kScratchText) || (variable != nullptr && variable->holds_scratch_text);
}

/// A temporary that goes into a container is copied into the container's allocator.
Tree Checker::kept_by(Tree container, Tree item) {
  const bool is_object = item->type->is(Kind::Class) && (!item->is(Op::Load) || item->has(kFresh));
  if (!is_object && !(item->type->is_text() && is_scratch_text(item))) return item;
  const Tree pool = load(find_field(container, intern("pool")));
  if (!is_object) return call_library("_text", "duplicate", {item, pool});
  const Tree size = literal(static_cast<int64_t>(require_size(item->type)));
  return represent(call_library("memhub", "copy_bytes", {pool, object_pointer(item), size}),
                   types_.pointer_to(item->type));
}

}  // namespace dropforge::viper
