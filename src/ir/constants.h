// A module's interned constants. Make them through Module, which keeps each in its one form.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "ir/opcode.h"
#include "ir/value.h"
#include "support/interner.h"

namespace dropforge::ir {

enum class ConstantKind : uint8_t {
  Integer,  ///< words: the value, lowest first, zero above the type's width.
  Float,    ///< words: the bits, lowest first.
  Zero,     ///< null, zeroinitializer or none; never of an integer or float type.
  Undef,
  Poison,
  Aggregate,     ///< operands: the members of an array, struct or vector.
  Bytes,         ///< bytes: an array of i8.
  Splat,         ///< operands: the element of a scalable vector.
  Expression,    ///< opcode, flags, operands; for getelementptr element_type, and text: inrange's.
  BlockAddress,  ///< operands: the function, and a block of its body.
  DsoLocalEquivalent,  ///< operands: the function.
  NoCfi,               ///< operands: the function.
  PtrAuth,             ///< operands: as written.
  InlineAsm,           ///< bytes: the template; text: the constraints; flags: kAsm...
  RawText,             ///< bytes: printed as they are. It compiles only once the text is parsed.
};

inline constexpr uint16_t kAsmSideEffect = 1, kAsmAlignStack = 2, kAsmIntelDialect = 4,
                          kAsmUnwind = 8;

struct Constant {
  ConstantKind kind = ConstantKind::Undef;
  Opcode opcode = Opcode::Erased;
  uint16_t flags = 0;
  TypeId type{};
  TypeId element_type{};
  StringId text{};
  std::string_view payload{};  ///< The bytes of the words, operands or bytes.

  bool has_operands() const {
    return kind == ConstantKind::Aggregate ||
           (kind >= ConstantKind::Splat && kind <= ConstantKind::PtrAuth);
  }
  std::span<const Value> operands() const { return payload_as<Value>(); }
  std::span<const uint64_t> words() const { return payload_as<uint64_t>(); }
  std::string_view bytes() const { return payload; }
  bool operator==(const Constant&) const = default;

 private:
  template <typename T>
  std::span<const T> payload_as() const {
    return {reinterpret_cast<const T*>(payload.data()), payload.size() / sizeof(T)};
  }
};
static_assert(sizeof(Constant) == 32);

/// A constant's operands always have lower ids than it has. Adding a constant invalidates
/// references to records, but not their payloads.
class ConstantTable {
 public:
  /// While one exists, `threads` threads may call `intern` and read records at once.
  class Sharing {
   public:
    Sharing(ConstantTable& table, size_t threads);
    Sharing(const Sharing&) = delete;
    Sharing& operator=(const Sharing&) = delete;
    ~Sharing();

   private:
    friend class ConstantTable;
    struct State;
    ConstantTable& table_;
    std::unique_ptr<State> state_;
  };

  /// Copies the payload.
  ConstantId intern(Constant constant);

  const Constant& operator[](ConstantId id) const {
    if (sharing_ == nullptr) [[likely]] {
      return constants_[id];
    }
    return __atomic_load_n(&shared_records_, __ATOMIC_ACQUIRE)[id.index];
  }
  size_t size() const { return constants_.size(); }
  IdRange<ConstantId> ids() const { return constants_.ids(); }

  void trim() { constants_.shrink_to_fit(); }
  size_t bytes_used() const {
    return constants_.bytes_used() + index_.bytes_used() + arena_.bytes_used();
  }

 private:
  ConstantId add(Constant constant);

  Sharing::State* sharing_ = nullptr;
  const Constant* shared_records_ = nullptr;
  SideTable<ConstantId, Constant> constants_;
  HashIndex<ConstantId> index_;
  Arena arena_;
};

}  // namespace dropforge::ir
