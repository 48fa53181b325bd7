// Turns the record of a debug-info node into the fields that its text would have.
#include "format/bitcode/debug_words.h"
#include "format/bitcode/reader.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;
using Kind = MetadataField::Kind;

const BoundSchema& Reader::schema_of_record() {
  if (record_.code < schemas_.size() && schemas_[record_.code].schema != nullptr)
    return schemas_[record_.code];
  const auto schema = std::ranges::find(schemas(), record_.code, &Schema::code);
  if (schema == schemas().end()) refuse_record("metadata");
  schemas_.resize(std::max<size_t>(schemas_.size(), record_.code + 1));
  BoundSchema& bound = schemas_[record_.code] = {&*schema, module_.strings.intern(schema->name)};
  for (const Column& column : schema->columns)
    bound.column_names.push_back(module_.strings.intern(column.name));
  return bound;
}

// The fields are in `fields_`. Columns that an older LLVM did not write are absent.
MetadataNode Reader::read_debug_node() {
  const BoundSchema& bound = schema_of_record();
  const Schema& schema = *bound.schema;
  const std::span<const uint64_t> words = Record(record_).take_rest();
  const uint64_t header = record_.take();
  if (((header | schema.boxed_sizes) & schema.version) != schema.version || header >= 8)
    unsupported(concat("this layout of !", schema.name, " in bitcode"));

  for (size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    if (column.encoding == Encoding::Operations) {
      read_operations();
      continue;
    }
    uint64_t word = 0;
    if (column.word == Column::kOwnWord) {
      word = record_.take_or(column.absent);
    } else if (column.word < words.size()) {
      word = words[column.word] >> column.shift & low_mask(column.width);
    }
    if (word == column.absent && !column.is_required && column.encoding != Encoding::Scope &&
        (column.encoding != Encoding::Operands || record_.empty())) {
      continue;
    }
    MetadataField field = read_column(column, word, header, schema);
    if (field.kind == Kind::Null && !column.is_required) continue;
    field.name = bound.column_names[index];
    fields_.push_back(field);
  }
  if (std::ranges::any_of(record_.take_rest(), [](uint64_t word) { return word != 0; }))
    unsupported(concat("!", schema.name, " with fields of a later LLVM"));
  return {MetadataNode::Kind::Specialised, (header & 1) != 0, bound.name, fields_};
}

// Null if the word stands for no field.
MetadataField Reader::read_column(const Column& column, uint64_t word, uint64_t header,
                                  const Schema& schema) {
  switch (column.encoding) {
    case Encoding::Unused:
    case Encoding::Operations: return {};
    case Encoding::Number: return bare(column.vocabulary, word);
    case Encoding::Signed: return bare(concat(static_cast<int32_t>(word)));
    case Encoding::PlusOne: return bare(nullptr, word - 1);
    case Encoding::Scope: return MetadataField::of(node(word));
    case Encoding::Language:
    case Encoding::LanguageName:
      if ((word >= kLanguageNameBit) != (column.encoding == Encoding::LanguageName)) return {};
      return bare(column.vocabulary, word & ~kLanguageNameBit);
    case Encoding::Enumerator: {
      const Sign sign = (header & kUnsignedEnumerator) != 0 ? Sign::Unsigned : Sign::Signed;
      Record rest = record_;
      const std::span<const uint64_t> name = rest.take(1);
      record_.assign(name);
      return bare(spell_wide(rest.take_rest(), word, sign));
    }
    case Encoding::SizedInteger: {
      const std::string text =
          spell_wide(record_.take(word >> 32), word & UINT32_MAX, Sign::Unsigned);
      return text == "0" ? MetadataField() : bare(text);
    }
    case Encoding::Operands: {
      std::vector<MetadataField> operands;
      for (;; word = record_.take()) {
        operands.push_back(word == 0 ? MetadataField() : field(word - 1));
        if (record_.empty()) break;
      }
      return MetadataField::of(
          module_.metadata.add({.kind = MetadataNode::Kind::Specialised, .fields = operands}));
    }
    case Encoding::Size:
      if ((header & schema.boxed_sizes) == 0) return bare(nullptr, word);
      [[fallthrough]];
    default: return read_reference(column, word);
  }
}

MetadataField Reader::read_reference(const Column& column, uint64_t word) {
  if (column.encoding == Encoding::Text || column.encoding == Encoding::Source) {
    const MetadataField text = word == 0 ? MetadataField::of(StringId()) : field(word - 1);
    require(text.kind == Kind::String, "expected a metadata string");
    return text;
  }
  if (word == 0) return {};
  const MetadataField found = field(word - 1);
  if (found.kind == Kind::String) return MetadataField::of(metadata_operand(word - 1).metadata());
  if (found.kind == Kind::Constant &&
      (column.encoding == Encoding::Size || column.encoding == Encoding::Bound)) {
    if (const std::optional<int64_t> number = module_.integer_value(found.constant())) {
      return *number >= 0 || column.encoding == Encoding::Size ? bare(nullptr, *number)
                                                               : bare(concat(*number));
    }
  }
  return found;
}

void Reader::read_operations() {
  while (!record_.empty()) {
    const uint64_t operation = record_.take();
    fields_.push_back(bare(&kOperations, operation));
    for (unsigned index = 0; index < argument_count(operation) && !record_.empty(); ++index) {
      const bool is_encoding = operation == kConvertOperation && index == 1;
      fields_.push_back(bare(is_encoding ? &kEncodings : nullptr, record_.take()));
    }
  }
}

MetadataField Reader::bare(const Vocabulary* vocabulary, uint64_t number) {
  if (vocabulary == nullptr) {
    if (number > UINT32_MAX) return bare(concat(number));
    return {.kind = Kind::Integer, .payload = static_cast<uint32_t>(number)};
  }
  const auto [entry, is_new] = spellings_[vocabulary].try_emplace(number);
  if (is_new) entry->second = bare(spell(*vocabulary, number));
  return entry->second;
}

// As the parser stores it.
MetadataField Reader::bare(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return bare(nullptr, number);
  return {.kind = Kind::Word, .payload = module_.strings.intern(text).index};
}

}  // namespace dropforge::format::bitcode
