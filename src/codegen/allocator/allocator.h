// The -O2 register allocator: liveness and coalescing, assignment with splitting, then rewriting.
#pragma once

#include "codegen/allocator/rewriter.h"

namespace dropforge::codegen {

class Allocator {
 public:
  /// `flow` describes the function, all of whose blocks are reachable. Returns false, with the code
  /// unchanged, for a function that is left to the FastAllocator.
  bool allocate(mir::Function& function, const Flow& flow, const Target& target);

 private:
  Liveness liveness_;
  Assignment assignment_;
  Rewriter rewriter_;
};

}  // namespace dropforge::codegen
