// What every instruction table declares. A target includes this inside its namespace, with
// TARGET_ROWS naming its file of rows, after an enumeration `Condition` in which bit 0 negates.

enum class Row : uint16_t {
#define ROW(name, ...) name,
#include TARGET_ROWS
#undef ROW
  Count,
};

#define ROW(name, ...)         \
  inline constexpr auto name = \
      static_cast<mir::Opcode>(mir::kFirstTargetOpcode + static_cast<uint16_t>(Row::name));
#include TARGET_ROWS
#undef ROW
#undef TARGET_ROWS

inline constexpr size_t kOpcodeCount = mir::kFirstTargetOpcode + static_cast<size_t>(Row::Count);

/// The row `distance` below `first`, among the forms of one operation.
template <typename Distance>
constexpr mir::Opcode variant(mir::Opcode first, Distance distance) {
  return static_cast<mir::Opcode>(first + static_cast<unsigned>(distance));
}

constexpr Condition negated(Condition condition) {
  return static_cast<Condition>(static_cast<uint8_t>(condition) ^ 1);
}
