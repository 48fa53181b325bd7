#include "viper/parse/parser.h"

#include "support/text.h"

namespace dropforge::viper {
namespace {

std::string describe(Token token) {
  return token < Token::Update ? concat("'", spelling(token), "'") : std::string(spelling(token));
}

}  // namespace

Syntax parse_file(SyntaxStore& store, const SourceFile& file) {
  return Parser(store, {file.base, static_cast<uint32_t>(file.base + file.text.size())}).file();
}

Syntax parse_fragment(SyntaxStore& store, Span range) { return Parser(store, range).fragment(); }

Parser::Parser(SyntaxStore& store, Span range, unsigned depth)
    : store_(store),
      lexer_(store.sources.file_at(range.begin), range, store.names, store.diagnostics),
      last_end_(range.begin),
      depth_(depth) {}

Syntax Parser::file() {
  lexer_.read_line(line_);
  const uint32_t begin = last_end_;
  do {
    statements();
  } while (accept(Token::Dedent));
  return store_.pool.make<SyntaxNode>({.form = Form::Block, .span = {begin, begin}}, pending_);
}

Syntax Parser::fragment() {
  lexer_.ignore_layout();
  lexer_.read_line(line_);
  const Syntax result = expression_list();
  if (!at(Token::End)) expected("the end of the expression");
  return result;
}

void Parser::next_line() {
  lexer_.read_line(line_);
  next_ = 0;
}

Lexeme Parser::expect(Token token) {
  if (!at(token)) expected(describe(token));
  return advance();
}

void Parser::fail(Span span, std::string message, std::string help) {
  store_.diagnostics.push_back({Problem::Syntax, span, std::move(message), std::move(help)});
  throw Abandoned();
}

void Parser::expected(std::string_view what) {
  if (at(Token::Invalid)) throw Abandoned();
  if (at(Token::For)) refuse("a comprehension");
  fail(peek().span, concat("expected ", what, ", found ", describe(peek().token)));
}

void Parser::refuse(std::string_view construct) {
  fail(peek().span, concat(construct, " is not part of Viper"));
}

SyntaxNode* Parser::make(Form form, uint32_t begin, SyntaxList children) {
  uint16_t height = 0;
  for (const Syntax child : children) {
    if (child != nullptr) height = std::max(height, child->height);
  }
  const Span span{begin, std::max(begin, last_end_)};
  if (++height > kMaxHeight) fail(span, "this is nested too deeply");
  return store_.pool.make<SyntaxNode>({.form = form, .height = height, .span = span}, children);
}

SyntaxNode* Parser::collect(Form form, uint32_t begin, size_t mark) {
  SyntaxNode* node = make(form, begin, SyntaxList(pending_).subspan(mark));
  pending_.resize(mark);
  return node;
}

SyntaxNode* Parser::leaf(Form form) {
  const Lexeme lexeme = advance();
  return store_.pool.make<SyntaxNode>({.form = form, .span = lexeme.span, .value = lexeme.value},
                                      {});
}

Syntax Parser::name() {
  if (!at(Token::Name)) expected("a name");
  return leaf(Form::Name);
}

}  // namespace dropforge::viper
