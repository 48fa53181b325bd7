// Turns a debug-info node's named fields into its record.
#include "format/bitcode/debug_words.h"
#include "format/bitcode/writer.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;
using Kind = MetadataField::Kind;

namespace {

constexpr size_t kMaxTrailers = 2;

bool is_trailer(const Column& column) { return column.encoding >= Encoding::Source; }

uint64_t with_bits(uint64_t word, const Column& column, uint64_t bits) {
  const uint64_t mask = low_mask(column.width) << column.shift;
  return (word & ~mask) | (bits << column.shift & mask);
}

/// Whole words that hold the number as a signed one. A digit is worth less than 10/3 bits.
uint64_t bits_for(std::string_view digits) { return align_up(digits.size() * 10 / 3 + 2, 64); }

}  // namespace

const Writer::Layout& Writer::add_layout(const MetadataNode& node) {
  const std::string_view name = module_.strings[node.name];
  const auto schema = std::ranges::find(schemas(), name, &Schema::name);
  if (schema == schemas().end()) unsupported(concat('!', name, " in bitcode"));
  Layout layout{{&*schema, node.name}, {{.number = schema->version}}, {}};
  std::vector<Reference>& blank = layout.blank;
  for (const Column& column : schema->columns) {
    layout.column_names.push_back(module_.strings.find(column.name));
    layout.positions.push_back(column.word == Column::kOwnWord ? blank.size() : column.word);
    if (column.word != Column::kOwnWord) {
      blank[column.word].number = with_bits(blank[column.word].number, column, column.absent);
    } else if (!is_trailer(column) || column.encoding == Encoding::Enumerator) {
      blank.push_back({.number = column.absent});
    }
  }
  layout.first_trailer =
      std::ranges::find_if(schema->columns, is_trailer) - schema->columns.begin();
  layout.trailers_end = layout.first_trailer + std::ranges::count_if(schema->columns, is_trailer);
  return layouts_.emplace_back(std::move(layout));
}

// Appends to `encoded_`, and returns the record's code.
uint64_t Writer::encode_debug_node(const MetadataNode& node) {
  // From the back, since places are the commonest nodes and are met last.
  const auto known =
      std::ranges::find(layouts_.rbegin(), layouts_.rend(), node.name, &Layout::name);
  const Layout& layout = known != layouts_.rend() ? *known : add_layout(node);
  const Schema& schema = *layout.schema;
  const size_t header = encoded_.size();
  encoded_.insert(encoded_.end(), layout.blank.begin(), layout.blank.end());
  if (node.is_distinct) ++encoded_[header].number;
  if (schema.code == static_cast<uint64_t>(MetadataCode::Expression)) {
    encode_expression(node);
    return schema.code;
  }

  std::array<MetadataField, kMaxTrailers> trailers{};
  uint64_t given_words = 0;  // A whole word overrides fields that are parts of it.
  for (const MetadataField& field : node.fields) {
    size_t index = 0;
    while (index < layout.column_names.size() && layout.column_names[index] != field.name) ++index;
    if (!field.name || index == schema.columns.size()) {
      unsupported(
          concat("the field '", module_.strings[field.name], "' of !", schema.name, " in bitcode"));
    }
    const Column& column = schema.columns[index];
    const size_t position = layout.positions[index];
    if (is_trailer(column)) {
      trailers[index - layout.first_trailer] = field;
      continue;
    }
    Reference& word = encoded_[header + position];
    if (column.word == Column::kOwnWord) {
      word = encode_word(column, field);
      given_words |= uint64_t{1} << position;
    } else if ((given_words >> position & 1) == 0) {
      word.number = with_bits(word.number, column, encode_word(column, field).number);
    }
  }
  for (size_t index = layout.first_trailer; index < layout.trailers_end; ++index)
    encode_trailer(schema.columns[index], trailers[index - layout.first_trailer],
                   header + layout.positions[index]);

  if (schema.code == static_cast<uint64_t>(MetadataCode::Location) &&
      encoded_[header + kLocationScope].range != Range::Nodes) {
    unsupported("a DILocation without a scope, in bitcode");
  }
  return schema.code;
}

void Writer::encode_expression(const MetadataNode& node) {
  for (const MetadataField& field : node.fields) {
    const bool is_encoding =
        field.kind == Kind::Word && module_.strings[field.string()].starts_with(kEncodings.prefix);
    encoded_.push_back({.number = number_in(is_encoding ? &kEncodings : &kOperations, field)});
  }
}

[[gnu::always_inline]] inline Writer::Reference Writer::encode_word(const Column& column,
                                                                    MetadataField field) {
  switch (column.encoding) {
    case Encoding::Unused:
    case Encoding::Number:
    case Encoding::Signed:
    case Encoding::Language:
      return {.number = field.kind == Kind::Integer ? field.payload
                                                    : number_in(column.vocabulary, field)};
    case Encoding::LanguageName:
      return {.number = number_in(column.vocabulary, field) | kLanguageNameBit};
    case Encoding::PlusOne: return {.number = number_in(nullptr, field) + 1};
    case Encoding::Scope: {
      const Reference scope = reference(field);
      return {scope.range, scope.number - 1};
    }
    default: return reference_in(column, field);
  }
}

// `field` is null if the node lacks it.
void Writer::encode_trailer(const Column& column, MetadataField field, size_t position) {
  if (column.encoding == Encoding::Source) {
    if (field.kind != Kind::Null) encoded_.push_back(reference_in(column, field));
  } else if (column.encoding == Encoding::Operands) {
    if (field.kind == Kind::Null) return;
    if (!field.node()) unsupported("operands of a GenericDINode that are no list");
    for (const MetadataField& operand : module_.metadata[field.node()].fields)
      encoded_.push_back(reference(operand));
  } else {
    const std::string digits = field.kind != Kind::Null ? digits_of(field) : "0";
    const uint64_t bits = bits_for(digits);
    if (column.encoding == Encoding::Enumerator) {
      encoded_[position].number = bits;
    } else {
      encoded_.push_back({.number = bits / 64 << 32 | bits});
    }
    for (const uint64_t word : encode_wide(digits, bits)) encoded_.push_back({.number = word});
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
