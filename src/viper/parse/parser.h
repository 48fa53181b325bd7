// Recursive descent over one logical line of tokens at a time.
#pragma once

#include <initializer_list>

#include "viper/parse/syntax.h"

namespace dropforge::viper {

class Parser {
 public:
  /// Bounds every recursive walk of the tree, here and in the later stages.
  static constexpr unsigned kMaxHeight = 400;

  Parser(SyntaxStore& store, NodePool& pool, Span range, unsigned depth = 0);
  Syntax file();
  Syntax body();
  Syntax fragment();

 private:
  const Lexeme& peek() const { return *next_; }
  const Lexeme& peek(size_t ahead) const { return next_[std::min<size_t>(ahead, last_ - next_)]; }
  bool at(Token token) const { return next_->token == token; }
  bool at_word(std::string_view word) const {
    return at(Token::Name) && store_.names[StringId(peek().value)] == word;
  }
  [[gnu::always_inline]] Lexeme advance() {
    const Lexeme lexeme = *next_;
    if (lexeme.token < Token::Newline) last_end_ = lexeme.span.end;
    if (next_++ == last_) next_line();
    return lexeme;
  }
  void next_line();
  bool accept(Token token) { return at(token) && (advance(), true); }
  Lexeme expect(Token token) {
    if (!at(token)) expected(token);
    return advance();
  }
  [[noreturn]] void fail(Span span, std::string message, std::string help = {});
  [[noreturn]] void expected(std::string_view what);
  [[noreturn]] void expected(Token token);
  [[noreturn]] void too_deep(Span span);
  [[noreturn]] void refuse(std::string_view construct);
  Scoped<unsigned> descend() {
    if (depth_ > kMaxHeight) too_deep(peek().span);
    return {depth_, depth_ + 1};
  }

  uint32_t here() const { return peek().span.begin; }
  /// The node spans from `begin` to the last token read.
  [[gnu::always_inline]] SyntaxNode* make(Form form, uint32_t begin, SyntaxList children) {
    uint16_t height = 0;
    for (const Syntax child : children) {
      if (child != nullptr) height = std::max(height, child->height);
    }
    const Span span{begin, std::max(begin, last_end_)};
    if (++height > kMaxHeight) too_deep(span);
    return pool_.make<SyntaxNode>({.form = form, .height = height, .span = span}, children);
  }
  [[gnu::always_inline]] SyntaxNode* make(Form form, uint32_t begin,
                                          std::initializer_list<Syntax> children = {}) {
    return make(form, begin, SyntaxList(children.begin(), children.size()));
  }
  /// Takes as children what was pushed on `pending_` since it had `mark` entries.
  SyntaxNode* collect(Form form, uint32_t begin, size_t mark);
  [[gnu::always_inline]] SyntaxNode* leaf(Form form) {
    const Lexeme lexeme = advance();
    return pool_.make<SyntaxNode>({.form = form, .span = lexeme.span, .value = lexeme.value}, {});
  }
  Syntax name();

  // expression.cpp
  Syntax expression_list();
  Syntax expression();
  Syntax annotation();
  Syntax lambda();
  Syntax binary(int level);
  Syntax comparison(Syntax first);
  Token comparison_operator();
  Syntax unary();
  Syntax prefixed();
  Syntax suffixed(Syntax base);
  Syntax pointer_stars(Syntax base);
  Syntax allocation();
  Syntax postfix(Syntax base);
  Syntax argument();
  Syntax subscript();
  Syntax atom();
  Syntax parenthesis();
  Syntax bracket();
  bool at_array_type() const;
  void comma_separated(Token close, Syntax (Parser::*item)());

  // string.cpp
  Syntax strings();
  void format_parts(Span range, const Lexeme& literal);
  uint32_t format_field(Span range, const Lexeme& literal);
  void push_text(std::string_view text, Span span);

  // statement.cpp
  void statements();
  void skip_statement();
  void statement();
  Syntax compound_statement();
  bool at_header() const;
  void simple_statements();
  Syntax simple_statement();
  Syntax assignment();
  Syntax suite();
  Syntax else_suite();
  Syntax conditional(Form form);
  Syntax for_loop();
  Syntax try_statement();
  Syntax with_items();
  Syntax pattern();
  Syntax cases(Form form);

  // declaration.cpp
  bool at_declaration() const;
  Syntax declaration();
  Syntax function(Syntax decorators, uint32_t marks, uint32_t begin);
  Syntax class_definition(Syntax decorators, uint32_t marks, uint32_t begin);
  Syntax function_body();
  Syntax generics(Syntax title);
  Syntax parameter();
  SyntaxNode* binding(Form form, Syntax target);
  Syntax dotted_name();
  Syntax import_item();
  Syntax from_import();

  SyntaxStore& store_;
  NodePool& pool_;
  Lexer lexer_;
  // In the current line.
  Lexeme* first_ = nullptr;
  Lexeme* next_ = nullptr;
  Lexeme* last_ = nullptr;
  ShortList<Syntax, 32> pending_;
  uint32_t last_end_ = 0;
  unsigned depth_;
  bool is_in_annotation_ = false;
  bool skips_bodies_ = false;
};

}  // namespace dropforge::viper
