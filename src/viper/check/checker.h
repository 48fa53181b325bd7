// Turns syntax into the typed tree. The class is one because its parts call each other; each
// section below is one file.
//
// An error is recorded and throws Abandoned, which the enclosing statement catches: so one run
// reports every independent error, and no tree is ever half typed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_set>
#include <utility>

#include "support/text.h"
#include "viper/check/scope.h"

namespace dropforge::viper {

struct ModuleSource {
  std::string path;
  std::string text;
  bool is_library = false;
  bool is_interface = false;
  bool is_package = false;
};
/// Finds a module of the user's by its dotted name.
using ModuleFinder = std::function<std::optional<ModuleSource>(const std::string&)>;

/// The text of a standard module, or empty.
std::string_view library_source(std::string_view name);

/// How a host calls a function: `thunk` takes the addresses of the arguments, null for a default,
/// and the address of the result.
struct HostEntry {
  Function* function = nullptr;
  Function* thunk = nullptr;
};

/// What one call of Checker::check adds to the program.
struct Unit {
  std::vector<Function*> initialisers;  ///< The modules' top-level statements, in running order.
  std::vector<Function*> functions;     ///< Those that the user's modules define.
  std::vector<Variable*> variables;
  std::vector<HostEntry> entries;
  Function* main = nullptr;
  Variable* pending = nullptr;  ///< The exception in flight, if anything can raise one.
  Function* uncaught = nullptr;
  Function* allocate = nullptr;  ///< For closures that escape.
  bool indirect_calls_raise = false;
  size_t variable_count = 0;
};

enum class Input : uint8_t { File, Prompt, Hosted };

class Checker {
 public:
  Checker(SyntaxStore& store, ModuleFinder finder, std::string_view architecture);
  /// Null if there are errors. At the prompt, each call continues the same module.
  std::optional<Unit> check(const SourceFile& file, std::string_view module_name, Input input);
  std::string interface_text();
  /// Frees the typed trees, for later stages to use their memory. Nothing may be called after it.
  void release_trees() { pool_ = {}; }

 private:
  static constexpr unsigned kMaxDepth = 900;
  /// For constructs that are flat in the source, but nest in the tree.
  static constexpr size_t kMaxChain = 64;

  struct Jumps {
    std::optional<uint32_t> on_break, on_continue, on_fallthrough;
  };
  /// Where in the program the checker is.
  struct Context {
    Scope* scope = nullptr;
    Function* function = nullptr;
    Steps* cleanups = nullptr;  ///< To run when the function ends.
    const Use* use = nullptr;
    Jumps jumps;
    uint16_t finally_depth = 0;
    uint16_t loop_depth = 0;
    uint32_t block = 0;  ///< Zero for the body of the function itself.
    bool is_compile_time = false;
    Variable* allocator = nullptr;  ///< Of the enclosing `with`.
    Variable* handled = nullptr;    ///< The exception of the enclosing `except`.
  };
  struct Argument {
    Syntax syntax = nullptr;
    Tree value = nullptr;  ///< If it has been checked already.
    StringId keyword;
  };
  using Arguments = ShortList<Argument, 6>;
  using TypeList = std::vector<TypeRef>;
  /// A type as written, before its parts are put together.
  struct Annotation {
    TypeRef type = nullptr;
    uint32_t marks = 0;
    uint8_t qualifiers = 0;
    uint8_t bit_width = 0;
    uint32_t pointers = 0;
  };
  enum class Binding : uint8_t { Assignment, Target };
  enum class Dispatch : uint8_t { Dynamic, Static };
  struct Iteration {
    Steps setup;
    Steps advance;  ///< Jumps to `done`, or leaves the next item readable.
    Steps step;     ///< Ends each pass.
    Steps items;
    uint32_t done = 0;
  };
  /// The values of an enum or the tags of a tagged union.
  struct Numbering {
    int64_t next = 0;
    std::unordered_set<int64_t> reserved;
  };
  struct AssemblyOperand;
  /// Makes what follows a block of its own, until the end of the scope.
  class Nested {
   public:
    explicit Nested(Checker& checker)
        : checker_(checker), block_(checker.context_.block, checker.is_block_open_.size()) {
      checker.is_block_open_.push_back(1);
    }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { checker_.is_block_open_[checker_.context_.block] = 0; }

   private:
    Checker& checker_;
    Scoped<uint32_t> block_;
  };

  // checker.cpp
  void report(Problem problem, Span span, std::string message, std::string help = {});
  [[noreturn]] void fail(Problem problem, Span span, std::string message, std::string help = {});
  [[noreturn]] void type_error(Span span, std::string message, std::string help = {});
  template <typename Action>
  bool attempt(Action action) {
    try {
      action();
      return true;
    } catch (const Abandoned&) {
      ++failures_;
      return false;
    }
  }
  [[noreturn]] void too_deep(Span span);
  Scoped<unsigned> descend(Span span) {
    if (depth_ > kMaxDepth) too_deep(span);
    return {depth_, depth_ + 1};
  }
  Context context_in(Scope* scope, const Use* use = nullptr);
  const Use* note_use(std::string_view name);
  std::string_view text(StringId name) const { return store_.names[name]; }
  StringId intern(std::string_view name) { return store_.names.intern(name); }
  std::string quoted(StringId name) const { return concat("'", text(name), "'"); }
  static std::string quoted(TypeRef type) { return concat("'", spell(type), "'"); }
  std::string quoted(Span span) const { return concat("'", store_.sources.text(span), "'"); }
  void link(Linked& entity, std::string_view name, Span span);
  void finish();
  void check_declared(Symbol& symbol);
  void check_queued(Function& function);

  // program.cpp
  void find_raisers();
  void place_closures();

  // nodes.cpp
  [[gnu::always_inline]] Node* make(Op op, TypeRef type, std::span<const Tree> children,
                                    uint64_t payload = 0) {
    return pool_.make<Node>(
        {.op = op, .width = type->bytes, .type = type, .payload = payload, .span = span_},
        children);
  }
  [[gnu::always_inline]] Node* make(Op op, TypeRef type, std::initializer_list<Tree> children = {},
                                    uint64_t payload = 0) {
    return make(op, type, std::span(children.begin(), children.size()), payload);
  }
  static uint64_t bits(const void* entity) { return std::bit_cast<uint64_t>(entity); }
  Node* copy(Tree tree) { return make_like(*tree, tree->children()); }
  Node* make_like(Node header, std::span<const Tree> children);
  Tree with_traits(Tree tree, uint8_t traits);
  Tree with_width(Tree tree, uint8_t width);
  Tree integer(TypeRef type, uint64_t value);
  Tree literal(int64_t value);
  Tree real(TypeRef type, double value);
  Tree string(std::string_view content);
  Tree nothing() { return make(Op::Sequence, types_.none); }
  Tree sequence(const Steps& steps) { return make(Op::Sequence, types_.none, steps); }
  Tree sequence(const Steps& steps, Tree result) {
    return steps.empty() ? result : sequence_with(steps, result);
  }
  Tree sequence_with(Steps steps, Tree result);
  Tree when(Tree condition, Tree then, Tree otherwise = nullptr);
  Tree unless(Tree condition, Tree otherwise) { return when(condition, nothing(), otherwise); }
  Tree share(Tree value, Steps& steps);
  Tree share_place(Tree place, Steps& steps);
  void note_access(Variable& variable);
  Tree place_of(Variable& variable);
  Tree place_of(Tree value);
  Tree load(Tree tree) { return tree->is_place() ? load_place(tree) : tree; }
  Tree load_place(Tree place);
  Tree load(Variable& variable);
  Tree store(Tree place, Tree value);
  Tree address(Tree place);
  Tree address_as(Tree place, TypeRef element);
  Tree consumed(Variable& variable);
  Tree pointee(Tree pointer);
  Tree member(Tree place, const Field& field);
  Tree tag_of(Tree object);
  Tree offset(Tree pointer, Tree index);
  Tree array_start(Tree array);
  Tree decay(Tree value) { return value->type->is(Kind::Array) ? array_start(value) : value; }
  Tree object_pointer(Tree value);
  uint32_t new_label();
  Tree label(uint32_t id) { return make(Op::Label, types_.none, {}, id); }
  Tree jump(uint32_t id) { return make(Op::Goto, types_.none, {}, id); }
  Variable& add_variable(TypeRef type, StringId name, Function* owner);
  Variable& new_variable(TypeRef type, StringId name = {});
  Variable& new_local(TypeRef type, StringId name = {});
  Tree location();
  Tree panic(std::string_view message);

  // modules.cpp
  Module* load_module(const std::string& name, Span span);
  Module& require_module(const std::string& name, Span span);
  Module& library(std::string_view name);
  Symbol& library_symbol(std::string_view module, std::string_view name);
  void open_module(Module& module);
  void collect(Syntax block);
  Symbol& declare(Syntax declaration);
  void import(Syntax statement);
  Symbol* find_export(Module& module, StringId name, Span span);
  Symbol& require_export(Module& module, StringId name, Span span, Problem problem);
  Syntax chosen_arm(Syntax cif);
  Function& add_synthetic(std::string_view name, const TypeList& parameters = {});
  void check_initialiser(Module& module);
  void await_initialiser();

  // names.cpp
  void declare_builtins();
  Symbol& add_symbol(Scope& scope, StringId name, Symbol symbol);
  Scope& new_scope(Scope* parent) { return scopes_.emplace_back(parent, parent->module); }
  Scope& bind_generics(const Symbol& generic, const TypeList& arguments, std::string& name);
  Symbol* find_in(const Scope& scope, StringId name) const {
    Symbol* symbol = scope.find(name);
    return symbol != nullptr || scope.wildcards.empty() ? symbol : find_by_wildcards(scope, name);
  }
  Symbol* find_by_wildcards(const Scope& scope, StringId name) const;
  Symbol* lookup(StringId name);
  Symbol* library_name(StringId name);
  Symbol& resolve(Symbol& symbol);
  void resolve_binding(Symbol& symbol);
  void resolve_variable(Symbol& symbol, const Annotation& declared);
  [[noreturn]] void undefined(Syntax name);
  [[noreturn]] void redefined(Syntax name);
  /// What a name, or a path through modules and classes, means. Null for any other expression.
  Symbol* symbol_of(Syntax syntax) {
    if (syntax->is(Form::Name)) return &symbol_named(syntax);
    return syntax->is(Form::Attribute) ? symbol_within(syntax) : nullptr;
  }
  Symbol& symbol_named(Syntax name);
  Symbol* symbol_within(Syntax syntax);
  bool names(Syntax syntax, Builtin builtin);
  Tree symbol_value(Symbol& symbol, TypeRef wanted);
  void capture(Variable& variable);
  Tree constant(Syntax syntax, TypeRef wanted = nullptr);
  int64_t constant_integer(Syntax syntax);

  // annotations.cpp
  bool is_type(Syntax syntax);
  TypeRef type(Syntax syntax);
  Annotation annotation(Syntax syntax);
  void gather(Syntax syntax, Annotation& parts);
  TypeRef base_type(Syntax syntax);
  TypeRef applied_type(Syntax syntax);
  TypeRef parameter_type(TypeRef written);
  TypeRef array_type(Syntax element, Syntax length);
  TypeRef tuple_type(const TypeList& members);
  TypeList type_list(SyntaxList list);
  uint64_t require_size(TypeRef type);
  Syntax regroup_cast(Syntax product);

  // classes.cpp
  void mark_overrides(Symbol& derived);
  Class& specialise(Symbol& symbol, TypeList arguments);
  void declare_members(Class& record, Syntax block);
  void declare_member(Class& record, Syntax statement, Numbering& numbering);
  bool is_old_definition(Syntax written);
  void declare_alternative(Class& record, Syntax statement, Numbering& numbering);
  Class& complete(Class& record);
  void inherit(Class& record);
  void inherit_fields(Class& record);
  Symbol* find_member(Class& record, StringId name, const Class* after = nullptr);
  Symbol* find_method(TypeRef type, std::string_view name);
  bool is_library_class(const Class* record, std::string_view name) const {
    return record != nullptr && !record->is_tuple() && record->module->is_library &&
           text(record->origin->name) == name;
  }
  bool is_list(TypeRef type) const { return is_library_class(type->object_class(), "list"); }
  bool is_container(TypeRef type) const {
    return is_list(type) || is_library_class(type->object_class(), "dict");
  }
  bool derives_from_library(Class& record, std::string_view name);

  // layout.cpp
  void lay_out(Class& record);
  void place_field(Class& record, Field& field, uint64_t& next_bit);
  void place_bit_field(const Class& record, Field& field, uint8_t width, uint64_t& next_bit);
  void choose_slots(Class& record);
  void fill_vtable(Class& record);
  bool can_override(TypeRef mine, TypeRef theirs);
  void require_vtables(TypeRef type);
  std::optional<int64_t> base_offset(Class& derived, Class& base);

  // functions.cpp
  Function& instantiate(Symbol& symbol, Class* owner, const TypeList& arguments);
  Function& declare_function(Syntax syntax, Scope* scope, std::string name);
  void declare_signature(Function& function, TypeRef wanted);
  TypeRef declare_parameter(Function& function, Syntax written, TypeRef wanted);
  Function& list_taker(Function& function);
  void require(Function& function);
  Syntax suite_of(Syntax definition);
  void check_body(Function& function, Scope& scope);
  void bind_parameters(Function& function);
  Tree lambda_body(Function& function);
  void seal(Function& function, const Steps& steps, const Steps& cleanups);
  Function& nest(Syntax syntax, TypeRef wanted);
  Tree function_value(Function& function);
  void hand_over(Tree value, Variable* holder);

  // decorators.cpp
  void read_decorators(Function& function);
  void read_contract(Function& function, Syntax contract);
  void read_attributes(Syntax decorator, Attributes& attributes, uint32_t& marks);
  void read_attribute(Syntax item, Attributes& attributes, uint32_t& marks);
  Attributes attributes_of(Syntax variable);

  // conversions.cpp
  Tree convert(Tree value, TypeRef to);
  Tree try_convert(Tree value, TypeRef to);
  Tree convert_pointer(Tree value, TypeRef to);
  Tree convert_number(Tree value, TypeRef to);
  Tree convert_array(Tree value, TypeRef to);
  Tree adjust(Tree pointer, TypeRef to, int64_t bytes);
  Tree cast(Tree value, TypeRef to);
  Tree represent(Tree value, TypeRef to) {
    return value->type == to && !value->has(kLiteral) ? value : change_type(value, to);
  }
  Tree change_type(Tree value, TypeRef to);
  Tree as_character(Tree value);
  Tree settle(Tree value);
  Tree inferred(Tree value);
  Tree truth(Tree value);
  static uint8_t width_of_either(Tree one, Tree other);
  Tree condition(Syntax syntax) { return truth(value(syntax)); }
  TypeRef common_type(Tree left, Tree right);
  TypeRef promoted(TypeRef type) const;

  // expressions.cpp
  Tree expression(Syntax syntax, TypeRef wanted = nullptr);
  Tree value(Syntax syntax, TypeRef wanted = nullptr);
  Tree value_as(Syntax syntax, TypeRef type) { return convert(value(syntax, type), type); }
  Tree conditional(Syntax syntax, TypeRef wanted);
  Tree array_literal(Syntax syntax, TypeRef wanted);
  Tree tuple_literal(Syntax syntax, TypeRef wanted);
  Tree pack(Steps items, TypeRef type = nullptr);

  // members.cpp
  Tree attribute(Syntax syntax, TypeRef wanted);
  Tree attribute_of(Tree object, StringId name);
  Tree object_place(Tree object);
  Tree find_field(Tree object, StringId name);
  Tree variant_field(Tree object, StringId name);
  Tree documentation(Syntax definition);

  // subscripts.cpp
  Tree subscript(Tree base, Syntax syntax);
  Tree list_field(Tree list, std::string_view name);
  Tree list_element(Tree list, Tree index);
  Tree slice(Tree base, Syntax bounds);
  Tree index_value(Tree value);

  // operators.cpp
  Tree unary(Syntax syntax);
  Tree address_of(Syntax operand);
  Tree binary(Syntax syntax, TypeRef wanted);
  Tree operate(Token token, Tree left, Tree right);
  Tree operator_method(Token token, Tree left, Tree right);
  Tree pointer_arithmetic(Token token, Tree left, Tree right);
  Tree arithmetic(Token token, Tree left, Tree right);
  Tree power(Tree left, Tree right, TypeRef type);
  Tree fold(Token token, TypeRef type, Tree left, Tree right);

  // comparisons.cpp
  Tree comparison(Syntax syntax);
  Tree compare(Token token, Tree left, Tree right);
  Tree contains(Tree item, Syntax container);
  Tree logical(Op op, Tree left, Tree right);
  Tree negation(Tree condition);

  // calls.cpp
  Tree call(Syntax syntax, TypeRef wanted);
  Tree call_attribute(Syntax callee, Arguments& arguments, const TypeList& given, TypeRef wanted);
  Tree call_super(Syntax callee, Arguments& arguments, const TypeList& given);
  Tree call_symbol(Symbol& symbol, Class* owner, Arguments arguments, TypeList given = {},
                   Dispatch dispatch = Dispatch::Static);
  Tree call_method(Tree object, Symbol& method, Arguments arguments, const TypeList& given = {});
  Tree call_method(Tree object, std::string_view name, const Arguments& arguments = {});
  Tree call_function(Function& function, const Arguments& arguments);
  Node* mark_call(Node* call, const Function& callee);
  Tree call_value(Tree callee, Arguments& arguments, TypeRef wanted);
  Tree call_library(std::string_view module, std::string_view name, std::initializer_list<Tree>);
  Tree runtime(std::string_view name, std::initializer_list<Tree> arguments = {}) {
    return call_library("_runtime", name, arguments);
  }

  // arguments.cpp
  static Arguments arguments_of(Syntax call);
  Steps match_arguments(Function& function, const Arguments& arguments, Steps& steps);
  size_t parameter_index(const Function& function, const Arguments& arguments, size_t position);
  Tree pass(Function& function, Parameter& parameter, const Argument& argument);
  Tree default_argument(const Function& function, const Parameter& parameter);
  Tree argument_value(const Argument& argument, TypeRef wanted);
  Tree variadic_argument(const Argument& argument);
  bool forwards_arguments(const Function& function, Arguments& arguments);
  Tree for_c(Tree argument);

  // inference.cpp
  TypeList infer(const Symbol& generic, SyntaxList parameters, Arguments& arguments);
  void unify(Syntax pattern, TypeRef actual, SyntaxList names, TypeList& found);
  Class& infer_class(Symbol& generic, Syntax definition, Arguments& arguments, TypeRef wanted);
  Class* generic_variant(Syntax callee, Arguments& arguments, TypeRef wanted);

  // objects.cpp
  Tree call_type(Syntax callee, Arguments arguments, TypeRef wanted);
  Tree construct(Class& record, Arguments arguments);
  void initialise(Tree place, Class& record, const Arguments& arguments, Steps& steps);
  Steps field_values(Class& record, Arguments arguments, Steps& steps);
  std::vector<size_t> field_order(Class& record, Arguments& arguments);
  Tree field_default(const Field& field);
  Tree clear(Tree place);
  Tree allocation(Syntax syntax);
  Tree is_instance(Tree object, Syntax classes);
  Tree is_instance(Tree object, Class& record);

  // ownership.cpp
  TypeRef allocator_type();
  Tree own(Tree pointer, Tree allocator, Steps& steps);
  void make_owner(Variable& variable);
  Tree drop(Variable& owner);
  Tree assign_owner(Variable& variable, Tree value);
  Tree release_to_caller(Tree result);
  Tree consume(Tree argument);
  static bool is_scratch_text(Tree value);
  Tree kept_by(Tree container, Tree item);

  // builtins.cpp
  Tree call_builtin(Builtin builtin, Syntax syntax);
  SyntaxList operands(Syntax call, size_t fewest, size_t most);
  Tree length(Tree value);
  Tree extreme(Token token, SyntaxList list);
  Tree absolute(Tree number);
  Tree store_through(Syntax call, Builtin builtin);
  bool is_defined(Syntax name);
  [[noreturn]] void refuse_old_conditional(Span span);

  // assembly.cpp
  Tree assembly(Syntax call);
  std::string constraint(Syntax syntax);
  std::string assembly_field(Syntax field, std::vector<AssemblyOperand>& operands);

  // text.cpp
  Tree scratch_text();
  Tree format_string(Syntax syntax);
  Tree printable(Tree value);
  void format(Tree buffer, Tree value, Tree specification, Steps& steps);
  Tree print(const Arguments& arguments);
  void format_item(Tree buffer, Tree item, Steps& steps);
  void format_fields(Tree buffer, Tree object, Steps& steps);
  void format_items(Tree buffer, Tree sequence, Steps& steps);
  Tree echo(Tree value);

  // assignments.cpp
  Tree assignment(Syntax syntax);
  Tree assign(Syntax target, Syntax source);
  Tree assign(Syntax target, Tree value, Binding binding);
  Tree assign_part(Syntax target, Tree object, const Argument& source);
  Tree assign_place(Tree place, Tree value);
  Tree unpack(Syntax targets, const Steps& values, Binding binding);
  Tree update(Syntax syntax);

  // variables.cpp
  Variable* assignable(Syntax name, Binding binding);
  Symbol* declare_ahead(Syntax name);
  Variable& introduce(Syntax name, TypeRef type);
  Tree initialise_variable(Variable& variable, Tree value);
  Tree declaration(Syntax syntax);
  Tree declare_variable(Syntax syntax);
  void declare_static(Syntax syntax, TypeRef type, Tree initial);
  TypeRef sized_by(TypeRef type, Syntax initialiser);
  Tree share_scope(Syntax syntax);

  // statements.cpp
  void statements(Syntax block, Steps& steps);
  Tree block(Syntax syntax);
  Tree statement(Syntax syntax);
  Tree local_declaration(Syntax syntax);
  Tree expression_statement(Syntax syntax);
  Tree if_statement(Syntax syntax);
  Tree return_statement(Syntax syntax);
  Tree jump_statement(std::optional<uint32_t> target, std::string_view misuse);
  Tree delete_statement(Syntax target);
  Tree with_statement(Syntax syntax);

  // loops.cpp
  Tree loop(Syntax syntax);
  void iterate(Syntax iterable, Iteration& iteration);
  void iterate_as_one(Syntax iterable, Iteration& iteration);
  void iterate_range(SyntaxList bounds, Iteration& iteration);
  void iterate_object(Tree object, Iteration& iteration);
  Tree repeat(Iteration& iteration);
  Tree count_up(Tree start, Tree step, Iteration& iteration, uint8_t traits = kNoWrap);

  // match.cpp
  Tree match(Syntax syntax);
  Tree jump_table(Syntax syntax, Tree subject, std::span<const uint32_t> entries);
  bool is_exhaustive(SyntaxList cases, TypeRef subject);
  bool constant_cases(Syntax pattern, TypeRef subject, Steps& constants);
  bool is_capture(Syntax pattern);
  void match_pattern(Syntax pattern, Tree subject, uint32_t mismatch, Steps& steps);
  void match_class(Syntax pattern, Tree subject, uint32_t mismatch, Steps& steps);

  // exceptions.cpp
  Tree pending();
  Tree raise_statement(Syntax syntax);
  Tree new_exception(Syntax source, Steps& steps);
  Tree try_statement(Syntax syntax);
  Tree handlers(Syntax syntax, uint32_t done);
  Tree handler(Syntax syntax, Variable& caught, uint32_t done);

  // host.cpp
  void add_host_entry(Function& function);

  // interface.cpp
  void append_interface(std::string& out, Syntax block, uint32_t& copied, Scope& scope);

  SyntaxStore& store_;
  ModuleFinder finder_;
  std::string architecture_;
  Types types_;
  NodePool pool_;
  NodePool body_pool_;  ///< For the syntax of the function that is being checked.
  std::deque<Scope> scopes_;
  std::deque<Symbol> symbols_;

  std::deque<Linked> globals_;
  std::deque<Function> functions_;
  std::deque<Class> classes_;
  std::deque<Use> uses_;
  std::map<std::string, Module, std::less<>> modules_;
  std::map<std::tuple<Symbol*, Class*, TypeList>, Function*> function_instances_;
  std::map<std::pair<Symbol*, TypeList>, Class*> class_instances_;
  std::map<Syntax, Syntax> chosen_arms_;
  StringTable symbols_in_use_;
  std::vector<Module*> opened_;    ///< Awaiting their initialisers, imports first.
  std::vector<Symbol*> declared_;  ///< The user's, to be checked even if nothing uses them.
  std::vector<Function*> queue_;
  std::vector<Function*> unchecked_nested_;
  std::vector<uint8_t> is_block_open_{1};
  Steps open_blocks_;  ///< The statements so far of the blocks that are being checked.
  // What the last function's names took, for the next one.
  Scope* spare_scope_ = nullptr;
  std::vector<Symbol*> spare_symbols_;
  size_t completed_classes_ = 0;
  Scope* builtins_;
  Module* root_ = nullptr;
  Function scratch_;  ///< Stands in where an expression is checked outside any function.
  Steps scratch_cleanups_;
  Unit unit_;
  Input input_ = Input::File;
  Context context_;
  Span span_;       ///< Of the construct being checked; new nodes take it.
  Span call_span_;  ///< Of the call whose default arguments are being filled in.
  Variable* call_allocator_ = nullptr;
  unsigned depth_ = 0;
  uint32_t link_count_ = 0;
  uint32_t variable_count_ = 0;
  size_t failures_ = 0;
};

inline bool is_constructor(std::string_view name) {
  return name == "__init__" || name == "__new__";
}
/// "1 argument", "2 arguments".
inline std::string counted(size_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}
/// The operator that compares the same with its operands swapped.
Token mirrored(Token token);
/// "add" for `+`, as in `__add__`.
std::string_view method_stem(Token token);

/// Follows every path through a checked body: reports a missing `return`, and lifetime errors.
void check_flow(const Function& function, const StringTable& names,
                std::vector<Diagnostic>& errors);

}  // namespace dropforge::viper
