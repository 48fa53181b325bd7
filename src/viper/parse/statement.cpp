// Statements. After an error the parser skips the line and its indented block, and goes on.
#include "viper/parse/parser.h"

namespace dropforge::viper {

void Parser::statements() {
  while (!at(Token::Dedent) && !at(Token::End)) {
    const size_t mark = pending_.size();
    const uint32_t begin = here();
    try {
      statement();
    } catch (const Abandoned&) {
      pending_.resize(mark);
      const bool at_line_start = next_ == first_ || next_[-1].token == Token::Dedent;
      if (!at_line_start || here() == begin) skip_statement();
    }
  }
}

void Parser::skip_statement() {
  do {
    while (!at(Token::Indent) && !at(Token::End) && advance().token != Token::Newline) {
    }
    for (int open = 0; (open > 0 || at(Token::Indent)) && !at(Token::End);) {
      const Token token = advance().token;
      if (token == Token::Indent) ++open;
      if (token == Token::Dedent) --open;
    }
  } while (at(Token::Elif) || at(Token::Else) || at(Token::Except) || at(Token::Finally));
}

void Parser::statement() {
  const auto nested = descend();
  if (at(Token::Indent)) fail(peek().span, "unexpected indentation");
  if (const Syntax compound = compound_statement()) {
    pending_.push_back(compound);
  } else {
    simple_statements();
  }
}

/// Whether the contextual word at hand opens a block, and is not a variable's name.
bool Parser::at_header() const {
  const Token second = peek(1).token;
  if (second == Token::Colon || second == Token::Assign || second == Token::Dot) return false;
  int open = 0;
  for (const Lexeme& lexeme : std::span(next_, last_)) {
    if (lexeme.token == Token::OpenParen || lexeme.token == Token::OpenBracket) ++open;
    if (lexeme.token == Token::CloseParen || lexeme.token == Token::CloseBracket) --open;
    if (lexeme.token == Token::Colon && open == 0) return true;
  }
  return false;
}

Syntax Parser::compound_statement() {
  const uint32_t begin = here();
  switch (peek().token) {
    case Token::If: return conditional(Form::If);
    case Token::For: return for_loop();
    case Token::Try: return try_statement();
    case Token::With: return with_items();
    case Token::While:
      advance();
      return make(Form::While, begin, {expression(), suite(), else_suite()});
    case Token::Name:
      if (at_word("cif") && at_header()) return conditional(Form::Cif);
      if (at_word("match") && at_header()) return cases(Form::Match);
      if (at_word("switch") && at_header()) return cases(Form::Switch);
      [[fallthrough]];
    default: return at_declaration() ? declaration() : nullptr;
  }
}

void Parser::simple_statements() {
  do {
    if (accept(Token::Import)) {
      do {
        const Syntax item = import_item();
        pending_.push_back(item);
      } while (accept(Token::Comma));
    } else {
      const Syntax next = simple_statement();
      pending_.push_back(next);
    }
  } while (accept(Token::Semicolon) && !at(Token::Newline));
  expect(Token::Newline);
}

Syntax Parser::simple_statement() {
  const uint32_t begin = here();
  const Token token = peek().token;
  switch (token) {
    case Token::Pass: return leaf(Form::Pass);
    case Token::Break: return leaf(Form::Break);
    case Token::Continue: return leaf(Form::Continue);
    case Token::From: return from_import();
    case Token::Define: advance(); return binding(Form::Define, name());
    case Token::Del: advance(); return make(Form::Delete, begin, {expression()});
    case Token::Return:
    case Token::Raise: {
      advance();
      const bool is_bare = at(Token::Newline) || at(Token::Semicolon);
      return make(token == Token::Return ? Form::Return : Form::Raise, begin,
                  {is_bare ? nullptr : expression_list()});
    }
    case Token::Assert:
      advance();
      return make(Form::Assert, begin,
                  {expression(), accept(Token::Comma) ? expression() : nullptr});
    case Token::Global:
    case Token::Nonlocal: {
      const size_t mark = pending_.size();
      do {
        advance();
        pending_.push_back(name());
      } while (at(Token::Comma));
      return collect(token == Token::Global ? Form::Global : Form::Nonlocal, begin, mark);
    }
    default: return assignment();
  }
}

Syntax Parser::assignment() {
  const uint32_t begin = here();
  if (peek(1).token == Token::Name && at_word("typedef")) {
    advance();
    return binding(Form::Typedef, name());
  }
  Syntax target = expression_list();
  if (at(Token::Colon)) return binding(Form::Declare, target);
  if (at(Token::Update)) {
    const auto operation = static_cast<Token>(advance().value);
    SyntaxNode* node = make(Form::Update, begin, {target, expression_list()});
    node->token = operation;
    return node;
  }
  if (!at(Token::Assign)) return target;
  const size_t mark = pending_.size();
  pending_.push_back(target);
  while (accept(Token::Assign)) {
    target = expression_list();
    pending_.push_back(target);
  }
  return collect(Form::Assign, begin, mark);
}

Syntax Parser::suite() {
  if (at(Token::Assign)) fail(peek().span, "expected ':', found '='", "equality is spelled '=='");
  const uint32_t begin = expect(Token::Colon).span.end;
  const size_t mark = pending_.size();
  if (accept(Token::Newline)) {
    expect(Token::Indent);
    statements();
    accept(Token::Dedent);
  } else {
    simple_statements();
  }
  return collect(Form::Block, begin, mark);
}

Syntax Parser::else_suite() { return accept(Token::Else) ? suite() : nullptr; }

Syntax Parser::conditional(Form form) {
  const uint32_t begin = here();
  const size_t mark = pending_.size();
  do {
    advance();
    for (const Syntax part : {expression(), suite()}) pending_.push_back(part);
  } while (form == Form::If ? at(Token::Elif) : at_word("celif"));
  const bool has_else = form == Form::If ? at(Token::Else) : at_word("celse");
  if (has_else) advance();
  const Syntax otherwise = has_else ? suite() : nullptr;
  pending_.push_back(otherwise);
  return collect(form, begin, mark);
}

Syntax Parser::for_loop() {
  const uint32_t begin = advance().span.begin;
  const uint32_t target_begin = here();
  const size_t mark = pending_.size();
  do {
    const Syntax part = postfix(atom());
    pending_.push_back(part);
  } while (accept(Token::Comma));
  const Syntax tuple = collect(Form::Tuple, target_begin, mark);
  expect(Token::In);
  const Syntax target = tuple->count == 1 ? tuple->last() : tuple;
  return make(Form::For, begin, {target, expression_list(), suite(), else_suite()});
}

Syntax Parser::try_statement() {
  const Span keyword = advance().span;
  const Syntax body = suite();
  const size_t mark = pending_.size();
  pending_.insert(pending_.end(), {body, nullptr, nullptr});
  while (at(Token::Except)) {
    const uint32_t begin = advance().span.begin;
    const Syntax handler = make(
        Form::Handler, begin,
        {at(Token::Colon) ? nullptr : expression(), accept(Token::As) ? name() : nullptr, suite()});
    pending_.push_back(handler);
  }
  const bool has_handlers = pending_.size() > mark + 3;
  const Syntax otherwise = has_handlers ? else_suite() : nullptr;
  const Syntax cleanup = accept(Token::Finally) ? suite() : nullptr;
  if (!has_handlers && cleanup == nullptr) fail(keyword, "'try' needs 'except' or 'finally'");
  pending_[mark + 1] = otherwise;
  pending_[mark + 2] = cleanup;
  return collect(Form::Try, keyword.begin, mark);
}

Syntax Parser::with_items() {
  const auto nested = descend();
  const uint32_t begin = advance().span.begin;
  return make(Form::With, begin,
              {expression(), accept(Token::As) ? name() : nullptr,
               at(Token::Comma) ? make(Form::Block, begin, {with_items()}) : suite()});
}

Syntax Parser::pattern() {
  const uint32_t begin = here();
  const size_t mark = pending_.size();
  do {
    Syntax part = binary(1);
    if (accept(Token::As)) part = make(Form::Named, part->span.begin, {name(), part});
    pending_.push_back(part);
  } while (accept(Token::Comma));
  const Syntax tuple = collect(Form::Tuple, begin, mark);
  return tuple->count == 1 ? tuple->last() : tuple;
}

Syntax Parser::cases(Form form) {
  const uint32_t begin = advance().span.begin;
  const Syntax subject = expression_list();
  for (const Token token : {Token::Colon, Token::Newline, Token::Indent}) expect(token);
  const size_t mark = pending_.size();
  pending_.push_back(subject);
  while (!accept(Token::Dedent) && !at(Token::End)) {
    const uint32_t case_begin = here();
    const size_t case_mark = pending_.size();
    try {
      const bool is_default = at_word("default");
      if (!is_default && !at_word("case")) expected("'case'");
      advance();
      const Syntax arm = make(
          Form::Case, case_begin,
          {is_default ? nullptr : pattern(), accept(Token::If) ? expression() : nullptr, suite()});
      pending_.push_back(arm);
    } catch (const Abandoned&) {
      pending_.resize(case_mark);
      if (!at(Token::Dedent)) skip_statement();
    }
  }
  return collect(form, begin, mark);
}

}  // namespace dropforge::viper
