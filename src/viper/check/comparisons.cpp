// Comparisons, `in` and the logical operators, with constants folded as they are met.
#include "viper/check/checker.h"

namespace dropforge::viper {

namespace {

template <typename Number>
bool holds(Token token, Number left, Number right) {
  switch (token) {
    case Token::Equal: return left == right;
    case Token::NotEqual: return left != right;
    case Token::Less: return left < right;
    case Token::LessEqual: return left <= right;
    case Token::Greater: return left > right;
    default: return left >= right;
  }
}

}  // namespace

Token mirrored(Token token) {
  switch (token) {
    case Token::Less: return Token::Greater;
    case Token::Greater: return Token::Less;
    case Token::LessEqual: return Token::GreaterEqual;
    case Token::GreaterEqual: return Token::LessEqual;
    default: return token;
  }
}

Tree Checker::comparison(Syntax syntax) {
  if (syntax->count > kMaxChain) too_deep(span_);
  Tree left = value(syntax->child(0));
  Tree result = nullptr;
  for (const Syntax link : syntax->children(1)) {
    Tree test = nullptr;
    if (link->token == Token::In || link->token == Token::NotIn) {
      if (link != syntax->last()) type_error(link->span, "'in' must end a chain of comparisons");
      test = contains(left, link->last());
      if (link->token == Token::NotIn) test = negation(test);
    } else if (link == syntax->last()) {
      test = compare(link->token, left, value(link->last()));
    } else {
      Steps steps;
      left = share(left, steps);
      const Tree right = share(value(link->last()), steps);
      test = sequence(steps, truth(compare(link->token, left, right)));
      left = right;
    }
    result = result == nullptr ? test : logical(Op::And, result, truth(test));
  }
  return result;
}

Tree Checker::compare(Token token, Tree left, Tree right) {
  const Token written = token;
  const bool is_identity = token == Token::Is || token == Token::IsNot;
  if (is_identity) token = token == Token::Is ? Token::Equal : Token::NotEqual;
  const bool has_null = left->type->is(Kind::Null) || right->type->is(Kind::Null);
  if (!is_identity && !has_null && (left->type->object_class() || right->type->object_class())) {
    if (const Tree result = operator_method(token, left, right)) return result;
  }
  if (left->is(Op::String) && right->is(Op::String)) {
    return integer(types_.boolean,
                   holds(token, text(StringId(left->payload)), text(StringId(right->payload))));
  }
  if (right->type->is_number()) left = as_character(left);
  if (left->type->is_number()) right = as_character(right);
  TypeRef type = types_.raw_pointer;
  if (left->type->is_number() && right->type->is_number()) {
    const bool is_same = left->type == right->type && !left->has(kLiteral);
    type = is_same ? left->type : common_type(left, right);
  } else {
    left = is_identity ? object_pointer(decay(left)) : decay(left);
    right = is_identity ? object_pointer(decay(right)) : decay(right);
    const auto is_address = [](Tree side) {
      return side->type->is_address() ||
             (side->has(kLiteral) && side->is(Op::Integer) && side->payload == 0);
    };
    if (!is_address(left) || !is_address(right)) {
      type_error(span_, concat("'", spelling(written), "' does not apply to ", quoted(left->type),
                               " and ", quoted(right->type)));
    }
    if (!is_identity && !has_null && (left->is(Op::String) || right->is(Op::String))) {
      report(Problem::Warning, span_, "this compares addresses, not text",
             "use string.samestr(a, b)");
    }
    if (left->type->object_class() != nullptr && right->type->object_class() != nullptr) {
      if (const Tree aligned = try_convert(right, left->type)) right = aligned;
    }
  }
  left = represent(left, type);
  right = represent(right, type);
  if (left->is(Op::Float) && right->is(Op::Float))
    return integer(types_.boolean, holds(token, left->real(), right->real()));
  if (left->is(Op::Integer) && right->is(Op::Integer)) {
    return integer(types_.boolean, type->is_signed ? holds(token, left->integer(), right->integer())
                                                   : holds(token, left->payload, right->payload));
  }
  Node* node = make(Op::Compare, types_.boolean, {left, right});
  node->token = token;
  return node;
}

Tree Checker::contains(Tree item, Syntax container) {
  Steps steps;
  item = share(item->type->is(Kind::Array) ? decay(item) : item, steps);
  container = without_parentheses(container);
  const auto equals = [&](Tree other) {
    if (item->type->is_text() && other->type->is_text())
      return truth(call_library("string", "samestr", {item, other}));
    return truth(compare(Token::Equal, item, other));
  };
  const bool is_listed = container->is(Form::Tuple) || container->is(Form::List);
  const bool is_range = container->is(Form::Call) && names(container->child(0), Builtin::Range);
  Tree whole = is_listed || is_range ? nullptr : value(container);
  if (whole != nullptr && whole->type->is(Kind::Array) && whole->type->element->is_character &&
      item->type->is_text() && !item->has(kCharacter)) {
    whole = decay(whole);
  }
  if (whole != nullptr && find_method(whole->type, "__contains__") != nullptr) {
    return sequence(steps, truth(call_method(whole, "__contains__", {{.value = item}})));
  }
  if (whole != nullptr && whole->type->is_text()) {
    const bool is_letter = item->type->is_integer() || item->has(kCharacter);
    return sequence(steps,
                    call_library("_text", is_letter ? "has_letter" : "has_text", {whole, item}));
  }
  const Tree found = place_of(new_local(types_.boolean));
  const uint32_t done = new_label();
  const auto stop_at = [&](Tree other) {
    return when(equals(other), sequence({store(found, integer(types_.boolean, 1)), jump(done)}));
  };
  steps.push_back(store(found, integer(types_.boolean, 0)));
  if (is_listed) {
    for (const Syntax each : container->children()) steps.push_back(stop_at(value(each)));
  } else {
    Iteration iteration{.done = new_label()};
    is_range ? iterate(container, iteration) : iterate_object(whole, iteration);
    iteration.advance.push_back(stop_at(iteration.items[0]));
    steps.push_back(repeat(iteration));
  }
  steps.push_back(label(done));
  return sequence(steps, load(found));
}

Tree Checker::negation(Tree condition) {
  return compare(Token::Equal, condition, integer(types_.boolean, 0));
}

Tree Checker::logical(Op op, Tree left, Tree right) {
  if (left->is(Op::Integer)) return (left->payload != 0) == (op == Op::And) ? right : left;
  return make(op, types_.boolean, {left, right});
}

}  // namespace dropforge::viper
