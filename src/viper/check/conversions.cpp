// Implicit conversions and casts. `represent` changes the bits; the rest decide whether it may.
#include <cmath>

#include "support/bits.h"
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

bool fits(Tree constant, TypeRef type) {
  const unsigned width = type->is(Kind::Bool) ? 1 : type->bytes * 8;
  if (constant->type->is_signed && constant->integer() < 0) {
    return type->is_signed && fits_signed(constant->integer(), width);
  }
  return constant->payload <= low_mask(type->is_signed ? width - 1 : width);
}

uint64_t saturate(double value, TypeRef type) {
  const int width = type->bytes * 8 - (type->is_signed ? 1 : 0);
  if (std::isnan(value)) return 0;
  if (value >= std::ldexp(1, width)) return low_mask(width);
  if (!type->is_signed) return value <= 0 ? 0 : static_cast<uint64_t>(value);
  return value <= -std::ldexp(1, width) ? ~low_mask(width) : static_cast<int64_t>(value);
}

}  // namespace

Tree Checker::change_type(Tree value, TypeRef to) {
  const TypeRef from = value->type;
  const Scoped place(span_, value->span);
  if (to->is(Kind::Bool) && from != to) return truth(value);
  if (value->is(Op::Integer)) {
    if (!to->is(Kind::Float)) return integer(to, value->payload);
    if (to->bytes == 4) {
      return real(to, from->is_signed ? static_cast<float>(value->integer())
                                      : static_cast<float>(value->payload));
    }
    return real(to, from->is_signed ? static_cast<double>(value->integer())
                                    : static_cast<double>(value->payload));
  }
  if (value->is(Op::Float)) {
    return to->is(Kind::Float) ? real(to, value->real()) : integer(to, saturate(value->real(), to));
  }
  if (to->is_address() &&
      (value->is(Op::String) || value->is(Op::Function) || value->is(Op::Closure))) {
    Node* same = copy(value);
    same->type = to;
    same->traits &= ~kCharacter;
    return same;
  }
  Node* node = make(Op::Convert, to, {value});
  node->traits = value->traits & kScratchText;
  return node;
}

Tree Checker::as_character(Tree value) {
  if (!value->is(Op::String) || text(StringId(value->payload)).size() != 1) return value;
  const Scoped place(span_, value->span);
  return integer(types_.character, text(StringId(value->payload))[0]);
}

/// The value as it is where nothing asks for a type.
Tree Checker::settle(Tree value) {
  if (value->type->is(Kind::Void)) type_error(value->span, "this gives no value");
  if (value->has(kCharacter)) return as_character(value);
  return represent(value, value->type->is(Kind::Null) ? types_.raw_pointer : value->type);
}

/// What `name = value` declares: another array is referred to, as both Python and C would have it.
Tree Checker::inferred(Tree value) {
  const Variable* source = variable_read_by(value);
  const bool is_named_array = value->type->is(Kind::Array) && value->is(Op::Load) &&
                              !value->has(kFresh) && (source == nullptr || source->name);
  return is_named_array ? decay(value) : settle(value);
}

/// For the rule on narrowing, where the result is one of two values. A constant is as wide as it
/// needs to be.
uint8_t Checker::width_of_either(Tree one, Tree other) {
  const auto width = [](Tree side) -> uint8_t {
    if (!side->is(Op::Integer)) return side->is(Op::Float) && side->has(kLiteral) ? 4 : side->width;
    const uint64_t magnitude = side->integer() < 0 ? ~side->payload * 2 : side->payload;
    return std::bit_ceil((std::bit_width(magnitude) + 7U) / 8);
  };
  return std::max(width(one), width(other));
}

Tree Checker::adjust(Tree pointer, TypeRef to, int64_t bytes) {
  if (bytes == 0) return represent(pointer, to);
  Steps steps;
  pointer = share(pointer, steps);
  const Tree moved = make(Op::Offset, to, {pointer, integer(types_.int64, bytes)}, 1);
  return sequence(
      steps,
      make(Op::If, to, {truth(represent(pointer, types_.raw_pointer)), moved, integer(to, 0)}));
}

Tree Checker::convert_pointer(Tree value, TypeRef to) {
  const TypeRef source = value->type->element;
  const TypeRef target = to->element;
  if (source->is(Kind::Void) || target->is(Kind::Void)) return represent(value, to);
  const bool is_reordered = ((source->qualifiers ^ target->qualifiers) & kBigEndian) != 0;
  if ((source->qualifiers & ~target->qualifiers & (kConst | kVolatile)) != 0 ||
      (is_reordered && source->bytes != 1 && target->bytes != 1)) {
    return nullptr;
  }
  if (value->is(Op::Address) && value->last()->is(Op::Variable) &&
      value->last()->variable().is_container && source->element == target) {
    return load(value->last());
  }
  // A dict's value may be of any of its types.
  if (value->is(Op::Call) && is_library_class(value->function().owner, "dict") &&
      source == types_.int64) {
    return represent(value, to);
  }
  if (source->plain == target->plain || (source->is_integer() && target->is_integer())) {
    return represent(value, to);
  }
  if (source->is(Kind::Class) && target->is(Kind::Class)) {
    if (const auto up = base_offset(*source->record, *target->record))
      return adjust(value, to, *up);
    if (const auto down = base_offset(*target->record, *source->record))
      return adjust(value, to, -*down);
    if (std::ranges::find(source->record->lineage, target->record) !=
        source->record->lineage.end()) {
      fail(Problem::Unsupported, value->span,
           concat("a pointer to ", quoted(target), " within ", quoted(source),
                  ", where it is a later virtual base or is not in one piece"));
    }
    if (source->record->tagged == target->record || target->record->tagged == source->record) {
      return represent(value, to);
    }
  }
  return nullptr;
}

Tree Checker::convert_number(Tree value, TypeRef to) {
  const TypeRef from = value->type;
  if (to->is(Kind::Enum) || (from->is(Kind::Float) && !to->is(Kind::Float))) return nullptr;
  bool is_safe = from->bytes <= to->bytes || (!value->is_constant() && value->width <= to->bytes);
  if (to->is(Kind::Float)) {
    is_safe |= from->is_integer() || value->is_constant();
  } else if (value->is(Op::Integer)) {
    is_safe = fits(value, to) || (is_safe && !to->is(Kind::Bool));
  }
  return is_safe ? represent(value, to) : nullptr;
}

Tree Checker::convert_array(Tree value, TypeRef to) {
  if (value->is(Op::String) && to->element->is_integer() && to->element->bytes == 1) {
    const std::string_view content = text(StringId(value->payload));
    if (content.size() > to->length) return nullptr;
    Steps letters;
    for (const char letter : content) letters.push_back(integer(to->element->plain, letter));
    return make(Op::Elements, to, letters);
  }
  if (!value->type->is(Kind::Array)) return nullptr;
  constexpr uint8_t kIrrelevant = kConst | kVolatile;  // To a copy.
  return types_.qualified(value->type, kIrrelevant) == types_.qualified(to, kIrrelevant) ? value
                                                                                         : nullptr;
}

Tree Checker::try_convert(Tree value, TypeRef to) {
  to = to->plain;
  if (to->is_number()) value = as_character(value);
  const TypeRef from = value->type;
  if (from == to)
    return value->has(kCharacter) ? string(text(StringId(value->payload))) : represent(value, to);
  if (from->is_number() && to->is_number()) return convert_number(value, to);
  if (to->is(Kind::Array)) return convert_array(value, to);
  if (to->is(Kind::Class)) {
    // `x: C = C()` is a copy even if `__new__` chose where the object is made.
    const bool is_object =
        from->is(Kind::Pointer) && from->element == to && (value->has(kFresh) || is_container(to));
    return is_object ? load(pointee(value)) : nullptr;
  }
  if (!to->is_address()) return nullptr;
  value = object_pointer(decay(value));
  const TypeRef pointer = value->type;
  if (pointer->is(Kind::Pointer) && to->is(Kind::Pointer)) return convert_pointer(value, to);
  const bool is_untyped = pointer->is(Kind::Null) || pointer->points_to(Kind::Void) ||
                          (pointer->is(Kind::Callable) && to->points_to(Kind::Void));
  return is_untyped ? represent(value, to) : nullptr;
}

Tree Checker::convert(Tree value, TypeRef to) {
  if (value->type == to->plain && !value->is_constant()) return value;
  if (const Tree converted = try_convert(value, to)) return converted;
  const TypeRef from = value->type;
  to = to->plain;
  if (from->is(Kind::Void)) type_error(value->span, "this gives no value");
  if (value->is(Op::Integer) && from->is_integer() && to->is_integer() && !to->is(Kind::Enum)) {
    type_error(value->span,
               concat(from->is_signed ? concat(value->integer()) : concat(value->payload),
                      " does not fit in ", quoted(to)));
  }
  std::string help;
  if (from->is(Kind::Pointer) && from->element->plain == to) {
    help = "dereference it with '*'";
  } else if (to->is(Kind::Pointer) && to->element->plain == from) {
    help = "take its address with '&'";
  } else if (!from->is_aggregate() && !to->is_aggregate() && !value->is(Op::String) &&
             (from->is_number() == to->is_number() || from->is_integer() || to->is_integer())) {
    help = concat("if that is intended, cast it: ", spell(to), "(...)");
  }
  type_error(value->span, concat("expected ", quoted(to), ", found ", quoted(from)), help);
}

Tree Checker::cast(Tree value, TypeRef to) {
  to = to->plain;
  if (to->is(Kind::Void)) return sequence({value});
  if (to->is_number()) value = as_character(value);
  if (to->is(Kind::Bool)) return truth(value);
  if (const Tree converted = try_convert(value, to)) {
    return converted->width == to->bytes ? converted : with_width(converted, to->bytes);
  }
  if (to->is_address() || value->type->is(Kind::Array)) value = object_pointer(decay(value));
  const TypeRef from = value->type;
  const auto is_word = [](TypeRef type) { return type->is_integer() || type->is_address(); };
  if ((from->is_number() && to->is_number()) || (is_word(from) && is_word(to))) {
    return represent(value, to);
  }
  type_error(value->span, concat(quoted(from), " cannot be cast to ", quoted(to)));
}

Tree Checker::truth(Tree value) {
  const TypeRef type = value->type;
  if (type->is(Kind::Bool)) return value;
  if (value->has(kCharacter)) value = as_character(value);
  if (value->is(Op::String)) return integer(types_.boolean, 1);
  if (type->is(Kind::Class)) {
    for (const char* name : {"__bool__", "__len__"}) {
      if (find_method(type, name) != nullptr) return truth(call_method(value, name));
    }
  }
  if (const Variable* holder = variable_loaded_by(value); holder && holder->is_container) {
    return logical(Op::And, truth(represent(value, types_.raw_pointer)), truth(length(value)));
  }
  if (!type->is_number() && !type->is_address()) {
    type_error(value->span, concat(quoted(type), " is neither true nor false"));
  }
  if (value->is(Op::Integer)) return integer(types_.boolean, value->payload != 0 ? 1 : 0);
  if (value->is(Op::Float)) return integer(types_.boolean, value->real() != 0 ? 1 : 0);
  Node* test = make(Op::Compare, types_.boolean,
                    {value, type->is(Kind::Float) ? real(type, 0) : integer(value->type, 0)});
  test->token = Token::NotEqual;
  return test;
}

TypeRef Checker::promoted(TypeRef type) const {
  return type->is_integer() && (type->bytes < 4 || type->is(Kind::Enum)) ? types_.int32 : type;
}

/// C's usual arithmetic conversions, except that a literal first takes the other side's type.
TypeRef Checker::common_type(Tree left, Tree right) {
  const TypeRef first = promoted(left->type);
  const TypeRef second = promoted(right->type);
  if (first == second) return first;
  if (first->is(Kind::Float) != second->is(Kind::Float))
    return first->is(Kind::Float) ? first : second;
  const auto yields = [](Tree side, Tree other, TypeRef type) {
    return side->has(kLiteral) && !other->has(kLiteral) &&
           (side->is(Op::Float) || fits(side, type));
  };
  if (yields(left, right, second)) return second;
  if (yields(right, left, first)) return first;
  if (first->bytes != second->bytes) return first->bytes > second->bytes ? first : second;
  return first->is_signed ? second : first;
}

}  // namespace dropforge::viper
