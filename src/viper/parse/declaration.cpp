// Functions, classes, variables and imports. The words that introduce them are contextual: each
// counts only where a name or `def` or `class` follows it.
#include "support/text.h"
#include "viper/parse/parser.h"

namespace dropforge::viper {
namespace {

enum class Role : uint8_t { Modifier, Function, Class };

struct Introducer {
  std::string_view word;
  Role role;
  uint32_t marks;
};

constexpr Introducer kIntroducers[] = {{"export", Role::Modifier, kExport},
                                       {"extern", Role::Modifier, kExtern},
                                       {"static", Role::Modifier, kStatic},
                                       {"inline", Role::Modifier, kInline},
                                       {"virtual", Role::Modifier, kVirtual},
                                       {"novirtual", Role::Modifier, kNoVirtual},
                                       {"def", Role::Function, 0},
                                       {"fn", Role::Function, 0},
                                       {"fun", Role::Function, 0},
                                       {"func", Role::Function, 0},
                                       {"function", Role::Function, 0},
                                       {"define", Role::Function, kAlwaysInline},
                                       {"class", Role::Class, 0},
                                       {"struct", Role::Class, kNoVirtual},
                                       {"union", Role::Class, kUnion},
                                       {"enum", Role::Class, kEnum},
                                       {"renum", Role::Class, kTagged}};

const Introducer* find_introducer(const StringTable& names, const Lexeme& lexeme) {
  if (lexeme.token != Token::Name && lexeme.token >= Token::Plus) return nullptr;
  const auto* found =
      std::ranges::find(kIntroducers, names[StringId(lexeme.value)], &Introducer::word);
  return found == std::end(kIntroducers) ? nullptr : found;
}

}  // namespace

bool Parser::at_declaration() const {
  const Token second = peek(1).token;
  if (at(Token::Define)) {
    return peek(2).token == Token::OpenParen || peek(2).token == Token::OpenBracket;
  }
  if (at(Token::At) || at(Token::Def) || at(Token::Class)) return true;
  return (second == Token::Name || second == Token::Def || second == Token::Class) &&
         find_introducer(store_.names, peek()) != nullptr;
}

Syntax Parser::declaration() {
  const uint32_t begin = here();
  const size_t mark = pending_.size();
  while (accept(Token::At)) {
    const Syntax decorator = expression();
    pending_.push_back(decorator);
    expect(Token::Newline);
  }
  const Syntax decorators = collect(Form::List, begin, mark);
  uint32_t marks = 0;
  while (at_declaration() && !at(Token::At)) {
    const Introducer& introducer = *find_introducer(store_.names, advance());
    marks |= introducer.marks;
    if (introducer.role == Role::Function) return function(decorators, marks, begin);
    if (introducer.role == Role::Class) return class_definition(decorators, marks, begin);
  }
  if (at(Token::Async)) refuse("'async'");
  if (decorators->count != 0 && peek(1).token != Token::Colon) {
    expected("a function, class or annotated variable");
  }
  SyntaxNode* variable = binding(Form::Declare, name());
  variable->value = std::bit_cast<uint64_t>(decorators);
  variable->marks = marks;
  variable->span.begin = begin;
  expect(Token::Newline);
  return variable;
}

/// The list has the span of the declared name, which is where errors point.
Syntax Parser::generics(Syntax title) {
  const uint32_t begin = here();
  const size_t mark = pending_.size();
  if (accept(Token::OpenBracket)) comma_separated(Token::CloseBracket, &Parser::name);
  SyntaxNode* list = collect(Form::List, begin, mark);
  list->span = title->span;
  return list;
}

Syntax Parser::parameter() {
  const uint32_t begin = here();
  if (at(Token::StarStar)) refuse("'**kwargs'");
  if (at(Token::Slash) || (at(Token::Star) && peek(1).token == Token::Comma)) {
    refuse("a marker for positional or keyword parameters");
  }
  const bool is_variadic = accept(Token::Star);
  SyntaxNode* node = make(Form::Declare, begin,
                          {name(), accept(Token::Colon) ? annotation() : nullptr,
                           accept(Token::Assign) ? expression() : nullptr});
  node->marks = is_variadic ? kVariadic : 0;
  if (is_variadic && !at(Token::CloseParen)) expected("')'");
  return node;
}

Syntax Parser::function_body() {
  const bool may_skip = skips_bodies_ && at(Token::Colon) && peek(1).token == Token::Newline;
  const std::optional<uint32_t> end = may_skip ? lexer_.skip_block() : std::nullopt;
  if (!end) return suite();
  const uint32_t begin = advance().span.begin;
  advance();
  last_end_ = *end;
  SyntaxNode* node = make(Form::Unparsed, begin);
  node->value = store_.unparsed.size();
  store_.unparsed.push_back(node);
  return node;
}

Syntax Parser::function(Syntax decorators, uint32_t marks, uint32_t begin) {
  const Syntax title = name();
  const Syntax generic = generics(title);
  const uint32_t open = expect(Token::OpenParen).span.begin;
  const size_t mark = pending_.size();
  comma_separated(Token::CloseParen, &Parser::parameter);
  const Syntax parameters = collect(Form::List, open, mark);
  const Syntax result = accept(Token::Arrow) ? expression() : nullptr;
  const Syntax body = (marks & kExtern) != 0 && accept(Token::Newline) ? nullptr : function_body();
  SyntaxNode* node = make(Form::Function, begin, {decorators, generic, parameters, body, result});
  node->value = title->value;
  node->marks = marks;
  return node;
}

Syntax Parser::class_definition(Syntax decorators, uint32_t marks, uint32_t begin) {
  const Syntax title = name();
  const Syntax generic = generics(title);
  const uint32_t open = here();
  const size_t mark = pending_.size();
  if (accept(Token::OpenParen)) comma_separated(Token::CloseParen, &Parser::expression);
  const Syntax bases = collect(Form::List, open, mark);
  SyntaxNode* node = make(Form::Class, begin, {decorators, generic, bases, suite()});
  node->value = title->value;
  node->marks = marks;
  return node;
}

SyntaxNode* Parser::binding(Form form, Syntax target) {
  if (target->is(Form::Qualified)) {
    fail(target->span, "a qualifier belongs to the type",
         concat("write 'name: ", spelling(target->token), " T'"));
  }
  const Syntax type = form != Form::Typedef && accept(Token::Colon) ? annotation() : nullptr;
  if (!at(Token::Assign) && (form != Form::Declare || type == nullptr)) expected("'='");
  const Syntax value = accept(Token::Assign) ? expression_list() : nullptr;
  return make(form, target->span.begin, {target, type, value});
}

Syntax Parser::dotted_name() {
  const uint32_t begin = here();
  std::string path;
  while (at(Token::Dot) || at(Token::Ellipsis)) path += spelling(advance().token);
  if (path.empty() || !at(Token::Import)) {
    path += store_.names[name()->name()];
    while (accept(Token::Dot)) (path += '.') += store_.names[name()->name()];
  }
  SyntaxNode* node = make(Form::Name, begin);
  node->value = store_.names.intern(path).index;
  return node;
}

Syntax Parser::import_item() {
  const uint32_t begin = here();
  if (!at(Token::Name)) expected("a name");
  return make(Form::Import, begin, {dotted_name(), accept(Token::As) ? name() : nullptr});
}

Syntax Parser::from_import() {
  const uint32_t begin = advance().span.begin;
  const Syntax path = dotted_name();
  expect(Token::Import);
  const size_t mark = pending_.size();
  pending_.push_back(path);
  if (accept(Token::OpenParen)) {
    if (at(Token::CloseParen)) expected("a name");
    comma_separated(Token::CloseParen, &Parser::import_item);
  } else if (!accept(Token::Star)) {
    do {
      const Syntax item = import_item();
      pending_.push_back(item);
    } while (accept(Token::Comma));
  }
  return collect(Form::From, begin, mark);
}

}  // namespace dropforge::viper
