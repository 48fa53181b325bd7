// The printer's state, for the print_*.cpp files and for printing many parts of one module.
//
// Storage is unchecked, so nothing here trusts an id or an operand count: what is missing prints
// as `<none>`, and what has no name or number prints as `<badref>`.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ir/keywords.h"
#include "ir/printer.h"
#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::ir {

class Printer {
 public:
  explicit Printer(const Module& module)
      : module_(module), code_space_(default_address_space(module.data_layout, 'P')) {}

  void write_module(const PrintOptions& options);
  void write_type(TypeId id);
  void write_value(Value value);
  void write_instruction(InstId id);
  /// With a space before it.
  void write_attribute(const Attribute& attribute, uint8_t position);

  /// Numbers the globals and the locals of `function`, for printing less than the module.
  void prepare_excerpt(GlobalId function);
  std::string take_text() { return std::move(out_); }

 private:
  friend class Excerpts;

  using Number = Id<struct NumberTag>;
  using Operands = std::span<const Value>;

  struct LocalNumbers {
    SideTable<InstId, Number> values;
    SideTable<BlockId, Number> blocks;
  };

  /// Counts one level of recursion for as long as it lives.
  class Nested {
   public:
    explicit Nested(Printer& printer);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --depth_; }

   private:
    unsigned& depth_;
  };

  template <typename... Pieces>
  void write(const Pieces&... pieces) {
    (write_piece(pieces), ...);
  }
  template <typename Piece>
  void write_piece(const Piece& piece) {
    append_one(out_, piece);
  }
  void write_piece(TypeId type) { write_type(type); }
  /// With its type.
  void write_piece(Value value) {
    write(type_of(value), ' ');
    write_value(value);
  }

  void write_optional_word(std::string_view word) {
    if (!word.empty()) write(' ', word);
  }
  /// An empty line, unless nothing came before.
  void separate() {
    if (!out_.empty()) write('\n');
  }

  template <typename Items, typename WriteItem>
  void write_list(const Items& items, WriteItem write_item) {
    bool is_first = true;
    for (const auto& item : items) {
      if (!std::exchange(is_first, false)) write(", ");
      write_item(item);
    }
  }
  template <typename Items>
  void write_list(const Items& items) {
    write_list(items, [this](const auto& item) { write(item); });
  }

  template <typename Enum>
  static std::string_view word_for(std::span<const std::string_view> words, Enum value) {
    const auto index = static_cast<size_t>(value);
    return index < words.size() ? words[index] : "<invalid>";
  }
  static Value operand_at(Operands operands, size_t index) {
    return index < operands.size() ? operands[index] : Value();
  }
  /// The part of `operands[start, start + count)` that exists.
  static Operands slice(Operands operands, size_t start, size_t count = SIZE_MAX) {
    start = std::min(start, operands.size());
    return operands.subspan(start, std::min(count, operands.size() - start));
  }

  // print_values.cpp
  void number_types();
  void write_struct_body(const Type& type);
  void end_parameters(const Type& function);
  void write_code_space(TypeId pointer);
  void write_address_space(uint32_t space);
  void write_name(StringId name, Number number);
  void write_string(StringId string) { append_quoted(out_, module_.strings[string]); }
  void write_flags(std::span<const FlagName> names, uint16_t flags);
  bool exists(Value value) const;
  TypeId type_of(Value value) const;
  void write_constant(const Constant& constant);
  void write_integer(const Constant& constant);
  void write_float(const Constant& constant);
  void write_aggregate(const Constant& constant);
  void write_expression(const Constant& constant);
  void write_block_address(Operands operands);

  // print_instructions.cpp
  static void number_locals(const Body& body, LocalNumbers& numbers);
  void enter_function(GlobalId function);
  void write_label(BlockId block);
  void write_blocks();
  void write_operation(InstId id, const Inst& inst);
  void write_opcode(InstId id, const Inst& inst);
  void write_memory_access(InstId id, const Inst& inst, Operands operands);
  void write_funclet(const Inst& inst, Operands operands);
  void write_call(InstId id, const Inst& inst, Operands operands);
  void write_bundles(IndexListId bundles, Operands operands);
  void write_debug_record(const Inst& inst, Operands operands);
  void write_convention(CallingConvention convention);

  // print_annotations.cpp
  void write_attributes(AttributeListId list, size_t slot);
  Number number_group(AttributeListId list);
  void write_group_reference(AttributeListId list);
  void write_groups();
  bool prints_inline(const MetadataNode& node) const;
  Number number_metadata(MetadataId root);
  void write_metadata(MetadataId id);
  void write_node(const MetadataNode& node);
  void write_metadata_name(StringId name);
  void write_attachments(AttachmentsId attachments, std::string_view separator);
  void write_metadata_definitions();

  // printer.cpp
  void number_module();
  void write_preamble();
  void write_linkage(const Global& global, Linkage linkage);
  void write_string_property(std::string_view separator, std::string_view keyword, StringId text);
  void write_comdat(const Global& global, std::string_view separator);
  void write_data_global(GlobalId id);
  void write_function(GlobalId id, BodyForm form);
  void write_function_header(GlobalId id, BodyForm form);
  void find_addressed_blocks();

  const Module& module_;
  const uint32_t code_space_;
  std::string out_;
  unsigned depth_ = 0;

  std::vector<TypeId> structs_;  ///< The identified ones, in printing order.
  SideTable<TypeId, Number> type_numbers_;
  std::vector<GlobalId> globals_;  ///< In printing order.
  SideTable<GlobalId, Number> global_numbers_;
  std::vector<AttributeSetId> groups_;
  SideTable<AttributeSetId, Number> group_numbers_;
  std::vector<MetadataId> nodes_;
  SideTable<MetadataId, Number> node_numbers_;
  std::vector<MetadataId> node_stack_;

  const Body* body_ = nullptr;
  bool is_in_vararg_function_ = false;
  LocalNumbers locals_;
  std::map<GlobalId, LocalNumbers> addressed_functions_;
  std::map<GlobalId, SideTable<BlockId, BlockId>> addressed_blocks_;  ///< Each maps to itself.
};

}  // namespace dropforge::ir
