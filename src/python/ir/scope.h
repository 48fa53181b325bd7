// llvmlite's naming: a taken name gets the next free suffix `.1`, `.2`, and the empty name is
// always taken. Most values are unnamed, so a suffixed name is a counter's value and never a
// string.
#pragma once

#include "python/ir/objects.h"
#include "support/interner.h"

namespace dropforge::python::front {

struct Name {
  StringId stem{};
  uint32_t suffix = 0;  ///< Zero for none.
};

class Names {
 public:
  bool is_used(std::string_view name) const;
  /// Takes `wanted`, or else the first free name that is made from it.
  Name take(std::string_view wanted);
  /// What `take` would give. It stays free, but is not offered again.
  Name suggest(std::string_view wanted);
  /// A name that was taken before the scope was pickled.
  Name recall(std::string_view name) { return {stems_.intern(name)}; }

  std::string_view stem(Name name) const { return stems_[name.stem]; }
  std::string spell(Name name) const;

  Ref save() const;
  void restore(nb::handle state);

 private:
  enum class Use : uint8_t { AsCounted, Taken, Free };
  struct Entry {
    uint32_t last_suffix = 0;
    Use use = Use::AsCounted;
    bool has_spelled_suffixes = false;  ///< Some `name.N` has its own entry.
  };

  Entry& entry(StringId stem);
  Entry find(std::string_view name) const;
  Name next_suffixed(StringId stem);
  StringId mark(std::string_view name, Use use);

  StringTable stems_;
  SideTable<StringId, Entry> entries_;
  Entry unnamed_{.use = Use::Taken};
};

struct Scope {
  Header header;
  Names* names;

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict}; }
};

void add_scope(const nb::module_& module);
Ref make_scope();

}  // namespace dropforge::python::front
