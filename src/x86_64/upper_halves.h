// While the upper half of any ymm register is in use, code without AVX runs slowly. So the halves
// are cleared before control leaves the function, wherever they may have been written.
#pragma once

#include <vector>

#include "x86_64/table.h"

namespace dropforge::x86_64 {

class UpperHalves {
 public:
  /// The function's registers are allocated.
  void analyse(const mir::Function& function, VectorForms forms);
  bool must_clear_before(const mir::Inst& inst) const {
    return !clears_.empty() && clears_[&inst - function_->code.begin()];
  }

 private:
  bool run_block(mir::BlockId block, bool is_dirty);

  const mir::Function* function_ = nullptr;
  std::vector<bool> clears_;  ///< For each instruction; empty if the function has no wide vectors.
};

}  // namespace dropforge::x86_64
