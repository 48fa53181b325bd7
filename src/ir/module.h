// A module owns everything that its ids refer to, so modules share nothing and copy like values.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dropforge/error.h"
#include "ir/attributes.h"
#include "ir/constants.h"
#include "ir/global.h"
#include "ir/metadata.h"
#include "ir/types.h"

namespace dropforge::ir {

/// What call, invoke and callbr know about their callee. Calls that agree share one record.
struct CallSite {
  TypeId function_type{};
  AttributeListId attributes{};
  /// For each operand bundle: its tag's StringId and its operand count.
  IndexListId bundles{};
  CallingConvention convention = CallingConvention::C;
  uint16_t label_count = 0;  ///< How many blocks end the operands.
  uint32_t argument_count = 0;

  bool operator==(const CallSite&) const = default;
};

class Module {
 public:
  std::string file;  ///< The input's path or name, for error places.
  std::string source_filename;
  std::string triple;
  std::string data_layout;
  std::string assembly;  ///< `module asm`, each line ending in a newline.

  StringTable strings;
  TypeTable types;
  ConstantTable constants;
  AttributeTable attributes;
  MetadataTable metadata;
  ListInterner<IndexListId, uint32_t> index_lists;
  SideTable<ComdatId, Comdat> comdats;
  std::vector<StringId> sync_scopes;

  // Globals. Adding one invalidates references to Global records, but not to bodies.

  /// The name is none, or one that `find_global` does not know.
  GlobalId add_global(Global global);
  GlobalId find_global(StringId name) const { return name ? by_name_.get(name) : GlobalId(); }
  GlobalId find_global(std::string_view name) const { return find_global(strings.find(name)); }
  void rename(GlobalId id, StringId name);
  /// Frees the name, body and initialiser. The id stays reserved, with `is_erased` set.
  void erase_global(GlobalId id);

  Global& operator[](GlobalId id) { return globals_[id]; }
  const Global& operator[](GlobalId id) const { return globals_[id]; }
  size_t global_limit() const { return globals_.size(); }
  std::string_view name_of(GlobalId id) const { return strings[globals_[id].name]; }
  Place place_of(GlobalId id) const { return {file, globals_[id].line, 1}; }

  /// Every id once, erased ones too, in the order in which they are printed and emitted.
  std::vector<GlobalId> order;

  /// None if no comdat has the name. It first indexes those added since the last call.
  ComdatId find_comdat(StringId name);

  /// The MemoryFlags::scope of a name, or of none. Throws Unsupported if there are too many.
  uint16_t sync_scope(StringId name);

  CallSiteId intern(const CallSite& site);
  const CallSite& operator[](CallSiteId id) const { return call_sites_[id]; }
  size_t call_site_count() const { return call_sites_.size(); }

  // Constants. These pick the one form that each has.

  /// `number` is truncated or sign-extended to the integer type.
  Value integer(TypeId type, int64_t number) {
    if (type.index >= Value::kSmallIntTypes) return interned_integer(type, number);
    constexpr uint8_t kWidths[] = {1, 8, 16, 32, 64};
    number = sign_extend(static_cast<uint64_t>(number), kWidths[type.index]);
    return fits_signed(number, Value::kSmallIntBits) ? Value::small_int(type, number)
                                                     : interned_integer(type, number);
  }
  /// An integer or a float from its bits, lowest word first, truncated or zero-extended.
  Value from_words(TypeId type, std::span<const uint64_t> words);
  Value from_bits(TypeId type, uint64_t bits) { return from_words(type, {&bits, 1}); }
  Value zero(TypeId type);
  Value undef(TypeId type) { return constants.intern({.kind = ConstantKind::Undef, .type = type}); }
  Value poison(TypeId type) {
    return constants.intern({.kind = ConstantKind::Poison, .type = type});
  }
  /// An array, struct or vector.
  Value aggregate(TypeId type, std::span<const Value> members);
  Value bytes(std::string_view content);
  Value splat(TypeId vector, Value element);

  /// The record of a constant that is neither a small integer nor a global, or else null.
  const Constant* constant_record(Value value) const {
    return value.is_interned_constant() ? &constants[value.constant()] : nullptr;
  }
  /// The sign-extended value of an integer constant of at most 64 bits.
  std::optional<int64_t> integer_value(Value value) const {
    if (value.is_small_int()) return value.small_int_value();
    return interned_integer_value(value);
  }
  bool is_zero(Value value) const;
  bool is_undef_or_poison(Value value) const;

  /// For anything but a local.
  TypeId type_of(Value value) const {
    switch (value.kind()) {
      case Value::Kind::SmallInt: return value.small_int_type();
      case Value::Kind::Global: return globals_[value.global()].type;
      case Value::Kind::Constant: return constants[value.constant()].type;
      case Value::Kind::Block: return kLabel;
      case Value::Kind::Metadata: return kMetadata;
      default: return kVoid;
    }
  }
  TypeId type_of(const Body& body, Value value) const {
    return value.is_local() ? body[value.inst()].type : type_of(value);
  }

  /// Gives back the room that the tables have kept for growing.
  void trim();
  /// Heap bytes held, spare capacity included.
  size_t bytes_used() const;
  /// Instructions in blocks, without debug records and comments.
  size_t instruction_count() const;

 private:
  Value interned_integer(TypeId type, int64_t number);
  std::optional<int64_t> interned_integer_value(Value value) const;

  SideTable<GlobalId, Global> globals_;
  SideTable<StringId, GlobalId> by_name_;
  SideTable<CallSiteId, CallSite> call_sites_;
  HashIndex<CallSiteId> call_site_index_;
  SideTable<StringId, ComdatId> comdat_by_name_;
  size_t indexed_comdats_ = 0;
};

}  // namespace dropforge::ir
