#include "aarch64/encode.h"

#include "aarch64/immediates.h"

namespace dropforge::aarch64 {
namespace {

uint32_t number_of(mir::Value reg) { return reg.physical() & 31U; }

uint32_t encode_memory(const mir::Inst& inst, Field field) {
  const uint32_t base = number_of(inst.operands[mir::kBase]) << 5;
  if (const mir::Value index = inst.operands[mir::kIndex]) {
    const uint32_t option = field == Field::Memory ? 3 : field == Field::MemoryUxtw ? 2 : 6;
    return base | 0x20'0800 | number_of(index) << 16 | option << 13 |
           (inst.scale != 0 ? 0x1000 : 0);
  }
  if (is_scaled_offset(inst.offset, inst.size))
    return base | 0x100'0000 | inst.offset >> inst.size << 10;
  return base | (inst.offset & 0x1ff) << 12;
}

uint32_t encode_field(const mir::Inst& inst, Field field) {
  const auto number = static_cast<uint32_t>(inst.immediate);
  const uint32_t top = (8U << inst.size) - 1;
  const uint32_t lowest = number >> 8;
  const uint32_t width = number & 0xff;
  switch (field) {
    case Field::None: return 0;
    case Field::Shift:
    case Field::Extend:
    case Field::Mask: return number << 10;
    case Field::Addend: return number <= 0xfff ? number << 10 : 0x40'0000 | number >> 2;
    case Field::Left: return (-number & top) << 16 | (top - number) << 10;
    case Field::Right: return number << 16 | top << 10;
    case Field::Extract: return lowest << 16 | (lowest + width - 1) << 10;
    case Field::Insert: return (-lowest & top) << 16 | (width - 1) << 10;
    case Field::HintNumber:
    case Field::Wide: return number << 5;
    case Field::Flags:
    case Field::Hint: return number;
    case Field::NumberAndFlags: return number >> 4 << 16 | (number & 15);
    case Field::Float: return number << 13;
    case Field::Pair: return (number >> 3 & 0x7f) << 15;
    case Field::Barrier: return number << 8;
    case Field::LaneLeft: return (top + 1 + number) << 16;
    case Field::LaneRight: return ((top + 1) * 2 - number) << 16;
    case Field::LaneSize: return 1U << inst.size << 16;
    case Field::Lane: return (number * 2 + 1) << inst.size << 16;
    case Field::TwoLanes:
      return ((number >> 4) * 2 + 1) << inst.size << 16 | (number & 15) << inst.size << 11;
    case Field::Byte: return number << 11;
    case Field::EachLane: return number >> 5 << 16 | (number & 31) << 5;
    case Field::Memory:
    case Field::MemoryUxtw:
    case Field::MemorySxtw: return encode_memory(inst, field);
    case Field::BitAndDistance14:
      return number >> 5 << 31 | (number & 31) << 19 | encode_distance(field, inst.offset);
    case Field::Distance26:
    case Field::Distance19: return encode_distance(field, inst.offset);
  }
  return 0;
}

unsigned distance_bits(Field field) {
  return field == Field::Distance26 ? 26 : field == Field::Distance19 ? 19 : 14;
}

}  // namespace

uint32_t encode(const mir::Inst& inst) {
  const Encoding& row = encoding_of(inst.opcode);
  uint32_t word = row.bits | encode_field(inst, row.field);
  if (inst.size == 3) word |= row.sizing.wide_bits;
  // Only an access takes 16 bytes, and shows them in bit 23.
  if (row.sizing.at != Sizing::kInField)
    word |= (inst.size & 3U) << row.sizing.at | (inst.size & 4U) << 21;
#pragma GCC unroll 4
  for (size_t index = 0; index < row.layout.registers.size(); ++index) {
    if (const uint8_t at = row.layout.registers[index];
        at != Layout::kUnused && inst.operands[index])
      word |= number_of(inst.operands[index]) << at;
  }
  if (row.layout.repeats_source) word |= number_of(inst.operands[1]) << 16;
  if (row.is_conditional)
    word |= (inst.detail ^ (row.layout.negates_condition ? 1U : 0U)) << row.layout.condition;
  return word;
}

uint32_t encode_distance(Field field, int64_t distance) {
  const auto words = static_cast<uint32_t>(distance >> 2 & low_mask(distance_bits(field)));
  return field == Field::Distance26 ? words : words << 5;
}

bool reaches(Field field, int64_t distance) {
  return fits_signed(distance, distance_bits(field) + 2);
}

bool has_valid_immediate(const mir::Inst& inst) {
  const auto number = static_cast<uint32_t>(inst.immediate);
  const uint32_t bits = 8U << inst.size;
  switch (encoding_of(inst.opcode).field) {
    case Field::Shift:
    case Field::Left:
    case Field::LaneLeft:
    case Field::Right: return number < bits;
    case Field::LaneRight: return number >= 1 && number <= bits;
    case Field::Lane: return number < 128 / bits;
    case Field::TwoLanes: return number >> 4 < 128 / bits && (number & 15) < 128 / bits;
    case Field::Byte: return number < (encoding_of(inst.opcode).is_whole() ? 16 : 8);
    case Field::HintNumber: return number < 128;
    case Field::Extend: return number <= 4;
    case Field::Addend: return is_addend(number);
    case Field::Mask:
      return encode_mask(decode_mask(inst.immediate, inst.size), inst.size) == inst.immediate;
    case Field::Extract:
    case Field::Insert: return (number & 0xff) != 0 && (number >> 8) + (number & 0xff) <= bits;
    case Field::Wide: return number >> 16 < bits / 16;
    case Field::Barrier:
    case Field::Flags: return number < 16;
    case Field::Hint: return number < 32;
    case Field::NumberAndFlags: return number < 512;
    case Field::EachLane:
    case Field::Float: return number < 256;
    case Field::Pair: return number % 8 == 0 && fits_signed(inst.immediate, 10);
    case Field::BitAndDistance14: return number < 64;
    default: return true;
  }
}

}  // namespace dropforge::aarch64
