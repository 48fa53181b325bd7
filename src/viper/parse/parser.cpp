#include "viper/parse/parser.h"

#include "support/text.h"

namespace dropforge::viper {
namespace {

std::string describe(Token token) {
  return token < Token::Update ? concat("'", spelling(token), "'") : std::string(spelling(token));
}

}  // namespace

Syntax parse_file(SyntaxStore& store, const SourceFile& file) {
  return Parser(store, store.pool, file.span()).file();
}

Syntax parse_body(SyntaxStore& store, NodePool& pool, Syntax unparsed) {
  store.unparsed[unparsed->value] = nullptr;
  const SourceFile& file = store.sources.file_at(unparsed->span.begin);
  const uint32_t end = file.base + file.text.find('\n', unparsed->span.end - file.base) + 1;
  const size_t known_errors = store.diagnostics.size();
  try {
    const Syntax body = Parser(store, pool, {unparsed->span.begin, end}).body();
    return store.diagnostics.size() == known_errors ? body : nullptr;
  } catch (const Abandoned&) {
    return nullptr;
  }
}

void parse_unused_bodies(SyntaxStore& store) {
  const NodePool::Mark mark = store.pool.mark();
  for (const Syntax each : store.unparsed) {
    if (each == nullptr) continue;
    parse_body(store, store.pool, each);
    store.pool.rewind(mark);
  }
}

Syntax parse_fragment(SyntaxStore& store, Span range) {
  return Parser(store, store.pool, range).fragment();
}

Parser::Parser(SyntaxStore& store, NodePool& pool, Span range, unsigned depth)
    : store_(store),
      pool_(pool),
      lexer_(store.sources.file_at(range.begin), range, store.names, store.diagnostics),
      last_end_(range.begin),
      depth_(depth) {}

Syntax Parser::file() {
  skips_bodies_ = true;
  next_line();
  const uint32_t begin = last_end_;
  do {
    statements();
  } while (accept(Token::Dedent));
  return pool_.make<SyntaxNode>({.form = Form::Block, .span = {begin, begin}},
                                SyntaxList(pending_));
}

Syntax Parser::body() {
  next_line();
  return suite();
}

Syntax Parser::fragment() {
  lexer_.ignore_layout();
  next_line();
  const Syntax result = expression_list();
  if (!at(Token::End)) expected("the end of the expression");
  return result;
}

void Parser::next_line() {
  const std::span<Lexeme> line = lexer_.read_line();
  first_ = next_ = line.data();
  last_ = &line.back();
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

void Parser::expected(Token token) { expected(describe(token)); }

void Parser::too_deep(Span span) { fail(span, "this is nested too deeply"); }

SyntaxNode* Parser::collect(Form form, uint32_t begin, size_t mark) {
  SyntaxNode* node = make(form, begin, SyntaxList(pending_).subspan(mark));
  pending_.resize(mark);
  return node;
}

Syntax Parser::name() {
  if (!at(Token::Name)) expected("a name");
  return leaf(Form::Name);
}

}  // namespace dropforge::viper
