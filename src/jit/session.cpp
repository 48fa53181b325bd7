#include "jit/session.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "jit/link_error.h"

namespace dropforge::jit {
namespace {

using object::Binding;
using object::Object;
using object::Symbol;
using object::SymbolId;

/// Exports each internal symbol under a name that nothing links to.
void export_internal_symbols(Object& object) {
  for (const SymbolId id : object.symbols.ids()) {
    Symbol alias = object.symbols[id];
    if (alias.binding != Binding::Local || !alias.name || !alias.is_defined()) continue;
    // AArch64's mapping symbols repeat their names.
    if (alias.kind == object::SymbolKind::Unknown && object.names[alias.name].starts_with('$'))
      continue;
    alias.name = object.names.intern(internal_name(object.names[alias.name]));
    alias.binding = Binding::Global;
    object.symbols.add(alias);
  }
}

}  // namespace

void Session::add(Object object, Origin origin) {
  export_internal_symbols(object);
  pending_.push_back({std::move(object), origin});
}

void Session::define(std::string_view name, uint64_t address) {
  engine_.forget(name);
  unresolved_.forget(name);
  engine_.define(name, reinterpret_cast<const void*>(address));
}

Session::Imports Session::find_imports() {
  StringTable settled;
  if (pending_.size() > 1) {
    for (const PendingObject& each : pending_) {
      for (const Symbol& symbol : each.object.symbols) {
        if (symbol.is_defined() && !symbol.is_local())
          settled.intern(each.object.names[symbol.name]);
      }
    }
  }
  Imports imports;
  for (const PendingObject& each : pending_) {
    for (const SymbolId id : imported_symbols(each.object)) {
      const Symbol& symbol = each.object.symbols[id];
      const std::string_view name = each.object.names[symbol.name];
      if (settled.find(name) || engine_.has(name)) continue;
      if (const std::optional<uint64_t> address = host_symbols_(name)) {
        imports.from_host.emplace_back(name, *address);
      } else if (symbol.binding != Binding::Weak && !engine_.can_resolve(name)) {
        imports.missing.emplace_back(name);
      }
    }
  }
  return imports;
}

void Session::hide_earlier_definitions(Object& object, StringTable& defined_later) {
  for (Symbol& symbol : object.symbols) {
    if (symbol.binding != Binding::Global || !symbol.section) continue;
    const std::string_view name = object.names[symbol.name];
    if (defined_later.find(name)) symbol.binding = Binding::Local;
    if (pending_.size() > 1) defined_later.intern(name);
    engine_.forget(name);
    unresolved_.forget(name);
  }
}

void Session::link_pending(const Imports& imports) {
  StringTable defined_later;
  for (PendingObject& each : std::views::reverse(pending_)) {
    hide_earlier_definitions(each.object, defined_later);
  }
  unresolved_.trace(pending_, imports.missing);
  for (PendingObject& each : std::exchange(pending_, {})) engine_.add(std::move(each.object));

  // These hold for this link alone: the host may have other answers for the next.
  for (const auto& [name, address] : imports.from_host) {
    engine_.define(name, reinterpret_cast<const void*>(address));
  }
  for (const std::string& name : imports.missing) engine_.define(name, nullptr);
  const auto finish = [&] {
    engine_.discard_pending();
    for (const auto& [name, address] : imports.from_host) engine_.forget(name);
    for (const std::string& name : imports.missing) engine_.forget(name);
  };
  try {
    engine_.link();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void Session::link() {
  if (pending_.empty()) return;
  const Imports imports = find_imports();
  if (imports.missing.empty()) link_pending(imports);
}

void Session::link_completely() {
  const Imports imports = find_imports();
  if (!imports.missing.empty()) link_error(concat("undefined symbol '", imports.missing[0], "'"));
  link_pending(imports);
}

void Session::link_for(std::string_view name) {
  if (!pending_.empty()) {
    const Imports imports = find_imports();
    if (!imports.missing.empty()) {
      Unresolved after_linking = unresolved_;
      after_linking.trace(pending_, imports.missing);
      after_linking.check(name);
    }
    link_pending(imports);
  }
  unresolved_.check(name);
}

uint64_t Session::find(std::string_view name) {
  link_for(name);
  if (engine_.has(name)) return reinterpret_cast<uint64_t>(engine_.find(name));
  return reinterpret_cast<uint64_t>(engine_.find(internal_name(name)));
}

void Session::run_constructors() {
  link_for(kListedFunctions);
  engine_.run_constructors();
}

void Session::run_destructors() {
  link_for(kListedFunctions);
  engine_.run_destructors();
}

}  // namespace dropforge::jit
