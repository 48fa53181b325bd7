// libFuzzer changes bytes, and so nearly all of its text stops at the parser. Most of the time this
// changes words and lines instead, which keeps a program whole enough to reach the compiler.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/quoting.h"
#include "support/text.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t largest);

namespace dropforge {
namespace {

// The words of one row can often stand for one another.
constexpr std::string_view kFamilies[] = {
    "0 1 2 3 4 7 8 16 32 63 64 128 255 -1 65536 2147483647 -9223372036854775808 undef poison",
    "i1 i3 i8 i16 i24 i32 i48 i64 i65 i128 i200 ptr",
    "half bfloat float double x86_fp80 fp128",
    "s1 s8 s16 s24 s32 s64 s128 p0",
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "eq ne ult ule ugt uge slt sle sgt sge",
    "trunc zext sext bitcast ptrtoint inttoptr fptosi fptoui sitofp uitofp fpext fptrunc",
    "internal private weak linkonce_odr external available_externally common",
};

using Pieces = std::vector<std::string_view>;

/// Runs of bytes that are alike under `is_inside`.
template <typename Test>
Pieces split(std::string_view text, Test is_inside) {
  Pieces pieces;
  while (!text.empty()) {
    const auto differs = [&](char letter) { return is_inside(letter) != is_inside(text[0]); };
    pieces.push_back(text.substr(0, std::ranges::find_if(text, differs) - text.begin()));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

Pieces family_of(std::string_view word) {
  for (std::string_view row : kFamilies) {
    Pieces words;
    while (!row.empty()) words.push_back(take_until(row, ' '));
    if (std::ranges::count(words, word) != 0) return words;
  }
  return {};
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  Pieces change_word(std::string_view text) {
    Pieces words = split(text, [](char letter) {
      return is_name_character(letter) || letter == '%' || letter == '@';
    });
    size_t at = below(words.size());
    if (words[at][0] <= ' ' || words[at][0] == ',') at = (at + 1) % words.size();
    const std::string_view old = words[at];
    Pieces choices = family_of(old);
    if (choices.empty()) {
      const bool is_picky = below(4) != 0;
      std::ranges::copy_if(words, std::back_inserter(choices), [&](std::string_view word) {
        return is_picky ? word[0] == old[0] : is_name_character(word[0]) || word == old;
      });
    }
    words[at] = choices[below(choices.size())];
    // A type must change wherever it stands, or the program no longer checks.
    if (const std::string_view chosen = words[at]; below(3) == 0) {
      std::ranges::replace(words, old, chosen);
    }
    return words;
  }

  Pieces change_line(std::string_view text) {
    Pieces lines = split(text, [](char letter) { return letter == '\n'; });
    const size_t at = below(lines.size()) & ~size_t{1};
    const size_t other = below(lines.size()) & ~size_t{1};
    switch (below(3)) {
      case 0: lines[at] = ""; break;
      case 1: std::swap(lines[at], lines[other]); break;
      default: lines.insert(lines.begin() + static_cast<ptrdiff_t>(at), {lines[other], "\n"});
    }
    return lines;
  }

 private:
  std::minstd_rand random_;
};

}  // namespace
}  // namespace dropforge

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t largest,
                                          unsigned seed) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  dropforge::Mutator mutator(seed);
  const bool is_binary = text.find('\0') != std::string_view::npos;
  if (text.empty() || is_binary || mutator.below(4) == 0) {
    return LLVMFuzzerMutate(data, size, largest);
  }
  std::string changed;
  for (const std::string_view piece :
       mutator.below(4) == 0 ? mutator.change_line(text) : mutator.change_word(text)) {
    changed += piece;
  }
  return changed.copy(reinterpret_cast<char*>(data), largest);
}
