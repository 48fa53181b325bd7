// The functions that passes may call where the program did not.
//
// The table of globals cannot grow while passes run, so whatever the module's own declarations
// could lead to is declared beforehand, and removed afterwards if nothing came to use it.
#pragma once

#include <atomic>
#include <deque>

#include "opt/attributes.h"
#include "target/cpu.h"

namespace dropforge::opt {

/// Of memcpy and memmove, whose operands are callee, destination, source, size and `volatile`.
inline bool is_block_copy(ir::Intrinsic intrinsic) {
  return intrinsic >= ir::Intrinsic::Memcpy && intrinsic <= ir::Intrinsic::Memmove;
}
/// Those, and memset.
inline bool is_block_operation(ir::Intrinsic intrinsic) {
  return intrinsic >= ir::Intrinsic::Memcpy && intrinsic <= ir::Intrinsic::MemsetInline;
}

class Library {
 public:
  struct Callee {
    ir::GlobalId function;
    ir::CallSiteId site;
  };

  Library(ir::Module& module, const target::Features& features);

  /// False once any call says `nobuiltin`: names then mean nothing.
  bool is_standard() const { return is_standard_; }

  /// The intrinsic that does what this function of the C library does, `errno` apart; or None.
  ir::Intrinsic equivalent_of(ir::GlobalId function) const { return equivalents_.get(function); }
  /// For float or double. The function is none if it was not declared. Sincos gives the C
  /// library's, which stores its results.
  Callee use(ir::Intrinsic intrinsic, ir::TypeId type) const;

  bool may_call_memset(ir::GlobalId caller) const;
  Callee use_memset() const { return use(ir::Intrinsic::Memset, ir::kPtr); }

  std::vector<ir::GlobalId> declarations() const;
  void remove_unused();

 private:
  struct Entry {
    ir::Intrinsic intrinsic;
    ir::TypeId type;
    Callee callee;
    mutable std::atomic<bool> is_used;
  };

  /// The first parameter has the type that `use` finds it by.
  void declare(ir::Intrinsic intrinsic, std::string_view name, ir::TypeId result,
               std::span<const ir::TypeId> parameters);
  void declare_maths(ir::TypeId type, const target::Features& features);
  const Entry* find(ir::Intrinsic intrinsic, ir::TypeId type) const;

  ir::Module& module_;
  bool is_standard_ = true;
  std::deque<Entry> entries_;
  SideTable<ir::GlobalId, ir::Intrinsic> equivalents_;
};

}  // namespace dropforge::opt
