// What machine code knows about the module's symbols. The table is fixed before any function is
// compiled, so threads only read it.
#pragma once

#include <string_view>

#include "mir/value.h"
#include "support/interner.h"

namespace dropforge::mir {

enum class Access : uint8_t {
  Direct,      ///< Linked within reach of the code.
  Indirect,    ///< Through the global offset table.
  TlsGeneral,  ///< Thread-local, by the general dynamic model.
  TlsInitial,  ///< Thread-local, at a fixed distance from the thread pointer.
};

struct Symbol {
  std::string_view name;
  Access access = Access::Indirect;

  bool is_thread_local() const { return access >= Access::TlsGeneral; }
};

class SymbolTable {
 public:
  /// `name` outlives the table. Of two symbols with one name, `find` gives the first.
  SymbolId add(Symbol symbol) {
    const SymbolId id = symbols_.add(symbol);
    index_.intern(hash_bytes(symbol.name), named(symbol.name), [&] { return id; });
    return id;
  }
  SymbolId find(std::string_view name) const { return index_.find(hash_bytes(name), named(name)); }

  const Symbol& operator[](SymbolId id) const { return symbols_[id]; }
  size_t size() const { return symbols_.size(); }

 private:
  struct Named {
    bool operator()(SymbolId id) const { return (*table)[id].name == name; }
    const SymbolTable* table;
    std::string_view name;
  };
  Named named(std::string_view name) const { return {this, name}; }

  SideTable<SymbolId, Symbol> symbols_;
  HashIndex<SymbolId> index_;
};

}  // namespace dropforge::mir
