// Turns a debug-info node's named fields into its record.
#include "format/bitcode/debug_words.h"
#include "format/bitcode/writer.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;
using Kind = MetadataField::Kind;

namespace {

constexpr size_t kMaxColumns = 32;

/// Whole words that hold the number as a signed one. A digit is worth less than 10/3 bits.
uint64_t bits_for(std::string_view digits) { return align_up(digits.size() * 10 / 3 + 2, 64); }

}  // namespace

const BoundSchema& Writer::schema_of(const MetadataNode& node) {
  BoundSchema& bound = schemas_[node.name.index];
  if (bound.schema != nullptr) return bound;
  const auto schema = std::ranges::find(schemas(), module_.strings[node.name], &Schema::name);
  if (schema == schemas().end())
    unsupported(concat('!', module_.strings[node.name], " in bitcode"));
  expect(schema->columns.size() <= kMaxColumns, "a schema has too many columns");
  bound = {&*schema, node.name};
  for (const Column& column : schema->columns)
    bound.column_names.push_back(module_.strings.find(column.name));
  return bound;
}

// Appends to `encoded_`, and returns the record's code.
uint64_t Writer::encode_debug_node(const MetadataNode& node) {
  const BoundSchema& bound = schema_of(node);
  const Schema& schema = *bound.schema;
  const size_t header = encoded_.size();
  encoded_.push_back({.number = schema.version | (node.is_distinct ? 1 : 0)});
  if (schema.code == static_cast<uint64_t>(MetadataCode::Expression)) {
    for (const MetadataField& field : node.fields) {
      const bool is_encoding = field.kind == Kind::Word &&
                               module_.strings[field.string()].starts_with(kEncodings.prefix);
      encoded_.push_back({.number = number_in(is_encoding ? &kEncodings : &kOperations, field)});
    }
    return schema.code;
  }

  std::array<const MetadataField*, kMaxColumns> by_column{};
  for (const MetadataField& field : node.fields) {
    const size_t index =
        std::ranges::find(bound.column_names, field.name) - bound.column_names.begin();
    if (!field.name || index == schema.columns.size()) {
      unsupported(
          concat("the field '", module_.strings[field.name], "' of !", schema.name, " in bitcode"));
    }
    by_column[index] = &field;
  }

  Words trailer;
  uint32_t given_words = 0;
  for (size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    const MetadataField* field = by_column[index];
    if (column.word == Column::kOwnWord && field != nullptr)
      given_words |= 1U << (encoded_.size() - header) % kMaxColumns;
    if (column.encoding == Encoding::Enumerator) {
      const std::string digits = field != nullptr ? digits_of(*field) : "0";
      encoded_.push_back({.number = bits_for(digits)});
      trailer = encode_wide(digits, bits_for(digits));
    } else if (column.word == Column::kOwnWord || (given_words >> column.word & 1) == 0) {
      encode_column(column, field, header);
    }
  }
  for (const uint64_t word : trailer) encoded_.push_back({.number = word});
  return schema.code;
}

// `field` is null if the node lacks it.
void Writer::encode_column(const Column& column, const MetadataField* field, size_t header) {
  const auto push = [&](uint64_t word) { encoded_.push_back({.number = word}); };
  if (column.word != Column::kOwnWord) {
    uint64_t bits = field != nullptr ? number_in(column.vocabulary, *field) : column.absent;
    if (field != nullptr && column.encoding == Encoding::LanguageName) bits |= kLanguageNameBit;
    encoded_[header + column.word].number |= (bits & low_mask(column.width)) << column.shift;
    return;
  }
  if (column.encoding == Encoding::SizedInteger) {
    const std::string digits = field != nullptr ? digits_of(*field) : "0";
    const uint64_t bits = bits_for(digits);
    push(bits / 64 << 32 | bits);
    std::ranges::for_each(encode_wide(digits, bits), push);
    return;
  }
  if (column.encoding == Encoding::Scope) {
    if (field == nullptr || !field->node()) unsupported("a DILocation without a scope, in bitcode");
    encoded_.push_back(reference(*field));
    --encoded_.back().number;
    return;
  }
  if (field == nullptr) {
    if (column.encoding != Encoding::Source && column.encoding != Encoding::Operands)
      push(column.absent);
    return;
  }
  switch (column.encoding) {
    case Encoding::Number:
    case Encoding::Signed:
    case Encoding::Language: return push(number_in(column.vocabulary, *field));
    case Encoding::PlusOne: return push(number_in(nullptr, *field) + 1);
    case Encoding::Operands:
      if (!field->node()) unsupported("operands of a GenericDINode that are no list");
      for (const MetadataField& operand : module_.metadata[field->node()].fields)
        encoded_.push_back(reference(operand));
      return;
    default: return encoded_.push_back(reference_in(column, *field));
  }
}

Writer::Reference Writer::reference_in(const Column& column, MetadataField field) {
  if (column.encoding == Encoding::Text || column.encoding == Encoding::Source) {
    // LLVM takes such a field for a string without looking.
    const Reference text = reference(field);
    if (text.range != Range::Strings && text.range != Range::None)
      unsupported(concat("a field '", column.name, "' that is no string, in bitcode"));
    const bool is_empty = field.kind == Kind::String && !field.string();
    return is_empty && column.encoding == Encoding::Text ? Reference() : text;
  }
  if (field.kind != Kind::Integer && field.kind != Kind::Word) return reference(field);
  const uint64_t number = number_in(nullptr, field);
  if (column.encoding != Encoding::ExpressionBound)
    return constant_reference(pool_.integer(kI64, static_cast<int64_t>(number)));
  expression_bounds_.push_back(number);
  return {Range::Expressions, expression_bounds_.size() - 1};
}

uint64_t Writer::number_in(const Vocabulary* vocabulary, MetadataField field) {
  if (field.kind == Kind::Integer) return field.payload;
  const auto [entry, is_new] = word_numbers_[vocabulary].try_emplace(field.payload);
  if (is_new || field.kind != Kind::Word)
    entry->second = number_of(vocabulary != nullptr ? *vocabulary : Vocabulary(), digits_of(field));
  return entry->second;
}

std::string Writer::digits_of(MetadataField field) const {
  if (field.kind == Kind::Integer) return concat(field.payload);
  if (field.kind != Kind::Word) unsupported("metadata where bitcode needs a number or a word");
  return std::string(module_.strings[field.string()]);
}

}  // namespace dropforge::format::bitcode
