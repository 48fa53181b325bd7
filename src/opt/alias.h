// Whether two accesses can touch the same bytes.
#pragma once

#include "opt/function.h"

namespace dropforge::opt {

struct Location {
  static constexpr uint64_t kUnknownSize = UINT64_MAX;

  Value base;    ///< The address without its constant offset.
  Value object;  ///< And without any offset.
  int64_t offset = 0;
  uint64_t size = kUnknownSize;  ///< If unknown, it may be anywhere in the object.
  ir::AttachmentsId tag{};

  Location untagged() const { return {base, object, offset, size}; }
  bool covers(const Location& other) const {
    return base == other.base && size != kUnknownSize && other.size <= size &&
           static_cast<uint64_t>(other.offset) - static_cast<uint64_t>(offset) <= size - other.size;
  }
};

class Aliases {
 public:
  explicit Aliases(Function& function) : function_(function) {}

  /// Finds the allocas whose address goes nowhere but into accesses. Until the next call, edits may
  /// remove uses of an address, but not add new kinds.
  void find_private_objects();

  Location locate(Value address, uint64_t size = Location::kUnknownSize,
                  ir::AttachmentsId tag = {}) const;
  /// Of a load or store.
  Location accessed_by(const Inst& access) const;
  /// Of argument `index` of memcpy, memmove or memset, if that is not volatile.
  std::optional<Location> block_operand(const Inst& call, size_t index) const;

  bool may_overlap(const Location& one, const Location& other) const;
  bool may_write(const Inst& inst, const Location& location) const {
    return may_touch(inst, location, Access::Write);
  }
  bool may_read(const Inst& inst, const Location& location) const {
    return may_touch(inst, location, Access::Read);
  }

  bool is_private(Value object) const {
    return function_.is(object, Opcode::Alloca) && states_.get(object.inst()) >= State::Read;
  }
  bool is_never_read(Value object) const {
    return is_private(object) && states_[object.inst()] == State::Unread;
  }
  /// Reading it cannot fault, anywhere in the function.
  bool is_dereferenceable(const Location& location) const;

 private:
  enum class Access : bool { Read, Write };
  enum class State : uint8_t { Escaped, Read, Unread };

  Value object_of(Value address) const;
  bool is_identified(Value object) const;
  bool is_exclusive_argument(Value object) const;
  bool may_touch(const Inst& inst, const Location& location, Access access) const;

  Function& function_;
  SideTable<InstId, State> states_;
};

}  // namespace dropforge::opt
