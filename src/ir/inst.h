// The instruction record. opcodes.def says what each opcode keeps in which field.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "ir/opcode.h"
#include "ir/types.h"
#include "ir/value.h"
#include "target/operations.h"

namespace dropforge::ir {

using CallSiteId = Id<struct CallSiteTag>;
using IndexListId = Id<struct IndexListTag>;

/// An alignment in one byte. The default is "not given", which means the type's own.
struct Align {
  /// `bytes` is a power of two, or zero for "not given".
  static constexpr Align of(uint64_t bytes) {
    return {static_cast<uint8_t>(std::bit_width(bytes))};
  }
  constexpr explicit operator bool() const { return code != 0; }
  constexpr uint64_t bytes() const { return (uint64_t{1} << code) >> 1; }
  friend constexpr auto operator<=>(Align, Align) = default;

  uint8_t code = 0;
};

enum class TailKind : uint8_t { None, Tail, MustTail, NoTail };
enum class DebugRecordKind : uint8_t { Value, Declare, DeclareValue, Assign, Label };

/// The flags of load, store, fence, cmpxchg and atomicrmw. All zero is a plain access.
struct MemoryFlags {
  static constexpr unsigned kMaxScopes = 64;

  uint16_t is_volatile : 1 = 0;
  uint16_t is_weak : 1 = 0;
  uint16_t ordering : 3 = 0;  ///< An Ordering.
  uint16_t variant : 5 = 0;   ///< An RmwOperation, or cmpxchg's Ordering on failure.
  uint16_t scope : 6 = 0;  ///< 0 for the whole system, else 1 + an index into Module::sync_scopes.
};

struct Inst {
  Opcode opcode = Opcode::Erased;
  uint8_t detail = 0;
  uint16_t flags = 0;
  TypeId type = kVoid;
  /// Up to three operands, or a pooled list's start and length; read them through Body::operands.
  /// With fewer than three, the last word is free to be `extra`.
  std::array<Value, 3> words{};
  InstId next{};
  InstId previous{};
  BlockId block{};  ///< None while detached.

  uint32_t extra() const { return words[2].bits(); }
  void set_extra(uint32_t word) { words[2] = Value::from_bits(word); }

  Predicate predicate() const { return static_cast<Predicate>(detail); }
  Align align() const { return {detail}; }
  TailKind tail_kind() const { return static_cast<TailKind>(detail); }
  TypeId element_type() const { return TypeId(extra()); }  ///< Of alloca and getelementptr.
  CallSiteId call_site() const { return CallSiteId(extra()); }
  IndexListId indices() const { return IndexListId(extra()); }
  StringId text() const { return StringId(extra()); }

  MemoryFlags memory() const { return std::bit_cast<MemoryFlags>(flags); }
  void set_memory(MemoryFlags memory) { flags = std::bit_cast<uint16_t>(memory); }
  Ordering ordering() const { return static_cast<Ordering>(memory().ordering); }
  Ordering failure_ordering() const { return static_cast<Ordering>(memory().variant); }
  RmwOperation rmw_operation() const { return static_cast<RmwOperation>(memory().variant); }
};
static_assert(sizeof(Inst) == 32);

}  // namespace dropforge::ir
