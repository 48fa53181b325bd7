// Names and what they mean. A module's names are resolved on first use, which is why the order of
// definitions and of imports never matters.
#pragma once

#include "viper/check/tree.h"

namespace dropforge::viper {

// clang-format off
enum class Builtin : uint8_t {
  // Parts of types.
  Pointer, Array, Tuple, Callable, Const, Volatile, BigEndian, LittleEndian, Bit, Export, Extern,
  Static, Inline, Define, Typedef,
  // Bases and decorators.
  Virtual, NoVirtual, Object, Union, Struct, Enum, Tagged,
  // Functions.
  Print, Len, Ord, Chr, Abs, Min, Max, IsInstance, Super, VaArg, Range, Zip, Enumerate, Defined,
  IsPointer, Address, Dereference, Set, SetThrough, Assembly, AssemblyInput, AssemblyOutput,
  OldConditional,
  // Values.
  Caller, Allocator, ModuleName, Doc,
};
// clang-format on

enum class Meaning : uint8_t {
  Unresolved,
  Resolving,
  Poisoned,  ///< Its declaration had an error, so its uses report nothing more.
  Alias,
  Variable,
  Constant,
  Function,
  Class,
  Type,
  Module,
  Builtin,
};

struct Symbol {
  Meaning meaning = Meaning::Unresolved;
  Builtin builtin = Builtin::Pointer;
  bool is_overridden = false;  ///< A class with a method that some subclass defines again.
  StringId name;
  /// If it replaced another definition from within a block, it is sure to hold only in that block.
  uint32_t only_in_block = 0;
  Syntax syntax = nullptr;
  Scope* scope = nullptr;  ///< Where `syntax` is to be read.
  Symbol* target = nullptr;
  Variable* variable = nullptr;
  Tree constant = nullptr;
  Function* function = nullptr;
  TypeRef type = nullptr;
  Module* module = nullptr;  ///< The module itself, or the one that an import reads from.
  Class* definer = nullptr;

  bool is(Meaning wanted) const { return meaning == wanted; }
  bool is(Builtin wanted) const { return meaning == Meaning::Builtin && builtin == wanted; }
};

class Scope {
 public:
  Scope(Scope* outer, Module* home) : parent(outer), module(home) {}

  Symbol* find(StringId name) const {
    if ((filter_ & bit_of(name)) == 0) return nullptr;
    const Key key = index_.find(hash(name), matches(name));
    return key ? entries[key.index].second : nullptr;
  }
  void set(StringId name, Symbol* symbol) {
    const Key key = index_.intern(hash(name), matches(name), [&] {
      entries.emplace_back(name, nullptr);
      return Key(entries.size() - 1);
    });
    entries[key.index].second = symbol;
    filter_ |= bit_of(name);
  }
  /// Makes it as new, but keeps its storage.
  void reset(Scope* outer) {
    parent = outer;
    module = outer->module;
    entries.clear();
    index_.clear();
    filter_ = 0;
  }

  Scope* parent;
  Module* module;
  std::vector<std::pair<StringId, Symbol*>> entries;
  std::vector<Module*> wildcards;  ///< From `import *`.

 private:
  using Key = Id<Symbol>;
  struct Matches {
    bool operator()(Key key) const { return scope.entries[key.index].first == name; }
    const Scope& scope;
    StringId name;
  };
  Matches matches(StringId name) const { return {*this, name}; }
  static uint64_t hash(StringId name) { return name.index * 0x9E3779B97F4A7C15ULL >> 32; }

  static uint64_t bit_of(StringId name) { return uint64_t{1} << (name.index % 64); }

  HashIndex<Key> index_;
  uint64_t filter_ = 0;  ///< Has the bit of each name, so that most misses cost one test.
};

struct Module {
  std::string name;
  Scope* scope = nullptr;
  Syntax syntax = nullptr;
  bool is_library = false;  ///< Built in; its functions are checked only if they are used.
  bool is_interface = false;
  bool is_package = false;
  bool is_root = false;
};

}  // namespace dropforge::viper
