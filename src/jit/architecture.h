// All that the linker needs to know of an instruction set.
#pragma once

#include <cstdint>
#include <cstring>

#include "object/object.h"
#include "support/bits.h"

namespace dropforge::jit {

/// What a relocation needs the linker to make for its symbol.
enum class Helper : uint8_t {
  None,
  Stub,           ///< A jump that reaches a function anywhere, if it may be far away.
  AddressSlot,    ///< A word that holds the symbol's address: its GOT entry.
  VariableIndex,  ///< The ThreadLocalIndex of a variable.
  BlockIndex,     ///< The ThreadLocalIndex of the start of a variable's block.
};

struct RelocationKind {
  uint8_t size = 0;  ///< Of the field that it fills, in bytes.
  Helper helper = Helper::None;
  bool is_thread_local = false;
};

struct Fixup {
  const object::Relocation& relocation;
  uint8_t* place;
  uint64_t value;   ///< The symbol's address, or its offset in its thread-local block.
  uint64_t helper;  ///< The helper's address, if one was made.
};

struct Architecture {
  target::Arch arch;
  uint32_t stub_size;
  uint32_t bound_call_size;

  /// Throws Unsupported.
  RelocationKind (*classify)(uint32_t type);

  /// False if the value does not fit its field.
  bool (*apply)(const Fixup& fixup);

  /// Writes a jump to the address that `slot` holds.
  void (*write_stub)(uint8_t* place, uint64_t slot);

  /// Writes a jump to `function` that first sets one of its four leading integer parameters.
  void (*write_bound_call)(uint8_t* place, uint64_t function, unsigned parameter, uint64_t value);
};

template <typename Word>
void store(uint8_t* place, Word word) {
  std::memcpy(place, &word, sizeof word);
}

inline bool store_if_signed_32(uint8_t* place, uint64_t value) {
  if (!fits_signed(static_cast<int64_t>(value), 32)) return false;
  store<uint32_t>(place, value);
  return true;
}

extern const Architecture kX86Architecture;
extern const Architecture kAArch64Architecture;

}  // namespace dropforge::jit
