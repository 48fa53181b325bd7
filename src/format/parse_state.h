// The parser's state, shared by the parse_*.cpp files. Others include parser.h.
//
// One pass, by recursive descent. A type, global, comdat, node or block that is used before its
// definition gets its final id at once. A local value gets a placeholder, replaced at the end of
// the function, and attribute groups are merged in at the end of the module.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "format/cursor.h"
#include "format/names.h"
#include "format/parser.h"
#include "format/shared_nodes.h"
#include "format/upgrade.h"
#include "ir/keywords.h"
#include "support/buffer.h"

namespace dropforge::format {

using namespace ir;

inline constexpr auto kTypeKeywords = make_keywords(kBuiltInTypeNames);
inline constexpr auto kOpcodeKeywords = make_keywords(kOpcodeNames);

/// A type whose name has three letters, in a perfect hash table.
struct ShortType {
  static constexpr uint32_t slot_of(uint32_t letters) { return (letters * 0x2545f491U) >> 28; }
  uint32_t letters = UINT32_MAX;
  TypeId type;
};
inline constexpr auto kShortTypes = [] {
  std::array<ShortType, 16> table{};
  for (const TypeId type : {kI16, kI32, kI64, kPtr}) {
    const std::string_view name = kBuiltInTypeNames[type.index];
    const uint32_t letters = name[0] | name[1] << 8 | name[2] << 16;
    table[ShortType::slot_of(letters)] = {letters, type};
  }
  return table;
}();
static_assert(std::ranges::count(kShortTypes, TypeId(), &ShortType::type) == 12, "a collision");

/// Bytes that begin neither a blank nor `*`, `(...)` or `addrspace`.
inline constexpr auto kEndsType = [] {
  std::array<bool, 256> table{};
  table.fill(true);
  for (const char letter : std::string_view(" \t\r\n;/*(a")) table[letter] = false;
  return table;
}();

class Parser : Cursor {
 public:
  Parser(std::string_view text, const std::string& file, Module& module);
  void parse_module();

  // fragments.cpp. The text is one such thing, and names only what the module already has.
  Value parse_lone_constant(TypeId type);
  AttributeSetId parse_lone_attributes(uint8_t position);

 private:
  using GroupsId = Id<struct GroupsTag>;        ///< A list of attribute groups' numbers.
  using SignatureId = Id<struct SignatureTag>;  ///< All that a call's text says of its CallSite.

  enum class DebugSyntax : bool { Record, Call };

  struct Operand {
    Value value;
    TypeId type;
  };

  template <typename Key>
  struct Symbol {
    Key id;
    bool is_defined = false;
  };
  struct TypeSymbol : Symbol<TypeId> {
    uint16_t depth = 0;  ///< How deeply an alias nests.
  };
  struct NodeSymbol : Symbol<MetadataId> {
    StringId attached_as;    ///< The kind under which it was last attached alone,
    AttachmentsId attached;  ///< and the list that this made.
  };

  /// The names behind one sigil that are valid throughout the module.
  template <typename Slot>
  struct Scope : NameTable<Slot> {
    using NameTable<Slot>::NameTable;
    std::vector<Mention> early_uses;
  };

  struct Local {
    uint32_t stamp = 0;  ///< The slot is empty unless this is the current function's.
    Value value;
    TypeId type;
  };
  struct Placeholder {
    Mention mention;
    Value definition;
  };

  struct FunctionAttributes {
    AttributeSetId set;
    GroupsId groups;
  };
  struct Signature {
    CallSiteId site;
    GroupsId groups;
    bool is_pending = false;  ///< `site` lacks what the groups will add.
  };
  struct GroupedCall {
    GlobalId function;
    InstId call;
    SignatureId signature;
  };

  /// Counts one level of recursion for as long as it lives.
  class Nested {
   public:
    explicit Nested(Parser& parser) : depth_(parser.depth_) { parser.reach_depth(++depth_); }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --depth_; }

   private:
    unsigned& depth_;
  };

  // The hot paths.

  /// The cursor is on the sigil.
  [[gnu::always_inline]] Name parse_name() {
    const Digits digits = scan_digits(here() + 1);
    if (digits.count - 1 >= 7) return parse_spelled_name(1);
    skip(1 + digits.count);
    return Name::numbered(digits.value);
  }

  /// `ptr`, `i32` and the like take one load, if a comma or a space and no suffix follows.
  [[gnu::always_inline]] TypeId parse_type() {
    const uint32_t letters = load_unaligned<uint32_t>(here()) & 0xffffff;
    const ShortType& candidate = kShortTypes[ShortType::slot_of(letters)];
    if (candidate.letters == letters) [[likely]] {
      if (peek(3) == ' ' && kEndsType[static_cast<uint8_t>(peek(4))]) {
        skip(4);
        return candidate.type;
      }
      if (peek(3) == ',') {
        skip(3);
        return candidate.type;
      }
    }
    return parse_longer_type();
  }

  [[gnu::always_inline]] Value parse_value(TypeId type) {
    if (peek() != '%') return parse_constant(type);
    const char* const start = here();
    const Name name = parse_name();
    const Local& local = locals_[name];
    if (local.stamp == stamp_ && local.type == type) [[likely]] {
      return local.value;
    }
    return use_unknown_local({name, start}, type);
  }

  [[gnu::noinline]] Operand parse_operand() { return parse_operand_inline(); }
  [[gnu::always_inline]] Operand parse_operand_inline() {
    const TypeId type = parse_type();
    return {parse_value(type), type};
  }

  /// Accepts a comma that more operands follow, or notes one that attachments follow.
  [[gnu::always_inline]] bool accept_operand_comma() {
    if (!accept_phrase(", ") && !accept(',')) return false;
    is_at_attachments_ = peek() == '!';
    return !is_at_attachments_;
  }

  // parser.cpp
  void parse_entity();
  void parse_target();
  void parse_comdat();
  ComdatId use_comdat(Mention mention);
  void skip_summary_entry();
  void skip_use_list_order();
  void finish_module();
  template <typename Slot>
  void check_defined(Scope<Slot>& scope, char sigil, std::string_view what);
  Name parse_spelled_name(size_t skipped);
  /// Gives an empty name the next number, and checks that numbers rise.
  [[gnu::always_inline]] Name count_definition(Mention definition, char sigil,
                                               uint32_t& next_number) {
    if (definition.name.is_empty()) definition.name = Name::numbered(next_number);
    if (definition.name.is_numbered) {
      if (definition.name.index < next_number) fail_out_of_order(definition, sigil, next_number);
      next_number = definition.name.index + 1;
    }
    return definition.name;
  }
  void reach_depth(unsigned depth);
  uint16_t parse_flags(std::span<const FlagName> names);
  StringId parse_interned_string() { return module_.strings.intern(parse_string()); }
  std::string describe(char sigil, Name name) const;
  std::string describe(TypeId type) const;
  [[noreturn, gnu::cold]] void fail_out_of_order(Mention definition, char sigil,
                                                 uint32_t next_number) const;
  [[noreturn, gnu::cold]] void fail_redefined(Mention definition, char sigil) const;
  [[noreturn, gnu::cold]] void fail_mismatch(const char* where, std::string_view what,
                                             TypeId actual, TypeId expected) const;

  // fragments.cpp
  void finish_fragment();

  // parse_types.cpp
  void parse_type_definition();
  TypeId parse_longer_type();
  TypeId parse_composite_type();
  TypeId parse_type_suffixes(TypeId type);
  TypeId parse_named_type();
  TypeId parse_sequence_type(TypeKind kind);
  TypeId parse_struct_type(TypeId identified, StructShape shape);
  TypeId parse_function_type(TypeId result);
  TypeId parse_target_type();
  TypeId parse_member_type();
  TypeId parse_parameter_type();
  void check_value_type(const char* where, TypeId type) const;
  void check_result_type(const char* where, TypeId type) const;
  bool accept_ellipsis();
  uint32_t parse_address_space(uint32_t otherwise);

  // parse_constants.cpp
  Value parse_constant(TypeId type);
  Value parse_uncommon_constant(TypeId type);
  Value parse_typed_constant() { return parse_constant(parse_type()); }
  Value parse_numeric_constant(TypeId type);
  Value parse_aggregate(TypeId type);
  Value parse_self_typed_constant(TypeId expected);
  Value parse_member(TypeId expected);
  Value parse_expression();
  TypeId result_type(const char* where, Opcode opcode, std::span<const Value> operands);
  TypeId result_type(const char* where, Opcode opcode, TypeId first, TypeId last);
  Value parse_inline_assembly();
  Value parse_block_address(TypeId type);
  Value parse_global_use(TypeId type);
  Value intern_constant(Constant constant, std::span<const Value> operands);
  TypeId address_type(TypeId so_far, TypeId index);

  // parse_attributes.cpp
  void parse_attribute_group();
  AttributeSetId parse_value_attributes(uint8_t position) {
    return peek() < 'a' && peek() != '"' ? AttributeSetId() : parse_attribute_set(position);
  }
  AttributeSetId parse_attribute_set(uint8_t position);
  FunctionAttributes parse_function_attributes();
  bool may_be_at_attribute() const;
  void collect_function_attributes();
  bool accept_attribute(uint8_t position);
  uint64_t parse_attribute_number(AttributeKind kind);
  StringId parse_argument_text(std::string_view vocabulary, std::string_view comma = ", ");
  AttributeSetId make_attribute_set();
  AttributeListId merge_groups(AttributeListId list, GroupsId groups, Align& align);
  void resolve_groups();
  CallingConvention parse_convention();
  Align parse_alignment();

  // parse_metadata.cpp
  void parse_metadata_definition();
  StringId parse_metadata_name();
  StringId intern_word(std::string_view word);
  NodeSymbol& parse_node_number();
  MetadataId parse_node();
  MetadataId parse_metadata();
  MetadataId parse_node_contents(MetadataId id);
  MetadataId finish_node(MetadataId id, MetadataNode node, size_t first_field);
  MetadataId intern_node(const MetadataNode& node);
  void parse_tuple_elements();
  void parse_field();
  MetadataField parse_field_value(std::string_view label);
  MetadataField parse_bare_field();
  void parse_global_attachment();
  void parse_instruction_attachments(InstId id);
  void parse_attachment_list(InstId id);
  void parse_debug_record(Inst& inst);
  void parse_debug_operands(Inst& inst, DebugSyntax syntax);

  // parse_globals.cpp
  GlobalId define_global(Mention definition, Global global);
  bool parse_linkage(Global& global);
  void parse_data_global();
  void parse_variable(Global& global, bool is_declaration);
  void parse_target_of(Global& global);
  bool accept_placement(Global& global, Name name);
  void parse_function();
  FunctionShape parse_parameters();
  void parse_function_properties(Global& function, Name name);
  TypeId function_type(TypeId result, FunctionShape shape);
  AttributeListId attribute_list(AttributeSetId function, AttributeSetId result);

  // parse_body.cpp
  void parse_body(GlobalId function);
  void parse_statement();
  bool accept_label_definition();
  void check_block_ended(const char* where) const;
  void begin_block(Mention label);
  [[noreturn, gnu::cold]] void fail_label_taken(Mention label);
  void define_local(Mention definition, InstId id);
  [[noreturn, gnu::cold]] void fail_mistyped_use(Mention use, TypeId type);
  void settle_early_use(Mention definition, InstId id);
  Value use_unknown_local(Mention use, TypeId type);
  BlockId addressed_block(GlobalId function, Mention label);
  void finish_body();

  // parse_instructions.cpp
  void parse_operation(Inst& inst);
  void parse_rarer_operation(Inst& inst);
  Value parse_label();
  Value parse_label_inline();
  void parse_branch(Inst& inst);
  void parse_multiway_branch(Inst& inst);
  void parse_label_list();
  void parse_binary(Inst& inst);
  void parse_comparison(Inst& inst);
  void parse_alloca(Inst& inst);
  template <Opcode kOpcode>
  void parse_load_or_store(Inst& inst);
  bool accept_short_alignment(Inst& inst);
  void parse_access_alignment(Inst& inst);
  void parse_atomic_operation(Inst& inst, const char* start);
  void parse_atomicity(Inst& inst);
  uint16_t parse_ordering();
  void parse_element_address(Inst& inst);
  void parse_phi(Inst& inst);
  void parse_fixed_operands(Inst& inst, const char* start);
  void parse_member_indices(Inst& inst);
  void parse_landing_pad(Inst& inst);
  void parse_funclet(Inst& inst);

  // parse_calls.cpp
  void parse_call(Inst& inst);
  bool accept_debug_call(Inst& inst);
  Value parse_argument_value(TypeId type);
  void parse_arguments();
  IndexListId parse_bundles();
  uint16_t parse_call_labels(Opcode opcode);
  SignatureId intern_signature(CallSite site, TypeId written, AttributeSetId result,
                               const FunctionAttributes& attributes);

  Module& module_;
  unsigned depth_ = 0;
  unsigned deepest_ = 0;
  uint32_t code_space_ = 0;

  // The module's names.
  Scope<TypeSymbol> types_;
  Scope<Symbol<GlobalId>> globals_;
  Scope<Symbol<ComdatId>> comdats_;
  Scope<NodeSymbol> nodes_;
  NameTable<Id<NamedMetadata>> named_metadata_;
  NameTable<AttributeSetId> groups_;
  uint32_t next_global_number_ = 0;
  std::vector<GlobalId> definition_order_;
  SharedNodes inline_nodes_;

  /// Attachment kinds and field names repeat, and are found again without hashing all their bytes.
  struct RecentWord {
    std::array<uint64_t, 2> letters{};
    StringId string;
  };
  std::array<RecentWord, 64> recent_words_;

  /// The first eight bytes of the latest lone attachment, up to its node's number: `!tbaa !`.
  struct RecentKind {
    uint64_t letters = 1;  ///< Matches nothing at first.
    uint64_t mask = 0;
    size_t length = 0;
    StringId kind;
  };
  RecentKind recent_kind_;
  bool uses_debug_intrinsic_ = false;  ///< Other than in a call that became a debug record.

  /// The blocks that `blockaddress` names. Before a body is read, they take its first ids.
  struct AddressedBlocks {
    std::map<Name, BlockId> ids;
    std::vector<Mention> early_uses;
    bool has_all_names = false;
  };
  std::map<GlobalId, AddressedBlocks> addressed_;

  // What waits for the attribute groups.
  ListInterner<GroupsId, uint32_t> group_lists_;
  ListInterner<SignatureId, uint64_t> signature_keys_;
  SideTable<SignatureId, Signature> signatures_;
  std::vector<GroupedCall> grouped_calls_;
  std::vector<std::pair<GlobalId, GroupsId>> grouped_globals_;
  SideTable<Id<AttributeKind>, AttributeSetId> lone_attributes_;

  // The function being read. Its storage serves the next one too.
  GlobalId function_;
  Body body_;
  BlockId block_;  ///< None after a terminator.
  NameTable<Local> locals_;
  uint32_t stamp_ = 1;
  uint32_t next_local_number_ = 0;
  std::vector<Placeholder> placeholders_;
  Buffer<Mention> early_labels_;
  size_t blocks_begun_ = 0;
  std::vector<InstId> old_lifetime_markers_;
  bool is_at_attachments_ = false;

  // Scratch. Nested constructs use the first three as stacks.
  std::vector<TypeId> member_types_;
  std::vector<Value> members_;
  std::vector<MetadataField> fields_;
  Buffer<Value> operands_;
  std::vector<Argument> arguments_;
  std::vector<Mention> parameter_names_;
  std::vector<Attribute> attributes_;
  std::vector<AttributeSetId> slots_;
  std::vector<Attachment> attachments_;
  std::vector<uint32_t> numbers_;
  Buffer<uint64_t> signature_key_;
  std::string text_;
};

}  // namespace dropforge::format
