// What the checker produces: functions whose bodies are trees of a few fully typed operations.
// Every conversion is explicit and all sugar is gone, so lowering decides nothing about meaning.
#pragma once

#include <bit>
#include <optional>

#include "viper/check/types.h"
#include "viper/parse/syntax.h"

namespace dropforge::viper {

/// The comments give the payload, then the children.
enum class Op : uint8_t {
  // Places: an address and a qualified type. Only Load, Store, Clear and Address touch them.
  Variable,   ///< Variable
  Pointee,    ///< ; pointer
  Member,     ///< offset; place
  Temporary,  ///< ; the aggregate value that lives there

  // Constants.
  Integer,   ///< bits, extended by the type's signedness. Also a null or fixed address.
  Float,     ///< a double's bits
  String,    ///< StringId
  Function,  ///< Function: its address
  Vtable,    ///< Class
  Elements,  ///< ; constants: the start of an array

  Load,          ///< ; place
  Address,       ///< ; place
  Closure,       ///< Function; the address of its record
  Bind,          ///< slot; value, which later Uses repeat without evaluating it again
  Use,           ///< slot
  Convert,       ///< ; value
  Arithmetic,    ///< ; left, right, and for a division what to do if the divisor may be zero
  Negate,        ///< ; float
  Compare,       ///< ; left, right
  And,           ///< ; left, right
  Or,            ///< ; left, right
  Offset,        ///< scale; pointer, int64
  Call,          ///< Function; argument..., with a nested function's record after the named ones
  CallIndirect,  ///< ; callable, argument...
  NextArgument,  ///< ; va_list
  Sequence,      ///< ; step...: the last gives the value
  If,            ///< ; condition, then, else

  Store,     ///< ; place, value
  Clear,     ///< ; place: zeros, and vtable pointers
  Loop,      ///< ; body, repeated until a jump leaves it
  Label,     ///< label
  Goto,      ///< label, which lies ahead
  Switch,    ///< default label; value, (Integer, Goto)...
  Return,    ///< ; value?
  Raise,     ///< Jumps to the handler; the exception is already pending.
  Try,       ///< ; body, handler
  Finally,   ///< ; body, cleanup that runs on every way out of it
  Assembly,  ///< the template's StringId; constraints, input..., then the outputs' places
  Consume,   ///< Variable, which must not be read until it is assigned again
};

// Node::traits
inline constexpr uint16_t kLiteral = 1;    ///< A number that takes its type from its use.
inline constexpr uint16_t kCharacter = 2;  ///< A String in single quotes.
inline constexpr uint16_t kFresh = 4;      ///< An object made by this expression.
inline constexpr uint16_t kInFrame = 8, kOnHeap = 16, kScratchText = 32;  ///< What it points to.
/// A Function that C will call, or a Call that hands C a function which is not known.
inline constexpr uint16_t kForC = 64;
inline constexpr uint16_t kPlainCode = 128;  ///< A CallIndirect whose callee is no closure.
/// A Goto out of a `match` that has a case for every alternative: no `return` is owed on that path.
inline constexpr uint16_t kNoCaseMatched = 128;
inline constexpr uint16_t kNoWrap = 128;  ///< An Arithmetic that steps a counter towards its limit.
/// Places that never overlap each other: a list's own fields, and its elements.
inline constexpr uint16_t kListField = 64, kListElement = 128;

/// The Node::width of what `len` gives: an int64, so that `len(x) - 1` behaves, that passes for an
/// int.
inline constexpr uint8_t kLengthWidth = 4;

struct Variable;
struct Function;
struct Module;
struct Symbol;

struct Node : Branching<Node> {
  Op op = Op::Sequence;
  Token token = Token::Invalid;
  uint8_t width = 0;  ///< The size of the widest variable operand, for the rule on narrowing.
  uint8_t traits = 0;
  uint32_t count = 0;
  TypeRef type = nullptr;
  uint64_t payload = 0;
  Span span;

  bool is(Op wanted) const { return op == wanted; }
  bool has(uint16_t trait) const { return (traits & trait) != 0; }
  bool is_place() const { return op <= Op::Temporary; }
  bool is_constant() const { return op >= Op::Integer && op <= Op::Elements; }
  int64_t integer() const { return static_cast<int64_t>(payload); }
  double real() const { return std::bit_cast<double>(payload); }
  Variable& variable() const { return *std::bit_cast<Variable*>(payload); }
  Function& function() const { return *std::bit_cast<Function*>(payload); }
  Class& record() const { return *std::bit_cast<Class*>(payload); }
};
static_assert(sizeof(Node) == 32);
using Tree = const Node*;
using Steps = ShortList<Tree, 8>;

/// The variable whose value this is, just as it is; else null.
inline Variable* variable_loaded_by(Tree value) {
  return value->is(Op::Load) && value->last()->is(Op::Variable) ? &value->last()->variable()
                                                                : nullptr;
}

/// The place of which this one is a member, at any depth; or itself.
inline Tree root_of(Tree place) {
  while (place->is(Op::Member)) place = place->last();
  return place;
}

/// The variable whose value this is, converted or not; else null.
inline Variable* variable_read_by(Tree value) {
  while (value->is(Op::Convert) || (value->is(Op::Sequence) && value->count > 0)) {
    value = value->last();
  }
  return variable_loaded_by(value);
}

/// What `@__attribute__` says.
struct Attributes {
  bool is_packed = false;
  bool is_weak = false;
  bool is_used = false;
  bool is_constructor = false;
  bool is_destructor = false;
  bool never_inlines = false;
  bool never_returns = false;
  bool is_cold = false;
  bool is_hidden = false;
  bool returns_twice = false;
  uint32_t alignment = 0;
  StringId section;
};

/// What functions, vtables and module variables have in common.
struct Linked {
  std::string symbol;
  Module* module = nullptr;
  uint32_t index = 0;  ///< Dense, for lowering's tables.
  uint32_t marks = 0;
  Attributes attributes;
  bool is_shared = false;   ///< Any object that needs it holds a copy.
  bool is_emitted = false;  ///< By an earlier entry at the prompt.
};

struct Variable {
  StringId name;
  uint32_t index = 0;  ///< Among the variables of the whole program.
  TypeRef type = nullptr;
  Function* owner = nullptr;  ///< Null for a module's variable, which has `global` instead.
  Linked* global = nullptr;
  Tree place = nullptr;         ///< Shared by the Loads of a scalar, which have the spans.
  Tree initial = nullptr;       ///< A global's constant value.
  Function* closure = nullptr;  ///< If this is the record of a nested function.
  /// If it may own an object: a hidden variable with the object or null, and one with its
  /// allocator.
  Variable* owned = nullptr;
  Variable* allocator = nullptr;
  /// The ring of variables that one name has stood for in one scope, each of another type.
  Variable* namesake = nullptr;
  uint32_t copies = 0;  ///< Reads that might keep its value, unlike a call or a field access.
  uint32_t stores = 0;
  uint32_t block = 0;  ///< The one that declares it.
  uint16_t loop_depth = 0;
  uint16_t alignment = 0;     ///< If an attribute asks for one.
  bool holds_length = false;  ///< An int64 that, like the `len` it came from, may pass for an int.
  bool needs_memory = true;
  bool is_initialised = false;
  bool starts_at_zero = false;  ///< Since some use may come before any assignment.
  bool is_captured = false;
  bool is_on_heap = false;
  bool is_loop_target = false;
  bool is_thread_local = false;
  bool is_argument_list = false;
  bool is_container = false;  ///< A pointer that the source treats as a list or dict itself.
  bool holds_scratch_text = false;
  bool holds_closure = false;

  /// Assigned once, before every use, and never by address: so it is only a name for its value.
  bool is_value() const { return !needs_memory && stores == 1; }
};

/// A link in the chain of uses that led to a specialisation.
struct Use {
  Note note;
  const Use* outer = nullptr;
  uint32_t depth = 0;
};

class Scope;

struct Parameter {
  StringId name;
  TypeRef type = nullptr;
  Syntax fallback = nullptr;
  Variable* variable = nullptr;
  bool is_consumed = false;
  bool is_borrowed = false;  ///< By the result.
  bool is_container = false;
};

enum class Progress : uint8_t { Declared, Queued, Working, Done, Failed };
enum class Receiver : uint8_t { None, Object, Class, Property };

struct Function : Linked {
  std::string name;
  Syntax syntax = nullptr;
  Span span;                   ///< Of its name, or of what a function without text stands for.
  Scope* scope = nullptr;      ///< Where it is defined, with its type arguments.
  Class* owner = nullptr;      ///< The class of `self`.
  Class* definer = nullptr;    ///< The class whose text holds it.
  Function* parent = nullptr;  ///< Of a nested function.
  const Use* use = nullptr;
  Progress progress = Progress::Declared;
  Receiver receiver = Receiver::None;
  std::vector<Parameter> parameters;
  TypeRef type = nullptr;
  uint8_t result_traits = 0;

  Syntax suite = nullptr;  ///< Parsed, while it is being checked.
  Tree body = nullptr;
  Tree first_node = nullptr;  ///< The rest of the body was made after it.
  std::vector<Variable*> locals;
  Variable* variadic = nullptr;
  Function* list_taker = nullptr;      ///< Its twin, which takes another function's `*args`.
  std::vector<uint16_t> label_depths;  ///< How many Finally nodes enclose each label.
  uint32_t slot_count = 0;

  Variable* record = nullptr;  ///< In the parent: its code, then the address of each capture.
  std::vector<Variable*> captures;
  std::vector<Variable*> holders;  ///< Variables and parameters that its value went into.
  uint32_t copies = 0;             ///< Uses of its value that `holders` does not cover.

  std::vector<Function*> callers;
  bool may_raise = false;
  bool calls_indirectly = false;
  bool is_address_taken = false;
  bool is_initialiser = false;
  bool has_exhaustive_match = false;
  bool has_wrapper = false;
  /// Of functions, classes, constants or imports, which keep its scope and its syntax in use.
  bool has_definitions = false;
  /// Whether it takes an address in its frame, gives up an object or declares a name again. If
  /// not, flow.cpp could find no more than a missing `return`.
  bool has_lifetimes = false;

  TypeRef result() const { return type->element; }
  bool is_declaration() const { return (marks & kExtern) != 0; }
};

struct Field {
  StringId name;
  TypeRef type = nullptr;
  uint64_t offset = 0;
  Syntax fallback = nullptr;
  Class* definer = nullptr;
  uint32_t alignment = 0;
};

struct Class : Linked {
  std::string name;
  Symbol* origin = nullptr;  ///< Its identity, which specialisations share. Null for a tuple.
  std::vector<TypeRef> arguments;
  Scope* members = nullptr;
  const Use* use = nullptr;
  TypeRef type = nullptr;
  Progress progress = Progress::Declared;
  std::vector<Class*> bases;
  std::vector<Class*> lineage;  ///< Itself, then its ancestors in the order of lookup.
  std::vector<Field> fields;    ///< Those of its bases too.
  uint64_t size = 0;
  uint32_t alignment = 1;
  bool is_virtual = false;
  bool holds_vtable = false;
  bool has_several_bases = false;
  std::vector<StringId> slots;
  std::vector<Function*> vtable;  ///< Filled when the vtable is first needed.
  bool has_vtable = false;

  std::vector<Class*> variants;  ///< Of a tagged union.
  Class* tagged = nullptr;       ///< Of a variant: its union.
  int64_t tag = 0;
  /// Of an exception that declares `message` again: how many of its other fields come before.
  std::optional<size_t> message_position;

  bool is_tuple() const { return origin == nullptr; }
};

/// A vtable starts with the class's name and the null-terminated list of its lineage's vtables.
inline constexpr uint64_t kVtableHeaderWords = 2;

}  // namespace dropforge::viper
