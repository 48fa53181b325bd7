// Arithmetic and operator methods, with constants folded as they are met.
#include <cmath>

#include "support/bits.h"
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

constexpr std::string_view kMethodStems[] = {
    "add",    "sub",    "mul",    "truediv", "floordiv", "mod", "pow", "and", "or", "xor",
    "lshift", "rshift", "matmul", "eq",      "ne",       "lt",  "le",  "gt",  "ge"};

bool is_division(Token token) {
  return token == Token::Slash || token == Token::SlashSlash || token == Token::Percent;
}
bool is_shift(Token token) { return token == Token::ShiftLeft || token == Token::ShiftRight; }

uint64_t fold_integers(Token token, TypeRef type, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  const unsigned count = right & (type->bytes * 8 - 1);
  switch (token) {
    case Token::Plus: return left + right;
    case Token::Minus: return left - right;
    case Token::Star: return left * right;
    case Token::Ampersand: return left & right;
    case Token::Bar: return left | right;
    case Token::Caret: return left ^ right;
    case Token::ShiftLeft: return left << count;
    case Token::ShiftRight: return type->is_signed ? signed_left >> count : left >> count;
    case Token::Percent:
      if (!type->is_signed) return left % right;
      return signed_right == -1 ? 0 : signed_left % signed_right;
    case Token::StarStar: {
      uint64_t power = 1;
      for (; right != 0; right /= 2, left *= left) power *= right % 2 != 0 ? left : 1;
      return power;
    }
    default:
      if (!type->is_signed) return left / right;
      return signed_right == -1 ? -left : signed_left / signed_right;
  }
}

double fold_floats(Token token, double left, double right) {
  switch (token) {
    case Token::Plus: return left + right;
    case Token::Minus: return left - right;
    case Token::Star: return left * right;
    case Token::Slash: return left / right;
    case Token::SlashSlash: return std::floor(left / right);
    case Token::Percent: return std::fmod(left, right);
    default: return std::pow(left, right);
  }
}

}  // namespace

std::string_view method_stem(Token token) {
  return kMethodStems[static_cast<size_t>(token) - static_cast<size_t>(Token::Plus)];
}

Tree Checker::address_of(Syntax operand) {
  const Tree named = expression(operand);
  if (named->is(Op::Function) || named->is(Op::Closure)) return named;
  return named->type->is(Kind::Array) ? decay(named) : address(place_of(named));
}

Tree Checker::unary(Syntax syntax) {
  const Token token = syntax->token;
  if (token == Token::Not) return negation(condition(syntax->last()));
  if (token == Token::Star) return pointee(value(syntax->last()));
  if (token == Token::Ampersand) return address_of(syntax->last());
  const Tree operand = as_character(value(syntax->last()));
  const char* name = token == Token::Minus  ? "__neg__"
                     : token == Token::Plus ? "__pos__"
                                            : "__invert__";
  if (!operand->type->is_number() && find_method(operand->type, name) != nullptr)
    return call_method(operand, name);
  if (token == Token::Tilde ? !operand->type->is_integer() : !operand->type->is_number()) {
    type_error(span_, concat("'", spelling(token), "' does not apply to ", quoted(operand->type)));
  }
  if (token == Token::Tilde) return arithmetic(Token::Caret, operand, literal(-1));
  if (token == Token::Plus) return arithmetic(Token::Star, operand, literal(1));
  if (operand->has(kLiteral) && operand->is(Op::Integer))
    return literal(static_cast<int64_t>(-operand->payload));
  if (operand->type->is_integer()) return arithmetic(Token::Minus, literal(0), operand);
  if (operand->is(Op::Float))
    return with_traits(real(operand->type, -operand->real()), operand->traits);
  return make(Op::Negate, operand->type, {operand});
}

Tree Checker::binary(Syntax syntax, TypeRef wanted) {
  const Token token = syntax->token;
  if (token == Token::And || token == Token::Or) {
    const Tree left = condition(syntax->child(0));
    // `defined(N) and N > 1` must not read N.
    const bool is_decided = left->is(Op::Integer) && (left->payload != 0) == (token == Token::Or);
    if (is_decided &&
        (context_.is_compile_time || (syntax->child(0)->is(Form::Call) &&
                                      names(syntax->child(0)->child(0), Builtin::Defined)))) {
      return left;
    }
    return logical(token == Token::And ? Op::And : Op::Or, left, condition(syntax->last()));
  }
  if (token == Token::Star || token == Token::StarStar) {
    if (const Syntax regrouped = regroup_cast(syntax)) return expression(regrouped, wanted);
  }
  const Tree left = value(syntax->child(0));
  return operate(token, left, value(syntax->last()));
}

Tree Checker::operator_method(Token token, Tree left, Tree right) {
  const std::string_view stem = method_stem(token);
  const bool is_comparison = token >= Token::Equal;
  const auto find = [&](Tree side, std::string_view prefix, std::string_view name) {
    Symbol* method = find_method(side->type, concat("__", prefix, name, "__"));
    return method == nullptr && token == Token::Slash
               ? find_method(side->type, concat("__", prefix, "div__"))
               : method;
  };
  if (Symbol* method = find(left, "", stem)) return call_method(left, *method, {{.value = right}});
  if (Symbol* method = find(right, is_comparison ? "" : "r", method_stem(mirrored(token)))) {
    Steps steps;
    left = share(left, steps);
    return sequence(steps, call_method(right, *method, {{.value = left}}));
  }
  const Tree equal =
      token == Token::NotEqual ? operator_method(Token::Equal, left, right) : nullptr;
  return equal != nullptr ? negation(truth(equal)) : nullptr;
}

Tree Checker::operate(Token token, Tree left, Tree right) {
  const auto is_arithmetic = [&] {
    if (token < Token::Ampersand) return left->type->is_number() && right->type->is_number();
    return token != Token::At && left->type->is_integer() && right->type->is_integer();
  };
  if (is_arithmetic()) return arithmetic(token, left, right);
  if (left->type->object_class() != nullptr || right->type->object_class() != nullptr) {
    if (const Tree result = operator_method(token, left, right)) return result;
  }
  if (token == Token::Plus && left->is(Op::String) && right->is(Op::String) &&
      !left->has(kCharacter)) {
    return string(concat(text(StringId(left->payload)), text(StringId(right->payload))));
  }
  // `"a" + 1` could be either; as in C, the quotes decide.
  const bool is_offset = token == Token::Plus && left->is(Op::String) && !left->has(kCharacter) &&
                         right->type->is_integer();
  // Python's `s + "!"` and `"-" * 40` must not pass for arithmetic on a letter's code.
  const bool is_python =
      token == Token::Star ||
      (token == Token::Plus && (left->type->is_text() || left->type->is(Kind::Array)) &&
       !left->has(kCharacter));
  const auto operand = [&](Tree side) {
    return is_python && !side->has(kCharacter) ? decay(side) : decay(as_character(side));
  };
  left = is_offset ? left : operand(left);
  right = operand(right);
  if (is_arithmetic()) return arithmetic(token, left, right);
  if (const Tree result = pointer_arithmetic(token, left, right)) return result;
  type_error(
      span_,
      concat("'", spelling(token), "' does not apply to ", quoted(left->type), " and ",
             quoted(right->type)),
      left->type->is_text() && right->type->is_text() ? "join strings with an f-string" : "");
}

Tree Checker::pointer_arithmetic(Token token, Tree left, Tree right) {
  if (token == Token::Plus && left->type->is_integer() && right->type->is(Kind::Pointer)) {
    Steps steps;
    left = share(left, steps);
    return sequence(steps, offset(right, left));
  }
  if (!left->type->is(Kind::Pointer) || (token != Token::Plus && token != Token::Minus))
    return nullptr;
  if (right->type->is_integer()) {
    return offset(left,
                  token == Token::Plus ? right : arithmetic(token, literal(0), index_value(right)));
  }
  const TypeRef element = left->type->element->plain;
  if (token == Token::Plus || !right->type->is(Kind::Pointer) ||
      right->type->element->plain != element)
    return nullptr;
  const Tree bytes =
      arithmetic(token, represent(left, types_.int64), represent(right, types_.int64));
  const uint64_t size = element->is(Kind::Void) ? 1 : require_size(element);
  return size <= 1 ? bytes : arithmetic(Token::Slash, bytes, literal(static_cast<int64_t>(size)));
}

Tree Checker::fold(Token token, TypeRef type, Tree left, Tree right) {
  const bool is_literal = left->has(kLiteral) && right->has(kLiteral);
  if (type->is(Kind::Float)) {
    const double result =
        fold_floats(token, represent(left, type)->real(), represent(right, type)->real());
    return with_traits(real(type, result), is_literal ? kLiteral : 0);
  }
  if (is_literal && type != types_.uint64) {
    return literal(
        static_cast<int64_t>(fold_integers(token, types_.int64, left->payload, right->payload)));
  }
  const uint64_t result =
      fold_integers(token, type, represent(left, type)->payload, represent(right, type)->payload);
  return with_traits(integer(type, result), is_literal ? kLiteral : 0);
}

Tree Checker::power(Tree left, Tree right, TypeRef type) {
  if (right->is(Op::Integer) && right->payload == 2) {
    Steps steps;
    left = share(represent(left, type), steps);
    return sequence(steps, arithmetic(Token::Star, left, left));
  }
  if (!type->is_integer()) return represent(call_library("math", "pow", {left, right}), type);
  return represent(
      runtime("power", {represent(left, types_.int64), represent(right, types_.int64), location()}),
      type);
}

Tree Checker::arithmetic(Token token, Tree left, Tree right) {
  const TypeRef type = is_shift(token) ? promoted(left->type) : common_type(left, right);
  const bool divides = is_division(token) && type->is_integer();
  const bool is_zero = right->is(Op::Integer) && right->payload == 0;
  const bool is_inverse = token == Token::StarStar && type->is_integer() &&
                          right->is(Op::Integer) && right->integer() < 0;
  if (is_inverse) type_error(right->span, "an integer cannot be raised to a negative power");
  if (left->is_constant() && right->is_constant() && !(divides && is_zero))
    return fold(token, type, left, right);
  if (token == Token::StarStar)
    return with_width(power(left, right, type), width_of_either(left, right));
  if (token == Token::SlashSlash && !divides) {
    return represent(call_library("math", "floor", {arithmetic(Token::Slash, left, right)}), type);
  }
  // A constant counts as an operand only if it was given a type that makes the operation wide.
  const auto width = [&](Tree side, Tree other) -> uint8_t {
    if (!side->is_constant()) return side->width;
    return !side->has(kLiteral) && type->bytes > promoted(other->type)->bytes ? type->bytes : 0;
  };
  Tree operands[] = {represent(left, type), represent(right, type), nullptr};
  const bool may_panic = divides && (!right->is(Op::Integer) || is_zero);
  if (may_panic) operands[2] = panic("division by zero");
  Node* node = make(Op::Arithmetic, type, std::span<const Tree>(operands, may_panic ? 3 : 2));
  node->token = token == Token::SlashSlash ? Token::Slash : token;
  node->width = std::max(width(left, right),
                         is_shift(token) && !left->is_constant() ? uint8_t{0} : width(right, left));
  return node;
}

}  // namespace dropforge::viper
