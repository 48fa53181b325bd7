// The relocations of AArch64's ELF ABI, and the few instructions that the linker writes.
#include <elf.h>

#include <array>
#include <cstring>

#include "jit/architecture.h"
#include "support/bits.h"
#include "support/error.h"

namespace dropforge::jit {
namespace {

constexpr uint32_t kAdrpX16 = 0x9000'0010, kLoadX16 = 0xf940'0210, kJumpToX16 = 0xd61f'0200,
                   kLoadLiteral = 0x5800'0000, kUndefined = 0;

// Replaces `width` bits of the instruction, from bit `lowest`.
void set_field(uint8_t* place, unsigned lowest, unsigned width, uint64_t value) {
  uint32_t word = 0;
  std::memcpy(&word, place, sizeof word);
  store<uint32_t>(place, (word & ~(low_mask(width) << lowest)) | (value & low_mask(width))
                                                                     << lowest);
}

bool set_branch(uint8_t* place, uint64_t target) {
  const auto distance = static_cast<int64_t>(target - reinterpret_cast<uint64_t>(place));
  set_field(place, 0, 26, distance >> 2);
  return fits_signed(distance, 28);
}

bool set_page(uint8_t* place, uint64_t target) {
  const auto pages =
      static_cast<int64_t>((target >> 12) - (reinterpret_cast<uint64_t>(place) >> 12));
  set_field(place, 29, 2, pages);
  set_field(place, 5, 19, pages >> 2);
  return fits_signed(pages, 21);
}

// A load or store counts its offset in units of its size, whose log2 is `scale`.
bool set_place_in_page(uint8_t* place, uint64_t target, unsigned scale) {
  set_field(place, 10, 12, (target & 0xfff) >> scale);
  return (target & low_mask(scale)) == 0;
}

RelocationKind classify(uint32_t type) {
  switch (type) {
    case R_AARCH64_ABS64:
    case R_AARCH64_PREL64: return {8};
    case R_AARCH64_ABS32:
    case R_AARCH64_PREL32:
    case R_AARCH64_ADR_PREL_PG_HI21:
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC:
    case R_AARCH64_LDST16_ABS_LO12_NC:
    case R_AARCH64_LDST32_ABS_LO12_NC:
    case R_AARCH64_LDST64_ABS_LO12_NC:
    case R_AARCH64_LDST128_ABS_LO12_NC: return {4};
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return {4, Helper::Stub};
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_LD64_GOT_LO12_NC: return {4, Helper::AddressSlot};
    case R_AARCH64_TLSGD_ADR_PAGE21:
    case R_AARCH64_TLSGD_ADD_LO12_NC:
      return {.size = 4, .helper = Helper::VariableIndex, .is_thread_local = true};
    default: unsupported(concat("AArch64 relocation type ", type, " in the JIT"));
  }
}

bool apply(const Fixup& fixup) {
  uint8_t* place = fixup.place;
  const uint64_t absolute = fixup.value + fixup.relocation.addend;
  const uint64_t relative = absolute - reinterpret_cast<uint64_t>(place);
  // A helper stands for the symbol itself, so it can take no addend.
  const bool can_help = fixup.relocation.addend == 0;
  switch (fixup.relocation.type) {
    case R_AARCH64_ABS64: store(place, absolute); return true;
    case R_AARCH64_PREL64: store(place, relative); return true;
    case R_AARCH64_ABS32: store<uint32_t>(place, absolute); return absolute <= UINT32_MAX;
    case R_AARCH64_PREL32: return store_if_signed_32(place, relative);
    case R_AARCH64_ADR_PREL_PG_HI21: return set_page(place, absolute);
    case R_AARCH64_LDST16_ABS_LO12_NC: return set_place_in_page(place, absolute, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return set_place_in_page(place, absolute, 2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return set_place_in_page(place, absolute, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return set_place_in_page(place, absolute, 4);
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
      return set_branch(place, absolute) || (can_help && set_branch(place, fixup.helper));
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_TLSGD_ADR_PAGE21: return can_help && set_page(place, fixup.helper);
    case R_AARCH64_LD64_GOT_LO12_NC: return can_help && set_place_in_page(place, fixup.helper, 3);
    case R_AARCH64_TLSGD_ADD_LO12_NC: return can_help && set_place_in_page(place, fixup.helper, 0);
    default: return set_place_in_page(place, absolute, 0);
  }
}

constexpr std::array kStub{kAdrpX16, kLoadX16, kJumpToX16, kUndefined};

void write_stub(uint8_t* place, uint64_t slot) {
  store(place, kStub);
  expect(set_page(place, slot) && set_place_in_page(place + 4, slot, 3), "a stub misses its slot");
}

struct BoundCall {
  std::array<uint32_t, 4> code;
  uint64_t value;
  uint64_t function;
};

void write_bound_call(uint8_t* place, uint64_t function, unsigned parameter, uint64_t value) {
  // A literal's distance is in words, from bit 5.
  store(place, BoundCall{{kLoadLiteral | 4 << 5 | parameter, kLoadLiteral | 5 << 5 | 16, kJumpToX16,
                          kUndefined},
                         value,
                         function});
}

}  // namespace

const Architecture kAArch64Architecture = {
    target::Arch::AArch64, sizeof kStub, sizeof(BoundCall), classify, apply, write_stub,
    write_bound_call};

}  // namespace dropforge::jit
