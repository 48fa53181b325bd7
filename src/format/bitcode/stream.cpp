#include "format/bitcode/stream.h"

#include <array>
#include <bit>

#include "support/error.h"
#include "support/hash.h"

namespace dropforge::format::bitcode {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Literals take no bits, so without a limit a short record could stand for a huge one.
constexpr uint64_t kMaxFields = 64;
constexpr const char* kTruncated = "the file ends too soon";
constexpr const char* kBadAbbreviation = "an abbreviation is malformed";

}  // namespace

void damaged(std::string_view problem) {
  throw InvalidInput({}, "BitcodeError", std::string(problem));
}

StreamReader::StreamReader(std::string_view bytes) : end_(uint64_t{bytes.size()} * 8) {
  bytes_.reserve(bytes.size() + sizeof(uint64_t));
  bytes_.append(bytes).append(sizeof(uint64_t), '\0');
}

// These take the position by reference so that a record's loop can keep it in a register.

[[gnu::always_inline]] inline uint64_t StreamReader::fixed(uint64_t& position,
                                                           unsigned width) const {
  require(position + width <= end_, kTruncated);
  const uint64_t bits = load_unaligned<uint64_t>(&bytes_[position / 8]) >> position % 8;
  position += width;
  return bits & ((uint64_t{1} << width) - 1);
}

[[gnu::always_inline]] inline uint64_t StreamReader::variable(uint64_t& position,
                                                              unsigned width) const {
  const uint64_t more = uint64_t{1} << (width - 1);
  uint64_t chunk = fixed(position, width);
  uint64_t number = chunk & (more - 1);
  for (unsigned shift = width - 1; chunk >= more; shift += width - 1) {
    require(shift < 64, "a number has more than 64 bits");
    chunk = fixed(position, width);
    number |= (chunk & (more - 1)) << shift;
  }
  return number;
}

uint64_t StreamReader::variable(unsigned width) { return variable(position_, width); }

[[gnu::always_inline]] inline uint64_t StreamReader::scalar(uint64_t& position,
                                                            const Field& field) const {
  if (field.kind == Field::Fixed) return fixed(position, field.number);
  if (field.kind == Field::Variable) return variable(position, field.number);
  if (field.kind == Field::Literal) return field.number;
  return "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[fixed(position, 6)];
}

// Of a list whose items each take a bit or more.
[[gnu::always_inline]] inline uint64_t StreamReader::length(uint64_t& position) const {
  const uint64_t count = variable(position, 6);
  require(count <= end_ - position, kTruncated);
  return count;
}

void StreamReader::enter_block(uint64_t id) {
  const uint64_t width = variable(4);
  require(width >= 2 && width <= 32 && id < kBlockIds, "a block's header is malformed");
  position_ = align_up(position_, 32) + 32;
  scopes_.push_back({id, static_cast<unsigned>(width)});
}

void StreamReader::skip_block() {
  variable(4);
  position_ = align_up(position_, 32);
  const uint64_t word_count = fixed(position_, 32);
  require(word_count * 32 <= bits_left(), kTruncated);
  position_ += word_count * 32;
}

void StreamReader::define_abbreviation() {
  const uint64_t count = variable(5);
  require(count != 0 && count <= kMaxFields, kBadAbbreviation);
  Abbreviation fields(count);
  for (size_t index = 0; index < count; ++index) {
    Field& field = fields[index];
    if (fixed(position_, 1) != 0) {
      field.number = variable(8);
      continue;
    }
    field.kind = static_cast<Field::Kind>(fixed(position_, 3));
    if (field.kind == Field::Fixed || field.kind == Field::Variable) {
      field.number = variable(5);
      require(field.number <= 32, kBadAbbreviation);
      if (field.number == 0) field.kind = Field::Literal;
    } else if (field.kind != Field::Char6) {
      const size_t following = field.kind == Field::Array ? 1 : 0;
      require((field.kind == Field::Array || field.kind == Field::Blob) && index != 0 &&
                  index + following + 1 == count,
              kBadAbbreviation);
    }
  }
  if (count > 1 && fields[count - 2].kind == Field::Array) {
    require(fields.back().kind != Field::Literal && fields.back().kind != Field::Blob,
            kBadAbbreviation);
  }
  if (scopes_.back().id != static_cast<uint64_t>(BlockCode::BlockInfo)) {
    scopes_.back().abbreviations.push_back(std::move(fields));
  } else if (described_block_ < kBlockIds) {
    shared_[described_block_].push_back(std::move(fields));
  }
}

[[gnu::always_inline]] inline void StreamReader::read_record(uint64_t abbreviation,
                                                             Record& record) {
  uint64_t position = position_;
  uint64_t* word = nullptr;
  record.blob = {};
  if (abbreviation == kUnabbreviatedRecord) {
    record.code = variable(position, 6);
    uint64_t count = length(position);
    for (word = words_.room(count); count != 0; --count) *word++ = variable(position, 6);
  } else {
    const Scope& scope = scopes_.back();
    const std::vector<Abbreviation>& shared = shared_[scope.id];
    const uint64_t index = abbreviation - kFirstAbbreviation;
    require(index < shared.size() + scope.abbreviations.size(), "an abbreviation is undefined");
    const Abbreviation& fields =
        index < shared.size() ? shared[index] : scope.abbreviations[index - shared.size()];
    record.code = scalar(position, fields[0]);
    word = words_.room(kMaxFields);
    for (const Field& field : std::span(fields).subspan(1)) {
      if (field.kind == Field::Array) {
        uint64_t count = length(position);
        words_.commit(word);
        const Field element = fields.back();
        for (word = words_.room(count); count != 0; --count) *word++ = scalar(position, element);
        break;
      }
      if (field.kind != Field::Blob) {
        *word++ = scalar(position, field);
        continue;
      }
      const uint64_t size = length(position);
      position = align_up(position, 32);
      require(position + size * 8 <= end_, kTruncated);
      record.blob = {&bytes_[position / 8], size};
      position = align_up(position + size * 8, 32);
    }
  }
  record.assign({words_.begin(), word});
  words_.clear();
  position_ = position;
}

StreamReader::Entry StreamReader::next(Record& record) {
  for (;;) {
    switch (const uint64_t id = fixed(position_, scopes_.back().width)) {
      case kEndBlock:
        require(scopes_.size() > 1, "a block ends that never began");
        scopes_.pop_back();
        position_ = align_up(position_, 32);
        require(position_ <= end_, kTruncated);
        return Entry::End;
      case kEnterBlock: record.code = variable(8); return Entry::Block;
      case kDefineAbbreviation: define_abbreviation(); break;
      default:
        read_record(id, record);
        if (scopes_.back().id == static_cast<uint64_t>(BlockCode::BlockInfo) &&
            record.code == kDescribeBlock) {
          described_block_ = record.take();
        }
        return Entry::Record;
    }
  }
}

void StreamWriter::enter_block(BlockCode id) {
  fixed(kEnterBlock, width_);
  variable(static_cast<uint64_t>(id), 8);
  variable(kIdWidth, 4);
  align();
  open_.push_back({words_.size(), std::exchange(width_, kIdWidth)});
  fixed(0, 32);
}

void StreamWriter::end_block() {
  fixed(kEndBlock, width_);
  align();
  words_[open_.back().length_at] = words_.size() - open_.back().length_at - 1;
  width_ = open_.back().outer_width;
  open_.pop_back();
}

void StreamWriter::define(const Abbreviation& abbreviation) {
  fixed(kDefineAbbreviation, width_);
  variable(abbreviation.size(), 5);
  for (const Field& field : abbreviation) {
    if (field.kind == Field::Literal) {
      fixed(1, 1);
      variable(field.number, 8);
      continue;
    }
    fixed(field.kind << 1, 4);
    if (field.kind == Field::Fixed || field.kind == Field::Variable) variable(field.number, 5);
  }
}

// Nearly all of a file passes through here. A number takes a look-up for each ten bits, and there
// is no branch on whether a word fills up.
[[gnu::always_inline]] inline void StreamWriter::numbers(std::span<const uint64_t> words) {
  struct Chunks {
    uint16_t bits;
    uint16_t width;
  };
  static constexpr auto kChunks = [] {
    std::array<Chunks, 1 << 10> table{};
    for (uint16_t number = 0; number < 1 << 10; ++number) {
      const auto two = static_cast<uint16_t>(number / 32 * 64 + 32 + number % 32);
      table[number] = number < 32 ? Chunks{number, 6} : Chunks{two, 12};
    }
    return table;
  }();
  constexpr uint64_t kContinuations = 0b100000'100000;
  for (size_t index = 0; index < words.size();) {
    uint32_t* out = words_.room(words.size() - index);
    uint64_t pending = pending_;
    unsigned used = pending_bits_;
    for (; index < words.size(); ++index) {
      uint64_t number = words[index];
      if (number >= kChunks.size()) {
        if (number >= kChunks.size() * kChunks.size()) break;
        pending |= (kChunks[number % kChunks.size()].bits | kContinuations) << used;
        used += 12;
        number /= kChunks.size();
      }
      pending |= uint64_t{kChunks[number].bits} << used;
      used += kChunks[number].width;
      *out = static_cast<uint32_t>(pending);
      out += used / 32;
      pending >>= used & 32;
      used %= 32;
    }
    words_.commit(out);
    pending_ = pending;
    pending_bits_ = used;
    if (index < words.size()) variable(words[index++]);
  }
}

void StreamWriter::unabbreviated(uint64_t code, std::span<const uint64_t> words) {
  fixed(kUnabbreviatedRecord, width_);
  variable(code);
  variable(words.size());
  numbers(words);
}

void StreamWriter::begin_abbreviated(unsigned index, std::span<const uint64_t> words) {
  fixed(kFirstAbbreviation + index, width_);
  numbers(words);
}

void StreamWriter::byte_array(std::string_view bytes) {
  variable(bytes.size());
  for (const char letter : bytes) fixed(static_cast<uint8_t>(letter), 8);
}

void StreamWriter::blob(std::string_view bytes) {
  variable(bytes.size());
  align();
  const size_t count = divide_up(bytes.size(), sizeof(uint32_t));
  if (count == 0) return;
  uint32_t* const out = words_.room(count);
  out[count - 1] = 0;
  std::memcpy(out, bytes.data(), bytes.size());
  words_.commit(out + count);
}

void StreamWriter::append(const StreamWriter& part) {
  expect(pending_bits_ == 0 && part.pending_bits_ == 0, "bitcode is joined inside a word");
  words_.commit(std::ranges::copy(part.words_, words_.room(part.words_.size())).out);
}

std::string_view StreamWriter::bytes() const {
  return bytes_of<uint32_t>({words_.begin(), words_.end()});
}

}  // namespace dropforge::format::bitcode
