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
  Name take_unnamed() {
    return unnamed_.has_spelled_suffixes ? next_suffixed({}) : Name{{}, ++unnamed_.last_suffix};
  }
  /// What `take` would give. It stays free, but is not offered again.
  Name suggest(std::string_view wanted);
  /// A name that was taken before the scope was pickled.
  Name recall(std::string_view name) { return {intern(name)}; }

  /// Valid until another name is taken.
  std::string_view stem(Name name) const {
    if (!name.stem) return {};
    return {letters_.data() + entries_[name.stem].start, entries_[name.stem].length};
  }
  std::string spell(Name name) const;

  Ref save() const;
  void restore(nb::handle state);

 private:
  enum class Use : uint8_t { AsCounted, Taken, Free };
  struct Entry {
    uint32_t start = 0;  ///< In `letters_`.
    uint32_t length = 0;
    uint32_t last_suffix = 0;
    Use use = Use::AsCounted;
    bool has_spelled_suffixes = false;  ///< Some `name.N` has its own entry.
  };

  StringId look_up(std::string_view name) const;
  StringId intern(std::string_view name);
  Entry& entry(StringId stem) { return stem ? entries_[stem] : unnamed_; }
  Entry find(std::string_view name) const;
  bool is_counted(std::string_view name) const;
  Name next_suffixed(StringId stem);
  void mark(StringId id, std::string_view name, Use use);

  // Most scopes hold a few names, so they are searched in turn, and indexed only beyond that.
  static constexpr size_t kFew = 8;

  std::string letters_;
  SideTable<StringId, Entry> entries_;
  HashIndex<StringId> index_;
  Entry unnamed_{.use = Use::Taken};
};

struct Scope {
  Header header;
  Names names;

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict}; }
};

void add_scope(const nb::module_& module);
Ref make_scope();

enum class IfTaken : bool { Fail, Deduplicate };
Ref register_name(Scope& scope, nb::handle wanted, IfTaken if_taken);

}  // namespace dropforge::python::front
