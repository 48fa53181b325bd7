// Removes what has no effect and no user, and stores that nothing can read. It leaves every operand
// resolved, and Function::use_counts exact.
#pragma once

#include "opt/alias.h"

namespace dropforge::opt {

class DeadCode {
 public:
  DeadCode(Function& function, Aliases& aliases) : function_(function), aliases_(aliases) {}

  void remove();
  void remove_stores();

 private:
  void remove_stores_in(BlockId block);

  Function& function_;
  Aliases& aliases_;
  std::vector<InstId> set_aside_;
  std::vector<InstId> revived_;
  std::vector<Location> overwritten_;
};

}  // namespace dropforge::opt
