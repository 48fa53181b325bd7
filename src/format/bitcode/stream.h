// The container under bitcode: nested blocks of records, each a code and a list of numbers, packed
// into bits. An abbreviation is a record layout that the stream itself defines.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/bitcode/codes.h"
#include "support/bits.h"
#include "support/buffer.h"

namespace dropforge::format::bitcode {

using Words = std::vector<uint64_t>;

/// Throws InvalidInput ("BitcodeError"); `read_bitcode` adds the place.
[[noreturn, gnu::cold]] void damaged(std::string_view problem);

inline void require(bool holds, const char* problem) {
  if (!holds) [[unlikely]] {
    damaged(problem);
  }
}

/// Signed numbers keep their sign in the lowest bit, so that small ones stay short.
constexpr uint64_t encode_signed(uint64_t number) {
  return static_cast<int64_t>(number) >= 0 ? number << 1 : -number << 1 | 1;
}
constexpr uint64_t decode_signed(uint64_t word) {
  if (word == 1) return uint64_t{1} << 63;
  return (word & 1) == 0 ? word >> 1 : -(word >> 1);
}

struct Field {
  enum Kind : uint8_t { Literal, Fixed, Variable, Array, Char6, Blob };
  Kind kind = Literal;
  uint64_t number = 0;  ///< A literal's value, or a width.
};

/// The first field gives the record's code. An array's element is the field after it.
using Abbreviation = std::vector<Field>;

/// A record's numbers, to be taken in turn. It is valid until the next one is read.
class Record {
 public:
  uint64_t code = 0;
  std::string_view blob;

  size_t size() const { return end_ - next_; }
  bool empty() const { return next_ == end_; }
  void assign(std::span<const uint64_t> words) {
    next_ = words.data();
    end_ = next_ + words.size();
  }

  std::span<const uint64_t> take(uint64_t count) {
    require(count <= size(), "a record is too short");
    next_ += count;
    return {next_ - count, count};
  }
  uint64_t take() { return take(1)[0]; }
  std::span<const uint64_t> take_rest() { return take(size()); }
  uint64_t take_or(uint64_t otherwise) { return empty() ? otherwise : take(); }
  uint64_t take_below(uint64_t limit, const char* problem) {
    const uint64_t number = take();
    require(number < limit, problem);
    return number;
  }
  std::string take_text(uint64_t length) {
    const std::span<const uint64_t> letters = take(length);
    return {letters.begin(), letters.end()};
  }
  std::string take_text() { return take_text(size()); }

 private:
  const uint64_t* next_ = nullptr;
  const uint64_t* end_ = nullptr;
};

class StreamReader {
 public:
  enum class Entry : uint8_t { End, Block, Record };

  explicit StreamReader(std::string_view bytes);

  uint64_t position() const { return position_; }
  uint64_t bits_left() const { return position_ < end_ ? end_ - position_ : 0; }
  void seek(uint64_t position) { position_ = position; }
  uint64_t variable(unsigned width);

  /// For a block, `record.code` is its id, and `enter_block` or `skip_block` comes next.
  Entry next(Record& record);
  void enter_block(uint64_t id);
  void skip_block();

  /// Reads the block that `next` has found, calling `on_record()` for each record and
  /// `on_block(id)`, which enters or skips it, for each block within.
  template <typename OnRecord, typename OnBlock>
  void read_block(Record& record, OnRecord on_record, OnBlock on_block) {
    enter_block(record.code);
    for (Entry entry = next(record); entry != Entry::End; entry = next(record)) {
      entry == Entry::Record ? on_record() : on_block(static_cast<BlockCode>(record.code));
    }
  }
  template <typename OnRecord>
  void read_block(Record& record, OnRecord on_record) {
    read_block(record, on_record, [this](BlockCode) { skip_block(); });
  }

 private:
  static constexpr size_t kBlockIds = 32;

  struct Scope {
    uint64_t id = 0;
    unsigned width = 2;
    std::vector<Abbreviation> abbreviations{};
  };

  uint64_t fixed(uint64_t& position, unsigned width) const;
  uint64_t variable(uint64_t& position, unsigned width) const;
  uint64_t scalar(uint64_t& position, const Field& field) const;
  uint64_t length(uint64_t& position) const;
  void define_abbreviation();
  void read_record(uint64_t abbreviation, Record& record);

  std::string bytes_;  ///< Padded, so that eight bytes can be loaded at any position.
  uint64_t position_ = 0;
  uint64_t end_;
  std::vector<Scope> scopes_{1};
  /// What the block-info block defines for every block of an id.
  std::array<std::vector<Abbreviation>, kBlockIds> shared_;
  uint64_t described_block_ = kBlockIds;
  Buffer<uint64_t> words_;
};

class StreamWriter {
 public:
  /// With `kIdWidth`, for a part that will be appended inside a block.
  explicit StreamWriter(unsigned width = 2) : width_(width) {}

  /// Every block that we write has this many bits for an abbreviation's id.
  static constexpr unsigned kIdWidth = 4;

  void fixed(uint64_t number, unsigned width) {
    pending_ |= number << pending_bits_;
    pending_bits_ += width;
    if (pending_bits_ < 32) return;
    words_.push_back(static_cast<uint32_t>(pending_));
    pending_ >>= 32;
    pending_bits_ -= 32;
  }
  void variable(uint64_t number, unsigned width = 6) {
    const uint64_t more = uint64_t{1} << (width - 1);
    for (; number >= more; number >>= width - 1) fixed((number & (more - 1)) | more, width);
    fixed(number, width);
  }
  void align() { fixed(0, -pending_bits_ % 32); }

  void enter_block(BlockCode id);
  void end_block();
  void define(const Abbreviation& abbreviation);

  template <typename Code>
  void record(Code code, std::span<const uint64_t> words) {
    unabbreviated(static_cast<uint64_t>(code), words);
  }
  template <typename Code>
  void record(Code code, std::initializer_list<uint64_t> words) {
    record(code, std::span(words));
  }
  /// A record of `words`, followed by a number for each letter.
  template <typename Code>
  void record(Code code, Words words, std::string_view text) {
    for (const char letter : text) words.push_back(static_cast<uint8_t>(letter));
    record(code, words);
  }

  /// For the block's abbreviation at `index`, whose fields so far are a code and numbers.
  void begin_abbreviated(unsigned index, std::span<const uint64_t> words);
  void byte_array(std::string_view bytes);
  void blob(std::string_view bytes);

  /// Both end on a word's boundary.
  void append(const StreamWriter& part);
  std::string_view bytes() const;

 private:
  struct OpenBlock {
    size_t length_at;
    unsigned outer_width;
  };

  void unabbreviated(uint64_t code, std::span<const uint64_t> words);
  void numbers(std::span<const uint64_t> words);

  Buffer<uint32_t> words_;
  uint64_t pending_ = 0;
  unsigned pending_bits_ = 0;
  unsigned width_;
  std::vector<OpenBlock> open_;
};

/// The record's code, `count` numbers, and then `tail`.
template <typename Code>
Abbreviation abbreviate(Code code, size_t count, std::span<const Field> tail = {}) {
  Abbreviation fields(1 + count, {Field::Variable, 6});
  fields[0] = {Field::Literal, static_cast<uint64_t>(code)};
  fields.insert(fields.end(), tail.begin(), tail.end());
  return fields;
}
inline constexpr Field kByteArray[] = {{Field::Array}, {Field::Fixed, 8}};
inline constexpr Field kBlob[] = {{Field::Blob}};

}  // namespace dropforge::format::bitcode
