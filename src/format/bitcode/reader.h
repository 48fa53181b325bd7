// The bitcode reader's state, shared by the read_*.cpp files.
//
// Every number from the file is checked before it is used as an index or a size. What the verifier
// checks anyway, such as the types of operands, is left to it.
#pragma once

#include <unordered_map>
#include <vector>

#include "format/bitcode/debug_schema.h"
#include "format/bitcode/stream.h"
#include "format/shared_nodes.h"
#include "ir/module.h"

namespace dropforge::format::bitcode {

class Reader {
 public:
  /// `bytes` begin with the magic number.
  Reader(std::string_view bytes, ir::Module& module);
  void read();
  uint64_t byte_position() const { return stream_.position() / 8; }

 private:
  using Value = ir::Value;
  using TypeId = ir::TypeId;
  using Inst = ir::Inst;
  using MetadataField = ir::MetadataField;

  struct Operand {
    Value value;
    TypeId type;
  };

  /// A value that is used before its definition stands as its number, in the kind of Value that
  /// the IR leaves unused.
  static constexpr uint32_t kFirstLater = 6U << Value::kIndexBits;
  static Value later(uint64_t number) {
    require(number < (1U << Value::kIndexBits), "a value does not exist");
    return Value::from_bits(kFirstLater + number);
  }
  static bool is_later(Value value) {
    return (value.bits() - kFirstLater) >> Value::kIndexBits == 0;
  }
  static uint32_t number_of_later(Value value) { return value.bits() - kFirstLater; }

  template <typename T>
  static const T& item(const std::vector<T>& table, uint64_t index) {
    require(index < table.size(), "a record refers to something that does not exist");
    return table[index];
  }
  /// For a number that is zero or an index plus one.
  template <typename T>
  static T optional_item(const std::vector<T>& table, uint64_t number) {
    return number == 0 ? T() : item(table, number - 1);
  }
  template <typename T, size_t kSize>
  const T& take_from(const T (&table)[kSize]) {
    return table[record_.take_below(kSize, "a code is out of range")];
  }

  // read_module.cpp
  void spend(uint64_t count, uint64_t bytes_each);
  [[noreturn]] void refuse_record(std::string_view kind) const;
  void read_identification();
  void read_module();
  void read_module_record();
  void read_inner_block(BlockCode block);
  void read_global(ir::GlobalKind kind);
  void read_property(ir::Global& global, Property property);
  void upgrade_signature(ir::Intrinsic intrinsic, TypeId& type, ir::AttributeListId& attributes);
  void finish_module();
  StringId take_string();
  StringId take_table_string();
  TypeId pointer_type(uint64_t address_space);
  ir::Align to_align(uint64_t code);
  void read_attribute_group();
  void read_attribute_list();

  // read_types.cpp
  TypeId take_type() { return item(types_, record_.take()); }
  void read_types();
  TypeId read_type(StringId& name, unsigned& depth);

  // read_constants.cpp
  void read_constants();
  Value read_constant(TypeId type);
  Value read_number(TypeId type);
  Value read_data(TypeId type);
  Value read_inline_assembly();
  Value read_compound(TypeId type);
  Value resolve_constant(uint64_t number, unsigned depth);
  Value make_compound(ir::Constant constant, std::vector<Value>& operands);

  // read_metadata.cpp
  void read_metadata();
  void read_metadata_record(std::string& list_name);
  void read_metadata_strings();
  void read_named_list(StringId name);
  void add_slot(MetadataField slot);
  void define_node(const ir::MetadataNode& node);
  MetadataField slot(uint64_t number);
  MetadataField field(uint64_t number);
  ir::MetadataId node(uint64_t number);
  Value metadata_operand(uint64_t number);
  ir::MetadataId intern_node(const ir::MetadataNode& node);
  ir::AttachmentsId take_attachments();
  ir::MetadataId read_place();

  // read_debug_info.cpp
  ir::MetadataNode read_debug_node();
  const BoundSchema& schema_of_record();
  MetadataField read_column(const Column& column, uint64_t word, uint64_t header,
                            const Schema& schema);
  MetadataField read_reference(const Column& column, uint64_t word);
  void read_operations();
  MetadataField bare(const Vocabulary* vocabulary, uint64_t number);
  MetadataField bare(std::string_view text);

  // read_body.cpp
  void read_body();
  void read_body_record();
  void declare_blocks();
  ir::InstId create(const Inst& inst);
  void add_instruction();
  void read_debug_record(ir::DebugRecordKind kind);
  Value described_value(MetadataField slot);
  void read_names();
  void read_attachments();
  void finish_body(ir::GlobalId function);
  ir::InstId last_instruction() const;

  // read_instructions.cpp
  Value value_at(uint64_t number) {
    if (number < values_.size()) return values_[number];
    uses_later_value_ = true;
    return later(number);
  }
  Value take_value();
  Operand take_operand();
  Value take_block();
  TypeId push_operand();
  TypeId push_mixed_operands(std::string_view pattern);
  void read_instruction(Inst& inst);
  void read_rarer_instruction(Inst& inst);
  void read_terminator(Inst& inst);
  void read_exception_handling(Inst& inst);
  void read_alloca(Inst& inst);
  void read_access(Inst& inst);
  void read_atomic_operation(Inst& inst);
  void take_atomicity(ir::MemoryFlags& memory);
  void read_member_access(Inst& inst);
  void read_bundle();
  void read_call(Inst& inst);
  void read_arguments(const ir::Type& signature);

  ir::Module& module_;
  StreamReader stream_;
  Record record_;
  uint64_t allowance_;  ///< Of bytes, for what a few bits in the file can ask for.
  std::string_view string_table_;

  // The file's tables, by its numbers.
  std::vector<TypeId> types_;
  std::vector<unsigned> type_depths_;
  std::vector<Value> values_;
  std::vector<StringId> sections_;
  std::vector<StringId> collectors_;
  std::vector<StringId> bundle_tags_;
  std::vector<StringId> sync_scopes_;
  std::vector<ir::ComdatId> comdats_;
  std::vector<ir::AttributeListId> attribute_lists_;
  struct Group {
    uint32_t slot;
    ir::AttributeSetId set;
  };
  std::unordered_map<uint64_t, Group> groups_;
  std::unordered_map<uint64_t, StringId> attachment_kinds_;

  /// A constant with operands, which may come after it in its block.
  struct Compound {
    ir::Constant constant;
    size_t first_operand;
    size_t operand_count;
    uint64_t block = 0;
  };
  std::vector<Compound> compounds_;
  Words compound_operands_;
  SideTable<ir::ConstantId, uint16_t> constant_depths_;

  /// By metadata id. Within a function, a Word is the number of a local value, and an Integer is
  /// an index into `argument_lists_`. Those from `defined_slots_` on have only been mentioned.
  std::vector<MetadataField> slots_;
  size_t defined_slots_ = 0;
  std::vector<std::vector<MetadataField>> argument_lists_;
  std::vector<MetadataField> fields_;
  std::vector<ir::Attachment> attachments_;
  SharedNodes shared_nodes_;
  std::vector<BoundSchema> schemas_;  ///< By code.
  std::unordered_map<const Vocabulary*, std::unordered_map<uint64_t, MetadataField>> spellings_;
  SideTable<StringId, bool> is_list_name_;

  std::vector<ir::GlobalId> defined_functions_;
  size_t bodies_read_ = 0;
  ir::Body body_;
  ir::BlockId block_;
  std::vector<ir::InstId> instructions_;  ///< Without debug records.
  std::vector<Value> operands_;
  bool uses_later_value_ = false;
  std::vector<ir::InstId> unfinished_;  ///< Those that use a later value.
  std::vector<ir::InstId> old_lifetime_markers_;
  std::vector<uint32_t> indices_;
  std::vector<uint32_t> bundles_;  ///< As in CallSite::bundles, for the call that comes next.
  std::vector<Value> bundle_operands_;
  ir::MetadataId last_place_;
  SideTable<StringId, uint32_t> name_owners_;  ///< The last body that had each local name.
  uint32_t alloca_space_ = 0;
};

}  // namespace dropforge::format::bitcode
