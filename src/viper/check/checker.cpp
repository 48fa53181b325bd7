// The order of the work, errors, and the two facts that need the whole program: which functions
// may raise, and which closures outlive their frame.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

constexpr unsigned kMaxUseDepth = 40;
constexpr size_t kMaxSpecialisations = 100'000;

}  // namespace

Checker::Checker(SyntaxStore& store, ModuleFinder finder, std::string_view architecture)
    : store_(store),
      finder_(std::move(finder)),
      architecture_(architecture),
      builtins_(&scopes_.emplace_back(nullptr, nullptr)) {
  declare_builtins();
}

std::optional<Unit> Checker::check(const SourceFile& file, std::string_view module_name,
                                   Input input) {
  input_ = input;
  unit_ = {.pending = unit_.pending};
  failures_ = 0;
  if (root_ == nullptr) {
    root_ = &modules_[std::string(module_name)];
    *root_ = {.name = std::string(module_name), .is_root = true};
    root_->scope = &scopes_.emplace_back(builtins_, root_);
  }
  root_->syntax = parse_file(store_, file);
  if (has_errors(store_.diagnostics)) return {};
  span_ = root_->syntax->span;
  const auto known_before = root_->scope->entries;
  attempt([&] {
    open_module(*root_);
    finish();
  });
  unit_.variable_count = variables_.size();
  if (failures_ == 0 && !has_errors(store_.diagnostics)) return unit_;

  if (!has_errors(store_.diagnostics)) {
    report(Problem::Name, root_->syntax->span, "this uses a definition that had an error");
  }
  for (auto& entry : root_->scope->entries) entry.second = nullptr;
  for (const auto& [name, symbol] : known_before) root_->scope->set(name, symbol);
  opened_.clear();
  declared_.clear();
  unchecked_nested_.clear();
  return {};
}

void Checker::check_declared(Symbol& symbol) {
  resolve(symbol);
  const bool is_template = symbol.is(Meaning::Function) || symbol.is(Meaning::Class);
  if (!is_template || symbol.syntax->child(Generics)->count != 0) return;
  // Defaults are compiled where they are used, which may be nowhere.
  if (symbol.is(Meaning::Class)) {
    for (const Field& field : complete(specialise(symbol, {})).fields) {
      if (field.fallback != nullptr) attempt([&] { field_default(field); });
    }
    return;
  }
  Function& function = instantiate(symbol, symbol.definer, {});
  require(function);
  for (const Parameter& parameter : function.parameters) {
    if (parameter.fallback != nullptr) attempt([&] { default_argument(function, parameter); });
  }
  if (function.is_declaration()) return;
  unit_.functions.push_back(&function);
  if (input_ == Input::Hosted && symbol.scope == root_->scope) add_host_entry(function);
}

void Checker::finish() {
  for (size_t opened = 0, declared = 0;;) {
    if (opened < opened_.size()) {
      check_initialiser(*opened_[opened++]);
    } else if (declared < declared_.size()) {
      Symbol& symbol = *declared_[declared++];
      const Scoped context(context_, context_in(symbol.scope));
      const Scoped place(span_, symbol.syntax->span);
      attempt([&] { check_declared(symbol); });
    } else if (completed_classes_ < classes_.size()) {
      attempt([&] { complete(classes_[completed_classes_++]); });
    } else if (!queue_.empty()) {
      Function& function = *queue_.back();
      queue_.pop_back();
      check_body(function);
    } else {
      break;
    }
  }
  opened_.clear();
  declared_.clear();
  const Symbol* main = root_->scope->find(intern("main"));
  if (input_ == Input::File && main != nullptr && main->is(Meaning::Function)) {
    unit_.main = main->function;
  }
  const Scoped context(context_, context_in(root_->scope));
  place_closures();
  find_raisers();
  if (!queue_.empty()) finish();
}

void Checker::find_raisers() {
  if (unit_.pending == nullptr) return;
  unit_.uncaught = &instantiate(library_symbol("_exceptions", "uncaught"), nullptr, {});
  require(*unit_.uncaught);
  std::vector<Function*> work;
  const auto add = [&](Function& function) {
    if (!function.is_emitted && !std::exchange(function.may_raise, true)) work.push_back(&function);
  };
  const auto add_indirect_callers = [&] {
    if (std::exchange(unit_.indirect_calls_raise, true)) return;
    for (Function& function : functions_) {
      // A panic calls the host's handler, which never raises.
      if (function.calls_indirectly && function.symbol != "_runtime.panic") add(function);
    }
  };
  for (Function& function : functions_) {
    if (function.may_raise) work.push_back(&function);
  }
  // Code that is compiled apart may hand us any function.
  if (input_ == Input::Prompt || unit_.main == nullptr ||
      std::ranges::any_of(modules_, [](const auto& each) { return each.second.is_interface; })) {
    add_indirect_callers();
  }
  while (!work.empty()) {
    const Function& function = *work.back();
    work.pop_back();
    if (function.is_address_taken) add_indirect_callers();
    for (Function* caller : function.callers) add(*caller);
  }
}

void Checker::place_closures() {
  std::vector<Function*> escaping;
  for (Function& function : functions_) {
    const auto keeps = [](const Variable* holder) {
      return holder->owner == nullptr || holder->copies > 0 || holder->is_captured;
    };
    if (function.copies > 0 || std::ranges::any_of(function.holders, keeps)) {
      escaping.push_back(&function);
    }
  }
  while (!escaping.empty()) {
    Function& function = *escaping.back();
    escaping.pop_back();
    if (function.captures.empty()) continue;
    unit_.allocate = &instantiate(library_symbol("_runtime", "allocate"), nullptr, {});
    require(*unit_.allocate);
    function.record->is_on_heap = true;
    for (Variable* variable : function.captures) {
      if (!std::exchange(variable->is_on_heap, true) && variable->closure != nullptr) {
        escaping.push_back(variable->closure);
      }
    }
  }
}

void Checker::report(Problem problem, Span span, std::string message, std::string help) {
  Diagnostic diagnostic{problem, span, std::move(message), std::move(help)};
  constexpr size_t kMaxNotes = 8;
  for (const Use* use = context_.use; use != nullptr && diagnostic.notes.size() < kMaxNotes;
       use = use->outer) {
    diagnostic.notes.push_back(use->note);
  }
  store_.diagnostics.push_back(std::move(diagnostic));
}

void Checker::fail(Problem problem, Span span, std::string message, std::string help) {
  report(problem, span, std::move(message), std::move(help));
  throw Abandoned();
}

void Checker::type_error(Span span, std::string message, std::string help) {
  fail(Problem::Type, span, std::move(message), std::move(help));
}

void Checker::too_deep(Span span) { fail(Problem::Syntax, span, "this is nested too deeply"); }

Checker::Context Checker::context_in(Scope* scope, const Use* use) {
  return {.scope = scope, .function = &scratch_, .cleanups = &scratch_cleanups_, .use = use};
}

const Use* Checker::note_use(std::string_view name) {
  constexpr size_t kLongestName = 2000;
  const uint32_t depth = context_.use != nullptr ? context_.use->depth + 1 : 0;
  if (depth > kMaxUseDepth || name.size() > kLongestName || uses_.size() > kMaxSpecialisations) {
    queue_.clear();
    type_error(span_, "this specialisation never ends");
  }
  return &uses_.emplace_back(
      Use{{span_, concat("in '", name, "', used here")}, context_.use, depth});
}

void Checker::link(Linked& entity, std::string_view name, Span span) {
  entity.module = context_.scope->module;
  entity.index = link_count_++;
  entity.is_shared |= entity.module->is_library;
  const bool is_plain = (entity.marks & (kExport | kExtern)) != 0;
  entity.symbol = is_plain ? std::string(name) : concat(entity.module->name, ".", name);
  if (entity.module->is_interface && !entity.is_shared) entity.marks |= kExtern;
  if ((entity.marks & kExtern) != 0 || symbols_in_use_.insert(entity.symbol).second) return;
  if (is_plain && input_ != Input::Prompt) {
    fail(Problem::Name, span, concat("'", name, "' is exported twice"));
  }
  append(entity.symbol, ".", entity.index);
}

}  // namespace dropforge::viper
