// The least and the greatest that an integer of at most 64 bits can be, sign-extended.
#pragma once

#include <optional>

#include "opt/function.h"

namespace dropforge::opt {

struct Interval {
  static Interval all(uint32_t bits) {
    const auto most = static_cast<int64_t>(low_mask(bits - 1));
    return {-most - 1, most};
  }
  static Interval only(int64_t number) { return {number, number}; }

  bool is_empty() const { return low > high; }
  bool operator==(const Interval&) const = default;
  /// The smallest that holds both.
  Interval operator|(const Interval& other) const;

  /// Keeps what satisfies `predicate` with some member of `right`.
  void restrict(Predicate predicate, const Interval& right, uint32_t bits);
  /// The answer, if it is the same for all members of the two.
  std::optional<bool> decide(Predicate predicate, const Interval& right) const;

  int64_t low = 1;
  int64_t high = 0;
};

/// The plain opcode, if the value is a call of a signed `with.overflow` intrinsic; or else Erased.
Opcode checked_operation(const Function& function, Value value);

/// The results of an addition, subtraction or multiplication, before they wrap to `bits`.
struct Arithmetic {
  Arithmetic(Opcode opcode, const Interval& left, const Interval& right, uint32_t bits);

  Interval fitting;  ///< Those that fit.
  bool may_overflow;
};

}  // namespace dropforge::opt
