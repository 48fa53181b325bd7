// Constructors for the typed tree, from which every construct is put together.
#include "support/bits.h"
#include "viper/check/checker.h"

namespace dropforge::viper {

Node* Checker::make_like(Node header, std::span<const Tree> children) {
  header.span = span_;
  return pool_.make(header, children);
}

Tree Checker::with_traits(Tree tree, uint8_t traits) {
  Node* result = copy(tree);
  result->traits |= traits;
  return result;
}

Tree Checker::with_width(Tree tree, uint8_t width) {
  if (tree->is_constant()) return tree;
  Node* result = copy(tree);
  result->width = width;
  return result;
}

Tree Checker::integer(TypeRef type, uint64_t value) {
  const unsigned width = type->bytes * 8;
  return make(Op::Integer, type, {},
              type->is_signed ? sign_extend(value, width) : value & low_mask(width));
}

Tree Checker::literal(int64_t value) {
  Node* node = make(Op::Integer, fits_signed(value, 32) ? types_.int32 : types_.int64, {}, value);
  node->traits = kLiteral;
  return node;
}

Tree Checker::real(TypeRef type, double value) {
  if (type->bytes == 4) value = static_cast<float>(value);
  return make(Op::Float, type, {}, std::bit_cast<uint64_t>(value));
}

Tree Checker::string(std::string_view content) {
  return make(Op::String, types_.text, {}, intern(content).index);
}

Tree Checker::sequence_with(Steps steps, Tree result) {
  steps.push_back(result);
  Node* node = make(Op::Sequence, result->type, steps);
  node->width = result->width;
  node->traits = result->traits & kScratchText;
  return node;
}

Tree Checker::when(Tree condition, Tree then, Tree otherwise) {
  return make(Op::If, types_.none, {condition, then, otherwise != nullptr ? otherwise : nothing()});
}

Tree Checker::share(Tree value, Steps& steps) {
  if (value->is_constant() || value->is(Op::Use)) return value;
  if (value->type->is(Kind::Void)) type_error(value->span, "this gives no value");
  if (value->type->is_aggregate()) {
    const Tree shared = load(share_place(place_of(value), steps));
    return value->is(Op::Load) ? shared : with_traits(shared, kFresh);
  }
  const uint32_t slot = context_.function->slot_count++;
  steps.push_back(make(Op::Bind, types_.none, {value}, slot));
  Node* use = make(Op::Use, value->type, {}, slot);
  use->width = value->width;
  use->traits = value->traits & kScratchText;
  use->span = value->span;
  return use;
}

Tree Checker::share_place(Tree place, Steps& steps) {
  if (place->is(Op::Variable)) return place;
  const Tree pointer = address_as(place, place->type);
  Node* same = make(Op::Pointee, place->type, {share(pointer, steps)});
  same->traits = place->traits;
  same->span = place->span;
  return same;
}

inline void Checker::note_access(Variable& variable) {
  if (variable.owner != nullptr && variable.owner != context_.function) capture(variable);
  if (is_block_open_[variable.block] == 0) variable.starts_at_zero = variable.needs_memory = true;
}

Tree Checker::place_of(Variable& variable) {
  note_access(variable);
  return make(Op::Variable, variable.type, {}, bits(&variable));
}

Tree Checker::place_of(Tree value) {
  if (value->is_place()) return value;
  if (value->is(Op::Load)) return value->last();
  if (!value->type->is_aggregate()) type_error(value->span, "this has no address");
  if (context_.function->is_initialiser && !value->is(Op::Sequence)) {
    const Tree kept = place_of(new_variable(value->type));
    value = sequence({store(kept, value)}, load(kept));
  }
  return make(Op::Temporary, value->type, {value});
}

Tree Checker::load(Variable& variable) {
  if (variable.type->is_aggregate()) return load_place(place_of(variable));
  note_access(variable);
  if (variable.place == nullptr) variable.place = place_of(variable);
  ++variable.copies;
  Node* node = make(Op::Load, variable.type->plain, {variable.place});
  if (variable.holds_length) node->width = kLengthWidth;
  return node;
}

Tree Checker::load_place(Tree place) {
  Node* node = make(Op::Load, place->type->plain, {place});
  if (place->is(Op::Variable)) {
    ++place->variable().copies;
    if (place->variable().holds_length) node->width = kLengthWidth;
  }
  node->span = place->span;
  if (const uint8_t bits = place->type->bit_width; bits != 0) {
    node->width = (bits + 7) / 8;
    if (node->type == types_.uint32 && bits < 32) node->type = types_.int32;  // As C promotes it.
  }
  return node;
}

Tree Checker::store(Tree place, Tree value) {
  if (place->is(Op::Variable)) {
    Variable& variable = place->variable();
    ++variable.stores;
    if (!value->is_constant() && value->width > kLengthWidth) variable.holds_length = false;
    variable.holds_closure = value->is(Op::Closure);
    if (value->type->is_text()) variable.holds_scratch_text |= is_scratch_text(value);
  }
  return make(Op::Store, types_.none, {place, value});
}

Tree Checker::address(Tree place) {
  if (place->type->bit_width != 0) type_error(place->span, "a bit-field has no address");
  if (place->is(Op::Variable)) {
    ++place->variable().copies;
    place->variable().needs_memory = true;
  }
  return address_as(place, place->type);
}

Tree Checker::address_as(Tree place, TypeRef element) {
  const Tree root = root_of(place);
  context_.function->has_lifetimes |=
      root->is(Op::Variable) ? root->variable().owner != nullptr : root->is(Op::Temporary);
  Node* node = make(Op::Address, types_.pointer_to(element), {place});
  node->span = place->span;
  return node;
}

Tree Checker::consumed(Variable& variable) {
  context_.function->has_lifetimes = true;
  return make(Op::Consume, types_.none, {}, bits(&variable));
}

Tree Checker::pointee(Tree pointer) {
  pointer = decay(pointer);
  if (!pointer->type->is(Kind::Pointer)) {
    type_error(pointer->span, concat(quoted(pointer->type), " is not a pointer"));
  }
  const TypeRef element = pointer->type->element;
  return make(
      Op::Pointee,
      element->is(Kind::Void) ? types_.qualified(types_.int8, element->qualifiers) : element,
      {pointer});
}

Tree Checker::member(Tree place, const Field& field) {
  return make(Op::Member, types_.qualified(field.type, place->type->qualifiers), {place},
              field.offset);
}

Tree Checker::tag_of(Tree object) {
  return load(member(pointee(object_pointer(object)), {.type = types_.int32}));
}

Tree Checker::offset(Tree pointer, Tree index) {
  const TypeRef element = pointer->type->element;
  Node* node = make(Op::Offset, pointer->type, {pointer, index_value(index)},
                    element->is(Kind::Void) ? 1 : require_size(element));
  node->traits = pointer->traits & kScratchText;
  return node;
}

Tree Checker::array_start(Tree array) {
  const Scoped place(span_, array->span);
  return address_as(place_of(array), array->type->element);
}

Tree Checker::object_pointer(Tree value) {
  return value->type->is(Kind::Class) ? address(place_of(value)) : value;
}

uint32_t Checker::new_label() {
  context_.function->label_depths.push_back(context_.finally_depth);
  return context_.function->label_depths.size() - 1;
}

Variable& Checker::add_variable(TypeRef type, StringId name, Function* owner) {
  require_size(type);
  return pool_.add(Variable{name, variable_count_++, type, owner});
}

Variable& Checker::new_local(TypeRef type, StringId name) {
  Variable& variable = add_variable(type, name, context_.function);
  context_.function->locals.push_back(&variable);
  return variable;
}

// What top-level statements make must outlive them, since a module's variable may point to it.
Variable& Checker::new_variable(TypeRef type, StringId name) {
  if (!context_.function->is_initialiser) return new_local(type, name);
  Variable& variable = add_variable(type, name, nullptr);
  variable.global = &globals_.emplace_back(Linked{.marks = name ? 0 : kStatic});
  link(*variable.global, name ? text(name) : "temporary", span_);
  if (name) unit_.variables.push_back(&variable);
  return variable;
}

Tree Checker::location() {
  return string(concat(store_.sources.file_at(span_.begin).path, ":",
                       store_.sources.line_number(span_.begin)));
}

Tree Checker::panic(std::string_view message) {
  return runtime("panic", {location(), string(message)});
}

}  // namespace dropforge::viper
