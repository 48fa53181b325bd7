#include <charconv>
#include <cmath>

#include "aarch64/encode.h"
#include "aarch64/immediates.h"
#include "support/text.h"

namespace dropforge::aarch64 {
namespace {

constexpr std::string_view kSizeLetters = "bhsdq";

void append_register(std::string& out, char view, mir::Value reg) {
  if (reg.physical() == kSp) return append(out, view == 'w' ? "wsp" : "sp");
  append(out, view, reg.physical() & 31U);
}

void append_arrangement(std::string& out, bool is_whole, unsigned size) {
  append(out, (is_whole ? 16 : 8) >> size, kSizeLetters[size]);
}

void append_vector(std::string& out, char view, mir::Value reg, const mir::Inst& inst) {
  const Encoding& row = encoding_of(inst.opcode);
  append_register(out, 'v', reg);
  out += '.';
  if (view == 'e' || view == 'E') {
    const int32_t first = row.field == Field::TwoLanes ? inst.immediate >> 4 : inst.immediate;
    return append(out, kSizeLetters[inst.size], '[', view == 'e' ? first : inst.immediate & 15,
                  ']');
  }
  append_arrangement(out, row.is_whole() || view == 'A',
                     view == 'y' ? 0 : inst.size + (view == 'a' ? 0 : 1));
}

void append_memory(std::string& out, const mir::Inst& inst, Field field) {
  out += '[';
  append_register(out, 'x', inst.operands[mir::kBase]);
  if (const mir::Value index = inst.operands[mir::kIndex]) {
    out += ", ";
    append_register(out, field == Field::Memory ? 'x' : 'w', index);
    if (field != Field::Memory) out += field == Field::MemoryUxtw ? ", uxtw" : ", sxtw";
    if (inst.scale != 0) append(out, field == Field::Memory ? ", lsl #" : " #", inst.scale + 0);
  } else if (inst.offset != 0) {
    append(out, ", #", inst.offset);
  }
  out += ']';
}

template <typename... Arguments>
void append_number(std::string& out, Arguments... arguments) {
  char digits[32];
  out.append(digits, std::to_chars(digits, std::end(digits), arguments...).ptr);
}

void append_immediate(std::string& out, const mir::Inst& inst, Field field) {
  const int32_t number = inst.immediate;
  out += '#';
  switch (field) {
    case Field::Mask: out += "0x"; return append_number(out, decode_mask(number, inst.size), 16);
    case Field::Extract:
    case Field::Insert: return append(out, number >> 8, ", #", number & 0xff);
    case Field::NumberAndFlags: return append(out, number >> 4, ", #", number & 15);
    case Field::Wide:
      append(out, number & 0xffff);
      if (number >> 16 != 0) append(out, ", lsl #", (number >> 16) * 16);
      return;
    case Field::Float: {
      const double magnitude = std::ldexp(16 + (number & 15), ((number >> 4 & 7) ^ 4) - 7);
      return append_number(out, number >= 128 ? -magnitude : magnitude, std::chars_format::fixed,
                           7);
    }
    default: return append(out, number);
  }
}

}  // namespace

void append_instruction(std::string& out, const mir::Inst& inst, std::string_view place) {
  constexpr std::string_view kSuffixes[] = {"b", "h", "w"};
  const Encoding& row = encoding_of(inst.opcode);
  const std::string_view text = row.text.view();
  const size_t mnemonic_end = text.find(' ');
  out += '\t';
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      out += at == mnemonic_end ? '\t' : text[at];
      continue;
    }
    switch (char letter = text[++at]) {
      case 'i': append_immediate(out, inst, row.field); break;
      case '<':
        if (inst.immediate != 0) append(out, ", lsl #", inst.immediate);
        break;
      case '@': out += kConditionNames[inst.detail]; break;
      case 'm': append_memory(out, inst, row.field); break;
      case 'l': out += place; break;
      case 'z':
      case 'Z':
        if (inst.size < 2 || letter == 'Z') out += kSuffixes[inst.size];
        break;
      case '2': out += row.is_whole() ? "2" : ""; break;
      case 't': append_arrangement(out, row.is_whole(), inst.size); break;
      case 'a':
      case 'y':
      case 'p':
      case 'A':
      case 'e':
      case 'E': append_vector(out, letter, inst.operands[text[++at] - '0'], inst); break;
      default:
        if (letter == 'r') letter = inst.size == 3 ? 'x' : 'w';
        if (letter == 'f' || letter == 'F') letter = kSizeLetters[inst.size + (letter == 'F')];
        if (text[++at] == 'z') {
          append(out, letter, "zr");
        } else {
          append_register(out, letter, inst.operands[text[at] - '0']);
        }
    }
  }
  out += '\n';
}

}  // namespace dropforge::aarch64
