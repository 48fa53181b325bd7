// Expressions, by precedence climbing. A star that no operand follows makes a pointer type.
#include "support/text.h"
#include "viper/parse/parser.h"

namespace dropforge::viper {
namespace {

constexpr int kNotLevel = 3, kComparisonLevel = 4;

constexpr int binary_level(Token token) {
  using enum Token;
  switch (token) {
    case Or: return 1;
    case And: return 2;
    case In:
    case Is:
    case Not: return kComparisonLevel;
    case Bar: return 5;
    case Caret: return 6;
    case Ampersand: return 7;
    case ShiftLeft:
    case ShiftRight: return 8;
    case Plus:
    case Minus: return 9;
    case Star:
    case Slash:
    case SlashSlash:
    case Percent:
    case At: return 10;
    default: return token >= Equal && token <= GreaterEqual ? kComparisonLevel : 0;
  }
}

constexpr auto kLevels = [] {
  std::array<uint8_t, static_cast<size_t>(Token::NotIn) + 1> table{};
  for (size_t code = 0; code < table.size(); ++code)
    table[code] = binary_level(static_cast<Token>(code));
  return table;
}();
/// Zero for a token that is no binary operator.
int level_of(Token token) { return kLevels[static_cast<size_t>(token)]; }

bool starts_operand(Token token) {
  using enum Token;
  constexpr Token kStarters[] = {Minus,     Plus,  Star,        StarStar,  Ampersand, Tilde,
                                 OpenParen, Await, OpenBracket, OpenBrace, True,      False,
                                 None,      Not,   Lambda,      Const,     Volatile,  Ellipsis};
  return (token >= Name && token <= FormatString) ||
         std::ranges::find(kStarters, token) != std::end(kStarters);
}

bool is_star(Token token) { return token == Token::Star || token == Token::StarStar; }

bool ends_in_pointer(Syntax type) {
  while (type->is(Form::Qualified) || type->is(Form::ArrayOf)) type = type->last();
  return type->is(Form::PointerTo);
}

SyntaxNode* with_token(SyntaxNode* node, Token token) {
  node->token = token;
  return node;
}

}  // namespace

Syntax Parser::expression_list() {
  const Syntax first = expression();
  if (!at(Token::Comma)) return first;
  const size_t mark = pending_.size();
  pending_.push_back(first);
  while (accept(Token::Comma) && starts_operand(peek().token)) pending_.push_back(expression());
  return collect(Form::Tuple, first->span.begin, mark);
}

Syntax Parser::expression() {
  const auto nested = descend();
  if (at(Token::Lambda)) return lambda();
  const Syntax value = binary(1);
  if (value->is(Form::Name) && accept(Token::Walrus)) {
    return make(Form::Named, value->span.begin, {value, expression()});
  }
  if (!accept(Token::If)) return value;
  const Syntax condition = binary(1);
  expect(Token::Else);
  return make(Form::Conditional, value->span.begin, {condition, value, expression()});
}

Syntax Parser::annotation() {
  const Scoped inside(is_in_annotation_, true);
  return expression();
}

Syntax Parser::lambda() {
  const uint32_t begin = advance().span.begin;
  const size_t mark = pending_.size();
  while (!at(Token::Colon)) {
    const Syntax target = name();
    pending_.push_back(make(Form::Declare, target->span.begin, {target, nullptr, nullptr}));
    if (!accept(Token::Comma)) break;
  }
  expect(Token::Colon);
  const Syntax parameters = collect(Form::List, begin, mark);
  const Syntax empty = make(Form::List, begin);
  SyntaxNode* node = make(Form::Lambda, begin, {empty, empty, parameters, expression(), nullptr});
  node->value = store_.names.intern("lambda").index;
  return node;
}

inline Syntax Parser::suffixed(Syntax base) {
  if (at(Token::Dot) || at(Token::OpenParen) || at(Token::OpenBracket)) base = postfix(base);
  return is_star(peek().token) || is_in_annotation_ ? pointer_stars(base) : base;
}

[[gnu::always_inline]] inline Syntax Parser::unary() {
  const bool is_name = at(Token::Name) && next_[1].token != Token::Name;
  if (!is_name && !at(Token::Integer)) return prefixed();
  return suffixed(leaf(is_name ? Form::Name : Form::Integer));
}

Syntax Parser::binary(int level) {
  const uint32_t begin = here();
  Syntax left = nullptr;
  if (level <= kNotLevel && accept(Token::Not)) {
    const auto nested = descend();
    left = with_token(make(Form::Unary, begin, {binary(kNotLevel)}), Token::Not);
  } else {
    left = unary();
  }
  for (int found = 0; (found = level_of(peek().token)) >= level;) {
    if (found == kComparisonLevel) {
      left = comparison(left);
      continue;
    }
    const Lexeme operation = advance();
    if (at(operation.token) && here() == operation.span.end &&
        (at(Token::Ampersand) || at(Token::Bar))) {
      fail({operation.span.begin, peek().span.end}, "this operator is C's",
           at(Token::Bar) ? "write 'or'" : "write 'and'");
    }
    left = with_token(make(Form::Binary, begin, {left, binary(found + 1)}), operation.token);
  }
  return left;
}

Token Parser::comparison_operator() {
  const Token token = advance().token;
  if (token == Token::Is && accept(Token::Not)) return Token::IsNot;
  if (token != Token::Not) return token;
  expect(Token::In);
  return Token::NotIn;
}

Syntax Parser::comparison(Syntax first) {
  const size_t mark = pending_.size();
  pending_.push_back(first);
  while (level_of(peek().token) == kComparisonLevel) {
    const uint32_t begin = here();
    const Token token = comparison_operator();
    const Syntax link = with_token(make(Form::Unary, begin, {binary(kComparisonLevel + 1)}), token);
    pending_.push_back(link);
  }
  return collect(Form::Comparison, first->span.begin, mark);
}

Syntax Parser::prefixed() {
  using enum Token;
  const uint32_t begin = here();
  const Token token = peek().token;
  if (token == Name && peek(1).token == Name && at_word("new")) return postfix(allocation());
  if (token == Const && (peek(1).token == Comma || peek(1).token == CloseParen)) {
    return leaf(Form::Name);  // GCC's attribute of that name.
  }
  if (token == Minus || token == Plus || token == Tilde || token == Ampersand || is_star(token) ||
      token == Const || token == Volatile) {
    const auto nested = descend();
    advance();
    Syntax operand = unary();
    if (token == StarStar) operand = with_token(make(Form::Unary, begin, {operand}), Star);
    const Form form = token == Const || token == Volatile ? Form::Qualified : Form::Unary;
    return with_token(make(form, begin, {operand}), token == StarStar ? Star : token);
  }
  return suffixed(atom());
}

/// Reads the stars after `base` if they make a pointer type or a power.
Syntax Parser::pointer_stars(Syntax base) {
  const uint32_t begin = base->span.begin;
  const auto add_levels = [&](Token stars) {
    if (stars == Token::StarStar) base = make(Form::PointerTo, begin, {base});
    base = make(Form::PointerTo, begin, {base});
  };
  size_t stars = 0;
  while (is_star(peek(stars).token)) ++stars;
  if (starts_operand(peek(stars).token)) {
    if (!accept(Token::StarStar)) return base;
    const auto nested = descend();
    return with_token(make(Form::Binary, begin, {base, unary()}), Token::StarStar);
  }
  while (is_star(peek().token)) add_levels(advance().token);
  // In `p: int*=None`, the lexer saw one operator.
  if (const auto last = static_cast<Token>(peek().value);
      is_in_annotation_ && at(Token::Update) && is_star(last)) {
    add_levels(last);
    next_->token = Token::Assign;
  }
  return base;
}

Syntax Parser::allocation() {
  const auto nested = descend();
  const uint32_t begin = advance().span.begin;
  const auto accept_word = [&](std::string_view word) {
    return at_word(word) && peek(1).token == Token::Name && (advance(), true);
  };
  uint32_t marks = 0;
  Syntax allocator = nullptr;
  if (accept_word("stack")) {
    marks |= kOnStack;
  } else if (!accept_word("heap") && at_word("memgr") && peek(1).token == Token::OpenParen) {
    advance();
    advance();
    allocator = expression();
    expect(Token::CloseParen);
  }
  if (accept_word("slife")) {
    marks |= kScopeLife;
  } else if (accept_word("hlife")) {
    marks |= kHeapLife;
  }
  const Syntax call = postfix(name());
  if (!call->is(Form::Call)) expected("'('");
  SyntaxNode* node = make(Form::New, begin, {call, allocator});
  node->marks = marks;
  return node;
}

void Parser::comma_separated(Token close, Syntax (Parser::*item)()) {
  while (!at(close)) {
    const Syntax next = (this->*item)();
    pending_.push_back(next);
    if (accept(Token::Comma)) continue;
    if (!at(close)) expected(concat("',' or '", spelling(close), "'"));
  }
  advance();
}

Syntax Parser::postfix(Syntax base) {
  const uint32_t begin = base->span.begin;
  for (;;) {
    if (accept(Token::Dot)) {
      if (!at(Token::Name)) expected("a name");
      const uint64_t member = advance().value;
      SyntaxNode* node = make(Form::Attribute, begin, {base});
      node->value = member;
      base = node;
      continue;
    }
    const bool is_call = at(Token::OpenParen);
    if (!is_call && !at(Token::OpenBracket)) return base;
    advance();
    if (at(Token::CloseBracket)) expected("an index");
    const size_t mark = pending_.size();
    pending_.push_back(base);
    comma_separated(is_call ? Token::CloseParen : Token::CloseBracket,
                    is_call ? &Parser::argument : &Parser::subscript);
    base = collect(is_call ? Form::Call : Form::Index, begin, mark);
  }
}

Syntax Parser::argument() {
  if (!at(Token::Name) || peek(1).token != Token::Assign) return expression();
  const Lexeme key = advance();
  advance();
  SyntaxNode* node = make(Form::Keyword, key.span.begin, {expression()});
  node->value = key.value;
  return node;
}

Syntax Parser::subscript() {
  const uint32_t begin = here();
  const auto bound = [&] { return starts_operand(peek().token) ? expression() : nullptr; };
  const Syntax start = at(Token::Colon) ? nullptr : expression();
  if (!accept(Token::Colon)) return start;
  const Syntax end = bound();
  return make(Form::Slice, begin, {start, end, accept(Token::Colon) ? bound() : nullptr});
}

Syntax Parser::atom() {
  switch (peek().token) {
    case Token::Name: return leaf(Form::Name);
    case Token::Integer: return leaf(Form::Integer);
    case Token::Float: return leaf(Form::Float);
    case Token::None: return leaf(Form::None);
    case Token::Ellipsis: return leaf(Form::Ellipsis);
    case Token::True:
    case Token::False: {
      const bool truth = at(Token::True);
      SyntaxNode* node = leaf(Form::Boolean);
      node->value = truth ? 1 : 0;
      return node;
    }
    case Token::String:
    case Token::FormatString: return strings();
    case Token::OpenParen: return parenthesis();
    case Token::OpenBracket: return bracket();
    case Token::OpenBrace: refuse("a dict or set literal");
    case Token::Async:
    case Token::Await:
    case Token::Yield: refuse(concat("'", spelling(peek().token), "'"));
    default: expected("an expression");
  }
}

Syntax Parser::parenthesis() {
  const auto nested = descend();
  const uint32_t begin = advance().span.begin;
  const Syntax inner = expression_list();
  expect(Token::CloseParen);
  const bool is_cast = ends_in_pointer(inner) ? starts_operand(peek().token) : at(Token::Name);
  if (is_cast) return make(Form::Call, begin, {inner, unary()});
  return make(Form::Parenthesis, begin, {inner});
}

bool Parser::at_array_type() const {
  size_t ahead = 0;
  for (int open = 0; open > 0 || peek(ahead).token == Token::OpenBracket; ++ahead) {
    const Token token = peek(ahead).token;
    if (token == Token::OpenBracket) ++open;
    if (token == Token::CloseBracket) --open;
    if (token >= Token::Newline || (token == Token::Comma && open == 1 && ahead <= 2)) return false;
  }
  const Token next = peek(ahead).token;
  return next == Token::Name || next == Token::Const || next == Token::Volatile ||
         next == Token::String || next == Token::OpenParen;
}

Syntax Parser::bracket() {
  const auto nested = descend();
  const bool is_type = at_array_type();
  const uint32_t begin = advance().span.begin;
  if (is_type) {
    const Syntax length = at(Token::CloseBracket) ? nullptr : expression();
    expect(Token::CloseBracket);
    return make(Form::ArrayOf, begin, {length, unary()});
  }
  const size_t mark = pending_.size();
  comma_separated(Token::CloseBracket, &Parser::expression);
  return collect(Form::List, begin, mark);
}

}  // namespace dropforge::viper
