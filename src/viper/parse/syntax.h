// The syntax tree. Types are written as expressions, so only the checker can tell them apart.
#pragma once

#include <bit>

#include "viper/lex/lexer.h"
#include "viper/pool.h"

namespace dropforge::viper {

/// The comments list the children; one marked `?` may be null.
enum class Form : uint8_t {
  Name,
  Integer,
  Float,
  String,
  Boolean,
  None,
  Ellipsis,
  FormatString,  ///< (String or Field)...
  Field,         ///< value, specification?
  Unary,         ///< operand
  Binary,        ///< left, right
  Comparison,    ///< first, Unary...: each link holds its operator and right operand
  Conditional,   ///< condition, then, else
  Call,          ///< callee, (argument or Keyword)...
  Keyword,       ///< value
  Attribute,     ///< object
  Index,         ///< base, index...
  Slice,         ///< start?, end?, step?
  Tuple,
  List,
  Parenthesis,  ///< inner
  PointerTo,    ///< type
  ArrayOf,      ///< length?, type
  Qualified,    ///< type
  New,          ///< Call, allocator?
  Lambda,       ///< As Function; the body is an expression.
  Named,        ///< Name, value: `name := value`, or `pattern as name`

  Block,
  Assign,   ///< target..., value
  Update,   ///< target, value
  Declare,  ///< target, type?, value?
  Define,   ///< As Declare.
  Typedef,  ///< As Declare.
  If,       ///< (condition, Block)..., else?
  Cif,      ///< As If.
  While,    ///< condition, Block, else?
  For,      ///< target, iterable, Block, else?
  Break,
  Continue,
  Pass,
  Return,    ///< value?
  Assert,    ///< condition, message?
  Raise,     ///< value?
  Delete,    ///< target
  Try,       ///< Block, else?, finally?, Handler...
  Handler,   ///< type?, Name?, Block
  With,      ///< value, target?, Block
  Match,     ///< subject, Case...
  Switch,    ///< subject, Case...
  Case,      ///< pattern?, guard?, Block
  Global,    ///< Name...
  Nonlocal,  ///< Name...
  Import,    ///< dotted Name, alias?
  From,      ///< dotted Name, Import...: none for `*`
  Function,  ///< See Part. The parameters are Declares.
  Class,     ///< See Part.
  Unparsed,  ///< The body of a function, from its colon on. See parse_body.
};

/// The children of Function, Lambda and Class. The first three are Lists.
enum Part : uint8_t { Decorators, Generics, Parameters, Suite, Result, Bases = Parameters };

/// Words before a declaration, in either generation of spelling, and other marks on a node.
// clang-format off
inline constexpr uint32_t kExport = 1, kExtern = 2, kStatic = 4, kInline = 8, kAlwaysInline = 0x10,
    kVirtual = 0x20, kNoVirtual = 0x40, kUnion = 0x80, kEnum = 0x100, kTagged = 0x200,
    kVariadic = 0x400, kSingleQuoted = 0x800, kOnStack = 0x1000, kScopeLife = 0x2000,
    kHeapLife = 0x4000, kRepresentation = 0x8000, kDefinition = 0x10000, kTypeAlias = 0x20000;
// clang-format on

struct SyntaxNode : Branching<SyntaxNode> {
  Form form = Form::Pass;
  Token token = Token::Invalid;  ///< The operator.
  uint16_t height = 0;
  uint32_t marks = 0;
  Span span;
  uint32_t count = 0;
  uint64_t value = 0;  ///< A number's bits, a name's or string's id, or a Declare's decorators.

  StringId name() const { return StringId(value); }
  std::span<const SyntaxNode* const> decorators() const {
    const SyntaxNode* list = is(Form::Function) || is(Form::Class) ? child(Decorators)
                             : is(Form::Declare) ? std::bit_cast<const SyntaxNode*>(value)
                                                 : nullptr;
    return list != nullptr ? list->children() : std::span<const SyntaxNode* const>();
  }
  bool is(Form wanted) const { return form == wanted; }
  bool is(Form wanted, Token operation) const { return form == wanted && token == operation; }
};
using Syntax = const SyntaxNode*;
using SyntaxList = std::span<const Syntax>;

inline Syntax without_parentheses(Syntax syntax) {
  while (syntax->is(Form::Parenthesis)) syntax = syntax->last();
  return syntax;
}

/// What lexing and parsing read and add to.
struct SyntaxStore {
  Sources sources;
  Names names;
  NodePool pool;
  std::vector<Diagnostic> diagnostics;
  /// The Unparsed nodes by their `value`; null for those in which errors have been looked for.
  std::vector<Syntax> unparsed;
};

/// A Block. Statements with errors are reported and left out. The indented bodies of functions are
/// left Unparsed, so that the syntax of only one need be in memory at a time.
Syntax parse_file(SyntaxStore& store, const SourceFile& file);
/// The Block that an Unparsed node stands for, made in `pool`. Null if it has errors.
Syntax parse_body(SyntaxStore& store, NodePool& pool, Syntax unparsed);
/// Reports the errors in the bodies that nothing has asked for.
void parse_unused_bodies(SyntaxStore& store);
/// The expression in a part of a file. Throws Abandoned.
Syntax parse_fragment(SyntaxStore& store, Span range);

}  // namespace dropforge::viper
