// `.eh_frame` holds one common entry (CIE) with the rules at a function's first instruction, then
// an entry per function (FDE) with its changes to them, as a program of DWARF's DW_CFA codes.
#include "object/unwind.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "support/bits.h"
#include "support/error.h"
#include "support/leb128.h"

namespace dropforge::object {
namespace {

using Bytes = std::vector<uint8_t>;
using Kind = UnwindStep::Kind;

enum CallFrameCode : uint8_t {
  Nop = 0x00,
  AdvanceLoc1 = 0x02,
  AdvanceLoc2 = 0x03,
  AdvanceLoc4 = 0x04,
  OffsetExtended = 0x05,
  RestoreExtended = 0x06,
  RememberState = 0x0a,
  RestoreState = 0x0b,
  DefCfa = 0x0c,
  DefCfaRegister = 0x0d,
  DefCfaOffset = 0x0e,
  AdvanceLoc = 0x40,  ///< The low six bits hold the distance.
  Offset = 0x80,      ///< The low six bits hold the register.
};

constexpr int32_t kSlotSize = 8;

// clang-format off
constexpr uint8_t kX86CommonEntry[] = {
    20, 0, 0, 0,          // The length of the rest.
    0, 0, 0, 0,           // This marks a common entry.
    1, 'z', 'R', 0,       // Version 1, with a pointer encoding.
    1, 0x78, 16,          // Code counts in bytes and offsets in -8; the return address is column 16.
    1, 0x1b,              // Pointers are 32-bit and PC-relative.
    DefCfa, 7, 8,         // The frame starts at rsp + 8,
    Offset | 16, 1,       // just above the return address.
    Nop, Nop,
};
constexpr uint8_t kAArch64CommonEntry[] = {
    16, 0, 0, 0,
    0, 0, 0, 0,
    1, 'z', 'R', 0,
    1, 0x78, 30,          // The return address is in x30,
    1, 0x1b,
    DefCfa, 31, 0,        // and the frame starts at sp.
};
// clang-format on

void append_fixed(Bytes& out, uint32_t value, unsigned size) {
  for (unsigned index = 0; index < size; ++index) out.push_back(value >> (8 * index));
}

uint32_t relative32(target::Arch arch) {
  return arch == target::Arch::X86_64 ? R_X86_64_PC32 : R_AARCH64_PREL32;
}

void append_uleb128(Bytes& out, int32_t value) {
  expect(value >= 0, "an unwind offset has the wrong sign");
  dropforge::append_uleb128(out, value);
}

void append_advance(Bytes& out, uint32_t distance) {
  if (distance == 0) return;
  if (distance < 0x40) {
    out.push_back(AdvanceLoc | distance);
  } else if (distance <= UINT8_MAX) {
    out.push_back(AdvanceLoc1);
    append_fixed(out, distance, 1);
  } else if (distance <= UINT16_MAX) {
    out.push_back(AdvanceLoc2);
    append_fixed(out, distance, 2);
  } else {
    out.push_back(AdvanceLoc4);
    append_fixed(out, distance, 4);
  }
}

void append_step(Bytes& out, const UnwindStep& step) {
  switch (step.kind) {
    case Kind::DefCfa:
      out.push_back(DefCfa);
      append_uleb128(out, step.dwarf_register);
      append_uleb128(out, step.offset);
      break;
    case Kind::DefCfaOffset:
      out.push_back(DefCfaOffset);
      append_uleb128(out, step.offset);
      break;
    case Kind::DefCfaRegister:
      out.push_back(DefCfaRegister);
      append_uleb128(out, step.dwarf_register);
      break;
    case Kind::Offset:
      expect(step.offset % kSlotSize == 0, "a saved register is misaligned");
      if (step.dwarf_register < 0x40) {
        out.push_back(Offset | step.dwarf_register);
      } else {
        out.insert(out.end(), {OffsetExtended, step.dwarf_register});
      }
      append_uleb128(out, step.offset / -kSlotSize);
      break;
    case Kind::Restore: out.insert(out.end(), {RestoreExtended, step.dwarf_register}); break;
    case Kind::RememberState: out.push_back(RememberState); break;
    case Kind::RestoreState: out.push_back(RestoreState); break;
  }
}

}  // namespace

void append_directive(std::string& listing, const UnwindStep& step) {
  const unsigned number = step.dwarf_register;
  switch (step.kind) {
    case Kind::DefCfa: append(listing, "\t.cfi_def_cfa ", number, ", ", step.offset); break;
    case Kind::DefCfaOffset: append(listing, "\t.cfi_def_cfa_offset ", step.offset); break;
    case Kind::DefCfaRegister: append(listing, "\t.cfi_def_cfa_register ", number); break;
    case Kind::Offset: append(listing, "\t.cfi_offset ", number, ", ", step.offset); break;
    case Kind::Restore: append(listing, "\t.cfi_restore ", number); break;
    case Kind::RememberState: listing += "\t.cfi_remember_state"; break;
    case Kind::RestoreState: listing += "\t.cfi_restore_state"; break;
  }
  listing += '\n';
}

// The offset of the plain common entry, or of a copy that also names a personality routine.
size_t UnwindTable::common_entry_for(SymbolId routine_slot) {
  if (!routine_slot) return 0;
  const auto known =
      std::ranges::find(common_entries_, routine_slot, &std::pair<SymbolId, size_t>::first);
  if (known != common_entries_.end()) return known->second;

  constexpr size_t kFactorsStart = 12, kFactorsEnd = 15, kRulesStart = 17;
  Section& section = object_.sections[section_];
  Bytes& out = section.bytes;
  const Bytes plain(out.begin(), out.begin() + 4 + out[0]);
  const size_t start = out.size();
  out.insert(out.end(), {0, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'P', 'L', 'R', 0});
  out.insert(out.end(), plain.begin() + kFactorsStart, plain.begin() + kFactorsEnd);
  out.insert(out.end(), {7, 0x9b});  // The routine is reached through a PC-relative slot.
  section.relocations.push_back({out.size(), routine_slot, relative32(object_.arch)});
  out.insert(out.end(), {0, 0, 0, 0, 0x1b, 0x1b});
  out.insert(out.end(), plain.begin() + kRulesStart, plain.end());
  out.resize(align_up(out.size(), 4), Nop);
  out[start] = static_cast<uint8_t>(out.size() - start - 4);
  return common_entries_.emplace_back(routine_slot, start).second;
}

void UnwindTable::add_function(SymbolId function, std::span<const UnwindStep> steps,
                               Personality personality) {
  const bool is_x86 = object_.arch == target::Arch::X86_64;
  if (!section_) {
    const auto common = is_x86 ? std::span<const uint8_t>(kX86CommonEntry)
                               : std::span<const uint8_t>(kAArch64CommonEntry);
    section_ = object_.sections.add(
        {.name = ".eh_frame",
         .type = static_cast<uint32_t>(is_x86 ? SHT_X86_64_UNWIND : SHT_PROGBITS),
         .flags = SHF_ALLOC,
         .alignment = 8,
         .bytes = Bytes(common.begin(), common.end())});
  }
  const Symbol symbol = object_.symbols[function];
  if (!code_start_ || object_.symbols[code_start_].section != symbol.section) {
    code_start_ = object_.symbols.add({.section = symbol.section, .binding = Binding::Temporary});
  }

  Section& section = object_.sections[section_];
  Bytes& out = section.bytes;
  const size_t common_entry = common_entry_for(personality.routine_slot);
  const size_t start = out.size();
  append_fixed(out, 0, 4);                          // The length, known at the end.
  append_fixed(out, out.size() - common_entry, 4);  // The distance back to the common entry.
  section.relocations.push_back(
      {out.size(), code_start_, relative32(object_.arch), static_cast<int64_t>(symbol.offset)});
  append_fixed(out, 0, 4);
  append_fixed(out, symbol.size, 4);
  out.push_back(personality.table ? 4 : 0);  // The size of the augmentation data.
  if (personality.table) {
    section.relocations.push_back({out.size(), personality.table, relative32(object_.arch)});
    append_fixed(out, 0, 4);
  }

  uint32_t code_offset = 0;
  for (const UnwindStep& step : steps) {
    expect(step.code_offset >= code_offset, "unwind steps are out of order");
    append_advance(out, step.code_offset - code_offset);
    code_offset = step.code_offset;
    append_step(out, step);
  }
  out.resize(align_up(out.size(), 4), Nop);
  const uint32_t length = out.size() - start - 4;
  std::memcpy(&out[start], &length, sizeof length);
}

}  // namespace dropforge::object
