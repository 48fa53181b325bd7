#include "jit/unresolved.h"

#include <elf.h>

#include <algorithm>

#include "jit/link_error.h"

namespace dropforge::jit {
namespace {

using object::Object;
using object::Relocation;
using object::SectionId;
using object::Symbol;
using object::SymbolId;

/// Who uses whom. There is a node for each symbol, section and global name.
class UseGraph {
 public:
  void add(const PendingObject& pending) {
    const Object& object = pending.object;
    const size_t first_symbol = add_nodes(object.symbols.size());
    const size_t first_section = add_nodes(object.sections.size());
    const size_t first_local_code = add_nodes(object.sections.size());

    SideTable<SectionId, std::vector<SymbolId>> contents(object.sections.size());
    for (const SymbolId id : object.symbols.ids()) {
      const Symbol& symbol = object.symbols[id];
      const size_t node = first_symbol + id.index;
      if (!symbol.is_local()) {
        const size_t name = node_named(object.names[symbol.name]);
        symbol.is_defined() ? add_use(name, node) : add_use(node, name);
        if (symbol.is_defined()) defined.push_back(object.names[symbol.name]);
      }
      if (!symbol.section) continue;
      if (symbol.size == 0) {
        add_use(node, first_section + symbol.section.index);
        continue;
      }
      contents[symbol.section].push_back(id);
      if (pending.origin == Origin::File && symbol.kind == object::SymbolKind::Function) {
        add_use(node, first_local_code + symbol.section.index);
        if (symbol.is_local()) add_use(first_local_code + symbol.section.index, node);
      }
    }

    const auto start_of = [&](SymbolId id) { return object.symbols[id].offset; };
    for (const SectionId id : object.sections.ids()) {
      const object::Section& section = object.sections[id];
      if (section.type >= SHT_INIT_ARRAY && section.type <= SHT_PREINIT_ARRAY) {
        add_use(node_named(kListedFunctions), first_section + id.index);
        defined.push_back(kListedFunctions);
      }
      std::vector<SymbolId>& symbols = contents[id];
      std::ranges::sort(symbols, {}, start_of);
      for (const Relocation& relocation : section.relocations) {
        const size_t used = first_symbol + relocation.symbol.index;
        add_use(first_section + id.index, used);
        const auto next = std::ranges::upper_bound(symbols, relocation.offset, {}, start_of);
        if (next == symbols.begin()) continue;
        // Aliases share a start.
        for (const SymbolId owner :
             std::ranges::equal_range(symbols, start_of(next[-1]), {}, start_of)) {
          add_use(first_symbol + owner.index, used);
        }
      }
    }
  }

  /// Gives `cause` to everything that reaches the name and has no cause yet.
  void blame(std::string_view name, std::string_view cause) {
    if (!by_name_.contains(name)) return;
    for (std::vector<size_t> stack{by_name_[name]}; !stack.empty();) {
      Node& node = nodes_[stack.back()];
      stack.pop_back();
      if (!node.cause.empty()) continue;
      node.cause = cause;
      stack.insert(stack.end(), node.users.begin(), node.users.end());
    }
  }

  std::string_view cause_of(std::string_view name) { return nodes_[by_name_[name]].cause; }

  std::vector<std::string_view> defined;

 private:
  struct Node {
    std::vector<size_t> users;
    std::string_view cause;
  };

  size_t add_nodes(size_t count) {
    nodes_.resize(nodes_.size() + count);
    return nodes_.size() - count;
  }
  size_t node_named(std::string_view name) {
    const auto [entry, is_new] = by_name_.try_emplace(name, nodes_.size());
    if (is_new) add_nodes(1);
    return entry->second;
  }
  void add_use(size_t user, size_t used) { nodes_[used].users.push_back(user); }

  std::vector<Node> nodes_;
  std::map<std::string_view, size_t> by_name_;
};

}  // namespace

std::string internal_name(std::string_view name) { return concat("internal ", name); }

std::vector<SymbolId> imported_symbols(const Object& object) {
  std::vector<SymbolId> imported;
  std::vector<bool> is_seen(object.symbols.size());
  for (const object::Section& section : object.sections) {
    for (const Relocation& relocation : section.relocations) {
      const Symbol& symbol = object.symbols[relocation.symbol];
      if (symbol.is_defined() || symbol.is_local() || is_seen[relocation.symbol.index]) continue;
      is_seen[relocation.symbol.index] = true;
      imported.push_back(relocation.symbol);
    }
  }
  return imported;
}

void Unresolved::trace(std::span<const PendingObject> objects,
                       std::span<const std::string> missing) {
  if (missing.empty() && causes_.empty()) return;
  UseGraph graph;
  for (const PendingObject& object : objects) graph.add(object);
  for (const std::string& name : missing) graph.blame(name, name);
  for (const auto& [name, cause] : causes_) graph.blame(name, cause);
  for (const std::string_view name : graph.defined) {
    const std::string_view cause = graph.cause_of(name);
    if (!cause.empty()) causes_.emplace(name, cause);
  }
}

void Unresolved::forget(std::string_view name) {
  if (const auto entry = causes_.find(name); entry != causes_.end()) causes_.erase(entry);
}

void Unresolved::check(std::string_view name) const {
  if (causes_.empty()) return;
  auto entry = causes_.find(name);
  if (entry == causes_.end()) entry = causes_.find(internal_name(name));
  if (entry == causes_.end()) return;
  link_error(concat("undefined symbol '", entry->second, "', which ", name, " needs"));
}

}  // namespace dropforge::jit
