// The relocations of x86-64's System V ABI, and the few instructions that the linker writes.
#include <elf.h>

#include <algorithm>

#include "jit/architecture.h"
#include "support/bits.h"
#include "support/error.h"

namespace dropforge::jit {
namespace {

RelocationKind classify(uint32_t type) {
  switch (type) {
    case R_X86_64_64:
    case R_X86_64_PC64: return {8};
    case R_X86_64_32:
    case R_X86_64_32S:
    case R_X86_64_PC32: return {4};
    case R_X86_64_PLT32: return {4, Helper::Stub};
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return {4, Helper::AddressSlot};
    case R_X86_64_TLSGD:
      return {.size = 4, .helper = Helper::VariableIndex, .is_thread_local = true};
    case R_X86_64_TLSLD: return {.size = 4, .helper = Helper::BlockIndex, .is_thread_local = true};
    case R_X86_64_DTPOFF32: return {.size = 4, .is_thread_local = true};
    case R_X86_64_DTPOFF64: return {.size = 8, .is_thread_local = true};
    case R_X86_64_GOTTPOFF:
    case R_X86_64_TPOFF32: unsupported("initial-exec or local-exec thread-local access in the JIT");
    default: unsupported(concat("x86-64 relocation type ", type, " in the JIT"));
  }
}

bool apply(const Fixup& fixup) {
  constexpr uint8_t kLoadOpcode = 0x8b;
  constexpr uint8_t kLeaOpcode = 0x8d;
  uint8_t* place = fixup.place;
  const uint64_t absolute = fixup.value + fixup.relocation.addend;
  const uint64_t relative = absolute - reinterpret_cast<uint64_t>(place);
  const uint64_t to_helper = relative - fixup.value + fixup.helper;
  switch (fixup.relocation.type) {
    case R_X86_64_64:
    case R_X86_64_DTPOFF64: store(place, absolute); return true;
    case R_X86_64_PC64: store(place, relative); return true;
    case R_X86_64_32: store<uint32_t>(place, absolute); return absolute <= UINT32_MAX;
    case R_X86_64_32S:
    case R_X86_64_DTPOFF32: return store_if_signed_32(place, absolute);
    case R_X86_64_PC32: return store_if_signed_32(place, relative);
    case R_X86_64_PLT32:
      return store_if_signed_32(place, relative) || store_if_signed_32(place, to_helper);
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
      // These two let a load of a near address from its slot become `lea`.
      if (fixup.relocation.offset >= 2 && fixup.relocation.addend == -4 &&
          place[-2] == kLoadOpcode && store_if_signed_32(place, relative)) {
        place[-2] = kLeaOpcode;
        return true;
      }
      [[fallthrough]];
    default: return store_if_signed_32(place, to_helper);
  }
}

// clang-format off
constexpr uint8_t kStub[] = {
    0xff, 0x25, 0, 0, 0, 0,              // jmp *slot(%rip)
    0x0f, 0x0b,                          // ud2
};
constexpr uint8_t kBoundCall[] = {
    0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0,  // movabs $value, parameter
    0xff, 0x25, 0, 0, 0, 0,              // jmp *0(%rip)
    0, 0, 0, 0, 0, 0, 0, 0,              // .quad function
};
// clang-format on

void write_stub(uint8_t* place, uint64_t slot) {
  std::ranges::copy(kStub, place);
  store<uint32_t>(place + 2, slot - reinterpret_cast<uint64_t>(place + 6));
}

void write_bound_call(uint8_t* place, uint64_t function, unsigned parameter, uint64_t value) {
  constexpr uint8_t kParameterRegisters[] = {7, 6, 2, 1};  // rdi, rsi, rdx, rcx
  std::ranges::copy(kBoundCall, place);
  place[1] |= kParameterRegisters[parameter];
  store(place + 2, value);
  store(place + 16, function);
}

}  // namespace

const Architecture kX86Architecture = {
    target::Arch::X86_64, sizeof kStub,    sizeof kBoundCall, classify, apply,
    write_stub,           write_bound_call};

}  // namespace dropforge::jit
