#include "target/data_layout.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "support/bits.h"
#include "support/error.h"

namespace dropforge::target {
namespace {

/// What a type without a rule gets: its size, rounded up to a power of two.
Alignment natural_alignment(uint64_t bits) {
  const uint64_t bytes = std::min<uint64_t>(divide_up(bits, 8), uint64_t{1} << 31);
  const auto alignment = static_cast<uint32_t>(std::bit_ceil(bytes));
  return {alignment, alignment};
}

template <typename Rule>
void set_rule(std::vector<Rule>& rules, const Rule& rule, uint32_t Rule::* key) {
  const auto place = std::ranges::lower_bound(rules, rule.*key, {}, key);
  if (place != rules.end() && (*place).*key == rule.*key) {
    *place = rule;
  } else {
    rules.insert(place, rule);
  }
}

}  // namespace

/// Reads one specification: a letter, then numbers between colons.
class DataLayout::Parser {
 public:
  Parser(DataLayout& layout, std::string_view specification)
      : layout_(layout), specification_(specification), rest_(specification) {}

  void parse() {
    if (rest_.empty()) fail("is empty");
    if (rest_.ends_with(':')) fail("ends with a colon");
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    switch (letter) {
      case 'e':
      case 'E': layout_.big_endian_ = letter == 'E'; break;
      case 'i': parse_scalar(layout_.integers_); break;
      case 'f': parse_scalar(layout_.floats_); break;
      case 'v': parse_scalar(layout_.vectors_); break;
      case 'p': parse_pointer(); break;
      case 'a': parse_aggregate(); break;
      case 'A': layout_.alloca_address_space_ = number(); break;
      case 'P': layout_.program_address_space_ = number(); break;
      case 'G': layout_.global_address_space_ = number(); break;
      case 'S': alignment(); break;
      case 'F':
        if (!skip("i") && !skip("n")) fail("must start with Fi or Fn");
        alignment();
        break;
      case 'm':
        if (!skip(":") || rest_.size() != 1 || rest_.find_first_of("elmoxwa") != 0) {
          fail("names no mangling mode");
        }
        rest_ = {};
        break;
      case 'n':  // Native integer widths, or with `ni` the non-integral address spaces.
        skip("i:");
        do nonzero_number();
        while (!rest_.empty());
        break;
      case 's': rest_ = {}; break;  // Obsolete, and ignored by LLVM too.
      default: fail("is unknown");
    }
    if (!rest_.empty()) fail("has too many parts");
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw InvalidInput({}, "SyntaxError",
                       concat("data layout specification '", specification_, "' ", problem));
  }

  bool skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  uint32_t number() {
    const std::string_view digits = take_until(rest_, ':');
    const char* end = digits.data() + digits.size();
    uint32_t value = 0;
    const auto result = std::from_chars(digits.data(), end, value);
    if (result.ec != std::errc() || result.ptr != end || value >= 1U << 24) {
      fail("needs a number below 2^24");
    }
    return value;
  }

  uint32_t nonzero_number() {
    const uint32_t value = number();
    if (value == 0) fail("needs a number other than zero");
    return value;
  }

  /// Written in bits, returned in bytes.
  uint32_t alignment() {
    const uint32_t bits = number();
    if (bits < 8 || bits > UINT16_MAX || !std::has_single_bit(bits)) {
      fail("needs an alignment that is a power of two, from 8 to 32768 bits");
    }
    return bits / 8;
  }

  Alignment with_preferred(uint32_t abi) {
    const uint32_t preferred = rest_.empty() ? abi : alignment();
    if (preferred < abi) fail("prefers less than its ABI alignment");
    return {abi, preferred};
  }

  void parse_scalar(std::vector<ScalarRule>& rules) {
    const ScalarRule rule{nonzero_number(), with_preferred(alignment())};
    if (&rules == &layout_.integers_ && rule.bits == 8 && rule.alignment.abi != 1) {
      fail("must align i8 to 8 bits");
    }
    set_rule(rules, rule, &ScalarRule::bits);
  }

  void parse_pointer() {
    while (skip("u") || skip("e")) continue;  // Unstable, or with external state: same layout.
    PointerRule rule;
    rule.address_space = skip(":") ? 0 : number();
    rule.bits = nonzero_number();
    rule.alignment = with_preferred(alignment());
    rule.index_bits = rest_.empty() ? rule.bits : nonzero_number();
    if (rule.index_bits > rule.bits) fail("has an index wider than its pointer");
    set_rule(layout_.pointers_, rule, &PointerRule::address_space);
  }

  void parse_aggregate() {
    if (!skip(":") && number() != 0) fail("must have no size");
    const bool is_unaligned = rest_ == "0" || rest_.starts_with("0:");
    layout_.aggregate_ = with_preferred(is_unaligned ? number() + 1 : alignment());
  }

  DataLayout& layout_;
  std::string_view specification_;
  std::string_view rest_;
};

DataLayout DataLayout::parse(std::string_view text) {
  DataLayout layout;
  if (text.ends_with('-')) Parser(layout, "").parse();
  while (!text.empty()) Parser(layout, take_until(text, '-')).parse();
  return layout;
}

const DataLayout::PointerRule& DataLayout::pointer_rule(uint32_t address_space) const {
  const auto rule = std::ranges::find(pointers_, address_space, &PointerRule::address_space);
  return rule != pointers_.end() ? *rule : pointers_.front();
}

uint32_t DataLayout::pointer_bits(uint32_t address_space) const {
  return pointer_rule(address_space).bits;
}

uint32_t DataLayout::index_bits(uint32_t address_space) const {
  return pointer_rule(address_space).index_bits;
}

Alignment DataLayout::pointer_alignment(uint32_t address_space) const {
  return pointer_rule(address_space).alignment;
}

Alignment DataLayout::integer_alignment(uint32_t bits) const {
  // An integer without a rule takes that of the next wider one, or else of the widest.
  const auto rule = std::ranges::lower_bound(integers_, bits, {}, &ScalarRule::bits);
  return rule != integers_.end() ? rule->alignment : integers_.back().alignment;
}

Alignment DataLayout::float_alignment(uint32_t bits) const {
  const auto rule = std::ranges::find(floats_, bits, &ScalarRule::bits);
  return rule != floats_.end() ? rule->alignment : natural_alignment(bits);
}

Alignment DataLayout::vector_alignment(uint64_t bits) const {
  const auto rule = std::ranges::find(vectors_, bits, &ScalarRule::bits);
  return rule != vectors_.end() ? rule->alignment : natural_alignment(bits);
}

}  // namespace dropforge::target
