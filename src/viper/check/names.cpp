// Looking names up, and resolving each the first time that it is used.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

// In the order of Builtin. The modules `t`, `c` and `ctraits` give the underscored ones their
// names.
constexpr std::string_view kBuiltinNames =
    "rawptr rawarray tuple callable __const__ __volatile__ __big_endian__ __little_endian__ "
    "__bit__ __export__ __extern__ __static__ __inline__ __define__ __typedef__ __virtual__ "
    "__novirtual__ __object__ __union__ __struct__ __enum__ __renum__ print len ord chr abs min "
    "max isinstance super va_arg range zip enumerate defined __is_pointer__ __address__ "
    "__dereference__ __store__ __store_through__ __asm__ __asm_input__ __asm_output__ __old_cif__ "
    "__caller__ __allocator__ __name__ __doc__";

/// Built-in names that are library code, loaded when first used.
constexpr std::pair<std::string_view, const char*> kLibraryNames[] = {
    {"list", "_list"},
    {"dict", "_dict"},
    {"Exception", "_exceptions"},
    {"StopIteration", "_exceptions"},
    {"ValueError", "_exceptions"},
    {"KeyError", "_exceptions"},
    {"IndexError", "_exceptions"},
    {"TypeError", "_exceptions"},
    {"OSError", "_exceptions"},
    {"OverflowError", "_exceptions"},
    {"NotImplementedError", "_exceptions"},
    {"RuntimeError", "_exceptions"}};

}  // namespace

void Checker::declare_builtins() {
  uint8_t code = 0;
  for (std::string_view rest = kBuiltinNames; !rest.empty();) {
    add_symbol(*builtins_, intern(take_until(rest, ' ')),
               {.meaning = Meaning::Builtin, .builtin = static_cast<Builtin>(code++)});
  }
  const std::pair<TypeRef, std::string_view> scalars[] = {
      {types_.none, "void"},
      {types_.boolean, "bool"},
      {types_.character, "char"},
      {types_.int8, "int8"},
      {types_.uint8, "uchar uint8"},
      {types_.int16, "short int16"},
      {types_.uint16, "ushort uint16"},
      {types_.int32, "int int32"},
      {types_.uint32, "uint unsigned uint32"},
      {types_.int64, "int64 longlong long"},
      {types_.uint64, "uint64 ulonglong ulong sizet size_t"},
      {types_.float32, "float"},
      {types_.float64, "double"},
      {types_.raw_pointer, "va_list"},
      {types_.text, "str bytes"}};
  for (auto [scalar, rest] : scalars) {
    while (!rest.empty()) {
      add_symbol(*builtins_, intern(take_until(rest, ' ')),
                 {.meaning = Meaning::Type, .type = scalar});
    }
  }
  const auto define = [&](std::string_view name, int64_t number) {
    add_symbol(*builtins_, intern(name),
               {.meaning = Meaning::Constant, .constant = literal(number)});
  };
  define(concat("__", architecture_, "__"), 1);
  define("__linux__", 1);
  define("SIZEOF_VOID_P", kPointerSize);
  // Another target's mark reads as 0, as in C's `#if`; `defined` says that it is not.
  define(architecture_ == "x86_64" ? "__aarch64__" : "__x86_64__", 0);
}

Symbol& Checker::add_symbol(Scope& scope, StringId name, Symbol symbol) {
  symbol.name = name;
  if (symbol.scope == nullptr) symbol.scope = &scope;
  if (spare_symbols_.empty()) spare_symbols_.push_back(&symbols_.emplace_back());
  Symbol& added = *spare_symbols_.back() = symbol;
  spare_symbols_.pop_back();
  scope.set(name, &added);
  return added;
}

/// A scope in which the type parameters stand for the arguments, which are appended to `name`.
Scope& Checker::bind_generics(const Symbol& generic, const TypeList& arguments, std::string& name) {
  const SyntaxList names = generic.syntax->child(Generics)->children();
  if (arguments.size() != names.size()) {
    type_error(span_, concat(quoted(generic.name), " takes ",
                             counted(names.size(), "type argument"), ", not ", arguments.size()));
  }
  Scope& scope = new_scope(generic.scope);
  for (size_t index = 0; index < names.size(); ++index) {
    append(name, index == 0 ? "[" : ", ", spell(arguments[index]),
           index + 1 == names.size() ? "]" : "");
    add_symbol(scope, names[index]->name(), {.meaning = Meaning::Type, .type = arguments[index]});
  }
  return scope;
}

Symbol* Checker::find_by_wildcards(const Scope& scope, StringId name) const {
  if (text(name).starts_with('_')) return nullptr;
  ShortList<Module*, 16> sources;
  for (Module* each : scope.wildcards) sources.push_back(each);
  for (size_t next = 0; next < sources.size(); ++next) {
    Symbol* symbol = sources[next]->scope->find(name);
    if (symbol != nullptr &&
        (symbol->syntax == nullptr || (symbol->syntax->marks & kStatic) == 0)) {
      return symbol;
    }
    for (Module* further : sources[next]->scope->wildcards) {
      if (std::ranges::find(sources, further) == sources.end()) sources.push_back(further);
    }
  }
  return nullptr;
}

Symbol* Checker::library_name(StringId name) {
  for (const auto& [known, module] : kLibraryNames) {
    if (known == text(name)) return &library_symbol(module, known);
  }
  return nullptr;
}

Symbol* Checker::lookup(StringId name) {
  for (const Scope* scope = context_.scope; scope != nullptr; scope = scope->parent) {
    if (Symbol* symbol = find_in(*scope, name)) return symbol;
  }
  return library_name(name);
}

Symbol& Checker::resolve(Symbol& symbol) {
  if (symbol.meaning >= Meaning::Variable) return symbol;
  if (symbol.is(Meaning::Alias)) return *symbol.target;
  if (symbol.is(Meaning::Poisoned)) throw Abandoned();
  if (symbol.is(Meaning::Resolving)) {
    fail(Problem::Name, span_, concat(quoted(symbol.name), " is defined in terms of itself"));
  }
  const auto nested = descend(span_);
  const Scoped context(context_, context_in(symbol.scope));
  const Scoped place(span_, symbol.syntax->span);
  symbol.meaning = Meaning::Resolving;
  if (!attempt([&] { resolve_binding(symbol); })) symbol.meaning = Meaning::Poisoned;
  return resolve(symbol);
}

void Checker::resolve_binding(Symbol& symbol) {
  const Syntax syntax = symbol.syntax;
  if (syntax->is(Form::Import)) {
    symbol.target = &require_export(*symbol.module, syntax->child(0)->name(),
                                    syntax->child(0)->span, Problem::Import);
    symbol.meaning = Meaning::Alias;
    return;
  }
  const Syntax source = syntax->last();
  Annotation declared;
  if (!syntax->is(Form::Assign) && syntax->child(1) != nullptr) {
    declared = annotation(syntax->child(1));
  }
  const bool is_alias = syntax->is(Form::Typedef) || (declared.marks & kTypeAlias) != 0;
  const bool is_constant =
      syntax->is(Form::Define) || (declared.marks & kDefinition) != 0 || symbol.definer != nullptr;
  if ((is_alias || is_constant) && source == nullptr) type_error(span_, "this needs a value");
  if (is_alias) {
    symbol.target = symbol_of(source);
    const bool is_name = symbol.target != nullptr &&
                         (symbol.target->is(Meaning::Builtin) || symbol.target->is(Meaning::Class));
    if (!is_name) symbol.type = type(source);
    symbol.meaning = is_name ? Meaning::Alias : Meaning::Type;
  } else if (is_constant) {
    symbol.constant = constant(source, declared.type);
    symbol.meaning = Meaning::Constant;
  } else {
    resolve_variable(symbol, declared);
  }
}

void Checker::resolve_variable(Symbol& symbol, const Annotation& declared) {
  const Syntax syntax = symbol.syntax;
  const Syntax source = syntax->last();
  if ((declared.type == nullptr && source == nullptr) || declared.bit_width != 0) {
    type_error(syntax->child(1)->span, "only a type can stand here");
  }
  const Tree initial = declared.type == nullptr ? inferred(value(source)) : nullptr;
  const TypeRef held = initial != nullptr ? initial->type : sized_by(declared.type, source);
  Variable& variable = add_variable(held, symbol.name, nullptr);
  variable.global = &globals_.emplace_back(
      Linked{.marks = syntax->marks | declared.marks, .attributes = attributes_of(syntax)});
  link(*variable.global, text(symbol.name), span_);
  if (variable.global->module->is_library) {
    variable.is_thread_local = (variable.global->marks & (kExtern | kExport)) == 0;
  } else {
    unit_.variables.push_back(&variable);
  }
  symbol.variable = &variable;
  symbol.meaning = Meaning::Variable;
}

void Checker::undefined(Syntax name) {
  const std::string_view written = text(name->name());
  NearMiss near(written);
  for (const Scope* scope = context_.scope; scope != nullptr; scope = scope->parent) {
    for (const auto& [known, symbol] : scope->entries) {
      if (symbol != nullptr) near.consider(text(known));
    }
  }
  std::string help = near.help();
  if (!library_source(written).empty()) help = concat("add 'import ", written, "'");
  if (const Class* owner = context_.function->owner;
      owner != nullptr &&
      (owner->members->find(name->name()) != nullptr ||
       std::ranges::find(owner->fields, name->name(), &Field::name) != owner->fields.end())) {
    help = concat("did you mean 'self.", written, "'?");
  }
  fail(Problem::Name, name->span, concat("'", written, "' is not defined"), help);
}

void Checker::redefined(Syntax name) {
  fail(Problem::Name, name->span,
       concat("which definition of ", quoted(name->name()), " holds here depends on the path"),
       "give them different names, and assign one to a variable");
}

Symbol& Checker::symbol_named(Syntax name) {
  Symbol* symbol = context_.scope->find(name->name());
  if (symbol == nullptr) symbol = lookup(name->name());
  if (symbol == nullptr) symbol = declare_ahead(name);
  if (symbol == nullptr) undefined(name);
  if (is_block_open_[symbol->only_in_block] == 0 && symbol->scope == context_.scope) {
    redefined(name);
  }
  return symbol->meaning >= Meaning::Variable ? *symbol : resolve(*symbol);
}

Symbol* Checker::symbol_within(Syntax syntax) {
  const Symbol* outer = symbol_of(syntax->last());
  if (outer == nullptr) return nullptr;
  if (outer->is(Meaning::Module)) {
    if (text(syntax->name()) == "__doc__") return nullptr;
    return &require_export(*outer->module, syntax->name(), syntax->span, Problem::Name);
  }
  if (!outer->is(Meaning::Class) && !outer->is(Meaning::Type)) return nullptr;
  if (outer->is(Meaning::Class) && outer->syntax->child(Generics)->count != 0) return nullptr;
  Class* record = base_type(syntax->last())->record;
  Symbol* inner = record != nullptr ? find_member(*record, syntax->name()) : nullptr;
  return inner != nullptr && !inner->is(Meaning::Function) ? &resolve(*inner) : nullptr;
}

bool Checker::names(Syntax syntax, Builtin builtin) {
  const Symbol* symbol = symbol_of(syntax);
  return symbol != nullptr && symbol->is(builtin);
}

Tree Checker::symbol_value(Symbol& symbol, TypeRef wanted) {
  switch (symbol.meaning) {
    case Meaning::Variable: return place_of(*symbol.variable);
    case Meaning::Constant: return copy(symbol.constant);
    case Meaning::Function: {
      const SyntaxList generics = symbol.syntax->child(Generics)->children();
      if (generics.empty()) return function_value(instantiate(symbol, symbol.definer, {}));
      if (wanted == nullptr || !wanted->is(Kind::Callable)) {
        type_error(span_, concat(quoted(symbol.name), " needs type arguments"));
      }
      Arguments samples;
      for (const TypeRef each : wanted->parameters)
        samples.push_back({.value = make(Op::Use, each)});
      const TypeList found = infer(symbol, symbol.syntax->child(Parameters)->children(), samples);
      return function_value(instantiate(symbol, symbol.definer, found));
    }
    case Meaning::Type:
      if (const Class* variant = symbol.type->record; variant && variant->tagged != nullptr) {
        return integer(types_.int32, variant->tag);
      }
      break;
    default: break;
  }
  if (symbol.is(Builtin::Caller)) {
    const Scoped place(span_, call_span_);
    return location();
  }
  if (symbol.is(Builtin::Allocator)) {
    return call_allocator_ != nullptr ? load(*call_allocator_) : integer(types_.null, 0);
  }
  if (symbol.is(Builtin::OldConditional)) refuse_old_conditional(span_);
  const Module& module = *context_.scope->module;
  if (symbol.is(Builtin::ModuleName)) return string(module.is_root ? "__main__" : module.name);
  if (symbol.is(Builtin::Doc)) return documentation(module.syntax);
  type_error(span_, concat(quoted(span_), " is not a value"));
}

void Checker::capture(Variable& variable) {
  for (Function* user = context_.function; user != variable.owner; user = user->parent) {
    if (user == nullptr) {
      fail(Problem::Name, span_, concat(quoted(variable.name), " belongs to another function"));
    }
    if (user == variable.closure) return;  // A closure has its own record at hand.
    if (std::ranges::find(user->captures, &variable) == user->captures.end()) {
      user->captures.push_back(&variable);
    }
    variable.is_captured = variable.needs_memory = true;
  }
}

Tree Checker::constant(Syntax syntax, TypeRef wanted) {
  const Tree result = wanted != nullptr ? value_as(syntax, wanted) : value(syntax);
  if (!result->is(Op::Integer) && !result->is(Op::Float) && !result->is(Op::String)) {
    type_error(syntax->span, "this is not known at compile time");
  }
  return result;
}

int64_t Checker::constant_integer(Syntax syntax) {
  return index_value(constant(syntax))->integer();
}

}  // namespace dropforge::viper
