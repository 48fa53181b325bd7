// The 64-bit integers and the addresses that go up by the same amount in every iteration of a loop.
#pragma once

#include "opt/loop_shape.h"

namespace dropforge::opt {

/// `start + iteration * step`, wrapping. Both are computed before the loop; the step is an i64.
struct Recurrence {
  Value start;
  Value step;
};

class Recurrences {
 public:
  Recurrences(Function& function, const Loops& loops, const LoopShape& loop)
      : function_(function), loops_(loops), loop_(loop) {}

  /// It varies in the loop, and `of` can describe it.
  bool has(Value value) const { return !is_invariant(value) && is_affine(value, 0); }
  /// Adds what it needs to the preheader.
  Recurrence of(Value value);
  /// From now on `value` counts as `other`.
  void equate(Value value, Value other) { equals_.emplace_back(value, other); }

  /// An operation on two i64s or an offset, in the preheader, unless it is trivial.
  Value insert(Opcode opcode, Value left, Value right);

 private:
  bool is_invariant(Value value) const {
    return opt::is_invariant(function_, loops_, loop_.id, value);
  }
  Value representative(Value value) const;
  std::optional<Counter> counter(Value phi) const;
  bool is_affine(Value value, int depth) const;

  Function& function_;
  const Loops& loops_;
  LoopShape loop_;
  std::vector<std::pair<Value, Value>> equals_;
};

}  // namespace dropforge::opt
