// The bitcode writer's state, shared by the write_*.cpp files.
//
// A file lists its types and attributes before their uses. We number them as they are met instead,
// while writing the rest of the module as a separate part, and put their tables in front at the
// end.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "format/bitcode/debug_schema.h"
#include "format/bitcode/stream.h"
#include "ir/module.h"

namespace dropforge::format::bitcode {

/// Numbers ids densely, in the order in which they are first asked about.
template <typename Key>
class Numbering {
 public:
  bool has(Key key) const { return successors_.get(key) != 0; }
  uint32_t operator()(Key key) {
    if (!has(key)) [[unlikely]] {
      add(key);
    }
    return successors_[key] - 1;
  }

  std::vector<Key> keys;

 private:
  [[gnu::noinline]] void add(Key key) {
    keys.push_back(key);
    if (!successors_.contains(key)) successors_.resize(2 * size_t{key.index} + 16);
    successors_[key] = keys.size();
  }

  SideTable<Key, uint32_t> successors_;
};

class Writer {
 public:
  explicit Writer(const ir::Module& module);
  std::string write();

 private:
  using Value = ir::Value;
  using TypeId = ir::TypeId;
  using Inst = ir::Inst;
  using MetadataField = ir::MetadataField;

  static constexpr uint32_t kUnnumbered = UINT32_MAX;

  /// The constants of the module or of one function, each after its operands.
  struct ConstantList {
    uint64_t first_number = 0;
    std::vector<Value> values;
    HashIndex<Id<Value>> index;
  };

  /// Metadata ids run through these in turn, so a node's record can be finished only once the size
  /// of each is known.
  enum class Range : uint8_t { None, Strings, Constants, Expressions, Nodes };
  struct [[gnu::packed]] Reference {
    Range range = Range::None;
    uint64_t number = 0;
  };

  /// A schema, with its record for a node that has no fields.
  struct Layout : BoundSchema {
    std::vector<Reference> blank;
    std::vector<uint8_t> positions;  ///< Of each column's word.
    /// The columns that go on past the others.
    size_t first_trailer = 0;
    size_t trailers_end = 0;
  };

  // write_module.cpp
  void write_tables(StreamWriter& out);
  void write_types(StreamWriter& out);
  void write_attributes(StreamWriter& out);
  void write_global(const ir::Global& global);
  uint64_t property_of(const ir::Global& global, Property property);
  uint64_t announce(Numbering<StringId>& names, StringId name, ModuleCode code);
  uint64_t comdat_number(ir::ComdatId id);
  void append_table_string(Words& words, StringId name);
  uint64_t type_number(TypeId type) {
    return types_.has(type) ? types_(type) : number_new_type(type);
  }
  uint64_t number_new_type(TypeId type);
  uint64_t attributes_number(ir::AttributeListId list) { return list ? lists_(list) + 1 : 0; }

  // write_constants.cpp
  TypeId type_of(Value value) const {
    if (value.is_local()) return (*body_)[value.inst()].type;
    return value.is_global() ? module_.type_of(value) : pool_.type_of(value);
  }
  uint64_t constant_number(Value value, unsigned depth = 0);
  bool is_data(const ir::Constant& constant) const;
  std::vector<Value> written_operands(const ir::Constant& constant);
  void write_constants();
  void write_constant(Value value);
  ConstantCode encode_number(const ir::Constant& constant);
  ConstantCode encode_compound(const ir::Constant& constant);
  ConstantCode encode_expression(const ir::Constant& constant, std::span<const Value> operands);
  uint64_t block_number(ir::GlobalId function, ir::BlockId block);

  // write_metadata.cpp
  void find_metadata();
  void find_metadata(const ir::Body& body);
  void add_metadata(ir::MetadataId root);
  void add_attachments(ir::AttachmentsId list);
  void encode_metadata();
  Reference reference(MetadataField field);
  Reference string_reference(StringId string);
  Reference constant_reference(Value value);
  uint64_t resolve(Reference reference) const {
    return reference.number + range_starts_[static_cast<size_t>(reference.range)];
  }
  uint64_t metadata_number(ir::MetadataId id) {
    return resolve(reference(MetadataField::of(id))) - 1;
  }
  void write_metadata();
  void write_metadata_strings();
  void append_attachments(ir::AttachmentsId list);
  void write_place(ir::MetadataId place);

  // write_debug_info.cpp
  const Layout& add_layout(const ir::MetadataNode& node);
  uint64_t encode_debug_node(const ir::MetadataNode& node);
  void encode_expression(const ir::MetadataNode& node);
  Reference encode_word(const Column& column, MetadataField field);
  void encode_trailer(const Column& column, MetadataField field, size_t position);
  Reference reference_in(const Column& column, MetadataField field);
  uint64_t number_in(const Vocabulary* vocabulary, MetadataField field);
  std::string digits_of(MetadataField field) const;

  // write_body.cpp
  static void define_short_forms(StreamWriter& out);
  void write_body(ir::GlobalId function);
  void number_constants();
  void number_results();
  void write_described_values();
  void write_debug_record(const Inst& inst);
  void write_names();
  void write_attachments(ir::AttachmentsId of_function);
  void emit(BodyCode code);

  // write_instructions.cpp
  Value callee_of(const Inst& inst);
  uint64_t value_number(Value value);
  void push_value(Value value);
  void push_operand(Value value);
  void push_block(Value block) { words_.push_back(block_numbers_[block.block()]); }
  void push_type(TypeId type) { words_.push_back(type_number(type)); }
  BodyCode encode_instruction(const Inst& inst);
  BodyCode encode_terminator(const Inst& inst, std::span<const Value> operands);
  BodyCode encode_exception_handling(const Inst& inst, std::span<const Value> operands);
  BodyCode encode_memory_operation(const Inst& inst, std::span<const Value> operands);
  BodyCode encode_call(const Inst& inst, std::span<const Value> operands);
  void write_bundles(const ir::CallSite& site, std::span<const Value> operands);

  const ir::Module& module_;
  /// The module's types and constants, to which we add those that only bitcode needs.
  ir::Module pool_;
  StreamWriter out_{StreamWriter::kIdWidth};
  Words words_;
  std::string string_table_;

  Numbering<ir::GlobalId> globals_;
  Numbering<TypeId> types_;
  Numbering<ir::AttributeListId> lists_;
  Numbering<ir::ComdatId> comdats_;
  Numbering<StringId> sections_;
  Numbering<StringId> collectors_;
  Numbering<StringId> attachment_kinds_;
  Numbering<Id<StringId>> bundle_tags_;  ///< By StringId plus one, as a tag may be empty.
  ConstantList constants_;
  uint64_t module_value_count_ = 0;
  std::unordered_map<uint32_t, SideTable<ir::BlockId, uint32_t>> addressed_blocks_;

  SideTable<ir::MetadataId, bool> is_found_;
  SideTable<ir::AttachmentsId, bool> is_list_found_;
  std::vector<ir::MetadataId> stack_;
  Numbering<ir::MetadataId> nodes_;
  Numbering<Id<StringId>> strings_;  ///< Like `bundle_tags_`.
  std::unordered_map<uint32_t, uint64_t> wrapped_numbers_;
  std::vector<Value> wrapped_constants_;
  Words expression_bounds_;
  /// The nodes' records, end to end, and where each one ends.
  std::vector<Reference> encoded_;
  struct EncodedNode {
    uint64_t code;
    size_t end;
  };
  std::vector<EncodedNode> encoded_nodes_;
  std::array<uint64_t, 5> range_starts_{};
  uint64_t module_metadata_count_ = 0;
  std::vector<Layout> layouts_;
  std::unordered_map<const Vocabulary*, std::unordered_map<uint32_t, uint64_t>> word_numbers_;

  const ir::Body* body_ = nullptr;
  SideTable<ir::InstId, uint32_t> local_numbers_;
  SideTable<ir::BlockId, uint32_t> block_numbers_;
  uint32_t next_value_ = 0;
  /// The debug records that need metadata of the function's own, and its next id.
  std::vector<ir::InstId> wrapping_records_;
  size_t next_wrapping_record_ = 0;
  uint64_t next_local_metadata_ = 0;
};

}  // namespace dropforge::format::bitcode
