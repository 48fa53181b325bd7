// The order of the work, errors, and the names that the linker sees.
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
  if (has_errors(store_.diagnostics)) {
    parse_unused_bodies(store_);
    return {};
  }
  span_ = root_->syntax->span;
  const auto known_before = root_->scope->entries;
  attempt([&] {
    open_module(*root_);
    finish();
  });
  parse_unused_bodies(store_);
  unit_.variable_count = variable_count_;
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

/// Most functions leave nothing behind that refers to their syntax or their local names, so the
/// next one is checked in the same memory, which is still in the cache.
void Checker::check_queued(Function& function) {
  const NodePool::Mark mark = body_pool_.mark();
  Scope& scope =
      spare_scope_ != nullptr ? *std::exchange(spare_scope_, nullptr) : new_scope(function.scope);
  scope.reset(function.scope);
  check_body(function, scope);
  if (function.has_definitions) return;
  body_pool_.rewind(mark);
  for (const auto& [name, symbol] : scope.entries) {
    if (symbol->scope == &scope) spare_symbols_.push_back(symbol);
  }
  spare_scope_ = &scope;
}

void Checker::finish() {
  bool has_begun_bodies = false;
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
      // The declared ones go in the order of their text, which is that of their records in memory.
      if (!std::exchange(has_begun_bodies, true)) std::ranges::reverse(queue_);
      Function& function = *queue_.back();
      queue_.pop_back();
      check_queued(function);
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
  if ((entity.marks & kExtern) != 0) return;
  const size_t known = symbols_in_use_.size();
  if (symbols_in_use_.intern(entity.symbol).index == known) return;
  if (is_plain && input_ != Input::Prompt) {
    fail(Problem::Name, span, concat("'", name, "' is exported twice"));
  }
  append(entity.symbol, ".", entity.index);
}

}  // namespace dropforge::viper
