// Loading modules and collecting their names. A module's own names are in place before any of its
// imports is opened, so cycles need no special care.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

std::string parent_of(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

bool is_declaration(Syntax statement) {
  switch (statement->form) {
    case Form::Function:
    case Form::Class:
    case Form::Define:
    case Form::Typedef: return true;
    case Form::Declare:
    case Form::Assign: return statement->child(0)->is(Form::Name);
    default: return false;
  }
}

}  // namespace

Module* Checker::load_module(const std::string& name, Span span) {
  if (const auto known = modules_.find(name); known != modules_.end()) return &known->second;
  const auto nested = descend(span);
  const std::string parent = parent_of(name);
  if (!parent.empty()) load_module(parent, span);
  if (const auto known = modules_.find(name); known != modules_.end()) return &known->second;
  std::optional<ModuleSource> source;
  if (const std::string_view built_in = library_source(name); !built_in.empty()) {
    source = {.path = concat("<", name, ">"), .text = std::string(built_in), .is_library = true};
  } else if (source = finder_(name); !source) {
    return nullptr;
  }
  const size_t known_errors = store_.diagnostics.size();
  const auto known_bodies = std::ssize(store_.unparsed);
  const Syntax syntax = parse_file(store_, store_.sources.add(source->path, source->text));
  // A standard module's functions are parsed only if they are used.
  if (source->is_library)
    std::fill(store_.unparsed.begin() + known_bodies, store_.unparsed.end(), nullptr);
  if (store_.diagnostics.size() > known_errors) throw Abandoned();
  Module& module = modules_[name];
  module = {name,
            &scopes_.emplace_back(builtins_, &module),
            syntax,
            source->is_library,
            source->is_interface,
            source->is_package};
  open_module(module);
  return &module;
}

Module& Checker::require_module(const std::string& name, Span span) {
  if (Module* module = load_module(name, span)) return *module;
  NearMiss near(name);
  for (const char* standard : {"stdio", "stdlib", "string", "math", "stdint", "ctraits", "viperlib",
                               "memhub", "testcheck", "platmacro", "mlirlite"}) {
    near.consider(standard);
  }
  fail(Problem::Import, span, concat("there is no module '", name, "'"), near.help());
}

Module& Checker::library(std::string_view name) {
  const auto known = modules_.find(name);
  return known != modules_.end() ? known->second : require_module(std::string(name), span_);
}

Symbol& Checker::library_symbol(std::string_view module, std::string_view name) {
  return require_export(library(module), intern(name), span_, Problem::Name);
}

void Checker::open_module(Module& module) {
  const Scoped context(context_, context_in(module.scope));
  collect(module.syntax);
  opened_.push_back(&module);
}

void Checker::collect(Syntax block) {
  for (const Syntax statement : block->children()) {
    if (is_declaration(statement)) attempt([&] { declare(statement); });
  }
  for (const Syntax statement : block->children()) {
    if (statement->is(Form::Import) || statement->is(Form::From)) import(statement);
  }
  for (const Syntax statement : block->children()) {
    if (!statement->is(Form::Cif)) continue;
    Syntax& arm = chosen_arms_[statement];
    if (attempt([&] { arm = chosen_arm(statement); }) && arm != nullptr) collect(arm);
  }
}

Symbol& Checker::declare(Syntax declaration) {
  const bool is_function = declaration->is(Form::Function);
  const bool is_template = is_function || declaration->is(Form::Class);
  const Syntax title = declaration->child(is_template ? Generics : 0);
  const StringId name = is_template ? declaration->name() : title->name();
  Scope& scope = *context_.scope;
  Symbol* known = scope.find(name);
  if (known != nullptr && known->syntax != nullptr) {
    const auto is_variable = [](Syntax each) {
      return each->is(Form::Declare) || each->is(Form::Assign);
    };
    const bool is_earlier_entry = known->syntax->span.begin < scope.module->syntax->span.begin;
    if (declaration->is(Form::Assign) ||
        (is_variable(declaration) && (is_earlier_entry || is_variable(known->syntax)))) {
      return *known;
    }
    if (!is_earlier_entry && context_.function == &scratch_) {
      report(Problem::Name, title->span, concat(quoted(name), " is defined twice"));
      store_.diagnostics.back().notes.push_back({known->syntax->span, "the first definition"});
      throw Abandoned();
    }
  }
  const Meaning meaning = is_function   ? Meaning::Function
                          : is_template ? Meaning::Class
                                        : Meaning::Unresolved;
  Symbol& symbol = add_symbol(scope, name, {.meaning = meaning, .syntax = declaration});
  if (known != nullptr) symbol.only_in_block = context_.block;
  if (!scope.module->is_library && context_.function == &scratch_) declared_.push_back(&symbol);
  return symbol;
}

void Checker::import(Syntax statement) {
  Scope& scope = *context_.scope;
  const Syntax path = statement->child(0);
  std::string name(text(path->name()));
  const auto bound_name = [](Syntax item) { return item->child(item->last() != nullptr ? 1 : 0); };
  const bool is_loaded = attempt([&] {
    if (name.starts_with('.')) {
      const size_t dots = std::min(name.find_first_not_of('.'), name.size());
      std::string base = scope.module->name;
      for (size_t up = scope.module->is_package ? 1 : 0; up < dots; ++up) {
        if (base.empty()) fail(Problem::Import, path->span, "this reaches above the top package");
        base = parent_of(base);
      }
      name = concat(base, base.empty() || dots == name.size() ? "" : ".", name.substr(dots));
    }
    if (!name.empty()) require_module(name, path->span);
  });
  if (statement->is(Form::Import)) {
    if (statement->last() == nullptr) name = name.substr(0, name.find('.'));
    Symbol symbol{.meaning = Meaning::Poisoned};
    if (is_loaded) symbol = {.meaning = Meaning::Module, .module = &modules_[name]};
    add_symbol(scope, statement->last() != nullptr ? statement->last()->name() : intern(name),
               symbol);
    return;
  }
  Module* module = is_loaded && !name.empty() ? &modules_[name] : nullptr;
  const bool is_wildcard = statement->count == 1 && module != nullptr;
  if (is_wildcard && std::ranges::find(scope.wildcards, module) == scope.wildcards.end())
    scope.wildcards.push_back(module);
  for (const Syntax item : statement->children(1)) {
    Symbol symbol{.meaning = Meaning::Poisoned};
    const StringId wanted = item->child(0)->name();
    attempt([&] {
      if (!is_loaded) return;
      Module* inner = nullptr;
      if (module == nullptr) {
        inner = &require_module(std::string(text(wanted)), item->span);
      } else if (module->is_package && module->scope->find(wanted) == nullptr) {
        inner = load_module(concat(name, ".", text(wanted)), item->span);
      }
      symbol = inner != nullptr ? Symbol{.meaning = Meaning::Module, .module = inner}
                                : Symbol{.syntax = item, .module = module};
    });
    Symbol& added = add_symbol(scope, bound_name(item)->name(), symbol);
    if (added.is(Meaning::Unresolved) && !scope.module->is_library) declared_.push_back(&added);
  }
}

Symbol* Checker::find_export(Module& module, StringId name, Span span) {
  Symbol* symbol = find_in(*module.scope, name);
  if (symbol == nullptr) {
    const auto inner = modules_.find(concat(module.name, ".", text(name)));
    if (inner == modules_.end()) return nullptr;
    return &add_symbol(*module.scope, name, {.meaning = Meaning::Module, .module = &inner->second});
  }
  if (symbol->syntax != nullptr && (symbol->syntax->marks & kStatic) != 0 &&
      context_.scope->module != &module) {
    fail(Problem::Import, span, concat(quoted(name), " is private to '", module.name, "'"));
  }
  return &resolve(*symbol);
}

Symbol& Checker::require_export(Module& module, StringId name, Span span, Problem problem) {
  if (Symbol* symbol = find_export(module, name, span)) return *symbol;
  NearMiss near(text(name));
  for (const auto& entry : module.scope->entries) near.consider(text(entry.first));
  const auto hidden = module.is_library ? finder_(module.name) : std::nullopt;
  fail(problem, span, concat("module '", module.name, "' has no ", quoted(name)),
       hidden ? concat("the standard module of that name hides ", hidden->path) : near.help());
}

Syntax Checker::chosen_arm(Syntax cif) {
  if (const auto known = chosen_arms_.find(cif);
      known != chosen_arms_.end() && context_.function->is_initialiser) {
    return known->second;
  }
  const Scoped compile_time(context_.is_compile_time, true);
  for (size_t arm = 0; arm + 1 < cif->count; arm += 2) {
    const Tree test = condition(cif->child(arm));
    if (!test->is(Op::Integer)) {
      type_error(cif->child(arm)->span, "this is not known at compile time");
    }
    if (test->payload != 0) return cif->child(arm + 1);
  }
  return cif->last();
}

/// A function of the current module that has no text.
Function& Checker::add_synthetic(std::string_view name, const TypeList& parameters) {
  Function& function = functions_.emplace_back();
  function.scope = context_.scope;
  function.span = span_;
  function.type = types_.intern({.kind = Kind::Callable,
                                 .bytes = kPointerSize,
                                 .element = types_.none,
                                 .parameters = parameters});
  link(function, name, span_);
  return function;
}

/// An interface's top-level statements, if it has any, are in its object. They run before the
/// importer's, in whatever order the objects are linked.
void Checker::await_initialiser() {
  Function& theirs = add_synthetic("top_level");
  theirs.attributes.is_weak = true;
  Function& waiter = add_synthetic("await");
  waiter.marks = kStatic;
  const Scoped inside(context_.function, &waiter);
  const Tree exists = truth(make(Op::Function, theirs.type, {}, bits(&theirs)));
  seal(waiter, {when(exists, call_function(theirs, {}))}, {});
  unit_.initialisers.push_back(&waiter);
}

void Checker::check_initialiser(Module& module) {
  // The standard modules have no top-level code.
  if (module.is_library) return;
  for (size_t next = 0; next < declared_.size();) {  // The list may grow meanwhile.
    Symbol& symbol = *declared_[next++];
    if (!symbol.is(Meaning::Class) || symbol.type != nullptr || symbol.definer != nullptr) continue;
    if (symbol.target == nullptr && !attempt([&] { mark_overrides(symbol); })) {
      symbol.meaning = Meaning::Poisoned;
    }
    symbol.target = &symbol;
  }
  const Scoped outside(context_, context_in(module.scope));
  const Scoped place(span_, module.syntax->span);
  if (module.is_interface) return await_initialiser();
  Function& function = add_synthetic("top_level");
  function.is_initialiser = true;
  Steps steps;
  Steps cleanups;
  const Scoped context(context_, {module.scope, &function, &cleanups});
  const size_t known_failures = failures_;
  statements(module.syntax, steps);
  function.progress = failures_ > known_failures ? Progress::Failed : Progress::Working;
  seal(function, steps, {});
  if (!steps.empty()) unit_.initialisers.push_back(&function);
}

}  // namespace dropforge::viper
