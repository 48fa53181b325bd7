// Where each field of a debug-info node lies in its record. The IR stores fields by name, so this
// one table serves the reader and the writer.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "format/bitcode/words.h"
#include "support/interner.h"

namespace dropforge::format::bitcode {

enum class Encoding : uint8_t {
  Unused,
  Number,     ///< Or a word, if the column has a vocabulary.
  Signed,     ///< In two's complement.
  PlusOne,    ///< A number that may be absent.
  Reference,  ///< A metadata id plus one, or zero for null.
  Scope,      ///< A metadata id.
  Text,       ///< A reference to a string. Null is the empty string.
  Bound,      ///< A reference; to a constant, where the text has a bare number.
  Size,       ///< A bound that is unsigned. Without the schema's `boxed_sizes`, just a number.
  ExpressionBound,  ///< A reference; to an expression, where the text has a bare number.
  Language,         ///< A number with its top bit clear.
  LanguageName,     ///< The same word with that bit set.
  // These go on past the other columns.
  Source,        ///< Text that may be empty, and has no word if it is absent.
  Enumerator,    ///< A width in bits here, and the integer at the end.
  SizedInteger,  ///< The count of its words above its width in bits, then those words.
  Operands,      ///< References.
  Operations,    ///< An expression's elements.
};

inline constexpr uint64_t kLanguageNameBit = uint64_t{1} << 63;
/// Which word of a DILocation's record is its scope.
inline constexpr size_t kLocationScope = 3;
inline constexpr uint64_t kUnsignedEnumerator = 2;
inline constexpr uint64_t kExpressionVersion = 6;

struct Column {
  static constexpr uint8_t kOwnWord = 0xFF;

  std::string_view name;
  Encoding encoding = Encoding::Number;
  const Vocabulary* vocabulary = nullptr;
  uint64_t absent = 0;       ///< The number that stands for a field that the text leaves out.
  bool is_required = false;  ///< The text must have it even so.
  /// The record's next word, or bits of an earlier one.
  uint8_t word = kOwnWord;
  uint8_t shift = 0;
  uint8_t width = 64;

  constexpr Column required() const {
    Column column = *this;
    column.is_required = true;
    return column;
  }
  constexpr Column within(uint8_t word_index, uint8_t lowest_bit, uint8_t bit_count) const {
    return {name, encoding, vocabulary, absent, is_required, word_index, lowest_bit, bit_count};
  }
};

struct Schema {
  std::string_view name;
  uint64_t code;
  /// The record's first word: 1 if the node is distinct, and these bits for the layout's version.
  uint64_t version;
  std::span<const Column> columns;
  uint64_t boxed_sizes = 0;  ///< The bit of `version` that LLVM 21 added, with Encoding::Size.
};

/// A schema with the ids that its names have in one module.
struct BoundSchema {
  const Schema* schema = nullptr;
  StringId name{};
  std::vector<StringId> column_names{};
};

std::span<const Schema> schemas();

/// How many of an expression's elements after `operation` are its arguments.
unsigned argument_count(uint64_t operation);

/// Its second argument is a word of kEncodings.
inline constexpr uint64_t kConvertOperation = 0x1001;
inline constexpr uint64_t kSignedConstantOperation = 0x11;

}  // namespace dropforge::format::bitcode
