// Adjacent string literals, and the fields of f-strings. A field is parsed where it lies in the
// file, so its errors point inside the string.
#include "viper/parse/parser.h"

namespace dropforge::viper {

Syntax Parser::strings() {
  const Lexeme first = peek();
  const size_t mark = pending_.size();
  bool has_format = false;
  std::string joined;
  while (at(Token::String) || at(Token::FormatString)) {
    const Lexeme literal = advance();
    if (literal.token == Token::String) {
      joined += store_.names[StringId(literal.value)];
      continue;
    }
    has_format = true;
    push_text(joined, literal.span);
    joined.clear();
    const auto quote = static_cast<uint32_t>(literal.value);
    const auto prefix =
        static_cast<uint32_t>(store_.sources.text(literal.span).find_first_of("'\""));
    format_parts({literal.span.begin + prefix + quote, literal.span.end - quote}, literal);
  }
  if (has_format) {
    push_text(joined, first.span);
    return collect(Form::FormatString, first.span.begin, mark);
  }
  SyntaxNode* node = make(Form::String, first.span.begin);
  node->value = store_.names.intern(joined).index;
  node->marks = first.is_single_quoted ? kSingleQuoted : 0;
  return node;
}

void Parser::push_text(std::string_view text, Span span) {
  if (text.empty()) return;
  const SyntaxNode node{
      .form = Form::String, .span = span, .value = store_.names.intern(text).index};
  pending_.push_back(pool_.make(node, {}));
}

void Parser::format_parts(Span range, const Lexeme& literal) {
  const auto nested = descend();
  const std::string_view source = store_.sources.text(range);
  std::string text;
  for (uint32_t at = 0; at < source.size();) {
    const char letter = source[at];
    const uint32_t offset = range.begin + at;
    if (letter == '\\' && !literal.is_raw) {
      at = lexer_.unescape(&source[at], text) - source.data();
    } else if (letter != '{' && letter != '}') {
      text += source[at++];
    } else if (at + 1 < source.size() && source[at + 1] == letter) {
      text += letter;
      at += 2;
    } else if (letter == '}') {
      fail({offset, offset + 1}, "a single '}' in an f-string", "write '}}' for a brace");
    } else {
      push_text(text, range);
      text.clear();
      at = format_field({offset + 1, range.end}, literal) - range.begin;
    }
  }
  push_text(text, range);
}

/// `range` starts after the brace. Returns the offset after the closing one.
uint32_t Parser::format_field(Span range, const Lexeme& literal) {
  const std::string_view source = store_.sources.text(range);
  uint32_t colon = 0;
  uint32_t close = 0;
  char quote = 0;
  for (int open = 0; close < source.size(); ++close) {
    const char letter = source[close];
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '}' && open == 0) {
      break;
    } else if (letter == '{' || (colon == 0 && (letter == '(' || letter == '['))) {
      ++open;
    } else if (letter == '}' || (colon == 0 && (letter == ')' || letter == ']'))) {
      --open;
    } else if (colon == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (colon == 0 && letter == ':' && open == 0) {
      colon = close;
    }
  }
  if (close == source.size()) fail({range.begin - 1, range.begin}, "'{' is never closed");

  std::string_view value = source.substr(0, colon != 0 ? colon : close);
  uint32_t marks = value.ends_with("!r") ? kRepresentation : 0;
  if (marks != 0 || value.ends_with("!s")) value.remove_suffix(2);
  if (const size_t last = value.find_last_not_of(' '); last < value.size() && value[last] == '=') {
    push_text(value, range);
    value = value.substr(0, last);
    if (colon == 0) marks = kRepresentation;
  }
  const Span value_span{range.begin, static_cast<uint32_t>(range.begin + value.size())};
  const Syntax operand = Parser(store_, pool_, value_span, depth_).fragment();
  Syntax specification = nullptr;
  if (colon != 0 && colon + 1 < close) {
    const size_t mark = pending_.size();
    format_parts({range.begin + colon + 1, range.begin + close}, literal);
    SyntaxNode* parts = collect(Form::FormatString, range.begin + colon + 1, mark);
    parts->span.end = range.begin + close;
    specification = parts->count == 1 && parts->last()->is(Form::String) ? parts->last() : parts;
  }
  SyntaxNode* field = make(Form::Field, range.begin, {operand, specification});
  field->marks = marks;
  pending_.push_back(field);
  return range.begin + close + 1;
}

}  // namespace dropforge::viper
