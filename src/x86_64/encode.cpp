#include "x86_64/encode.h"

#include <cstring>

namespace dropforge::x86_64 {
namespace {

constexpr unsigned kRex = 0x40, kRexW = 8, kRexR = 4, kRexX = 2, kRexB = 1;

unsigned number_of(mir::Value reg) { return reg.physical() & 15U; }

// spl, bpl, sil and dil exist only under a REX prefix.
unsigned byte_register_prefix(char letter, unsigned size, unsigned reg) {
  return reg >= 4 && (letter == 'b' || (letter == 'r' && size == 0)) ? kRex : 0;
}

// Always writes four bytes, of which `size` count.
uint8_t* put_number(uint8_t* out, int32_t number, unsigned size) {
  std::memcpy(out, &number, sizeof number);
  return out + size;
}

uint8_t* put_memory(uint8_t* out, const mir::Inst& inst, unsigned reg, uint8_t*& relative) {
  const mir::Value base = inst.operands[mir::kBase];
  const mir::Value index = inst.operands[mir::kIndex];
  const unsigned field = (reg & 7) << 3;
  const unsigned scaled_index = index ? inst.scale << 6 | (number_of(index) & 7) << 3 : 4 << 3;
  if (!base.is_physical()) [[unlikely]] {
    if (base) {
      *out++ = field | 5;
      relative = out;
      return put_number(out, 0, 4);
    }
    *out++ = field | 4;
    *out++ = scaled_index | 5;
    return put_number(out, inst.offset, 4);
  }
  // rbp and r13 have no form without a displacement, and rsp and r12 none without a SIB byte.
  const unsigned low = number_of(base) & 7;
  const unsigned mode = inst.offset == 0 && low != kRbp ? 0 : fits_signed(inst.offset, 8) ? 1 : 2;
  const bool has_sib = index || low == kRsp;
  out[0] = mode << 6 | field | (has_sib ? 4 : low);
  out[1] = scaled_index | low;
  return put_number(out + (has_sib ? 2 : 1), inst.offset, mode * mode);
}

uint8_t* put_vex(uint8_t* out, const Encoding& row, const mir::Inst& inst, unsigned rex) {
  const unsigned prefix = row.prefix == 0x66   ? 1
                          : row.prefix == 0xf3 ? 2
                          : row.prefix == 0xf2 ? 3
                                               : 0;
  const unsigned extra =
      row.layout.vex == Layout::kUnused ? 0 : number_of(inst.operands[row.layout.vex]);
  const unsigned tail = (~extra & 15) << 3 | (row.size_of(inst) == 5 ? 4 : 0) | prefix;
  if (row.map == 1 && (rex & (kRexW | kRexX | kRexB)) == 0) {
    *out++ = 0xc5;
    *out++ = (~rex & kRexR) << 5 | tail;
  } else {
    *out++ = 0xc4;
    *out++ = (~rex & 7) << 5 | row.map;
    *out++ = (rex & kRexW) << 4 | tail;
  }
  return out;
}

uint8_t* put_prefixes(uint8_t* out, const Encoding& row, unsigned size, unsigned rex) {
  *out = 0x66;
  out += size == 1 ? 1 : 0;
  *out = row.prefix;
  out += row.prefix != 0 ? 1 : 0;
  *out = kRex | rex;
  out += rex != 0 ? 1 : 0;
  out[0] = 0x0f;
  out[1] = row.map == 2 ? 0x38 : 0x3a;
  return out + std::min<unsigned>(row.map, 2);
}

}  // namespace

Encoded encode(const mir::Inst& inst, VectorForms forms, uint8_t* out) {
  const Encoding& row = encoding_of(inst.opcode);
  const unsigned size = row.size_of(inst);
  const bool is_vex = row.has(forms == VectorForms::Avx ? kSse | kVex : kVex);
  Layout::Kind kind = row.layout.kind;
  unsigned opcode = row.opcode;
  unsigned rex = size == 3 || row.has(kWide) ? kRexW : 0;
  unsigned reg = row.extension;
  unsigned rm = 0;
  bool is_memory = false;

  if (kind <= Layout::Kind::InOpcode) [[likely]] {
    if (row.layout.reg != Layout::kUnused) reg = number_of(inst.operands[row.layout.reg]);
    rex |= byte_register_prefix(row.reg_letter, size, reg);
    is_memory = row.is_memory(inst);
    if (is_memory) {
      const auto is_high = [&](size_t operand) { return inst.operands[operand].bits() >> 3 == 1; };
      rex |= (is_high(mir::kBase) ? kRexB : 0) | (is_high(mir::kIndex) ? kRexX : 0);
    } else {
      rm = number_of(inst.operands[row.layout.rm]);
      rex |= byte_register_prefix(row.rm_letter, size, rm);
      // A vector move swaps only to reach the short VEX prefix.
      if (row.has(kSwapsRegisters) && (!row.has(kSse) || (is_vex && rm >= 8 && reg < 8))) {
        opcode ^= row.has(kSse) ? 1 : 2;
        std::swap(reg, rm);
      }
      rex |= rm >> 3;
    }
    rex |= reg >> 3 << 2;
  }

  unsigned immediate_size = 0;
  if (row.has(kAnyImmediate | kConditional)) {
    if (row.has(kConditional)) opcode += inst.detail;
    if (row.has(kAnyImmediate))
      immediate_size = row.has(kImmediate8) ? 1 : std::min(1U << size, 4U);
    if (row.has(kShortImmediate) && size != 0 && fits_signed(inst.immediate, 8)) {
      opcode |= 2;
      immediate_size = 1;
    } else if (row.has(kAccumulator) && !is_memory && rm == kRax) {
      opcode = inst.opcode == TEST_IMM ? 0xa9 : row.extension << 3 | 5;
      kind = Layout::Kind::Bare;
    } else if (row.has(kShiftsByOne) && inst.immediate == 1) {
      opcode |= 0x10;
      immediate_size = 0;
    }
  }

  out = is_vex ? put_vex(out, row, inst, rex) : put_prefixes(out, row, size, rex);
  if (kind == Layout::Kind::InOpcode) opcode += rm & 7;
  *out++ = size == 0 ? opcode & ~1U : opcode;
  uint8_t* relative = nullptr;
  if (is_memory) {
    out = put_memory(out, inst, reg, relative);
  } else if (kind == Layout::Kind::ModRm) {
    *out++ = 0xc0 | (reg & 7) << 3 | (rm & 7);
  } else if (kind == Layout::Kind::BareWithModRm) {
    *out++ = row.extension;
  }
  out = put_number(out, inst.immediate, immediate_size);
  if (row.has(kImmediate64 | kRegisterInImmediate)) [[unlikely]] {
    out = row.has(kImmediate64)
              ? put_number(out, inst.offset, 4)
              : put_number(out, static_cast<int32_t>(number_of(inst.operands[3]) << 4), 1);
  }
  return {out, relative};
}

}  // namespace dropforge::x86_64
